"""Opens and reopens datasets. What is on screen stays until its successor is ready."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

from viewer.core import registry
from viewer.core.errors import ReadError, explain
from viewer.dataset.options import Options
from viewer.dataset.record import split_key
from viewer.storage.paths import is_url
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.columns import Arrangement
from viewer.ui.session.loading import Opened, open_dataset
from viewer.ui.session.recent import recent_datasets, remember, title_of_paths
from viewer.ui.session.session import Place, Session
from viewer.ui.widgets.activity import Task

if TYPE_CHECKING:
    from viewer.ui.app.window import Window


@dataclass(slots=True)
class Request:
    """`scope` has the paths of the files to narrow the view to."""

    paths: list[str]
    options: Options = field(default_factory=Options)
    place: Place | None = None
    feature: str | None = None
    whole: bool = False
    where: str | None = None
    use_cache: bool = True
    scope: frozenset[str] = frozenset()
    arrangement: Arrangement = field(default_factory=Arrangement)
    demo: bool = False
    deep: bool = False


class Opener(QObject):
    """`failure` says why the last request failed."""

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._lane = Lane(self)
        self._task: Task | None = None
        self.failure: str | None = None

    @property
    def busy(self) -> bool:
        return self._lane.busy

    def open(self, request: Request) -> None:
        self._cancel()
        self._lane.deleteLater()
        self._lane = Lane(self)  # the last one may be stuck in a network call
        self.failure = None
        title = "the demo" if request.demo else title_of_paths(request.paths)
        self._task = self._window.activity.begin(
            f"{'Checking' if request.deep else 'Opening'} {title}", self._give_up
        )
        self._lane.submit(
            partial(_open, request), partial(self._show, request), partial(self._fail, request)
        )

    def open_paths(self, paths: Sequence[str]) -> None:
        if paths:
            self.open(Request(list(paths)))

    def open_demo(self) -> None:
        self.open(Request([], demo=True))

    def reload(self, options: Options | None = None, use_cache: bool = True) -> None:
        session, browser = self._window.session, self._window.browser
        if session is None or browser is None:
            return
        dataset = session.dataset
        request = Request(dataset.paths, options or dataset.options, use_cache=use_cache)
        if request.options.same_rows_as(dataset.options) and session.key is not None:
            shard, row = split_key(session.key)
            request.place = session.wanted or Place(path=dataset.shards[shard].path, row=row)
        if request.options.payload == dataset.options.payload:
            request.feature, request.whole = session.feature, session.whole
            request.arrangement = browser.columns.arrangement
        if session.narrowed:
            request.scope = frozenset(dataset.shards[number].path for number in session.scope)
        self.open(request)

    def check_again(self) -> None:
        self.reload(use_cache=False)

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

    def ask_for_url(self) -> None:
        dialog = QInputDialog(self._window)
        dialog.setWindowTitle("Open URL or pattern")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLabelText(
            "A URL (s3://, gs://, https://, sftp://), a glob such as /data/train-*, or name@N.\n"
            "Credentials come from where the provider's own tools keep them."
        )
        dialog.setOkButtonText("Open")
        dialog.textValueSelected.connect(self._open_typed)
        dialog.open()

    def _open_typed(self, text: str) -> None:
        self.open_paths([os.path.expanduser(text.strip())] if text.strip() else [])

    def _file_dialog(self, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
        local = (one[0] for one in recent_datasets(self._window.settings) if not is_url(one[0]))
        dialog = QFileDialog(self._window, title, os.path.dirname(next(local, "")))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(self.open_paths)
        return dialog

    def _cancel(self) -> None:
        self._lane.cancel()
        if self._task:
            self._task.end()

    def _give_up(self) -> None:
        self._cancel()
        self._window.show_start_page()

    def _fail(self, request: Request, error: Exception) -> None:
        self._give_up()
        self.failure = explain(error)
        again = [("Try again", partial(self.open, request))] if isinstance(error, ReadError) else []
        self._window.notice(self.failure, again, "error", topic="error")

    def _show(self, request: Request, opened: Opened) -> None:
        self._cancel()
        window, dataset = self._window, opened.dataset
        session = Session(window, opened, request.use_cache)
        if request.feature is not None:
            session.feature, session.whole = request.feature, request.whole
        window.initial_filter = request.where
        window.show_session(session, request.arrangement)
        if scope := [shard.number for shard in dataset.shards if shard.path in request.scope]:
            session.narrow(scope)
        session.begin(request.place, launching=window.preview is None)
        if not request.demo:
            remember(window.settings, dataset.paths)


def _open(request: Request) -> Opened:
    paths = request.paths
    if request.demo:
        from viewer.demo.writer import demo_folder

        paths = [str(demo_folder())]
    opened = open_dataset(paths, request.options, request.use_cache)
    if request.deep:  # before any row is shown, since the filter may ask for its findings
        from viewer.dataset.placement import pool_for
        from viewer.tasks.check.run import DeepCheck

        opened.dataset.index()
        with pool_for(opened.dataset.shards) as pool:
            DeepCheck(opened.dataset).run(pool)
    return opened
