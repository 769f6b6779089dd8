"""A cloud of points that can be pointed at, zoomed and lassoed. Workers draw it."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from viewer.core.values import NumpyArray
from viewer.ui.jobs.lane import Lane
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import to_image

_REACH = 8  # pixels from the pointer
_MOST_CORNERS = 24
_CARD_WIDTH, _PAD = 200, 8


@dataclass(frozen=True, slots=True)
class ScatterPoints:
    """`colours` are RGBA, and faint points lie below the others. `box` is (low, high) by (x, y)."""

    places: NumpyArray
    colours: NumpyArray
    box: NumpyArray


@dataclass(frozen=True, slots=True)
class _Drawn:
    image: QImage
    owners: NumpyArray  # the point in each pixel, or -1
    transform: QTransform


def _drawn(cloud: ScatterPoints, transform: QTransform, width: int, height: int) -> _Drawn:
    spots = cloud.places * (transform.m11(), transform.m22()) + (transform.dx(), transform.dy())
    seen = np.flatnonzero(((spots >= 0) & (spots < (width, height))).all(axis=1))
    seen = np.random.default_rng(0).permutation(seen)  # or the last class would cover the others
    radius = (3 if len(seen) < 1500 else 2 if len(seen) < 15_000 else 1) * max(width // 700, 1)
    owners = np.full((height, width), -1, np.int32)
    pixels = np.zeros((height + 2 * radius, width + 2 * radius), np.uint32)
    packed, solid = cloud.colours.view(np.uint32)[:, 0], cloud.colours[seen, 3] == 255
    for layer in (seen[~solid], seen[solid]):
        columns, rows = spots[layer].astype(int).T
        owners[rows, columns] = layer
        tops = owners[rows, columns] == layer
        rows, columns, colours = rows[tops], columns[tops], packed[layer[tops]]
        for down, across in sorted(
            product(range(-radius, radius + 1), repeat=2), key=lambda at: -np.hypot(at[0], at[1])
        ):
            if np.hypot(down, across) <= radius + 0.4 * (radius > 1):
                pixels[rows + radius + down, columns + radius + across] = colours
    rgba = pixels.view(np.uint8).reshape(*pixels.shape, 4)[radius:-radius, radius:-radius]
    return _Drawn(to_image(rgba), owners, transform)


def simplified(corners: NumpyArray) -> NumpyArray:
    """Without the corners that change the shape least, so that its SQL stays short."""
    corners = corners[:: len(corners) // 400 + 1]
    while len(corners) > 3:
        before, after = (np.roll(corners, step, axis=0) - corners for step in (1, -1))
        areas = np.abs(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0])
        if len(corners) <= _MOST_CORNERS and areas.min() > 0:
            break
        corners = np.delete(corners, areas.argmin(), axis=0)
    return corners


class ScatterMap(QWidget):
    """The left button lassoes or picks, another pans, and the wheel zooms."""

    pointed = Signal(object)  # a point's place in the cloud, or None
    picked = Signal(int)
    lassoed = Signal(object, bool)  # corners, and whether Shift was held

    def __init__(self) -> None:
        super().__init__(mouseTracking=True)
        self.setAccessibleName("Map of vectors")
        self.setMinimumSize(240, 200)
        self.cloud: ScatterPoints | None = None
        self.current: int | None = None
        self.card: tuple[QImage | None, list[str]] | None = None
        self._lane, self._zoom = Lane(self), QTransform()
        self._shown: _Drawn | None = None
        self._hovered: int | None = None
        self._lasso: list[QPointF] = []
        self._pointer = QPointF()

    def show_cloud(self, cloud: ScatterPoints | None) -> None:
        if not (cloud and self.cloud and cloud.places is self.cloud.places):
            self._zoom, self._shown = QTransform(), None
            self._hover(None)
        self.cloud = cloud
        self._redraw()

    @property
    def transform(self) -> QTransform:
        """From the cloud to the widget. Both axes have one scale, so that distances are true."""
        assert self.cloud
        low, high = self.cloud.box
        room = np.array([self.width(), self.height()]) - 4 * _PAD
        scale = 1 / (float(((high - low) / room).max()) or 1)
        x, y = ((low + high) / 2 * scale).tolist()
        fit = QTransform(scale, 0, 0, -scale, self.width() / 2 - x, self.height() / 2 + y)
        return fit * self._zoom

    def _redraw(self) -> None:
        self._lane.cancel()
        if self.cloud:
            ratio = self.devicePixelRatioF()
            transform = self.transform * QTransform.fromScale(ratio, ratio)
            size = self.size() * ratio
            work = partial(_drawn, self.cloud, transform, size.width(), size.height())
            self._lane.submit(work, self._take)
        self.update()

    def _take(self, drawn: _Drawn) -> None:
        self._shown = drawn
        self.update()

    def _point_at(self, position: QPointF) -> int | None:
        if not (self._shown and self.cloud):
            return None
        at = (self.transform.inverted()[0] * self._shown.transform).map(position).toPoint()
        reach = round(_REACH * self.devicePixelRatioF())
        top, left = max(at.y() - reach, 0), max(at.x() - reach, 0)
        near = self._shown.owners[top : max(at.y() + reach, 0), left : max(at.x() + reach, 0)]
        rows, columns = np.nonzero(near >= 0)
        if not len(rows):
            return None
        best = np.hypot(rows + top - at.y(), columns + left - at.x()).argmin()
        return int(near[rows[best], columns[best]])

    def _hover(self, point: int | None) -> None:
        if point != self._hovered:
            self._hovered, self.card = point, None
            self.pointed.emit(point)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor, (x, y) = (
            1.25 ** (event.angleDelta().y() / 120),
            (event.position().x(), event.position().y()),
        )
        zoom = self._zoom * QTransform(factor, 0, 0, factor, x - x * factor, y - y * factor)
        if zoom.m11() < 1e6:
            self._zoom = zoom if zoom.m11() > 1 else QTransform()
            self._redraw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        self._lasso = [event.position()] if event.button() == Qt.MouseButton.LeftButton else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._pointer = event.position() - self._pointer, event.position()
        if self._lasso:
            self._lasso.append(event.position())
        elif event.buttons():
            self._zoom *= QTransform.fromTranslate(moved.x(), moved.y())
            self._redraw()
        self._hover(None if event.buttons() else self._point_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        path, self._lasso = self._lasso, []
        self.update()
        if not (path and self.cloud):
            return
        path.append(event.position())
        extent = QPolygonF(path).boundingRect()
        if len(path) > 2 and min(extent.width(), extent.height()) > 3:
            back = self.transform.inverted()[0]
            corners = simplified(np.array([(one.x(), one.y()) for one in path]))
            places = corners * (back.m11(), back.m22()) + (back.dx(), back.dy())
            digits = int(np.ceil(-np.log10(back.m11()))) + 1  # finer than a pixel
            shifted = Qt.KeyboardModifier.ShiftModifier in event.modifiers()
            self.lassoed.emit(places.round(digits).tolist(), shifted)
        elif (point := self._point_at(event.position())) is not None:
            self.picked.emit(point)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("base"))
            if not (self.cloud and self._shown):
                return
            painter.setTransform(self._shown.transform.inverted()[0] * self.transform)
            painter.drawImage(0, 0, self._shown.image)
            painter.resetTransform()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for point, tone in ((self.current, "text"), (self._hovered, "accent")):
                if point is not None:
                    painter.setPen(QPen(theme.colour(tone), 2))
                    centre = self.transform.map(QPointF(*self.cloud.places[point].tolist()))
                    painter.drawEllipse(centre, 7, 7)
            if len(self._lasso) > 1:
                painter.setPen(QPen(theme.colour("accent"), 1.5, Qt.PenStyle.DashLine))
                painter.drawPolygon(QPolygonF(self._lasso))
            if self.card:
                self._paint_card(painter, *self.card)

    def _paint_card(self, painter: QPainter, image: QImage | None, lines: list[str]) -> None:
        metrics, inner = painter.fontMetrics(), _CARD_WIDTH - 2 * _PAD
        size = (
            image.size().scaled(inner, 140, Qt.AspectRatioMode.KeepAspectRatio) if image else None
        )
        top = _PAD + (size.height() + 4 if size else 0)
        card = QRect(0, 0, _CARD_WIDTH, top + len(lines) * metrics.height() + _PAD)
        x, y = int(self._pointer.x()), int(self._pointer.y())
        card.moveTo(
            x + 16 if x + 16 + card.width() < self.width() else x - 16 - card.width(),
            max(min(y + 16, self.height() - card.height() - 1), 0),
        )
        painter.setPen(theme.colour("line"))
        painter.setBrush(theme.colour("window"))
        painter.drawRoundedRect(card, 4, 4)
        painter.translate(card.topLeft())
        if image and size:
            painter.drawImage(QRect(QPoint((_CARD_WIDTH - size.width()) // 2, _PAD), size), image)
        painter.setPen(theme.colour("text"))
        for place, line in enumerate(lines):
            text = metrics.elidedText(line, Qt.TextElideMode.ElideRight, inner)
            painter.drawText(_PAD, top + place * metrics.height() + metrics.ascent(), text)
