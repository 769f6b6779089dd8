"""Array files as a table of rows."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from math import prod

import numpy as np

from viewer.core.causes import RETURNS_ADDED
from viewer.core.errors import ReadError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_EMPTY_ROWS, MAX_ROWS, MIB
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource, SliceSource
from viewer.core.values import Integers, MemoryArray, ObjectArray, RaggedArray, Steps
from viewer.dataset.discovery.identify import Identity, empty_finding
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.tables.arrays.array_block import ArrayBlock, object_columns
from viewer.dataset.tables.arrays.array_parts import ArrayMember, ArrayPart, CountingSource
from viewer.dataset.tables.arrays.array_views import StackedRows, field_paths, field_view
from viewer.dataset.tables.arrays.object_fields import ByRow, object_fields
from viewer.dataset.tables.base import ScanResult, Table
from viewer.dataset.tables.isolated import guarded

_BLOCK_ROWS = 1 << 16


class ArrayTable(Table):
    """Rows are known from the headers at once; `index` only verifies.

    `labels` name the files if several stand side by side. `part_of_finding` gives, for each
    finding, the place in `parts` of the file that it is about.
    """

    def __init__(
        self,
        shard: int,
        identities: list[Identity],
        labels: tuple[str, ...],
        whole: bool,
        size: int,
        verify: bool,
    ) -> None:
        super().__init__([])
        self._shard, self._size, self._checksums_count = shard, size, verify
        self._lock = threading.Lock()
        self.members: list[ArrayMember] = []
        self.parts: list[ArrayPart] = []
        self.part_of_finding: list[int] = []
        self._names: set[str] = set()
        for identity, label in zip(identities, labels or [""], strict=True):
            self._open_part(identity, label, whole)
        # The row where a cut falls is shown, as damaged; those declared after it are not.
        self.rows = max((min(m.good_rows + 1, m.declared_rows) for m in self.members), default=0)
        for place, part in enumerate(self.parts):
            self.add_findings(place, part.file.findings)
        self.divisible = all(part.format.single for part in self.parts)
        row_bytes = sum(member.row_bytes for member in self.members)
        budget = 2 * MIB if all(member.array.row_major for member in self.members) else 32 * MIB
        self._block_rows = max(min(budget // max(row_bytes, 1), _BLOCK_ROWS), 1)

    def _open_part(self, identity: Identity, label: str, whole: bool) -> None:
        plugin, source = identity.format, CountingSource(_in_place(identity))
        if not isinstance(plugin, ArrayFormat):
            what = " ".join(finding.message for finding in identity.findings)
            raise ReadError(f"{label} holds no array to stand beside the others. {what}")
        if identity.text_mode:  # every value may be shifted
            file = ArrayFile(findings=[RETURNS_ADDED])
        else:
            file = guarded(plugin, lambda: (identity.opener or plugin.open)(source))
        part = ArrayPart(identity, plugin, source, file, {})
        self.parts.append(part)
        self.attributes = file.attributes
        if whole and file.as_record:
            file.records = file.as_record
            file.findings = [replace(one, row=0) for one in file.findings]
        if file.records:  # a ListedTable takes over
            return
        first = next(iter(file.arrays), "")
        for stored, array in file.arrays.items():
            member = ArrayMember(array, whole=not array.ndim or whole)
            if member.declared_rows >= (MAX_ROWS if member.row_bytes else MAX_EMPTY_ROWS):
                rows = "rows" if member.row_bytes else "rows that hold nothing"
                message = f"{stored} declares {member.declared_rows:,} {rows}, past the limit."
                file.findings.append(Finding("unsupported", message))
                continue
            name = label + stored.removeprefix(first) if label else stored
            try:
                if isinstance(array, ObjectArray):
                    member.objects = object_fields(array, member.whole)
            except UnsupportedError as error:
                message = f"{stored} is not shown: {error}."
                file.findings.append(Finding("unsupported", message, feature=stored))
                continue
            for path in field_paths(array.dtype) if member.objects is None else member.objects:
                bare = path and plugin.single and not label and stored == first
                feature = "/".join(path if bare else (name, *path))
                while feature in self._names:
                    feature += "~"
                member.features[feature] = path
                self._names.add(feature)
                if member.objects is None:
                    self.arrays[feature] = field_view(array, path)
                else:
                    self._add_objects(feature, member, member.objects[path])
            part.members[stored] = member
            self.members.append(member)

    def _add_objects(self, feature: str, member: ArrayMember, values: ByRow) -> None:
        """Only a field that every row has in one shape is also an array."""
        for value in values.values():
            if isinstance(value, Steps):
                value.key = feature
        rows = [one for one in values.values() if isinstance(one, np.ndarray)]
        if len(rows) == member.declared_rows and len({(one.shape, one.dtype) for one in rows}) == 1:
            self.arrays[feature] = MemoryArray(rows[0]) if member.whole else StackedRows(rows)

    def add_findings(self, place: int, findings: list[Finding]) -> None:
        for finding in findings:
            member = self.parts[place].members.get(finding.feature or "")
            if member and member.array.chunk_rows and finding.row is not None:
                member.bad_chunks[finding.row] = finding
            elif member and finding.severity == "error":
                member.fault = finding
                member.corrupt |= finding.kind != "truncated"
                if member.good_rows < member.declared_rows:
                    finding = replace(finding, row=member.good_rows)
            self.part_of_finding.append(place)
            self.findings.extend([finding])
        damaged = reach = 0
        for start, stop in sorted(
            zip(*(ends.tolist() for ends in self.problem_runs()), strict=True)
        ):
            damaged += max(stop - max(start, reach), 0)
            reach = max(reach, stop)
        self.intact = self.rows - damaged

    def problem_runs(self) -> tuple[Integers, Integers]:
        runs = [(a, min(b, self.rows)) for one in self.members for a, b in one.bad_runs()]
        ends = np.array([run for run in runs if run[0] < run[1]], np.int64).reshape(-1, 2)
        return ends[:, 0], ends[:, 1]

    @property
    def progress(self) -> float:
        read = sum(part.bytes_read for part in self.parts)
        return 1.0 if self.done else min(read / max(self._size, 1), 0.99)

    @property
    def counted(self) -> bool:
        return True

    @property
    def block_count(self) -> int:
        return -(-self.rows // self._block_rows)

    def block_of(self, row: int) -> int:
        return row // self._block_rows

    def start_of(self, number: int) -> tuple[int, int]:
        return 0, min(number * self._block_rows, self.rows)

    def block(self, number: int) -> ArrayBlock:
        first_row = number * self._block_rows
        count = min(self._block_rows, self.rows - first_row)
        return ArrayBlock(self._shard, first_row, count, self.members)

    def index(self) -> None:
        # Not under the lock: a second thread that waited for it could not be cancelled.
        if self.done:
            return
        found = [part.verify(self._checksums_count) for part in self.parts]
        with self._lock:
            if not self.done:
                for place, findings in enumerate(found):
                    self.add_findings(place, findings)
                if not self.rows and not len(self.findings):
                    self.add_findings(0, [empty_finding()])
                self.done = True

    def scanned(self) -> ScanResult:
        return replace(super().scanned(), parts=self.part_of_finding)

    def restore(self, scanned: ScanResult) -> None:
        findings = FindingLog.restore(scanned.findings, scanned.wordings)
        with self._lock:
            new = range(len(self.findings), len(findings))  # the headers gave the first
            for part, places in groupby(new, scanned.parts.__getitem__):
                self.add_findings(part, [findings[place] for place in places])
            self.done = True

    def findings_by_part(self) -> Iterator[tuple[int, FindingLog]]:
        for part, finding in zip(self.part_of_finding, self.findings, strict=False):
            yield part, FindingLog([finding])

    def schema(self) -> Schema:
        """From the headers alone. Byte strings count as text until a value proves otherwise."""
        schema = Schema()
        for member in self.members:
            for name, path in member.features.items():
                if member.objects is not None:
                    rows_held = range(member.good_rows)
                    schema.add({name: object_columns(member.objects[path], rows_held)})
                    continue
                array, rows = self.arrays[name], member.good_rows
                count = prod(array.shape if member.whole else array.shape[1:])
                dtype = array.dtype
                if isinstance(array, RaggedArray):
                    dtype = array.item
                    count *= (
                        1 if dtype.kind in "SUV" else max(array.item_bytes // dtype.itemsize, 2)
                    )
                kind = "bytes" if dtype.kind in "SUV" else dtype.name
                types = {kind: rows if count else 0}
                schema.features[name] = FeatureType(types, rows, count, dtype.kind == "V")
        return schema


def _in_place(identity: Identity) -> ByteSource:
    """What follows a gap in a compressed stream has shifted, and a bare array cannot tell."""
    source = identity.source
    if identity.compression and isinstance(identity.format, ArrayFormat) and identity.format.single:
        size = source.size
        for finding in identity.stream_findings()[:1]:
            return SliceSource(source, 0, min(finding.offset or 0, size))
    return source
