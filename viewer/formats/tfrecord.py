"""TFRecord: a length, its checksum, a payload and its checksum, again and again."""

import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
from crc32c import crc32c

from viewer.core.batch import Batch, Frame
from viewer.core.contracts import Container, SidecarIndex, Span
from viewer.core.findings import Finding
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Integers
from viewer.formats import stretches
from viewer.formats import tfrecord_kernel as kernel
from viewer.formats.index_text import format_pairs, parse_pairs
from viewer.formats.stretches import WINDOW_BYTES

_HEADER = struct.Struct("<QI")
_FRAMING = 16
_ROOM = 3 * WINDOW_BYTES  # lets the last record of a window be completed in place
_MAX_ROWS = WINDOW_BYTES // _FRAMING + 1
_ONES = 0xFFFFFFFF
_ALTERED = (
    "bits changed in storage or transfer. Fetch the file again, or repair it to drop this record."
)
_BAD_PAYLOAD = f"The payload does not match its stored checksum: {_ALTERED}"
_BAD_HEADER = f"The record's length does not match its stored checksum: {_ALTERED}"


def masked_crc(data: bytes | memoryview) -> int:
    return _mask(crc32c(data))


def _mask(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & _ONES


def _header_holds(header: bytes | memoryview) -> bool:
    return len(header) >= 12 and masked_crc(header[:8]) == _HEADER.unpack_from(header)[1]


class TFRecord(Container):
    name = "tfrecord"
    title = "TFRecord"
    extensions = (".tfrecord", ".tfrecords", ".tfrec", ".tfr", ".record", ".records")
    index_extensions = (".idx", ".tfindex", ".index")
    releases_gil = bool(kernel.COMPILED)
    guarantee = (
        "TFRecord: the checksums of every length and payload were verified. Whole records "
        "missing from the end cannot be known without a sidecar."
    )

    def score(self, head: bytes) -> float:
        if _header_holds(head):
            return 1.0
        if kernel.find_header(memoryview(bytearray(head))) >= 0:
            return 0.4  # its start is damaged
        at = records = 0
        while at + 12 <= len(head) and records < 8:  # a writer that stores no checksums
            length = _HEADER.unpack_from(head, at)[0]
            if not 0 < length <= MAX_RECORD_BYTES:
                break
            at, records = at + _FRAMING + length, records + 1
        return 0.2 if records >= 3 or (records and at == len(head)) else 0.0

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        bounds = np.empty(_MAX_ROWS + 1, np.int64)
        while (batch := _read_batch(source, position, verify, bounds)) is not None:
            position = batch.end
            yield batch

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        for frame in frames:
            length = struct.pack("<Q", len(frame.payload))
            out.write(length + struct.pack("<I", masked_crc(length)))
            out.write(frame.payload)
            out.write(struct.pack("<I", masked_crc(frame.payload)))

    def parse_index(self, data: bytes) -> SidecarIndex:
        offsets, sizes = parse_pairs(data)
        return SidecarIndex(offsets, sizes)

    def format_index(self, index: SidecarIndex) -> bytes:
        assert index.sizes is not None
        return format_pairs(index.offsets, index.sizes, " ")

    def spans(self, source: ByteSource, offset: int, size: int) -> list[Span]:
        header, end = source.read(offset, 12), offset + size
        if size < 12 or len(header) < 12:
            return [Span(offset, end, "damage", "part of a header")]
        length, stored = _HEADER.unpack(header)
        whole = length + _FRAMING == size
        spans = [
            Span(offset, offset + 8, "length", f"length {length:,}"),
            _checksum_span(offset + 8, "length", stored, masked_crc(header[:8])),
        ]
        if not whole:
            label = "the start of a payload" if _header_holds(header) else "no whole record"
            return [*spans, Span(offset + 12, end, "damage", label)]
        crc = 0
        for start in range(offset + 12, end - 4, WINDOW_BYTES):
            crc = crc32c(read_window(source, start, min(WINDOW_BYTES, end - 4 - start)), crc)
        stored = int.from_bytes(source.read(end - 4, 4), "little")
        payload = Span(offset + 12, end - 4, "payload", f"payload, {length:,} bytes")
        return [*spans, payload, _checksum_span(end - 4, "payload", stored, _mask(crc))]


def _checksum_span(at: int, of: str, stored: int, computed: int) -> Span:
    role = "checksum" if stored == computed else "damage"
    return Span(at, at + 4, role, f"{of} checksum: stored {stored:08x}, computed {computed:08x}")


def _read_batch(source: ByteSource, position: int, verify: bool, bounds: Integers) -> Batch | None:
    room = np.empty(_ROOM, np.uint8).data
    size = source.readinto(position, room[:WINDOW_BYTES])
    if not size:
        return None
    at_end = size < WINDOW_BYTES
    count = kernel.follow_lengths(room[:size], bounds.data)
    wanted = int(bounds[count]) + 12
    if not at_end and size < wanted <= _ROOM:
        size += source.readinto(position + size, room[size:wanted])
        at_end = size < wanted
    count -= bool(count and bounds[count] > size)
    batch = _judge(room[:size], position, at_end, verify, bounds[: count + 1], bounds)
    return _long_row(source, position, verify, bounds) if batch is None else batch


def _judge(
    window: memoryview,
    position: int,
    at_end: bool,
    verify: bool,
    claimed: Integers,
    bounds: Integers,
) -> Batch | None:
    """`claimed` are the bounds that the lengths claim. None if no row can be judged."""
    if len(claimed) > 1:
        kernel.toggle_checksums(window, claimed.data, False)
        all_hold = crc32c(window[: claimed[-1]], _ONES) == _ONES
        kernel.toggle_checksums(window, claimed.data, True)
        if all_hold:
            return _batch(window, position, claimed)
    states = np.empty(_MAX_ROWS, np.uint8)
    count = kernel.judge_rows(window, at_end, verify, bounds.data, states.data)
    if not count:
        return None
    batch, states = _batch(window, position, bounds[: count + 1]), states[:count]
    unframed = states > kernel.BAD_PAYLOAD
    batch.starts[unframed] = batch.lengths[unframed] = 0
    rows = np.flatnonzero(states)
    facts = (rows, states[rows], bounds[rows], batch.sizes[rows])
    for row, state, at, size in zip(*(one.tolist() for one in facts), strict=True):
        finding = _finding(state, window, at, size)
        finding.row, finding.offset, finding.length = row, position + at, size
        batch.findings.append(finding)
    return batch


def _batch(window: memoryview, position: int, bounds: Integers) -> Batch:
    begins = bounds[:-1]
    sizes = bounds[1:] - begins
    end = position + int(bounds[-1])
    return Batch(window, begins + 12, sizes - _FRAMING, begins + position, sizes, end)


def _finding(state: int, window: memoryview, at: int, size: int) -> Finding:
    if state == kernel.BAD_PAYLOAD:
        return Finding("checksum", _BAD_PAYLOAD)
    if state in (kernel.BAD_HEADER, kernel.BAD_LENGTH):
        return Finding("framing", _BAD_HEADER)
    if state == kernel.JUNK:
        return stretches.junk(size, stretches.is_zero(window[at : at + size]))
    if size < 12:
        return stretches.cut(size, None)
    needed = _HEADER.unpack_from(window, at)[0] + _FRAMING
    return stretches.cut(size, needed) if state == kernel.CUT else stretches.overlaid(size, needed)


def _long_row(source: ByteSource, position: int, verify: bool, bounds: Integers) -> Batch:
    """The row at a position cannot be judged within a window: a large record, or long damage."""
    header = source.read(position, 12)
    valid, size = _header_holds(header), _HEADER.unpack(header)[0] + _FRAMING
    end, loadable = position + size, size - _FRAMING <= MAX_RECORD_BYTES
    if (valid or loadable) and source.extent(end) == end:
        if not loadable:
            return stretches.lone_row(position, end, stretches.oversize(size))
        # A length that fails its checksum is worth a read only if a header could follow it.
        if valid or not any(source.read(end, 12)[4:8]):
            window = read_window(source, position, size + 12)
            claimed = np.array([0, size], np.int64)
            batch = _judge(window, position, len(window) < size + 12, verify, claimed, bounds)
            if batch is not None:
                return batch
    start = position + (12 if valid else 1)
    end, found, zeros = stretches.search(source, start, lambda part, _: kernel.find_header(part))
    if not valid:
        finding = stretches.junk(end - position, zeros and not header[0])
    else:
        finding = (stretches.overlaid if found else stretches.cut)(end - position, size)
    return stretches.lone_row(position, end, finding)
