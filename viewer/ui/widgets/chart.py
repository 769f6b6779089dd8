"""A pyqtgraph plot in the window's colours, which reports where the cursor is."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QFrame

from viewer.core.values import NumpyArray
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import Raster

_MARKED_POINTS, _DIGIT_WIDTH = 64, 7


class RasterItem(pg.GraphicsObject):  # type: ignore[misc]
    """Draws colours that a worker has made ready, so that the UI thread converts nothing."""

    def __init__(self, raster: Raster) -> None:
        super().__init__()
        self.raster = raster

    def show_raster(self, raster: Raster) -> None:
        self.prepareGeometryChange()
        self.raster = raster
        self.update()

    def boundingRect(self) -> QRectF:
        return self.raster.area

    def paint(self, painter: QPainter, *_: Any) -> None:
        self.raster.paint(painter)


class _Axis(pg.AxisItem):  # type: ignore[misc]
    """With `whole`, it counts: no tick lies between two indices, and none is abbreviated."""

    whole = False

    def tickValues(self, low: float, high: float, size: float) -> Any:
        levels = super().tickValues(low, high, size)[:1]
        if self.logMode or not levels:
            return levels
        step, ticks = levels[0]
        ticks = [at for at in ticks if not self.whole or float(at).is_integer()]
        if self.orientation == "bottom" and len(ticks) > 1:
            widest = max(map(len, self.tickStrings(ticks, 1, step))) * _DIGIT_WIDTH + 12
            room = size * (ticks[1] - ticks[0]) / abs(high - low)
            every = int(widest // max(room, 1)) + 1
            ticks = [at for at in ticks if not round(at / (ticks[1] - ticks[0])) % every]
        return [(step, ticks)]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> Any:
        if self.logMode:
            return [f"{10.0 ** min(at, 300):.3g}" for at in values]
        largest = max(map(abs, values), default=0)
        if spacing >= 1 and largest < 1e13:
            return [_counted(at, spacing) for at in values]
        digits = int(np.clip(np.ceil(np.log10(largest / spacing + 1)) + 1, 3, 15))
        return [f"{at if abs(at) > spacing * 1e-6 else 0:.{digits}g}" for at in values]


def _counted(value: float, spacing: float) -> str:
    for unit, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value and spacing >= unit * (10 if letter == "k" else 1):
            return f"{value / unit:,.0f}{letter}"
    return f"{value + 0.0:,.0f}"


class Chart(pg.PlotWidget):  # type: ignore[misc]
    """`begin`, add things, then `frame`. A zoom lasts while `frame` is given the same identity."""

    hovered = Signal(object)  # QPointF, or None on leaving
    clicked = Signal(object)

    def __init__(self) -> None:
        self.axes = {side: _Axis(side, maxTickLength=4) for side in ("left", "bottom")}
        super().__init__(axisItems=self.axes, enableMenu=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(80)
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(4, 10, 14, 2)
        self.box = self.plotItem.getViewBox()
        self.box.disableAutoRange()
        self.box.sigRangeChangedManually.connect(self._note_zoom)
        self.plotItem.showGrid(x=True, y=True, alpha=0.12)
        self.rule = pg.InfiniteLine()
        self.step_rule = pg.InfiniteLine()
        self.zoomed = False
        self._identity: object = None
        self._home = ((0.0, 1.0), (0.0, 1.0), 0.0)
        self._pressed = QPointF()
        for axis in self.axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0, maxTextLevel=0, hideOverlappingLabels=False)
            axis.setTickDensity(1.3)

    def begin(
        self, x: str = "", y: str = "", logarithmic: bool = False, grid: bool = False
    ) -> None:
        """Clear it. A `grid` of cells counts its rows downwards, and zooms both ways."""
        self.plotItem.clear()
        self.setBackground(theme.colour("base"))
        for axis, title in zip(self.axes.values(), (y, x), strict=True):
            axis.setPen(theme.colour("disabled"))
            axis.setTickPen(theme.colour("muted"))
            axis.setTextPen(theme.colour("muted"))
            axis.setLabel(escape(title) or None, color=theme.colour("muted").name())
            axis.setGrid(False if grid else 28)
            axis.whole = grid
        self.axes["left"].setLogMode(logarithmic)
        self.box.invertY(grid)
        self.box.setMouseEnabled(x=True, y=grid)
        self.rule.setPen(pg.mkPen(theme.colour("muted"), style=Qt.PenStyle.DashLine))
        self.rule.hide()
        self.plotItem.addItem(self.rule, ignoreBounds=True)
        self.step_rule.setPen(pg.mkPen(theme.colour("text"), width=2))
        self.step_rule.setZValue(1)
        self.step_rule.hide()
        self.plotItem.addItem(self.step_rule, ignoreBounds=True)

    def show_step(self, step: int | None, angle: int) -> None:
        """A line across the plot: upright at an `angle` of 90, level at 0."""
        self.step_rule.setVisible(step is not None)
        self.step_rule.setAngle(angle)
        self.step_rule.setValue(step or 0)

    def add_curve(self, colour: QColor) -> Any:
        curve = pg.PlotDataItem(pen=pg.mkPen(colour), symbolPen=None, symbolBrush=colour)
        curve.setDynamicRangeLimit(None)
        self.plotItem.addItem(curve)
        return curve

    def add_bars(
        self, lefts: NumpyArray, rights: NumpyArray, tops: NumpyArray, floor: float = 0
    ) -> None:
        fill = theme.colour("accent")
        edge = pg.mkPen(theme.colour("base") if len(tops) < 100 else fill)
        self.plotItem.addItem(
            pg.BarGraphItem(x0=lefts, x1=rights, y0=floor, y1=tops, brush=fill, pen=edge)
        )

    def add_raster(self, raster: Raster) -> RasterItem:
        item = RasterItem(raster)
        item.setPos(-0.5, -0.5)  # a tick marks the middle of its cell
        self.plotItem.addItem(item, ignoreBounds=True)
        return item

    def frame(
        self,
        x: tuple[float, float],
        y: tuple[float, float],
        identity: object,
        padding: float = 0.04,
    ) -> None:
        self._home = (x, y, padding)
        if identity != self._identity or not self.zoomed:
            self._identity = identity
            self.fit()
        elif not self.box.mouseEnabled()[1]:
            self.box.setYRange(*y, padding=padding)

    def fit(self) -> None:
        x, y, padding = self._home
        self.zoomed = False
        width, height = x[1] - x[0], y[1] - y[0]
        self.box.setLimits(minXRange=min(2, width / 1000), maxXRange=width * 4)
        if self.box.mouseEnabled()[1]:
            self.box.setLimits(minYRange=min(2, height / 1000), maxYRange=height * 4)
        else:
            self.box.setLimits(minYRange=None, maxYRange=None)
        self.box.setXRange(*x, padding=padding / 2)
        self.box.setYRange(*y, padding=padding)

    def say(self, text: str) -> None:
        """In the middle of a plot that has nothing else."""
        x, y, _ = self._home
        note = pg.TextItem(
            text, theme.colour("muted"), anchor=(0.5, 0.5), fill=theme.colour("base")
        )
        note.setPos(sum(x) / 2, sum(y) / 2)
        self.plotItem.addItem(note, ignoreBounds=True)

    def zoom_by(self, factor: float) -> None:
        self.zoomed = True
        self.box.scaleBy(x=1 / factor, y=1 / factor if self.box.mouseEnabled()[1] else None)

    def zoom_commands(self) -> dict[str, Any]:
        return {
            "fit": self.fit,
            "zoom in": lambda: self.zoom_by(2),
            "zoom out": lambda: self.zoom_by(0.5),
        }

    def _note_zoom(self, *_: object) -> None:
        self.zoomed = True

    def _place(self, event: QMouseEvent) -> QPointF | None:
        point = self.mapToScene(event.position().toPoint())
        inside = self.box.sceneBoundingRect().contains(point)
        return self.box.mapSceneToView(point) if inside else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.hovered.emit(self._place(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        place = self._place(event)
        if place is not None and (event.position() - self._pressed).manhattanLength() < 4:
            self.clicked.emit(place)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed = QPointF(-10, -10)
        self.fit()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)


def set_points(curve: Any, xs: NumpyArray, ys: NumpyArray, in_view: int | None = None) -> None:
    """Few points are each marked; so are those between gaps, which no line would reach."""
    finite = np.pad(np.isfinite(ys), 1)
    lonely = finite[1:-1] & ~finite[:-2] & ~finite[2:]
    few = (len(xs) if in_view is None else in_view) <= _MARKED_POINTS
    marked = finite.any() and (few or lonely.any())
    sizes = 5 if few else lonely * 3
    curve.setData(xs, ys, connect="finite", symbol="o" if marked else None, symbolSize=sizes)
