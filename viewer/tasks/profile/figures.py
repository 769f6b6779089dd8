"""The running figures of one feature's values of one type."""

from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np

from viewer.core.values import Column, NumpyArray
from viewer.dataset.columns import items_of
from viewer.dataset.schema import is_utf8
from viewer.table.functions.derived import header_if_image
from viewer.tasks.profile.bins import BinCounts
from viewer.tasks.profile.tallies import NumberTally, TextTally


class Numbers:
    """Extremes, mean and spread cover the finite values. Times have extremes and a tally only."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        if dtype.kind == "f":
            dtype = np.dtype("f4" if dtype.itemsize <= 4 else "f8")
        self.dtype = dtype
        self.finite = self.nonfinite = self.nan = 0
        self.low: Any = None
        self.high: Any = None
        self.tally = NumberTally(dtype)
        self.histogram = BinCounts(dtype) if dtype.kind in "biuf" else None
        self._total = Fraction()

    @property
    def mean(self) -> float | None:
        return float(self._total / self.finite) if self.finite and self.histogram else None

    def add(self, values: NumpyArray, room: int) -> None:
        with np.errstate(all="ignore"):
            self._add(self._finite(values.astype(self.dtype, copy=False)), room)

    def merge(self, later: "Numbers", room: int) -> None:
        self.finite += later.finite
        self.nonfinite += later.nonfinite
        self.nan += later.nan
        self._total += later._total
        if later.low is not None:
            self._reach(later.low, later.high)
            self.tally.merge(later.tally, room)
            if self.histogram and later.histogram:
                self.histogram.merge(later.histogram)

    def _reach(self, low: Any, high: Any) -> None:
        self.low = low if self.low is None else min(self.low, low)
        self.high = high if self.high is None else max(self.high, high)

    def _finite(self, values: NumpyArray) -> NumpyArray:
        if self.dtype.kind in "biu" or (finite := np.isfinite(values)).all():
            return values
        self.nonfinite += len(values) - int(np.count_nonzero(finite))
        self.nan += int(np.count_nonzero(np.isnan(values)))
        return values[finite]

    def _add(self, values: NumpyArray, room: int) -> None:
        self.finite += len(values)
        if not len(values) or self.dtype.kind == "c":
            return
        values, weights = self.tally.add(values, room)
        low, high = values.min(), values.max()
        self._reach(low, high)
        if self.histogram:
            self.histogram.add(values, weights)
            # Doubles near the largest would overflow their sum.
            scale = 2.0**-64 if max(-float(low), float(high)) > 1e280 else 1.0
            terms = values if scale == 1 else values * scale
            terms = terms if weights is None else np.multiply(terms, weights, dtype=np.float64)
            self._total += Fraction(float(terms.sum(dtype=np.float64))) / Fraction(scale)


class Strings:
    def __init__(self) -> None:
        self.binary = False
        self.sizes = Numbers(np.dtype(np.int64))
        self.tally = TextTally()
        self.image_formats: Counter[str] = Counter()
        self.image_sizes = NumberTally(np.dtype(np.int64))  # the width above the height's 32 bits
        self.widths, self.heights = Numbers(np.dtype(np.int64)), Numbers(np.dtype(np.int64))

    def add(self, column: Column, room: int) -> None:
        assert column.byte_bounds is not None
        self.sizes.add(np.diff(column.byte_bounds), room)
        if is_utf8(column):
            if not self.binary:
                self.tally.add(column, room)
            return
        self.binary, self.tally = True, TextTally()
        if headers := [one for one in map(header_if_image, items_of(column)) if one]:
            widths, heights = np.array([(one.width, one.height) for one in headers], np.int64).T
            self.image_formats.update(one.format for one in headers)
            self.image_sizes.add(widths << 32 | heights, room)
            self.widths.add(widths, room)
            self.heights.add(heights, room)

    def merge(self, later: "Strings", room: int) -> None:
        self.sizes.merge(later.sizes, room)
        self.binary |= later.binary
        if self.binary:
            self.tally = TextTally()
        else:
            self.tally.merge(later.tally, room)
        self.image_formats.update(later.image_formats)
        self.image_sizes.merge(later.image_sizes, room)
        self.widths.merge(later.widths, room)
        self.heights.merge(later.heights, room)

    def commonest_image_sizes(self, most: int) -> list[tuple[tuple[int, int], int]]:
        return [(divmod(int(size), 1 << 32), n) for size, n in self.image_sizes.commonest(most)]
