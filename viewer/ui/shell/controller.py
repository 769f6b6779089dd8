"""The base of a feature's controller."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtCore import QObject

from viewer.ui.jobs.runner import Announcement, Runner
from viewer.ui.session.session import Session
from viewer.ui.shell.protocol import Shell


class Controller(QObject):
    """Built on first use for one open dataset, and deleted with it."""

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self.session, self.shell = session, shell
        self._waiting: tuple[Announcement, Callable[[], object]] | None = None
        session.progressed.connect(self._go_on_if_verified)

    @cached_property
    def runner(self) -> Runner:
        """For its long work, one job at a time."""
        return self.session.new_runner()

    @property
    def working(self) -> bool:
        return self._waiting is not None or self.runner.job is not None

    def when_verified(self, text: str, then: Callable[[], object]) -> None:
        """Call at once, or when the scan has ended; not at all if it is cancelled."""
        self._stop_waiting()
        if self.session.dataset.done:
            then()
            return
        if not self.session.scan.running:
            self.session.scan.start()
        self._waiting = self.shell.activity.begin(f"{text} is waiting", self._stop_waiting), then

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting[0].end()
            self._waiting = None
            self.runner.ended.emit()

    def _go_on_if_verified(self) -> None:
        if self._waiting and ((done := self.session.dataset.done) or not self.session.scan.running):
            then = self._waiting[1]
            self._stop_waiting()
            if done:
                then()
