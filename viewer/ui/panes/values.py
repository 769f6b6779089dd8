"""The panes that are tables: the values of a slice, and the steps of a record."""

import re
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QImage, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QHeaderView, QLineEdit, QTableView

from viewer.content.arrays.grids import Cells, step_cells, value_cells
from viewer.content.arrays.slicing import is_picture
from viewer.content.images.thumbnails import thumbnail_of
from viewer.content.record_content import Reading
from viewer.content.saving import spreadsheet_text
from viewer.content.steps import step_count
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.formatting import counted, printable
from viewer.ui.panes.base import BuiltInView, configured, strip
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, tooltip
from viewer.ui.widgets.raster import to_image

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_PAGE = (100_000, 10_000)  # Qt's tables slow down, then overflow, with more
_WIDEST = 260
_ROOT = QModelIndex()
_THUMBNAIL = 56
Pictures = dict[tuple[int, int], QImage]


class GridModel(QAbstractTableModel):
    """A page of the table from `origin` on. Cells outside the region that was read are blank."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.cells = Cells((0, 0), range(0), range(0), [])
        self.origin, self.size = (0, 0), (0, 0)
        self.pictures: Pictures = {}
        self.marked: int | None = None

    def show_cells(self, cells: Cells, origin: tuple[int, int]) -> None:
        rows, columns = (
            min(n - at, most) for n, at, most in zip(cells.shape, origin, _PAGE, strict=True)
        )
        same = (origin, (rows, columns), cells.titles) == (
            self.origin,
            self.size,
            self.cells.titles,
        )
        if not same:
            self.beginResetModel()
        self.cells, self.origin, self.size = cells, origin, (rows, columns)
        if not same:
            self.endResetModel()
        elif rows and columns:
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, columns - 1))

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.size[0]

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.size[1]

    def text(self, row: int, column: int) -> str | None:
        cells, row, column = self.cells, row + self.origin[0], column + self.origin[1]
        if row in cells.rows and column in cells.columns:
            return cells.texts[row - cells.rows.start][column - cells.columns.start]
        return None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        place = index.row() + self.origin[0], index.column() + self.origin[1]
        if role == _Role.DisplayRole:
            return "" if place in self.pictures else self.text(index.row(), index.column())
        if role == _Role.DecorationRole and place in self.pictures:
            return self.pictures[place]
        if role == _Role.TextAlignmentRole:
            return _RIGHT if self.cells.numeric and self.size[1] > 1 else None
        if role not in (_Role.BackgroundRole, _Role.DecorationRole, _Role.ToolTipRole):
            return None
        odd = self.cells.odd.get(place)
        if role == _Role.ToolTipRole:
            return tooltip(odd or self.text(index.row(), index.column()) or "")
        if not odd:
            marked = role == _Role.BackgroundRole and place[0] == self.marked
            return theme.colour("selection") if marked else None
        if role == _Role.BackgroundRole:
            return theme.colour("warning_fill")
        return None if self.cells.numeric else theme.icon("warning")

    def headerData(
        self, at: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        titles = self.cells.titles if across else None
        if titles and at < len(titles) and role in (_Role.DisplayRole, _Role.ToolTipRole):
            title = printable(titles[at])
            return title.rpartition("/")[2] if role == _Role.DisplayRole else tooltip(title)
        return str(at + self.origin[across]) if role == _Role.DisplayRole else None


class _Table(QTableView):
    too_much = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        model, ranges = self.model(), self.selectionModel().selection()
        if not (
            event.matches(QKeySequence.StandardKey.Copy)
            and isinstance(model, GridModel)
            and ranges.count()
        ):
            super().keyPressEvent(event)
            return
        area = ranges.at(0)
        if (
            model.text(area.top(), area.left()) is None
            or model.text(area.bottom(), area.right()) is None
        ):
            self.too_much.emit()
            return
        rows, columns = range(area.top(), area.bottom() + 1), range(area.left(), area.right() + 1)
        safe = str if model.cells.numeric else spreadsheet_text
        lines = (
            "\t".join(safe(model.text(row, column) or "") for column in columns) for row in rows
        )
        QApplication.clipboard().setText("\n".join(lines))


class _GridView(BuiltInView):
    """`place` is the first cell in view, and `sight` the most that can be; `prepare` reads them."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self._origin, self._jump = (0, 0), (0, 0), False
        self._room = (40, 24)
        self.table = configured(
            _Table(wordWrap=False, cornerButtonEnabled=False), alternatingRowColors=True
        )
        self.table.setFrameShape(QFrame.Shape.NoFrame)
        self.table.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.table.setTabKeyNavigation(False)
        self.model = GridModel(self.table)
        self.table.setModel(self.model)
        rows, columns = self.table.verticalHeader(), self.table.horizontalHeader()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        rows.setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        rows.setMinimumWidth(36)
        for header in (rows, columns):
            header.setHighlightSections(False)
            header.setSectionsClickable(False)  # selecting a column of a million rows stalls Qt
        self.status = ElidedLabel()
        self.go_to = configured(QLineEdit(placeholderText="Go to row, column"), maximumWidth=150)
        self.go_to.returnPressed.connect(self._go)
        self._footer = strip(self.status, None, self.go_to)
        self.column.addWidget(self.table, 1)
        self.column.addWidget(self._footer)
        self.table.clicked.connect(self._pick_step)
        self.table.too_much.connect(lambda: self.status.setText("Too many cells: use Copy › CSV."))
        for bar in (self.table.verticalScrollBar(), self.table.horizontalScrollBar()):
            bar.valueChanged.connect(self._follow_scroll)

    @property
    def sight(self) -> tuple[range, range]:
        (row, column), (rows, columns) = self.place, self._room
        return range(row, row + rows), range(column, column + columns)

    def display(self, cells: Cells) -> None:
        if any(at >= size for at, size in zip(self._origin, cells.shape, strict=True)):
            self._origin = (0, 0)
        resized = (cells.shape, cells.titles) != (self.model.cells.shape, self.model.cells.titles)
        jump, self._jump = self._jump, True  # a reset scrolls, and that is not the user
        self.model.show_cells(cells, self._origin)
        self._size_columns(cells, resized)
        if jump:
            index = self.model.index(
                self.place[0] - self._origin[0], self.place[1] - self._origin[1]
            )
            self.table.scrollTo(index, QTableView.ScrollHint.PositionAtTop)
            self.table.setCurrentIndex(index)
        self._jump = False
        paged = self.model.size != cells.shape
        (top, left), (height, width) = self._origin, self.model.size
        shown = (
            f"Rows {top:,}–{top + height - 1:,}"
            + f", columns {left:,}–{left + width - 1:,}" * (width < cells.shape[1])
        )
        self.status.setText(f"{shown} of {cells.shape[0]:,}×{cells.shape[1]:,}" if paged else "")
        self._footer.setVisible(max(cells.shape) > 40 and not self.compact)
        self._follow_scroll()

    def show_step(self, step: int, count: int) -> None:
        model = self.model
        row = step if model.cells.stepped and count > 1 else model.cells.marked
        if row == model.marked:
            return
        model.marked = row
        self.table.viewport().update()
        if row is not None and 0 <= row - model.origin[0] < model.size[0]:
            self.table.scrollTo(model.index(row - model.origin[0], max(self.table.columnAt(0), 0)))
        elif row is not None and row < model.cells.shape[0]:
            self._jump_to(row, self.place[1])

    def _pick_step(self, index: QModelIndex) -> None:
        if self.model.cells.stepped:
            self.step_picked.emit(index.row() + self.model.origin[0])

    def _size_columns(self, cells: Cells, anew: bool) -> None:
        header, measure = self.table.horizontalHeader(), self.fontMetrics().horizontalAdvance
        header.setStretchLastSection(cells.shape[1] == 1)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft if cells.titles else _RIGHT)
        header.setVisible(cells.titles != ["value"])
        longest = [max(column, key=len) for column in zip(*cells.texts, strict=True)]
        if cells.titles and anew:
            for at, (title, text) in enumerate(zip(cells.titles, longest, strict=False)):
                widest = max(
                    measure(title.rpartition("/")[2]), measure(text) + 20 * bool(cells.odd)
                )
                header.resizeSection(at, min(widest + 18, _WIDEST))
        elif not cells.titles:
            texts = [*longest, str(cells.shape[1])]
            width = min(measure("0" * max(map(len, texts))) + 14, _WIDEST)
            if anew or width > header.defaultSectionSize():
                header.setDefaultSectionSize(width)
                if cells.shape[1] > 1:  # Qt gives a once stretched section its old width back
                    header.resizeSection(0, width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_scroll()

    def _follow_scroll(self) -> None:
        table, model = self.table, self.model
        if self._jump or not min(model.size):
            return
        top, left, area = max(table.rowAt(0), 0), max(table.columnAt(0), 0), table.viewport().rect()
        bottom, right = (
            table.rowAt(area.bottom()) % model.size[0],
            table.columnAt(area.right()) % model.size[1],
        )
        place = (top + self._origin[0], left + self._origin[1])
        room = (max(bottom - top + 2, self._room[0]), max(right - left + 2, self._room[1]))
        if (place, room) != (self.place, self._room):
            self.place, self._room = place, room
            if model.text(top, left) is None or model.text(bottom, right) is None:
                self.outdated.emit()

    def _go(self) -> None:
        numbers, shape = re.findall(r"[0-9]{1,18}", self.go_to.text()), self.model.cells.shape
        if shape[1] == 1:  # thousands may be separated
            numbers = ["".join(numbers)[:18]] if numbers else []
        if not 1 <= len(numbers) <= 2 or any(
            int(at) >= n for at, n in zip(numbers, shape, strict=False)
        ):
            self.status.setText(
                f"Give a row below {shape[0]:,}, and perhaps a column below {shape[1]:,}."
            )
            return
        self.table.setFocus()
        self._jump_to(*(*map(int, numbers), 0)[:2])

    def _jump_to(self, row: int, column: int) -> None:
        shape = self.model.cells.shape
        top, left = (
            max(min(at - most // 2, n - most), 0)
            for at, n, most in zip((row, column), shape, _PAGE, strict=True)
        )
        self.place, self._origin, self._jump = (row, column), (top, left), True
        self.outdated.emit()


class ValuesView(_GridView):
    sliced = True

    def prepare(self, subject: Subject) -> Cells:
        if not subject.focus.item.array.size:
            raise UsageError(
                f"There are no values: this is an empty {subject.focus.content.label}."
            )
        return value_cells(subject.focus, *self.sight)


def _thumbnails(reading: Reading, cells: Cells) -> Pictures:
    pictures = {}
    for column, name in enumerate(cells.titles or ()):
        content = reading.content(name)
        one_a_step = step_count(content, reading.features[name]) == cells.shape[0]
        for step in cells.rows if is_picture(content) and one_a_step else ():
            check_cancelled()
            try:
                pixels = thumbnail_of(reading, name, _THUMBNAIL, True, step)
            except (DecodeError, UnsupportedError) as error:
                cells.odd[step, column] = str(error)
                continue
            if pixels is not None:
                pictures[step, column] = to_image(pixels)
    return pictures


class StepsView(_GridView):
    def __init__(self) -> None:
        super().__init__()
        self._room = (12, 24)  # each row may cost several decodes

    def display(self, prepared: Any) -> None:
        cells, pictures = prepared
        self.model.pictures = pictures
        tallest = max((one.height() for one in pictures.values()), default=0)
        rows = self.table.verticalHeader()
        rows.setDefaultSectionSize(max(tallest + 4, self.fontMetrics().height() + 6))
        super().display(cells)
        for column in {column for _, column in pictures}:
            title = self.fontMetrics().horizontalAdvance(cells.titles[column].rpartition("/")[2])
            self.table.setColumnWidth(column, min(max(_THUMBNAIL, title) + 14, _WIDEST))

    def prepare(self, subject: Subject) -> tuple[Cells, Pictures]:
        token_text = subject.focus.interpreter.token_text
        cells = step_cells(subject.focus.outer, subject.feature, self.sight[0], token_text)
        if not min(cells.shape):
            raise UsageError("This record has no steps.")
        sizes = counted(cells.shape[0], "step"), counted(cells.shape[1], "feature")
        subject.focus.heading = "Steps", " of ".join(sizes)
        if cells.odd:
            subject.focus.notes.append("Marked steps are ragged: of another length, or missing.")
        subject.focus.steps = cells.shape[0]
        return cells, _thumbnails(subject.focus.outer, cells)
