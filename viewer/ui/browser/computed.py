"""The cells of columns that the file does not store, asked of the table `records`."""

from collections.abc import Sequence

from PySide6.QtCore import QObject

from viewer.core.errors import UsageError, explain
from viewer.core.formatting import printable
from viewer.core.limits import MIB
from viewer.ui.browser.cells import Cell, cell_size
from viewer.ui.jobs.loader import BatchLoader, Failure
from viewer.ui.session.columns import may_change
from viewer.ui.session.session import Session

_TRIED_SINGLY = 8


def computed_loader(parent: QObject, session: Session) -> BatchLoader[str | None, Cell]:
    columns = session.columns

    def compute(keys: Sequence[int], name: str | None) -> dict[int, Cell | Failure]:
        from viewer.tasks.query.values import is_number, value_text, values_at

        sql = columns.sql_of(name) or ""
        try:
            values = values_at(session.dataset, sql, keys, session.schema)
        except UsageError as error:
            # One record that a cast refuses must not blank its neighbours.
            if len(keys) == 1 or getattr(error, "place", None):
                return dict.fromkeys(keys, Failure(printable(explain(error))))
            step = -(-len(keys) // _TRIED_SINGLY)
            parts = (compute(keys[at : at + step], name) for at in range(0, len(keys), step))
            return {key: cell for part in parts for key, cell in part.items()}
        found = ((key, values.get(key)) for key in keys)
        return {key: Cell(value_text(one), numeric=is_number(one)) for key, one in found}

    def forget_changing() -> None:
        if any(map(may_change, columns.computed)):
            loader.clear()

    def forget() -> None:
        if columns.computed:
            loader.clear()

    loader = BatchLoader(parent, compute, cell_size, 4 * MIB)
    for signal in (session.schema_changed, session.choices_changed, session.verdicts_changed):
        signal.connect(forget)
    session.badges.changed.connect(forget_changing)
    session.problems.changed.connect(forget_changing)
    return loader
