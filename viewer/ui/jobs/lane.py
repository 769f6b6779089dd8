"""Runs work off the UI thread, where only the newest request matters."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import explain
from viewer.ui.jobs.pending import Pending

T = TypeVar("T")
WORKER_NAME = "lane"


class _Courier(QObject):
    """Outlives every lane, so that a worker never signals a deleted object."""

    _arrived = Signal(object)
    unhandled = Signal(str)
    cluster_said = Signal(str, bool)  # and whether it failed

    def __init__(self) -> None:
        super().__init__()
        self._arrived.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def send(self, call: Callable[[], None]) -> None:
        self._arrived.emit(call)

    def _call(self, call: Callable[[], None]) -> None:
        call()


@cache
def courier() -> _Courier:
    return _Courier()


@dataclass(slots=True)
class _LaneJob:
    work: Callable[[], Any]
    on_done: Callable[[Any], object] | None
    on_error: Callable[[Exception], object] | None
    token: CancelToken = field(default_factory=CancelToken)


class Lane(Pending):
    """One job at a time, on a thread that lives only while there is work."""

    def __init__(self, parent: QObject, background: bool = False) -> None:
        super().__init__(parent, background)
        self._courier = courier()
        self._lock = threading.Lock()
        self._newest: _LaneJob | None = None
        self._waiting: _LaneJob | None = None
        self._running: _LaneJob | None = None
        self._has_thread = False

    @property
    def busy(self) -> bool:
        """True from `submit` until its answer has been delivered."""
        return self._newest is not None

    def submit(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Replace any older request. Without `on_error`, a failure is shown as a notice."""
        self.cancel()
        with self._lock:
            self._newest = self._waiting = _LaneJob(work, on_done, on_error)
            idle, self._has_thread = not self._has_thread, True
        if idle:
            threading.Thread(target=self._work, name=WORKER_NAME, daemon=True).start()

    def cancel(self) -> None:
        """Neither callback of the cancelled request will run."""
        with self._lock:
            job, self._newest, self._waiting = self._newest, None, None
        if job:
            job.token.cancel()

    def post(self, call: Callable[[], object]) -> None:
        """While a job runs: have the UI thread make a call, unless the job is outdated by then."""
        job = self._running

        def deliver() -> None:
            if job is not None and job is self._newest and isValid(self):
                call()

        self._courier.send(deliver)

    def _work(self) -> None:
        while True:
            with self._lock:
                job = self._running = self._waiting
                self._waiting = None
                if job is None:
                    self._has_thread = False
                    return
            self._run(job)

    def _run(self, job: _LaneJob) -> None:
        result, failure = None, None
        try:
            with job.token.active():
                result = job.work()
        except Cancelled:
            job.token.cancelled = True
        except Exception as error:
            failure = error
        self._courier.send(lambda: self._finish(job, result, failure))

    def _finish(self, job: _LaneJob, result: object, failure: Exception | None) -> None:
        if job is not self._newest:
            return
        self._newest = None
        if job.token.cancelled or not isValid(self):
            return
        if failure is None:
            if job.on_done:
                job.on_done(result)
        elif job.on_error:
            job.on_error(failure)
        else:
            self._courier.unhandled.emit(explain(failure))


def cancel_lanes(owner: QObject) -> None:
    for lane in owner.findChildren(Lane):
        lane.cancel()


def wait_for_workers(seconds: float) -> None:
    """Let cancelled jobs clean up. One stuck in a network call must not hold the exit for good."""
    deadline = time.monotonic() + seconds
    for thread in threading.enumerate():
        if thread.name in (WORKER_NAME, "indexer"):
            thread.join(max(deadline - time.monotonic(), 0))
