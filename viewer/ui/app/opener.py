"""Opens and reopens datasets. What is on screen stays until its successor is ready."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMenu

from viewer.content.interpreter import Interpreter
from viewer.content.overrides import SchemaChoice
from viewer.core.errors import ReadError, UsageError, explain
from viewer.core.plugins import registry
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.storage.paths import is_url
from viewer.storage.questions import ask_again
from viewer.ui.jobs.runner import Job, Runner
from viewer.ui.session.columns import FILE_NAME
from viewer.ui.session.indexing import UNASKED_REMOTE_BYTES
from viewer.ui.session.loading import Opened, join_tables, open_with_schemas, take_tokenizer
from viewer.ui.session.session import Session
from viewer.ui.session.view_state import ALL_ROWS, ROW_FIELDS, ColumnLayout, ViewState
from viewer.ui.shell.protocol import Shell
from viewer.ui.views.recent import describe_paths, recent_datasets, remember
from viewer.ui.views.store import ViewStore
from viewer.ui.views.title import title_of_paths
from viewer.ui.widgets.labels import menu_text
from viewer.ui.widgets.questions import Questions
from viewer.workers.events import ignore


@dataclass(slots=True)
class OpenRequest:
    paths: list[str]
    options: Options = field(default_factory=Options)
    view: ViewState | None = None  # None for the one that the dataset was left in
    use_cache: bool = True
    kept: dict[str, object] = field(default_factory=dict)
    schemas: dict[str, SchemaChoice] = field(default_factory=dict)
    demo: str = ""  # its name, in place of paths
    deep: bool = False
    scheduler: str | None = None  # for that deep check
    keeps_panes: bool = False  # the view takes the overview that the dataset was left with
    remark: str | None = None  # a warning to show once it is open


class Opener(QObject):
    """`failure` says why the last request failed."""

    opened = Signal(object)  # a Session, which is yet to begin
    gave_up = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.widget)
        self._shell, self._runner = shell, Runner(self, shell.activity.begin)
        self.failure: str | None = None
        if not shell.settings.read_only:  # nobody watches a window that is saved as a picture
            Questions(shell.widget)

    def open(self, request: OpenRequest) -> None:
        self.remember_view()
        ask_again()
        self._runner.stop()
        self._runner.deleteLater()
        # The last one may be stuck in a network call.
        self._runner, self.failure = Runner(self, self._shell.activity.begin), None
        title = "the demo" if request.demo else title_of_paths(request.paths)
        text = f"{'Checking' if request.deep else 'Opening'} {title}"
        restoring = not self._shell.settings.read_only
        job = Job(text, lambda _: _open(request, restoring), partial(self._show, request))
        job.on_error, job.on_cancel = partial(self._fail, request), self.gave_up.emit
        self._runner.start(job)

    def remember_view(self) -> None:
        session = self._shell.session
        if session and not self._shell.settings.read_only and _as_usual(session.interpreter):
            with suppress(UsageError):  # the user was told on opening, or the folder is read-only
                ViewStore(session.dataset.paths).set_last(session.view)

    def fill_recent(self, menu: QMenu) -> None:
        settings = self._shell.settings
        for paths in recent_datasets(settings):
            menu.addAction(menu_text(describe_paths(paths)), partial(self.open_paths, paths))
        menu.addSeparator()
        clear = menu.addAction("Clear List", lambda: settings.set("recent", []))
        clear.setEnabled(bool(recent_datasets(settings)))

    def open_paths(self, paths: Sequence[str]) -> None:
        if paths:
            self.open(OpenRequest(list(paths)))

    def open_demo(self, name: str = "scenes") -> None:
        self.open(OpenRequest([], demo=name))

    def fill_demos(self, menu: QMenu) -> None:
        menu.addAction("Robot &Episodes", partial(self.open_demo, "episodes"))
        menu.addAction("Text as &Tokens", partial(self.open_demo, "tokens"))
        menu.addAction("&Weather Maps", partial(self.open_demo, "weather"))

    def reload(self, options: Options | None = None, use_cache: bool = True) -> None:
        session = self._shell.session
        if session is None:
            return
        before, view = session.dataset.options, session.view
        options = options or replace(before, joins=view.joins)
        view = replace(view, joins=options.joins)
        if not options.same_rows_as(before):
            view = replace(view, place=None)
        if (options.payload, options.payload_settings) != (
            before.payload,
            before.payload_settings,
        ) or options.raw != before.raw:
            # The features are others.
            view = replace(view, feature=None, whole=False, columns=ColumnLayout(), panes=())
        self.open(OpenRequest(session.dataset.paths, options, view, use_cache, session.kept))

    def ask_for_files(self) -> None:
        dialog = self._file_dialog("Open record files", QFileDialog.FileMode.ExistingFiles)
        # Content tells the format, so any name must be choosable, and that filter comes first.
        kinds = [
            f"{plugin.title or plugin.name} ({' '.join(f'*{end}*' for end in plugin.extensions)})"
            for plugin in registry.file_formats()
            if plugin.extensions
        ]
        dialog.setNameFilters(["All files (*)", *kinds])
        dialog.open()

    def ask_for_folder(self) -> None:
        self._file_dialog("Open a folder of shards", QFileDialog.FileMode.Directory).open()

    def ask_for_location(self) -> None:
        from viewer.ui.location.dialog import LocationDialog

        dialog = LocationDialog(self._shell.widget, self._shell.settings)
        dialog.chosen.connect(self.open_paths)
        dialog.open()

    def _file_dialog(self, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
        local = (one[0] for one in recent_datasets(self._shell.settings) if not is_url(one[0]))
        dialog = QFileDialog(self._shell.widget, title, os.path.dirname(next(local, "")))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(self.open_paths)
        return dialog

    def _fail(self, request: OpenRequest, error: Exception) -> None:
        self.gave_up.emit()
        self.failure = explain(error)
        again = [("Try again", partial(self.open, request))] if isinstance(error, ReadError) else []
        self._shell.notice(self.failure, again, "error", topic="error")

    def _show(self, request: OpenRequest, found: tuple[Opened, ViewState]) -> None:
        shell, (opened, view) = self._shell, found
        session = Session(shell.widget, opened, view, shell.activity.begin, request.use_cache)
        session.kept = request.kept
        session.watch(self.reload, "joins")
        self.opened.emit(session)
        if request.remark:
            shell.notice(request.remark, kind="warning")
        if request.view is None and view.differs(ViewState(), *ROW_FIELDS):
            everything = ("Show All Records", lambda: session.change(**ALL_ROWS))
            shell.notice(
                "These are the rows that you last had in view.", [everything], topic="left"
            )
            session.watch(partial(shell.dismiss, "left"), *ROW_FIELDS)
        if not request.demo:
            remember(shell.settings, opened.dataset.paths)


def _as_usual(interpreter: Interpreter) -> bool:
    """As it opens unasked. Other options give records or features that the last view misfits."""
    options, usual = interpreter.dataset.options, interpreter.choices.now.schemas.get("")
    same_rows = options.same_rows_as(Options(raw=options.raw and interpreter.choices.now.raw))
    if usual is None:
        return options.payload is None and same_rows
    from viewer.content.proto.choice import schemas_in

    return schemas_in(options).get("") == usual and same_rows


def _last_view(dataset: ShardSet) -> ViewState:
    view = ViewStore(dataset.paths).last()
    if dataset.remote and dataset.size > UNASKED_REMOTE_BYTES:  # finding its rows is a download
        return replace(view, **ALL_ROWS, place=None)
    return view


def _open(request: OpenRequest, restoring: bool) -> tuple[Opened, ViewState]:
    paths = request.paths
    if request.demo:
        from viewer.demo.writer import demo_folder

        paths = [str(demo_folder(request.demo))]
    opened = open_with_schemas(paths, request.options, request.use_cache, request.schemas)
    take_tokenizer(opened)
    # Before any row is shown, since the filter may ask for its findings.
    if request.deep and request.scheduler:
        from viewer.tasks.on_cluster import check_on_cluster, scan_on_cluster

        scan_on_cluster(request.scheduler, opened.dataset, ignore)
        check_on_cluster(request.scheduler, opened.dataset, ignore)
    elif request.deep:
        from viewer.dataset.placement import pool_for
        from viewer.tasks.check.run import DeepCheck

        opened.dataset.index()
        with pool_for(opened.dataset.shards) as pool:
            DeepCheck(opened.dataset).run(pool)
    view = _first_view(request, opened, restoring)
    samples = sum(one.file_count for one in opened.dataset.shards if one.spec.whole) > 1
    if samples and view.columns == ColumnLayout():  # nothing else tells their rows apart
        view = replace(view, columns=ColumnLayout(added=(FILE_NAME,)))
    if joins := request.options.joins or view.joins:
        reasons = join_tables(opened, joins)
        request.remark = " ".join(filter(None, [request.remark, *reasons]))
    return opened, replace(view, joins=opened.dataset.options.joins)


def _first_view(request: OpenRequest, opened: Opened, restoring: bool) -> ViewState:
    asked = request.view
    if (asked is None or request.keeps_panes) and restoring and _as_usual(opened.interpreter):
        try:
            last = _last_view(opened.dataset)
            return last if asked is None else replace(asked, panes=last.panes)
        except UsageError as error:
            request.remark = str(error)
    return asked or ViewState()
