"""CSV and Parquet, written by a DuckDB connection that never sees a user's SQL."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from viewer.content.saving import FORMULA_STARTS, spreadsheet_text
from viewer.core.errors import WriteError
from viewer.core.limits import KIB, MIB
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.table.arrow import ArrowTable
from viewer.table.chunks import Chunk, gathered, one_a_row
from viewer.table.sql_columns import BYTES, KEY, TEXT, SqlColumn, quoted
from viewer.tasks.export.tabular.cells import TableCells
from viewer.tasks.export.targets import PARQUET
from viewer.tasks.output import compression_named, output_path
from viewer.tasks.query.conditions import text_literal
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError
from viewer.tasks.query.search import KEY_COLUMN

_COLUMN_BYTES = 256 * KIB  # DuckDB's buffers for a column, which cannot spill
_CHUNK_BYTES = 2 * MIB  # DuckDB takes tens of bytes for each number that it spells as JSON
_PARQUET = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '64MB'"


def _in_base64(subject: str, depth: int) -> str:
    if not depth:
        return f"base64({subject})"
    return f"list_transform({subject}, lambda x{depth}: {_in_base64(f'x{depth}', depth - 1)})"


def _text_of(subject: str, kind: str, depth: int) -> str:
    """Bytes are base64, and a list is JSON."""
    if depth:
        return f"to_json({_in_base64(subject, depth) if kind == BYTES else subject})"
    if kind not in (TEXT, BYTES):
        return subject
    text = subject if kind == TEXT else f"base64({subject})"
    starts = ", ".join(str(ord(start)) for start in FORMULA_STARTS)
    return f"CASE WHEN unicode({text}) IN ({starts}) THEN '''' || {text} ELSE {text} END"


def csv_cell(column: SqlColumn) -> str:
    name = quoted(column.name)
    if not column.mixed:
        cell = _text_of(name, column.types[0], column.depth)
    else:
        texts = (_text_of(f"{name}.{quoted(kind)}", kind, column.depth) for kind in column.types)
        empty = "'[]'" if column.listed else "NULL"
        filled = ", ".join(f"nullif({text}::VARCHAR, {empty})" for text in texts)
        # A list in JSON may mix types, and then each type has a list.
        cell = f"nullif(concat_ws(' ', {filled}), '')" if column.listed else f"coalesce({filled})"
    return f"{cell} AS {quoted(spreadsheet_text(column.name))}"


def chunks_of(cells: TableCells, picks: Iterable[Pick], order: Integers | None) -> Iterator[Chunk]:
    ranks = None if order is None else np.argsort(order)
    for block, rows in picks:
        sizes = np.cumsum(block.payload_sizes()[rows]) // _CHUNK_BYTES
        for some in np.split(rows, np.flatnonzero(np.diff(sizes)) + 1):
            chunk = cells.chunk((block, some))
            if order is not None and ranks is not None:
                chunk.added[KEY] = one_a_row(ranks[order.searchsorted(chunk.keys, sorter=ranks)])
            yield chunk


def write_table(
    dataset: ShardSet,
    cells: TableCells,
    picks: Iterable[Pick],
    order: Integers | None,
    form: str,
    target: Path,
    force: bool,
) -> None:
    """`order` holds the keys of the picked rows in the order to write them."""
    columns, chunks, sorting = cells.columns, chunks_of(cells, picks, order), ""
    if form == PARQUET:
        selected, options = "*" if order is None else f"* EXCLUDE ({quoted(KEY)})", _PARQUET
    else:
        selected = ", ".join(map(csv_cell, columns))
        options = f"FORMAT csv, HEADER, COMPRESSION {compression_named(target) or 'none'}"
    if form == PARQUET or not any(one.listed for one in columns):
        chunks = gathered(chunks)
    if order is not None:
        columns, sorting = [*columns, KEY_COLUMN], f" ORDER BY {quoted(KEY)}"
    with (
        output_path(target, dataset, force) as partial,
        Engine(True, _COLUMN_BYTES * len(columns)) as engine,
    ):
        # DuckDB takes only UTF-8 paths, and would read a relative one that starts with ~ as home.
        path = str(Path(partial).absolute())
        if path.encode(errors="replace").decode() != path:
            raise WriteError(f"{target} was not written: its path is not UTF-8.")
        try:
            engine.offer("records", ArrowTable(dataset, columns, lambda: chunks))
            with engine.running() as connection:
                query = f"SELECT {selected} FROM records{sorting}"
                connection.execute(f"COPY ({query}) TO {text_literal(path)} ({options})")
        except EngineError as error:
            reason = str(error).partition("\n")[0].rpartition(": ")[2]
            raise WriteError(f"{target} was not written: {reason}.") from None
