"""What colours stand for: a colour bar under a histogram with two handles, or a legend."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.content.images.colours import NAN_COLOUR, colour_table
from viewer.content.images.render import Levels
from viewer.content.summaries import short_text
from viewer.core.values import NumpyArray
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import to_image
from viewer.ui.widgets.theme import MARGIN

_BAR, _HISTOGRAM, _KEY_LINES = 10, 44, 3
_Align = Qt.AlignmentFlag
Key = tuple[tuple[int, int, int], str]
NAN_KEY: Key = (NAN_COLOUR, "NaN")


@dataclass(slots=True)
class Scale:
    """With `levels` there is a colour bar, and with `counts` in bins of `edges` a histogram."""

    levels: Levels | None = None
    colour_map: str = ""
    keys: list[Key] = field(default_factory=list)
    edges: NumpyArray | None = None
    counts: NumpyArray | None = None
    logarithmic: bool = False


class ScaleBar(QWidget):
    levels_dragged = Signal(object)

    def __init__(self) -> None:
        super().__init__(accessibleName="Levels")
        self.scale = Scale()
        self._span: Levels = (0, 1)
        self._held: int | None = None
        self.hide()

    def show_scale(self, scale: Scale) -> None:
        if self._held is not None:
            scale.levels = self.scale.levels  # the answer to a drag lags behind it
        elif scale.levels and scale.edges is not None:
            ends = (*scale.levels, float(scale.edges[0]), float(scale.edges[-1]))
            self._span = max(min(ends), -1e300), min(max(ends), 1e300)
        self.scale = scale
        adjustable = scale.counts is not None
        self._fit_height()
        self.setCursor(Qt.CursorShape.SizeHorCursor if adjustable else Qt.CursorShape.ArrowCursor)
        self.setVisible(bool(scale.levels or scale.keys))
        self.update()

    def _fit_height(self) -> None:
        parent = self.parentWidget() or self  # its own width is unset while it is hidden
        places = [] if self.scale.levels else self._key_places(parent.width() - 2 * MARGIN)
        lines = places[-1][1] + 1 if places else 1
        histogram = (_HISTOGRAM + _BAR) * (self.scale.counts is not None)
        self.setFixedHeight(self.fontMetrics().height() * lines + 6 + histogram)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def _x_of(self, value: float) -> float:
        low, high = self._span
        share = (value - low) / ((high - low) or 1)
        return MARGIN + min(max(share, 0), 1) * (self.width() - 2 * MARGIN)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.scale.counts is not None and (levels := self.scale.levels):
            middle = (self._x_of(levels[0]) + self._x_of(levels[1])) / 2
            self._held = int(event.position().x() > middle)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None and (levels := self.scale.levels):
            share = (event.position().x() - MARGIN) / max(self.width() - 2 * MARGIN, 1)
            low, high = self._span
            value, gap = low + min(max(share, 0), 1) * (high - low), (high - low) / 500
            if self._held:
                self.scale.levels = levels[0], max(value, levels[0] + gap)
            else:
                self.scale.levels = min(value, levels[1] - gap), levels[1]
            self.update()
            self.levels_dragged.emit(self.scale.levels)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def paintEvent(self, event: QPaintEvent) -> None:
        scale, metrics = self.scale, self.fontMetrics()
        line = QRectF(MARGIN, self.height() - metrics.height() - 2, 0, metrics.height())
        line.setRight(self.width() - MARGIN)
        with QPainter(self) as painter:
            painter.setPen(theme.colour("muted"))
            if scale.levels is None:
                self._paint_keys(painter, line.translated(0, 4 - line.top()))
                return
            ends = self._span if scale.counts is not None else scale.levels
            low, high = (short_text(10**one if scale.logarithmic else one, 4) for one in ends)
            wide = sum(metrics.horizontalAdvance(text) + 26 for _, text in scale.keys)
            self._paint_keys(painter, line.adjusted(line.width() - wide + 10, 0, 20, 0))
            line.adjust(0, 0, -wide, 0)
            painter.drawText(line, _Align.AlignLeft, low)
            painter.drawText(line, _Align.AlignRight, high)
            if scale.counts is None:
                gaps = [metrics.horizontalAdvance(one) + 6 for one in (low, high)]
                bar = line.adjusted(gaps[0], (line.height() - _BAR) / 2, -gaps[1], 0)
                self._paint_bar(painter, QRectF(bar.left(), bar.top(), bar.width(), _BAR))
            else:
                self._paint_histogram(painter, scale.levels)

    def _paint_bar(self, painter: QPainter, area: QRectF) -> None:
        painter.drawImage(area, to_image(colour_table(self.scale.colour_map)[None]))
        painter.setPen(theme.colour("line"))
        painter.drawRect(area)

    def _key_places(self, width: float) -> list[tuple[float, int]]:
        """The left edge and the line of each key, for as many as there is room for."""
        places, left, line = list[tuple[float, int]](), 0.0, 0
        for _, text in self.scale.keys:
            needed = self.fontMetrics().horizontalAdvance(text) + 14
            last = line == _KEY_LINES - 1
            if left and left + needed > width - 36 * last:
                if last:
                    break
                left, line = 0, line + 1
            places.append((left, line))
            left += needed + 12
        return places

    def _paint_keys(self, painter: QPainter, first: QRectF) -> None:
        keys, places = self.scale.keys, self._key_places(first.width())
        for (colour, text), (left, line) in zip(keys, places, strict=False):
            area = first.translated(left, line * first.height())
            painter.fillRect(QRectF(area.left(), area.center().y() - 5, 10, 10), QColor(*colour))
            painter.drawText(area.translated(14, 0), text)
        if len(places) < len(keys):
            last = first.translated(0, (_KEY_LINES - 1) * first.height())
            painter.drawText(last, _Align.AlignRight, f"+{len(keys) - len(places)}")

    def _paint_histogram(self, painter: QPainter, levels: Levels) -> None:
        edges, counts, floor = self.scale.edges, self.scale.counts, _HISTOGRAM + 2
        assert edges is not None and counts is not None
        # A square root, or the background's one bin would flatten all the others.
        heights = np.sqrt(counts / max(counts.max(), 1)) * (_HISTOGRAM - 4)
        xs = np.repeat([self._x_of(float(edge)) for edge in edges], 2)
        ys = floor - np.concatenate([[0], np.repeat(heights, 2), [0]])
        left, right = map(self._x_of, levels)
        painter.fillRect(QRectF(left, 4, right - left, floor - 4), theme.colour("selection"))
        self._paint_bar(painter, QRectF(left, floor + 1, right - left, _BAR - 1))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("muted"))
        painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))
        for x in (left, right):
            painter.setPen(QPen(theme.colour("accent"), 2))
            painter.drawLine(QPointF(x, 4), QPointF(x, floor + _BAR))
            painter.fillRect(QRectF(x - 3, floor / 2 - 5, 6, 16), theme.colour("accent"))
