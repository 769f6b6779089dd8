"""Strips that show where damage lies. One bad record in millions still gets a visible mark."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from viewer.dataset.rows import RunRows, Runs
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tooltip

MARK_PIXELS = 3
_SNAP_PIXELS = 6


def marked_bins(runs: Runs, rows: RunRows, bins: int) -> list[int]:
    """Those of `bins` equal parts of the rows that meet any of the ascending runs."""
    edges = np.arange(bins + 1, dtype=np.int64) * len(rows)
    firsts = edges[:-1] // bins
    lasts = np.maximum(edges[1:] // bins - 1, firsts)
    begun = np.searchsorted(runs[0], rows.keys_at(lasts), "right")
    ended = np.searchsorted(runs[1], rows.keys_at(firsts), "right")
    return list(np.flatnonzero(begun > ended).tolist())


class HealthStrip(QWidget):
    """Stands for all rows of the view, top to bottom. A click goes to the nearest mark."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, problems = session, session.problems
        self._lane, self._stale = Lane(self), False
        self._runs: list[tuple[str, Runs]] = []  # colours, and positions
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Health strip")
        self.setToolTip(tooltip("Problems over all rows of this view. Click a mark to go there."))
        for signal in (
            session.rows_changed,
            session.rows_grown,
            problems.changed,
            session.badges.changed,
        ):
            signal.connect(self._locate)
        session.selection_changed.connect(self.update)
        session.indexed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(12, 0)

    def _locate(self) -> None:
        self._stale = self._lane.busy
        rows, marks = self._session.rows, self._session.problems.marks
        badges = self._session.badges.by_name.values()
        kinds = [(badge.colour, badge.runs) for badge in badges if badge.on_strip]
        kinds += [("warning", marks.warnings), ("error", marks.errors)]
        if not any(len(runs[0]) for _, runs in kinds):
            self._runs = []
            self.update()
        elif not self._stale:
            self._lane.submit(
                lambda: [(kind, rows.positions(runs)) for kind, runs in kinds], self._take
            )

    def _take(self, runs: list[tuple[str, Runs]]) -> None:
        self._runs = runs
        self.update()
        if self._stale:
            self._locate()

    def paintEvent(self, event: QPaintEvent) -> None:
        total, width, height = len(self._session.rows), self.width(), self.height()
        bins = max(height // MARK_PIXELS, 1)
        dataset = self._session.dataset
        ground = theme.colour("good" if total and dataset.done and not dataset.errors else "muted")
        ground.setAlpha(50)
        with QPainter(self) as painter:
            painter.fillRect(1, 0, width - 2, height, ground)
            for kind, runs in self._runs if total else ():
                mark = theme.colour(kind)
                for place in marked_bins(runs, RunRows([0], [total]), bins):
                    top = place * height // bins
                    painter.fillRect(1, top, width - 2, (place + 1) * height // bins - top, mark)
            if total and self._session.position is not None:
                middle = int((self._session.position + 0.5) / total * (height - 2))
                painter.fillRect(0, middle, width, 2, theme.colour("text"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        total = len(self._session.rows)
        per_pixel = total / max(self.height(), 1)
        pointed = int((event.position().y() + 0.5) * per_pixel)
        near = [
            min(max(pointed, int(starts[run])), int(stops[run]) - 1)
            for _, (starts, stops) in self._runs
            for after in [int(np.searchsorted(starts, pointed))]
            for run in range(max(after - 1, 0), min(after + 1, len(starts)))
        ]
        nearest = min(near, key=lambda position: abs(position - pointed), default=pointed)
        snaps = abs(nearest - pointed) <= _SNAP_PIXELS * per_pixel
        self._session.move_to(nearest if snaps else pointed)
