"""A column of digests, which are equal where some features of two records are."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.values import Steps, Value
from viewer.dataset.columns import Columns, column_of, values_by_row
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import call_name
from viewer.table.lasting_name import feature_bytes
from viewer.table.provider import Provider
from viewer.table.recipe import family_of

DIGEST_BYTES = 16
SAMPLE_KEY = "__key__"  # a sample's name in its archive, which a copy does not share


def digest_name(features: Sequence[str]) -> str:
    """With no features, of the whole record. The names are spelled so that no case is folded."""
    return call_name("_digest", json.dumps(sorted(features)).encode().hex())


class Digests(Provider):
    """The order of keys makes no difference. A damaged record has none, nor has an empty value."""

    reads_records = True
    version = "2"
    row_seconds = 2e-5

    def __init__(self, _: ShardSet, function: str, spelled: str) -> None:
        self._name = call_name(function, spelled)
        self._features: list[str] = json.loads(bytes.fromhex(spelled))
        self.names, self.needs = frozenset([self._name]), frozenset(map(family_of, self._features))

    def schema(self) -> Schema:
        return Schema({self._name: FeatureType({"bytes": 0}, binary=True)})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        rows, digests = [], []
        for row, features in self._values(chunk, pick):
            check_cancelled()
            if not self._features or not all(map(_is_empty, features.values())):
                digest = hashlib.sha256()
                if len(self._features) == 1:  # unnamed, so that `x_train` can equal `x_test`
                    features = {n.removeprefix(self._features[0]): v for n, v in features.items()}
                for data in feature_bytes(features):
                    digest.update(data)
                rows.append(row)
                digests.append(digest.digest()[:DIGEST_BYTES])
        column = column_of(np.array(rows, np.int64), np.arange(len(rows) + 1), digests)
        return {self._name: [column]} if rows else {}

    def _values(self, chunk: Chunk, pick: Pick | None) -> Iterator[tuple[int, Mapping[str, Value]]]:
        assert pick
        (block, rows), named = pick, self._features or None
        stored = block.columns() if named else {}
        added = {
            name: {row: v for one in chunk.features.get(name, ()) for row, v in values_by_row(one)}
            for name in self._features
            if name not in stored
        }
        places = np.delete(np.arange(len(rows)), chunk.damaged)
        cells = block.cells(rows[places], named)
        quick = cells.features() if cells else None
        for at, place in enumerate(places.tolist()):
            features: dict[str, Value] = dict(next(quick)) if quick else {}
            if not (cells and cells.whole[at]):
                record = block.record(int(rows[place]))
                features, unread = record.readable(named)
                if unread:
                    continue
                for name in () if named else record.named_by:
                    features.pop(name, None)
            if not named:
                features.pop(SAMPLE_KEY, None)
            yield place, features | {n: held[place] for n, held in added.items() if place in held}


def _is_empty(value: Value) -> bool:
    if isinstance(value, Steps):
        return all(map(_is_empty, value))
    return not any(value) if isinstance(value, list) else not value.size
