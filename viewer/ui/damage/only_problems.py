"""Narrows the view to the rows with problems, and keeps it so while more are found."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.core.limits import ROW_BITS
from viewer.ui.rows import RunRows, Runs
from viewer.ui.session import Session


class OnlyProblems(QObject):
    switched = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.on = False
        self._session, self._scope = session, session.scope
        self._rows = RunRows()
        self._rows.description = "with problems"
        self._runs = self._rows.runs
        session.rows_changed.connect(self._note_rows)
        session.scope_changed.connect(self._note_scope)

    def switch(self, on: bool) -> None:
        self.on, self._scope = on, self._session.scope
        if on:
            self._fill()
        self._session.show_rows(self._rows if on else None)
        self.switched.emit()

    def update(self, runs: Runs, growing: bool) -> None:
        self._runs, self._rows.growing = runs, growing
        if self.on:
            self._fill()
            self._session.rows_grew()

    def _fill(self) -> None:
        starts, stops = self._runs
        if self._session.narrowed:
            kept = np.isin(starts >> ROW_BITS, self._scope)
            starts, stops = starts[kept], stops[kept]
        self._rows.set(starts, stops)

    def _note_rows(self) -> None:
        # Choosing another shard resets the rows too, but is no wish to see healthy ones.
        if self.on and self._session.rows is not self._rows and self._session.scope is self._scope:
            self.on = False
            self.switched.emit()

    def _note_scope(self) -> None:
        if self.on:
            self.switch(True)
