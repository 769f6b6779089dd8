"""The value of a SQL expression for each record: a column of the grid, a caption, a profile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np

from viewer.content.summaries import short_text
from viewer.core.formatting import byte_size, printable
from viewer.core.values import Column, NumpyArray
from viewer.dataset.columns import Flat, bounds_of, column_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import KeySet
from viewer.dataset.schema import Schema
from viewer.table.arrow import ArrowTable, OneBatch
from viewer.table.chunks import Chunk
from viewer.table.sql_columns import KEY, quoted
from viewer.tasks.query.attempts import answered, mistake, require_inputs
from viewer.tasks.query.conditions import text_literal
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError, QueryError
from viewer.tasks.query.parse import parse_expression, table_for
from viewer.tasks.query.search import KEY_COLUMN
from viewer.workers.events import Report

_LONGEST_COMPARED = 1000


def values_at(
    dataset: ShardSet, expression: str, keys: Sequence[int], known: Schema | None = None
) -> dict[int, object]:
    """By key, as Python values. Bad SQL raises QueryError.

    It reads only these records, or their saved columns. So its types are those of the shards
    whose schema is settled, of these records, and of the `known` schema.
    """
    chosen = KeySet()
    chosen.add(np.array(keys, np.int64))
    with Engine() as engine:
        sql = parse_expression(engine, expression)
        table = table_for(dataset, sql, over=Choice(chosen))
        table.assume(known or Schema())
        query = f"SELECT {quoted(KEY)}, ({sql.text}\n) FROM records"

        def attempt() -> dict[int, object]:
            columns = [*table.columns, KEY_COLUMN]
            engine.offer("records", ArrowTable(dataset, columns, table.chunks))
            with engine.running() as connection:
                return dict(connection.execute(query).fetchall())

        return answered(table, attempt, expression)


def is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal)


def value_text(value: object, most: int = 300) -> str:
    """What a query gave, on one short line. NULL is empty."""
    if isinstance(value, list | tuple | dict):
        items = islice(value.items() if isinstance(value, dict) else enumerate(value), most // 3)
        named = isinstance(value, dict)
        text = ", ".join(f"{n}: " * named + (value_text(one, most) or "NULL") for n, one in items)
        text = f"{{{text}}}" if named else f"[{text}]"
    elif isinstance(value, bytes):
        text = byte_size(len(value))
    elif isinstance(value, bool):
        text = str(value).lower()
    else:
        text = (
            short_text(value) if isinstance(value, float) else "" if value is None else str(value)
        )
    return printable(text[:most]) + "…" * (len(text) > most)


def same_result(dataset: ShardSet, expression: str, key: int, known: Schema, keep: bool) -> str:
    """The records for which an expression gives what it gives for one, or else all others."""
    text = values_at(dataset, f"({expression}\n)::VARCHAR", [key], known).get(key)
    if not isinstance(text, str):
        return f"({expression}) IS {'' if keep else 'NOT '}NULL"
    if len(text) > _LONGEST_COMPARED:
        raise QueryError("This value is too large to filter by.")
    # SQL reads a text as the type that it is compared with.
    return f"({expression}) {'=' if keep else 'IS DISTINCT FROM'} {text_literal(text)}"


def computed_chunks(
    dataset: ShardSet, expression: str, over: Choice, seconds: float | None, report: Report
) -> Iterator[Chunk]:
    """A pass whose one feature is an expression, under its own text."""
    with Engine() as engine:
        sql = parse_expression(engine, expression)
        scope = table_for(dataset, sql, over=replace(over, keys=None), report=report)
        scope.settle()
        require_inputs(scope, expression)
        table = table_for(dataset, sql, over=over, report=report)
        table.assume(scope.schema)
        arrow = ArrowTable(dataset, [*table.columns, KEY_COLUMN])
        for chunk in table.chunks(seconds):
            try:
                engine.offer("records", OneBatch(arrow.batch(chunk)))
                with engine.running() as connection:
                    result = connection.execute(f"SELECT ({sql.text}\n) AS v FROM records")
                    values = result.fetchnumpy()["v"]
            except EngineError as error:
                raise mistake(table, error, expression) from None
            yield replace(chunk, features={expression: _as_columns(values)})


def _as_columns(values: Any) -> list[Column]:
    rows = np.flatnonzero(~np.ma.getmaskarray(values))
    cells = np.ma.getdata(values)[rows]
    if not len(cells):
        return []
    if cells.dtype != object or not isinstance(cells[0], np.ndarray):
        return [column_of(rows, np.arange(len(rows) + 1), _as_items(cells))]
    lists = [np.ma.compressed(cell) for cell in cells]
    bounds = bounds_of(map(len, lists))
    return [replace(column_of(rows, bounds, _as_items(np.concatenate(lists))), levels=(bounds,))]


def _as_items(cells: NumpyArray) -> Flat:
    if cells.dtype != object:
        return cells
    if not all(isinstance(cell, str | bytes | bytearray) for cell in cells):
        raise QueryError("Only numbers, text, bytes and flat lists of them can be profiled.")
    return [cell.encode() if isinstance(cell, str) else bytes(cell) for cell in cells]
