"""Stands in for the image pane while pyqtgraph is imported, which takes longer than a decode."""

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.ui.widgets import theme

STILL_SIDE = 480


class Still(QWidget):
    painted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        area = self.rect().adjusted(0, line + 13, 0, -line - 6)  # where the pane has its canvas
        room = area.adjusted(5, 5, -5, -5).size()
        target = QRect(
            area.topLeft(), self.image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        )
        target.moveCenter(area.center())
        with QPainter(self) as painter:
            painter.fillRect(area, theme.colour("base"))
            painter.drawImage(target, self.image)
        self.painted.emit()
