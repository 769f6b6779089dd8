"""A picture that can be zoomed and panned, with its overlays."""

from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QTransform
from PySide6.QtWidgets import QFrame, QGraphicsView

from viewer.content.annotations.overlays import Mark
from viewer.core.formatting import printable
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import Raster

_SMOOTH_BELOW = 2.5  # from this zoom on, pixels are drawn as squares
_MOST_LABELS = 150
_ZOOM_STEP = 1.5


class RasterItem(pg.GraphicsObject):  # type: ignore[misc]
    """Draws colours that a worker has made ready, so that the UI thread converts nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.raster: Raster | None = None

    def show_raster(self, raster: Raster | None) -> None:
        if raster or self.raster:
            self.prepareGeometryChange()
            self.raster = raster
            self.update()

    def boundingRect(self) -> QRectF:
        return self.raster.area if self.raster else QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        if raster := self.raster:
            width = painter.deviceTransform().mapRect(raster.area).width()
            small = raster.small is not None and width <= raster.small.width() * 1.2
            image = raster.small if small and raster.small else raster.image
            smooth = raster.smooth and width < image.width() * _SMOOTH_BELOW
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
            painter.drawImage(raster.area, image)


@dataclass(slots=True)
class Marks:
    boxes: list[Mark]
    points: list[Mark]
    labelled: bool = True


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Coordinates are the picture's pixels. It stays fitted until the user zooms."""

    hovered = Signal(object)  # QPointF, or None on leaving
    moved = Signal()

    def __init__(self) -> None:
        self.marks = Marks([], [])
        super().__init__()
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumHeight(80)
        self.picture, self.detail, self.tint = RasterItem(), RasterItem(), RasterItem()
        for item in (self.picture, self.detail, self.tint):
            self.box.addItem(item, ignoreBounds=True)
        self.fitted = True
        self._size, self._extent, self._background = QRectF(), QRectF(), QColor()
        self.box.sigRangeChangedManually.connect(self._leave_fit)
        self.box.sigResized.connect(self._keep_fit)
        self.box.sigTransformChanged.connect(self.moved)

    def show_picture(self, raster: Raster, size: tuple[int, int], stretch: bool = False) -> None:
        """The zoom stays for a picture of the same height and width. Set `marks` first."""
        if (background := theme.colour("base")) != self._background:
            self._background = background
            self.setBackground(background)
        self.picture.show_raster(raster)
        self.detail.show_raster(None)
        area = extent = QRectF(0, 0, size[1], size[0])
        for mark in self.marks.boxes:
            extent = extent.united(_rectangle(mark))
        extent = extent.intersected(area.adjusted(-size[1], -size[0], size[1], size[0]))
        if area != self._size:
            self._size, self.fitted = area, True
            self.box.setAspectLocked(not stretch)
            reach = max(size) * 20
            self.box.setLimits(minXRange=0.5, minYRange=0.5, maxXRange=reach, maxYRange=reach)
        elif extent == self._extent:
            return
        self._extent = extent
        self._keep_fit()

    @property
    def zoom(self) -> float:
        """Device pixels for one of the picture."""
        return float(self.box.width() * self.devicePixelRatio() / self.box.viewRect().width())

    def fit(self) -> None:
        self.fitted = True
        self._keep_fit()

    def zoom_in(self) -> None:
        self.zoom_by(_ZOOM_STEP)

    def zoom_out(self) -> None:
        self.zoom_by(1 / _ZOOM_STEP)

    def actual_size(self) -> None:
        self.zoom_by(1 / self.zoom)

    def zoom_by(self, factor: float) -> None:
        self.fitted = False
        self.box.scaleBy((1 / factor, 1 / factor))

    def to_widget(self) -> QTransform:
        transform: QTransform = self.box.childGroup.sceneTransform() * self.viewportTransform()
        return transform

    def _leave_fit(self, *_: object) -> None:
        self.fitted = False

    def _keep_fit(self, *_: object) -> None:
        if self.fitted and not self._extent.isEmpty():
            self.box.setRange(self._extent, padding=0.012)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.hovered.emit(self.to_widget().inverted()[0].map(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)

    def drawForeground(self, painter: QPainter, area: QRectF) -> None:
        """In the widget's own coordinates, so that lines and names keep their size."""
        marks = self.marks
        if not marks.boxes and not marks.points:
            return
        transform, view = self.to_widget(), QRectF(self.viewport().rect())
        painter.save()
        painter.setWorldTransform(QTransform())
        labels = []
        for mark in marks.boxes:
            box = transform.mapRect(_rectangle(mark))
            inverted = mark.place[2] < mark.place[0] or mark.place[3] < mark.place[1]
            style = Qt.PenStyle.DashLine if inverted else Qt.PenStyle.SolidLine
            painter.setPen(QPen(QColor(*mark.colour), 2, style, j=Qt.PenJoinStyle.MiterJoin))
            if box.adjusted(-1, -1, 1, 1).intersects(view):
                painter.drawRect(_clamped(box, view.adjusted(-4, -4, 4, 4)))
                labels.append((box.topLeft() - QPointF(1, 0), mark))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("white"), 1))
        for mark in marks.points:
            if view.contains(point := transform.map(QPointF(*mark.place))):
                painter.setBrush(QColor(*mark.colour))
                painter.drawEllipse(point, 3.5, 3.5)
        if marks.labelled:
            self._draw_labels(painter, labels[:_MOST_LABELS], view)
        painter.restore()

    def _draw_labels(
        self, painter: QPainter, labels: list[tuple[QPointF, Mark]], view: QRectF
    ) -> None:
        font = self.font()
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


def _rectangle(box: Mark) -> QRectF:
    left, top, right, bottom = box.place
    return QRectF(QPointF(left, top), QPointF(right, bottom)).normalized()


def _clamped(box: QRectF, bounds: QRectF) -> QRectF:
    """Unlike an intersection, it keeps a box of no width."""
    top_left = QPointF(max(box.left(), bounds.left()), max(box.top(), bounds.top()))
    return QRectF(
        top_left, QPointF(min(box.right(), bounds.right()), min(box.bottom(), bounds.bottom()))
    )
