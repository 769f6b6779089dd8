"""A distribution whose bars can be clicked: upright on a number line, or else as a list."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.tasks.profile.distributions import Bar
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tooltip

_Key, _Align = Qt.Key, Qt.AlignmentFlag
_STEPS: dict[int, int] = {_Key.Key_Left: -1, _Key.Key_Up: -1, _Key.Key_Right: 1, _Key.Key_Down: 1}
_MOST_DWARFED = 4
_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_LEFT, _RIGHT = _Align.AlignLeft | _Align.AlignVCenter, _Align.AlignRight | _Align.AlignVCenter


class BarChart(QWidget):
    chosen = Signal(str, bool)  # a condition, and whether it is added to the filter
    pointed = Signal(QPoint)  # by the keyboard

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Distribution")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip(tooltip("Click a bar to filter to it. Shift-click adds it to the filter."))
        self.bars: list[Bar] = []
        self.axis: tuple[str, str] | None = None
        self.totals: Sequence[int] = ()
        self._exact = True
        self._filter = ""
        self._pointed: int | None = None

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + 3

    def show_bars(
        self,
        bars: list[Bar],
        axis: tuple[str, str] | None = None,
        exact: bool = True,
        totals: Sequence[int] = (),
    ) -> None:
        """`totals` are the counts without the filter, which stand faintly behind the bars."""
        self.totals = totals
        if len(bars) != len(self.bars):
            self._pointed = None
        self.bars, self.axis, self._exact = bars, axis, exact
        self.setMinimumHeight(self._line * (3 if axis else len(bars)))
        self.update()

    def mark(self, condition: str) -> None:
        """Set off the bar that the filter came from."""
        self._filter = condition
        self.update()

    def slot(self, place: int) -> QRectF:
        """The room of a bar, all of which takes its clicks."""
        if not self.axis:
            return QRectF(0, place * self._line, self.width(), self._line)
        width = self.width() / len(self.bars)
        return QRectF(place * width, 0, width, self.height() - self._line)

    def _place_at(self, point: QPointF) -> int | None:
        places = range(len(self.bars))
        return next((place for place in places if self.slot(place).contains(point)), None)

    def _count_text(self, place: int) -> str:
        among = f" of {self.totals[place]:,}" if self.totals else ""
        return f"{'' if self._exact else '≥ '}{self.bars[place].count:,}{among}"

    def _fill(self, painter: QPainter, slot: QRectF, share: float, colour: QColor) -> None:
        if share and self.axis:
            height, gap = max(slot.height() * share, 2), int(slot.width() > 3)
            painter.fillRect(slot.adjusted(0, slot.height() - height, -gap, 0), colour)
        elif share:
            width = max(slot.width() * share, 2)
            painter.fillRect(slot.adjusted(0, 1, width - slot.width(), -1), colour)

    def paintEvent(self, event: QPaintEvent) -> None:
        bars, axis = self.bars, self.axis
        most = max((bar.count for bar in bars), default=0) or 1
        tallest, faint = max(self.totals, default=0) or 1, theme.colour("muted")
        faint.setAlphaF(0.22)
        # The bars keep the whole's scale, unless that would leave nothing of their shape.
        most = min(max(most, tallest), _MOST_DWARFED * most)
        marked = {bar.condition for bar in bars} & {self._filter, *self._filter.split(" AND ")}
        with QPainter(self) as painter:
            for place, bar in enumerate(bars):
                slot, colour = self.slot(place), theme.colour("accent")
                if place == self._pointed:
                    painter.fillRect(slot, theme.colour("selection"))
                faded = bool(marked) and bar.condition not in marked
                colour.setAlphaF((0.3 if faded else 0.9) * (1 if axis else 0.4))
                if self.totals:
                    self._fill(painter, slot, self.totals[place] / tallest, faint)
                self._fill(painter, slot, bar.count / most, colour)
                if not axis:
                    self._write(
                        painter, slot.adjusted(4, 0, -4, 0), bar.label, self._count_text(place)
                    )
            if axis:
                self._paint_axis(painter, axis)

    def _paint_axis(self, painter: QPainter, axis: tuple[str, str]) -> None:
        line = QRectF(0, self.height() - self._line, self.width(), self._line)
        painter.fillRect(QRectF(0, line.top(), self.width(), 1), theme.colour("line"))
        if self._pointed is None:
            self._write(painter, line, *axis, colour="muted")
        else:
            bar = self.bars[self._pointed]
            self._write(painter, line, bar.label, self._count_text(self._pointed))

    def _write(
        self, painter: QPainter, line: QRectF, left: str, right: str, colour: str = "text"
    ) -> None:
        metrics = self.fontMetrics()
        room = int(line.width()) - metrics.horizontalAdvance(right) - 8
        painter.setPen(theme.colour(colour))
        painter.drawText(line, _LEFT, metrics.elidedText(left, Qt.TextElideMode.ElideRight, room))
        painter.drawText(line, _RIGHT, right)

    def _point(self, place: int | None) -> None:
        self._pointed = place
        shapes = Qt.CursorShape
        self.setCursor(shapes.ArrowCursor if place is None else shapes.PointingHandCursor)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point(self._place_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        if place is not None and event.button() == Qt.MouseButton.LeftButton:
            condition = self.bars[place].condition
            self.chosen.emit(condition, bool(event.modifiers() & _ADDING))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bars, key = self.bars, event.key()
        if bars and key in _STEPS:
            place = 0 if self._pointed is None else (self._pointed + _STEPS[key]) % len(bars)
            self._point(place)
            self.pointed.emit(self.slot(place).center().toPoint())
        elif self._pointed is not None and key in (_Key.Key_Return, _Key.Key_Enter, _Key.Key_Space):
            self.chosen.emit(bars[self._pointed].condition, bool(event.modifiers() & _ADDING))
        else:
            super().keyPressEvent(event)
