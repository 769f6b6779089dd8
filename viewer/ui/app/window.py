"""The main window: the shell that the features plug into."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget, QVBoxLayout, QWidget

from viewer.ui.app import catalogue
from viewer.ui.app.menus import Menus, Themes
from viewer.ui.app.opener import Opener, OpenRequest
from viewer.ui.app.status import StatusBar
from viewer.ui.app.toolbar import MainToolBar
from viewer.ui.app.workspace import WorkArea, Workspace
from viewer.ui.browser.browser import Browser
from viewer.ui.jobs.lane import courier, wait_for_workers
from viewer.ui.jobs.pending import Delay, pending_jobs
from viewer.ui.jobs.runner import Job, Runner, stop_jobs
from viewer.ui.preview.preview import Preview
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings
from viewer.ui.shell.protocol import Area, C
from viewer.ui.views.recent import recent_datasets
from viewer.ui.views.title import title_of_paths
from viewer.ui.widgets import theme
from viewer.ui.widgets.notices import Buttons, Notices

if TYPE_CHECKING:
    from viewer.ui.app.help_pages import HelpPages
    from viewer.ui.app.scheduler import Scheduling

_USUAL_SIZE = (1280, 720)
_TITLE_BAR = 36  # its height is unknown until the window is shown
_EXIT_SECONDS = 5
_RETRACING = {Qt.MouseButton.BackButton: "back", Qt.MouseButton.ForwardButton: "forward"}


class Window(QMainWindow):
    """It is the `Shell`, whose protocol describes the methods."""

    session_changed = Signal()

    def __init__(self, settings: Settings, request: OpenRequest | None = None) -> None:
        super().__init__()
        self.setWindowTitle("Recordscope")
        self.setAcceptDrops(True)
        self.settings = settings
        self.session: Session | None = None
        self.browser: Browser | None = None
        self._controllers: dict[type, Any] = {}
        self._panels: list[QWidget] = []
        self._complete = self._closed = False
        self._completion = Delay(self, self._add_the_rest)
        self.notices, self.status = (
            Notices(),
            StatusBar(self.rescan),
        )
        self.activity = self.status.activity
        self.opener = Opener(self)
        self.opener.opened.connect(self._show_session)
        self.opener.gave_up.connect(self._show_start_page)
        if request:
            self.opener.open(request)
        self.workspace = Workspace(settings)
        self.features = self.workspace.features
        self.menus, self.themes = Menus(self, self.call), Themes(self, settings)
        self.toolbar = MainToolBar(self.menus.actions)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.workspace)
        self.preview = Preview(self)
        self.workspace.preview_slot.put(self.preview)
        self._lay_out()
        self._connect()
        if settings.problem:
            self.notice(settings.problem, kind="warning")
        if not request:
            self._show_start_page()

    def _connect(self) -> None:
        courier().unhandled.connect(self.show_error)
        self.preview.proportioned.connect(self.workspace.suit)
        self.preview.shown.connect(self._note_picture)
        self.features.menu_requested.connect(partial(self._pop_up, catalogue.COLUMN_MENU))
        self.workspace.files.menu_requested.connect(partial(self._pop_up, catalogue.FILE_MENU))
        go_to = self.toolbar.go_to
        go_to.said.connect(self.say)
        go_to.failed.connect(lambda text: self.notice(text, kind="warning", topic="go to"))
        go_to.arrived.connect(lambda: self.dismiss("go to"))
        go_to.arrived.connect(self.focus_rows)
        for action in map(self.action, ("copy", "select all")):  # panes use these keys too
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            for part in (self.workspace.side, self.workspace.browser_slot):
                part.addAction(action)

    def _lay_out(self) -> None:
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.notices)
        self._stage = WorkArea(self.pages, self.workspace)
        layout.addWidget(self._stage, 1)
        self.setCentralWidget(centre)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setWindowIcon(theme.icon("recordscope"))
        size = QSize(*_USUAL_SIZE)
        if QApplication.platformName() != "offscreen":
            size = size.boundedTo(self.screen().availableSize() - QSize(0, _TITLE_BAR))
        self.resize(size)
        self.restoreGeometry(QByteArray.fromBase64(self.settings.get("geometry", "").encode()))

    @property
    def busy(self) -> bool:
        """Whether something that was asked for is still on its way to the screen."""
        awaited = self.session is not None and (self.session.wanted or not self._complete)
        return bool(awaited) or self.preview.busy or pending_jobs(self) > 0

    @property
    def widget(self) -> QWidget:
        return self

    @cached_property
    def help(self) -> "HelpPages":
        from viewer.ui.app.help_pages import HelpPages

        return HelpPages(self)

    @cached_property
    def scheduling(self) -> "Scheduling":
        from viewer.ui.app.scheduler import Scheduling

        return Scheduling(self, self.status.cluster)

    def notice(self, text: str, buttons: Buttons = (), kind: str = "info", topic: str = "") -> None:
        self.notices.add(text, buttons, kind, topic)

    def dismiss(self, topic: str) -> None:
        self.notices.remove(topic)

    def show_error(self, text: str) -> None:
        self.notice(text, kind="error", topic="error")

    def say(self, text: str) -> None:
        self.status.say(text)

    def copy_text(self, text: str, what: str) -> None:
        QApplication.clipboard().setText(text)
        self.say(f"Copied {what}")

    def run(self, job: Job) -> Runner:
        runner = self.session.new_runner() if self.session else Runner(self, self.activity.begin)
        runner.ended.connect(runner.deleteLater)
        runner.start(job)
        return runner

    def action(self, name: str) -> QAction:
        return self.menus.actions[name]

    def menu(self, title: str) -> QMenu:
        return self.menus.by_title[title]

    def add_panel(self, widget: QWidget, area: Area) -> None:
        if area == "toolbar":
            self.toolbar.filter_slot.put(widget)
        elif area == "beside":
            self._stage.add_panel(widget)
            self._panels.append(widget)
        else:
            column = self.workspace.side if area == "side" else self.workspace.middle
            column.insertWidget(self.workspace.below_rows if area == "rows" else -1, widget)
            self._panels.append(widget)
            if area != "side":
                widget.addActions(self.workspace.browser_slot.actions())

    def controller(self, kind: type[C]) -> C:
        if kind not in self._controllers:
            build: Any = kind
            self._controllers[kind] = build(self.session, self)
        made: C = self._controllers[kind]
        return made

    def focus_rows(self) -> None:
        if self.browser:
            self.browser.focus()

    def open_paths(self, paths: Sequence[str]) -> None:
        self.opener.open_paths(paths)

    def open_from_system(self, paths: Sequence[str]) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.open_paths(paths)

    def reopen(self, **options: Any) -> None:
        if self.session:
            self.opener.reload(replace(self.session.dataset.options, **options))

    def rescan(self) -> None:
        self.opener.reload(use_cache=False)

    def cancel_newest(self) -> None:
        """The newest work if there is any, else the newest notice."""
        if tasks := self.activity.tasks:
            tasks[-1].cancel()
        else:
            self.notices.remove_newest()
            self.focus_rows()

    def resolve(self, handler: str) -> Any:
        """What the catalogue means by a handler."""
        module, _, path = handler.partition(":")
        if not module:
            return attrgetter(path)(self)
        name, _, method = path.partition(".")
        made = self.controller(getattr(import_module(f"viewer.ui.{module}"), name))
        return attrgetter(method)(made) if method else made

    def call(self, handler: str, *arguments: object) -> object:
        return self.resolve(handler)(*arguments)

    def context_menu(self, hooks: Sequence[str], *subject: object) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for hook in hooks:
            self.call(hook, menu, *subject)
            menu.addSeparator()
        return menu

    def _pop_up(self, hooks: Sequence[str], point: QPoint, *subject: object) -> None:
        self.context_menu(hooks, *subject).popup(point)

    def _show_start_page(self) -> None:
        if self.session is None and self.pages.count() == 1:
            from viewer.ui.app.start_page import StartPage

            page = StartPage(self.toolbar.openers, recent_datasets(self.settings))
            page.recent_chosen.connect(self.open_paths)
            self.pages.setCurrentIndex(self.pages.addWidget(page))
            self.toolbar.hide()

    def _show_session(self, session: Session) -> None:
        old = self.session
        self._close_session()
        self.notices.clear()
        self.session, self._complete = session, False
        browser = self.browser = Browser(session, self.settings)
        browser.table.header_clicked.connect(partial(self.call, catalogue.HEADER_CLICK))
        browser.table.header.menu_requested.connect(partial(self._pop_up, catalogue.COLUMN_MENU))
        for view in (browser.table, browser.gallery):
            view.menu_requested.connect(partial(self._pop_up, catalogue.ROW_MENU))
        self.workspace.browser_slot.put(browser)
        for part in (self.features, self.workspace.files, self.status, self.menus):
            part.attach(session)
        self.toolbar.go_to.attach(session)
        self.toolbar.show()
        first = next((shard.name for shard in session.dataset.shards), "")
        self.setWindowTitle(f"{title_of_paths(session.dataset.paths, first)} – Recordscope")
        self.pages.setCurrentWidget(self.workspace)
        for handler in catalogue.AT_OPENING:
            self.resolve(handler)
        self.session_changed.emit()
        self.focus_rows()
        session.begin()
        self._note_picture()
        if old:
            old.deleteLater()

    def _note_picture(self) -> None:
        """The other panels wait for the first value, unless there is no row to give one."""
        session = self.session
        awaited = session and len(session.rows) and session.record is None and not session.failure
        if session and not (self._complete or awaited):
            self._completion.start()

    def _add_the_rest(self) -> None:
        if not (self._closed or self._complete):
            self.repaint()  # the picture first
            self._complete = True
            for handler in catalogue.AFTER_FIRST_PICTURE:
                self.resolve(handler)
            if self.session and self.session.view.joins:
                self.call(catalogue.AFTER_JOINING)
            self.features.show_sql_names()

    def _close_session(self) -> None:
        self._completion.stop()
        self.opener.remember_view()
        if self.session and self.browser:
            self.session.close()
            for part in (self.browser, *self._panels):
                stop_jobs(part)
            if self.browser.gallery_bar:
                self.settings.set("tile_size", self.browser.gallery.tile_size)
        self.activity.cancel_all()
        for panel in self._panels:
            panel.hide()
            panel.setParent(None)
            panel.deleteLater()
        self._panels, self._controllers = [], {}

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in _RETRACING:
            self.action(_RETRACING[event.button()]).trigger()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls():
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the source
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        paths = [url.toLocalFile() or url.toString() for url in urls]
        if not (self.session and any(self.call(hook, paths) for hook in catalogue.DROPS)):
            self.open_paths(paths)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self._remember_layout()
            self.hide()
            self._close_session()
            stop_jobs(self)
            wait_for_workers(_EXIT_SECONDS)
        event.accept()

    def _remember_layout(self) -> None:
        layout: dict[str, object] = {"geometry": self.saveGeometry().toBase64().toStdString()}
        if self.browser:
            layout |= self.workspace.remembered
        self.settings.update(layout)
