"""A container's batch as rows of a dataset."""

from dataclasses import replace

import numpy as np

from viewer.core import registry
from viewer.core.batch import Batch, Frame, damaged_rows
from viewer.core.contracts import Payload
from viewer.core.findings import Finding, RowFindings
from viewer.core.values import Integers
from viewer.dataset.columns import Columns, LazyColumns, columns_from_rows
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.base import Block


class RecordBlock(Block):
    def __init__(
        self,
        shard: int,
        first_row: int,
        batch: Batch,
        payload: Payload | None,
        by_row: bool = False,
    ) -> None:
        self.shard, self.first_row, self.count = shard, first_row, len(batch)
        self.batch = batch
        self._payload, self._by_row = payload, by_row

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

    def _fast_columns(self) -> Columns | None:
        payload, batch = self._payload, self.batch
        if payload is None or batch.fields:
            return None
        kept = np.delete(np.arange(self.count), self.damaged()) if batch.findings else None
        if kept is not None:
            arrays = (batch.starts, batch.lengths, batch.offsets, batch.sizes)
            starts, lengths, offsets, sizes = (array[kept] for array in arrays)
            batch = Batch(batch.data, starts, lengths, offsets, sizes, batch.end)
        try:
            columns = payload.columns(batch)
        except Exception as error:
            registry.note_failure(payload, error)
            return None
        if columns is None or kept is None:
            return columns
        return LazyColumns(
            columns, lambda name: [replace(one, rows=kept[one.rows]) for one in columns[name]]
        )
