"""The lines that `cat` prints for a filter and an order."""

from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO

import numpy as np

from viewer.core.limits import KIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice, Pick, picks
from viewer.table.arrow import ArrowTable
from viewer.table.chunks import Chunk, gathered, one_a_row
from viewer.table.records import RecordsTable
from viewer.table.sql_columns import LINE, SPOOLED, TEXT, SqlColumn, quoted
from viewer.tasks.query.attempts import mistake, require_inputs
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError
from viewer.tasks.query.parse import Sql, parse_condition, parse_order, table_for
from viewer.tasks.query.search import KEY_COLUMN, matching, ordered_select
from viewer.tasks.query.select import fetched
from viewer.workers.events import Note, Report

Line = Callable[[ShardSet, Pick], Iterator[bytes]]
_INLINE_BYTES = 8 * KIB  # DuckDB moves 2,048 rows at a time, so longer lines wait in a file
_ADDED = [KEY_COLUMN, SqlColumn(LINE, None, (TEXT,)), SqlColumn(SPOOLED, None, ("int64",))]


def chosen_lines(
    dataset: ShardSet,
    line: Line,
    where: str | None,
    order_by: str | None,
    records: tuple[int, int | None],
    report: Report,
) -> Generator[bytes, None, None]:
    """Each note on the query is reported as a string."""
    with Engine() as engine:
        condition = parse_condition(engine, where) if where is not None else None
        order = parse_order(engine, order_by) if order_by is not None else None
        table = table_for(dataset, condition, order, report=report)
        choice = Choice(records=records)
        if condition:
            choice = matching(engine, table, condition, records)
        table.settle()  # making lines is the slow pass, which must not be restarted
        require_inputs(table, order_by or "")
        for note in table.notes():
            report(Note(note))
        if order is None:
            for pick in picks(dataset, choice, report):
                yield from line(dataset, pick)
            return
        with (engine.folder / "lines").open("w+b") as spool:
            try:
                yield from _sorted(
                    engine, table, picks(dataset, choice, report), order, line, spool
                )
            except EngineError as error:
                raise mistake(table, error, order.typed) from None


def _sorted(
    engine: Engine,
    table: RecordsTable,
    chosen: Iterator[Pick],
    order: Sql,
    line: Line,
    spool: BinaryIO,
) -> Iterator[bytes]:
    """One pass into DuckDB's spilling sort."""

    def with_lines(pick: Pick) -> Chunk:
        chunk = table.chunk(pick)
        lines = b"".join(line(table.dataset, pick)).splitlines(keepends=True)
        places = np.full(len(lines), -1)
        for row, text in enumerate(lines):
            if len(text) > _INLINE_BYTES:
                places[row], lines[row] = spool.tell(), b""
                spool.write(text)
        chunk.added = {LINE: one_a_row(lines), SPOOLED: one_a_row(places)}
        return chunk

    columns = [*table.columns, *_ADDED]
    engine.offer("records", table.arrow())
    engine.offer(
        "chosen", ArrowTable(table.dataset, columns, lambda: gathered(map(with_lines, chosen)))
    )
    with engine.running() as connection:
        connection.execute(ordered_select(f"{quoted(LINE)}, {quoted(SPOOLED)}", None, order))
    for text, place in fetched(engine):
        if place >= 0:
            spool.seek(place)
        yield text.encode() or spool.readline()
