"""The table's column titles, which also hold the columns' widths and order."""

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QPainter,
    QPaintEvent,
    QPalette,
    QStandardItem,
    QStandardItemModel,
)
from PySide6.QtWidgets import QHeaderView, QStyle, QStyleOptionHeader, QWidget

from viewer.core.formatting import printable
from viewer.ui.widgets.labels import give_viewport, tooltip

WIDEST = 300
_TITLE_ROOM = 36  # margins and the sort arrow


class TableHeader(QHeaderView):
    """Columns fit their first cells, and widen for later ones until the user sets a width."""

    clicked_name = Signal(str)
    menu_requested = Signal(QPoint, str)

    def __init__(self, parent: QWidget, movable: bool) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        give_viewport(self, QPalette.ColorRole.Button)
        self.viewport().setMouseTracking(True)  # for the cursor at a column's edge
        self.names: list[str] = []
        self._widths: dict[str, int] = {}
        self._set_by_user: set[str] = set()
        self._fitting = False
        self._sorted: tuple[str | None, bool] = (None, False)
        self._titles = QStandardItemModel(self)
        self.setModel(self._titles)
        self.setSectionsClickable(True)
        self.setSectionsMovable(movable)
        self.setFirstSectionMovable(movable)
        self.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.sectionClicked.connect(self._note_click)
        self.sectionResized.connect(self._note_width)
        self.sectionHandleDoubleClicked.connect(self._refit)

    def paintEvent(self, event: QPaintEvent) -> None:
        """The bar goes on past the last title."""
        super().paintEvent(event)
        rest = QStyleOptionHeader()
        self.initStyleOption(rest)
        rest.rect = self.rect().adjusted(self.length() - self.offset(), 0, 2, 0)
        if rest.rect.isEmpty():  # Qt 6.8's style would paint on a pixmap of no size
            return
        with QPainter(self.viewport()) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_HeaderSection, rest, painter, self)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (section := self.logicalIndexAt(event.pos())) >= 0:
            self.menu_requested.emit(event.globalPos(), self.names[section])

    def set_names(self, names: list[str], titles: list[str] | None = None) -> None:
        self.names, self._fitting = names, True
        self._titles.clear()
        self._titles.setColumnCount(len(names))
        for section, (name, title) in enumerate(zip(names, titles or names, strict=True)):
            shown = (
                printable(title if len(title) <= 200 else f"{title[:100]}…{title[-100:]}")
                or "(no name)"
            )
            item = QStandardItem(f" {shown} ")  # in line with the cells' text
            item.setToolTip(tooltip(f"{shown}\nClick to sort"))
            self._titles.setHorizontalHeaderItem(section, item)
            self.resizeSection(section, self._widths.get(name) or self._title_width(shown))
        self._fitting = False
        self.show_sorted(*self._sorted)

    def align_right(self, section: int) -> None:
        """For a title over numbers."""
        if item := self._titles.horizontalHeaderItem(section):
            item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    def show_sorted(self, name: str | None, descending: bool) -> None:
        self._sorted = (name, descending)
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.setSortIndicatorShown(name in self.names)
        self.setSortIndicator(self.names.index(name) if name in self.names else -1, order)

    def in_sight(self) -> list[tuple[int, QRect]]:
        """The sections in the viewport, with their horizontal extents."""
        first = self.visualIndexAt(0)
        found = []
        for visual in range(first, self.count()) if first >= 0 else ():
            section = self.logicalIndex(visual)
            left = self.sectionViewportPosition(section)
            if left >= self.width():
                break
            found.append((section, QRect(left, 0, self.sectionSize(section), 0)))
        return found

    def shown_order(self) -> list[str]:
        return [self.names[self.logicalIndex(visual)] for visual in range(self.count())]

    def may_widen(self, section: int) -> bool:
        return self.names[section] not in self._set_by_user and self.sectionSize(section) < WIDEST

    def widen(self, section: int, width: int) -> None:
        if min(width, WIDEST) > self.sectionSize(section):
            self._fitting = True
            self.resizeSection(section, min(width, WIDEST))
            self._fitting = False

    def _title_width(self, title: str) -> int:
        return min(self.fontMetrics().horizontalAdvance(title) + _TITLE_ROOM, WIDEST * 2 // 3)

    def _note_click(self, section: int) -> None:
        self.show_sorted(*self._sorted)  # the arrow moves when the rows do
        self.clicked_name.emit(self.names[section])

    def _note_width(self, section: int, old: int, new: int) -> None:
        if section < len(self.names):
            self._widths[self.names[section]] = new
            if not self._fitting:
                self._set_by_user.add(self.names[section])

    def _refit(self, section: int) -> None:
        self.resizeSection(section, self._title_width(self.names[section]))
        self._set_by_user.discard(self.names[section])
