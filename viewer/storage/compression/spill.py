"""Keeps decompressed bytes on disk, for streams in which a reader cannot start midway."""

import os
import shutil
import tempfile
import threading
from bisect import bisect_right
from contextlib import suppress
from typing import IO

from viewer.core.app_dirs import cache_folder
from viewer.core.limits import MAX_SPILL_BYTES


class _Ring:
    """One nameless file for the process, in which the newest bytes overwrite the oldest."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._capacity = self._written = 0

    def put(self, piece: bytes) -> int | None:
        """Where the piece lies. Without room on the disk, reading is only slower."""
        with suppress(OSError):
            if self._file is None:
                (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
                self._capacity = min(MAX_SPILL_BYTES, shutil.disk_usage(folder).free // 4)
                self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
            if len(piece) > self._capacity:
                return None
            if (room := self._capacity - self._written % self._capacity) < len(piece):
                self._written += room
            place, self._written = self._written, self._written + len(piece)
            self._file.seek(place % self._capacity)
            if self._file.write(piece) == len(piece):
                return place
        return None

    def holds(self, place: int) -> bool:
        return self._written - place <= self._capacity

    def get(self, place: int, length: int) -> bytes:
        assert self._file is not None
        with suppress(OSError):
            self._file.seek(place % self._capacity)
            return self._file.read(length)
        return b""


_ring = _Ring()


class Spill:
    """The pieces of one stream that are on disk."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, int, int, _Ring]] = []  # start, end, and where it lies

    def keep(self, start: int, piece: bytes) -> None:
        with _ring.lock:
            at = bisect_right(self._pieces, start, key=lambda one: one[0])
            known = at > 0 and self._pieces[at - 1][0] == start
            if known and self._is_there(at - 1):
                return
            if (place := _ring.put(piece)) is not None:
                self._pieces[at - known : at] = [(start, start + len(piece), place, _ring)]

    def copy_out(self, offset: int, buffer: memoryview) -> int:
        """Copy as much as is held from an offset on."""
        filled = 0
        with _ring.lock:
            at = bisect_right(self._pieces, offset, key=lambda one: one[0]) - 1
            while filled < len(buffer) and 0 <= at < len(self._pieces) and self._is_there(at):
                start, end, place, _ = self._pieces[at]
                if not start <= (wanted := offset + filled) < end:
                    break
                data = _ring.get(place + wanted - start, min(end - wanted, len(buffer) - filled))
                buffer[filled : filled + len(data)] = data
                filled, at = filled + len(data), at + 1
        return filled

    def _is_there(self, at: int) -> bool:
        _, _, place, ring = self._pieces[at]
        return ring is _ring and ring.holds(place)


def _start_afresh() -> None:
    """A forked child would write over its parent's file."""
    global _ring
    _ring = _Ring()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
