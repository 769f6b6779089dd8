"""SQL functions of one feature, whose results are columns: made once, and then saved."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from viewer.content.images.headers import ImageHeader, image_format, read_header
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.values import Column
from viewer.dataset.columns import Columns, Flat, column_of, items_of, type_name
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.provider import Provider
from viewer.table.sql_columns import BYTES, TEXT, family, folded, quoted


def header_if_image(data: bytes) -> ImageHeader | None:
    try:
        return read_header(data) if image_format(data) else None
    except (DecodeError, UnsupportedError):
        return None


def _of_header(field: str, data: bytes) -> object:
    header = header_if_image(data)
    return getattr(header, field) if header else None


def _media_seconds(data: bytes) -> float | None:
    from viewer.content.media.content import media_seconds

    return media_seconds(data)


@dataclass(frozen=True, slots=True)
class Measure:
    """A function of one bytes value, which gives a `kind` or None. A list gives a list.

    Raise `version` whenever it would give another result.
    """

    of_value: Callable[[bytes], object]
    kind: str  # "text", or NumPy's name
    version: int = 1
    seconds: float = 1e-5


class _Measured(Provider):
    typed = False

    def __init__(self, measure: Measure, _: ShardSet, function: str, feature: str) -> None:
        self._measure, self._function, self._feature = measure, function, feature
        self._name, self.version = call_name(function, feature), str(measure.version)
        self.row_seconds = measure.seconds
        self.names, self.needs = frozenset([self._name]), frozenset([feature])

    def schema(self) -> Schema:
        kind = BYTES if self._measure.kind == TEXT else self._measure.kind
        return Schema({self._name: FeatureType({kind: 0})})

    def lacking(self, known: Iterable[str]) -> str | None:
        return None if self._feature in map(folded, known) else self._feature

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        for name, parts in chunk.features.items():
            for column in parts if family(name) == self._feature else ():
                if column.byte_bounds is not None:
                    return {self._name: [self._measured(column)]}
                if len(parts) == 1 and column.bounds[-1]:
                    held = f"{quoted(name)} holds {type_name(column)}"
                    raise UsageError(f"{self._function} takes bytes, but {held}.")
        return {}

    def _measured(self, column: Column) -> Column:
        kind, results = self._measure.kind, []
        for item in items_of(column):
            check_cancelled()
            results.append(self._measure.of_value(item))
        if kind == TEXT:
            values: Flat = [str(one or "").encode() for one in results]
        else:
            values = np.array([one or 0 for one in results], kind)
        valid = np.array([one is not None for one in results], bool)
        made = column_of(column.rows, column.bounds, values)
        return replace(made, levels=column.levels, valid=None if valid.all() else valid)


def _later(module: str, name: str, *arguments: object) -> Any:
    """The window imports this module at launch, and must not pay for those that do the work."""
    return getattr(import_module(f"viewer.table.{module}"), name)(*arguments)


PICTURE_MEASURES = {
    "image_sharpness": "float64",
    "image_brightness": "float64",
    "image_aspect": "float64",
    "image_pixels": "int64",
}
DISTANCE = "distance_to"  # of a feature and a record's number, which its column joins by a comma
MEASURES = {
    **{
        name: Measure(
            partial(_later, "functions.pictures", "measure_bytes", name),
            kind.replace("float64", "double"),
        )
        for name, kind in PICTURE_MEASURES.items()
    },
    "image_format": Measure(partial(_of_header, "format"), TEXT),
    "image_width": Measure(partial(_of_header, "width"), "int64"),
    "media_seconds": Measure(_media_seconds, "float64", seconds=1e-3),
    "image_height": Measure(partial(_of_header, "height"), "int64"),
}
# Each makes the provider of `call_name(function, feature)`. Measures alone also take what is no
# feature, such as a lambda's parameter, and are then neither saved nor run in workers.
FUNCTIONS: dict[str, Callable[[ShardSet, str, str], Provider]] = {
    name: partial(_Measured, measure) for name, measure in MEASURES.items()
}
FUNCTIONS |= dict.fromkeys(
    PICTURE_MEASURES, partial(_later, "functions.pictures", "PictureMeasures")
)
FUNCTIONS |= dict.fromkeys(
    ("image_hash", "_sketch"), partial(_later, "functions.pictures", "Sketches")
)
FUNCTIONS |= dict.fromkeys(("map_x", "map_y"), partial(_later, "vectors.projection", "MapAxis"))
FUNCTIONS["_vector"] = partial(_later, "vectors.matrices", "DecodedVectors")
FUNCTIONS["_digest"] = partial(_later, "functions.digests", "Digests")
FUNCTIONS["decode_tokens"] = partial(_later, "functions.decoded_tokens", "DecodedTokens")
FUNCTIONS[DISTANCE] = partial(_later, "functions.distance", "Distances")


def call_name(function: str, feature: str) -> str:
    """The column that stands for a call."""
    return f"{function}({family(feature)})"


def functions_in(sql: str) -> list[str]:
    """They run in Python, so a query that calls one is kept away from the window's process."""
    return [name for name in FUNCTIONS if re.search(rf'{name}"?\s*\(', sql, re.IGNORECASE)]


def providers(dataset: ShardSet, names: frozenset[str]) -> Iterator[Provider]:
    for name in sorted(names):
        function, _, feature = name[:-1].partition("(")
        if function in FUNCTIONS:
            yield FUNCTIONS[function](dataset, function, feature)
