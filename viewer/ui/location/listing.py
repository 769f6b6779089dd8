"""The entries of one folder, as a table of names and sizes."""

import fnmatch
import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from viewer.core.formatting import byte_size, printable
from viewer.storage.paths import Entry
from viewer.ui.location.address import WILDCARD, FolderContents
from viewer.ui.widgets import theme

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _EntryModel(QAbstractTableModel):
    contents = FolderContents("")
    shown: Sequence[int] = ()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.shown)

    def columnCount(self, parent: _Index | None = None) -> int:
        return 2

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        place = self.shown[index.row()]
        entry, is_name = self.contents.entries[place], index.column() == 0
        if role == _Role.DisplayRole:
            if is_name:
                return printable(self.contents.names[place])
            known = not entry.is_folder and (entry.size or entry.version)
            return f"{byte_size(entry.size)}  " if known else ""
        if role == _Role.DecorationRole and is_name:
            return theme.icon("folder" if entry.is_folder else "file")
        return _RIGHT if role == _Role.TextAlignmentRole and not is_name else None


class EntryList(QTableView):
    """It has no header, which would ask every row whether it is selected."""

    chosen = Signal()
    left = Signal()

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._model = _EntryModel(self)
        self.setModel(self._model)
        self.setAccessibleName("Files")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAlternatingRowColors(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        palette = self.palette()  # the icons would vanish on the usual highlight
        palette.setColor(QPalette.ColorRole.Highlight, theme.colour("selection"))
        palette.setColor(QPalette.ColorRole.HighlightedText, theme.colour("text"))
        self.setPalette(palette)
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        for header in (rows, columns):
            header.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 10)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(1, self.fontMetrics().horizontalAdvance("0" * 12))
        self.doubleClicked.connect(lambda: self.chosen.emit())

    def fill(self, contents: FolderContents, wanted: str = "") -> None:
        """`wanted` is a part of a name, or a wildcard as a path would have it."""
        names, model = contents.names, self._model
        shown: Sequence[int] = range(len(names))
        if WILDCARD.search(wanted):
            fits = re.compile(rf"(?!\.){fnmatch.translate(wanted)}").match
            shown = [place for place in shown if fits(names[place])]
        elif part := wanted.lower():
            shown = [place for place in shown if part in names[place].lower()]
        model.beginResetModel()
        model.contents, model.shown = contents, shown
        model.endResetModel()
        self.scrollToTop()

    @property
    def count(self) -> int:
        return len(self._model.shown)

    def shown(self) -> list[Entry]:
        return [self._model.contents.entries[place] for place in self._model.shown]

    def selected(self) -> list[Entry]:
        rows: set[int] = set()
        for span in self.selectionModel().selection():  # type: ignore[attr-defined]
            rows.update(range(span.top(), span.bottom() + 1))
        entries, shown = self._model.contents.entries, self._model.shown
        return [entries[shown[row]] for row in sorted(rows)]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit()
        elif event.key() == Qt.Key.Key_Backspace:
            self.left.emit()
        elif event.key() == Qt.Key.Key_Down and not self.selectionModel().hasSelection():
            self.selectRow(0)
        else:
            super().keyPressEvent(event)
