"""Cooperative cancellation that reaches into plugins without their knowing.

Every read of a byte source calls `check_cancelled`, so any long job stops at its next read.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_thread = threading.local()


class Cancelled(BaseException):
    """Unwinds a cancelled job. Not an Exception, so that no guard around a plugin swallows it."""


class CancelToken:
    """Cancels, from any thread, the work that runs under `active()`."""

    def __init__(self) -> None:
        self.cancelled = False
        self._callbacks: list[Callable[[], object]] = []

    def cancel(self) -> None:
        self.cancelled = True
        for callback in list(self._callbacks):
            callback()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Govern the calling thread until the block ends."""
        outer = getattr(_thread, "token", None)
        _thread.token = self
        try:
            yield
        finally:
            _thread.token = outer

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Interrupt, for the length of the block, work that reads nothing and so never checks."""
        self._callbacks.append(callback)
        try:
            if self.cancelled:
                raise Cancelled
            yield
        finally:
            self._callbacks.remove(callback)


def current_token() -> CancelToken:
    """The token that governs this thread; one that nobody cancels if there is none."""
    return getattr(_thread, "token", None) or CancelToken()


def check_cancelled() -> None:
    token = getattr(_thread, "token", None)
    if token is not None and token.cancelled:
        raise Cancelled
