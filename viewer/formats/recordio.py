"""dmlc's RecordIO, as MXNet and SageMaker write it: a magic, a length and padded data."""

import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from viewer.core.batch import Batch, Frame
from viewer.core.contracts import Container, SidecarIndex, Span
from viewer.core.errors import UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Integers
from viewer.formats import recordio_kernel as kernel
from viewer.formats import stretches, tfrecord_kernel
from viewer.formats.index_text import format_pairs, parse_pairs
from viewer.formats.stretches import WINDOW_BYTES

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
    "This record ends in data where zero padding belongs, and no record follows: its length is "
    "wrong, or its end was overwritten. Repair drops it."
)


def _part_header(header: bytes | memoryview) -> tuple[int, int, int]:
    """The flag, the length, and the size with header and padding."""
    flag, length = divmod(int.from_bytes(header[4:8], "little"), 1 << _LENGTH_BITS)
    return flag, length, 8 + length + -length % 4


class RecordIO(Container):
    name = "recordio"
    title = "RecordIO"
    extensions = (".rec", ".recordio")
    index_extensions = (".idx",)
    releases_gil = bool(tfrecord_kernel.COMPILED)
    guarantee = (
        "RecordIO has no checksums: its framing was checked, but changed bytes inside a record "
        "cannot be known. A deep check finds those that spoil decoding."
    )

    def score(self, head: bytes) -> float:
        if head.startswith(MAGIC):
            return 0.95
        at = head.find(MAGIC)  # its start may be damaged
        if at < 0:
            return 0.0
        end = at + _part_header(head[at : at + 8])[2]
        return 0.3 if end == len(head) or head.startswith(MAGIC, end) else 0.0

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        scanner = _Scanner(source)
        while (batch := scanner.read(position)) is not None:
            position = batch.end
            yield batch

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


class _Scanner:
    def __init__(self, source: ByteSource) -> None:
        self._source = source
        self._bounds = np.empty(_MAX_ROWS + 1, np.int64)
        self._lengths = np.empty(_MAX_ROWS, np.int64)
        self._states = np.empty(_MAX_ROWS, np.uint8)

    def read(self, position: int) -> Batch | None:
        # A window of a few whole records, if the first is typical, wastes little at its end.
        header = self._source.read(position, 8)
        if not header:
            return None
        size = _part_header(header)[2] if header.startswith(MAGIC) else 8
        if size <= 4 * WINDOW_BYTES:
            batch = self._judge(position, max(2 * WINDOW_BYTES // size, 1) * size + 8)
            if batch is not None:
                return batch
        return self._long_row(position, header)

    def _judge(self, position: int, wanted: int) -> Batch | None:
        window = read_window(self._source, position, wanted)
        outputs = (self._bounds.data, self._lengths.data, self._states.data)
        at_end = len(window) < wanted
        count = kernel.judge_rows(window, at_end, False, *outputs)
        if not count:
            return None
        words = np.frombuffer(window, "<u4", int(self._bounds[count]) // 4)
        if self._states[:count].any() or np.count_nonzero(words == _MAGIC_WORD) != count:
            count = kernel.judge_rows(window, at_end, True, *outputs)
        return self._batch(window, position, self._bounds[: count + 1])

    def _batch(self, window: memoryview, position: int, bounds: Integers) -> Batch:
        begins, sizes = bounds[:-1], np.diff(bounds)
        lengths, end = self._lengths[: len(sizes)].copy(), position + int(bounds[-1])
        batch = Batch(window, begins + 8, lengths, begins + position, sizes, end)
        rows = np.flatnonzero(self._states[: len(sizes)])
        facts = (rows, self._states[rows], begins[rows], sizes[rows])
        for row, state, at, size in zip(*(one.tolist() for one in facts), strict=True):
            if state == kernel.IN_PARTS:
                payload = _join_parts(window[at : at + size])
                window[at + 8 : at + 8 + len(payload)] = payload
                lengths[row] = len(payload)
            else:
                finding = _finding(state, window[at : at + size])
                finding.row, finding.offset, finding.length = row, position + at, size
                batch.findings.append(finding)
                batch.starts[row] = 0
        return batch

    def _long_row(self, position: int, header: bytes) -> Batch:
        """The row at a position cannot be judged within a window: a large record, or long damage."""
        source = self._source
        claimed = self._claimed_end(position) if header.startswith(MAGIC) else None
        if claimed is not None and source.extent(claimed) == claimed:
            followed = source.read(claimed, 4) in (MAGIC, b"")
            if (
                followed
                or not stretches.search(source, position + 4, kernel.find_start, claimed)[1]
            ):
                if claimed - position > MAX_RECORD_BYTES:
                    return stretches.lone_row(
                        position, claimed, stretches.oversize(claimed - position)
                    )
                if (batch := self._judge(position, claimed - position + 8)) is not None:
                    return batch
        end, found, zeros = stretches.search(source, position + 4, kernel.find_start)
        if claimed is not None:
            describe = stretches.overlaid if found else stretches.cut
            finding = describe(end - position, claimed - position)
        elif header.startswith(MAGIC):
            finding = Finding("framing", _STRAY)
        else:
            finding = stretches.junk(end - position, zeros and not any(header[:4]))
        return stretches.lone_row(position, end, finding)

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


def _finding(state: int, row: memoryview) -> Finding:
    if state == kernel.JUNK:
        return stretches.junk(len(row), stretches.is_zero(row))
    if state in (kernel.STRAY_PART, kernel.BAD_PADDING):
        return Finding("framing", _STRAY if state == kernel.STRAY_PART else _BAD_PADDING)
    needed = 0
    while needed + 8 <= len(row) and row[needed : needed + 4] == MAGIC:
        needed += _part_header(row[needed : needed + 8])[2]
    if state == kernel.CUT:
        return stretches.cut(len(row), needed if needed > len(row) else None)
    return stretches.overlaid(len(row), max(needed, 8))
