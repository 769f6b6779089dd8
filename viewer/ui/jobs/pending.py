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

    def __init__(
        self,
        parent: QObject,
        call: Callable[[], object],
        milliseconds: int = 0,
        background: bool = False,
    ) -> None:
        super().__init__(parent, background)
        self._timer = QTimer(self, singleShot=True, interval=milliseconds)
        self._timer.timeout.connect(call)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def start(self) -> None:
        if not self.busy:
            self._timer.start()

    def restart(self) -> None:
        """Put the call off anew, so that it comes once the reasons have ceased."""
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()


def pending_jobs(owner: QObject, background: bool = False) -> int:
    """How many jobs an object and its children wait for; with `background`, those too."""
    return sum(
        one.busy and (background or not one.background) for one in owner.findChildren(Pending)
    )
