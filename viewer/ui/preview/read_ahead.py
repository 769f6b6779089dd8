"""Prepares the pictures of the next record while the user looks at this one."""

from dataclasses import replace

from PySide6.QtCore import QObject

from viewer.core.limits import MIB
from viewer.dataset.record import split_key
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.preview.pane_choice import Answers, PaneQuestion, Wish, answer_all
from viewer.ui.session.session import Session

_AFTER_MS = 8  # let the paint come first
_MOST_PIXELS, _MOST_BYTES = 1 << 23, 16 * MIB
_STATELESS = ("image", "curves", "text")


def _stateless(wish: Wish) -> Wish:
    views = wish.views and {name: one for name, one in wish.views.items() if name in _STATELESS}
    return replace(wish, views=views)


class ReadAhead(QObject):
    """Only where images are decoded, which is what makes stepping slow."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lane = Lane(self, background=True)
        self._timer = Delay(self, self._read, _AFTER_MS, background=True)
        self._wanted: tuple[PaneQuestion, int] | None = None
        self._ready: Answers | None = None
        self._position, self._direction = 0, 1

    def drop(self) -> None:
        self._timer.stop()
        self._lane.cancel()
        self._wanted = self._ready = None

    def follow(self, shown: Answers, session: Session) -> None:
        """Go on in the direction of the last step, asking the same."""
        position, question = session.position, shown.question
        answers, record = shown.tiles or [shown.main], question.record
        headers = (one.subject.focus.content.header for one in answers)
        pixels = sum(one.width * one.height for one in headers if one)
        if position is None or record is None or not pixels:
            return
        if position != self._position:
            self._position, self._direction = position, 1 if position > self._position else -1
        small = pixels <= _MOST_PIXELS and record.size <= _MOST_BYTES
        able = all(one.winner and one.winner.name in _STATELESS for one in answers)
        if small and able and 0 <= position + self._direction < len(session.rows):
            key = session.rows.key(position + self._direction)
            if split_key(key)[0] == record.shard:
                main, tiles = _stateless(question.main), tuple(map(_stateless, question.tiles))
                self._wanted = replace(question, reading=None, main=main, tiles=tiles), key
                self._timer.restart()

    def take(self, key: int | None) -> Answers | None:
        ready = self._ready
        if ready is None or not all(one.ready for one in ready.tiles or [ready.main]):
            return None
        record = ready.question.record
        return ready if record is not None and record.key == key and not record.error else None

    def _read(self) -> None:
        if self._wanted:
            question, key = self._wanted

            def work() -> Answers:
                record = question.interpreter.dataset.record(key)
                return answer_all(replace(question, record=record))

            # A record that cannot be read is reported when the user comes to it.
            self._lane.submit(work, self._keep, lambda _: self.drop())

    def _keep(self, ready: Answers) -> None:
        self._ready = ready
