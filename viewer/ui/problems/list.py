"""The list in the Problems panel."""

from PySide6.QtCore import QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOption,
    QStyleOptionViewItem,
    QTableView,
)

from viewer.tasks.check.catalogue import Catalogue, Problem
from viewer.ui.problems.model import Index, Mark, ProblemModel
from viewer.ui.widgets import theme

_INDENT, _ICON, _GAP = 20, 14, 8
_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine


class _Painter(QStyledItemDelegate):
    def __init__(self, view: "ProblemList") -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, area = self._view, QRect(option.rect)
        model = view.problems
        group, problem = model.at(index.row())
        if index.row() == view.currentIndex().row():
            painter.fillRect(area, theme.colour("selection"))
        font = QFont(view.font())
        if problem is None:
            arrow = QStyleOption()
            arrow.initFrom(view)
            arrow.rect = QRect(area.left() + 5, area.center().y() - 5, 11, 11)
            shapes = QStyle.PrimitiveElement
            opened = model.is_open(group)
            shape = shapes.PE_IndicatorArrowDown if opened else shapes.PE_IndicatorArrowRight
            view.style().drawPrimitive(shape, arrow, painter, view)
            theme.icon(group.severity).paint(painter, _INDENT, area.top(), _ICON, area.height())
            font.setBold(True)
        area.adjust(_INDENT + _ICON + _GAP // 2, 0, -_GAP // 2, 0)
        painter.save()
        for text, colour in zip(model.texts(index.row()), ("text", "muted"), strict=True):
            metrics = QFontMetrics(font)
            shown = metrics.elidedText(text[:400], Qt.TextElideMode.ElideRight, area.width())
            painter.setFont(font)
            painter.setPen(theme.colour(colour))
            painter.drawText(area, _LINE, shown)
            area.setLeft(area.left() + metrics.horizontalAdvance(shown) + _GAP)
            font.setBold(False)
        painter.restore()


class ProblemList(QTableView):
    chosen = Signal(object)  # the user picked a Problem
    current_moved = Signal()

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.problems = ProblemModel(self)
        self._following = False  # the current row moves, but not by the user's hand
        self.setModel(self.problems)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName("Problems")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(1)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().hide()
        rows = self.verticalHeader()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        rows.hide()
        self.clicked.connect(self._activate)

    @property
    def current(self) -> Problem | None:
        row = self.currentIndex().row()
        return self.problems.at(row)[1] if 0 <= row < self.problems.rowCount() else None

    def show_catalogue(self, catalogue: Catalogue) -> None:
        """The current row and the top one stay what they were."""
        model, bar = self.problems, self.verticalScrollBar()
        current, top = model.mark(self.currentIndex().row()), model.mark(bar.value())
        at_start, self._following = not bar.value(), True
        model.show(catalogue)
        self._make_current(current)
        self.updateGeometries()
        bar.setValue(0 if at_start else model.row_of(top) or 0)
        self.viewport().update()

    def follow(self, key: int | None) -> None:
        """Show the first finding of a record, unless the current one is of that record."""
        if key is not None and not (self.current and self.current.key == key):
            mark = self.problems.mark_of_key(key)
            if mark and not self.problems.opened.get(mark[0]):
                self._open(mark[0], True)
            self._make_current(mark)
            if mark:
                self.scrollTo(self.currentIndex())

    def _make_current(self, mark: Mark | None) -> None:
        row, self._following = self.problems.row_of(mark), True
        self.setCurrentIndex(QModelIndex() if row is None else self.problems.index(row))
        self._following = False
        self.current_moved.emit()

    def _open(self, name: tuple[str, str], opened: bool) -> None:
        self.problems.opened[name] = opened
        self.show_catalogue(self.problems.catalogue)

    def _activate(self, index: Index) -> None:
        group, problem = self.problems.at(index.row())
        if problem is None:
            self._open(group.name, not self.problems.is_open(group))
        else:
            self.chosen.emit(problem)

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if not self._following:
            if problem := self.current:
                self.problems.opened[self.problems.at(current.row())[0].name] = True
                self.chosen.emit(problem)
            self.current_moved.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, index, model = event.key(), self.currentIndex(), self.problems
        if index.isValid() and key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._open(model.at(index.row())[0].name, key == Qt.Key.Key_Right)
        elif index.isValid() and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._activate(index)
        elif model.rowCount() and key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.setCurrentIndex(model.index((model.rowCount() - 1) * (key == Qt.Key.Key_End)))
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt would ask for the text of every row."""
