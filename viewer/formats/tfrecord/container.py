"""TFRecord: a length, its checksum, a payload and its checksum, again and again."""

import struct
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import BinaryIO

import numpy as np
from crc32c import crc32c

from viewer.core.batch import Batch, Frame, Restored, Restorer, Striped
from viewer.core.findings import Finding, Wording
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.plugins.contracts import Container, SidecarIndex, Span
from viewer.core.plugins.traits import SELF_CONTAINED, TF_RECORD
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Integers, NumpyArray
from viewer.formats.common import resync
from viewer.formats.common.index_text import format_pairs, parse_pairs
from viewer.formats.common.resync import WINDOW_BYTES
from viewer.formats.tfrecord import scan_kernel as kernel
from viewer.formats.tfrecord.checksum import mask, masked_crc
from viewer.formats.tfrecord.restore import restore_frame

_HEADER = struct.Struct("<QI")
_FRAMING = 16
_MAX_ROWS = WINDOW_BYTES // _FRAMING + 1
_GROUP_BYTES = 4096
_ALTERED = (
    "bits changed in storage or transfer. Fetch the file again, or repair it to drop this record."
)
_BAD_PAYLOAD = f"The payload does not match its stored checksum: {_ALTERED}"
_BAD_HEADER = f"The record's length does not match its stored checksum: {_ALTERED}"


def _header_holds(header: bytes | memoryview) -> bool:
    return len(header) >= 12 and masked_crc(header[:8]) == _HEADER.unpack_from(header)[1]


def _find_header(window: memoryview, at_end: bool) -> int:
    return int(kernel.find_header(window))


def _length_fits(header: bytes, size: int) -> bool:
    """Whether the stored checksum is that of the length which a record of this size would have."""
    length = size - _FRAMING
    return length >= 0 and masked_crc(struct.pack("<Q", length)) == _HEADER.unpack_from(header)[1]


def _payload_checksums(source: ByteSource, offset: int, end: int) -> tuple[int, int]:
    """The stored and the computed checksum of a record of any size."""
    crc = 0
    for start in range(offset + 12, end - 4, WINDOW_BYTES):
        crc = crc32c(read_window(source, start, min(WINDOW_BYTES, end - 4 - start)), crc)
    return int.from_bytes(source.read(end - 4, 4), "little"), mask(crc)


class TFRecord(Container, Striped, Restorer):
    name = "tfrecord"
    title = "TFRecord"
    traits = frozenset({TF_RECORD, SELF_CONTAINED})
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
        if len(head) < 12:  # cut within the first header
            return 0.1 if len(head) > 3 and any(head[:3]) and not any(head[3:8]) else 0.0
        if kernel.find_header(memoryview(bytearray(head))) >= 0 or _length_fits(head, len(head)):
            return 0.4  # its start is damaged
        at = records = 0
        while at + 12 <= len(head) and records < 8:  # a writer that stores no checksums
            length = _HEADER.unpack_from(head, at)[0]
            if not 0 < length <= MAX_RECORD_BYTES:
                break
            at, records = at + _FRAMING + length, records + 1
        return 0.2 if records >= 3 or (records and at == len(head)) else 0.0

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        scanner = _TFRecordScanner(source, verify, resync.room_for)
        return resync.striped_batches(source, position, 12, scanner.read)

    def skim(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        scanner = _TFRecordScanner(source, verify, resync.reused_room)
        return resync.striped_batches(source, position, 12, scanner.read)

    def likely_start(self, source: ByteSource, start: int, stop: int) -> int:
        return resync.first_start(source, start, stop, _find_header)

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        for frame in frames:
            length = struct.pack("<Q", len(frame.payload))
            out.write(length + struct.pack("<I", masked_crc(length)))
            out.write(frame.payload)
            out.write(struct.pack("<I", masked_crc(frame.payload)))

    def restore(self, frame: bytes) -> Restored | None:
        return restore_frame(frame)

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
        payload = Span(offset + 12, end - 4, "payload", f"payload, {length:,} bytes")
        return [
            *spans,
            payload,
            _checksum_span(end - 4, "payload", *_payload_checksums(source, offset, end)),
        ]


def _checksum_span(at: int, of: str, stored: int, computed: int) -> Span:
    role = "checksum" if stored == computed else "damage"
    return Span(at, at + 4, role, f"{of} checksum: stored {stored:08x}, computed {computed:08x}")


class _TFRecordScanner:
    def __init__(
        self, source: ByteSource, verify: bool, room_for: Callable[[int], memoryview]
    ) -> None:
        self._source, self._verify, self._room_for = source, verify, room_for
        self._bounds = np.empty(_MAX_ROWS + 1, np.int64)
        self._bounds[0] = 0  # the kernel leaves it alone where not even a header is left
        self._claims = np.empty(_MAX_ROWS, np.int64)
        self._states = np.empty(_MAX_ROWS, np.uint8)
        self._damage_is_near = False  # chooses between two ways to the same batch

    def read(self, position: int, header: bytes) -> Batch:
        first = _HEADER.unpack(header)[0] + _FRAMING if _header_holds(header) else 0
        wanted = resync.window_for(first)
        enough = resync.window_to_stripe_end(position, first)
        batch = self._read_window(position, enough) if enough < wanted else None
        if batch is None and first + 12 <= wanted:
            batch = self._read_window(position, wanted)
        return self._long_row(position, header) if batch is None else batch

    def _read_window(self, position: int, wanted: int) -> Batch | None:
        room = self._room_for(wanted + wanted // 3)
        size = self._source.readinto(position, room[:wanted])
        at_end = size < wanted
        fold = not self._damage_is_near
        count = kernel.follow_lengths(room[:size], self._bounds.data, fold)
        end = int(self._bounds[count])
        # Complete the last record, unless it is quicker to read its start again with the next.
        if not at_end and size < end + 12 <= len(room) and size - self._bounds[count - 1] > 4096:
            unfolded = fold and end > size
            size += self._source.readinto(position + size, room[size : end + 12])
            at_end = size < end + 12
            if unfolded:
                kernel.fold_checksums(room[:size], self._bounds[count - 1 : count + 1].data, False)
        count -= end > size
        return self._judge(room[:size], position, at_end, self._bounds[: count + 1], fold)

    def _judge(
        self, window: memoryview, position: int, at_end: bool, claimed: Integers, folded: bool
    ) -> Batch | None:
        """`claimed` are the bounds that the lengths claim. None if no row can be judged."""
        end = int(claimed[-1])
        # Whatever lies past the last whole record must be the start of a good one.
        clean_end = end == len(window) or (not at_end and self._may_start(window[end : end + 12]))
        if folded:
            if end and clean_end and crc32c(window[:end]) == 0:
                return _batch(window, position, claimed)
            kernel.fold_checksums(window, claimed.data, True)
        outputs = (self._bounds.data, self._claims.data, self._states.data)
        count = kernel.judge_rows(window, at_end, self._verify, *outputs)
        if not count:
            return None
        bounds, states = self._bounds[: count + 1], self._states[:count]
        if self._verify:
            _verify_payloads(window, bounds, states)
        batch = _batch(window, position, bounds)
        rows = states.nonzero()[0]
        if len(rows):
            batch.findings = resync.row_findings(batch, rows, states, self._claims, _wording)
            unframed = rows[states[rows] > kernel.BAD_PAYLOAD]
            batch.starts[unframed] = batch.lengths[unframed] = 0
        self._damage_is_near = len(rows) > 3
        return batch

    @staticmethod
    def _may_start(header: memoryview) -> bool:
        return len(header) < 12 or _header_holds(header)

    def _long_row(self, position: int, header: bytes) -> Batch:
        """A row that cannot be judged within a window: a large record, or long damage."""
        source = self._source
        valid, size = _header_holds(header), _HEADER.unpack(header)[0] + _FRAMING
        if valid or (not self._verify and 0 < size - _FRAMING <= MAX_RECORD_BYTES):
            batch = self._large_record(position, size, valid)
            if batch is not None:
                return batch
        start = position + (12 if valid else 1)
        end, found, zeros = resync.search(source, start, _find_header)
        if valid:
            finding = (resync.overlaid if found else resync.cut)(end - position, size)
        elif _length_fits(header, end - position):
            finding = Finding("framing", _BAD_HEADER)
        elif self._holds_at_stated_length(position, size):
            end, finding = position + size, Finding("framing", _BAD_HEADER)
        else:
            finding = resync.junk(end - position, zeros and not header[0])
        return resync.lone_row(position, end, finding)

    def _large_record(self, position: int, size: int, valid: bool) -> Batch | None:
        end = position + size
        if self._source.extent(end) < end:
            return None
        if size - _FRAMING > MAX_RECORD_BYTES:
            return resync.lone_row(position, end, resync.oversize(size))
        if not (valid or self._could_end_at(end)):
            return None
        window = read_window(self._source, position, size + 12)
        claimed = np.array([0, size], np.int64)
        kernel.fold_checksums(window, claimed.data, False)
        return self._judge(window, position, len(window) < size + 12, claimed, folded=True)

    def _could_end_at(self, end: int) -> bool:
        """A length that fails its checksum is worth a read only if a header could follow it."""
        return self._source.extent(end) == end and not any(self._source.read(end, 12)[4:8])

    def _holds_at_stated_length(self, position: int, size: int) -> bool:
        if size - _FRAMING > MAX_RECORD_BYTES or not self._could_end_at(position + size):
            return False
        stored, computed = _payload_checksums(self._source, position, position + size)
        return stored == computed


def _verify_payloads(window: memoryview, bounds: Integers, states: NumpyArray) -> None:
    """The library clears groups of rows, so that the slower kernel sees only those that fail."""
    end = int(bounds[-1])
    group = max(_GROUP_BYTES * len(states) // end, 1)
    starts = bounds[:-1:group].tolist()
    kernel.fold_checksums(window, bounds.data, False)
    groups = map(window.__getitem__, map(slice, starts, [*starts[1:], end]))
    failed = bytearray(map(bool, map(crc32c, groups)))
    kernel.settle_rows(window, bounds.data, states.data, group, memoryview(failed))


def _batch(window: memoryview, position: int, bounds: Integers) -> Batch:
    return resync.batch_within(window, position, bounds, 12, _FRAMING)


@lru_cache(4096)
def _wording(state: int, size: int, claim: int) -> Wording:
    if state == kernel.BAD_PAYLOAD:
        finding = Finding("checksum", _BAD_PAYLOAD)
    elif state in (kernel.BAD_HEADER, kernel.BAD_LENGTH):
        finding = Finding("framing", _BAD_HEADER)
    elif state in (kernel.JUNK, kernel.ZEROS):
        finding = resync.junk(size, state == kernel.ZEROS)
    else:
        finding = (resync.cut if state == kernel.CUT else resync.overlaid)(size, claim)
    return finding.wording
