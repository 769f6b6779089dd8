"""Runs a user's SELECT."""

import csv
import io
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.table.sql_columns import folded, quoted
from viewer.tasks.query.attempts import answered, mistake
from viewer.tasks.query.calls import nodes_of
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError
from viewer.tasks.query.parse import Sql, parse_select, table_for
from viewer.workers.events import Report, ignore

Row = tuple[Any, ...]
_FETCHED_ROWS = 256
_RESULT_BYTES = 32 * MIB


@dataclass(frozen=True, slots=True)
class QueryResult:
    names: list[str]
    rows: Iterator[Row]
    notes: list[str]


def fetched(engine: Engine) -> Iterator[Row]:
    """The rest of the rows of the query that is running."""
    while True:
        with engine.running() as connection:
            rows = connection.fetchmany(_FETCHED_ROWS)
        if not rows:
            return
        yield from rows


@contextmanager
def select(dataset: ShardSet, text: str, report: Report = ignore) -> Iterator[QueryResult]:
    """The types are settled before the first row is given, by the query's own pass if it can."""
    with Engine() as engine:
        sql = parse_select(engine, text)
        table = table_for(dataset, sql, report=report)
        if sql.everything:
            table.settle()  # or each rare feature would restart the query

        def attempt() -> tuple[list[str], list[Row]]:
            engine.offer("records", table.arrow())
            with engine.running() as connection:
                connection.execute(sql.text)
                return [one[0] for one in connection.description], connection.fetchmany(1)

        def rows(first: list[Row]) -> Iterator[Row]:
            yield from first
            try:
                yield from fetched(engine) if first else ()
            except EngineError as error:
                raise mistake(table, error, text) from None

        names, first = answered(table, attempt, text)
        found = rows(first)
        if starred := _starred(sql, names, table.added_names):
            kept = [place for place in range(len(names)) if place not in starred]
            names = [names[place] for place in kept]
            found = (tuple(row[place] for place in kept) for row in found)
        yield QueryResult(_distinct([_as_typed(sql, one) for one in names]), found, table.notes())


@dataclass(frozen=True, slots=True)
class ResultTable:
    """`keys` give each row's record, if a column is called `_record`. `more` rows were left out."""

    names: list[str]
    rows: list[Row]
    keys: list[int | None] | None
    more: bool
    notes: list[str]


def result_table(
    dataset: ShardSet, text: str, most_rows: int = 10_000, report: Report = ignore
) -> ResultTable:
    """The start of a result, bounded in rows and in bytes, as data that can cross processes."""
    rows: list[Row] = []
    with select(dataset, text, report) as result:
        size = 0
        for row in islice(result.rows, most_rows):
            rows.append(row)
            if (size := size + len(pickle.dumps(row))) > _RESULT_BYTES:
                break
        more = next(result.rows, None) is not None
    keys = None
    if "_record" in (names := list(map(folded, result.names))):
        numbers = (row[names.index("_record")] for row in rows)
        keys = [dataset.key_at(one) if type(one) is int else None for one in numbers]
    return ResultTable(result.names, rows, keys, more, result.notes + dataset.errors)


def as_tsv(rows: Iterable[Row]) -> str:
    """For a spreadsheet: numbers in full, bytes in hexadecimal, and no text that would run."""

    from viewer.content.saving import spreadsheet_text

    def cell(value: object) -> object:
        if isinstance(value, bytes):
            return f"0x{value.hex()}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    out = io.StringIO()
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(map(cell, row) for row in rows)
    return out.getvalue()


def _starred(sql: Sql, names: list[str], added: list[str]) -> set[int]:
    """The places of the added columns that only a star brought into the result."""
    select = sql.tree
    while "select_list" not in select and (inner := select.get("children") or select.get("left")):
        select = inner[0] if isinstance(inner, list) else inner
    items = select.get("select_list", ())
    if not any(one["class"] == "STAR" for one in items):
        return set()
    own = [folded(one.get("alias") or one.get("column_names", [""])[-1]) for one in items]
    lists = (node.get("select_list", ()) for node in nodes_of(select.get("from_table")))
    below = {folded(name) for one in lists for item in one for name in item.get("column_names", ())}
    starred: set[int] = set()
    for name in set(map(folded, added)) - below:
        places = [place for place, one in enumerate(names) if folded(one) == name]
        starred.update(places[: max(len(places) - own.count(name), 0)])
    return starred


def _as_typed(sql: Sql, name: str) -> str:
    for column, call in sql.calls.items():
        name = call if name == column else name.replace(quoted(column), call)
    return name


def _distinct(names: list[str]) -> list[str]:
    """A JSON object could not hold both columns of `SELECT a, a`."""
    taken: dict[str, None] = {}
    for name in names:
        candidates = (f"{name}_{number}" for number in range(1, len(names) + 1))
        taken[name if name not in taken else next(n for n in candidates if n not in taken)] = None
    return list(taken)
