"""Runs long work, with its progress and Cancel in the status bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.core.errors import ClusterError, explain
from viewer.dataset.dataset import ShardSet
from viewer.dataset.schema import Schema
from viewer.ui.jobs.lane import Lane, courier
from viewer.workers.events import ClusterNote, Event, Progress, Report

_TICK_MS = 150
Work = Callable[[Report], Any]


class Announcement(Protocol):
    def update(self, fraction: float | None = None, text: str | None = None) -> None: ...
    def end(self) -> None: ...


Announce = Callable[[str, Callable[[], object]], Announcement]  # takes a text, and what cancels


@dataclass(slots=True)
class Job:
    """`work(report)` runs on a worker, and the callbacks on the UI thread.

    Without a `text` the status bar shows nothing, and without `on_error` a failure is a notice.
    """

    text: str | None
    work: Work
    on_done: Callable[[Any], object]
    on_event: Callable[[Event], object] | None = None
    on_error: Callable[[Exception], object] | None = None
    on_cancel: Callable[[], object] | None = None
    poll: Callable[[], float | None] | None = None  # the progress of work that reports none
    brief: bool = False  # it is often over at once, so the status bar waits a moment
    background: bool = False  # a screenshot does not wait for it


class Runner(QObject):
    """One job at a time: a new one replaces the last."""

    ended = Signal()  # before the job's own callback

    def __init__(self, parent: QObject, announce: Announce) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self._announce, self._lane = announce, Lane(self)
        self._shown: Announcement | None = None
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)

    def start(self, job: Job) -> None:
        self.stop()
        self.job, lane = job, self._lane
        lane.background = job.background
        on_error = partial(_fail, job)
        work = partial(job.work, lambda event: lane.post(partial(self._hand_on, job, event)))
        lane.submit(work, partial(self._end, job.on_done), partial(self._end, on_error))
        self._timer.start()
        if job.text and not job.brief:
            self._shown = self._announce(job.text, self.cancel)

    def stop(self) -> None:
        """None of the job's callbacks will run."""
        self._lane.cancel()
        self._timer.stop()
        if self._shown:
            self._shown.end()
        self.job = self._shown = None

    def cancel(self) -> None:
        job = self.job
        self.stop()
        if job and job.on_cancel:
            job.on_cancel()

    def rename(self, text: str) -> None:
        if self.job:
            self.job.text = text
        if self._shown:
            self._shown.update(text=text)

    def _tick(self) -> None:
        if (job := self.job) and job.text:
            self._shown = self._shown or self._announce(job.text, self.cancel)
            if job.poll:
                self._shown.update(job.poll())

    def _hand_on(self, job: Job, event: Event) -> None:
        if isinstance(event, Progress):
            if self._shown:
                self._shown.update(event.fraction)
        elif isinstance(event, ClusterNote):
            courier().cluster_said.emit(event.text, False)
        elif job.on_event:
            job.on_event(event)

    def _end(self, callback: Callable[[Any], object], outcome: object) -> None:
        self.stop()
        self.ended.emit()
        callback(outcome)


def _fail(job: Job, error: Exception) -> None:
    if isinstance(error, ClusterError):
        courier().cluster_said.emit(str(error), True)
    elif not job.on_error:
        courier().unhandled.emit(explain(error))
    if job.on_error:
        job.on_error(error)


def stop_jobs(owner: QObject) -> None:
    """Stop all work of an object and its children, with no callback."""
    for runner in owner.findChildren(Runner):
        runner.stop()
    for lane in owner.findChildren(Lane):
        lane.cancel()


def dataset_pass(
    dataset: ShardSet,
    schema: Schema,
    prepare: Callable[[], Callable[..., Any]],
    light: bool = False,
    skips: bool = False,
    scheduler: str | None = None,
) -> Work:
    """Work that runs a task on this thread or in a child process, whichever suits the dataset.

    `prepare` returns the task; it runs on the worker, so it may import what is heavy. A `light`
    task leaves Python's lock free if there is a column kernel. One that `skips` needs the index.
    With a `scheduler`, its workers read the files.
    """

    def work(report: Report) -> Any:
        from viewer.dataset.placement import has_fast_columns
        from viewer.dataset.row_set import index_through
        from viewer.tasks.runner import run_task

        def indexed(found: Any) -> Any:
            if (keys := getattr(found, "keys", None)) is not None:
                index_through(dataset, keys)
            return found

        if scheduler:
            from viewer.tasks.on_cluster import run_on_cluster

            return indexed(
                run_on_cluster(scheduler, prepare(), dataset, lambda one: report(indexed(one)))
            )
        native = light and has_fast_columns(dataset.shards, schema)
        return indexed(
            run_task(prepare(), dataset, lambda one: report(indexed(one)), native, skips)
        )

    return work
