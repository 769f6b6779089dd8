"""Keeps native libraries that parse files at arm's length, and notices when one hangs."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from viewer.core import limits

_DEPTH, _BEATS, _LARGEST = range(3)
_NAME_BYTES = 4096

_askers: list[int] = []  # process ids, since a fork is not the process that asked
_own: list["Pulse"] = []  # in a worker, the one that its parent watches
_lock = threading.Lock()


@contextmanager
def isolating() -> Iterator[None]:
    """For a process that must outlive a crash. Elsewhere a library runs in place.

    A worker's death is reported anyway, and a user's script may not bear being spawned again.
    """
    _askers.append(os.getpid())
    try:
        yield
    finally:
        _askers.pop()


def is_isolating() -> bool:
    return os.getpid() in _askers


class Pulse:
    """What a worker's native library is doing, in memory that it shares with its parent.

    A library that has crashed, or that loops while it holds the GIL, could send no message.
    """

    def __init__(self) -> None:
        from multiprocessing.sharedctypes import RawArray

        self._cells, self._name = RawArray("q", 3), RawArray("c", _NAME_BYTES)
        self._beats_seen, self._silence = 0, 0.0

    def adopt(self) -> None:
        """The worker calls this, once."""
        _own.append(self)

    def beat(self, step: int, name: str | None = None, fetched: int | None = None) -> None:
        """`step` is 1 where a library starts or goes on with `name`, and -1 where it stops."""
        with _lock:
            if name is not None:
                self._name.value = name.encode(errors="backslashreplace")[: _NAME_BYTES - 1]
                self._cells[_LARGEST] = (
                    0 if fetched is None else max(self._cells[_LARGEST], fetched)
                )
            self._cells[_DEPTH] += step
            self._cells[_BEATS] += 1

    def blame(self, what: str) -> str:
        """A sentence on what a library did to its file; none if no library is at work."""
        if self._cells[_DEPTH] <= 0:
            return ""
        title, _, path = self._name.value.decode(errors="replace").partition("\n")
        return f"The library that reads {title} {what} on {path}, which may be damaged. "

    def hangs(self, waited: float) -> bool:
        """The parent asks after each short wait. These are summed, so a suspension adds nothing."""
        depth, beats, largest = self._cells
        silent = depth > 0 and beats == self._beats_seen
        self._beats_seen, self._silence = beats, self._silence + waited if silent else 0.0
        return bool(self._silence > limits.MAX_SILENT_SECONDS + largest / limits.MIB)


@contextmanager
def in_library(title: str, path: str) -> Iterator[None]:
    """A worker that dies or hangs in this block is said to have done so on this file."""
    for pulse in _own:
        pulse.beat(1, f"{title}\n{path}")
    try:
        yield
    finally:
        for pulse in _own:
            pulse.beat(-1)


@contextmanager
def fetching(title: str, path: str, length: int) -> Iterator[None]:
    """The library waits for so many bytes, which may take any time and is no hang."""
    for pulse in _own:
        pulse.beat(-1)
    try:
        yield
    finally:
        for pulse in _own:
            pulse.beat(1, f"{title}\n{path}", length)  # another thread may have named its file
