"""The menu bar and the toolbar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QSizePolicy, QToolBar, QToolButton

from viewer.ui.app import help_pages
from viewer.ui.app.reading_menu import ReadingMenu
from viewer.ui.app.workspace import USUAL_WIDTHS, Slot
from viewer.ui.browser.copying import Copier
from viewer.ui.browser.go_to import GoToField
from viewer.ui.session.recent import describe_paths, recent_datasets
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import menu_text

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

_Key = QKeySequence.StandardKey
_TITLES = ("&File", "&Edit", "&View", "&Go", "&Data", "&Tools", "&Help")


class Menus(QObject):
    """Panels add their actions later; `_ends` keeps those above each menu's closing group."""

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self.copier = window, Copier(window)
        self.by_name = {title[1:]: window.menuBar().addMenu(title) for title in _TITLES}
        self.by_name["Data"].setEnabled(False)  # empty until a dataset is open
        self._ends: dict[str, QAction] = {}
        self._need_data: list[QAction] = []
        self.go_to, self.filter_slot = GoToField(), Slot()
        self._add_file()
        self._add_edit()
        self._add_view()
        self._add_go()
        self.reading = ReadingMenu(window, self)
        self.add(
            "Help", "&Keyboard Shortcuts", lambda: help_pages.show_shortcuts(window), "F1", False
        )
        self.add("Help", "&Plugins", lambda: help_pages.show_plugins(window), None, False)
        self.add("Help", "&About Recordscope", lambda: help_pages.show_about(window), None, False)
        self.toolbar = self._add_toolbar()
        self.go_to.said.connect(window.say)
        self.go_to.failed.connect(lambda text: window.notice(text, kind="warning", topic="go to"))
        self.go_to.arrived.connect(lambda: window.notices.remove("go to"))
        self.go_to.arrived.connect(window.focus_rows)

    def add(
        self,
        menu: str,
        text: str,
        slot: Callable[[], object],
        shortcut: str | _Key | None = None,
        needs_data: bool = True,
    ) -> QAction:
        action = QAction(text, self._window)
        action.triggered.connect(lambda: slot())
        if shortcut is not None:
            action.setShortcut(QKeySequence(shortcut))
        if needs_data and self._window.session is None:
            action.setEnabled(False)
            self._need_data.append(action)
        name = menu.replace("&", "")
        if name in self._ends:
            self.by_name[name].insertAction(self._ends[name], action)
        else:
            self.by_name[name].addAction(action)
        return action

    def attach(self, session: Session) -> None:
        while self._need_data:
            self._need_data.pop().setEnabled(True)
        self.by_name["Data"].setEnabled(True)
        self.go_to.attach(session)
        self.reading.attach(session)
        self.toolbar.show()
        session.focus_changed.connect(self._show_whole)

    def _add_file(self) -> None:
        window, opener, menu = self._window, self._window.opener, self.by_name["File"]
        self.openers = [
            self.add("File", "&Open File…", opener.ask_for_files, _Key.Open, False),
            self.add("File", "Open &Folder…", opener.ask_for_folder, "Ctrl+Shift+O", False),
            self.add("File", "Open &URL…", opener.ask_for_url, "Ctrl+L", False),
            self.add("File", "Open &Demo", opener.open_demo, None, False),
        ]
        for action, name in zip(self.openers, ("file", "folder", "link", "gallery"), strict=True):
            action.setIcon(theme.icon(name))
        self.recent = menu.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        self.add("File", "Re&load", window.reopen, "F5")
        menu.addSeparator()
        end = menu.addSeparator()
        self.add("File", "&Quit", window.close, "Ctrl+Q", False)
        self._ends["File"] = end

    def _fill_recent(self) -> None:
        settings = self._window.settings
        self.recent.clear()
        for paths in recent_datasets(settings):
            opening = partial(self._window.opener.open_paths, paths)
            self.recent.addAction(menu_text(describe_paths(paths)), opening)
        self.recent.addSeparator()
        clear = self.recent.addAction("Clear List", lambda: settings.set("recent", []))
        clear.setEnabled(bool(recent_datasets(settings)))

    def _add_edit(self) -> None:
        copier = self.copier
        self.copy_records = self.add(
            "Edit", "&Copy Records as JSON", copier.copy_records, _Key.Copy
        )
        self.add("Edit", "Copy Feature &Name", copier.copy_feature_name)
        self.add("Edit", "Copy File &Path", copier.copy_path)
        end = self.by_name["Edit"].addSeparator()
        select = self.add(
            "Edit", "Select &All Records", self._on_session(Session.select_all), _Key.SelectAll
        )
        workspace = self._window.workspace
        for action in (self.copy_records, select):  # the panes have their own use for these keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            for part in (workspace.side, workspace.middle):
                part.addAction(action)
        self._ends["Edit"] = end

    def _add_view(self) -> None:
        window, menu, views = self._window, self.by_name["View"], QActionGroup(self)
        self.table = self.add("View", "&Table", lambda: self._show_gallery(False), "Ctrl+1")
        self.gallery = self.add("View", "&Gallery", lambda: self._show_gallery(True), "Ctrl+2")
        for action, name in ((self.table, "table"), (self.gallery, "gallery")):
            action.setCheckable(True)
            action.setIcon(theme.icon(name))
            action.setIconVisibleInMenu(False)
            views.addAction(action)
        self.table.setChecked(True)
        self.add("View", "&Larger Tiles", lambda: self._resize_tiles(1), "Ctrl+]")
        self.add("View", "&Smaller Tiles", lambda: self._resize_tiles(-1), "Ctrl+[")
        menu.addSeparator()
        self.add("View", "&Features", lambda: self._show_tab(0), "Ctrl+3")
        self.add("View", "F&iles", lambda: self._show_tab(1), "Ctrl+4")
        self.usual_columns = self.add("View", "Reset &Columns", self._reset_columns)
        whole = self._on_session(lambda one: one.choose_feature(one.feature, not one.whole))
        self.whole = self.add("View", "&Whole Array", whole, "W")
        self.whole.setCheckable(True)
        menu.addSeparator()
        end = menu.addSeparator()
        self._add_themes(menu.addMenu("T&heme"))
        self.add("View", "&Reset Layout", lambda: window.workspace.setSizes(USUAL_WIDTHS))
        self._ends["View"] = end

    def _add_themes(self, menu: QMenu) -> None:
        settings, group = self._window.settings, QActionGroup(self)

        def choose(name: str) -> None:
            settings.set("theme", name)
            theme.apply_theme(name)

        for name in theme.THEMES:
            action = group.addAction(menu.addAction(f"&{name.title()}", partial(choose, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.chosen())
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    def _follow_system_theme(self) -> None:
        if theme.chosen() == "system":
            theme.apply_theme("system")

    def _add_go(self) -> None:
        def step(by: int) -> Callable[[], None]:
            return self._on_session(lambda one: one.move_to((one.position or 0) + by))

        self.add("Go", "&Go to Record or Byte…", self._focus_go_to, "Ctrl+G")
        self.add("Go", "&Next Record", step(1), "J")
        self.add("Go", "&Previous Record", step(-1), "K")
        self.add("Go", "&First Record", step(-(1 << 62)), "Ctrl+Home")
        self.add("Go", "&Last Record", step(1 << 62), "Ctrl+End")
        self.by_name["Go"].addSeparator()

    def _add_toolbar(self) -> QToolBar:
        bar = self._window.addToolBar("Main")
        bar.setMovable(False)
        bar.setIconSize(QSize(16, 16))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.toggleViewAction().setVisible(False)
        opening, more = QToolButton(), QMenu(bar)
        opening.setText("Open")
        opening.setIcon(theme.icon("folder"))
        more.addActions([*self.openers, self.recent.menuAction()])
        opening.setMenu(more)
        opening.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        opening.setToolButtonStyle(bar.toolButtonStyle())
        opening.clicked.connect(self.openers[0].trigger)
        self.filter_slot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(opening)
        bar.addSeparator()
        bar.addWidget(self.filter_slot)
        bar.addSeparator()
        bar.addActions([self.table, self.gallery])
        bar.addSeparator()
        bar.addWidget(self.go_to)
        return bar

    def _on_session(self, act: Callable[[Session], object]) -> Callable[[], None]:
        def run() -> None:
            if self._window.session:
                act(self._window.session)

        return run

    def _show_gallery(self, shown: bool) -> None:
        if self._window.browser:
            self._window.browser.show_gallery(shown)

    def _resize_tiles(self, direction: int) -> None:
        self.gallery.trigger()
        if self._window.browser and (bar := self._window.browser.gallery_bar):
            bar.sizes.setValue(bar.sizes.value() + direction * bar.sizes.pageStep())

    def _show_tab(self, place: int) -> None:
        workspace = self._window.workspace
        workspace.tabs.setCurrentIndex(place)
        (workspace.features.tree, workspace.files)[place].setFocus()

    def _reset_columns(self) -> None:
        if self._window.browser:
            self._window.browser.columns.reset()

    def _show_whole(self) -> None:
        if session := self._window.session:
            self.whole.setEnabled(session.can_show_whole)
            self.whole.setChecked(session.whole)

    def _focus_go_to(self) -> None:
        self.go_to.setFocus()
        self.go_to.selectAll()
