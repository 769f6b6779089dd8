"""The three columns of the window, and how their sizes are remembered."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from viewer.ui.sidebar.feature_tree import FeatureTree
from viewer.ui.sidebar.file_tree import ShardTree

USUAL_WIDTHS = [265, 555, 460]


class Slot(QWidget):
    """Holds the place of a widget that is replaced, or built late."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def put(self, widget: QWidget) -> None:
        if (item := self._layout.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        self._layout.addWidget(widget)


class Workspace(QSplitter):
    def __init__(self, widths: list[int]) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self.features, self.files = FeatureTree(), ShardTree()
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.features, "Features")
        self.tabs.addTab(self.files, "Files")
        self.browser_slot, self.preview_slot = Slot(), Slot()
        self.side = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for column, top in ((self.side, self.tabs), (self.middle, self.browser_slot)):
            column.addWidget(top)
            column.setStretchFactor(0, 1)
        for place, part in enumerate((self.side, self.middle, self.preview_slot)):
            self.addWidget(part)
            self.setStretchFactor(place, int(place > 0))
        sound = len(widths) == 3 and all(type(one) is int and 0 < one < 1 << 15 for one in widths)
        self.setSizes(widths if sound else USUAL_WIDTHS)

    def reset(self) -> None:
        self.setSizes(USUAL_WIDTHS)

    def show_tab(self, place: int) -> None:
        self.tabs.setCurrentIndex(place)
        (self.features.tree, self.files)[place].setFocus()
