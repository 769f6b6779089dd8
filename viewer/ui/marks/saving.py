"""Saves changes to marks in the order that they were asked for, and keeps track of the result."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.errors import UsageError
from viewer.table.marks.marked import Marked
from viewer.table.marks.store import MarkStep, read_marks, undo
from viewer.ui.jobs.lane import Lane, courier
from viewer.ui.jobs.runner import Job
from viewer.ui.session import file_watch
from viewer.ui.session.session import Session
from viewer.workers.events import Event, Progress, Report

_STEPS_KEPT = 200
_WAIT_SECONDS = 0.05
Saving = Callable[[Report], MarkStep | None]
Ended = Callable[[MarkStep | Exception | None], object]


class MarkSaver(QObject):
    """A lane drops all but its newest request, and a key press must not be dropped. So changes
    queue for a thread of their own, which finishes short ones even if the window closes.
    """

    changed = Signal(object)  # with the marks
    unreadable = Signal(object)  # with the error, or None once the marks can be read again

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.marked = Marked()
        self.undos: list[MarkStep] = []  # only the worker changes these two
        self.redos: list[MarkStep] = []
        self._session, self._runner = session, session.new_runner()
        self._worker = ThreadPoolExecutor(1, "marks")
        self._token, self._fraction = CancelToken(), 0.0
        self._newest: Future[None] | None = None
        self._problem = ""
        self._lane, self._timer = Lane(self), QTimer(self, interval=file_watch.POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self.look()

    def look(self, background: bool = False) -> None:
        """Another window or a command may have changed the marks."""
        self._lane.background = background
        self._lane.submit(partial(read_marks, self._session.dataset), self._take, self._fail)

    def do(self, work: Saving, ended: Ended, long: bool = False) -> None:
        """A change that Undo takes back. A `long` one stops when the dataset is closed."""

        def remembered(report: Report) -> MarkStep | None:
            if (step := work(report)) and len(step.keys):
                self.undos, self.redos = [*self.undos[-_STEPS_KEPT:], step], []
            return step

        self._queue(remembered, ended, long)

    def retrace(self, forwards: bool, ended: Ended) -> None:
        """Undo, or redo."""

        def work(report: Report) -> MarkStep | None:
            ahead, behind = (self.redos, self.undos) if forwards else (self.undos, self.redos)
            if not ahead:
                return None
            behind.append(undo(self._session.dataset, ahead[-1], report))
            ahead.pop()
            return behind[-1]

        self._queue(work, ended, False)

    def _queue(self, work: Saving, ended: Ended, long: bool) -> None:
        self._lane.cancel()
        token, dataset, send = self._token, self._session.dataset, courier().send

        def run() -> None:
            marked = None
            outcome: MarkStep | Exception | None
            try:
                with token.active():
                    outcome = work(self._note)
                marked = read_marks(dataset)
            except Cancelled:
                outcome = UsageError("Cancelled: those marks were not changed.")
            except Exception as error:
                outcome = error
            send(partial(self._end, marked, ended, outcome))

        def await_it(_: Report) -> None:
            try:
                while not wait([future], _WAIT_SECONDS).done:
                    check_cancelled()
            except Cancelled:
                if long and future is self._newest:
                    token.cancel()
                raise

        future = self._newest = self._worker.submit(run)
        job = Job("Saving marks", await_it, lambda _: None, on_cancel=self._cancel, brief=True)
        job.poll = lambda: self._fraction
        self._runner.start(job)

    def _note(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._fraction = event.fraction

    def _cancel(self) -> None:
        self._token.cancel()
        self._token = CancelToken()

    def _end(
        self, marked: Marked | None, ended: Ended, outcome: MarkStep | Exception | None
    ) -> None:
        if isValid(self) and not self._session.signalsBlocked():  # as they are once it is closed
            if marked:
                self._take(marked)
            ended(outcome)

    def _poll(self) -> None:
        if not (self._lane.busy or self._runner.job or self._session.signalsBlocked()):
            self.look(background=True)

    def _take(self, marked: Marked) -> None:
        if self._problem:
            self._problem = ""
            self.unreadable.emit(None)
        if marked is not self.marked:
            self.marked = marked
            self.changed.emit(marked)

    def _fail(self, error: Exception) -> None:
        if str(error) != self._problem:
            self._problem = str(error)
            self.unreadable.emit(error)
