"""Prepares the picture of the next record while the user looks at this one."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from viewer.content.model import IMAGE
from viewer.core.limits import MIB
from viewer.dataset.record import split_key
from viewer.ui.jobs.lane import Lane
from viewer.ui.preview.pane_choice import Answer, Request, answer
from viewer.ui.session.session import Session

_AFTER_MS = 8  # let the paint come first
_MOST_PIXELS, _MOST_BYTES = 1 << 23, 16 * MIB


class ReadAhead(QObject):
    """Only for the image pane: decoding is what makes stepping slow, and it keeps no state."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lane, self._timer = Lane(self), QTimer(self, singleShot=True, interval=_AFTER_MS)
        self._timer.timeout.connect(self._read)
        self._wanted: tuple[Request, int] | None = None
        self._ready: Answer | None = None
        self._position, self._direction = 0, 1

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._lane.busy

    def drop(self) -> None:
        self._timer.stop()
        self._lane.cancel()
        self._wanted = self._ready = None

    def follow(self, shown: Answer, request: Request, session: Session) -> None:
        """Go on in the direction of the last step, asking what `request` asked."""
        position, record = session.position, shown.subject.record
        header = shown.subject.focus.content.header
        if position is None or record is None or shown.subject.kind != IMAGE or not header:
            return
        if position != self._position:
            self._position, self._direction = position, 1 if position > self._position else -1
        small = header.width * header.height <= _MOST_PIXELS and record.size <= _MOST_BYTES
        if small and 0 <= position + self._direction < len(session.rows):
            key = session.rows.key(position + self._direction)
            if split_key(key)[0] == record.shard and shown.winner and shown.winner.name == "image":
                views = {"image": request.views["image"]}
                self._wanted = replace(request, reading=None, views=views), key
                self._timer.start()

    def take(self, key: int | None) -> Answer | None:
        ready = self._ready
        record = ready.subject.record if ready and ready.ready else None
        return ready if record is not None and record.key == key else None

    def _read(self) -> None:
        if self._wanted:
            request, key = self._wanted

            def work() -> Answer:
                return answer(replace(request, record=request.interpreter.dataset.record(key)))

            # A record that cannot be read is reported when the user comes to it.
            self._lane.submit(work, self._keep, lambda _: self.drop())

    def _keep(self, ready: Answer) -> None:
        self._ready = ready
