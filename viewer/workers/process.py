"""A child process that takes one call at a time, and both ends of the pipe to it.

The parent sends a pickled call, and perhaps an empty message that cancels it. The child answers
with any number of events, and then one `_End`. The large arrays of a result go ahead of it.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import current_process, resource_tracker
from multiprocessing.connection import Connection, Pipe
from multiprocessing.context import SpawnProcess
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.errors import ReadError, RecordscopeError, WorkerDied, explain
from viewer.core.limits import KIB
from viewer.core.main_process import leave_to_parent
from viewer.storage.local import close_idle_files
from viewer.workers.errands import Errands, run_errands
from viewer.workers.events import Event, Report, thinned
from viewer.workers.isolation import Pulse

T = TypeVar("T")
_EXIT_SECONDS = 2.0
_POLL_SECONDS = 0.02
_CANCEL = b""
_PIECE = 256 * KIB  # a pipe copies each message several times, which is cheap while it is cached


@dataclass(slots=True)
class _End:
    result: Any = None
    error: BaseException | None = None


@dataclass(slots=True)
class _Buffers:
    """Says that buffers of these sizes follow in pieces, and then the message that has them."""

    sizes: list[int]


class _Process(SpawnProcess):
    """Leaves Ctrl+C, which a terminal sends to every process, to its parent."""

    def start(self) -> None:
        if sys.platform == "win32":
            return super().start()
        # The child inherits the mask, which covers its imports before `run`.
        resource_tracker.ensure_running()  # else `start` would start it, and lift the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # which ends it when its parent exits
        super().run()


class Child:
    """Starts at once. It ends when it is closed, and with its parent however that ends."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        errands, their_errands = Pipe()
        try:
            self._pulse = Pulse()
            self.process = _Process(
                target=_serve, args=(theirs, their_errands, self._pulse), daemon=True
            )
            self.process.start()
        except OSError as error:
            raise ReadError(f"A worker process could not be started: {explain(error)}") from error
        finally:
            theirs.close()
            their_errands.close()
        threading.Thread(target=run_errands, args=(errands,), name="errands", daemon=True).start()
        self._busy = self._midway = False

    @property
    def ready(self) -> bool:
        """Whether it can take a call."""
        return not self._busy and self.process.is_alive()

    def call(self, work: Callable[[Report], T], report: Report, patience: float) -> T:
        """If this thread is cancelled, so is the work, which has `patience` seconds to end."""
        request = pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
        self._busy = True
        try:
            with suppress(OSError):  # its death is told by the read below
                self._pipe.send_bytes(request)
            while not isinstance(message := self._receive(), _End):
                report(message)
        except (Exception, Cancelled, KeyboardInterrupt):
            self._cancel(patience)
            raise
        self._busy = False
        if message.error:
            raise message.error
        result: T = message.result
        return result

    def _receive(self) -> Event | _End:
        try:
            check_cancelled()
            while not self._pipe.poll(_POLL_SECONDS):
                check_cancelled()
                if self._pulse.hangs(_POLL_SECONDS):
                    self.process.kill()
                    raise WorkerDied(f"{self._pulse.blame('hung')}It was stopped.")
            return self._take()
        except (EOFError, OSError) as error:
            raise WorkerDied(self._pulse.blame("crashed") + self._death()) from error

    def _take(self) -> Event | _End:
        self._midway = True
        message = self._pipe.recv()
        whole: Event | _End = self._with(message) if isinstance(message, _Buffers) else message
        self._midway = False
        return whole

    def _with(self, message: _Buffers) -> _End:
        import numpy as np  # unlike a bytearray, its memory is not zeroed first

        buffers = [np.empty(size, np.uint8).data for size in message.sizes]
        for buffer in buffers:
            for place in range(0, len(buffer), _PIECE):
                self._pipe.recv_bytes_into(buffer, place)
        end: _End = pickle.loads(self._pipe.recv_bytes(), buffers=buffers)
        return end

    def _death(self) -> str:
        self.process.join(_EXIT_SECONDS)
        code = self.process.exitcode
        if code is not None and code < 0 and code != -signal.SIGKILL:
            return f"A worker process died: {signal.strsignal(-code)}."
        if code is not None and code >= 0:
            return f"A worker process died with status {code}."
        return "A worker process died, perhaps for lack of memory."

    def _cancel(self, patience: float) -> None:
        if self._midway:
            return  # what comes next may be a file's bytes, which must never be unpickled
        deadline = time.monotonic() + patience
        with suppress(Exception):  # it stays busy, and so is never used again
            self._pipe.send_bytes(_CANCEL)
            while self._busy and (left := deadline - time.monotonic()) > 0:
                if self._pipe.poll(left):
                    self._busy = not isinstance(self._take(), _End)

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe: Connection, errands: Connection, pulse: Pulse) -> NoReturn:
    pulse.adopt()
    leave_to_parent(Errands(errands).send)
    current_process().daemon = False  # so that a pass may spread its own work over a pool
    calls: SimpleQueue[tuple[bytes, CancelToken] | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, calls), daemon=True).start()
    with suppress(OSError):  # the parent has gone
        while call := calls.get():
            _answer(pipe, *call)
    os._exit(0)


def _listen(pipe: Connection, calls: "SimpleQueue[tuple[bytes, CancelToken] | None]") -> NoReturn:
    token = CancelToken()
    with suppress(EOFError, OSError):
        while True:
            if (request := pipe.recv_bytes()) == _CANCEL:
                token.cancel()
            else:
                calls.put((request, token := CancelToken()))
    calls.put(None)
    token.cancel()
    time.sleep(_EXIT_SECONDS)
    os._exit(1)


def _answer(pipe: Connection, request: bytes, token: CancelToken) -> None:
    lock, ended = threading.Lock(), False
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if not (small := buffer.raw().nbytes < _PIECE):
            large.append(buffer.raw())
        return small

    def report(event: Event) -> None:
        """Any thread of the work may call this, even late."""
        check_cancelled()
        with lock:
            if not ended:
                pipe.send(event)

    try:
        try:
            with token.active():
                end = _End(pickle.loads(request)(thinned(report)))
        except (RecordscopeError, Cancelled) as error:
            end = _End(error=error)
        answer = pickle.dumps(end, pickle.HIGHEST_PROTOCOL, buffer_callback=stays_inside)
    except Exception as error:
        large.clear()
        answer = pickle.dumps(_End(error=ReadError(explain(error))))
    close_idle_files()  # an idle child must not hold the user's files
    with lock:
        ended = True
        if large:
            pipe.send(_Buffers([len(one) for one in large]))
        for buffer in large:
            for place in range(0, len(buffer), _PIECE):
                pipe.send_bytes(buffer[place : place + _PIECE])
        pipe.send_bytes(answer)
