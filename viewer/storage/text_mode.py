"""A file as it was before a transfer in text mode turned each LF into CR LF."""

import codecs
import re
import threading
from bisect import bisect_right

from viewer.core.limits import MIB
from viewer.core.source import ByteSource
from viewer.storage.changes import changed

_PIECE_BYTES = MIB
_BARE_LINE_FEED = re.compile(rb"\n(?<!\r\n)")


def has_only_crlf(head: bytes) -> bool:
    """Whether it has line feeds, and a carriage return before each."""
    return b"\n" in head and not _BARE_LINE_FEED.search(head)


class WithoutReturns(ByteSource):
    """Reads each CR LF as LF. It learns where its pieces lie as it first passes them."""

    def __init__(self, stored: ByteSource) -> None:
        self.path, self._stored = stored.path, stored
        self._starts = [0]
        self._ended = False
        self._lock = threading.Lock()
        self._last = -1, b""  # small reads follow each other within a piece

    def _piece(self, number: int) -> bytes:
        kept, piece = self._last
        if kept != number:
            data = self._stored.read(number * _PIECE_BYTES, _PIECE_BYTES + 1)
            piece = data[:_PIECE_BYTES].replace(b"\r\n", b"\n")
            piece = piece[:-1] if data[_PIECE_BYTES - 1 :] == b"\r\n" else piece
            self._last = number, piece
        return piece

    def extent(self, end: int) -> int:
        with self._lock:
            while self._starts[-1] < end and not self._ended:
                if piece := self._piece(len(self._starts) - 1):
                    self._starts.append(self._starts[-1] + len(piece))
                else:
                    self._ended = True
            return min(end, self._starts[-1])

    def readinto(self, offset: int, buffer: memoryview) -> int:
        wanted, done = max(self.extent(offset + len(buffer)) - offset, 0), 0
        while done < wanted:
            number = bisect_right(self._starts, offset + done) - 1
            skipped = offset + done - self._starts[number]
            part = self._piece(number)[skipped : skipped + wanted - done]
            if not part:
                raise changed(self.path, "it has become shorter")
            buffer[done : done + len(part)] = part
            done += len(part)
        return wanted


def is_decoded_binary(head: bytes) -> bool:
    """Whether it is UTF-8 throughout, with NULs, and often with the mark for a lost byte."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return "\0" in text and text.count("\ufffd") > max(3, len(text) // 200)
