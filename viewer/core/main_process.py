"""Lets a child process leave a call to the process that the user started, which has the logins."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_send: Callable[[Callable[[], Any]], Any] | None = None


def leave_to_parent(send: Callable[[Callable[[], Any]], Any]) -> None:
    global _send
    _send = send


def in_main_process(work: Callable[[], T]) -> T:
    """The work, its result and its errors must pickle."""
    result: T = _send(work) if _send else work()
    return result
