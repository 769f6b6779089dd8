"""dmlc's RecordIO, as MXNet and SageMaker write it: a magic, a length and padded data."""

import struct
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import BinaryIO

import numpy as np

from viewer.core.batch import Batch, Frame, Striped
from viewer.core.errors import UnsupportedError
from viewer.core.findings import Finding, Wording
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.plugins.contracts import Container, SidecarIndex, Span
from viewer.core.plugins.traits import SELF_CONTAINED
from viewer.core.source import ByteSource
from viewer.core.values import Integers
from viewer.formats.common import resync
from viewer.formats.common.index_text import format_pairs, parse_pairs
from viewer.formats.common.resync import WINDOW_BYTES
from viewer.formats.recordio import scan_kernel as kernel

MAGIC = b"\x0a\x23\xd7\xce"
_MAGIC_WORD = int.from_bytes(MAGIC, "little")
_LENGTH_BITS = 29
_FLAG_NAMES = ("whole record", "first part", "middle part", "last part")
_MAX_ROWS = WINDOW_BYTES // 8
_MAX_SPANS = 4000
_STRAY = (
    "These bytes are a part of a record whose other parts are missing or out of order: its flag "
    "was altered, or bytes were lost. Repair drops them."
)
_BAD_PADDING = (
    "This record ends in data where zero padding belongs: its length is wrong, or its end was "
    "overwritten. Repair drops it."
)
_SHORTENED = (
    "One bit of this record's length is wrong, so it ends too early: bits changed in storage "
    "or transfer. Fetch the file again, or repair it to drop this record."
)
_TRIED_MAGICS = 100


def _part_header(header: bytes | memoryview) -> tuple[int, int, int]:
    """The flag, the length, and the size with header and padding."""
    flag, length = divmod(int.from_bytes(header[4:8], "little"), 1 << _LENGTH_BITS)
    return flag, length, 8 + length + -length % 4


class RecordIO(Container, Striped):
    name = "recordio"
    title = "RecordIO"
    traits = frozenset({SELF_CONTAINED})
    extensions = (".rec", ".recordio")
    index_extensions = (".idx",)
    top_score = 0.95
    releases_gil = bool(kernel.COMPILED)
    guarantee = (
        "RecordIO has no checksums: its framing was checked, but changed bytes inside a record "
        "cannot be known. A deep check finds those that spoil decoding."
    )

    def score(self, head: bytes) -> float:
        if head.startswith(MAGIC):
            return self.top_score
        if len(head) > 1 and MAGIC.startswith(head):
            return 0.1  # cut within the first magic
        if _part_header(head)[2] == len(head) and sum(map(int.__eq__, head, MAGIC)) == 3:
            return 0.3  # its only record is damaged
        at = -1
        for _ in range(_TRIED_MAGICS):  # its start may be damaged
            if (at := head.find(MAGIC, at + 1)) < 0:
                break
            end = at + _part_header(head[at : at + 8])[2]
            if end == len(head) or head.startswith(MAGIC, end):
                return 0.3
        return 0.0

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        scanner = _RecordIOScanner(source, verify, resync.room_for)
        return resync.striped_batches(source, position, 8, scanner.read)

    def skim(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        scanner = _RecordIOScanner(source, verify, resync.reused_room)
        return resync.striped_batches(source, position, 8, scanner.read)

    def likely_start(self, source: ByteSource, start: int, stop: int) -> int:
        return resync.first_start(source, start, stop, kernel.find_start)

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        for frame in frames:
            if len(frame.payload) >> _LENGTH_BITS:
                raise UnsupportedError("A RecordIO record must be smaller than 512 MiB.")
            parts = _split_at_magic(frame.payload)
            flags = [0] if len(parts) == 1 else [1, *[2] * (len(parts) - 2), 3]
            for flag, part in zip(flags, parts, strict=True):
                out.write(MAGIC + struct.pack("<I", flag << _LENGTH_BITS | len(part)))
                out.write(part + bytes(-len(part) % 4))

    def parse_index(self, data: bytes) -> SidecarIndex:
        keys, offsets = parse_pairs(data)
        return SidecarIndex(offsets, keys=keys)

    def format_index(self, index: SidecarIndex) -> bytes:
        assert index.keys is not None
        return format_pairs(index.keys, index.offsets, "\t")

    def spans(self, source: ByteSource, offset: int, size: int) -> list[Span]:
        spans: list[Span] = []
        at, end = offset, offset + size
        while at + 8 <= end and (header := source.read(at, 8)).startswith(MAGIC):
            flag, length, part_size = _part_header(header)
            what = _FLAG_NAMES[flag] if flag < len(_FLAG_NAMES) else f"unknown flag {flag}"
            spans.append(Span(at, at + 4, "magic", "magic"))
            spans.append(Span(at + 4, at + 8, "length", f"{what}, length {length:,}"))
            if at + part_size > end:
                return [*spans, Span(at + 8, end, "damage", "the start of a payload")]
            spans.append(Span(at + 8, at + 8 + length, "payload", f"payload, {length:,} bytes"))
            if length % 4:
                spans.append(Span(at + 8 + length, at + part_size, "padding", "padding"))
            at += part_size
            if len(spans) > _MAX_SPANS:
                return spans
        return [*spans, Span(at, end, "damage", "no record")] if at < end else spans


def _split_at_magic(payload: bytes) -> list[bytes]:
    parts, start, at = [], 0, payload.find(MAGIC)
    while at >= 0:
        if at % 4 == 0:
            parts.append(payload[start:at])
            start = at + 4
        at = payload.find(MAGIC, at + 4)
    return [*parts, payload[start:]]


def _join_parts(record: memoryview) -> bytes:
    parts, at = [], 0
    while at < len(record):
        _, length, size = _part_header(record[at : at + 8])
        parts.append(record[at + 8 : at + 8 + length])
        at += size
    # dmlc splits only at a magic on the grid, which it drops; ml-io splits anywhere.
    return (b"" if any(len(part) % 4 for part in parts[:-1]) else MAGIC).join(parts)


class _RecordIOScanner:
    def __init__(
        self, source: ByteSource, verify: bool, room_for: Callable[[int], memoryview]
    ) -> None:
        self._source, self._verify, self._room_for = source, verify, room_for
        self._bounds = np.empty(_MAX_ROWS + 1, np.int64)
        self._lengths = np.empty(_MAX_ROWS, np.int64)
        self._states = np.empty(_MAX_ROWS, np.uint8)

    def read(self, position: int, header: bytes) -> Batch:
        first = _part_header(header)[2] if header.startswith(MAGIC) else 0
        wanted = resync.window_for(first)
        if first <= wanted:  # a window of whole records, if the first is typical, wastes little
            wanted -= wanted % max(first, 1)
        enough = resync.window_to_stripe_end(position, first)
        batch = self._judge(position, enough) if enough < wanted else None
        if batch is None:
            batch = self._judge(position, wanted + 8)
        return self._long_row(position, header) if batch is None else batch

    def _judge(self, position: int, wanted: int) -> Batch | None:
        room = self._room_for(wanted)
        window = room[: self._source.readinto(position, room)]
        outputs = (self._bounds.data, self._lengths.data, self._states.data)
        at_end = len(window) < wanted
        count = kernel.judge_rows(window, at_end, self._verify, False, *outputs)
        # Looking inside records is slow, and needless if each magic is the start of one.
        words = np.frombuffer(window, "<u4", len(window) // 4)
        unjudged = window[self._bounds[count] :][:4] == MAGIC
        odd = self._states[:count].tobytes() != bytes(count)  # unlike NumPy, this keeps the GIL
        if odd or np.count_nonzero(words == _MAGIC_WORD) != count + unjudged:
            count = kernel.judge_rows(window, at_end, self._verify, True, *outputs)
        return self._batch(window, position, self._bounds[: count + 1]) if count else None

    def _batch(self, window: memoryview, position: int, bounds: Integers) -> Batch:
        batch = resync.batch_within(window, position, bounds, 8, 8)
        states, lengths = self._states[: len(batch)], batch.lengths
        lengths.data[:] = self._lengths.data[: len(batch)]
        if states.tobytes() != bytes(len(batch)):
            rows = states.nonzero()[0]
            in_parts = states[rows] == kernel.IN_PARTS
            for row in rows[in_parts].tolist():
                at, stop = bounds[row : row + 2].tolist()
                payload = _join_parts(window[at:stop])
                window[at + 8 : at + 8 + len(payload)] = payload
                lengths[row] = len(payload)
            if len(rows := rows[~in_parts]):
                batch.findings = resync.row_findings(batch, rows, states, lengths, _wording)
                batch.starts[rows] = lengths[rows] = 0
        return batch

    def _long_row(self, position: int, header: bytes) -> Batch:
        """A row that cannot be judged within a window: a large record, or long damage."""
        source = self._source
        claimed = self._claimed_end(position) if header.startswith(MAGIC) else None
        if claimed is not None and source.extent(claimed) == claimed:
            followed = source.read(claimed, 4) in (MAGIC, b"")
            if followed or not resync.search(source, position + 4, kernel.find_start, claimed)[1]:
                if claimed - position > MAX_RECORD_BYTES:
                    return resync.lone_row(position, claimed, resync.oversize(claimed - position))
                if (batch := self._judge(position, claimed - position + 8)) is not None:
                    return batch
        end, found, zeros = resync.search(source, position + 4, kernel.find_start)
        if claimed is not None:
            describe = resync.overlaid if found else resync.cut
            finding = describe(end - position, claimed - position)
        elif header.startswith(MAGIC):
            finding = Finding("framing", _STRAY)
        else:
            finding = resync.junk(end - position, zeros and not any(header[:4]))
        return resync.lone_row(position, end, finding)

    def _claimed_end(self, at: int) -> int | None:
        """Where the parts from `at` say that their record ends; None if they form no record."""
        allowed = (0, 1)
        while len(header := self._source.read(at, 8)) == 8:
            flag, _, size = _part_header(header)
            if not header.startswith(MAGIC) or flag not in allowed:
                return None
            at, allowed = at + size, (2, 3)
            if flag in (0, 3):
                return at
        return at + 8


@lru_cache(4096)
def _wording(state: int, size: int, claim: int) -> Wording:
    if state in (kernel.JUNK, kernel.ZEROS):
        return resync.junk(size, state == kernel.ZEROS).wording
    if state in (kernel.CUT, kernel.OVERLAID):
        return (resync.cut if state == kernel.CUT else resync.overlaid)(size, claim).wording
    messages = {
        kernel.STRAY_PART: _STRAY,
        kernel.BAD_PADDING: _BAD_PADDING,
        kernel.SHORTENED: _SHORTENED,
    }
    return Finding("framing", messages[state]).wording
