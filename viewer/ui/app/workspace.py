"""The three columns of the window, whose sizes follow the data until the user sets them."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from viewer.ui.preview.proportions import Proportions
from viewer.ui.session.settings import Settings
from viewer.ui.sidebar.feature_tree import FeatureTree
from viewer.ui.sidebar.file_tree import ShardTree

USUAL_WIDTHS = [265, 555, 460]
_SHARES = {Proportions.LARGE: 0.68, Proportions.SMALL: 0.35}  # of the room beside the sidebar
_ROOM_FOR_ALL = 1800
_SHARE_KEY = "preview_shares"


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
    def __init__(self, settings: Settings) -> None:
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
        widths = settings.get("widths", list[int]())
        sound = len(widths) == 3 and all(type(one) is int and 0 < one < 1 << 15 for one in widths)
        self._widths = widths if sound else USUAL_WIDTHS
        self._shares = dict(settings.get(_SHARE_KEY, dict[str, object]()))
        self.proportions = Proportions.USUAL
        self.setSizes(self._widths)
        self.splitterMoved.connect(self._note_drag)

    @property
    def remembered(self) -> dict[str, object]:
        """For the settings."""
        return {"widths": self._widths, _SHARE_KEY: self._shares}

    @property
    def below_rows(self) -> int:
        """The place in the middle column where a bar moves none of the panels."""
        return 1 + max(map(self.middle.indexOf, (self.browser_slot, self.preview_slot)))

    def suit(self, proportions: Proportions) -> None:
        if proportions != self.proportions:
            self.proportions = proportions
            self._lay_out()

    def show_rows_alone(self, alone: bool) -> None:
        for part in (self.side, self.preview_slot):
            part.setVisible(not alone)
        self._lay_out()

    def reset(self) -> None:
        self._widths, self._shares = USUAL_WIDTHS, {}
        self._lay_out()

    def _lay_out(self) -> None:
        side, table, preview = self._widths
        single, room = self.proportions == Proportions.SINGLE, max(self.width() - side, 1)
        if single != (self.count() == 2):
            (self.middle if single else self).insertWidget(1 if single else 2, self.preview_slot)
            self.middle.setStretchFactor(0, int(not single))
        # A scroll area asks for room for several rows.
        row = 5 * self.fontMetrics().height()
        self.browser_slot.setMinimumHeight(row if single else 0)
        if single:
            self.middle.setStretchFactor(1, 1)
            panels = self.middle.sizes()[2:]
            self.middle.setSizes([row, self.height() - row - sum(panels), *panels])
            self.setSizes([side, room])
            return
        share = self._shares.get(self.proportions)
        if not (isinstance(share, float) and 0 < share < 1):
            share = _SHARES.get(self.proportions, preview / (table + preview))
        self.setStretchFactor(2, 1)
        self.setSizes([side, round(room * (1 - share)), round(room * share)])

    def _note_drag(self) -> None:
        side, *others = self.sizes()
        usual = self.proportions == Proportions.USUAL
        self._widths = [side, *(others if usual else self._widths[1:])]
        if self.proportions in _SHARES:
            self._shares[self.proportions] = others[1] / sum(others)

    def show_tab(self, place: int) -> None:
        self.tabs.setCurrentIndex(place)
        (self.features.tree, self.files)[place].setFocus()


class WorkArea(QSplitter):
    """Shows one large panel at a time beside the records.

    In a narrower window, the sidebar and the preview give way to it.
    """

    def __init__(self, pages: QWidget, workspace: Workspace) -> None:
        super().__init__(childrenCollapsible=False)
        self._workspace = workspace
        self._shown: QWidget | None = None
        self.addWidget(pages)

    def add_panel(self, panel: QWidget) -> None:
        panel.hide()
        self.addWidget(panel)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShowToParent and isinstance(watched, QWidget):
            before, self._shown = self._shown, watched
            if before and before is not watched:
                before.hide()
            narrow = self.width() < _ROOM_FOR_ALL
            self._workspace.show_rows_alone(narrow)
            width = round(self.width() * (0.58 if narrow else 0.38))
            self.setSizes([self.width() - width, *[width] * (self.count() - 1)])
        elif event.type() == QEvent.Type.HideToParent and watched is self._shown:
            self._shown = None
            self.refresh()
            self._workspace.show_rows_alone(False)
        return False
