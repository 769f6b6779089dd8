"""Records as the rows of a CSV or Parquet file, with an account of what a column cannot hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.formatting import some_of
from viewer.core.values import Column, Integers, Steps
from viewer.dataset.columns import (
    column_of,
    flatten,
    merge_columns,
    take_rows,
    type_name,
)
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Choice, Pick, picks
from viewer.dataset.schema import Schema
from viewer.table.arrow import stored_as
from viewer.table.chunks import Chunk
from viewer.table.records import RecordsTable
from viewer.table.sql_columns import (
    TEXT,
    SqlColumn,
    extra_columns,
    family,
    mixed_notes,
    sql_columns,
)
from viewer.tasks.query.errors import unknown_feature
from viewer.workers.events import Report

_LISTS = "sequences/"  # what a feature list's name starts with, where a context has its key
_WIDE = 500  # columns; DuckDB takes some 200 kB for each, however empty
_DAYS = 2**31 - 1  # a date is a 32-bit count
_INTERVAL_UNITS = ("W", "D", "h", "m", "s", "ms", "us")


def settled_table(
    dataset: ShardSet, choice: Choice, features: Sequence[str] | None, report: Report
) -> RecordsTable:
    """A filter does not narrow the types, so that all exports of a dataset agree."""
    names = [start + name for name in features or () for start in ("", _LISTS)]
    names += [name.removeprefix(_LISTS) for name in features or ()]
    families = None if features is None else frozenset(map(family, names))
    table = RecordsTable(dataset, families, replace(choice, keys=None), report)
    table.settle()
    for name in features or ():
        if name not in table.schema.features:
            raise unknown_feature(name, "", table.feature_names)
    return table


class TableCells:
    """`columns` are those of the file, and `chunk` fills them. `undecoded` counts records.

    `rows` is how many are chosen. A `sparse` table has many columns that hold little each.
    """

    def __init__(
        self,
        dataset: ShardSet,
        choice: Choice,
        features: Sequence[str] | None,
        parquet: bool,
        report: Report,
        edited: Schema,
    ) -> None:
        self._table = settled_table(dataset, choice, features, report)
        self._table.assume(edited)
        self._parquet, self._all = parquet, features is None
        self._schema = Schema(dict(self._table.schema.features))
        known = self._schema.features
        self._shared = [name for name in known if _LISTS + name in known]
        if self._shared:
            self._settle_shared(dataset, replace(choice, keys=None))
        names = sorted(known) if features is None else list(dict.fromkeys(features))
        names += [
            _LISTS + one for one in self._shared if one in names and _LISTS + one not in names
        ]
        stored = sum(shard.rows for shard in choice.shards_of(dataset))
        self.rows = len(
            range(stored)[slice(*choice.records)] if choice.keys is None else choice.keys
        )
        self.sparse = _is_sparse(stored, [known[name].records for name in names])
        by_feature = {one.feature: one for one in sql_columns(self._schema)}
        added = self._table.added_names
        by_feature |= {one.feature: one for one in self._table.columns if one.name in added}
        self._names = set(names)
        self._recast: dict[str, str] = {}
        self.columns = [extra_columns()[0], *(self._lossless(by_feature[name]) for name in names)]
        self.undecoded = 0
        self._failed: dict[str, None] = {}
        self._flattened: dict[str, None] = {}

    @property
    def notes(self) -> list[str]:
        notes = mixed_notes(self.columns, self._schema) if self._parquet else []
        if self._failed:
            notes.insert(0, f"Cells of {some_of(list(self._failed))} are empty for that reason.")
        return notes

    @property
    def remarks(self) -> list[str]:
        remarks = [
            f"{name} is written as {'text' if _is_long(kind) else 'a count'}, to keep every "
            f"digit of its type, {kind}."
            for name, kind in self._recast.items()
        ]
        if self._flattened:
            remarks.append(
                f"The steps or axes of {some_of(list(self._flattened))} are joined into one list. "
                "JSON Lines keeps them apart."
            )
        return remarks

    def chunk(self, pick: Pick) -> Chunk:
        chunk = self._table.chunk(pick)
        self._account(pick, chunk)
        self._part_shared(pick, chunk)
        for name in self._names.intersection(chunk.features):
            parts = chunk.features[name]
            if name in self._recast:
                chunk.features[name] = list(map(_recast, parts))
            elif any(map(_overflows, parts)):
                raise UsageError(
                    f"{name} holds a date or a duration that is too large for a table. Leave it "
                    "out by naming the others with --feature, or write JSON Lines."
                )
        return chunk

    def _lossless(self, column: SqlColumn) -> SqlColumn:
        """Parquet keeps an interval to the millisecond, DuckDB to the microsecond."""
        lossy = [kind for kind in column.types if _is_long(kind) or self._is_too_fine(kind)]
        if not lossy:
            return column
        if column.mixed:
            raise UsageError(
                f"{column.feature} is {lossy[0]} in some records and of another type in others, "
                "which no column can hold. Write JSON Lines."
            )
        self._recast[column.feature or ""] = lossy[0]
        return replace(column, types=(TEXT if _is_long(lossy[0]) else "int64",))

    def _is_too_fine(self, kind: str) -> bool:
        if not kind.startswith(("datetime64", "timedelta64")):
            return False
        unit = np.datetime_data(kind)[0]
        if kind.startswith("datetime64"):
            return unit in ("ps", "fs", "as")
        return self._parquet or unit not in _INTERVAL_UNITS

    def _account(self, pick: Pick, chunk: Chunk) -> None:
        """A column leaves out a value that does not decode, just as one that is not there."""
        block, rows = pick
        names = {name for name in block.columns() if self._all or name in self._names}
        filled = np.zeros(len(rows), np.int64)
        for name in names.intersection(chunk.features):
            for column in chunk.features[name]:
                filled[column.rows] += 1
        for place in np.flatnonzero(filled < max(len(names), 1)).tolist():
            record = block.record(int(rows[place]))
            if record.error:
                self.undecoded += 1
            elif len(own := [name for name in record if name in names]) > filled[place]:
                lost = [name for name in own if not _holds(chunk.features.get(name, []), place)]
                self._failed.update(dict.fromkeys(lost))
                self.undecoded += 1
        flat = {name for name in names if not any(c.levels for c in chunk.features.get(name, ()))}
        self._note_shapes(block.record(int(rows[0])), flat)

    def _note_shapes(self, record: StoredRecord, names: set[str]) -> None:
        unseen = [name for name in record if name in names and name not in self._flattened]
        for name, value in record.readable(unseen)[0].items():
            if isinstance(value, Steps):
                shaped = any(len(flatten(one)) != 1 for one in value)
            else:
                shaped = not isinstance(value, list) and sum(n > 1 for n in value.shape) > 1
            if shaped:
                self._flattened[name] = None

    def _settle_shared(self, dataset: ShardSet, choice: Choice) -> None:
        """The types of a context and of the feature list of its name, once they are parted."""
        names = [start + name for name in self._shared for start in ("", _LISTS)]
        exact = Schema()
        for pick in picks(dataset, choice):
            chunk = self._table.chunk(pick)
            self._part_shared(pick, chunk)
            exact.add({name: chunk.features[name] for name in names if name in chunk.features})
        self._schema.features.update(exact.features)

    def _part_shared(self, pick: Pick, chunk: Chunk) -> None:
        """A feature list has its bare key where the context lacks it. Here it has one column."""
        block, rows = pick
        for name in self._shared:
            own, lists = [], chunk.features.get(_LISTS + name, [])
            for column in chunk.features.get(name, []):
                values = (block.record(row)[name] for row in rows[column.rows].tolist())
                stepped = np.array([isinstance(one, Steps) for one in values], bool)
                own += _only(column, column.rows[~stepped])
                lists = _merged(lists + _only(column, column.rows[stepped]))
            chunk.features[name], chunk.features[_LISTS + name] = own, lists


def _is_sparse(rows: int, filled: list[int]) -> bool:
    return len(filled) > _WIDE and sum(filled) < max(rows // 20, 100) * len(filled)


def _is_long(kind: str) -> bool:
    return kind in ("float96", "float128", "complex192", "complex256")


def _recast(column: Column) -> Column:
    values = column.values
    if values.dtype.kind in "Mm":
        return replace(column, values=values.view(np.int64))
    return column_of(column.rows, column.bounds, [str(one).encode() for one in values])


def _overflows(column: Column) -> bool:
    values = column.values
    if values.dtype.kind not in "Mm":
        return False
    try:
        stored = values.astype(stored_as(type_name(column)))
    except OverflowError:
        return True
    if stored.dtype == "M8[D]" and (abs(stored[~np.isnat(stored)].view(np.int64)) >= _DAYS).any():
        return True
    return stored.astype(values.dtype).tobytes() != values.tobytes()


def _holds(parts: list[Column], row: int) -> bool:
    return any(row in one.rows[one.rows.searchsorted(row) :][:1] for one in parts)


def _only(column: Column, rows: Integers) -> list[Column]:
    return [replace(take_rows(column, rows), rows=rows)] if len(rows) else []


def _merged(parts: list[Column]) -> list[Column]:
    """One column a type, from columns that have no row in common."""
    kinds = dict.fromkeys(map(type_name, parts))
    return [merge_columns([one for one in parts if type_name(one) == kind]) for kind in kinds]
