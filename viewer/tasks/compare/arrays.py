"""Two arrays element by element, read in pieces of bounded size."""

from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from viewer.content.arrays.memory import chunks, is_numeric, shape_label
from viewer.content.arrays.slicing import default_axes
from viewer.content.images.colours import colour_table
from viewer.core.errors import ReadError
from viewer.core.formatting import counted
from viewer.core.values import Array, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.tasks.profile.distributions import number_text

_LARGEST = 10
_IMAGE_SIDE = 1024


@dataclass(frozen=True, slots=True)
class Element:
    """`difference` is infinite where only one is NaN, or where they are not numbers."""

    index: tuple[int, ...]
    a: Any
    b: Any
    difference: float


@dataclass(slots=True)
class ArrayChange:
    """`compared` counts the elements that both have, and `mean` is over finite differences."""

    name: str
    a: str
    b: str
    compared: int = 0
    differing: int = 0
    mean: float = 0.0
    largest: list[Element] = field(default_factory=list)

    @property
    def text(self) -> str:
        parts = [f"{self.a} → {self.b}"] * (self.a != self.b)
        if self.differing:
            most, mean = number_text(self.largest[0].difference), number_text(self.mean)
            parts.append(f"{self.differing:,} of {counted(self.compared, 'element')} differ")
            parts += [f"by {most} at most and {mean} on average"] * bool(self.mean)
        elif self.compared:
            parts.append(f"the {counted(self.compared, 'element')} that both have are equal")
        return ", ".join(parts)


def _named_arrays(dataset: ShardSet) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for shard in dataset.shards:
        with suppress(ReadError):  # the comparison of the records reports it
            found.update(shard.open().named_arrays)
    return found


def array_pairs(a: ShardSet, b: ShardSet) -> dict[str, tuple[Array, Array]]:
    """Of two array files: those of one name, or their only ones."""
    if (ours := _named_arrays(a)) and (theirs := _named_arrays(b)):  # checkpoints, however sharded
        return {name: (one, theirs[name]) for name, one in ours.items() if name in theirs}
    if len(a.shards) != 1 or len(b.shards) != 1:
        return {}
    first, second = a.shards[0].open().arrays, b.shards[0].open().arrays
    if len(first) == len(second) == 1:
        return {name: (one, other) for name, one in first.items() for other in second.values()}
    return {name: (one, second[name]) for name, one in first.items() if name in second}


def common_ranges(a: Array, b: Array) -> tuple[range, ...] | None:
    """The rows that both have. None if their rows are not alike."""
    if a.shape[1:] != b.shape[1:] or a.ndim != b.ndim or a.dtype.hasobject or b.dtype.hasobject:
        return None
    if a.dtype.kind != b.dtype.kind and not (is_numeric(a) and is_numeric(b)):
        return None
    rows = min(a.readable_rows, b.readable_rows)
    if not rows or (a.dtype.kind == "V" and a.dtype != b.dtype):
        return None
    return tuple(map(range, (rows, *a.shape[1:])[: a.ndim]))


def distances(a: NumpyArray, b: NumpyArray) -> NumpyArray:
    """|a - b| as float64, and zero only where they are equal. NaN equals NaN."""
    a, b = np.atleast_1d(a, b)
    common = np.result_type(a, b)
    apart: NumpyArray
    with np.errstate(all="ignore"):
        same = (a == b) | ((a != a) & (b != b))
        if common.kind in "biu":  # as floats, large neighbours would be equal
            apart = (np.maximum(a, b).astype("u8") - np.minimum(a, b).astype("u8")).astype(float)
        elif common.kind in "fc":
            wide = np.result_type(common, float)
            apart = np.abs(np.subtract(a, b, dtype=wide)).astype(float, copy=False)
        else:
            apart = np.full(a.shape, np.inf)
    apart[np.isnan(apart)] = np.inf
    apart[same] = 0
    return apart


def array_change(name: str, a: Array, b: Array) -> ArrayChange | None:
    """None if they are equal."""
    change = ArrayChange(name, shape_label(a.dtype, a.shape), shape_label(b.dtype, b.shape))
    ranges, total, finite = common_ranges(a, b), 0.0, 0
    if ranges is not None:
        shape = tuple(map(len, ranges))
        for one, other in zip(chunks(a, ranges), chunks(b, ranges), strict=True):
            one, other = one.reshape(-1), other.reshape(-1)
            apart = distances(one, other)
            places = np.flatnonzero(apart)
            sizes = apart[places]
            bounded = np.isfinite(sizes)
            total += float((sizes[bounded] / max(prod(shape), 1)).sum())
            finite += int(bounded.sum())
            for place in places[_highest(sizes)].tolist():
                index = tuple(map(int, np.unravel_index(change.compared + place, shape)))
                change.largest.append(Element(index, one[place], other[place], float(apart[place])))
            change.largest = sorted(change.largest, key=lambda e: -e.difference)[:_LARGEST]
            change.compared += len(apart)
            change.differing += len(places)
        change.mean = total * (change.compared / finite) if finite else 0.0
    return change if change.differing or change.a != change.b else None


def _highest(sizes: NumpyArray) -> NumpyArray:
    """The places of the largest few. Of equals, the first."""
    if len(sizes) <= _LARGEST:
        return np.arange(len(sizes))
    least = np.partition(sizes, -_LARGEST)[-_LARGEST]
    return np.concatenate(
        [np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)[:_LARGEST]]
    )


@dataclass(frozen=True, slots=True)
class DifferenceImage:
    """RGB. `place` spells which part of the arrays it shows, and `most` is its brightest value."""

    pixels: NumpyArray
    place: str
    most: float
    spot: tuple[float, float]  # of the element that it goes through, as shares of width and height


def difference_image(
    a: Array, b: Array, through: tuple[int, ...] | None = None, side: int = _IMAGE_SIDE
) -> DifferenceImage | None:
    """Of the plane through an element. A pixel shows the largest difference that it covers."""
    if not (ranges := common_ranges(a, b)) or not a.size:
        return None
    axes = default_axes(tuple(map(len, ranges)), a.dtype)
    down, across = (None, axes[0]) if axes[1] is None else axes[:2]
    through = through or (0,) * a.ndim
    part = tuple(r if n in axes else r[through[n] :][:1] for n, r in enumerate(ranges))
    height, width = (1 if axis is None else len(part[axis]) for axis in (down, across))
    plane, done = np.zeros((min(height, side), min(width, side))), 0
    for one, other in zip(chunks(a, part), chunks(b, part), strict=True):
        apart = distances(one, other).reshape(-1)
        places = np.flatnonzero(apart)
        at = np.unravel_index(places + done, tuple(map(len, part)))
        rows = 0 * places if down is None else at[down] * len(plane) // height
        np.maximum.at(plane, (rows, at[across or 0] * plane.shape[1] // width), apart[places])
        done += len(apart)
    most = float(plane.max(initial=0, where=np.isfinite(plane)))
    # The least difference must still stand out from none.
    tones = np.where(plane > 0, 48 + 207 * np.minimum(plane / (most or 1), 1), 0).astype(np.uint8)
    place = ", ".join(":" if n in axes else str(through[n]) for n in range(a.ndim))
    x, y = (0.5 if n is None else (through[n] + 0.5) / len(part[n]) for n in (across, down))
    return DifferenceImage(colour_table("Magma")[tones], f"[{place}]", most, (x, y))
