"""The bar above the rows: Open, Back and Forward, the filter, table or gallery, and Go to."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton

from viewer.ui.app.workspace import Slot
from viewer.ui.browser.go_to import GoToField
from viewer.ui.widgets import theme


class MainToolBar(QToolBar):
    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__("Main", movable=False, iconSize=QSize(16, 16))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggleViewAction().setVisible(False)
        self.openers = [actions[name] for name in ("open", "open folder", "open location", "demo")]
        self.go_to, self.filter_slot = GoToField(), Slot()
        self.filter_slot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        opening, more = QToolButton(), QMenu(self)
        opening.setText("Open")
        opening.setIcon(theme.icon("folder"))
        more.addActions([*self.openers, actions["recent"]])
        opening.setMenu(more)
        opening.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        opening.setToolButtonStyle(self.toolButtonStyle())
        opening.clicked.connect(actions["open"].trigger)
        self.addWidget(opening)
        self.addSeparator()
        for name in ("back", "forward"):
            arrow, action = QToolButton(), actions[name]
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{name.title()} ({keys})")
            arrow.setDefaultAction(action)
            self.addWidget(arrow)
        self.addWidget(self.filter_slot)
        self.addSeparator()
        self.addActions([actions["table"], actions["gallery"]])
        self.addSeparator()
        self.addWidget(self.go_to)
