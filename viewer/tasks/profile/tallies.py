"""Counts values in one pass and in bounded memory."""

import math
from collections import Counter
from typing import Any

import numpy as np

from viewer.core.values import Column, Integers, NumpyArray

LONGEST_COUNTED = 256  # bytes; longer text is not tallied
_FINE_BINS = 256
_FLOAT_ROOM = 4096
_WATCHED_FLOATS = 8
_SLICE = 1 << 16  # stays in the processor's cache
_SEPARATOR = 0xFF  # never part of UTF-8


def distinct(values: NumpyArray) -> tuple[NumpyArray, Integers]:
    """Like `np.unique` with counts, which is slow to sort small integers."""
    if values.dtype.kind not in "iu" or values.itemsize > 2:
        return np.unique(values, return_counts=True)
    bits = values.view(f"u{values.itemsize}")
    counts = np.zeros(1 << 8 * values.itemsize, np.int64)
    for start in range(0, len(bits), 16 * _SLICE):
        counts += np.bincount(bits[start : start + 16 * _SLICE], minlength=len(counts))
    found = np.flatnonzero(counts).astype(bits.dtype).view(values.dtype)
    found.sort()
    return found, counts[found.view(bits.dtype)]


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
        room = min(room, _FLOAT_ROOM) if floats else room
        new, new_counts = self._within(room, values, counts)
        self.values, places = np.unique(np.concatenate([self.values, new]), return_inverse=True)
        merged = np.bincount(places, np.concatenate([self.counts, new_counts])).astype(np.int64)
        self.values, self.counts = self._within(room, self.values, merged)
        if floats and not self.exact:
            self.values, self.counts = self._within(_WATCHED_FLOATS, self.values, self.counts)
        return values, counts

    def _within(
        self, room: int, values: NumpyArray, counts: Integers
    ) -> tuple[NumpyArray, Integers]:
        if len(values) <= room:
            return values, counts
        self.exact = False
        repeated = np.flatnonzero(counts > 1)
        kept = np.sort(repeated[np.argsort(-counts[repeated], kind="stable")[:room]])
        return values[kept], counts[kept]

    def commonest(self, most: int) -> list[tuple[Any, int]]:
        order = np.argsort(-self.counts, kind="stable")[:most]
        return list(zip(self.values[order], self.counts[order].tolist(), strict=True))


class ItemTally:
    """The same for text, or anything else that can be hashed."""

    def __init__(self) -> None:
        self.counts: Counter[Any] = Counter()
        self.exact = True

    def add_text(self, column: Column, room: int) -> None:
        assert column.byte_bounds is not None
        data, sizes = column.values, np.diff(column.byte_bounds)
        short = sizes <= LONGEST_COUNTED
        if not short.all():
            data, sizes, self.exact = data[np.repeat(short, sizes)], sizes[short], False
        # One split makes the strings several times faster than a slice for each.
        joined = np.insert(data, np.cumsum(sizes), _SEPARATOR).tobytes()
        self.add(joined.split(bytes([_SEPARATOR]))[:-1], room)

    def add(self, items: list[Any], room: int) -> None:
        self.counts.update(items)
        if len(self.counts) > room:
            self.exact = False
            kept = Counter({item: count for item, count in self.counts.items() if count > 1})
            self.counts = Counter(dict(kept.most_common(room // 2))) if len(kept) > room else kept

    def commonest(self, most: int) -> list[tuple[Any, int]]:
        return self.counts.most_common(most)


class Histogram:
    """Bins are a power of two wide and aligned to zero, so they merge without loss as the range
    grows, and their edges are exact in SQL. Bin i starts at `(first + i) * 2**power`."""

    def __init__(self, whole_numbers: bool) -> None:
        self._whole = whole_numbers
        self._power = 0 if whole_numbers else -1000
        self._first = 0
        self._counts = np.zeros(0, np.int64)

    def _index(self, value: float, power: int) -> int:
        numerator, denominator = value.as_integer_ratio()
        return (numerator << max(-power, 0)) // (denominator << max(power, 0))

    def _fitted(self, low: float, high: float, most: int) -> tuple[int, int, Integers]:
        """The power, first index and counts of at most so many bins from `low` to `high`."""
        power = self._power
        if not self._whole and (low or high):
            power = max(power, math.frexp(max(-low, high))[1] - 52)
        while (span := self._index(high, power) - self._index(low, power)) >= most:
            power += max(span.bit_length() - most.bit_length() - 1, 1)
        first, counts = self._index(low, power), np.zeros(span + 1, np.int64)
        if power == self._power and len(self._counts):
            counts[self._first - first :][: len(self._counts)] = self._counts
        else:
            for place in np.flatnonzero(self._counts).tolist():
                counts[(self._first + place >> power - self._power) - first] += self._counts[place]
        return power, first, counts

    def add(self, values: NumpyArray, weights: Integers | None, low: float, high: float) -> None:
        """`low` and `high` are the extremes of all values so far, which must be finite."""
        self._power, self._first, self._counts = self._fitted(low, high, _FINE_BINS)
        for start in range(0, len(values), _SLICE):
            part = values[start : start + _SLICE]
            if self._whole:
                wide = part if part.dtype == np.uint64 else part.astype(np.int64)
                places = (wide >> self._power) - self._first
            else:
                scaled = np.multiply(part, 2.0**-self._power, dtype=np.float64)
                places = np.floor(scaled) - float(self._first)
            shares = None if weights is None else weights[start : start + _SLICE]
            found = np.bincount(places.astype(np.int64), shares, len(self._counts))
            # Only a negative value that underflows to zero can land past the end.
            self._counts += found[: len(self._counts)].astype(np.int64)

    def bins(self, low: float, high: float, most: int) -> tuple[float, range, list[int]]:
        """The width, indices and counts of the bins. A bin starts at its index times the width."""
        power, first, counts = self._fitted(low, high, most)
        width = 1 << power if self._whole else 2.0**power
        return width, range(first, first + len(counts)), counts.tolist()
