"""The dialogs of the Help menu."""

from collections.abc import Sequence

from PySide6 import __version__ as pyside_version
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QMainWindow,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

import viewer
from viewer.core.plugins import registry
from viewer.ui.shell.palette import CommandPalette, menu_actions, plain_title
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tell, tooltip

_ROW_KEYS = (
    ("Rows", "Move; with Shift, select", "↑ ↓ PgUp PgDown Home End"),
    ("Rows", "Previous or next feature; in the gallery, record", "← →"),
)


class HelpPages:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window

    def show_palette(self) -> None:
        CommandPalette(self._window)

    def show_about(self) -> None:
        kernels = "compiled" if registry.kernels_compiled() else "interpreted, so indexing is slow"
        box = tell(
            self._window,
            "About Recordscope",
            f"Recordscope {viewer.__version__}\n\nA viewer for machine-learning record files that "
            f"reads past damage.\n\nMIT licence. Qt for Python {pyside_version} (LGPL). "
            f"Kernels {kernels}.",
        )
        box.setIconPixmap(theme.icon("recordscope").pixmap(64, 64))

    def show_shortcuts(self) -> None:
        lines = [
            (path, plain_title(action.text()).rstrip("…"), keys)
            for path, action in menu_actions(self._window.menuBar())
            if (keys := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        ]
        headings = ("Menu", "Action", "Keys")
        _show_list(self._window, "Keyboard shortcuts", headings, [*_ROW_KEYS, *lines])

    def show_plugins(self) -> None:
        from viewer.core.plugins.plugin_list import inventory
        from viewer.ui.panes.contract import Pane

        registry.plugins(registry.PANES, Pane)
        lines = [(one.kind, one.name, one.title, one.package, one.status) for one in inventory()]
        _show_list(self._window, "Plugins", ("Kind", "Name", "Title", "Package", "Status"), lines)


def _show_list(
    window: QMainWindow, title: str, headings: Sequence[str], lines: Sequence[Sequence[str]]
) -> None:
    dialog = QDialog(window)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    tree = QTreeWidget()
    tree.setRootIsDecorated(False)
    tree.setAlternatingRowColors(True)
    tree.setHeaderLabels(list(headings))
    for line in lines:
        QTreeWidgetItem(tree, list(line)).setToolTip(len(line) - 1, tooltip(line[-1]))
    for column in range(len(headings)):
        tree.resizeColumnToContents(column)
        tree.setColumnWidth(column, tree.columnWidth(column) + 16)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(tree)
    layout.addWidget(buttons)
    dialog.resize(680, 540)
    dialog.open()
