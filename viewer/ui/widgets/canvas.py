"""A picture that can be zoomed and panned, with its overlays."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from viewer.ui.widgets import theme
from viewer.ui.widgets.annotations import Annotations, rectangle_of
from viewer.ui.widgets.raster import Raster

_ZOOM_STEP, _WHEEL_STEP = 1.5, 1.25
_LEAST_IN_SIGHT, _MOST_IN_SIGHT = 0.5, 20  # pixels, and times the picture's longer side


class Canvas(QWidget):
    """Coordinates are the picture's pixels. It stays fitted until the user zooms.

    Over the `picture` go a finer `detail` of it, a mask's `tint`, and the `marks`.
    """

    hovered = Signal(object)  # QPointF, or None on leaving
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumHeight(40)
        self.picture: Raster | None = None
        self.detail: Raster | None = None
        self.tint: Raster | None = None
        self.marks, self.tint_opacity, self.margin = Annotations(), 1.0, 5
        self.fitted, self._stretch = True, False
        self._area = self._extent = QRectF()
        self._centre, self._scale = QPointF(), QSizeF(1, 1)
        self._held: QPointF | None = None

    def show_picture(self, raster: Raster, size: tuple[int, int], stretch: bool = False) -> None:
        """The zoom stays for a picture of the same height and width. Set `marks` first."""
        self.picture, self.detail = raster, None
        area = extent = QRectF(0, 0, size[1], size[0])
        for mark in self.marks.boxes:
            extent = extent.united(rectangle_of(mark))
        self._extent = extent.intersected(area.adjusted(-size[1], -size[0], size[1], size[0]))
        if (area, stretch) != (self._area, self._stretch):
            self._area, self._stretch, self.fitted = area, stretch, True
        self._keep_fit()
        self.update()

    def show_detail(self, raster: Raster) -> None:
        self.detail = raster
        self.update()

    @property
    def zoom(self) -> float:
        """Device pixels for one of the picture."""
        return self._scale.width() * self.devicePixelRatio()

    @property
    def in_sight(self) -> QRectF:
        return self._to_picture().mapRect(QRectF(self.rect()))

    def to_widget(self) -> QTransform:
        x, y = self._scale.width(), self._scale.height()
        left = self.width() / 2 - self._centre.x() * x
        top = self.height() / 2 - self._centre.y() * y
        return QTransform(x, 0, 0, y, left, top)

    def _to_picture(self) -> QTransform:
        """Qt would call the transform of a vast array singular, and not invert it."""
        x, y = 1 / self._scale.width(), 1 / self._scale.height()
        left = self._centre.x() - self.width() / 2 * x
        top = self._centre.y() - self.height() / 2 * y
        return QTransform(x, 0, 0, y, left, top)

    def look_at(self, region: QRectF) -> None:
        self.fitted = False
        self._frame(region)

    def fit(self) -> None:
        self.fitted = True
        self._keep_fit()

    def zoom_in(self) -> None:
        self.zoom_by(_ZOOM_STEP)

    def zoom_out(self) -> None:
        self.zoom_by(1 / _ZOOM_STEP)

    def actual_size(self) -> None:
        self.zoom_by(1 / self.zoom)

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        if self._area.isEmpty():
            return
        sides = self.in_sight.width(), self.in_sight.height()
        widest = max(self._area.width(), self._area.height(), 64) * _MOST_IN_SIGHT
        factor = max(min(factor, min(sides) / _LEAST_IN_SIGHT), max(sides) / widest)
        still = self._centre if around is None else around
        self.fitted = False
        self._place(still + (self._centre - still) / factor, self._scale * factor)

    def _keep_fit(self) -> None:
        if self.fitted and not self._extent.isEmpty():
            self._frame(self._extent)

    def _frame(self, region: QRectF) -> None:
        x = max(self.width() - 2 * self.margin, 1) / region.width()
        y = max(self.height() - 2 * self.margin, 1) / region.height()
        self._place(region.center(), QSizeF(x, y) if self._stretch else QSizeF(1, 1) * min(x, y))

    def _place(self, centre: QPointF, scale: QSizeF) -> None:
        self._centre, self._scale = centre, scale
        self.update()
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._keep_fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = event.angleDelta().y() / 120
        self.zoom_by(_WHEEL_STEP**notches, self._to_picture().map(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = self._to_picture().map(event.position())
        event.ignore()  # a tile around it becomes the current one

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._to_picture().map(event.position())
        if event.buttons() and self._held is not None:
            self.fitted = False
            self._place(self._centre + self._held - place, self._scale)
        else:
            self.hovered.emit(place)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._held = None
        self.fit()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("base"))
            painter.setTransform(self.to_widget())
            for raster, opacity in (
                (self.picture, 1),
                (self.detail, 1),
                (self.tint, self.tint_opacity),
            ):
                if raster:
                    painter.setOpacity(opacity)
                    raster.paint(painter)
            painter.setOpacity(1)
            painter.resetTransform()
            self.marks.paint(painter, self.to_widget(), QRectF(self.rect()))
