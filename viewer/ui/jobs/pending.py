"""Counts what is still on its way to the screen."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


class Pending(QObject):
    """Counts as one job while it is `busy`, unless it works in the `background`."""

    def __init__(self, parent: QObject, background: bool = False) -> None:
        super().__init__(parent)
        self.background = background

    @property
    def busy(self) -> bool:
        raise NotImplementedError


class Delay(Pending):
    """A call that is put off, so that several reasons for it make one."""

    def __init__(self, parent: QObject, call: Callable[[], object], milliseconds: int = 0) -> None:
        super().__init__(parent)
        self._timer = QTimer(self, singleShot=True, interval=milliseconds)
        self._timer.timeout.connect(call)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def start(self) -> None:
        if not self.busy:
            self._timer.start()

    def stop(self) -> None:
        self._timer.stop()


def pending_jobs(owner: QObject) -> int:
    """How many jobs an object and its children wait for."""
    return sum(one.busy and not one.background for one in owner.findChildren(Pending))
