"""Counts values in one pass and in bounded memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import bounds_of

MOST_COMMON = 30
LONGEST_COUNTED = 1024  # bytes; longer text is not tallied
_FLOAT_ROOM = 4096
_WATCHED_FLOATS = 8
_SLICE = 1 << 16  # stays in the processor's cache
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TAIL_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


def distinct(values: NumpyArray) -> tuple[NumpyArray, Integers]:
    """Like `np.unique` with counts, but without a sort for integers that lie close together."""
    if values.dtype.kind not in "iu":
        return np.unique(values, return_counts=True)
    low, high = int(values.min()), int(values.max())
    if low == high:
        return values[:1].copy(), np.array([len(values)])
    if high - low > min(len(values), _SLICE) or high >> 63:
        return np.unique(values, return_counts=True)
    counts = np.zeros(high - low + 1, np.int64)
    for start in range(0, len(values), _SLICE):
        part = values[start : start + _SLICE].astype(np.int64) - low
        counts += np.bincount(part, minlength=len(counts))
    found = np.flatnonzero(counts)
    return (found + low).astype(values.dtype), counts[found]


class NumberTally:
    """Past its room it forgets the rarer values. Counts are then lower bounds, and not `exact`."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.values, self.counts = np.empty(0, dtype), np.empty(0, np.int64)
        self.exact = True

    def add(self, values: NumpyArray, room: int) -> tuple[NumpyArray, Integers | None]:
        """Gives the values back, as distinct ones with their counts where it found those."""
        floats = values.dtype.kind == "f"
        if floats and not self.exact:  # sorting every embedding would cost more than all else
            for place, watched in enumerate(self.values):
                self.counts[place] += np.count_nonzero(values == watched)
            return values, None
        values, counts = distinct(values)
        self._count(values, counts, room)
        return values, counts

    def merge(self, other: "NumberTally", room: int, taken: NumpyArray | None = None) -> None:
        """`taken` masks the values that count. Only a tally that is not exact may lose some."""
        self.exact &= other.exact
        kept = slice(None) if taken is None else taken
        self._count(other.values[kept], other.counts[kept], room)

    def _count(self, values: NumpyArray, counts: Integers, room: int) -> None:
        floats = values.dtype.kind == "f"
        room = min(room, _FLOAT_ROOM) if floats else room
        self._merge(*self._within(room, values, counts))
        self.values, self.counts = self._within(room, self.values, self.counts)
        if floats and not self.exact:
            self.values, self.counts = self._within(_WATCHED_FLOATS, self.values, self.counts)

    def _merge(self, values: NumpyArray, counts: Integers) -> None:
        places = np.searchsorted(self.values, values)
        known = places < len(self.values)
        known[known] = self.values[places[known]] == values[known]
        self.counts[places[known]] += counts[known]
        if not known.all():
            self.values = np.insert(self.values, places[~known], values[~known])
            self.counts = np.insert(self.counts, places[~known], counts[~known])

    def _within(
        self, room: int, values: NumpyArray, counts: Integers
    ) -> tuple[NumpyArray, Integers]:
        if len(values) <= room:
            return values, counts
        self.exact = False
        repeated = np.flatnonzero(counts > 1)
        kept = np.sort(repeated[np.argsort(-counts[repeated], kind="stable")[:room]])
        return values[kept], counts[kept]

    def counts_of(self, values: Iterable[Any]) -> list[int]:
        known = dict(zip(self.values.tolist(), self.counts.tolist(), strict=True))
        return [known.get(np.asarray(one).item(), 0) for one in values]

    def commonest(self, most: int) -> list[tuple[Any, int]]:
        """Of equally common values, the lowest."""
        ranks = np.arange(len(self.counts)) - self.counts * len(self.counts)
        order = np.sort(np.partition(ranks, most)[:most] if len(ranks) > most else ranks)
        order %= max(len(ranks), 1)
        return list(zip(self.values[order], self.counts[order].tolist(), strict=True))


def _hashes(data: NumpyArray, starts: Integers, sizes: Integers) -> NumpyArray:
    """64 bits for each string, taking eight bytes of all of them at a time."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    hashes = sizes.astype(np.uint64) * _MIXER
    for at in range(0, int(sizes.max()), 8):
        longer = slice(None) if sizes.min() > at else np.flatnonzero(sizes > at)
        word = words[starts[longer] + at] & _TAIL_MASKS[np.minimum(sizes[longer] - at, 8)]
        mixed = (hashes[longer] ^ word) * _MIXER
        hashes[longer] = (mixed ^ mixed >> 32) * _MIXER
    return hashes


class TextTally:
    """Counts hashes, and keeps the texts that may be among the commonest after a merge.

    A text becomes one of those only in a batch that holds it, so it can always be fetched then.
    """

    def __init__(self) -> None:
        self.hashes = NumberTally(np.dtype(np.uint64))
        self._texts: dict[int, bytes] = {}
        self._kept = np.empty(0, np.uint64)  # the hashes of those

    def add(self, column: Column, room: int) -> None:
        assert column.byte_bounds is not None
        starts, sizes = column.byte_bounds[:-1], np.diff(column.byte_bounds)
        if not (short := sizes <= LONGEST_COUNTED).all():
            starts, sizes, self.hashes.exact = starts[short], sizes[short], False
        if not len(sizes):
            return
        hashes = _hashes(column.values, starts, sizes)
        self.hashes.add(hashes, room)
        tally, known = self.hashes, self._texts
        wanted = tally.values
        if not tally.exact:
            wanted = np.union1d(wanted[tally.counts > 1], self._commonest_hashes())
        if np.array_equal(wanted, self._kept):
            return
        new = np.setdiff1d(wanted, self._kept, assume_unique=True)
        places = np.flatnonzero(np.isin(hashes, new))
        places = places[np.unique(hashes[places], return_index=True)[1]]
        data, ends = column.values.data, (starts[places] + sizes[places]).tolist()
        spans = zip(hashes[places].tolist(), starts[places].tolist(), ends, strict=True)
        known.update((one, bytes(data[start:end])) for one, start, end in spans)
        if len(known) > 2 * len(wanted):
            self._texts = {one: known[one] for one in wanted.tolist()}
        self._kept = wanted

    def _commonest_hashes(self) -> NumpyArray:
        return np.array([one for one, _ in self.hashes.commonest(MOST_COMMON)], np.uint64)

    def merge(self, later: "TextTally", room: int) -> None:
        """Afterwards it keeps only the commonest texts, so it cannot be the `later` of another."""
        self.hashes.merge(later.hashes, room, np.isin(later.hashes.values, later._kept))
        self._kept, known = np.sort(self._commonest_hashes()), self._texts
        self._texts = {n: known[n] if n in known else later._texts[n] for n in self._kept.tolist()}

    def counts_of(self, texts: list[bytes]) -> list[int]:
        bounds, data = bounds_of(map(len, texts)), np.frombuffer(b"".join(texts), np.uint8)
        return self.hashes.counts_of(_hashes(data, bounds[:-1], np.diff(bounds)))

    def commonest(self, most: int) -> list[tuple[bytes, int]]:
        pairs = [(self._texts[one], count) for one, count in self.hashes.commonest(MOST_COMMON)]
        return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))[:most]
