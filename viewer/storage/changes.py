"""Tells a local file that was only appended to from one that was rewritten or replaced."""

import os
import time
import zlib

from viewer.core.errors import ReadError
from viewer.storage.system_files import open_shared

_SAMPLE_BYTES = 4096
_WHOLE_BYTES = 64 << 10
_PAUSES = (0.001, 0.01, 0.04)  # seconds


def version_of(status: os.stat_result) -> str:
    """The change time shows an edit that put the modification time back."""
    return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def modified_at(version: str) -> float:
    return int(version.split(":")[1]) / 1e9


def fingerprint_of(path: str, size: int) -> int | None:
    """A checksum of the first `size` bytes: of all, or of their start, middle and end."""
    starts = [0] if size <= _WHOLE_BYTES else [0, size // 2, size - _SAMPLE_BYTES]
    checksum = 0
    try:
        with open_shared(path) as file:
            for start in starts:
                file.seek(start)
                sample = file.read(size if size <= _WHOLE_BYTES else _SAMPLE_BYTES)
                checksum = zlib.crc32(sample, checksum)
    except OSError:
        return None  # whoever reads the file is told why
    return checksum


def changed(path: str, how: str) -> ReadError:
    return ReadError(
        f"{path} changed while it was open: {how}. Open it again to see what it holds now."
    )


class ChangeGuard:
    """Asked after each read, so that bytes of another version never reach the reader.

    Without a `fingerprint`, any growth passes for an append.
    """

    def __init__(self, path: str, size: int, version: str, fingerprint: int | None) -> None:
        self._path, self._absolute = path, os.path.abspath(path)
        self._size, self._fingerprint = size, fingerprint
        self._inode = int(version.partition(":")[0])
        self._accepted = (size, version)
        self._last: os.stat_result | None = None
        self._refused: tuple[int, str] | None = None

    def check(self) -> None:
        # A write sets the file's time before its size, so an append may be caught halfway.
        for pause in (*_PAUSES, None):
            try:
                status = os.stat(self._absolute)
            except OSError:
                return  # it was moved or deleted, and a file that is still open stays as it was
            seen = (status.st_size, version_of(status))
            if seen == self._accepted or self._is_harmless(status):
                self._accepted, self._last = seen, status
                return
            if pause is None or seen == self._refused:
                break
            time.sleep(pause)
        self._refused = seen
        raise changed(self._path, "it was written to, and has the same size")

    def _is_harmless(self, status: os.stat_result) -> bool:
        """Raises where there is no doubt."""
        if status.st_ino != self._inode:
            raise changed(self._path, "another file took its name")
        if status.st_size < self._size:
            raise changed(self._path, f"it shrank from {self._size:,} bytes")
        if status.st_size == self._size and not self._only_relabelled(status):
            return False
        if self._fingerprint not in (None, fingerprint_of(self._absolute, self._size)):
            raise changed(self._path, "it was rewritten, not only added to")
        return True

    def _only_relabelled(self, status: os.stat_result) -> bool:
        """A new mode, owner or link explains a new change time."""
        last = self._last
        return (
            last is not None
            and last.st_mtime_ns == status.st_mtime_ns
            and _labels(last) != _labels(status)
        )


def _labels(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink
