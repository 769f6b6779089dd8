"""The main window, and what it offers to the panels that plug into it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget, QVBoxLayout, QWidget

from viewer.ui.app.context_menus import cell_menu, feature_menu, shard_menu
from viewer.ui.app.menus import Menus
from viewer.ui.app.opener import Opener, Request
from viewer.ui.app.session_notices import SessionNotices
from viewer.ui.app.status import StatusBar
from viewer.ui.app.workspace import Workspace
from viewer.ui.browser.browser import Browser
from viewer.ui.jobs.lane import cancel_lanes, courier, wait_for_workers
from viewer.ui.session.columns import Arrangement
from viewer.ui.session.recent import recent_datasets, title_of_paths
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings
from viewer.ui.widgets import theme
from viewer.ui.widgets.notices import Buttons, Notices

if TYPE_CHECKING:
    from viewer.ui.preview.preview import Preview

_USUAL_SIZE = (1280, 720)
_TITLE_BAR = 36  # its height is unknown until the window is shown
_EXIT_SECONDS = 5
_FIRST_VALUE_WAIT_MS, _PAINT_MS = 200, 15


class Window(QMainWindow):
    """`busy_checks` say whether what is shown is still on its way."""

    session_changed = Signal()
    cell_menu_requested = Signal(object, object, object)  # QMenu, key, feature or None
    feature_menu_requested = Signal(object, object)  # QMenu, feature
    header_clicked = Signal(str)  # a feature, or "_record"

    def __init__(self, settings: Settings, request: Request | None = None) -> None:
        super().__init__()
        self.setWindowTitle("Recordscope")
        self.setAcceptDrops(True)
        self.settings = settings
        self.session: Session | None = None
        self.browser: Browser | None = None
        self.preview: Preview | None = None
        self.initial_filter: str | None = None
        self.busy_checks: list[Callable[[], bool]] = []
        self.opener = Opener(self)
        self.notices, self.status = Notices(), StatusBar(self.opener.check_again)
        self.activity = self.status.activity
        self.workspace = Workspace(settings.get("widths", []))
        self.features = self.workspace.features
        self.menus = Menus(self)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.workspace)
        self._preview_timer = QTimer(self, singleShot=True)
        self._preview_timer.timeout.connect(self._add_preview)
        # Thumbnails and tools wait until a dataset's first value is drawn, but not for a slow one.
        self._rest_timer = QTimer(self, singleShot=True)
        self._rest_timer.timeout.connect(self._start_the_rest)
        self._has_tools = self._closed = False
        self.busy_checks.append(lambda: self.menus.go_to.busy or self.menus.copier.busy)
        self._lay_out()
        self.features.menu_requested.connect(lambda at, name: feature_menu(self, name).popup(at))
        self.workspace.files.menu_requested.connect(lambda at, one: shard_menu(self, one).popup(at))
        courier().unhandled.connect(self.show_error)
        if settings.problem:
            self.notice(settings.problem, kind="warning")
        if request:
            self.opener.open(request)
        else:
            self.show_start_page()

    def _lay_out(self) -> None:
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.notices)
        layout.addWidget(self.pages, 1)
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)
        self.setWindowIcon(theme.icon("recordscope"))
        size = QSize(*_USUAL_SIZE)
        if QApplication.platformName() != "offscreen":
            size = size.boundedTo(self.screen().availableSize() - QSize(0, _TITLE_BAR))
        self.resize(size)
        self.restoreGeometry(QByteArray.fromBase64(self.settings.get("geometry", "").encode()))

    @property
    def busy(self) -> bool:
        if self.opener.busy or self._preview_timer.isActive() or self._rest_timer.isActive():
            return True
        if self.session is None or self.browser is None:
            return False
        own = self.session.busy or self.browser.busy or self.features.rows.busy
        return (
            own or not self.preview or self.preview.busy or any(one() for one in self.busy_checks)
        )

    def add_action(
        self,
        menu: str,
        text: str,
        slot: Callable[[], object],
        shortcut: str | QKeySequence.StandardKey | None = None,
    ) -> QAction:
        """To the menu File, Edit, View, Go, Data or Tools."""
        return self.menus.add(menu, text, slot, shortcut)

    def add_bottom_panel(self, widget: QWidget, title: str) -> None:
        widget.setAccessibleName(title)
        self.workspace.middle.addWidget(widget)

    def add_side_panel(self, widget: QWidget) -> None:
        self.workspace.side.addWidget(widget)

    def add_filter_bar(self, widget: QWidget) -> None:
        self.menus.filter_slot.put(widget)

    def set_sort_indicator(self, feature: str | None, descending: bool = False) -> None:
        if self.browser:
            for header in (self.browser.table.header, self.browser.table.corner):
                header.show_sorted(feature, descending)

    def notice(self, text: str, buttons: Buttons = (), kind: str = "info", topic: str = "") -> None:
        """`kind` is info, good, warning or error."""
        self.notices.add(text, buttons, kind, topic)

    def show_error(self, text: str) -> None:
        self.notice(text, kind="error", topic="error")

    def say(self, text: str) -> None:
        self.status.say(text)

    def reopen(self, **options: Any) -> None:
        """Open the dataset again at the same place, with some of its `Options` changed."""
        if self.session:
            self.opener.reload(replace(self.session.dataset.options, **options))

    def focus_rows(self) -> None:
        if self.browser:
            self.browser.view.setFocus()

    def show_start_page(self) -> None:
        if self.session is None and self.pages.count() == 1:
            from viewer.ui.app.start_page import StartPage

            page = StartPage(self.menus.openers, recent_datasets(self.settings))
            page.recent_chosen.connect(self.opener.open_paths)
            self.pages.setCurrentIndex(self.pages.addWidget(page))
            self.menus.toolbar.hide()

    def show_session(self, session: Session, arrangement: Arrangement) -> None:
        self.activity.cancel_all()
        self.notices.clear()
        old, self.session = self.session, session
        if old and self.browser:
            old.close()
            cancel_lanes(self.browser)
        browser = self.browser = Browser(session, self.settings, arrangement)
        browser.table.thumbnails.pause()
        if self.preview:
            self._rest_timer.start(_FIRST_VALUE_WAIT_MS)
        browser.table.header_clicked.connect(self.header_clicked)
        browser.gallery.activated.connect(self.menus.table.trigger)
        for view in (browser.table, browser.gallery):
            view.menu_requested.connect(self._show_cell_menu)
            view.painted.connect(self._note_paint)
        self.workspace.browser_slot.put(browser)
        self.features.attach(session, browser.columns)
        self.workspace.files.attach(session, browser.problems)
        self.status.attach(session)
        self.menus.attach(session)
        SessionNotices(self, session)
        self.setWindowTitle(f"{title_of_paths(session.dataset.paths)} – Recordscope")
        self.pages.setCurrentWidget(self.workspace)
        browser.show_gallery(self.menus.gallery.isChecked())
        self.session_changed.emit()
        if old:
            old.deleteLater()

    def _note_paint(self) -> None:
        # The panes import much, so they wait until the first rows are drawn.
        if self.preview is None and self.browser and not self.browser.view.cells.busy:
            self._preview_timer.start()

    def _add_preview(self) -> None:
        if self.preview is None and not self._closed:
            from viewer.ui.preview.preview import Preview

            self.preview = Preview(self)
            self.workspace.preview_slot.put(self.preview)
            self._rest_timer.start(_FIRST_VALUE_WAIT_MS)
            for drawn in (self.preview.shown, self.preview.still.painted):
                drawn.connect(self._hasten_the_rest)

    def _hasten_the_rest(self) -> None:
        if self._rest_timer.isActive() and self.session and self.session.record is not None:
            self._rest_timer.start(_PAINT_MS)

    def _start_the_rest(self) -> None:
        if self._closed or self.browser is None:
            return
        self.browser.table.thumbnails.resume()
        if not self._has_tools:
            from viewer.ui.app.data_menu import QueryTools
            from viewer.ui.problems.controller import Problems

            self._has_tools = True
            Problems(self)
            QueryTools(self)

    def _show_cell_menu(self, point: QPoint, key: int, feature: str | None) -> None:
        cell_menu(self, key, feature).popup(point)

    def new_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls():
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the source
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.opener.open_paths([url.toLocalFile() or url.toString() for url in urls])
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self._remember_layout()
            self.hide()
            self.activity.cancel_all()
            if self.session:
                self.session.close()
            cancel_lanes(self)
            wait_for_workers(_EXIT_SECONDS)
        event.accept()

    def _remember_layout(self) -> None:
        layout: dict[str, object] = {"geometry": self.saveGeometry().toBase64().toStdString()}
        if self.browser:
            layout["widths"] = self.workspace.sizes()
            if self.browser.gallery_bar:
                layout["tile_size"] = self.browser.gallery.tile_size
        self.settings.update(layout)
