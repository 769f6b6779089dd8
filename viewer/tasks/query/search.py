"""Filters and sorts a dataset into record keys."""

import numpy as np

from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice
from viewer.dataset.rows import KeySet
from viewer.table.arrow import ArrowTable, OneBatch
from viewer.table.chunks import Chunk
from viewer.table.records import RecordsTable
from viewer.table.sql_columns import KEY, SqlColumn, quoted
from viewer.tasks.query.attempts import answered
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.parse import Sql, parse_condition, parse_order, table_for
from viewer.tasks.query.updates import Matches, Restart
from viewer.workers.events import Note, Report, ignore

KEY_COLUMN = SqlColumn(KEY, None, ("int64",))
_LATEST_SECONDS = 0.1  # how long a match may wait to be reported


def ordered_select(selected: str, where: Sql | None, order: Sql | None) -> str:
    """SQL over the table `chosen`. The user's parts end a line, since they may end in a comment."""
    sql = f"SELECT {selected} FROM chosen AS records"
    if where:
        sql += f" WHERE ({where.text}\n)"
    return f"{sql} ORDER BY {order.text}\n, {quoted(KEY)}" if order else sql


def search(
    dataset: ShardSet,
    where: str | None,
    order_by: str | None = None,
    over: Choice = EVERYTHING,
    report: Report = ignore,
) -> list[str]:
    """Report the Matches, and return what the user should be told of them."""
    with Engine() as engine:
        condition = parse_condition(engine, where) if where is not None else None
        order = parse_order(engine, order_by) if order_by is not None else None
        table = table_for(dataset, condition, order, over=over, report=report)
        find(engine, table, condition, order, report)
    return table.notes() + dataset.errors


def find(
    engine: Engine, table: RecordsTable, where: Sql | None, order: Sql | None, report: Report
) -> None:
    sql = ordered_select(quoted(KEY), where, order)

    def run(chosen: ArrowTable | OneBatch) -> None:
        engine.offer("chosen", chosen)
        with engine.running() as connection:
            keys = connection.execute(sql).fetchnumpy()[KEY]
        report(Matches(np.asarray(keys, np.int64)))

    def attempt() -> None:
        chosen = ArrowTable(table.dataset, [*table.columns, KEY_COLUMN], table.chunks)
        if order or (where and where.nested):
            engine.offer("records", table.arrow())
            run(chosen)
            return
        # One query a chunk: DuckDB would hold back rare matches until its buffer was full.
        empty = True
        for chunk in table.chunks(_LATEST_SECONDS):
            run(OneBatch(chosen.batch(chunk)))
            empty = False
        if empty:  # bad SQL is bad without records too
            run(OneBatch(chosen.batch(Chunk())))

    answered(table, attempt, " ".join(part.typed for part in (where, order) if part), report)


def choose(
    dataset: ShardSet,
    where: str,
    records: tuple[int, int | None] = (0, None),
    report: Report = ignore,
) -> Choice:
    """Each note on the query is reported."""
    with Engine() as engine:
        condition = parse_condition(engine, where)
        table = table_for(dataset, condition, report=report)
        choice = matching(engine, table, condition, records)
    for note in table.notes():
        report(Note(note))
    return choice


def matching(
    engine: Engine, table: RecordsTable, where: Sql, records: tuple[int, int | None]
) -> Choice:
    """The records within a range of numbers that meet a condition."""
    found = KeySet()

    def take(update: object) -> None:
        nonlocal found
        if isinstance(update, Restart):
            found = KeySet()
        elif isinstance(update, Matches):
            keys = update.keys
            if records != (0, None):
                numbers = Chunk(keys := np.sort(keys)).numbers(table.dataset)
                keys = keys[(numbers >= records[0]) & (records[1] is None or numbers < records[1])]
            found.add(keys)

    find(engine, table, where, None, take)
    return Choice(keys=found)
