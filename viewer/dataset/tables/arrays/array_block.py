"""Row i of each array, as record i."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.plugins.contracts import Container
from viewer.core.values import (
    Column,
    Integers,
    LazyColumns,
    LazyFeatures,
    NumpyArray,
    RaggedArray,
    Value,
)
from viewer.dataset.columns import Columns, column_of, columns_from_rows, flatten
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.arrays.array_parts import ArrayMember
from viewer.dataset.tables.arrays.array_views import (
    ArrayRow,
    EditedArray,
    FieldPath,
    field_view,
    take_field,
)
from viewer.dataset.tables.arrays.object_fields import ByRow
from viewer.dataset.tables.base import Block


def _impossible(values: NumpyArray) -> NumpyArray | None:
    """Which characters lie beyond Unicode, or dates lack a unit: NumPy fails to print those."""
    if values.dtype.kind == "U":
        codes = np.ascontiguousarray(values).reshape(-1).view(f"{values.dtype.byteorder}u4")
        found = codes > sys.maxunicode
    elif values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] == "generic":
        found = ~np.isnat(values)
    else:
        return None
    return found if found.any() else None


def _checked(values: NumpyArray) -> NumpyArray:
    if _impossible(values) is not None:
        what = "a character beyond Unicode" if values.dtype.kind == "U" else "a date without a unit"
        raise DecodeError(f"it holds {what}: its bytes were altered")
    return values


def object_columns(values: ByRow, rows: range) -> list[Column]:
    """Some rows of one field of an array of objects, numbered from 0."""
    held = ((row - rows.start, {"": values[row]}) for row in rows if row in values)
    return list(columns_from_rows(held).get("", ()))


class ArrayBlock(Block):
    """Reads a member's rows when one of them is first asked for."""

    def __init__(self, shard: int, first_row: int, count: int, members: list[ArrayMember]) -> None:
        self.shard, self.first_row, self.count = shard, first_row, count
        self.members = members
        self._members = [one for one in members if one.declared_rows > first_row]
        self._loaded: dict[ArrayMember, NumpyArray] = {}
        self._unread: dict[ArrayMember, NumpyArray] = {}  # masks of rows in chunks that failed

    @property
    def nbytes(self) -> int:
        return self.count * sum(one.row_bytes for one in self._members if not one.lazy) + 1024

    def _good_count(self, member: ArrayMember) -> int:
        return max(min(member.good_rows - self.first_row, self.count), 0)

    def _rows_of(self, member: ArrayMember) -> NumpyArray:
        rows = self._loaded.get(member)
        if rows is None:
            if member.whole:
                rows = member.array[()][np.newaxis]
            else:
                stop = min(self.first_row + self.count, member.array.readable_rows)
                try:
                    rows = member.array[self.first_row : stop]
                except DecodeError:
                    if not member.array.chunk_rows:
                        raise
                    rows = self._by_chunks(member, stop)
            if not member.lazy:
                self._loaded[member] = rows
        return rows

    def _by_chunks(self, member: ArrayMember, stop: int) -> NumpyArray:
        first, step = self.first_row, member.array.chunk_rows
        rows = np.zeros((stop - first, *member.row_shape), member.array.dtype)
        unread = np.zeros(len(rows), bool)
        for chunk in range(first - first % step, stop, step):
            start, end = max(chunk, first), min(chunk + step, stop)
            try:
                rows[start - first : end - first] = member.array[start:end]
            except DecodeError:
                unread[start - first : end - first] = True
        self._unread[member] = unread
        return rows

    def _value(self, member: ArrayMember, path: FieldPath, row: int) -> Value:
        if member.objects is not None:
            value = member.objects[path][self.first_row + row]
            return value.copy() if isinstance(value, np.ndarray | list) else value  # it is kept
        if not member.lazy:
            values = take_field(self._rows_of(member), path)[row, ...]
            if member in self._unread and self._unread[member][row]:
                raise DecodeError("the chunk that holds it cannot be read")
            ragged = member.array
            return ragged.value_of(values) if isinstance(ragged, RaggedArray) else _checked(values)
        array = member.array if member.whole else ArrayRow(member.array, self.first_row + row)
        return field_view(array, path)

    def record(self, row: int) -> StoredRecord:
        number = self.first_row + row
        members = [one for one in self._members if number < one.declared_rows]
        features = LazyFeatures(
            {
                name: partial(self._value, one, path, row)
                for one in members
                if number < one.good_rows and not one.fault_at(number)
                for name, path in one.features.items()
                if one.objects is None or number in one.objects[path]
            }
        )
        faults = [replace(fault, row=number) for one in members if (fault := one.fault_at(number))]
        size = sum(one.row_bytes for one in members)
        return StoredRecord(key_of(self.shard, number), None, size, faults, features=features)

    def edited(
        self, values: Mapping[int, Mapping[str, Value]], container: Container | None
    ) -> "ArrayBlock":
        members = []
        for member in self.members:
            edits = [
                (self.first_row + row, member.features[name], np.asarray(value))
                for row, own in values.items()
                for name, value in own.items()
                if name in member.features
            ]
            if edits and member.array.dtype.hasobject:
                raise UnsupportedError(
                    "an array of Python objects, or of values that vary in length, cannot be edited"
                )
            array = EditedArray(member.array, member.whole, edits)
            members.append(replace(member, array=array) if edits else member)
        return ArrayBlock(self.shard, self.first_row, self.count, members)

    def columns(self) -> Columns:
        owners = {
            name: one for one in self._members if self._good_count(one) for name in one.features
        }
        return LazyColumns(owners, lambda name: self._column(owners[name], name))

    def _column(self, member: ArrayMember, name: str) -> list[Column]:
        count = self._good_count(member)
        if member.objects is not None:
            values_by_row = member.objects[member.features[name]]
            return object_columns(values_by_row, range(self.first_row, self.first_row + count))
        try:
            values = take_field(self._rows_of(member)[:count], member.features[name])
        except DecodeError:
            return []
        rows = np.arange(count, dtype=np.int64)
        if member in self._unread:
            rows = rows[~self._unread[member][:count]]
            values = values[rows]
        if isinstance(ragged := member.array, RaggedArray):
            by_row = {row: ragged.value_of(values[at, ...]) for at, row in enumerate(rows.tolist())}
            return object_columns(by_row, range(count))
        if (bad := _impossible(values)) is not None:
            good = ~bad.reshape(len(rows), -1).any(axis=1)
            rows, values = rows[good], values[good]
        bounds = np.arange(len(rows) + 1, dtype=np.int64) * prod(values.shape[1:])
        return [column_of(rows, bounds, flatten(values))]

    def damaged(self) -> Integers:
        spoiled = np.zeros(self.count, bool)
        for one in self._members:
            for start, stop in one.bad_runs():
                spoiled[max(start - self.first_row, 0) : max(stop - self.first_row, 0)] = True
        return np.flatnonzero(spoiled)

    def payload_sizes(self) -> Integers:
        sizes = np.zeros(self.count, np.int64)
        for one in self._members:
            sizes[: one.declared_rows - self.first_row] += min(one.row_bytes, 1 << 56)
        return sizes
