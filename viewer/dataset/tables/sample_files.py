"""Many array files as one table, each file a record."""

import copy
from bisect import bisect_right
from collections.abc import Iterator, Mapping

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import SURE, ArrayFormat, Container
from viewer.core.source import MemorySource
from viewer.core.values import Integers, Value
from viewer.dataset.columns import Columns, columns_from_rows
from viewer.dataset.discovery.identify import Identity, identify
from viewer.dataset.options import ShardSpec
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.arrays.array_table import ArrayTable
from viewer.dataset.tables.base import Block, ScanResult, Table
from viewer.dataset.tables.file_table import FileBlock, FileTable, OpenFile

_HELD_BYTES = MIB  # a smaller file is read in one go
_HEAD_BYTES = 4 * KIB
_KEPT_HEADS = 4096
_NO_ROW, _UNKNOWN = -1, -2


class _Watched(MemorySource):
    """`reach` is how far it has been read."""

    reach = 0

    def readinto(self, offset: int, buffer: memoryview) -> int:
        count = super().readinto(offset, buffer)
        self.reach = max(self.reach, offset + count)
        return count


class SampleTable(FileTable):
    """A file that holds no array has no row, as when it is a shard. So rows are counted in order.

    A position is a `part`. `others` has the identity of each checked file that is not plainly in
    the `format`.
    """

    def __init__(self, shard: int, spec: ShardSpec, open_file: OpenFile, verify: bool) -> None:
        super().__init__(shard, spec, open_file)
        plugins = registry.plugins(registry.ARRAYS, ArrayFormat)
        self.format, self._verify = registry.named(plugins, self.listing.format), verify
        self.others: dict[int, Identity] = {}
        self._sound_heads: dict[int, tuple[bytes, int]] = {}  # by the size of their file
        self._parts = [0] * len(self.names)  # by row
        self._value_bytes = [_UNKNOWN] * len(self.names)  # by part
        self._starts, self._first_rows = [0], [0]  # one more than there are blocks

    def _identify(self, part: int) -> Identity:
        return identify(entry := self.file(part), stored=self._open_file(entry))

    def table_of(self, part: int) -> Table:
        """One file as a table of one row, or of none if it holds no arrays. Raises ReadError."""
        size = int(self.sizes[part])
        identity = None
        if size <= _HELD_BYTES and part not in self.others:
            data = self.read(part)
            if self.format.score(data) >= SURE:
                identity = Identity(MemorySource(data, self.folder + self.names[part]), self.format)
        identity = identity or self._identify(part)
        if not isinstance(identity.format, ArrayFormat):
            other = Finding("not-a-dataset", "This file holds no array, unlike those beside it.")
            return Table(identity.findings or [other])
        return ArrayTable(self.shard, [identity], (), True, size, self._verify)

    def _bytes_if_sound(self, part: int) -> int | None:
        """A plugin that found one file sound by its size and its start would find another so."""
        size = int(self.sizes[part])
        if (known := self._sound_heads.get(size)) and self.read(part, len(known[0])) == known[0]:
            return known[1]
        if size > _HELD_BYTES:
            return None
        source = _Watched(data := self.read(part), self.folder + self.names[part])
        try:
            file = self.format.open(source)
            sound = bool(file.arrays) and not (file.findings or [*self.format.verify(source, file)])
        except Exception:  # the full check meets it again, and reports it
            check_cancelled()
            return None
        if not sound or any(array.dtype.hasobject for array in file.arrays.values()):
            return None
        held = sum(one.size * one.dtype.itemsize for one in file.arrays.values())
        if source.reach <= _HEAD_BYTES and len(self._sound_heads) < _KEPT_HEADS:
            self._sound_heads[size] = data[: source.reach], held
        return held

    def _check(self, part: int) -> list[Finding]:
        if (held := self._bytes_if_sound(part)) is not None:
            self._value_bytes[part] = held
            return []
        identity = self._identify(part)
        if identity.format is not self.format or identity.compression or identity.text_mode:
            self.others[part] = identity
        table = self.table_of(part)
        table.index()
        found = [one for _, log in table.findings_by_part() for one in log]
        if table.rows > table.intact and all(one.row is None for one in found):
            found[0].row = 0
        self._value_bytes[part] = int(table.block(0).payload_sizes()[0]) if table.rows else _NO_ROW
        return found

    def value_bytes(self, row: int) -> int:
        if self._value_bytes[part := self._parts[row]] == _UNKNOWN and part not in self._found:
            self._note(part, row, self._findings_of(part))  # the count came from the cache
        return max(self._value_bytes[part], 0)

    def has_row(self, part: int) -> bool:
        """Of the files that are counted. One that cannot be read keeps a row, which is damaged."""
        return part < self._starts[-1] and self._value_bytes[part] != _NO_ROW

    def rowless_parts(self) -> list[int]:
        found = sorted(self._found.copy().items())
        unread = (part for part, some in found if any(one.kind != "empty" for one in some))
        return [part for part in unread if not self.has_row(part)]

    def part_of(self, row: int) -> int:
        return self._parts[row]

    def faults(self, row: int) -> list[Finding]:
        return self._noted_faults(self._parts[row])

    @property
    def progress(self) -> float:
        return self._starts[-1] / len(self.names)

    @property
    def block_count(self) -> int:
        return len(self._first_rows) - 1

    def block_of(self, row: int) -> int:
        return bisect_right(self._first_rows, row) - 1

    def start_of(self, number: int) -> tuple[int, int]:
        return self._starts[number], self._first_rows[number]

    def block(self, number: int) -> "SampleBlock":
        first, stop = self._first_rows[number : number + 2]
        return SampleBlock(self, first, stop - first)

    def _count(self, start: int, first_row: int) -> tuple[int, int]:
        """Check the files of one block, which has a row unless they end. Gives the next start."""
        part, row, checked = start, first_row, []
        while row == first_row and part < len(self.names):
            stop = self.borders[bisect_right(self.borders, part)]
            for one in range(part, stop):
                if found := self._findings_of(one):
                    checked.append((one, row, found))
                if self._value_bytes[one] != _NO_ROW:
                    self._parts[row] = one
                    row += 1
            part = stop
        with self._lock:
            for noted in checked:
                self._note(*noted)
            if start == self._starts[-1] < part:  # else another thread was first, or a worker reads
                if row > first_row:
                    self._starts.append(part)
                    self._first_rows.append(row)
                self.intact += row - first_row
                self._starts[-1], self.rows, self.done = part, row, part == len(self.names)
        return part, row

    def read_from(self, position: int, first_row: int) -> Iterator[Block]:
        while position < len(self.names):
            position, row = self._count(position, first_row)
            if row > first_row:
                yield SampleBlock(self, first_row, row - first_row)
            first_row = row

    def blocks(self, first: int = 0) -> Iterator[Block]:
        while first < self.block_count or not self.done:
            if first < self.block_count:
                yield self.block(first)
                first += 1
            else:
                self._count_on()

    def _count_on(self) -> None:
        with self._lock:
            start = self.start_of(self.block_count)
        self._count(*start)

    def index(self) -> None:
        while not self.done:
            self._count_on()

    def go_on_from(self, old: "SampleTable", parts: int) -> None:
        # Its last block may gain files, so that is counted again.
        kept = min(bisect_right(old._starts, max(parts - 1, 0)), len(old._starts) - 1) or 1
        self._starts, self._first_rows = old._starts[:kept], old._first_rows[:kept]
        parts, self.rows = self._starts[-1], self._first_rows[-1]
        self.intact, self._sound_heads = self.rows, old._sound_heads
        self._parts[: self.rows] = old._parts[: self.rows]
        self._value_bytes[:parts] = old._value_bytes[:parts]
        self.others = {part: one for part, one in old.others.items() if part < parts}
        self._take_notes(old, parts)

    def restore(self, scanned: ScanResult) -> None:
        """Only a scan without findings is saved, and there each file is a row."""
        with self._lock:
            self._parts = list(range(len(self.names)))
            self._starts, self._first_rows = self.borders.copy(), self.borders.copy()
            self.intact += len(self.names) - self.rows
            self.rows, self.done = len(self.names), True


class SampleBlock(FileBlock):
    def __init__(self, table: SampleTable, first_row: int, count: int) -> None:
        super().__init__(table, first_row, count)
        self.table = table
        self._edits: Mapping[int, Mapping[str, Value]] = {}

    def payload_sizes(self) -> Integers:
        rows = range(self.first_row, self.first_row + self.count)
        return np.fromiter(map(self.table.value_bytes, rows), np.int64)

    def with_edits(self, row: int, own: Block) -> Block:
        """The block of one row's file, as edited."""
        return own.edited({0: self._edits[row]}, None) if row in self._edits else own

    def record(self, row: int) -> StoredRecord:
        table, number = self.table, self.first_row + row
        key, faults = key_of(self.shard, number), table.faults(number)
        try:
            own = table.table_of(table.part_of(number))
            if faults:
                own.index()  # so that only its sound members are given
        except ReadError as error:
            table.lose(number, error)
            own, faults = Table([]), faults or [Finding("unreadable-file", str(error), row=number)]
        if not own.rows:
            return StoredRecord(key, None, 0, faults, features={})
        record = self.with_edits(row, own.block(0)).record(0)
        record.key, record.findings = key, faults
        return record

    def columns(self) -> Columns:
        return columns_from_rows(enumerate(self.records()))

    def edited(
        self, values: Mapping[int, Mapping[str, Value]], container: Container | None
    ) -> "SampleBlock":
        block = copy.copy(self)
        block._edits = values
        for row in values:
            block.record(row)  # it raises if the edit cannot be made
        return block
