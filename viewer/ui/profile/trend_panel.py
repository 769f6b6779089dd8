"""The selected numeric feature against record number, which shows unshuffled data at a glance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QSize, Qt
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.dataset.row_set import Choice
from viewer.table.sql_columns import is_numeric
from viewer.tasks.profile.distributions import number_text
from viewer.tasks.profile.trend import Trend, trend
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel


def _can_plot(session: Session) -> bool:
    known = None if session.feature is None else session.schema.features.get(session.feature)
    return known is not None and any(map(is_numeric, known.filled_types))


class _WholeNumbers(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{int(one):,}" if one >= 0 and float(one).is_integer() else "" for one in values]


class TrendPanel(QWidget):
    def __init__(self, session: Session, close: Callable[[], object]) -> None:
        super().__init__()
        self.setAccessibleName("Against record number")
        self._session, self.runner = session, session.new_runner()
        self.feature: str | None = None
        self.trend: Trend | None = None
        self.title, self.readout = ElidedLabel(), ElidedLabel()
        self.plot = pg.PlotWidget(axisItems={"bottom": _WholeNumbers("bottom")}, enableMenu=False)
        self.plot.setMinimumHeight(7 * self.fontMetrics().height())
        self.plot.setCursor(Qt.CursorShape.PointingHandCursor)
        self.plot.getAxis("left").enableAutoSIPrefix(False)
        self._points, self._current = pg.ScatterPlotItem(pen=None), pg.InfiniteLine()
        self.plot.addItem(self._points)
        self.plot.addItem(self._current, ignoreBounds=True)
        closing = QToolButton(autoRaise=True)
        closing.setIcon(theme.icon("close"))
        closing.setToolTip("Close")
        closing.clicked.connect(lambda: close())
        top, layout = QHBoxLayout(), QVBoxLayout(self)
        top.setContentsMargins(8, 0, 0, 0)
        top.addWidget(self.title, 1)
        top.addWidget(self.readout)
        top.addWidget(closing)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self.plot, 1)
        self.plot.scene().sigMouseClicked.connect(self._go)
        self.plot.scene().sigMouseMoved.connect(self._read_out)
        session.focus_changed.connect(self.follow)
        session.scope_changed.connect(self.start_afresh)
        self._colour()

    def sizeHint(self) -> QSize:
        return QSize(300, 13 * self.fontMetrics().height())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._colour()

    def _colour(self) -> None:
        self.plot.setBackground(theme.colour("base"))
        self._points.setBrush(theme.colour("accent"))
        self._current.setPen(theme.colour("warning"))
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(theme.colour("line"))
            self.plot.getAxis(side).setTextPen(theme.colour("muted"))

    def start_afresh(self) -> None:
        self.runner.stop()
        self.feature = None
        self._take(None)
        self.follow()

    def follow(self) -> None:
        """Selecting a feature that is no number leaves the plot as it is."""
        session = self._session
        if self.isHidden():
            return
        number = None if session.key is None else session.dataset.number_of(session.key)
        self._current.setVisible(number is not None)
        self._current.setPos(number or 0)
        if session.feature != self.feature and _can_plot(session):
            self.feature = session.feature
            task = partial(
                trend, feature=self.feature or "", over=Choice(shards=list(session.scope))
            )
            work = session.pass_of(lambda: task, light=True, skips=session.narrowed)
            job = Job("Plotting", work, self._take, self._update, brief=True)
            job.on_cancel = lambda: self._take(self.trend)
            self.runner.start(job)
            self.plot.enableAutoRange()
            self._take(None)

    def _update(self, update: object) -> None:
        if isinstance(update, Trend):
            self._take(update)

    def _take(self, found: Trend | None) -> None:
        self.trend = found
        self.readout.setText("")
        self.title.setText(self._describe())
        numbers, values = (found.numbers, found.values) if found else ((), ())
        self._points.setData(numbers, values, size=2 if len(numbers) > 1500 else 4)

    def _describe(self) -> str:
        if self.feature is None:
            return "Select a numeric feature to plot it against record number."
        name, found = printable(self.feature), self.trend
        if found is None or not len(found.keys):
            return f"Reading {name}…" if self.runner.job else f"No finite value of {name} was read."
        words = [f"{'Mean of ' * found.averaged}{name} by record"]
        if found.stride > 1:
            words.append(f"first, lowest and highest of every {found.stride:,}")
        if not found.complete:
            words.insert(1, f"only up to record {found.numbers[-1]:,}")
        return " · ".join(words)

    def _nearest(self, point: QPointF) -> int | None:
        box, found = self.plot.getViewBox(), self.trend
        if found is None or not len(found.keys) or not box.sceneBoundingRect().contains(point):
            return None
        at, (across, up) = box.mapSceneToView(point), box.viewPixelSize()
        with np.errstate(all="ignore"):
            return int(
                np.argmin(np.hypot((found.numbers - at.x()) / across, (found.values - at.y()) / up))
            )

    def _read_out(self, point: QPointF) -> None:
        place, found = self._nearest(point), self.trend
        if found is None or place is None:
            self.readout.setText("")
        else:
            self.readout.setText(f"#{found.numbers[place]:,}: {number_text(found.values[place])}")

    def _go(self, event: Any) -> None:
        place, session = self._nearest(event.scenePos()), self._session
        if place is not None and self.trend:
            session.go_to(int(self.trend.keys[place]))
