"""A histogram made in one pass, which an outlier neither coarsens nor flattens."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from viewer.core.values import Integers, NumpyArray

Span = tuple[float | None, float | None]  # half open; None reaches as far as values do
_MOST_HELD = 1024
_SLICE = 1 << 16  # stays in the processor's cache
_LARGEST = np.finfo(np.float64).max
_FEWEST_TRIMMED = 20  # among fewer values none is an outlier
_FENCE = 2  # an outlier lies so many times the width of the middle 98% beyond it


class BinCounts:
    """Bins are a power of two wide and aligned to zero, so they merge without loss, and their
    edges are exact in SQL. Only those that hold a value are kept, by their lower edges, and they
    are as narrow as their number allows: so the bins of some values nest in those of all."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._whole = dtype.kind != "f"
        self._power = 0 if self._whole else -1000
        wide = "f8" if not self._whole else "u8" if dtype == np.uint64 else "i8"
        self._edges, self._counts = np.empty(0, wide), np.empty(0, np.int64)

    def _floored(self, values: NumpyArray, power: int) -> NumpyArray:
        if self._whole:
            return values >> power << power
        with np.errstate(all="ignore"):
            steps = np.floor(np.ldexp(values, -power))
            steps -= (steps == 0) & (values < 0)  # it underflowed
            # A value whose steps overflow is a multiple of the width already.
            edges = np.where(np.isinf(steps), values, np.ldexp(steps, power))
            return np.maximum(edges, -_LARGEST)

    def _index(self, value: float, power: int) -> int:
        numerator, denominator = value.as_integer_ratio()
        return (numerator << max(-power, 0)) // (denominator << max(power, 0))

    def add(self, values: NumpyArray, weights: Integers | None) -> None:
        """The values must be finite."""
        for start in range(0, len(values), _SLICE):
            part = values[start : start + _SLICE].astype(self._edges.dtype, copy=False)
            shares = None if weights is None else weights[start : start + _SLICE]
            self._merge(*self._counted(part, shares))

    def merge(self, other: "BinCounts") -> None:
        if len(other._edges):
            self._power = max(self._power, other._power)
            self._merge(other._edges, other._counts)

    def _counted(self, values: NumpyArray, weights: Integers | None) -> tuple[NumpyArray, Integers]:
        """By bin where the values lie close together, which takes no sort."""
        power, low, high = self._power, values.min().item(), values.max().item()
        first = self._index(low, power)
        if self._index(high, power) - first > _SLICE or abs(first) >> 52 or not -900 < power < 900:
            return values, np.ones(len(values), np.int64) if weights is None else weights
        places = (values >> power if self._whole else np.floor(values * 2.0**-power)) - first
        counts = np.bincount(places.astype(np.int64), weights).astype(np.int64)
        steps = (np.flatnonzero(counts) + first).astype(values.dtype)
        return steps << power if self._whole else steps * 2.0**power, counts[counts > 0]

    def _merge(self, values: NumpyArray, counts: Integers) -> None:
        values = np.concatenate([self._edges, values])
        order = np.argsort(values)
        values, counts = values[order], np.concatenate([self._counts, counts])[order]

        def starts_at(power: int) -> Integers:
            edges = self._floored(values, power)
            return np.flatnonzero(np.r_[True, edges[1:] != edges[:-1]])

        if len(starts := starts_at(self._power)) > _MOST_HELD:
            powers = range(self._power + 1, 63 if self._whole else 1024)
            fitting = bisect_left(powers, True, key=lambda one: len(starts_at(one)) <= _MOST_HELD)
            self._power = powers[fitting]
            starts = starts_at(self._power)
        self._edges = self._floored(values[starts], self._power)
        self._counts = np.add.reduceat(counts, starts)

    def bins(self, low: float, high: float, most: int) -> tuple[float, range, list[int]]:
        """The width, indices and counts of at most so many bins from `low` to `high`."""
        power = self._power
        if not self._whole and (low or high):
            power = max(power, math.frexp(max(-low, high))[1] - 52)
        while (span := self._index(high, power) - self._index(low, power)) >= most:
            power += max(span.bit_length() - most.bit_length() - 1, 1)
        first = self._index(low, power)
        width, indices = 1 << power if self._whole else 2.0**power, range(first, first + span + 1)
        return width, indices, self.counts_in([(one * width, (one + 1) * width) for one in indices])

    def spans(self, low: float, high: float, most: int) -> tuple[list[Span], list[int]]:
        """Bins over the values from `low` to `high`, and one for the outliers on either side."""
        width, indices, _ = self.bins(*self._without_outliers(low, high), most)
        spans: list[Span] = [(one * width, (one + 1) * width) for one in indices]
        if low < indices.start * width:
            spans.insert(0, (None, indices.start * width))
        if high >= indices.stop * width:
            spans.append((indices.stop * width, None))
        return spans, self.counts_in(spans)

    def _without_outliers(self, low: float, high: float) -> tuple[float, float]:
        totals = np.cumsum(self._counts)
        trimmed = max(totals[-1] // 100, 1) * (totals[-1] >= _FEWEST_TRIMMED)
        middle = totals.searchsorted([trimmed + 1, totals[-1] - trimmed])
        start, stop = self._edges[middle].tolist()
        if start == stop:
            return low, high
        reach, edges = _FENCE * (stop - start), self._edges.tolist()
        inner = [edge for edge in edges if start - reach <= edge <= stop + reach]
        return low if inner[0] == edges[0] else inner[0], high if inner[-1] == edges[-1] else inner[
            -1
        ]

    def counts_in(self, spans: Sequence[Span]) -> list[int]:
        edges, totals = self._edges.tolist(), [0, *np.cumsum(self._counts).tolist()]

        def below(edge: float | None, default: int) -> int:
            return default if edge is None else totals[bisect_left(edges, edge)]

        return [below(high, totals[-1]) - below(low, 0) for low, high in spans]
