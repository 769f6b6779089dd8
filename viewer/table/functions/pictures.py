"""Columns that are made from the pixels of a feature, however it stores them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from viewer.content.detect.recognise import Context, recognise
from viewer.content.images.measures import measure
from viewer.content.images.sketch import SKETCH, hashes_of, sketch_of
from viewer.content.interpreter import Interpreter
from viewer.content.model import Content
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import ROW_BITS
from viewer.dataset.columns import Columns, Flat, bounds_of, column_of, values_by_row
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import PICTURE_MEASURES, call_name, header_if_image
from viewer.table.provider import Provider
from viewer.table.recipe import family_of
from viewer.table.sql_columns import folded

_VERSION = 2  # raise it whenever a measure or a sketch would come out otherwise


class _OfPictures(Provider):
    """A value is read as the preview reads it: by the user's choice, a sidecar, or its siblings."""

    reads_records = True
    row_seconds = 1e-3

    def __init__(self, dataset: ShardSet, functions: Iterable[str], feature: str) -> None:
        self._feature, self.needs = feature, frozenset([feature])
        self.names = frozenset(call_name(function, feature) for function in functions)
        interpreter = Interpreter(dataset)
        views = interpreter.choices.now.views
        view = next((views[name] for name in views if family_of(name) == feature), None)
        self._first_shards: list[int] = []
        self._contexts: list[Context] = []
        latest = None
        for shard in dataset.shards:
            if (sidecars := interpreter.sidecars(shard)) is not latest:
                latest, specs = sidecars, sidecars.specs
                spec = next((specs[name] for name in specs if family_of(name) == feature), None)
                self._first_shards.append(shard.number)
                self._contexts.append(Context(feature, {}, spec, view, sidecars.patch_shapes))
        self.version = repr((_VERSION, sorted(set(map(repr, self._contexts)))))

    def lacking(self, known: Iterable[str]) -> str | None:
        return None if self._feature in map(folded, known) else self._feature

    def _contents(self, chunk: Chunk, pick: Pick | None) -> Iterator[tuple[int, Content]]:
        """Those of the intact rows that have the feature."""
        names = sorted(name for name in chunk.features if family_of(name) == self._feature)
        if not names:
            return
        name, damaged = names[0], set(chunk.damaged.tolist())
        held = {row: v for column in chunk.features[name] for row, v in values_by_row(column)}
        for row in sorted(held.keys() - damaged):
            check_cancelled()
            shard = int(chunk.keys[row]) >> ROW_BITS
            context = self._contexts[bisect_right(self._first_shards, shard) - 1]
            if pick is None or _speaks_for_itself(held[row], context):
                yield row, recognise(held[row], context)
                continue
            record = pick[0].record(int(pick[1][row]))
            try:
                value = record.get(name, held[row])  # a column has lost the shape of an array
            except (DecodeError, UnsupportedError):
                continue
            yield row, recognise(value, replace(context, name=name, siblings=record))


def _speaks_for_itself(value: Flat, context: Context) -> bool:
    """A lone image needs no siblings, and decoding its record would cost a fifth as much again."""
    lone = isinstance(value, list) and len(value) == 1 and not (context.spec or context.view)
    return lone and header_if_image(bytes(value[0])) is not None


class PictureMeasures(_OfPictures):
    """A list of pictures gives a list."""

    typed = False

    def __init__(self, dataset: ShardSet, _: str, feature: str) -> None:
        super().__init__(dataset, PICTURE_MEASURES, feature)

    def schema(self) -> Schema:
        kinds = PICTURE_MEASURES.items()
        return Schema({call_name(f, self._feature): FeatureType({kind: 0}) for f, kind in kinds})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        rows, counts, results = [], [], list[dict[str, float] | None]()
        for row, content in self._contents(chunk, pick):
            count = content.item_count if content.item_count == len(content.strings) else 1
            if any(measured := [measure(content, number) for number in range(count)]):
                rows.append(row)
                counts.append(count)
                results += measured
        valid, columns = np.array([one is not None for one in results], bool), {}
        for function, kind in PICTURE_MEASURES.items() if rows else ():
            values = np.array([one[function] if one else 0 for one in results], kind)
            column = column_of(np.array(rows, np.int64), bounds_of(counts), values)
            name = call_name(function, self._feature)
            columns[name] = [replace(column, valid=None if valid.all() else valid)]
        return columns


def measure_bytes(function: str, data: bytes) -> float | None:
    measured = measure(recognise([data], Context("", {})))
    return measured[function] if measured else None


class Sketches(_OfPictures):
    """Only for a record with one picture."""

    def __init__(self, dataset: ShardSet, _: str, feature: str) -> None:
        super().__init__(dataset, ("image_hash", "_sketch"), feature)
        self._hash, self._sketch = call_name("image_hash", feature), sketch_name(feature)

    def schema(self) -> Schema:
        sketch = FeatureType({"bytes": 0}, binary=True)
        return Schema({self._hash: FeatureType({"uint64": 0}), self._sketch: sketch})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        made = {row: one for row, held in self._contents(chunk, pick) if (one := sketch_of(held))}
        if not made:
            return {}
        rows, bounds = np.array(list(made), np.int64), np.arange(len(made) + 1)
        sketches = column_of(rows, bounds, list(made.values()))
        hashes = column_of(rows, bounds, hashes_of(sketches.values.view(SKETCH)))
        return {self._hash: [hashes], self._sketch: [sketches]}


def sketch_name(feature: str) -> str:
    return call_name("_sketch", feature)
