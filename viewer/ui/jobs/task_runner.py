"""Long work that needs the whole dataset verified first, with progress and Cancel."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.core.errors import explain
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session
from viewer.ui.widgets.activity import Task

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

_POLL_MS = 200


class Chore(QObject):
    """One piece of work at a time. `ticked` comes a few times a second, and at its end."""

    ticked = Signal()

    def __init__(self, window: "Window", session: Session) -> None:
        super().__init__(session)
        self._window, self._session = window, session
        self._lane = Lane(self)
        self._task: Task | None = None
        self._waiting: Callable[[], object] | None = None
        self._progress: Callable[[], float | None] = lambda: None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._tick)
        session.progressed.connect(self._note_scan)

    @property
    def busy(self) -> bool:
        return self._task is not None

    def when_verified(self, text: str, then: Callable[[], object]) -> None:
        """Call at once, or when the scan has ended; not at all if it is cancelled."""
        if self._session.dataset.done:
            then()
            return
        if not self._session.scan.running:
            self._session.scan.start()
        self._begin(f"{text} is waiting", lambda: None)
        self._waiting = then

    def start(
        self,
        text: str,
        work: Callable[[], Any],
        progress: Callable[[], float | None],
        on_done: Callable[[Any], object],
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        def succeed(result: object) -> None:
            on_done(result)
            self._end()

        def fail(error: Exception) -> None:
            self._end()
            if on_error:
                on_error(error)
            else:
                self._window.show_error(explain(error))

        self._begin(text, progress)
        self._lane.submit(work, succeed, fail)

    def _begin(self, text: str, progress: Callable[[], float | None]) -> None:
        self._task, self._progress = self._window.activity.begin(text, self._end), progress
        self._timer.start()
        self.ticked.emit()

    def _note_scan(self) -> None:
        then, done = self._waiting, self._session.dataset.done
        if then and (done or not self._session.scan.running):
            self._end()
            if done:
                then()

    def _tick(self) -> None:
        if self._task:
            self._task.update(self._progress())
        self.ticked.emit()

    def _end(self) -> None:
        self._lane.cancel()
        self._timer.stop()
        if self._task:
            self._task.end()
        self._task = self._waiting = None
        self.ticked.emit()
