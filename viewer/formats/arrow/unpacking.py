"""Compressed Arrow batches and Parquet pages, decompressed only as far as they are read."""

from collections import deque
from dataclasses import dataclass

import pyarrow as pa

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.limits import MIB
from viewer.core.source import ByteSource, SliceSource, read_window
from viewer.formats.arrow.fields import WatchedFile, decoding
from viewer.formats.arrow.messages import IpcMessage, plain_header, stored_buffers
from viewer.formats.arrow.page_header import varint_at
from viewer.formats.arrow.snappy_kernel import packed_length

_PIECE_BYTES = MIB
_PIECES_KEPT = 8
_MOST_EXPANSION = 1 << 16  # twice what Zstandard reaches
_AS_IT_IS = -1  # in place of the size of a buffer that did not shrink


@dataclass(frozen=True, slots=True)
class PackedBuffer:
    """It lies from `start` to `end` of the file, and has `size` bytes once it is unpacked."""

    start: int
    end: int
    size: int
    codec: str | None


def _buffer(source: ByteSource, message: IpcMessage, offset: int, length: int) -> PackedBuffer:
    start, end = message.body + offset + 8, message.body + offset + length
    if not length:
        return PackedBuffer(end, end, 0, None)
    if offset < 0 or not start <= end <= message.end:
        raise DecodeError("a buffer lies outside its batch")
    size = int.from_bytes(source.read(start - 8, 8), "little", signed=True)
    if size == _AS_IT_IS:
        return PackedBuffer(start, end, end - start, None)
    if not 0 <= size <= length * _MOST_EXPANSION:
        raise DecodeError("a buffer declares an impossible size")
    return PackedBuffer(start, end, size, message.codec)


def expansion(source: ByteSource, message: IpcMessage) -> float:
    """How many times larger a batch becomes, going by its largest buffer."""
    largest = max(stored_buffers(source, message), key=lambda one: one[1], default=(0, 0))
    return _buffer(source, message, *largest).size / max(largest[1], 1)


def unpacked(source: ByteSource, message: IpcMessage) -> tuple[bytes, dict[int, PackedBuffer], int]:
    """The plain batch's header, its buffers by their offsets in its body, and the body's size."""
    spans, buffers, size = [], {}, 0
    for span in stored_buffers(source, message):
        buffers[size] = buffer = _buffer(source, message, *span)
        spans.append((size, buffer.size))
        size += buffer.size + -buffer.size % 8
    return plain_header(source, message, spans, size), buffers, size


class BufferCursor:
    """A stream cannot seek, so it serves nothing before `start`."""

    def __init__(self, source: ByteSource, buffer: PackedBuffer) -> None:
        self._file = WatchedFile(SliceSource(source, buffer.start, buffer.end - buffer.start))
        self._stream = pa.CompressedInputStream(self._file, buffer.codec)
        self._held: deque[bytes] = deque()
        self._size, self._stop, self.start = buffer.size, 0, 0

    @property
    def nbytes(self) -> int:
        """With a guess at what the decompressor holds."""
        return self._stop - self.start + min(self._size, 4 * MIB)

    def readinto(self, offset: int, out: memoryview) -> None:
        while out:
            while self._stop <= offset:
                self._advance()
            place, within = divmod(offset - self.start, _PIECE_BYTES)
            part = memoryview(self._held[place])[within : within + len(out)]
            out[: len(part)] = part
            out, offset = out[len(part) :], offset + len(part)

    def _advance(self) -> None:
        check_cancelled()
        wanted = min(_PIECE_BYTES, self._size - self._stop)
        with decoding(self._file):
            # One byte more at the end makes the decompressor finish, and verify, its frame.
            piece = self._stream.read(wanted + (self._stop + wanted == self._size))
        if len(piece) != wanted or not wanted:
            raise DecodeError("a buffer has another size than it declares")
        self._held.append(piece)
        self._stop += wanted
        if len(self._held) > _PIECES_KEPT:
            self.start += len(self._held.popleft())


class SnappyPieces:
    """Raw Snappy has no streams. But its usual writers never refer back across a multiple of
    64 KiB, so it can be cut there. Data of any other writer raises DecodeError.
    """

    def __init__(self, source: ByteSource, size: int) -> None:
        declared, start = varint_at(source.read(0, 5), 0)
        if declared != size:
            raise DecodeError("a page has another size than it declares")
        self._source, self._size, self._starts = source, size, [start]
        self._latest = -1, b""

    def readinto(self, offset: int, out: memoryview) -> None:
        while out:
            place, within = divmod(offset, _PIECE_BYTES)
            while len(self._starts) <= place:
                self._packed(len(self._starts) - 1)
            if self._latest[0] != place:
                self._latest = place, self._unpacked(place)
            part = memoryview(self._latest[1])[within : within + len(out)]
            out[: len(part)] = part
            out, offset = out[len(part) :], offset + len(part)

    def _packed(self, place: int) -> tuple[memoryview, int]:
        """A piece and its size once unpacked. This also finds where the next one starts."""
        check_cancelled()
        size = min(_PIECE_BYTES, self._size - place * _PIECE_BYTES)
        data = read_window(self._source, self._starts[place], size + size // 6 + 32)  # its worst
        if (length := packed_length(data, size)) < 0:
            raise DecodeError("a page cannot be unpacked in pieces")
        if place + 1 == len(self._starts):
            self._starts.append(self._starts[place] + length)
        return data[:length], size

    def _unpacked(self, place: int) -> bytes:
        data, size = self._packed(place)
        head = bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14])  # as a varint
        with decoding():
            piece: bytes = pa.decompress(head + data, size, "snappy", asbytes=True)
        return piece
