"""Follow: takes in records and shards as they are written, and keeps to the last record."""

import time
from functools import partial

from PySide6.QtCore import QTimer

from viewer.core.errors import UsageError, explain
from viewer.dataset.dataset import Growth
from viewer.dataset.index.growth import GrowthFinder, unfollowed
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.keys import key_text

POLL_MS = 500
_IDLE_SHARE = 4  # it rests so many times as long as it looked
_TOPIC = "changed"


class Following(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self._finder, self._lane = GrowthFinder(session.dataset), Lane(self, background=True)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        self._last_key: int | None = None  # the current record, while it is the last
        session.rows_grown.connect(self._keep_to_last)

    def toggle(self) -> None:
        if self.session.dataset.followed:
            self._set(False)
            self._look()  # what was being written is judged as any file's end is
        elif self.session.dataset.remote:
            self._begin()
        else:
            self.when_verified("Follow", self._begin)
            self.session.progressed.emit()

    def _begin(self) -> None:
        def begin(remark: str | None) -> None:
            self.shell.dismiss(_TOPIC)
            if remark:
                self.shell.notice(remark, topic=_TOPIC)
            self._set(True)
            self._look()

        self._lane.submit(partial(unfollowed, self.session.dataset), begin, self._fail)

    def _set(self, on: bool) -> None:
        self._timer.stop()
        self._lane.cancel()
        self.session.dataset.followed, self._last_key = on, None
        self.shell.action("follow").setChecked(on)
        self.session.progressed.emit()

    def _fail(self, error: Exception) -> None:
        said = explain(error)
        said = said if isinstance(error, UsageError) else f"Follow has stopped. {said}"
        self._set(False)
        self.shell.notice(
            said, [(f"Reload ({key_text('F5')})", self.shell.reopen)], "warning", _TOPIC
        )

    def _look(self) -> None:
        work = partial(self._finder.look, last=not self.session.dataset.followed)
        self._lane.submit(work, partial(self._take, time.monotonic()), self._fail)

    def _take(self, began: float, growth: Growth) -> None:
        session = self.session
        # A pass that is under way would miss the new rows, yet be taken to have seen them all.
        if growth and (session.scan.running or session.scan.surveying or session.passing):
            self._timer.start(POLL_MS)
            return
        if growth:
            at_end = session.position == len(session.rows) - 1 and len(session.selection) < 2
            self._last_key = session.key if at_end and not session.view.order else None
            session.take_in(growth)
        if session.dataset.followed:
            spent = (time.monotonic() - began) * 1000
            self._timer.start(max(POLL_MS, min(int(_IDLE_SHARE * spent), 10 * POLL_MS)))

    def _keep_to_last(self) -> None:
        session = self.session
        if self._last_key is None or self._last_key != session.key:
            self._last_key = None
        elif session.position is not None and session.position < len(session.rows) - 1:
            self._last_key = None
            session.move_to(len(session.rows) - 1)
