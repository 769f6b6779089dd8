"""Ways to wait less for storage that is far away."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled

T = TypeVar("T")
R = TypeVar("R")
_AT_ONCE = 16
_thread = threading.local()


@contextmanager
def reading_to_the_end() -> Iterator[None]:
    """Say that this thread scans whole files, so that nothing fetched ahead is wasted."""
    outer, _thread.to_the_end = reads_to_the_end(), True
    try:
        yield
    finally:
        _thread.to_the_end = outer


def reads_to_the_end() -> bool:
    return getattr(_thread, "to_the_end", False)


def at_once(request: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Make a request for each item, several at a time. The first failure ends them all.

    An executor's threads would hold up quitting for as long as a server hangs.
    """
    if len(items) < 2:
        return list(map(request, items))
    token, waiting = CancelToken(), iter(list(enumerate(items)))
    answers: dict[int, R] = {}
    failures: list[BaseException] = []

    def work() -> None:
        try:
            with token.active():
                for place, item in waiting:
                    check_cancelled()
                    answers[place] = request(item)
        except (Exception, Cancelled) as error:
            failures.append(error)
            token.cancel()

    count = min(len(items), _AT_ONCE)
    threads = [threading.Thread(target=work, name="remote", daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                check_cancelled()
                thread.join(0.05)
    finally:
        token.cancel()
    if failures:
        raise failures[0]
    return [answers[place] for place in range(len(items))]
