"""Narrows the view to the rows with problems, and keeps it so while more are found."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.core.limits import ROW_BITS
from viewer.dataset.rows import RunRows
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.problem_map import Marks, ProblemMap
from viewer.ui.session.session import Session


class OnlyProblems(QObject):
    """`growing` says whether more problems may yet be found."""

    switched = Signal()

    def __init__(self, session: Session, problems: ProblemMap, growing: Callable[[], bool]) -> None:
        super().__init__(session)
        self.on = False
        self._session, self._problems, self._scope = session, problems, session.scope
        self._growing, self._lane = growing, Lane(self)
        self._rows: RunRows | None = None
        problems.changed.connect(self.refresh)
        session.indexed.connect(self.refresh)
        session.rows_changed.connect(self._note_rows)
        session.scope_changed.connect(self._note_scope)

    @property
    def busy(self) -> bool:
        return self._lane.busy

    @property
    def possible(self) -> bool:
        marks = self._problems.marks
        return bool(len(marks.errors[0]) or len(marks.warnings[0]))

    def switch(self, on: bool) -> None:
        self.on, self._scope, self._rows = on, self._session.scope, None
        self._lane.cancel()
        self.refresh()
        if not on:
            self._session.release_rows()
        self.switched.emit()

    def refresh(self) -> None:
        if self.on:
            self._lane.submit(partial(_rows_of, self._problems.marks, self._scope), self._take)

    def _take(self, rows: RunRows) -> None:
        rows.growing, rows.description = self._growing(), "with problems"
        if self._rows is None:
            self._rows = rows
            self._session.show_rows(rows)
        else:  # the same object, so that the selection and the scroll position stay
            self._rows.set(*rows.runs)
            self._rows.growing = rows.growing
            self._session.rows_grew()

    def _note_rows(self) -> None:
        # Choosing another shard resets the rows too, but is no wish to see healthy ones.
        if self.on and self._session.rows is not self._rows and self._session.scope is self._scope:
            self.on, self._rows = False, None
            self._lane.cancel()
            self.switched.emit()

    def _note_scope(self) -> None:
        if self.on:
            self.switch(True)


def _rows_of(marks: Marks, scope: list[int]) -> RunRows:
    starts, stops = map(np.concatenate, zip(marks.errors, marks.warnings, strict=True))
    outside = ~np.isin(starts >> ROW_BITS, scope)
    stops[outside] = starts[outside]
    return RunRows(starts, stops)
