"""CSV and Parquet, written by a DuckDB connection that never sees a user's SQL."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from viewer.content.saving import FORMULA_STARTS, spreadsheet_text
from viewer.core.limits import KIB
from viewer.dataset.dataset import ShardSet
from viewer.table.arrow import ArrowTable
from viewer.table.chunks import Chunk
from viewer.table.sql_columns import BYTES, TEXT, SqlColumn, quoted
from viewer.tasks.export.targets import PARQUET
from viewer.tasks.output import WriteError, compression_named, output_path
from viewer.tasks.query.conditions import text_literal
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError

_COLUMN_BYTES = 256 * KIB  # DuckDB's buffers for a column, which cannot spill
_PARQUET = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '64MB'"


def _text_of(subject: str, kind: str, listed: bool) -> str:
    """Bytes are base64, and a list is JSON."""
    if listed:
        encoded = f"list_transform({subject}, lambda x: base64(x))" if kind == BYTES else subject
        return f"to_json({encoded})"
    if kind not in (TEXT, BYTES):
        return subject
    text = subject if kind == TEXT else f"base64({subject})"
    starts = ", ".join(str(ord(start)) for start in FORMULA_STARTS)
    return f"CASE WHEN unicode({text}) IN ({starts}) THEN '''' || {text} ELSE {text} END"


def _csv_cell(column: SqlColumn) -> str:
    name = quoted(column.name)
    if not column.mixed:
        cell = _text_of(name, column.types[0], column.listed)
    else:
        texts = (_text_of(f"{name}.{quoted(kind)}", kind, column.listed) for kind in column.types)
        empty = "'[]'" if column.listed else "NULL"
        filled = ", ".join(f"nullif({text}::VARCHAR, {empty})" for text in texts)
        cell = f"coalesce({filled})"
    return f"{cell} AS {quoted(spreadsheet_text(column.name))}"


def write_table(
    dataset: ShardSet,
    columns: Sequence[SqlColumn],
    chunks: Callable[[], Iterable[Chunk]],
    form: str,
    target: str,
    force: bool,
) -> None:
    if form == PARQUET:
        selected, options = "*", _PARQUET
    else:
        selected = ", ".join(map(_csv_cell, columns))
        options = f"FORMAT csv, HEADER, COMPRESSION {compression_named(target) or 'none'}"
    with (
        output_path(target, dataset, force) as partial,
        Engine(True, _COLUMN_BYTES * len(columns)) as engine,
    ):
        # DuckDB takes only UTF-8 paths, and would read a relative one that starts with ~ as home.
        path = str(Path(partial).absolute())
        if path.encode(errors="replace").decode() != path:
            raise WriteError(f"{target} was not written: its path is not UTF-8.")
        try:
            engine.offer("records", ArrowTable(dataset, columns, chunks))
            with engine.running() as connection:
                copy = f"COPY (SELECT {selected} FROM records) TO {text_literal(path)} ({options})"
                connection.execute(copy)
        except EngineError as error:
            reason = str(error).partition("\n")[0].rpartition(": ")[2]
            raise WriteError(f"{target} was not written: {reason}.") from None
