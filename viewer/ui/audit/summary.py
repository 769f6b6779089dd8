"""The lines of an audit, each of which leads to its records."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem

from viewer.core.formatting import counted, printable
from viewer.tasks.audit.lines import ERROR, FINE, WARNING, Line
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import SideTree, tooltip

_ICONS = {ERROR: "error", WARNING: "warning", FINE: "good"}
_LINE = Qt.ItemDataRole.UserRole
_MOST_PARTS = 2000


class SummaryTree(SideTree):
    chosen = Signal(object)  # a line

    def __init__(self) -> None:
        super().__init__("Audit summary")
        self.setUniformRowHeights(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)
        self.itemExpanded.connect(self._fill)

    def show_lines(self, lines: list[Line], notes: list[str]) -> None:
        self.clear()
        for line in lines:
            item = _item(
                line.text, "info" if line.parts and line.level == FINE else _ICONS[line.level]
            )
            item.setData(0, _LINE, line)
            if line.parts:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            self.addTopLevelItem(item)
        for note in notes:
            item = _item(note, "info")
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.addTopLevelItem(item)

    def _fill(self, item: QTreeWidgetItem) -> None:
        parts: list[Line] = [] if item.childCount() else item.data(0, _LINE).parts
        for part in parts[:_MOST_PARTS]:
            child = _item(f"{part.text}: {counted(part.count, 'record')}", None)
            child.setData(0, _LINE, part)
            item.addChild(child)
        if len(parts) > _MOST_PARTS:
            item.addChild(_item(f"and {len(parts) - _MOST_PARTS:,} more", None))

    def _choose(self, item: QTreeWidgetItem) -> None:
        if line := item.data(0, _LINE):
            item.setExpanded(True)
            self.chosen.emit(line)


def _item(text: str, icon: str | None) -> QTreeWidgetItem:
    item = QTreeWidgetItem([printable(text)])
    item.setToolTip(0, tooltip(text))
    if icon:
        item.setIcon(0, theme.icon(icon))
    return item
