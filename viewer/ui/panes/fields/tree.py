"""A document's tree. A branch is filled when it is opened."""

from itertools import islice
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QTreeWidget, QTreeWidgetItem

from viewer.content.fields.documents import key_text
from viewer.content.fields.outline import Place, node_at, node_text
from viewer.core.formatting import printable
from viewer.ui.widgets import theme

_MOST_CHILDREN, _MOST_REOPENED = 200, 8


class _Branch(QTreeWidgetItem):
    def __init__(self, place: Place, node: Any) -> None:
        name = f"[{place[-1]}]" if type(place[-1]) is int else printable(key_text(place[-1]))
        super().__init__([name[:200], node_text(node)])
        self.place = place
        if type(node) in (dict, list) and node:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            self.setForeground(1, theme.colour("muted"))


class DocumentTree(QTreeWidget):
    """The branches that the user opened stay open from one record to the next."""

    picked = Signal(object)  # a Place

    def __init__(self) -> None:
        super().__init__(columnCount=2)
        self.setAccessibleName("Fields")
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.branches: dict[Place, _Branch] = {}
        self._document: Any = None
        self._opened: dict[Place, None] = {}
        self.itemExpanded.connect(self._note_opened)
        self.itemCollapsed.connect(lambda item: self._opened.pop(item.place, None))
        self.currentItemChanged.connect(self._note_current)

    def show_document(self, document: Any, place: Place) -> None:
        with QSignalBlocker(self):
            if document is not self._document:
                self._document, self.branches = document, {}
                self.clear()
                self._fill(self.invisibleRootItem(), ())
                for opened in list(self._opened)[-_MOST_REOPENED:]:
                    self._open(opened)
            for depth in range(1, len(place)):
                self._open(place[:depth])
            if branch := self.branches.get(place):
                self.setCurrentItem(branch)
        self._fit_names()

    def _fit_names(self) -> None:
        self.setColumnWidth(0, min(self.sizeHintForColumn(0) + 16, max(self.width() // 2, 160)))

    def _open(self, place: Place) -> None:
        if branch := self.branches.get(place):
            self._fill(branch, place)
            branch.setExpanded(True)

    def _fill(self, parent: QTreeWidgetItem, place: Place) -> None:
        node = node_at(self._document, place)[0]
        if parent.childCount() or type(node) not in (dict, list):
            return
        pairs = node.items() if type(node) is dict else enumerate(node)
        made = [_Branch((*place, key), one) for key, one in islice(pairs, _MOST_CHILDREN)]
        self.branches |= {one.place: one for one in made}
        parent.addChildren(made)
        if (more := len(node) - len(made)) > 0:
            QTreeWidgetItem(parent, [f"{more:,} more"]).setDisabled(True)

    def _note_opened(self, item: _Branch) -> None:
        self._opened[item.place] = None
        self._fill(item, item.place)
        self._fit_names()

    def _note_current(self, item: QTreeWidgetItem | None) -> None:
        if isinstance(item, _Branch):
            self.picked.emit(item.place)
