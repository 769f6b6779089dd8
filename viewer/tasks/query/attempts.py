"""Runs SQL while the table's types are still being settled."""

from collections.abc import Callable
from typing import TypeVar

from viewer.table.records import RecordsTable, Widened
from viewer.table.sql_columns import mixed_notes, sql_names
from viewer.tasks.query.errors import EngineError, QueryError, explained, unknown_feature
from viewer.tasks.query.updates import Doubt, Restart
from viewer.workers.events import Report, ignore

T = TypeVar("T")


def answered(
    table: RecordsTable, attempt: Callable[[], T], text: str, report: Report = ignore
) -> T:
    """Make attempts at the SQL `text` until one has run on the settled types."""
    while True:
        columns = table.columns
        try:
            if table.settled:
                require_inputs(table, text)
            result = attempt()
            table.settle()
            require_inputs(table, text)
            if table.columns == columns:
                return result
        except Widened:
            pass
        except EngineError as error:
            if not table.settled:
                report(Doubt(str(mistake(table, error, text))))
            table.settle()
            if table.columns == columns:
                raise mistake(table, error, text) from None
        report(Restart())


def require_inputs(table: RecordsTable, text: str) -> None:
    if name := table.lacking():
        raise unknown_feature(name, text, _names(table))


def mistake(table: RecordsTable, error: EngineError, text: str) -> QueryError:
    causes = table.warnings + mixed_notes(table.columns, table.schema)
    return explained(error, text, _names(table), table.columns, causes)


def _names(table: RecordsTable) -> list[str]:
    calls = {one for one in table.added_names if one.endswith(")")}
    return [one for one in sql_names(table.feature_names).values() if one not in calls]
