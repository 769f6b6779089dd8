"""Random access to bytes, wherever they are."""

import io
from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class ByteSource(ABC):
    """A file's bytes, already decompressed. Safe to share between threads.

    A read past the end is short, never an error. `path` names the file, for a container
    built on a library that must open it itself.
    """

    path: str

    @abstractmethod
    def readinto(self, offset: int, buffer: memoryview) -> int:
        """Fill the buffer from an offset, and return the number of bytes that there were."""

    @abstractmethod
    def extent(self, end: int) -> int:
        """The smaller of `end` and the size, decompressing no further than that takes."""

    @property
    def size(self) -> int:
        """The number of bytes. For a compressed file this costs a pass over it."""
        return self.extent(1 << 62)

    def read(self, offset: int, length: int) -> bytes:
        """Read up to `length` bytes. A length far past the end allocates nothing."""
        return bytes(read_window(self, offset, length))


_UNCHECKED_BYTES = 8 << 20


def read_window(source: ByteSource, offset: int, length: int) -> memoryview:
    """Like `read`, but into a writable buffer and without a copy."""
    if length > _UNCHECKED_BYTES:
        length = source.extent(offset + length) - offset
    buffer = np.empty(max(length, 0), np.uint8).data
    return buffer[: source.readinto(offset, buffer)]


def is_zero(data: memoryview) -> bool:
    return not data or (not data[0] and not np.frombuffer(data, np.uint8).max())


class MemorySource(ByteSource):
    def __init__(self, data: bytes, path: str = "") -> None:
        self.path = path
        self._data = memoryview(data)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        part = self._data[offset : offset + len(buffer)]
        buffer[: len(part)] = part
        return len(part)

    def extent(self, end: int) -> int:
        return min(end, len(self._data))


class SliceSource(ByteSource):
    """A stretch of another source, such as a member of an archive."""

    def __init__(self, whole: ByteSource, start: int, length: int) -> None:
        self.path = whole.path
        self._whole, self._start, self._length = whole, start, length

    def readinto(self, offset: int, buffer: memoryview) -> int:
        return self._whole.readinto(self._start + offset, buffer[: max(self._length - offset, 0)])

    def extent(self, end: int) -> int:
        return max(self._whole.extent(self._start + min(end, self._length)) - self._start, 0)


class SourceFile(io.RawIOBase):
    """A byte source as a file object, for libraries that want one."""

    def __init__(self, source: ByteSource, position: int = 0) -> None:
        self._source, self._position = source, position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._position if whence == io.SEEK_CUR else self._source.size
        if offset < 0:
            raise OSError("seek before the start of the file")
        self._position = offset
        return offset

    def read(self, size: int = -1, /) -> bytes:
        # The inherited read allocates `size` first, and a library may take it from the file.
        data = self._source.read(self._position, size if size >= 0 else self._source.size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto(self._position, memoryview(buffer).cast("B"))
        self._position += count
        return count
