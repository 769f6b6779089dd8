"""Scans bytes with a container, and asserts what must hold of any scan."""

from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from viewer.core.source import MemorySource
from viewer.formats.common import resync
from viewer.formats.recordio import container as recordio
from viewer.formats.tfrecord import container as tfrecord


@dataclass
class Row:
    offset: int
    size: int
    payload: bytes
    kind: str | None
    message: str


@contextmanager
def windows_of(size):
    """Small windows put a batch border near every record."""
    with (
        mock.patch.multiple(resync, WINDOW_BYTES=size, _WIDE_WINDOW_BYTES=size),
        mock.patch.object(tfrecord, "_MAX_ROWS", size // 16 + 1),
        mock.patch.object(recordio, "_MAX_ROWS", size // 8),
    ):
        yield


def rows_of(batch):
    findings = {one.row: one for one in batch.findings}
    assert len(findings) == len(batch.findings)
    rows = []
    for row in range(len(batch)):
        offset, size, finding = int(batch.offsets[row]), int(batch.sizes[row]), findings.get(row)
        assert finding is None or (finding.offset, finding.length) == (offset, size)
        said = (finding.kind, finding.message) if finding else (None, "")
        rows.append(Row(offset, size, batch.payload(row), *said))
    return rows


def scan(container, data, verify=True):
    """The rows, which must cover the bytes exactly and come again from each batch's position."""
    source, rows, position = MemorySource(bytes(data)), [], 0
    for batch in container.scan(source, 0, verify):
        found = rows_of(batch)
        assert found and found == rows_of(next(container.scan(source, position, verify)))
        for row in found:
            assert row.offset == position and row.size > 0
            position += row.size
        assert batch.end == position
        rows += found
    assert position == len(data)
    return rows


def intact(rows):
    return [row.payload for row in rows if row.kind is None]
