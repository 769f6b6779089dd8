"""Draws boxes, keypoints and their names over a picture."""

from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from viewer.content.annotations.overlays import DIMMED_OPACITY, Mark
from viewer.core.formatting import printable

_MOST_LABELS = 150
_ALERT, _SHADE = QColor(255, 45, 85), QColor(0, 0, 0, 110)
_HALO = 7  # so that a box of no area is still seen


@dataclass(slots=True)
class Annotations:
    """The box that is `singled` out gets a halo, and all else is dimmed."""

    boxes: list[Mark] = field(default_factory=list)
    points: list[Mark] = field(default_factory=list)
    labelled: bool = True
    singled: Mark | None = None

    def paint(self, painter: QPainter, transform: QTransform, view: QRectF) -> None:
        """In the widget's own coordinates, so that lines and names keep their size."""
        labels = []
        for mark in self.boxes:
            box = transform.mapRect(rectangle_of(mark))
            inverted = mark.place[2] < mark.place[0] or mark.place[3] < mark.place[1]
            style = Qt.PenStyle.DashLine if inverted else Qt.PenStyle.SolidLine
            painter.setPen(QPen(QColor(*mark.colour), 2, style, j=Qt.PenJoinStyle.MiterJoin))
            if box.adjusted(-1, -1, 1, 1).intersects(view):
                painter.setOpacity(DIMMED_OPACITY if mark.dimmed else 1)
                painter.drawRect(_clamped(box, view.adjusted(-4, -4, 4, 4)))
                if not mark.dimmed and mark != self.singled:  # its halo carries its name
                    labels.append((box.topLeft() - QPointF(1, 0), mark))
        painter.setOpacity(1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("white"), 1))
        for mark in self.points:
            if view.contains(point := transform.map(QPointF(*mark.place))):
                painter.setBrush(QColor(*mark.colour))
                painter.drawEllipse(point, 3.5, 3.5)
        if self.labelled:
            _paint_labels(painter, labels[:_MOST_LABELS], view)
        if self.singled:
            _single_out(painter, self.singled, transform, view)


def _single_out(painter: QPainter, mark: Mark, transform: QTransform, view: QRectF) -> None:
    """A box that lies out of sight is marked at the nearest edge."""
    room = view.adjusted(_HALO + 2, _HALO + 2, -_HALO - 2, -_HALO - 2)
    box = _clamped(transform.mapRect(rectangle_of(mark)), room)
    halo, around = box.adjusted(-_HALO, -_HALO, _HALO, _HALO), QPainterPath()
    around.addRect(view)
    around.addRoundedRect(halo, 4, 4)
    painter.fillPath(around, _SHADE)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((QColor("white"), 5), (_ALERT, 3)):
        painter.setPen(QPen(colour, width))
        painter.drawRoundedRect(halo, 4, 4)
    text = f"box {mark.number}  {mark.text}".strip()
    named = Mark(mark.place, (_ALERT.red(), _ALERT.green(), _ALERT.blue()), text)
    _paint_labels(painter, [(halo.topLeft() - QPointF(2, 2), named)], view)


def _paint_labels(painter: QPainter, labels: list[tuple[QPointF, Mark]], view: QRectF) -> None:
    painter.save()
    font = painter.font()
    font.setPointSizeF(max(font.pointSizeF() * 0.88, 7))
    painter.setFont(font)
    metrics = painter.fontMetrics()
    for corner, mark in labels:
        if text := metrics.elidedText(printable(mark.text), Qt.TextElideMode.ElideRight, 160):
            width, height = metrics.horizontalAdvance(text) + 8, metrics.height()
            left = max(min(corner.x(), view.right() - width), 0)
            tag = QRectF(round(left), round(max(corner.y() - height, 0)), width, height)
            colour = QColor(*mark.colour)
            painter.fillRect(tag, colour)
            bright = colour.red() * 3 + colour.green() * 6 + colour.blue() > 1150
            painter.setPen(QColor("black" if bright else "white"))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def rectangle_of(box: Mark) -> QRectF:
    left, top, right, bottom = box.place
    return QRectF(QPointF(left, top), QPointF(right, bottom)).normalized()


def _clamped(box: QRectF, bounds: QRectF) -> QRectF:
    """Unlike an intersection, it keeps a box of no width."""

    def inside(point: QPointF) -> QPointF:
        x = min(max(point.x(), bounds.left()), bounds.right())
        return QPointF(x, min(max(point.y(), bounds.top()), bounds.bottom()))

    return QRectF(inside(box.topLeft()), inside(box.bottomRight()))
