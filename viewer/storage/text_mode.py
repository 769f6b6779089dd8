"""A file as it was before a transfer in text mode turned each LF into CR LF."""

import codecs
import threading
from bisect import bisect_right

from viewer.core.limits import MIB
from viewer.core.source import ByteSource

_PIECE_BYTES = MIB


def has_only_crlf(head: bytes) -> bool:
    """Whether it has line feeds, and a carriage return before each."""
    first = head.find(b"\n")
    return first > 0 and head[first - 1] == 13 and head.count(b"\n") == head.count(b"\r\n")


class WithoutReturns(ByteSource):
    """Reads each CR LF as LF. It learns where its pieces lie as it first passes them."""

    def __init__(self, stored: ByteSource) -> None:
        self.path, self._stored = stored.path, stored
        self._starts = [0]
        self._ended = False
        self._lock = threading.Lock()

    def _piece(self, number: int) -> bytes:
        data = self._stored.read(number * _PIECE_BYTES, _PIECE_BYTES + 1)
        piece = data[:_PIECE_BYTES].replace(b"\r\n", b"\n")
        return piece[:-1] if data[_PIECE_BYTES - 1 :] == b"\r\n" else piece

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
            buffer[done : done + len(part)] = part
            done += len(part) or wanted
        return wanted


def is_decoded_binary(head: bytes) -> bool:
    """Whether it is UTF-8 throughout, with NULs, and often with the mark for a lost byte."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return "\0" in text and text.count("\ufffd") > max(3, len(text) // 200)
