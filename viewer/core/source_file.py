"""A byte source as a file object, for libraries that want one."""

import io
from typing import Any

from viewer.core.source import ByteSource


class SourceFile(io.RawIOBase):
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
