"""The attributes of the current record's file."""

from itertools import islice

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMessageBox, QTreeWidgetItem

from viewer.core.formatting import printable
from viewer.dataset.shard import Shard
from viewer.ui.session.session import Session
from viewer.ui.widgets.labels import SideTree, tell, tooltip

_LISTED, _SEEN = 2000, 7  # lines
_LINE, _WHOLE = 200, 1500  # characters
_TEXT = Qt.ItemDataRole.UserRole


class AttributeTree(SideTree):
    def __init__(self, session: Session) -> None:
        super().__init__("Attributes")
        self._session = session
        self._shard: Shard | None = None
        self._lines = 0
        self.setHeaderHidden(False)
        self.setHeaderLabel("Attributes")
        self.setRootIsDecorated(False)
        self.itemActivated.connect(self._show_whole)
        session.focus_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        shard = self._session.shard
        if shard is None or shard is self._shard:
            return
        self._shard = shard
        self.clear()
        for path, values in islice(shard.table.attributes.items(), _LISTED):
            parent = QTreeWidgetItem(self, [printable(path)]) if path else self.invisibleRootItem()
            for name, text in islice(values.items(), _LISTED):
                item = QTreeWidgetItem(parent, [printable(f"{name}: {text[:_LINE]}")])
                whole = "\n".join(map(printable, f"{name}: {text}".splitlines()))
                item.setToolTip(0, tooltip(whole))
                item.setData(0, _TEXT, whole)
        self.expandAll()
        self._lines = sum(len(one) + bool(path) for path, one in shard.table.attributes.items())

    def sizeHint(self) -> QSize:
        rows = min(self._lines, _SEEN) * self.sizeHintForRow(0)
        return QSize(200, self.header().sizeHint().height() + rows + 6)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.header().sizeHint().height())

    def _show_whole(self, item: QTreeWidgetItem) -> None:
        if text := item.data(0, _TEXT):
            box: QMessageBox = tell(self, "Attribute", text[:_WHOLE])
            box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            if len(text) > _WHOLE:
                box.setDetailedText(text)
