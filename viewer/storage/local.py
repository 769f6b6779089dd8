"""Bytes of a file on disk."""

import io
import os
import sys
import threading

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.source import ByteSource
from viewer.storage.changes import ChangeGuard, changed
from viewer.storage.system_files import open_shared

# Thousands of shards must fit under a limit of 256 open files. On Windows, nobody could replace
# a file that is kept open, or rename its folder.
_IDLE_LIMIT = 0 if sys.platform == "win32" else 32
_READ_BYTES = 16 << 20  # one read cannot be cancelled
_idle: list[tuple["FileSource", io.FileIO]] = []
_idle_lock = threading.Lock()


class FileSource(ByteSource):
    """Reads a file as it was `size` bytes long, so that a growing file scans the same twice.

    Never mapped: a file that shrinks under a mapping kills the process.
    """

    def __init__(self, path: str, size: int, guard: ChangeGuard | None = None) -> None:
        self.path = path
        self._size, self._guard = size, guard

    def extent(self, end: int) -> int:
        return min(end, self._size)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        wanted = max(min(len(buffer), self._size - offset), 0)
        if not wanted:
            return 0
        try:
            file = self._borrow()
            try:
                self._fill(file, offset, buffer[:wanted])
            finally:
                self._give_back(file)
        except OSError as error:
            raise ReadError(f"{self.path} cannot be read: {error.strerror}.") from error
        if self._guard:
            self._guard.check()
        return wanted

    def _fill(self, file: io.FileIO, offset: int, buffer: memoryview) -> None:
        while buffer:
            check_cancelled()
            count = _read_at(file, offset, buffer[:_READ_BYTES])
            if not count:
                raise changed(self.path, f"it shrank from {self._size:,} bytes")
            buffer, offset = buffer[count:], offset + count

    def _borrow(self) -> io.FileIO:
        with _idle_lock:
            for place in reversed(range(len(_idle))):
                if _idle[place][0] is self:
                    return _idle.pop(place)[1]
        return open_shared(self.path)

    def _give_back(self, file: io.FileIO) -> None:
        with _idle_lock:
            _idle.append((self, file))
            if len(_idle) > _IDLE_LIMIT:
                _idle.pop(0)[1].close()


def _read_at(file: io.FileIO, offset: int, buffer: memoryview) -> int:
    if hasattr(os, "preadv"):  # one call, and so one wait for the GIL
        return os.preadv(file.fileno(), [buffer], offset)
    file.seek(offset)
    return file.readinto(buffer)


def close_idle_files() -> None:
    """Let go of every file that is not being read. A later read opens it again."""
    with _idle_lock:
        while _idle:
            _idle.pop()[1].close()


def _start_afresh() -> None:
    """A forked child, such as a data loader's worker, would share each file's position."""
    global _idle_lock
    _idle_lock = threading.Lock()
    close_idle_files()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
