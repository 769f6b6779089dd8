"""The points pane: a cloud that turns. It is drawn on a worker, without OpenGL."""

from dataclasses import replace
from math import pi

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from viewer.content.arrays.points import MOST_POINTS, Camera, Cloud, colourings, project, read_cloud
from viewer.content.value_view import Focus
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.base import BuiltInView, PerFeature, Picker, Readout, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme

_WHILE_DRAGGED = 200_000  # points
_RADIANS_A_PIXEL, _ZOOM_STEP = 0.008, 1.25
_AXIS_LENGTH = 22


class CloudCanvas(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.camera, self._up = Camera(), 2
        self._cloud: Cloud | None = None
        self._image = QImage()
        self._held: QPointF | None = None
        self._lane, self._stale = Lane(self), False

    def show_cloud(self, cloud: Cloud, up: int) -> None:
        self._cloud, self._up = cloud, up
        self._lane.cancel()
        self._redraw()

    def look(self, camera: Camera) -> None:
        self.camera = camera
        self._redraw()

    def zoom_by(self, factor: float) -> None:
        now = self.camera
        zoom = min(max(now.zoom * factor, 1e-3), 1e4)
        x, y = (one * zoom / now.zoom for one in now.shift)
        self.look(replace(now, zoom=zoom, shift=(x, y)))

    def _redraw(self) -> None:
        """A drag asks faster than pictures come; cancelling each would show none until it ends."""
        self._stale = self._lane.busy
        if self._stale or (cloud := self._cloud) is None:
            return
        ratio, camera, up = self.devicePixelRatio(), self.camera, self._up
        height, width = (max(round(side * ratio), 1) for side in (self.height(), self.width()))
        most = MOST_POINTS if self._held is None else _WHILE_DRAGGED
        count = len(cloud.colours) / camera.zoom**2
        dot = round(ratio * (1 + (count < 100_000) + (count < 5000) + 2 * (count < 200)))

        def draw() -> QImage:
            pixels = project(cloud, camera, up, (height, width), dot, most)
            form = QImage.Format.Format_ARGB32_Premultiplied
            return QImage(pixels.data, width, height, 4 * width, form).copy()

        self._lane.submit(draw, self._show_image)

    def _show_image(self, image: QImage) -> None:
        self._image = image
        self.update()
        if self._stale:
            self._redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(_ZOOM_STEP ** (event.angleDelta().y() / 120))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()
        event.ignore()  # a tile around it becomes the current one

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            return
        by, self._held, now = event.position() - self._held, event.position(), self.camera
        if event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            tilt = min(max(now.tilt + by.y() * _RADIANS_A_PIXEL, -pi / 2), pi / 2)
            self.look(replace(now, turn=now.turn + by.x() * _RADIANS_A_PIXEL, tilt=tilt))
        else:
            by /= min(self.width(), self.height()) / 2
            self.look(replace(now, shift=(now.shift[0] + by.x(), now.shift[1] + by.y())))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None
        self._redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.look(Camera())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("base"))
            painter.drawImage(self.rect(), self._image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("muted"))
            origin = QPointF(_AXIS_LENGTH + 16, self.height() - _AXIS_LENGTH - 16)
            for name, (x, y, _) in zip("xyz", self.camera.axes(self._up).T.tolist(), strict=True):
                along = QPointF(x, -y) * _AXIS_LENGTH
                painter.drawLine(origin, origin + along)
                painter.drawText(origin + along * 1.35 + QPointF(-3, 4), name)


class PointsView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self._focus: Focus | None = None
        self._colourings, self._ups = PerFeature(""), PerFeature(2)
        self.canvas = CloudCanvas()
        self.colours = Picker("What colours the points", self._pick_colouring)
        self.up = Picker("The axis that points up", self._pick_up)
        self.commands = {
            "fit": lambda: self.canvas.look(Camera()),
            "zoom in": lambda: self.canvas.zoom_by(_ZOOM_STEP),
            "zoom out": lambda: self.canvas.zoom_by(1 / _ZOOM_STEP),
        }
        top = tool("Top", "Look from above", lambda: self.canvas.look(Camera(0, pi / 2)))
        fit = tool("Fit", "Show all of it (or double-click)", self.commands["fit"])
        self.add_controls(strip(self.colours, self.up, None, top, fit))
        self.column.addWidget(self.canvas, 1)
        self.add_controls(strip(Readout("Drag to turn, Shift+drag to pan, scroll to zoom")))

    def _colouring(self, focus: Focus) -> str:
        offered, chosen = colourings(focus.item.array), self._colourings.get(focus)
        return chosen if chosen in offered else offered[0]

    def prepare(self, subject: Subject) -> tuple[Focus, Cloud]:
        focus = subject.focus
        cloud = read_cloud(focus.item.array, self._colouring(focus), self._ups.get(focus))
        if cloud.stride > 1:
            focus.notes.append(f"Reduced: one of each {cloud.stride:,} points.")
        if cloud.unplaced:
            focus.notes.append(f"Not drawn, being NaN, infinite or no-data: {cloud.unplaced:,}.")
        return focus, cloud

    def display(self, prepared: tuple[Focus, Cloud]) -> None:
        focus, cloud = prepared
        self._focus, self.aspect = focus, 4 / 3
        offered, up = colourings(focus.item.array), self._ups.get(focus)
        self.colours.offer(offered, offered.index(self._colouring(focus)))
        self.up.offer([f"{axis} is up" for axis in "xyz"], up)
        self.canvas.show_cloud(cloud, up)

    def _pick_colouring(self, at: int) -> None:
        if self._focus:
            self._colourings.set(self._focus, self.colours.itemText(at))
            self.outdated.emit()

    def _pick_up(self, at: int) -> None:
        if self._focus:
            self._ups.set(self._focus, at)
            self.outdated.emit()
