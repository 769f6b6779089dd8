"""Bytes of a local file from the disk itself, not from the system's copy in memory."""

import mmap
import os
import sys

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.core.source import ByteSource
from viewer.storage.paths import Entry

_ALIGNMENT = 4096  # of a direct read's offset, length and memory
_READ_BYTES = 4 * MIB


def _open_uncached(path: str) -> int:
    if sys.platform == "linux":
        return os.open(path, os.O_RDONLY | os.O_DIRECT)
    raise OSError("This system has no direct reads.")


def can_read_uncached(path: str) -> bool:
    try:
        os.close(_open_uncached(path))
    except OSError:
        return False
    return True


class UncachedFile(ByteSource):
    def __init__(self, entry: Entry) -> None:
        self.path, self._size = entry.path, entry.size

    def extent(self, end: int) -> int:
        return min(end, self._size)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        wanted, done = max(min(len(buffer), self._size - offset), 0), 0
        try:
            with open(_open_uncached(self.path), "rb", buffering=0) as file:
                while done < wanted:
                    check_cancelled()
                    skipped = (offset + done) % _ALIGNMENT
                    length = min(skipped + wanted - done, _READ_BYTES)
                    with mmap.mmap(-1, length + -length % _ALIGNMENT) as aligned:
                        file.seek(offset + done - skipped)
                        part = aligned[skipped : min(file.readinto(aligned), length)]
                    if not part:
                        raise ReadError(f"{self.path} shrank while it was open.")
                    buffer[done : done + len(part)] = part
                    done += len(part)
        except OSError as error:
            raise ReadError(f"{self.path} cannot be read: {error.strerror}.") from error
        return wanted
