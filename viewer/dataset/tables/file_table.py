"""A listing as a table: each of its files is at most one row."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource
from viewer.core.values import Integers
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import ShardSpec
from viewer.dataset.tables.base import Block, Table
from viewer.storage.backends import open_entry
from viewer.storage.paths import Entry, NetworkError, join

_BLOCK_BYTES = 2 * MIB
_ROW_BYTES = 2048  # counted for each file, so that a block of tiny ones stays short
_REMOTE_ROW_BYTES = 256 * KIB  # each is a request
OpenFile = Callable[[Entry], ByteSource]


class FileTable(Table, ABC):
    """A file's place in the listing is its `part`. No block reaches past one of the `borders`."""

    verifies_blocks = divisible = True

    def __init__(self, shard: int, spec: ShardSpec, open_file: OpenFile) -> None:
        super().__init__([])
        assert spec.listing
        self.shard, self.listing, self.folder = shard, spec.listing, join(spec.entries[0].path, "")
        self.names, self._versions = (
            self.listing.names.split("\0"),
            self.listing.versions.split("\0"),
        )
        self.sizes: Integers = np.frombuffer(self.listing.sizes, np.int64)
        weights = self.sizes + (_ROW_BYTES if self.listing.machine else _REMOTE_ROW_BYTES)
        stretches = (np.cumsum(weights) - weights) // _BLOCK_BYTES
        self.borders = [*np.flatnonzero(np.diff(stretches, prepend=-1)).tolist(), len(self.names)]
        self._open_file = open_file
        self._found: dict[int, list[Finding]] = {}
        self._lock = threading.RLock()

    @abstractmethod
    def _check(self, part: int) -> list[Finding]:
        """Those with any `row` damage the file's row. Raises ReadError."""

    @abstractmethod
    def faults(self, row: int) -> list[Finding]:
        """What damages a row."""

    @abstractmethod
    def go_on_from(self, old: Self, parts: int) -> None:
        """Take over what an indexed table found in the first files, which both share."""

    @property
    def resumes(self) -> bool:
        return True

    def part_of(self, row: int) -> int:
        return row

    def file(self, part: int) -> Entry:
        path, size = join(self.folder, self.names[part]), int(self.sizes[part])
        return Entry(path, False, size, self._versions[part], self.listing.machine)

    def entry(self, row: int) -> Entry:
        return self.file(self.part_of(row))

    def read(self, part: int, length: int | None = None) -> bytes:
        """A file, or its start, as it was listed. Raises ReadError."""
        size, version = int(self.sizes[part]), self._versions[part]
        length = size if length is None else min(length, size)
        if not self.listing.machine or (version and self._open_file is not open_entry):
            return self._open_file(self.file(part)).read(0, length)
        if not version:
            raise ReadError("This is a link to nothing, a pipe or a device.")
        try:
            with open(self.folder + self.names[part], "rb", 0 if length <= MIB else -1) as file:
                data, now = file.read(length), os.fstat(file.fileno())
        except OSError as error:
            raise ReadError(f"This file cannot be read: {error.strerror}.") from error
        if (now.st_size, len(data)) != (size, length) or f":{now.st_mtime_ns}:" not in version:
            raise ReadError("This file changed while its folder was open. Open the folder again.")
        return data

    def _findings_of(self, part: int) -> list[Finding]:
        check_cancelled()
        try:
            return self._check(part)
        except ReadError as error:
            return [_unreadable(error)]

    def lose(self, row: int, error: ReadError) -> None:
        self._note(self.part_of(row), row, [_unreadable(error)])

    def lost(self) -> list[tuple[int, str]]:
        """The rows whose files could not be read, and why."""
        found = (one for one in self.findings if one.kind == "unreadable-file")
        return [(one.row or 0, one.message) for one in found]

    def _note(self, part: int, row: int, found: Sequence[Finding]) -> None:
        with self._lock:
            if found and part not in self._found:
                self._found[part] = [
                    one if one.row is None else replace(one, row=row) for one in found
                ]
                self.findings.extend(self._found[part])
                self.intact -= any(one.row is not None for one in found)

    def _take_notes(self, old: Self, parts: int) -> None:
        for part, found in old._found.copy().items():
            if part < parts:
                self._note(part, max(one.row or 0 for one in found), found)

    def _noted_faults(self, part: int) -> list[Finding]:
        return [one for one in self._found.get(part, ()) if one.row is not None]

    def findings_by_part(self) -> Iterator[tuple[int, FindingLog]]:
        for part, found in sorted(self._found.copy().items()):
            yield part, FindingLog(found)

    def findings_again(self, fresh: Table) -> FindingLog:
        assert isinstance(fresh, FileTable)
        return FindingLog(one for part in list(self._found) for one in fresh._findings_of(part))


def _unreadable(error: ReadError) -> Finding:
    """A network may come back, so its failure is no verdict on the file."""
    if isinstance(error, NetworkError):
        raise error
    return Finding("unreadable-file", str(error), row=0)


class FileBlock(Block):
    def __init__(self, table: FileTable, first_row: int, count: int) -> None:
        self.shard, self.first_row, self.count, self._files = table.shard, first_row, count, table

    @property
    def nbytes(self) -> int:
        return 1024

    def damaged(self) -> Integers:
        first, faults = self.first_row, self._files.faults
        return np.array([row for row in range(self.count) if faults(first + row)], np.int64)

    def intact_of(self, rows: Integers) -> Integers:
        sound = [not self._files.faults(row) for row in (rows + self.first_row).tolist()]
        return np.compress(sound, rows)
