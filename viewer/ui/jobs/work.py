"""One pass over the dataset at a time, with its progress and Cancel in the status bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer

from viewer.core.errors import explain
from viewer.ui.jobs.lane import Lane
from viewer.ui.widgets.activity import Task
from viewer.workers.events import Progress

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

_UNANNOUNCED_MS = 150  # a shorter pass would only make the status bar flicker


@dataclass(slots=True)
class Job:
    """`prepare` runs on the worker, so it may import what is heavy. It returns the task.

    A `light` task leaves Python's lock free if the dataset has a column kernel. One that
    `skips` records needs the index. Without a `text` the status bar shows nothing.
    """

    text: str | None
    prepare: Callable[[], Callable[..., Any]]
    on_done: Callable[[Any], object]
    on_update: Callable[[Any], object] | None = None
    on_error: Callable[[Exception], object] | None = None
    on_cancel: Callable[[], object] | None = None
    light: bool = False
    skips: bool = False


class Work(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._lane = window, Lane(self)
        self._job: Job | None = None
        self._shown: Task | None = None
        self._timer = QTimer(self, singleShot=True, interval=_UNANNOUNCED_MS)
        self._timer.timeout.connect(self._announce)
        window.session_changed.connect(self.stop)

    @property
    def busy(self) -> bool:
        return self._lane.busy

    def start(self, job: Job) -> None:
        self.stop()
        session = self._window.session
        if session is None:
            return
        dataset, schema = session.dataset, session.schema

        def work() -> object:
            from viewer.dataset.placement import has_fast_columns
            from viewer.dataset.row_set import index_through
            from viewer.tasks.runner import run_task

            def report(update: object) -> None:
                if (keys := getattr(update, "keys", None)) is not None:
                    index_through(dataset, keys)
                self._lane.post(partial(self._update, job, update))

            task = job.prepare()
            native = job.light and has_fast_columns(dataset.shards, schema)
            result = run_task(task, dataset, report, native, with_index=job.skips)
            if (keys := getattr(result, "keys", None)) is not None:
                index_through(dataset, keys)
            return result

        self._job = job
        on_error = job.on_error or (lambda error: self._window.show_error(explain(error)))
        self._lane.submit(work, partial(self._end, job.on_done), partial(self._end, on_error))
        self._timer.start()

    def stop(self) -> None:
        """None of the job's callbacks will run."""
        self._lane.cancel()
        self._timer.stop()
        if self._shown:
            self._shown.end()
        self._job = self._shown = None

    def rename(self, text: str) -> None:
        if self._job:
            self._job.text = text
        if self._shown:
            self._shown.update(text=text)

    def cancel(self) -> None:
        job = self._job
        self.stop()
        if job and job.on_cancel:
            job.on_cancel()

    def _announce(self) -> None:
        if self._job and self._job.text:
            self._shown = self._window.activity.begin(self._job.text, self.cancel)

    def _update(self, job: Job, update: object) -> None:
        if isinstance(update, Progress) and self._shown:
            self._shown.update(update.fraction)
        if job.on_update:
            job.on_update(update)

    def _end(self, callback: Callable[[Any], object], outcome: object) -> None:
        self.stop()
        if (session := self._window.session) and not session.scan.running:
            session.scan.progressed.emit()  # the pass may have indexed what the scan had not
        callback(outcome)
