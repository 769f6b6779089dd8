"""Arrays in memory behind the interface of those in files, and what both have in common."""

from collections.abc import Iterator
from math import prod

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.values import Array, NumpyArray, Steps, Value
from viewer.core.values import MemoryArray as MemoryArray
from viewer.dataset.columns import flatten

CHUNK_ELEMENTS = 1 << 21


class Head(Array):
    """The rows of a cut array that are there."""

    def __init__(self, whole: Array) -> None:
        super().__init__((whole.readable_rows, *whole.shape[1:]), whole.dtype)
        self._whole, self.row_major = whole, whole.row_major

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        return self._whole.read(ranges)


def is_numeric(array: Array | NumpyArray) -> bool:
    return array.dtype.kind in "biufc"


def shape_label(dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> str:
    """Such as `float32[3×20×30]`."""
    name = {"U": "text", "S": "bytes", "O": "bytes", "V": f"void{dtype.itemsize * 8}"}
    sizes = f"[{'×'.join(map(str, shape))}]" if shape else ""
    return name.get(dtype.kind, dtype.name) + sizes


def numbers_of(value: Value | None) -> NumpyArray | None:
    """A value's real numbers in one flat array; an empty list has none. None for other things."""
    if value is None or (isinstance(value, Array) and value.size > CHUNK_ELEMENTS):
        return None
    try:
        items = flatten(value)
    except DecodeError:
        return None
    if isinstance(items, list):
        return None if items else np.zeros(0)
    return items if items.dtype.kind in "biuf" else None


def step_of(value: Value, step: int, count: int) -> Value | None:
    """The part of a value that belongs to one of `count` frames, if it has a step for each."""
    return value[step] if isinstance(value, Steps) and len(value) == count else None


def chunks(array: Array, ranges: tuple[range, ...] | None = None) -> Iterator[NumpyArray]:
    """A part of an array, or all of it, in row-major pieces of bounded size and full rank."""
    ranges = tuple(map(range, array.shape)) if ranges is None else ranges
    counts = [len(one) for one in ranges]
    check_cancelled()
    if prod(counts) <= CHUNK_ELEMENTS:
        yield array.read(ranges)
        return
    axis = next(place for place, count in enumerate(counts) if count > 1)
    step = max(CHUNK_ELEMENTS // prod(counts[axis + 1 :]), 1)
    for start in range(0, counts[axis], step):
        part = ranges[axis][start : start + step]
        yield from chunks(array, (*ranges[:axis], part, *ranges[axis + 1 :]))
