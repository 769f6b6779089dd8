"""An array file whose plugin lists its records."""

import threading
from dataclasses import replace

import numpy as np

from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.plugins.record_list import RecordList
from viewer.core.values import Integers
from viewer.dataset.columns import Columns, bounds_of, columns_from_rows
from viewer.dataset.discovery.identify import empty_finding
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.tables.arrays.array_parts import ArrayPart
from viewer.dataset.tables.base import Block, ScanResult, Table

_BLOCK_BYTES = 2 * MIB
_ROW_BYTES = 512  # what a record costs beside its values


class ListedBlock(Block):
    def __init__(self, table: "ListedTable", first_row: int, count: int) -> None:
        self.shard, self.first_row, self.count = table.shard, first_row, count
        self._table, self._listed = table, table.listed

    @property
    def nbytes(self) -> int:
        return self.count * _ROW_BYTES

    def record(self, row: int) -> StoredRecord:
        number = self.first_row + row
        faults, size = self._table.faults_at(number), int(self._listed.sizes[number])
        features = self._listed.record(number)
        return StoredRecord(key_of(self.shard, number), None, size, faults, features=features)

    def columns(self) -> Columns:
        rows = range(self.count)
        return columns_from_rows((row, self._listed.record(self.first_row + row)) for row in rows)

    def damaged(self) -> Integers:
        rows = [row for row in range(self.count) if self._table.faults_at(self.first_row + row)]
        return np.array(rows, np.int64)

    def payload_sizes(self) -> Integers:
        return self._listed.sizes[self.first_row : self.first_row + self.count]


class ListedTable(Table):
    """Rows are known from the headers at once; `index` only verifies."""

    listed: RecordList

    def __init__(
        self, shard: int, part: ArrayPart, listed: RecordList, size: int, verify: bool
    ) -> None:
        super().__init__([])
        self.shard, self.listed, self.attributes = shard, listed, part.file.attributes
        self.named_arrays = part.file.arrays
        self._part, self._size, self._checksums_count = part, size, verify
        self._lock = threading.Lock()
        self._faults: dict[int, list[Finding]] = {}
        # The record where a cut falls is shown, as damaged; those declared after it are not.
        self.rows = len(listed.sizes)
        if listed.whole_rows is not None:
            self.rows = min(self.rows, listed.whole_rows + 1)
        costs = np.minimum(listed.sizes[: self.rows], _BLOCK_BYTES) + _ROW_BYTES
        changes = np.flatnonzero(np.diff(bounds_of(costs)[:-1] // _BLOCK_BYTES, prepend=-1))
        self._starts = np.append(changes, self.rows)
        self._add(part.file.findings)

    def _add(self, findings: list[Finding]) -> None:
        for finding in findings:
            if finding.row is not None and finding.row >= self.rows:
                finding = replace(finding, row=None)
            if finding.row is not None and finding.severity == "error":
                self._faults.setdefault(finding.row, []).append(finding)
            self.findings.extend([finding])
        self.intact = self.rows - len(self._faults)

    def faults_at(self, row: int) -> list[Finding]:
        return self._faults.get(row, [])

    @property
    def progress(self) -> float:
        return 1.0 if self.done else min(self._part.bytes_read / max(self._size, 1), 0.99)

    @property
    def counted(self) -> bool:
        return True

    @property
    def block_count(self) -> int:
        return len(self._starts) - 1

    def block_of(self, row: int) -> int:
        return int(self._starts.searchsorted(row, "right")) - 1

    def start_of(self, number: int) -> tuple[int, int]:
        return 0, int(self._starts[min(number, self.block_count)])

    def block(self, number: int) -> ListedBlock:
        start, stop = self._starts[number : number + 2].tolist()
        return ListedBlock(self, start, stop - start)

    def index(self) -> None:
        if self.done:
            return
        found = self._part.verify(self._checksums_count)
        with self._lock:
            if not self.done:
                self._add(found)
                if not self.rows and not len(self.findings):
                    self._add([empty_finding()])
                self.done = True

    def restore(self, scanned: ScanResult) -> None:
        findings = list(FindingLog.restore(scanned.findings, scanned.wordings))
        with self._lock:
            self._add(findings[len(self.findings) :])  # the headers gave the first
            self.done = True

    def schema(self) -> Schema:
        schema = Schema()
        for name, dtype, records, most in self.listed.holdings():
            kind = "bytes" if dtype.kind in "SUV" else dtype.name
            held = FeatureType({kind: records if most else 0}, records, most, dtype.kind == "V")
            schema.merge(Schema({name: held}))
        return schema
