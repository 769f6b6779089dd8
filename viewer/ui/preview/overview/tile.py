"""One feature of the overview: a caption over a pane."""

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QApplication, QWidget

from viewer.core.formatting import printable
from viewer.ui.panes.base import BuiltInView, tool
from viewer.ui.preview.host import PaneHost
from viewer.ui.preview.overview.arranging import TileShape
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tooltip

_INSET, _PADDING, _RADIUS = 4, 9, 6
_MOST_LINES = 6


class Tile(QWidget):
    """Its caption is the handle that it is dragged by."""

    picked = Signal()
    opened = Signal()
    menu_requested = Signal(QPoint)
    dragged = Signal(QPoint)  # on the screen, as is the menu's place
    dropped = Signal(QPoint)

    def __init__(self, parent: QWidget, feature: str) -> None:
        super().__init__(parent, accessibleName=printable(feature))
        self.feature, self.title, self.remark = feature, printable(feature), ""
        self.outlined = self.faulty = False
        self.host = PaneHost(compact=True)
        self.host.setParent(self)
        self.caption_height = self.fontMetrics().height() + 9
        self.more = tool("", "Show alone, arrange or unpin", self._open_menu)
        self.more.setParent(self)
        self.more.setAccessibleName("More")
        self.more.setIcon(theme.icon("more"))
        self.more.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._aspect: float | None = None
        self._text: tuple[int, int] | None = None
        self._pressed: QPointF | None = None
        self._dragging = False

    def shape(self, width: int) -> TileShape:
        """A tile keeps its shape through a record that lacks its feature."""
        if view := self.host.view:
            known = view if isinstance(view, BuiltInView) else None
            self._aspect, self._text = (known.aspect, known.text_size) if known else (None, None)
        if self._text is None:
            return TileShape(self._aspect)
        (lines, characters), metrics = self._text, self.fontMetrics()
        lines += characters * metrics.averageCharWidth() // max(width - 40, 1)
        height = min(lines, _MOST_LINES) * metrics.lineSpacing()
        return TileShape(height=self.caption_height + height + 14)

    def describe(self, step: int) -> None:
        """Put beside the name what is amiss, or else what the value is."""
        if (answer := self.host.answer) is None:
            return
        focus = answer.subject.focus
        faults = list(answer.faults)
        if 0 < focus.steps <= step:
            faults.append(f"Ends at step {focus.steps - 1:,}")
        remark = printable(faults[0] if faults else focus.content.label)
        lines = [self.feature, focus.content.label, *faults, *focus.notes]
        self.setToolTip(tooltip("\n".join(map(printable, filter(None, lines)))))
        if (remark, bool(faults)) != (self.remark, self.faulty):
            self.remark, self.faulty = remark, bool(faults)
            self.update()

    def outline(self, outlined: bool) -> None:
        if outlined != self.outlined:
            self.outlined = outlined
            self.update()

    def _open_menu(self) -> None:
        self.menu_requested.emit(self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = self.caption_height - 4
        self.more.setGeometry(self.width() - side - _INSET, 3, side, side)
        self.host.setGeometry(self.rect().adjusted(_INSET, self.caption_height, -_INSET, -_INSET))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu_requested.emit(event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        on_caption = event.position().y() < self.caption_height
        self._pressed = event.position() if on_caption else None
        self.picked.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            way = (event.position() - self._pressed).manhattanLength()
            self._dragging |= way > QApplication.startDragDistance()
        if self._dragging:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragging, self._dragging, self._pressed = self._dragging, False, None
        self.unsetCursor()
        if dragging:
            self.dropped.emit(event.globalPosition().toPoint())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour("accent" if self.outlined else "line"), 1))
            painter.setBrush(theme.colour("base"))
            painter.drawRoundedRect(
                QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), _RADIUS, _RADIUS
            )
            room = QRect(_PADDING, 2, self.more.x() - _PADDING, self.caption_height - 2)
            font, middle = self.font(), Qt.AlignmentFlag.AlignVCenter
            font.setBold(True)
            painter.setFont(font)
            painter.setPen(theme.colour("warning" if self.faulty else "text"))
            metrics = painter.fontMetrics()
            title = metrics.elidedText(self.title, Qt.TextElideMode.ElideLeft, room.width())
            painter.drawText(room, middle, title)
            room.setLeft(room.left() + metrics.horizontalAdvance(title) + 8)
            metrics = self.fontMetrics()
            if self.faulty or metrics.horizontalAdvance(self.remark) <= room.width():
                painter.setFont(self.font())
                painter.setPen(theme.colour("warning" if self.faulty else "muted"))
                remark = metrics.elidedText(self.remark, Qt.TextElideMode.ElideRight, room.width())
                painter.drawText(room, middle, remark)
