"""Lists the messages of an Arrow stream from their headers, which pyarrow cannot do alone."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from viewer.core.errors import DecodeError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_SIDECAR_BYTES, MIB
from viewer.core.source import ByteSource

SCHEMA, DICTIONARY, BATCH = 1, 2, 3
_MARKER = b"\xff" * 4
_END = _MARKER + bytes(4)
_CODECS = {0: "lz4", 1: "zstd"}
_VERSIONS = (3, 4)  # V4 and V5
_MOST_ROWS_A_BYTE = 1 << 20  # past any compression: a wrong count could promise days of work


@dataclass(frozen=True, slots=True)
class IpcMessage:
    """Its header runs from `start` to `body`. A `plain` body is not compressed."""

    kind: int
    start: int
    body: int
    end: int
    rows: int = 0
    plain: bool = False
    dictionary: int = 0
    adds: bool = False  # to its dictionary, rather than replacing it
    codec: str | None = None  # of a batch whose buffers are compressed in a known way


class _Flat:
    """A table of a flatbuffer. Reads out of bounds raise struct.error."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = pointer + self._at("I", pointer)
        self._slots = self._start - self._at("i", self._start)

    def _at(self, code: str, place: int) -> int:
        if place < 0:
            raise struct.error("before the start")
        return int(struct.unpack_from(f"<{code}", self._data, place)[0])

    def entry(self, slot: int) -> int:
        """Where a field's offset is kept."""
        return self._slots + 4 + 2 * slot

    def place(self, slot: int) -> int:
        """0 for a field that is left out."""
        listed = self.entry(slot) < self._slots + self._at("H", self._slots)
        offset = self._at("H", self.entry(slot)) if listed else 0
        return offset and self._start + offset

    def number(self, slot: int, code: str) -> int:
        return self._at(code, place) if (place := self.place(slot)) else 0

    def table(self, slot: int) -> "_Flat":
        return _Flat(self._data, self.place(slot) or -1)

    def pairs(self, slot: int) -> slice:
        """Where the items lie of a vector of structs of two longs."""
        start = self.place(slot) + self._at("I", self.place(slot) or -1)
        return slice(start + 4, start + 4 + 16 * self._at("I", start))


def message_at(source: ByteSource, start: int) -> IpcMessage | None:
    """None if no header is there. The message may end past the file's end."""
    prefix = source.read(start, 8)
    if len(prefix) < 8 or not prefix.startswith(_MARKER):
        return None
    length = int.from_bytes(prefix[4:], "little")
    if length > MAX_SIDECAR_BYTES:
        return None
    data, body = source.read(start + 8, length), start + 8 + length
    try:
        root = _Flat(data, 0)
        version, kind, size = root.number(0, "h"), root.number(1, "B"), root.number(3, "q")
        if version not in _VERSIONS or size < 0 or kind not in (SCHEMA, DICTIONARY, BATCH):
            return None
        header, span = root.table(2), (start, body, body + size)
        if kind == DICTIONARY:
            return IpcMessage(
                kind, *span, 0, False, header.number(0, "q"), bool(header.number(2, "B"))
            )
        if kind == SCHEMA:
            return IpcMessage(kind, *span)
        rows = header.number(0, "q")
        plain = version == _VERSIONS[-1] and not header.place(3)
        packed = version == _VERSIONS[-1] and not plain
        codec = _CODECS.get(header.table(3).number(0, "B")) if packed else None
    except struct.error:
        return None
    sane = 0 <= rows <= (length + size) * (8 if plain and size > MIB else _MOST_ROWS_A_BYTE)
    return IpcMessage(kind, *span, rows, plain, codec=codec) if sane else None


def stored_buffers(source: ByteSource, batch: IpcMessage) -> list[tuple[int, int]]:
    """The offset in the body, and the length, of each."""
    data = source.read(batch.start + 8, batch.body - batch.start - 8)
    try:
        return list(struct.iter_unpack("<qq", data[_Flat(data, 0).table(2).pairs(2)]))
    except struct.error:
        raise DecodeError("its list of buffers is damaged") from None


def plain_header(
    source: ByteSource, batch: IpcMessage, buffers: list[tuple[int, int]], size: int
) -> bytes:
    """A compressed batch's header, for a plain body of this size and with these buffers."""
    whole = source.read(batch.start, batch.body - batch.start)
    root, data = _Flat(whole[8:], 0), bytearray(whole[8:])
    header = root.table(2)
    data[header.pairs(2)] = b"".join(struct.pack("<qq", *one) for one in buffers)
    struct.pack_into("<H", data, header.entry(3), 0)  # which leaves out the compression
    struct.pack_into("<q", data, root.place(3), size)
    return whole[:8] + data


def _next_start(source: ByteSource, start: int, last: int, stop: int) -> int | None:
    for base in range(start, last, MIB):
        window, place = source.read(base, MIB + 3), -1
        while (place := window.find(_MARKER, place + 1)) >= 0:
            follows = window[place + 4 : place + 12]
            likely = len(follows) < 8 or (follows[3] < 4 and not any(follows[5:]))
            if likely and (found := message_at(source, base + place)) and found.end <= stop:
                return found.start
    return None


def schema_at(source: ByteSource, start: int, stop: int) -> tuple[bytes, int]:
    """The first message, or nothing, and where it ends."""
    head = source.read(start, 64)
    if start and head[:4].strip(b"\0\xff"):  # in a file, polars leaves out its marker and length
        end = _next_start(source, start, min(stop, start + MAX_SIDECAR_BYTES), stop)
        end = end or stop - len(_END) * (source.read(stop - len(_END), len(_END)) == _END)
        data = source.read(start, min(end - start, MAX_SIDECAR_BYTES))
        data += bytes(-len(data) % 8)
        return _MARKER + len(data).to_bytes(4, "little") + data, end
    first = message_at(source, start + max(head.find(_MARKER), 0))  # some writers align it
    if first is None or first.end > stop:
        return b"", stop
    return source.read(first.start, first.end - first.start), first.end


def walk(source: ByteSource, start: int, stop: int) -> Iterator[IpcMessage | Finding | None]:
    """The whole messages, what lies between them, and last None if the stream's end is marked."""
    while start < stop:
        message = message_at(source, start)
        if message and message.end <= stop:
            yield message
            start = message.end
            continue
        prefix = source.read(start, 8)
        following = _next_start(source, start + 1, stop, stop)
        if prefix == _END and following is None and start + 8 >= stop:
            yield None
            return
        if prefix == _END and following == start + 8:  # another stream was appended
            start += 8
            continue
        length = int.from_bytes(prefix[4:], "little")
        cut = message or (_MARKER.startswith(prefix[:4]) and start + 8 + length > stop)
        if following is None and cut:
            text = (
                "This Arrow data ends inside a batch: it was cut, or is still being written. The "
                "batches before it are whole, and repair keeps them."
            )
            yield Finding("truncated", text, start, stop - start)
            return
        end = following or stop
        what = "zero " if not any(prefix) else ""
        text = (
            f"A stretch of {counted(end - start, 'byte')} that starts with {what}bytes of no Arrow "
            "batch was passed over. Any rows in it are lost. Fetch the file again, or repair it "
            "to keep the rest."
        )
        yield Finding("framing", text, start, end - start)
        start = end
