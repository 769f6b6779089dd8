"""A file of columns as a table of rows."""

import copy
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from operator import methodcaller
from typing import BinaryIO

import numpy as np

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_ROWS
from viewer.core.plugins.table_contract import (
    BuiltInTableFile,
    Edits,
    Partition,
    PartitionKey,
    RowGroup,
    TableFile,
    TableFormat,
    runs,
    stretch_rows,
    stretches,
)
from viewer.core.source import ByteSource
from viewer.core.values import Column, Integers
from viewer.dataset.columns import column_of, column_of_array, join_columns
from viewer.dataset.discovery.identify import Identity, empty_finding
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import ShardSpec
from viewer.dataset.tables.base import Block, ScanResult, Table
from viewer.dataset.tables.group_block import GroupBlock
from viewer.dataset.tables.group_run import GroupRun
from viewer.dataset.tables.isolated import Isolated


@dataclass(slots=True)
class _Contents:
    findings: list[Finding]
    features: list[str] = field(default_factory=list)
    groups: list[RowGroup] = field(default_factory=list)
    class_names: dict[str, Sequence[str]] = field(default_factory=dict)


def _open(verify: bool, plugin: TableFormat, source: ByteSource) -> TableFile:
    return plugin.open(source, verify)


def _contents(file: TableFile) -> _Contents:
    if (rows := sum(one.rows for one in file.groups)) >= MAX_ROWS:
        raise UnsupportedError(f"This file declares {rows:,} rows, past the limit.")
    return _Contents([*file.findings], [*file.features], [*file.groups], dict(file.class_names))


def _read(file: TableFile, group: int, feature: str, rows: range) -> Column:
    values = file.read(group, feature, rows)
    if isinstance(values, Column):
        return values
    if len(values) != len(rows):
        raise DecodeError(f"{len(values):,} of {len(rows):,} rows are there")
    return column_of_array(np.asarray(values))


def _narrowed(file: TableFile, features: list[str]) -> list[RowGroup]:
    return [*(file.narrowed(features) if isinstance(file, BuiltInTableFile) else file.groups)]


def _read_run(file: TableFile, groups: range, feature: str) -> Column | None:
    """In one call, since each is a round trip to a child. None if some group cannot be read."""
    if not isinstance(file, BuiltInTableFile):
        return None
    if (whole := file.read_run(groups, feature)) is not None:
        return whole
    counts = {group: rows for group in groups if (rows := file.groups[group].rows)}
    try:
        parts = [_read(file, group, feature, range(rows)) for group, rows in counts.items()]
    except (DecodeError, UnsupportedError):
        return None
    return join_columns(list(zip(accumulate(counts.values(), initial=0), parts, strict=False)))


def _writable(file: TableFile) -> BuiltInTableFile:
    if not isinstance(file, BuiltInTableFile):
        raise UnsupportedError("This format cannot be written. Export to Parquet or JSON Lines.")
    return file


def _repeated(key: PartitionKey, count: int) -> Column:
    count = 0 if key.text is None else count
    if key.is_number:
        return column_of_array(np.full(count, int(key.text or 0)))
    data = (key.text or "").encode(errors="backslashreplace")
    return column_of(np.arange(count), np.arange(count + 1), [data] * count)


class GroupTable(Table):
    """Rows are known at once. A group is verified when its rows' health is first asked for."""

    divisible = True
    columnar = True

    def __init__(self, shard: int, spec: ShardSpec, identity: Identity, verify: bool) -> None:
        self._file = Isolated(spec.entries[0], identity, partial(_open, verify))
        try:
            contents = self._file.call(_contents)
        except (DecodeError, UnsupportedError) as error:
            kind = "framing" if isinstance(error, DecodeError) else "unsupported"
            contents = _Contents([Finding(kind, str(error))])
        super().__init__(contents.findings + identity.stream_findings())
        self.partition = tuple(one for one in spec.partition if one.name not in contents.features)
        self._keys = {key.name: key for key in self.partition}
        self.features = dict.fromkeys([*contents.features, *self._keys])
        self.shard, self.groups = shard, contents.groups
        self.class_names = contents.class_names
        self._first_rows = list(accumulate((one.rows for one in self.groups), initial=0))
        blocks = (-(-one.rows // stretch_rows(one)) for one in self.groups)
        self._first_blocks = list(accumulate(blocks, initial=0))
        self.rows = self.intact = self._first_rows[-1]
        self._faults: dict[int, Finding] = {}
        self._narrow: tuple[list[str] | None, list[RowGroup]] = None, []
        self._unverified = {number for number, one in enumerate(self.groups) if one.rows}
        self._lock = threading.Lock()
        if not self.rows and not len(self.findings):
            self.findings.extend([empty_finding()])
        self._of_opening = set(self.findings.wordings)
        self.done = not self.rows

    def open_ended(self) -> "GroupTable":
        """The same rows, without the complaint that the file's end is missing."""
        table = copy.copy(self)
        table.findings = FindingLog(
            one for one in self.findings if one.kind != "truncated" or one.row is not None
        )
        return table

    def go_on_from(self, old: "GroupTable") -> bool:
        """Take over the verdicts on a shorter version of the file. False if it is not one."""
        if [one.rows for one in self.groups[: len(old.groups)]] != [g.rows for g in old.groups]:
            return False
        found = (one for one in old.findings if one.wording not in old._of_opening)
        self._take_over(found, len(old.groups))
        return True

    @property
    def progress(self) -> float:
        return 1 - len(self._unverified) / max(len(self.groups), 1)

    @property
    def counted(self) -> bool:
        return True

    @property
    def block_count(self) -> int:
        return self._first_blocks[-1]

    def _group_of(self, row: int) -> int:
        return bisect_right(self._first_rows, row) - 1

    def block_of(self, row: int) -> int:
        if row >= self.rows:
            return self.block_count
        group = self._group_of(row)
        within = (row - self._first_rows[group]) // stretch_rows(self.groups[group])
        return self._first_blocks[group] + within

    def start_of(self, number: int) -> tuple[int, int]:
        return 0, self.block(number).first_row if number < self.block_count else self.rows

    def block(self, number: int, verifying: bool = False) -> GroupBlock:
        group = bisect_right(self._first_blocks, number) - 1
        step = stretch_rows(self.groups[group])
        start = (number - self._first_blocks[group]) * step
        rows = range(start, min(start + step, self.groups[group].rows))
        return GroupBlock(self, group, rows, self._first_rows[group] + start, verifying)

    def blocks(self, first: int = 0) -> Iterator[Block]:
        return (self.block(number, True) for number in range(first, self.block_count))

    def blocks_for(self, wanted: Callable[[str], bool]) -> Iterator[Block]:
        stored = [name for name in self.features if wanted(name) and name not in self._keys]
        latest, narrow = self._narrow  # a query asks twice: for a look, and for its pass
        if self.rows and latest != stored:
            narrow = self._file.call(_narrowed, stored)
            self._narrow = stored, narrow
        for run in runs(narrow):
            blocks = (
                GroupBlock(self, group, rows, self._first_rows[group] + rows.start, True)
                for group in run
                for rows in stretches(narrow[group])
            )
            if len(run) > 1 and self._first_rows[run.start] < self._first_rows[run.stop]:
                yield GroupRun(list(blocks), self.features, partial(self._read_run, run))
            else:
                yield from blocks

    def _read_run(self, groups: range, feature: str) -> Column | None:
        return None if feature in self._keys else self._file.call(_read_run, groups, feature)

    def read(self, group: int, feature: str, rows: range) -> Column:
        if feature in self._keys:
            return _repeated(self._keys[feature], len(rows))
        return self._file.call(_read, group, feature, rows)

    def pack(self, group: int, rows: Integers, edits: Edits) -> bytes:
        for name in (name for own in edits.values() for name in own if name in self._keys):
            raise UnsupportedError(f"{name} comes from a folder's name, so it cannot be edited")
        self.fault_of(group, True)  # where it can crash no window
        return self._file.call_here(
            lambda file: _writable(file).pack(group, rows, edits, self.partition)
        )

    def write(self, pieces: Iterable[bytes], partition: Partition, out: BinaryIO) -> None:
        self._file.call_here(_writable).write(pieces, partition, out)

    def fault_of(self, group: int, verifying: bool) -> Finding | None:
        """What damages a group. Unless `verifying`, as far as is known."""
        if verifying and group in self._unverified:
            # Not under the lock: a second thread that waited for it could not be cancelled.
            finding = self._file.call_aside(methodcaller("verify", group))
            with self._lock:
                self._settle(group, finding)
        return self._faults.get(group)

    def _settle(self, group: int, finding: Finding | None) -> None:
        if group not in self._unverified:
            return
        if finding and finding.severity == "error":
            self._faults[group] = finding = replace(finding, row=self._first_rows[group])
            self.intact -= self.groups[group].rows
            self.findings.extend([finding])
        elif finding and not self.findings.holds(finding):
            self.findings.extend([finding])
        self._unverified.remove(group)
        self.done = not self._unverified

    def index(self) -> None:
        for group in range(len(self.groups)):
            self.fault_of(group, True)

    def restore(self, scanned: ScanResult) -> None:
        self._take_over(FindingLog.restore(scanned.findings, scanned.wordings), len(self.groups))

    def _take_over(self, findings: Iterable[Finding], groups: int) -> None:
        with self._lock:
            for finding in findings:
                if finding.row is not None:
                    self._settle(self._group_of(finding.row), finding)
                elif not self.findings.holds(finding):
                    self.findings.extend([finding])
            self._unverified.difference_update(range(groups))
            self.done = not self._unverified

    def problem_runs(self) -> tuple[Integers, Integers]:
        groups, firsts = np.array([*self._faults], np.int64), np.array(self._first_rows, np.int64)
        return firsts[groups], firsts[groups + 1]
