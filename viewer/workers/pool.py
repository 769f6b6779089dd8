"""The two ways to run work in child processes: a stream, and a map.

Both borrow from the same children, which stay for a while after their work, since starting one
and importing what it needs costs more than most calls. Work and its results must pickle.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from viewer.core.cancel import CancelToken, check_cancelled
from viewer.workers.cores import usable_cores
from viewer.workers.events import Report, ignore

if TYPE_CHECKING:
    from viewer.workers.process import Child

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
_IDLE_SECONDS = 60
_PATIENCE = 2.0
_UNIT_PATIENCE = 0.1  # a unit of a map has nothing to clean up
_POLL_SECONDS = 0.02

_lock = threading.Lock()
_idle: dict["Child", tuple[object, threading.Timer]] = {}


def _surroundings() -> object:
    """What a child inherits when it starts. One that has other surroundings is of no use."""
    return os.getcwd(), dict(os.environ), list(sys.path)


def _borrow(surroundings: object) -> "Child":
    from viewer.workers.process import Child  # a map over threads needs no multiprocessing

    while True:
        with _lock:
            if not _idle:
                break
            child, (inherited, timer) = _idle.popitem()  # the last used has the most imported
        timer.cancel()
        if inherited == surroundings and child.ready:
            return child
        child.close()
    return Child()


def _give_back(child: "Child", surroundings: object) -> None:
    if not child.ready:
        child.close()
        return
    timer = threading.Timer(_IDLE_SECONDS, _end_if_idle, [child])
    timer.daemon = True
    with _lock:
        _idle[child] = (surroundings, timer)
    timer.start()


def _end_if_idle(child: "Child") -> None:
    with _lock:
        entry = _idle.pop(child, None)
    if entry:
        entry[1].cancel()
        child.close()


def stream(work: Callable[[Report], T], report: Report = ignore, patience: float = _PATIENCE) -> T:
    """Call `work(report)` in a child, and return its result. Its events arrive on this thread.

    Cancelling this thread cancels the work, which is killed unless it ends within `patience`
    seconds. The product's own errors are raised as they are; any other, and the child's death,
    as a ReadError.
    """
    check_cancelled()
    surroundings = _surroundings()
    child = _borrow(surroundings)
    try:
        return child.call(work, report, patience)
    finally:
        _give_back(child, surroundings)


def _silently(work: Callable[[], T], _: Report) -> T:
    return work()


class ProcessPool(Executor):
    """Starts children only as they are needed. Leaving its block cancels what still runs."""

    def __init__(self, workers: int | None = None) -> None:
        self._threads = ThreadPoolExecutor(workers or usable_cores(), "pool")
        self._token = CancelToken()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def _run(self, work: Callable[[], T]) -> T:
        with self._token.active():
            return stream(partial(_silently, work), patience=_UNIT_PATIENCE)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._token.cancel()
        self._threads.shutdown(wait, cancel_futures=True)


def map_in_order(
    function: Callable[[U], T], units: Iterable[U], executor: Executor | None, ahead: int = 64
) -> Generator[tuple[U, T], None, None]:
    """Each unit with its result, as soon as the earlier ones are done.

    At most `ahead` units are begun and not yet taken. Without an executor the work is done on
    this thread. Cancelling this thread ends the map.
    """
    if executor is None:
        for unit in units:
            check_cancelled()
            yield unit, function(unit)
        return
    waiting = iter(units)
    running: deque[tuple[U, Future[T]]] = deque()
    try:
        while True:
            check_cancelled()
            for unit in islice(waiting, ahead - len(running)):
                running.append((unit, executor.submit(function, unit)))
            if not running:
                return
            if wait([running[0][1]], _POLL_SECONDS).done:
                unit, future = running.popleft()
                yield unit, future.result()
    finally:
        for _, future in running:
            future.cancel()
