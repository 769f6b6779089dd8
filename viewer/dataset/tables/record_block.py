"""A container's batch as rows of a dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from viewer.core.batch import Batch, Frame, FrameEditor, PayloadEditor, batch_of, damaged_rows
from viewer.core.errors import UnsupportedError
from viewer.core.findings import Finding, RowFindings
from viewer.core.limits import KIB
from viewer.core.plugins import registry, traits
from viewer.core.plugins.contracts import Container, Payload
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Column, Integers, LazyColumns, Value
from viewer.dataset.columns import Columns, columns_from_rows
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.base import Block
from viewer.dataset.tables.cells import RowCells, cells_of

# Below these, records are decoded or framed one by one as quickly.
_BULK_ROWS = 8
_RUN_ROWS = 4
_SMALL_BYTES = 32 * KIB


def _ascend(rows: Integers) -> bool:
    return bool((rows[1:] > rows[:-1]).all())


@runtime_checkable
class _ByColumn(Protocol):
    """The fields of an intact batch, where its container can give them a column at a time."""

    def column_names(self) -> list[str] | None: ...
    def column(self, name: str) -> list[Column]: ...


class RecordBlock(Block):
    """`stored` is the file that the batch was verified in, if frames can be copied from it."""

    def __init__(
        self,
        shard: int,
        first_row: int,
        batch: Batch,
        payload: Payload | None,
        by_row: bool = False,
        stored: ByteSource | None = None,
    ) -> None:
        self.shard, self.first_row, self.count = shard, first_row, len(batch)
        self.batch = batch
        self._payload, self._by_row, self._stored = payload, by_row, stored

    @property
    def nbytes(self) -> int:
        held = memoryview(self.batch.data.obj).nbytes * (2 if self.batch.fields else 1)
        return held + 32 * self.count + 32 * len(self.batch.findings)

    def _findings_of(self, row: int) -> list[Finding]:
        findings = self.batch.findings
        if isinstance(findings, RowFindings):
            place = int(findings.rows.searchsorted(row))
            findings = findings[place : place + 1]
        return [replace(one, row=self.first_row + row) for one in findings if one.row == row]

    def places(self) -> tuple[Integers, Integers] | None:
        return None if self._by_row else (self.batch.offsets, self.batch.sizes)

    def frame(self, row: int) -> Frame:
        batch = self.batch
        fields = batch.fields[row] if batch.fields else None
        return Frame(int(batch.offsets[row]), int(batch.sizes[row]), batch.payload(row), fields)

    def edited(
        self, values: Mapping[int, Mapping[str, Value]], container: Container | None
    ) -> "RecordBlock":
        frames, decoder = list(map(self.frame, range(self.count))), self._payload
        for row, own in values.items():
            for name, value in own.items():
                if isinstance(container, FrameEditor):
                    frames[row] = container.edited_frame(frames[row], name, value)
                elif isinstance(decoder, PayloadEditor) and frames[row].fields is None:
                    frames[row].payload = decoder.edited(frames[row].payload, name, value)
                else:
                    raise UnsupportedError("records of this kind cannot be edited")
        batch = replace(batch_of(frames), findings=self.batch.findings)
        return RecordBlock(self.shard, self.first_row, batch, decoder, self._by_row)

    def record(self, row: int) -> StoredRecord:
        frame, key = self.frame(row), key_of(self.shard, self.first_row + row)
        findings = self._findings_of(row) if self.batch.findings else []
        offset, size = (None, len(frame.payload)) if self._by_row else (frame.offset, frame.size)
        return StoredRecord(key, offset, size, findings, frame.payload, self._payload, frame.fields)

    def damaged(self) -> Integers:
        return damaged_rows(self.batch.findings)

    def payload_sizes(self) -> Integers:
        return self.batch.lengths

    def columns(self) -> Columns:
        fast = self._fast_columns()
        return self.general_columns() if fast is None else fast

    def general_columns(self) -> Columns:
        rows = enumerate(self.records())
        return columns_from_rows(row for row in rows if row[1].intact and not row[1].error)

    def payloads(self, rows: Integers) -> list[bytes | None]:
        data, starts = self.batch.data, self.batch.starts[rows]
        spans = zip(starts.tolist(), (starts + self.batch.lengths[rows]).tolist(), strict=True)
        return [data[start:end].tobytes() for start, end in spans]

    def stored_runs(self, rows: Integers) -> Iterator[memoryview] | None:
        source, offsets, sizes = self._stored, self.batch.offsets, self.batch.sizes
        if source is None or not len(rows) or not _ascend(rows):
            return None
        gaps = np.flatnonzero(rows[1:] - rows[:-1] > 1)
        large = self.batch.end - offsets[0] > _SMALL_BYTES * self.count
        if large or _RUN_ROWS * (len(gaps) + 1) > len(rows):
            return None
        firsts, lasts = rows[np.append(0, gaps + 1)], rows[np.append(gaps, -1)]
        starts, ends = offsets[firsts], offsets[lasts] + sizes[lasts]
        # Read again, since a scan may rework its buffer. The source refuses if the file changed.
        base = int(starts[0])
        window = read_window(source, base, int(ends[-1]) - base)
        spans = zip((starts - base).tolist(), (ends - base).tolist(), strict=True)
        return (window[start:end] for start, end in spans)

    def cells(self, rows: Integers, names: Sequence[str] | None = None) -> RowCells | None:
        if len(rows) < _BULK_ROWS or not traits.has(self._payload, traits.TF_EXAMPLE):
            return None
        if not _ascend(rows):
            return None
        columns = self._plugin_columns(None if len(rows) == self.count else rows)
        return None if columns is None else cells_of(columns, len(rows), names)

    def _plugin_columns(self, rows: Integers | None) -> Columns | None:
        """Of all rows or of some, which are numbered anew."""
        payload, batch = self._payload, self.batch
        if payload is None or batch.fields:
            return None
        if rows is not None:
            arrays = (batch.starts, batch.lengths, batch.offsets, batch.sizes)
            starts, lengths, offsets, sizes = (array[rows] for array in arrays)
            batch = Batch(batch.data, starts, lengths, offsets, sizes, batch.end)
        try:
            return payload.columns(batch)
        except Exception as error:
            registry.note_failure(payload, error)
            return None

    def _fast_columns(self) -> Columns | None:
        fields = self.batch.fields
        if fields and isinstance(fields, _ByColumn) and (names := fields.column_names()):
            return LazyColumns(names, fields.column)
        kept = np.delete(np.arange(self.count), self.damaged()) if self.batch.findings else None
        columns = self._plugin_columns(kept)
        if columns is None or kept is None:
            return columns
        return LazyColumns(
            columns, lambda name: [replace(one, rows=kept[one.rows]) for one in columns[name]]
        )
