"""The overview's curves, with their values at the cursor. It paints itself, to be quick."""

from dataclasses import dataclass
from math import ceil

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QTransform,
)

from viewer.content.arrays.statistics import Curves
from viewer.content.images.render import COMPLEX_PARTS
from viewer.content.overview import MOST_CURVES
from viewer.content.summaries import short_text
from viewer.core.errors import UsageError
from viewer.core.values import Integers, NumpyArray
from viewer.ui.panes.base import BuiltInView
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme
from viewer.ui.widgets.series import curve_colour, drawable, span_of, ticks

_BINS, _HELD_VALUES = 300, 1 << 20
_BOLD_UP_TO = 200  # points; Qt is slow with a wide pen
_Align = Qt.AlignmentFlag


@dataclass(slots=True)
class Traces:
    """`paths` lie in the unit square, with y upwards. `values` has a row a step, if few enough."""

    paths: list[QPainterPath]
    length: int
    span: tuple[float, float]
    values: NumpyArray | None
    stepped: bool
    rate: float
    lengths: Integers | None  # of ragged steps


def _path(xs: NumpyArray, ys: NumpyArray) -> QPainterPath:
    path, joined = QPainterPath(), False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        if y == y and joined:
            path.lineTo(x, y)
        elif y == y:
            path.moveTo(x - 0.002, y)  # so that a point between two gaps is seen
            path.lineTo(x, y)
        joined = y == y
    return path


class CurvesView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self.traces: Traces | None = None
        self.step: int | None = None
        self._pointed: int | None = None
        self._backdrop: QPixmap | None = None
        self.setMouseTracking(True)
        font = self.font()
        font.setPointSizeF(max(font.pointSizeF() * 0.85, 7))
        self.setFont(font)

    def prepare(self, subject: Subject) -> Traces:
        focus = subject.focus
        item, slicing = focus.item, focus.slicing
        if not item.array.size:
            raise UsageError("The array is empty, so there is nothing to plot.")
        curves = Curves(item, slicing, COMPLEX_PARTS[0], False, min(slicing.width, MOST_CURVES))
        everything = range(length := curves.length)
        xs, ys = curves.envelope(everything, _BINS).points()
        low, high = span_of(ys := drawable(ys))
        shares = (ys - low) / (high - low)
        paths = [_path(xs / max(length - 1, 1), column) for column in shares.T]
        few = length * curves.count <= _HELD_VALUES
        values = curves.envelope(everything, length).lows if few else None
        stepped = bool(focus.steps) and slicing.rows == 0 and focus.content.array is not None
        return Traces(paths, length, (low, high), values, stepped, item.rate or 1.0, item.lengths)

    def display(self, traces: Traces) -> None:
        self.traces, self._backdrop, self._pointed = traces, None, None
        self.update()

    def show_step(self, step: int, count: int) -> None:
        """A plain array with a row for each of the page's steps follows too."""
        traces = self.traces
        follows = traces is not None and count > 1 and (traces.stepped or traces.length == count)
        self.step, self._pointed = step if follows else None, None
        self.update()

    @property
    def readings(self) -> list[str]:
        """Each curve's value under the pointer, or else at the cursor."""
        traces, at = self.traces, self.step if self._pointed is None else self._pointed
        if traces is None or traces.values is None or at is None or at >= traces.length:
            return []
        there = None if traces.lengths is None else traces.lengths[at]
        return [short_text(one, 3) for one in traces.values[at][:there]]

    def _legend(self) -> tuple[int, int, int]:
        """Its rows, its columns and the width of one."""
        count, metrics = len(self.traces.paths) if self.traces else 1, self.fontMetrics()
        columns = ceil(count / max((self.height() - 2) // (metrics.height() - 2), 1))
        return (
            ceil(count / columns),
            columns,
            metrics.horizontalAdvance("●0 " * (count > 1) + "-0.00e-00") + 12,
        )

    @property
    def area(self) -> QRectF:
        _, columns, width = self._legend()
        metrics = self.fontMetrics()
        marked = ticks(*self.traces.span, 8) if self.traces else []
        widest = max((metrics.horizontalAdvance(f"{one:.3g}") for one in marked), default=0)
        left, right = widest + 12, columns * width + 10
        return QRectF(self.rect()).adjusted(left, 6, -right, -metrics.height() - 5)

    def place_of(self, step: float, value: float) -> QPointF:
        assert self.traces
        area, (low, high) = self.area, self.traces.span
        x = area.left() + step / max(self.traces.length - 1, 1) * area.width()
        return QPointF(x, area.bottom() - (value - low) / (high - low) * area.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._backdrop = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        event.ignore()  # the tile becomes the current one

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.traces:
            share = (event.position().x() - self.area.left()) / max(self.area.width(), 1)
            self._pointed = round(min(max(share, 0), 1) * (self.traces.length - 1))
            if event.buttons() & Qt.MouseButton.LeftButton and self.step is not None:
                self.step_picked.emit(self._pointed)
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (traces := self.traces) is None or self.area.isEmpty():
            return
        self._backdrop = self._backdrop or self._painted_backdrop(traces)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for at, colour in ((self._pointed, "disabled"), (self.step, "text")):
                if at is not None and at < traces.length:
                    self._paint_rule(painter, traces, at, colour)
            self._paint_legend(painter, len(traces.paths))

    def _painted_backdrop(self, traces: Traces) -> QPixmap:
        area, line = self.area, self.fontMetrics().height()
        backdrop = QPixmap(self.size() * self.devicePixelRatio())
        backdrop.setDevicePixelRatio(self.devicePixelRatio())
        backdrop.fill(theme.colour("base"))
        with QPainter(backdrop) as painter:
            painter.setFont(self.font())
            painter.setPen(theme.colour("muted"))
            grid = theme.colour("line")
            grid.setAlpha(130)
            for value in ticks(*traces.span, min(max(area.height() / (line + 4), 3), 8)):
                y = round(self.place_of(0, value).y())
                painter.fillRect(QRectF(area.left(), y, area.width(), 1), grid)
                room = QRectF(0, y - line / 2, area.left() - 5, line)
                painter.drawText(room, _Align.AlignRight, f"{value:.3g}")
            last, timed = max(traces.length - 1, 1) / traces.rate, traces.rate != 1
            for at in ticks(0, last, area.width() / (60 if timed or last > 999 else 30), not timed):
                x = self.place_of(at * traces.rate, 0).x()
                room = QRectF(x - 40, area.bottom() + 4, 80, line)
                painter.drawText(room, _Align.AlignHCenter, f"{at:g} s" if timed else f"{at:,.0f}")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            onto = QTransform(area.width(), 0, 0, -area.height(), area.left(), area.bottom())
            for number, path in enumerate(traces.paths):
                painter.setPen(
                    QPen(curve_colour(number), 1.6 if traces.length <= _BOLD_UP_TO else 1)
                )
                painter.drawPath(onto.map(path))
        return backdrop

    def _paint_rule(self, painter: QPainter, traces: Traces, at: int, colour: str) -> None:
        area, x = self.area, self.place_of(at, 0).x()
        painter.fillRect(
            QRectF(round(x), area.top() - 4, 1, area.height() + 8), theme.colour(colour)
        )
        painter.setPen(QPen(theme.colour("base"), 1))
        values = [] if traces.values is None else drawable(traces.values[at]).tolist()
        for number, value in enumerate(values):
            if value == value:
                painter.setBrush(curve_colour(number))
                painter.drawEllipse(self.place_of(at, value) + QPointF(0.5, 0), 3.5, 3.5)

    def _paint_legend(self, painter: QPainter, count: int) -> None:
        (rows, _, width), readings = self._legend(), self.readings
        line = min(self.fontMetrics().height() + 2, (self.height() - 2) / rows)
        for number in range(count):
            column, row = divmod(number, rows)
            cell = QRectF(self.area.right() + 12 + column * width, row * line, width - 8, line)
            if count > 1:
                painter.setPen(curve_colour(number))
                painter.drawText(cell, _Align.AlignVCenter, f"●{number}")
            if number < len(readings):
                painter.setPen(theme.colour("text"))
                painter.drawText(cell, _Align.AlignVCenter | _Align.AlignRight, readings[number])
