"""Parts of a stored array that stay in the file."""

from collections.abc import Iterator
from math import prod
from types import EllipsisType
from typing import Any

import numpy as np

from viewer.core.limits import MIB
from viewer.core.values import Array, NumpyArray

FieldPath = tuple[str, ...]


def as_slices(ranges: tuple[range, ...]) -> tuple[slice, ...]:
    return tuple(slice(one.start, one.stop, one.step) for one in ranges)


def field_paths(dtype: np.dtype[Any]) -> Iterator[FieldPath]:
    """The leaves of a structured dtype; a plain dtype is its own one leaf."""
    while dtype.shape:
        dtype = dtype.base
    if not dtype.names:
        yield ()
    for name in dtype.names or ():
        yield from ((name, *rest) for rest in field_paths(dtype[name]))


def take_field(values: NumpyArray, path: FieldPath) -> NumpyArray:
    for name in path:
        values = values[name]
    return values


class ArrayRow(Array):
    """One index of the first axis."""

    def __init__(self, whole: Array, row: int) -> None:
        super().__init__(whole.shape[1:], whole.dtype)
        self._whole, self._row = whole, row
        self.row_major = whole.row_major

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        return self._whole.read((range(self._row, self._row + 1), *ranges))[0, ...]


class StackedRows(Array):
    """Arrays in memory of one shape and type, as the rows of one."""

    def __init__(self, rows: list[NumpyArray]) -> None:
        super().__init__((len(rows), *rows[0].shape), rows[0].dtype)
        self._rows = rows

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        values = np.empty([len(one) for one in ranges], self.dtype)
        for place, row in enumerate(ranges[0]):
            values[place] = self._rows[row][as_slices(ranges[1:])]
        return values


class FieldView(Array):
    """One field of a structured array. A field's own axes follow the array's."""

    def __init__(self, whole: Array, path: FieldPath) -> None:
        shape, dtype = whole.shape, whole.dtype
        for name in path:
            dtype = dtype[name]
            while dtype.shape:
                shape, dtype = shape + dtype.shape, dtype.base
        super().__init__(shape, dtype)
        self._whole, self._path = whole, path
        self.row_major = whole.row_major
        if whole.ndim:
            self.readable_rows = whole.readable_rows

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        outer = ranges[: self._whole.ndim]
        inner: tuple[EllipsisType | slice, ...] = (..., *as_slices(ranges[len(outer) :]))
        if not outer:
            return take_field(self._whole.read(()), self._path)[inner]
        # A few rows at a time, since the other fields come along.
        row_bytes = self._whole.dtype.itemsize * prod(map(len, outer[1:]))
        step = max(8 * MIB // max(row_bytes, 1), 1)
        values = np.empty([len(one) for one in ranges], self.dtype)
        for start in range(0, len(outer[0]), step):
            rows = self._whole.read((outer[0][start : start + step], *outer[1:]))
            values[start : start + step] = take_field(rows, self._path)[inner]
        return values


class EditedArray(Array):
    """`edits` give a row, a field and its new values. A `whole` array is its own one row."""

    def __init__(
        self, stored: Array, whole: bool, edits: list[tuple[int, FieldPath, NumpyArray]]
    ) -> None:
        super().__init__(stored.shape, stored.dtype)
        self.row_major, self.readable_rows = stored.row_major, stored.readable_rows
        self.chunk_rows = stored.chunk_rows
        self._stored, self._whole, self._edits = stored, whole, edits

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        stored = self._stored.read(ranges)
        # Copied as bytes, since NumPy does not carry over the padding between fields.
        values = stored.view(f"V{stored.itemsize}").copy().view(stored.dtype)
        for row, path, new in self._edits:
            if self._whole:
                take_field(values, path)[...] = new[as_slices(ranges)]
            elif row in ranges[0]:
                take_field(values, path)[ranges[0].index(row)] = new[as_slices(ranges[1:])]
        return values


def field_view(whole: Array, path: FieldPath) -> Array:
    return FieldView(whole, path) if path else whole
