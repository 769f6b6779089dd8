"""Figures and curves of a slice of any size, read a piece at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from viewer.content.arrays.memory import CHUNK_ELEMENTS, chunks
from viewer.content.arrays.slicing import Slicing, read_plane
from viewer.content.images.render import real_values
from viewer.content.model import Item
from viewer.content.summaries import short_text
from viewer.core.cancel import check_cancelled
from viewer.core.values import NumpyArray

EVERY_VALUE = 1 << 40  # as the side of a plane
MOST_READ_UNASKED = 1 << 27  # values; longer curves are drawn from a sample
_SAMPLED_PER_BIN = 4096
_BINS = 64
_COUNTED_ONE_BY_ONE = 256


@dataclass(slots=True)
class Figures:
    """`low`, `high` and `mean` are of the finite values, and None if there are none."""

    low: np.generic | None = None
    high: np.generic | None = None
    mean: float | None = None
    nans: int = 0
    infinities: int = 0

    @property
    def text(self) -> str:
        named = {"min": self.low, "max": self.high, "mean": self.mean}
        parts = [f"{name} {short_text(one, 5)}" for name, one in named.items() if one is not None]
        counts = [f"NaN {self.nans:,}", f"inf {self.infinities:,}"]
        return "  ·  ".join([*(parts or ["no finite values"]), *counts])


def _pieces(item: Item, slicing: Slicing | None, part: str) -> Iterator[NumpyArray]:
    if item.lengths is not None:
        padded = item.array[()]
        yield real_values(padded[np.arange(padded.shape[1]) < item.lengths[:, None]], part)
    else:
        for chunk in chunks(item.array, slicing.ranges() if slicing else None):
            yield real_values(chunk, part).reshape(-1)


def figures_of(item: Item, slicing: Slicing | None, part: str) -> Figures:
    """Of a slice, or with None of the whole array."""
    return _figures_in(_pieces(item, slicing, part))


def _figures_in(pieces: Iterable[NumpyArray]) -> Figures:
    figures, count, mean = Figures(), 0, 0.0
    lows, highs = [], []
    for values in pieces:
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            nans = int(np.count_nonzero(np.isnan(values)))
            figures.nans += nans
            figures.infinities += values.size - int(np.count_nonzero(finite)) - nans
            values = values[finite]
        if values.size:
            lows.append(values.min())
            highs.append(values.max())
            count += values.size
            share = values.size / count
            mean = mean * (1 - share) + _mean(values) * share
    if count:
        figures.low, figures.high, figures.mean = min(lows), max(highs), mean
    return figures


def _mean(values: NumpyArray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(values.mean(dtype=np.float64))
    return mean if np.isfinite(mean) else float((values / values.size).sum())


def bin_edges(low: float, high: float, whole: bool) -> NumpyArray:
    """Whole numbers get bins of whole numbers, so that no bin holds more of them than another."""
    if whole and max(abs(low), abs(high)) < 1 << 50:
        span = int(high - low) + 1
        width = 1 if span <= _COUNTED_ONE_BY_ONE else -(-span // _BINS)
        return low - 0.5 + width * np.arange(-(-span // width) + 1.0)
    low, high = (min(max(one, -1e300), 1e300) for one in (low, high))
    if high - low <= max(abs(high) * 1e-12, 1e-300):
        margin = max(abs(high) * 0.01, 0.5)
        return np.array([low - margin, high + margin])
    return np.linspace(low, high, _BINS + 1)


def count_in_bins(values: NumpyArray, edges: NumpyArray) -> NumpyArray:
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
    inside = values.astype(np.float64).clip(edges[0], edges[-1])
    return np.histogram(inside, len(edges) - 1, (edges[0], edges[-1]))[0]


def histogram_of(item: Item, slicing: Slicing, part: str) -> tuple[NumpyArray, list[NumpyArray]]:
    """The edges of the bins, and the counts of a slice: for each colour, if it has them."""
    figures = figures_of(item, slicing, part)
    if figures.low is None or figures.high is None:
        return np.zeros(0), []
    whole = item.array.dtype.kind in "biu"
    edges = bin_edges(float(figures.low.item()), float(figures.high.item()), whole)
    counts = [
        sum(
            (count_in_bins(values, edges) for values in _pieces(item, one, part)),
            np.zeros(len(edges) - 1, np.int64),
        )
        for one in slicing.by_colour()
    ]
    return edges, counts


@dataclass(slots=True)
class Envelope:
    """Curves over a span of samples: the extremes, samples × curves, of each `span.step`.

    If only the start of each step was read, `sampled` describes those values.
    """

    span: range
    lows: NumpyArray
    highs: NumpyArray
    sampled: str = ""

    def points(self) -> tuple[NumpyArray, NumpyArray]:
        """A line through them covers every peak."""
        starts = np.arange(self.span.start, self.span.stop, self.span.step, dtype=np.float64)
        if self.span.step == 1:
            return starts, self.lows.astype(np.float64)
        pairs = np.stack([self.lows, self.highs], axis=1).astype(np.float64)
        return np.repeat(starts + (self.span.step - 1) / 2, 2), pairs.reshape(-1, pairs.shape[2])


@dataclass(frozen=True, slots=True)
class Curves:
    """The first `count` columns of a slice, or with `by_rows` its first rows."""

    item: Item
    slicing: Slicing
    part: str
    by_rows: bool
    count: int
    may_sample: bool = False  # for a caller that says so where an envelope is `sampled`

    @property
    def length(self) -> int:
        return self.slicing.width if self.by_rows else self.slicing.height

    def _read(self, span: range) -> NumpyArray:
        check_cancelled()
        ranges = (range(self.count), span) if self.by_rows else (span, range(self.count))
        values = read_plane(self.item, self.slicing, EVERY_VALUE, *ranges).values
        return real_values(values.T if self.by_rows else values, self.part)

    def envelope(self, span: range, bins: int) -> Envelope:
        if len(span) <= 2 * bins:
            values = self._read(span)
            return Envelope(span, values, values)
        step = -(-len(span) // bins)
        if self.may_sample and len(span) * self.count > MOST_READ_UNASKED:
            return self._sampled(span, step)
        together = max(CHUNK_ELEMENTS // (step * self.count), 1) * step
        lows, highs = [], []
        for start in range(0, len(span), together):
            values = np.ascontiguousarray(self._read(span[start : start + together]).T)
            if values.dtype.kind == "f" and np.isinf(values).any():
                values = np.where(np.isinf(values), np.nan, values)
            starts = np.arange(0, values.shape[1], step)
            lows.append(np.fmin.reduceat(values, starts, axis=1).T)
            highs.append(np.fmax.reduceat(values, starts, axis=1).T)
        return Envelope(span[::step], np.concatenate(lows), np.concatenate(highs))

    def _sampled(self, span: range, step: int) -> Envelope:
        length = min(max(_SAMPLED_PER_BIN // self.count, 1), step)
        runs = [self._read(span[start : start + length]) for start in range(0, len(span), step)]
        figures = _figures_in(run.reshape(-1) for run in runs)
        text = f"In a sample of {sum(run.size for run in runs):,} values:  {figures.text}"
        if runs[0].dtype.kind == "f":
            runs = [np.where(np.isinf(run), np.nan, run) for run in runs]
        lows, highs = (np.stack([pick.reduce(run) for run in runs]) for pick in (np.fmin, np.fmax))
        return Envelope(span[::step], lows, highs, text)
