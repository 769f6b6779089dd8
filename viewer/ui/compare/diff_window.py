"""The differences between two datasets: a list of them, and the chosen one side by side."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    Qt,
)
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QHBoxLayout,
    QHeaderView,
    QSplitter,
    QTabBar,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from viewer.ui.compare.sides import Sides
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, plain_label, tooltip

Index = QModelIndex | QPersistentModelIndex
_MOST_LISTED = 10**6  # Qt's views keep memory for each row


class LineModel(QAbstractListModel):
    """Lines that are worded only when in sight."""

    def __init__(self, count: int, word: Callable[[int], str]) -> None:
        super().__init__()
        self._count, self._word = min(count, _MOST_LISTED), word

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else self._count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self._word(index.row()) if role == Qt.ItemDataRole.DisplayRole else None


class PictureRow(QWidget):
    """Pictures of one size with their titles. Enlarged, their pixels stay square."""

    def __init__(self) -> None:
        super().__init__()
        self.pictures: list[tuple[str, QImage]] = []
        self.spot: tuple[float, float] | None = None
        self.setMinimumHeight(160)

    def paintEvent(self, event: QPaintEvent) -> None:
        width, line = self.width() // max(len(self.pictures), 1), self.fontMetrics().height() + 6
        with QPainter(self) as painter:
            for place, (title, image) in enumerate(self.pictures):
                room = QRect(place * width + 4, line, width - 8, self.height() - line - 4)
                size = image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
                area = QRect(0, 0, max(size.width(), 24), max(size.height(), 24))
                area.moveCenter(room.center())
                painter.setRenderHint(
                    QPainter.RenderHint.SmoothPixmapTransform, size.width() < image.width()
                )
                painter.drawImage(area, image)
                above = QRect(room.left(), area.top() - line, room.width(), line)
                painter.drawText(above, Qt.AlignmentFlag.AlignCenter, title)
                if self.spot:
                    at = QPointF(self.spot[0] * area.width(), self.spot[1] * area.height())
                    painter.save()
                    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                    painter.setPen(QPen(theme.colour("accent"), 2))
                    painter.drawEllipse(at + area.topLeft(), 9, 9)
                    painter.restore()


class DiffWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare")
        self.resize(min(1120, parent.width() - 40), min(640, parent.height() - 40))
        self.names = ElidedLabel(), ElidedLabel()
        self.key, self.summary, self.note = (
            QComboBox(),
            plain_label(wrap=True),
            plain_label(wrap=True, muted=True),
        )
        self.key.setAccessibleName("Match records by")
        self.kinds = QTabBar(expanding=False, documentMode=True)
        self.list, self.table, self.pictures = QTableView(), QTableWidget(), PictureRow()
        self.list.setAccessibleName("Differences")
        self.list.setShowGrid(False)
        self.list.horizontalHeader().hide()
        self.list.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.setAccessibleName("Both versions")
        self.table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        for view in (self.list, self.table):
            view.verticalHeader().hide()
            view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
            view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
            view.setTabKeyNavigation(False)
            view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.list.setWordWrap(False)
        self._lay_out()

    def _lay_out(self) -> None:
        top, detail = QHBoxLayout(), QWidget()
        for name in self.names:
            top.addWidget(name, 1)
        top.addWidget(plain_label("Match records by", muted=True))
        top.addWidget(self.key)
        right = QVBoxLayout(detail)
        right.setContentsMargins(0, 0, 0, 0)
        right.addWidget(self.pictures, 1)
        right.addWidget(self.note)
        right.addWidget(self.table, 1)
        split = QSplitter(childrenCollapsible=False)
        split.addWidget(self.list)
        split.addWidget(detail)
        split.setSizes([280, 840])
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.summary)
        layout.addWidget(self.kinds)
        layout.addWidget(split, 1)

    def show_pictures(self, sides: Sides) -> None:
        self.pictures.pictures, self.pictures.spot = sides.pictures, sides.spot
        self.pictures.setVisible(bool(sides.pictures))
        self.pictures.update()
        self.note.setText(sides.note)
        self.note.setVisible(bool(sides.note))

    def show_sides(self, sides: Sides) -> None:
        self.show_pictures(sides)
        self.table.clear()
        self.table.setColumnCount(len(sides.titles))
        self.table.setHorizontalHeaderLabels(sides.titles)
        self.table.setRowCount(len(sides.rows))
        for row, texts in enumerate(sides.rows):
            for column, text in enumerate(texts):
                item = QTableWidgetItem(text)
                item.setToolTip(tooltip(text))
                if row < sides.marked:
                    item.setBackground(theme.colour("warning_fill"))
                self.table.setItem(row, column, item)
        self.table.resizeRowsToContents()
