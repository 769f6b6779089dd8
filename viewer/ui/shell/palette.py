"""Finds any action of the menus by a few of its letters."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QMainWindow,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from viewer.ui.widgets import theme

_Key = Qt.Key
_STEPS = (_Key.Key_Up, _Key.Key_Down, _Key.Key_PageUp, _Key.Key_PageDown)


def plain_title(text: str) -> str:
    return "&".join(part.replace("&", "") for part in text.split("&&"))


def menu_actions(holder: QWidget, path: tuple[str, ...] = ()) -> Iterator[tuple[str, QAction]]:
    """Each action of a menu bar, with the titles of the menus above it."""
    children = holder.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly)
    below = {menu.menuAction(): menu for menu in children}
    for action in holder.actions():
        if menu := below.get(action):
            if action.isEnabled():
                menu.aboutToShow.emit()  # some are filled only then
                yield from menu_actions(menu, (*path, plain_title(menu.title())))
        elif action.text() and action.isVisible():
            yield " › ".join(path), action


class CommandPalette(QFrame):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self._actions = list(menu_actions(window.menuBar()))
        self._listed: list[QAction] = []
        self.field = QLineEdit(placeholderText="Type a few letters of a command")
        self.list = QTreeWidget(columnCount=3)
        self.list.setRootIsDecorated(False)
        self.list.setHeaderHidden(True)
        self.list.setFocusProxy(self.field)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        layout = QVBoxLayout(self)
        layout.addWidget(self.field)
        layout.addWidget(self.list)
        self.field.installEventFilter(self)
        self.field.textChanged.connect(self._fill)
        self.field.returnPressed.connect(self._trigger)
        self.list.clicked.connect(self._trigger)
        self._fill("")
        self.resize(min(620, window.width()), min(380, window.height()))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 56)))
        self.show()
        self.field.setFocus()

    def _fill(self, typed: str) -> None:
        """What can be done comes first, and of that what has the words in its own name."""
        words, ranked = typed.casefold().split(), []
        for path, action in self._actions:
            name = plain_title(action.text()).casefold()
            if all(word in f"{name} {path.casefold()}" for word in words):
                inside = sum(f" {word}" not in f" {name}" for word in words)
                rank = (not action.isEnabled(), inside, not name.startswith(" ".join(words)))
                ranked.append((rank, path, action))
        ranked.sort(key=lambda one: one[0])
        self._listed = [action for _, _, action in ranked]
        self.list.clear()
        for _, path, action in ranked:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            title = plain_title(action.text()) + "  ✓" * action.isChecked()
            item = QTreeWidgetItem(self.list, [title, path, keys])
            item.setSizeHint(0, QSize(0, self.fontMetrics().height() + 8))
            item.setDisabled(not action.isEnabled())
            for column in (1, 2):
                item.setForeground(column, theme.colour("muted"))
        self.list.setCurrentIndex(self.list.model().index(0, 0))

    def _trigger(self) -> None:
        row = self.list.currentIndex().row()
        if 0 <= row < len(self._listed) and (action := self._listed[row]).isEnabled():
            self.close()
            action.trigger()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = event.type() == QEvent.Type.KeyPress
        if pressed and isinstance(event, QKeyEvent) and event.key() in _STEPS:
            QApplication.sendEvent(self.list, event)
            return True
        return False
