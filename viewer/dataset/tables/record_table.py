"""The index of a container's file: one entry a batch."""

import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from viewer.core.batch import Batch, Striped, damaged_rows, stripe_end
from viewer.core.causes import RETURNS_ADDED
from viewer.core.errors import ReadError, RecordscopeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.plugins import registry, traits
from viewer.core.plugins.contracts import Container, Payload
from viewer.core.source import ByteSource, SliceSource
from viewer.core.values import Integers
from viewer.dataset.discovery.identify import Identity, empty_finding
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index.diagnosis import common_cause
from viewer.dataset.index.sidecar_check import IndexCheck
from viewer.dataset.tables.base import IndexEntry, ScanResult, Table
from viewer.dataset.tables.record_block import RecordBlock
from viewer.dataset.tables.waypoints import stretch_around, waypoints_of
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.local import FileSource
from viewer.storage.paths import Entry, public_path

EVERY_CHECKSUM_FAILS = (
    "Every checksum in this file fails, yet its records are well framed: its writer stored wrong "
    "checksums or none. Read it with checksums ignored (--ignore-checksums); repairing it that "
    "way writes right ones."
)
_FIRST_RECORDS = 32
_SAMPLES = 9  # scoring is Python, and is done for each of thousands of shards


class RecordTable(Table):
    """Any number of threads may scan at once: the first to pass a batch indexes it."""

    container: Container
    verifies_blocks = divisible = True
    open_ended = False  # as in `ShardSpec`

    def __init__(
        self,
        shard: int,
        entry: Entry,
        identity: Identity,
        container: Container,
        verify: bool,
        sidecar: Entry | None,
    ) -> None:
        super().__init__([])
        self.container, self.source, self.sidecar = container, identity.source, sidecar
        self.has_offsets = not container.by_row
        self.positions = array("q", [0])  # one more than there are blocks
        self.first_rows = array("q", [0])
        self._waypoints = array("q")
        stands_alone = traits.has(container, traits.SELF_CONTAINED) and self.has_offsets
        self._copyable = self.source if stands_alone and verify else None
        self._read_in_parts = stands_alone and not identity.compression
        self.expected: Callable[[int, int], list[Finding]] = lambda rows, intact: []
        self._shard, self._entry, self._identity, self._verify = shard, entry, identity, verify
        self._progress = 0.0
        self._lock = threading.RLock()
        self._index_check: IndexCheck | None = None
        self._checked_blocks = 0

    @property
    def progress(self) -> float:
        return 1.0 if self.done else self._progress

    @property
    def block_count(self) -> int:
        return len(self.first_rows) - 1

    def block_of(self, row: int) -> int:
        return bisect_right(self.first_rows, row) - 1

    def block_at(self, position: int) -> int:
        return bisect_right(self.positions, position) - 1

    def start_of(self, number: int) -> tuple[int, int]:
        return self.positions[number], self.first_rows[number]

    def _scan(self, position: int, verify: bool, part: ByteSource | None = None) -> Iterator[Batch]:
        try:
            yield from self.container.scan(part or self.source, position, verify)
        except RecordscopeError:
            raise
        except Exception as error:
            raise ReadError(registry.note_failure(self.container, error)) from error

    def read_from(self, position: int, first_row: int) -> Iterator[RecordBlock]:
        """Read without touching the index, as a worker process does."""
        for batch in self._scan(position, self._verify):
            if self._identity.text_mode:  # the container's own words would only guess
                cause = RETURNS_ADDED.message
                batch.findings = [replace(one, message=cause) for one in batch.findings]
            if self.open_ended and batch.findings and self._ends_with(batch):
                batch.findings = self._without_missing_end(batch)
            yield RecordBlock(
                self._shard, first_row, batch, self.payload, self.container.by_row, self._copyable
            )
            first_row += len(batch)

    def _ends_with(self, batch: Batch) -> bool:
        return self.source.extent(batch.end + 1) <= batch.end

    def _without_missing_end(self, batch: Batch) -> list[Finding]:
        """An archive blames its last row for the end marker, though another row follows it."""
        marked = not traits.has(self.container, traits.SELF_CONTAINED)
        ends = (None, len(batch) - 1) if marked else ()
        return [one for one in batch.findings if one.kind != "truncated" or one.row not in ends]

    def block(self, number: int) -> RecordBlock:
        block = next(self.read_from(self.positions[number], self.first_rows[number]), None)
        return self._unchanged(number, block)

    def findings_again(self, fresh: Table) -> FindingLog:
        rows = self.findings.table()[:, 0]
        if not isinstance(fresh, RecordTable) or (rows < 0).any():  # a fault has no one place
            return super().findings_again(fresh)
        seen = FindingLog()
        for number in sorted(set(map(self.block_of, rows.tolist()))):
            for batch in islice(fresh._scan(self.positions[number], self._verify), 1):
                seen.extend(batch.findings)
        return seen

    def block_around(self, row: int) -> RecordBlock | None:
        number = self.block_of(row)
        (start, first), (end, after) = self.start_of(number), self.start_of(number + 1)
        stretch = stretch_around(self._waypoints, start, end, after - first, row - first)
        if stretch is None or len(stretch[2]) == after - first:
            return None
        start, end, rows = stretch
        batch = next(
            self._scan(0, self._verify, SliceSource(self.source, start, end - start)), None
        )
        if batch is None or batch.findings or (len(batch), batch.end) != (len(rows), end - start):
            return None  # the whole block tells what is wrong
        batch.offsets, batch.end = batch.offsets + start, end
        return RecordBlock(self._shard, first + rows.start, batch, self.payload)

    def _unchanged(self, number: int, block: RecordBlock | None) -> RecordBlock:
        indexed = (self.positions[number + 1], self.first_rows[number + 1])
        if block is None or (block.batch.end, block.first_row + block.count) != indexed:
            raise ReadError(
                f"{public_path(self._entry.path)} changed after it was indexed. Open it again."
            )
        return block

    def blocks(self, first: int = 0) -> Iterator[RecordBlock]:
        read = self.read_from(self.positions[first], self.first_rows[first])
        try:
            for number, block in enumerate(read, first):
                self._note(number, block)
                yield block
        except UnsupportedError as error:
            self.conclude([Finding("unsupported", str(error))])
        if self.sidecar and self._checked_blocks < min(first, self.block_count) and not self.done:
            self.index()  # another process made the index, and this one has not seen it all
        with self._lock:
            if not self.done:
                self.conclude(self._closing_findings())

    def index(self) -> None:
        if not self.done:
            for _ in self.blocks(self._checked_blocks if self.sidecar else self.block_count):
                pass

    def index_on_threads(self, threads: int) -> None:
        container, source = self.container, self.source
        striped = threads > 1 and isinstance(container, Striped) and isinstance(source, FileSource)
        if striped and source.size > stripe_end(0) and not self.done:
            next(self.blocks(), None)  # so that the first rows show at once
            if self.block_count and self.positions[1] < stripe_end(stripe_end(0)):
                self._index_stripes(threads)  # huge records are held one at a time instead
        self.index()

    def _index_stripes(self, threads: int) -> None:
        from viewer.dataset.index.stripes import scan_in_stripes

        assert isinstance(self.container, Striped)
        first = self._checked_blocks if self.sidecar else self.block_count
        start = self.positions[first]
        batches = scan_in_stripes(self.container, self.source, start, self._verify, threads)
        for number, batch in enumerate(batches, first):
            self._note(
                number, RecordBlock(self._shard, self.first_rows[number], batch, None, False)
            )

    def _note(self, number: int, block: RecordBlock) -> None:
        batch, progress = block.batch, min(self._share_before(block.batch.end), 1.0)
        with self._lock:
            waypoints = waypoints_of(batch) if self._read_in_parts else b""
            self.adopt(
                IndexEntry(number, batch.end, block.count, batch.findings, progress, waypoints)
            )
            self._unchanged(number, block)
            # The rows are published first: a large sidecar takes a while to read.
            if number == self._checked_blocks and not self.done:
                if check := self._sidecar_check():
                    check.see(batch)
                self._checked_blocks += 1

    def _share_before(self, position: int) -> float:
        if self.container.by_row:
            return position / max(self._end_position, 1)
        source = self.source
        reached = source.packed_progress if isinstance(source, InflatedSource) else position
        return reached / max(self._entry.size, 1)

    @cached_property
    def _end_position(self) -> int:
        return self.container.end_position(self.source)

    def _sidecar_check(self) -> IndexCheck | None:
        if self.sidecar and not self._index_check:
            self._index_check = IndexCheck(self.container, self.sidecar)
        return self._index_check

    def adopt(self, entry: IndexEntry) -> None:
        """Extend the index, unless it has that entry already."""
        with self._lock:
            if entry.number != self.block_count:
                return
            damaged = 0
            if entry.findings:
                damaged = len(damaged_rows(entry.findings))
                self.findings.extend(entry.findings, self.rows)
            self._waypoints.frombytes(entry.waypoints)
            self.positions.append(entry.end)
            self.first_rows.append(self.rows + entry.count)
            self.rows += entry.count
            self.intact += entry.count - damaged
            self._progress = entry.progress
            if self.on_entry:
                self.on_entry(entry)

    def _closing_findings(self) -> list[Finding]:
        found = self._identity.stream_findings()
        if self._identity.text_mode:
            return [RETURNS_ADDED]
        if not found and (cause := common_cause(self.container, self.source, self.findings)):
            return [cause]
        if self._every_checksum_fails():
            return [Finding("checksum", EVERY_CHECKSUM_FAILS), *found]
        if not self.rows and not found and not len(self.findings):
            found.append(empty_finding())
        if check := self._sidecar_check():
            found += check.findings()
        return found + self.expected(self.rows, self.intact)

    def _every_checksum_fails(self) -> bool:
        if self.intact or not self.rows or not self._verify:
            return False
        trial = list(islice(self._scan(0, verify=False), 2))
        framed = sum(len(batch) - len(batch.findings) for batch in trial)
        return framed >= 2 and 2 * framed > sum(map(len, trial))

    def conclude(self, findings: list[Finding]) -> None:
        """End the scan with the findings that concern the whole file."""
        with self._lock:
            if self.done:
                return
            if any(one.message == EVERY_CHECKSUM_FAILS for one in findings):
                self.findings = FindingLog(one for one in self.findings if one.kind == "truncated")
            self.findings.extend(findings)
            self._index_check = None
            self.done = True

    def scanned(self) -> ScanResult:
        return replace(
            super().scanned(),
            positions=self.positions,
            first_rows=self.first_rows,
            waypoints=self._waypoints,
        )

    def restore(self, scanned: ScanResult) -> None:
        with self._lock:
            self._waypoints = scanned.waypoints
            self.positions, self.first_rows = scanned.positions, scanned.first_rows
            self.rows, self.intact = self.first_rows[-1], scanned.intact
            self.findings = FindingLog.restore(scanned.findings, scanned.wordings)
            self.done = True

    def resized(
        self, entry: Entry, identity: Identity, settled: int, open_ended: bool
    ) -> "RecordTable":
        """See `Shard.resized`."""
        table = RecordTable(self._shard, entry, identity, self.container, self._verify, None)
        kept = min(self.block_at(max(settled - 1, 0)), self.block_count - 1)
        table.positions, table.first_rows = self.positions[: kept + 1], self.first_rows[: kept + 1]
        end, table.rows = table.start_of(kept)
        table._waypoints = self._waypoints[: bisect_left(self._waypoints, end)]
        cells = self.findings.table()
        cells = cells[(cells[:, 0] >= 0) & (cells[:, 0] < table.rows)]
        table.findings = FindingLog(FindingLog.restore(cells, self.findings.wordings))
        table.intact = table.rows - len(np.unique(cells[:, 0]))
        table.payload, table.open_ended = self.payload, open_ended
        if self.findings.holds(Finding("checksum", EVERY_CHECKSUM_FAILS)):  # it stands for theirs
            table.intact = 0
        return table

    def detect_payload(self) -> Payload | None:
        """Score the first records, preferring intact ones. None if the container names fields."""
        intact: list[memoryview] = []
        damaged: list[memoryview] = []
        try:
            for block in islice(self.read_from(0, 0), 8):
                if (batch := block.batch).fields:
                    return None
                if not block.first_row and self._is_whole_file(batch):
                    self._note(0, block)  # so that a small shard is read once
                rows = np.arange(len(batch))
                if batch.findings:
                    bad = damaged_rows(batch.findings)
                    rows = np.delete(rows, bad)
                    damaged += _first_payloads(batch, bad)
                intact += _first_payloads(batch, rows)
                if len(intact) >= 8 or sum(map(len, intact)) >= 4 * MIB:
                    break
        except UnsupportedError:
            return None
        first = (intact or [payload for payload in damaged if payload])[:_FIRST_RECORDS]
        if not first:
            return None
        first = [payload for payload in first if payload] or first  # an empty one is anything
        count = min(len(first), _SAMPLES)
        samples = [bytes(first[place * len(first) // count]) for place in range(count)]
        return registry.best(registry.payloads(), lambda plugin: plugin.score(samples))[0]

    def _is_whole_file(self, batch: Batch) -> bool:
        return self._read_in_parts and not self.sidecar and batch.end == self._entry.size


def _first_payloads(batch: Batch, rows: Integers) -> list[memoryview]:
    rows = rows[:_FIRST_RECORDS]
    places = zip(batch.starts[rows].tolist(), batch.lengths[rows].tolist(), strict=True)
    return [batch.data[start : start + length] for start, length in places]
