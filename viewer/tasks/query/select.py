"""Runs a user's SELECT."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from viewer.dataset.dataset import ShardSet
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError
from viewer.tasks.query.parse import parse_select
from viewer.tasks.query.records_table import RecordsTable
from viewer.workers.events import Report, ignore

Row = tuple[Any, ...]
_FETCHED_ROWS = 256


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
        table = RecordsTable(dataset, sql.families, report=report)
        if sql.families is None:
            table.settle()  # or each rare feature would restart the query

        def attempt() -> tuple[list[str], list[Row]]:
            engine.offer("records", table.arrow())
            with engine.running() as connection:
                connection.execute(text)
                return [one[0] for one in connection.description], connection.fetchmany(1)

        def rows(first: list[Row]) -> Iterator[Row]:
            yield from first
            try:
                yield from fetched(engine) if first else ()
            except EngineError as error:
                raise table.mistake(error, text) from None

        names, first = table.answer(attempt, text)
        yield QueryResult(_distinct(names), rows(first), table.notes())


def _distinct(names: list[str]) -> list[str]:
    """A JSON object could not hold both columns of `SELECT a, a`."""
    taken: dict[str, None] = {}
    for name in names:
        candidates = (f"{name}_{number}" for number in range(1, len(names) + 1))
        taken[name if name not in taken else next(n for n in candidates if n not in taken)] = None
    return list(taken)
