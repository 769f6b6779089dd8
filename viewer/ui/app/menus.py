"""Builds the menu bar from the catalogue, and keeps its actions in step with the session."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu

from viewer.ui.app.catalogue import MENUS, MenuItem
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings
from viewer.ui.widgets import keys, theme

# On a Mac these move to the application's menu. Qt would guess the others' roles from their words.
_ROLES = {"about": QAction.MenuRole.AboutRole, "quit": QAction.MenuRole.QuitRole}


class Menus(QObject):
    """`call` takes a handler and its arguments."""

    def __init__(self, window: QMainWindow, call: Callable[..., object]) -> None:
        super().__init__(window)
        self._call = call
        self._session: Session | None = None
        self._items = [item for groups in MENUS.values() for group in groups for item in group]
        self.by_title: dict[str, QMenu] = {}
        self.actions: dict[str, QAction] = {}
        for title, groups in MENUS.items():
            menu = self.by_title[title.replace("&", "")] = window.menuBar().addMenu(title)
            for group in groups:
                menu.addSeparator()  # Qt hides the one at the top
                for item in group:
                    self.actions[item.name] = self._add(menu, item)
        if keys.ON_MAC:
            self._add_window_menu(window)

    def _add_window_menu(self, window: QMainWindow) -> None:
        """Every Mac application has these keys, and Qt does not supply them."""
        menu = QMenu("Window", window.menuBar())
        menu.addAction("Minimize", QKeySequence("Ctrl+M"), window.showMinimized)
        menu.addAction("Close", QKeySequence("Ctrl+W"), window.close)
        window.menuBar().insertMenu(self.by_title["Help"].menuAction(), menu)

    def attach(self, session: Session) -> None:
        self._session = session
        for item in self._items:
            self.actions[item.name].setEnabled(True)
            self.actions[item.name].setChecked(False)
        for signal in (session.view_changed, session.focus_changed, session.progressed):
            signal.connect(self._show_state)
        self._show_state()

    def _add(self, menu: QMenu, item: MenuItem) -> QAction:
        if item.submenu:
            below = menu.addMenu(item.text)
            below.setObjectName(item.name)
            below.aboutToShow.connect(partial(self._fill, below, item))
            action = below.menuAction()
        else:
            # PySide takes an action that a menu made for deleted once a button that showed it is.
            action = QAction(item.text, self)
            menu.addAction(action)
            action.triggered.connect(lambda: self._trigger(item))
        action.setShortcuts(keys.shortcuts(item.keys))
        action.setMenuRole(_ROLES.get(item.name, QAction.MenuRole.NoRole))
        action.setCheckable(item.switch or item.checked is not None)
        action.setEnabled(not item.needs_data)
        if item.icon:
            action.setIcon(theme.icon(item.icon))
            action.setIconVisibleInMenu(not action.isCheckable())
        return action

    def _fill(self, menu: QMenu, item: MenuItem) -> None:
        menu.clear()
        self._call(item.handler, menu, *item.arguments)

    def _trigger(self, item: MenuItem) -> None:
        self._call(item.handler, *item.arguments)
        self._show_state()  # Qt has turned the tick over, whatever came of it

    def _show_state(self) -> None:
        if session := self._session:
            for item in self._items:
                if item.enabled:
                    self.actions[item.name].setEnabled(bool(item.enabled(session)))
                if item.checked:
                    self.actions[item.name].setChecked(bool(item.checked(session)))


class Themes(QObject):
    def __init__(self, parent: QObject, settings: Settings) -> None:
        super().__init__(parent)
        self._settings, self._group = settings, QActionGroup(self)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def fill(self, menu: QMenu) -> None:
        for name in theme.THEMES:
            action = menu.addAction(f"&{name.title()}", partial(self._choose, name))
            self._group.addAction(action).setCheckable(True)
            action.setChecked(name == theme.chosen())

    def _choose(self, name: str) -> None:
        self._settings.set("theme", name)
        theme.apply_theme(name)

    def _follow_system(self) -> None:
        if theme.chosen() == "system":
            theme.apply_theme("system")
