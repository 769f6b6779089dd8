"""The digests of a dataset's records, each worked out once."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from viewer.core.atomic import replacing
from viewer.core.errors import ReadError
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, picks
from viewer.dataset.rows import KeySet
from viewer.dataset.shard import Shard
from viewer.table.lasting_name import short_digests
from viewer.table.saved import store
from viewer.workers.events import Report, ignore

_SAVED = "digests-1.npy"


def places_of(wanted: NumpyArray, ascending: NumpyArray) -> Integers:
    """Where each wanted number is among others, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, -1)


def shortened(digests: NumpyArray) -> NumpyArray:
    return (digests >> np.uint64(32)).astype(np.uint32)


@dataclass(slots=True)
class ShardDigests:
    """Of the ascending `rows` of one shard. `count` is its number of rows, once that is known."""

    rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    values: NumpyArray = field(default_factory=lambda: np.empty(0, np.uint64))
    count: int | None = None
    loaded: bool = False

    @property
    def whole(self) -> bool:
        return len(self.rows) == self.count

    def is_saved_whole(self, shard: Shard) -> bool:
        self._load(shard)
        return self.whole

    def at(self, dataset: ShardSet, shard: Shard, rows: Integers, report: Report) -> NumpyArray:
        """0 for a row that does not exist."""
        self._load(shard)
        if not self.whole:
            lacking = rows[(rows >= 0) & (places_of(rows, self.rows) < 0)]
            lacking = lacking if self.count is None else lacking[lacking < self.count]
            if len(lacking):
                keys = KeySet()
                keys.add(lacking + key_of(shard.number, 0))
                self._read(dataset, shard, keys, report)
        found: NumpyArray = np.append(self.values, np.uint64(0))[places_of(rows, self.rows)]
        return found

    def all(self, dataset: ShardSet, shard: Shard, report: Report = ignore) -> NumpyArray:
        self._load(shard)
        if not self.whole:
            self._read(dataset, shard, None, report)
        return self.values

    def _read(self, dataset: ShardSet, shard: Shard, keys: KeySet | None, report: Report) -> None:
        rows, values = [self.rows], [self.values]
        for block, some in picks(dataset, Choice(keys, [shard.number]), report):
            rows.append(some + block.first_row)
            values.append(short_digests(shard, (block, some)))
        if shard.error:
            raise ReadError(shard.error)
        known = len(self.rows)
        self.rows, places = np.unique(np.concatenate(rows), return_index=True)
        self.values = np.concatenate(values)[places]
        self.count = shard.rows if shard.counted else self.count
        if 100 * (len(self.rows) - known) > known:  # a few more are as quickly read again
            self._save(shard)

    def _load(self, shard: Shard) -> None:
        shard.open()
        if not self.loaded and (folder := store.folder_for(shard)):
            with suppress(OSError, ValueError, EOFError):
                rows, values = np.load(folder / _SAVED, allow_pickle=False)
                if np.bitwise_xor.reduce(rows ^ values) == 0:
                    self.rows, self.values = rows[1:].view(np.int64), values[1:]
                    self.count = int(rows[0]) - 1 if rows[0] else None
        self.loaded = True

    def _save(self, shard: Shard) -> None:
        """The first pair holds the count, and a check of all the others."""
        if folder := store.folder_for(shard):
            table = np.zeros((2, len(self.rows) + 1), np.uint64)
            table[0, 1:], table[1, 1:] = self.rows, self.values
            table[0, 0] = 0 if self.count is None else self.count + 1
            table[1, 0] = np.bitwise_xor.reduce(table, None)
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with (
                    replacing(folder / _SAVED, durable=False) as partial,
                    partial.open("wb") as out,
                ):
                    np.save(out, table)
                store.note_written(table.nbytes)
