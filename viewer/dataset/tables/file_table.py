"""A listing as a table: each of its files is one row."""

import os
import threading
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.values import Integers
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import ShardSpec
from viewer.dataset.tables.base import Block, ScanResult, Table
from viewer.storage.backends import open_entry
from viewer.storage.paths import Entry, NetworkError, join

_BLOCK_BYTES = 2 * MIB
_ROW_BYTES = 2048  # counted for each file, so that a block of tiny ones stays short


class FileTable(Table, ABC):
    """Rows are known at once. A file is checked when its row is first wanted, or by `index`.

    The `part` of a finding is the row of its file.
    """

    verifies_blocks = divisible = True

    def __init__(self, shard: int, spec: ShardSpec) -> None:
        super().__init__([])
        assert spec.listing
        self.shard, self.listing, self.folder = shard, spec.listing, join(spec.entries[0].path, "")
        self.names, self._versions = (
            self.listing.names.split("\0"),
            self.listing.versions.split("\0"),
        )
        self.sizes: Integers = np.frombuffer(self.listing.sizes, np.int64)
        self.rows = self.intact = len(self.names)
        weights = self.sizes + _ROW_BYTES
        stretches = (np.cumsum(weights) - weights) // _BLOCK_BYTES
        self._first_rows = [*np.flatnonzero(np.diff(stretches, prepend=-1)).tolist(), self.rows]
        self._checked, self._passed = bytearray(self.rows), 0
        self._found: dict[int, list[Finding]] = {}
        self._parts: list[int] = []
        self._lock = threading.Lock()

    @abstractmethod
    def _check(self, row: int) -> list[Finding]:
        """Those with a `row` damage it. Raises ReadError."""

    def entry(self, row: int) -> Entry:
        path, size = join(self.folder, self.names[row]), int(self.sizes[row])
        return Entry(path, False, size, self._versions[row], self.listing.machine)

    def read(self, row: int, length: int | None = None) -> bytes:
        """A file, or its start, as it was listed. Raises ReadError."""
        size, version = int(self.sizes[row]), self._versions[row]
        length = size if length is None else min(length, size)
        if not self.listing.machine:
            return open_entry(self.entry(row)).read(0, length)
        if not version:
            raise ReadError("This is a link to nothing, a pipe or a device.")
        try:
            with open(self.folder + self.names[row], "rb", 0 if length <= MIB else -1) as file:
                data, now = file.read(length), os.fstat(file.fileno())
        except OSError as error:
            raise ReadError(f"This file cannot be read: {error.strerror}.") from error
        if (now.st_size, len(data)) != (size, length) or f":{now.st_mtime_ns}:" not in version:
            raise ReadError("This file changed while its folder was open. Open the folder again.")
        return data

    def faults(self, row: int) -> list[Finding]:
        """What damages a row."""
        if not self._checked[row]:
            check_cancelled()
            try:
                if found := self._check(row):
                    self._note(row, found)
            except ReadError as error:
                self.lose(row, error)
            self._checked[row] = True
        return [one for one in self._found.get(row, ()) if one.row is not None]

    def lose(self, row: int, error: ReadError) -> None:
        """A network may come back, so its failure is no verdict on the file."""
        if isinstance(error, NetworkError):
            raise error
        self._note(row, [Finding("unreadable-file", str(error), row=row)])

    def lost(self) -> list[tuple[int, str]]:
        """The rows whose files could not be read, and why."""
        found = (one for one in self.findings if one.kind == "unreadable-file")
        return [(one.row or 0, one.message) for one in found]

    def _note(self, row: int, found: Sequence[Finding]) -> None:
        with self._lock:
            if row not in self._found:
                self._found[row] = [
                    one if one.row is None else replace(one, row=row) for one in found
                ]
                self._parts += [row] * len(found)
                self.findings.extend(self._found[row])
                self.intact -= any(one.row is not None for one in found)

    @property
    def progress(self) -> float:
        return 1.0 if self.done else self._passed / self.rows

    @property
    def counted(self) -> bool:
        return True

    @property
    def resumes(self) -> bool:
        return True

    @property
    def block_count(self) -> int:
        return len(self._first_rows) - 1

    def block_of(self, row: int) -> int:
        return bisect_right(self._first_rows, row) - 1

    def start_of(self, number: int) -> tuple[int, int]:
        return 0, self._first_rows[number]

    def blocks(self, first: int = 0) -> Iterator[Block]:
        yield from map(self.block, range(first, self.block_count))
        if not first:
            self.index()

    def index(self) -> None:
        for row in range(self.rows if self.done else self._passed, self.rows):
            self.faults(row)
            self._passed = row
        self.done = True

    def scanned(self) -> ScanResult:
        return replace(super().scanned(), parts=self._parts)

    def restore(self, scanned: ScanResult) -> None:
        found: dict[int, list[Finding]] = {}
        log = FindingLog.restore(scanned.findings, scanned.wordings)
        for row, finding in zip(scanned.parts, log, strict=True):
            found.setdefault(row, []).append(finding)
        for row, some in found.items():
            self._note(row, some)
        self.done = True

    def findings_by_part(self) -> Iterator[tuple[int, FindingLog]]:
        for row, found in sorted(self._found.copy().items()):
            yield row, FindingLog(found)


class FileBlock(Block):
    """Making one reads nothing."""

    def __init__(self, table: FileTable, number: int) -> None:
        self.shard, self.first_row = table.shard, table.start_of(number)[1]
        self.count, self._files = table.start_of(number + 1)[1] - self.first_row, table

    @property
    def nbytes(self) -> int:
        return 1024

    def damaged(self) -> Integers:
        first, faults = self.first_row, self._files.faults
        return np.array([row for row in range(self.count) if faults(first + row)], np.int64)

    def intact_of(self, rows: Integers) -> Integers:
        sound = [not self._files.faults(row) for row in (rows + self.first_row).tolist()]
        return np.compress(sound, rows)

    def payload_sizes(self) -> Integers:
        return self._files.sizes[self.first_row : self.first_row + self.count]
