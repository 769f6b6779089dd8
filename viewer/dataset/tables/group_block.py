"""A stretch of a row group, of which each column is read when it is first asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from viewer.core.batch import Frame
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.nesting import row_value
from viewer.core.plugins.contracts import Container
from viewer.core.plugins.table_contract import Edits, Partition, RowGroup
from viewer.core.values import Column, Integers, LazyColumns, Value
from viewer.dataset.columns import (
    Columns,
    column_of,
    column_of_array,
    flatten,
    merge_columns,
    slice_rows,
    take_rows,
)
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.base import Block


class _Groups(Protocol):
    shard: int
    features: dict[str, None]
    partition: Partition
    groups: list[RowGroup]

    def read(self, group: int, feature: str, rows: range) -> Column: ...
    def pack(self, group: int, rows: Integers, edits: Edits) -> bytes: ...
    def fault_of(self, group: int, verifying: bool) -> Finding | None: ...


class _RowFeatures(Mapping[str, Value]):
    """A null is a feature that the row lacks, so asking for one reads its column."""

    def __init__(
        self, names: Iterable[str], has: Callable[[str], bool], value: Callable[[str], Value]
    ) -> None:
        self._names, self._has, self._value = names, has, value

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._has(name)

    def __getitem__(self, name: str) -> Value:
        if not self._has(name):
            raise KeyError(name)
        return self._value(name)

    def __iter__(self) -> Iterator[str]:
        return filter(self._has, self._names)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _GroupRecord(StoredRecord):
    keeps_nesting = True


class GroupBlock(Block):
    """`rows` are its place in the group. A record of one that is `verifying` knows its health."""

    def __init__(
        self, table: _Groups, group: int, rows: range, first_row: int, verifying: bool
    ) -> None:
        self.shard, self.first_row, self.count = table.shard, first_row, len(rows)
        self._table, self._group, self._rows, self._verifying = table, group, rows, verifying
        self._row_bytes = table.groups[group].nbytes // table.groups[group].rows
        self._read: dict[str, Column | DecodeError | UnsupportedError] = {}
        self._names = table.features
        self._edits: Edits = {}

    @property
    def nbytes(self) -> int:
        return self.count * (self._row_bytes + 16 * len(self._names)) + 1024

    def _column(self, name: str) -> Column | DecodeError | UnsupportedError:
        if name not in self._read:
            try:
                self._read[name] = self._table.read(self._group, name, self._rows)
            except (DecodeError, UnsupportedError) as error:
                self._table.fault_of(self._group, True)  # so that no loss goes unreported
                self._read[name] = type(error)(str(error))
        return self._read[name]

    def _has(self, row: int, name: str) -> bool:
        if name not in self._names:
            return False
        column = self._column(name)
        if not isinstance(column, Column) or len(column.rows) == self.count:
            return True
        place = column.rows.searchsorted(row)
        return bool(place < len(column.rows) and column.rows[place] == row)

    def _value(self, row: int, name: str) -> Value:
        column = self._column(name)
        if not isinstance(column, Column):
            raise DecodeError(str(column))
        return _value_of(name, column, row)

    def record(self, row: int) -> StoredRecord:
        number, fault = self.first_row + row, self._table.fault_of(self._group, self._verifying)
        has, value = partial(self._has, row), partial(self._value, row)
        record = _GroupRecord(
            key_of(self.shard, number),
            None,
            self._row_bytes,
            [replace(fault, row=number)] if fault else [],
            features=_RowFeatures(self._table.features, has, value),
        )
        record.named_by = [key.name for key in self._table.partition]
        return record

    def columns(self) -> Columns:
        def build(name: str) -> Sequence[Column]:
            if isinstance(column := self._column(name), UnsupportedError):
                raise column
            return [column] if isinstance(column, Column) else []

        return LazyColumns(self._names, build)

    def damaged(self) -> Integers:
        return np.arange(self.count if self._table.fault_of(self._group, True) else 0)

    def payload_sizes(self) -> Integers:
        return np.full(self.count, self._row_bytes, np.int64)

    def packed(self, rows: Integers) -> Iterator[bytes]:
        start = self._rows.start
        edits = {start + row: own for row, own in self._edits.items()}
        for run in np.split(rows, np.flatnonzero(np.diff(rows) <= 0) + 1):
            yield self._table.pack(self._group, run + start, edits)

    def frame(self, row: int) -> Frame:
        return Frame(0, 0, next(self.packed(np.array([row]))))

    def edited(self, values: Edits, container: Container | None) -> "GroupBlock":
        block = GroupBlock(self._table, self._group, self._rows, self.first_row, self._verifying)
        block._edits, block._read = values, dict(self._read)
        next(block.packed(np.array(sorted(values))))  # which refuses what the file cannot hold
        for name in {name for own in values.values() for name in own}:
            if isinstance(stored := self._column(name), Column):
                new = {row: own[name] for row, own in values.items() if name in own}
                others = np.delete(np.arange(self.count), list(new))
                kept = take_rows(stored, others)
                parts = (_one_row(row, value, stored) for row, value in new.items())
                block._read[name] = merge_columns([replace(kept, rows=others[kept.rows]), *parts])
        return block


def _value_of(name: str, column: Column, row: int) -> Value:
    """Lists of numbers that make up a full array are one."""
    if not column.levels and column.valid is None:
        place = int(column.rows.searchsorted(row))
        start, end = column.bounds[place : place + 2].tolist()
        if end - start == 1 and column.byte_bounds is None:
            return np.array(column.values[start])
        if end - start == 1 and column.byte_bounds is not None:
            return [column.values[slice(*column.byte_bounds[start : start + 2])].tobytes()]
    own = slice_rows(column, row, row + 1)
    if own.byte_bounds is not None:
        return row_value(name, own)
    values = own.values.copy()
    if own.valid is not None and not own.valid.all():
        gap = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.nan
        values = np.where(own.valid, values, gap)
    lengths = [np.diff(level) for level in own.levels]
    if any((one != one[:1]).any() for one in lengths):
        return row_value(name, replace(own, values=values, valid=None))
    return values.reshape([one[0] if len(one) else 0 for one in lengths] or -1)


def _one_row(row: int, value: Value, like: Column) -> Column:
    if isinstance(value, np.ndarray):
        column = column_of_array(value[np.newaxis])
    else:
        bounds = np.array([0, len(items := flatten(value))])
        column = replace(column_of(bounds[:1], bounds, items), levels=(bounds,))
    return replace(column, rows=np.array([row]), levels=column.levels if like.levels else ())
