"""Both ends of the pipe on which a child's threads have its parent make calls for them.

The child sends a number with a call, or with None to cancel that call. The parent answers with the
number, a result and an error.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.errors import ReadError, RecordscopeError, explain
from viewer.core.main_process import in_main_process

_POLL_SECONDS = 0.05


def run_errands(pipe: Connection) -> None:
    """The parent's end, which returns when the child has gone. Each call gets a thread."""
    tokens: dict[int, CancelToken] = {}
    sending = threading.Lock()

    def run(number: int, work: Callable[[], Any]) -> None:
        result = None
        error: BaseException | None = None
        try:
            with tokens[number].active():
                result = in_main_process(work)
        except (RecordscopeError, OSError, Cancelled) as raised:
            error = raised
        except Exception as raised:  # it may not pickle
            error = ReadError(explain(raised))
        del tokens[number]
        with sending, suppress(OSError):
            pipe.send((number, result, error))

    with suppress(EOFError, OSError):
        while True:
            number, work = pipe.recv()
            if work:
                tokens[number] = CancelToken()
                threading.Thread(target=run, args=(number, work), daemon=True).start()
            elif token := tokens.get(number):
                token.cancel()
    for token in list(tokens.values()):
        token.cancel()
    with sending:
        pipe.close()


class Errands:
    """The child's end."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._sending, self._numbers = pipe, threading.Lock(), count()
        self._waiting: dict[int, Future[tuple[Any, BaseException | None]]] = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, work: Callable[[], Any]) -> Any:
        with self._sending:
            number = next(self._numbers)
            answer = self._waiting[number] = Future()
            self._pipe.send((number, work))
        try:
            while not wait([answer], _POLL_SECONDS).done:
                check_cancelled()
        except Cancelled:
            with self._sending:
                self._pipe.send((number, None))
            raise
        result, error = answer.result()
        if error:
            raise error
        return result

    def _listen(self) -> None:
        with suppress(EOFError, OSError):  # the child ends with its parent
            while True:
                number, result, error = self._pipe.recv()
                self._waiting.pop(number).set_result((result, error))
