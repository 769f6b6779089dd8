"""CSV and Parquet for thousands of features of which each record has a few.

DuckDB spends time and memory on every cell of a table, and these are nearly all empty. Here the
filled cells of each type are packed into one column, encoded there, and then put in their places.
"""

import marshal
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from viewer.content.saving import spreadsheet_text
from viewer.core.cancel import check_cancelled
from viewer.core.errors import UnsupportedError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_EMPTY_CSV_CELLS
from viewer.core.values import Column, Integers
from viewer.dataset.columns import join_columns, type_name
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.table.arrow import ArrowTable, OneBatch
from viewer.table.chunks import Chunk
from viewer.table.sql_columns import SqlColumn
from viewer.tasks.export.reorder import reordered
from viewer.tasks.export.tabular.cells import TableCells
from viewer.tasks.export.tabular.sparse_parquet import SparseParquet, encoded_cells
from viewer.tasks.export.tabular.tables import chunks_of, csv_cell
from viewer.tasks.export.targets import PARQUET
from viewer.tasks.output import compression_named, output_file
from viewer.tasks.query.engine import Engine

_CELL = "cell"
_NEEDS_QUOTES = re.compile(r'[,"\r\n#]|\A\Z')  # as DuckDB quotes


class _Packed(NamedTuple):
    """An Arrow batch of one `column`, with the row and the place in the table of each cell."""

    column: SqlColumn
    batch: Any
    rows: list[int]
    places: list[int]


class _Packer:
    def __init__(self, dataset: ShardSet, columns: Sequence[SqlColumn]) -> None:
        self._dataset, self._number = dataset, columns[0].name
        self._places = {one.feature: place for place, one in enumerate(columns)}
        self._kinds = [replace(one, name=_CELL, feature=_CELL) for one in columns]

    def pack(self, chunk: Chunk) -> Iterator[_Packed]:
        alike = defaultdict(list)
        alike[self._kinds[0]].append((0, [chunk.extra(self._dataset, self._number)]))
        for name, parts in chunk.features.items():
            if parts and (place := self._places.get(name)):
                alike[self._kinds[place]].append((place, parts))
        return (self._joined(*pair) for pair in alike.items())

    def _joined(self, column: SqlColumn, features: list[tuple[int, list[Column]]]) -> _Packed:
        rows, places, by_type = list[int](), list[int](), defaultdict(list)
        for place, parts in features:
            own = np.unique(np.concatenate([one.rows for one in parts]))
            for one in parts:
                moved = replace(one, rows=own.searchsorted(one.rows))
                by_type[type_name(one)].append((len(rows), moved))
            rows += own.tolist()
            places += [place] * len(own)
        joined = list(map(join_columns, by_type.values()))
        chunk = Chunk(np.arange(len(rows)), features={_CELL: joined})
        return _Packed(column, ArrowTable(self._dataset, [column]).batch(chunk), rows, places)


def _field(text: str) -> bytes:
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()


def _csv_fields(engine: Engine, packed: _Packed) -> list[bytes]:
    engine.offer("cells", OneBatch(packed.batch))
    with engine.running() as connection:
        query = f"SELECT {_CELL}::VARCHAR FROM (SELECT {csv_cell(packed.column)} FROM cells)"
        texts = connection.execute(query).fetchall()
    return [b"" if text is None else _field(text) for (text,) in texts]


def _csv_line(cells: list[tuple[int, bytes]], columns: int) -> bytes:
    pieces, last = [], 0
    for place, field in sorted(cells):
        pieces += [b"," * (place - last), field]
        last = place
    return b"".join([*pieces, b"," * (columns - 1 - last), b"\n"])


def _refuse_absurd(cells: TableCells) -> None:
    if (count := cells.rows * len(cells.columns)) > MAX_EMPTY_CSV_CELLS:
        raise UnsupportedError(
            f"These records have {len(cells.columns) - 1:,} different features, but each has few "
            f"of them: the CSV would be {byte_size(count)} of little but commas. Write Parquet or "
            "JSON Lines, or name the features that you need with --feature."
        )


def write_sparse_table(
    dataset: ShardSet,
    cells: TableCells,
    picks: Iterable[Pick],
    order: Integers | None,
    form: str,
    target: Path,
    force: bool,
) -> None:
    """Takes what `write_table` takes, and writes the same table."""
    columns, parquet, packer = cells.columns, form == PARQUET, _Packer(dataset, cells.columns)
    if not parquet:
        _refuse_absurd(cells)

    def filled(chunk: Chunk) -> list[list[Any]]:
        """For each record, its cells with their places."""
        records: list[list[Any]] = [[] for _ in range(len(chunk))]
        for packed in packer.pack(chunk):
            encoded: Sequence[object] = (
                encoded_cells(packed.column, packed.batch.child(0))
                if parquet
                else _csv_fields(engine, packed)
            )
            for row, place, cell in zip(packed.rows, packed.places, encoded, strict=True):
                records[row].append((place, cell))
        return records

    def records() -> Iterator[list[Any]]:
        chunks = filter(len, chunks_of(cells, picks, None))
        if order is None:
            return (record for chunk in chunks for record in filled(chunk))
        parts = ((chunk.keys, list(map(marshal.dumps, filled(chunk)))) for chunk in chunks)
        return map(marshal.loads, reordered(parts, order, target.parent))

    compression = None if parquet else compression_named(target)
    with output_file(target, dataset, force, compression) as out, Engine() as engine:
        if parquet:
            SparseParquet(out, columns).write(records())
            return
        out.write(b",".join(_field(spreadsheet_text(one.name)) for one in columns) + b"\n")
        for record in records():
            check_cancelled()
            out.write(_csv_line(record, len(columns)))
