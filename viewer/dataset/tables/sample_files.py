"""Many array files as one table, each file a record."""

import copy
from collections.abc import Mapping

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import SURE, ArrayFormat, Container
from viewer.core.source import MemorySource
from viewer.core.values import Value
from viewer.dataset.columns import Columns, columns_from_rows
from viewer.dataset.discovery.identify import Identity, identify
from viewer.dataset.options import ShardSpec
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.tables.arrays.array_table import ArrayTable
from viewer.dataset.tables.base import Block, Table
from viewer.dataset.tables.file_table import FileBlock, FileTable

_HELD_BYTES = MIB  # a smaller file is read in one go
_HEAD_BYTES = 4 * KIB
_KEPT_HEADS = 4096


class _Watched(MemorySource):
    """`reach` is how far it has been read."""

    reach = 0

    def readinto(self, offset: int, buffer: memoryview) -> int:
        count = super().readinto(offset, buffer)
        self.reach = max(self.reach, offset + count)
        return count


class SampleTable(FileTable):
    """`others` has the identity of each checked file that is not plainly in the `format`."""

    def __init__(self, shard: int, spec: ShardSpec, verify: bool) -> None:
        super().__init__(shard, spec)
        plugins = registry.plugins(registry.ARRAYS, ArrayFormat)
        self.format, self._verify = registry.named(plugins, self.listing.format), verify
        self.others: dict[int, Identity] = {}
        self._sound_heads: dict[int, bytes] = {}  # by the size of their file

    def table_of(self, row: int) -> Table:
        """One file as a table of one row, or of none if it holds no arrays. Raises ReadError."""
        size = int(self.sizes[row])
        identity = None
        if size <= _HELD_BYTES and row not in self.others:
            data = self.read(row)
            if self.format.score(data) >= SURE:
                identity = Identity(MemorySource(data, self.folder + self.names[row]), self.format)
        identity = identity or identify(self.entry(row))
        if not isinstance(identity.format, ArrayFormat):
            other = Finding("not-a-dataset", "This file holds no array, unlike those beside it.")
            return Table(identity.findings or [other])
        return ArrayTable(self.shard, [identity], (), True, size, self._verify)

    def _is_plainly_sound(self, row: int) -> bool:
        """A plugin that found one file sound by its size and its start would find another so."""
        size = int(self.sizes[row])
        if (head := self._sound_heads.get(size)) and self.read(row, len(head)) == head:
            return True
        if size > _HELD_BYTES:
            return False
        source = _Watched(data := self.read(row), self.folder + self.names[row])
        try:
            file = self.format.open(source)
            sound = bool(file.arrays) and not (file.findings or [*self.format.verify(source, file)])
        except Exception:  # the full check meets it again, and reports it
            check_cancelled()
            return False
        if not sound or any(array.dtype.hasobject for array in file.arrays.values()):
            return False
        if source.reach <= _HEAD_BYTES and len(self._sound_heads) < _KEPT_HEADS:
            self._sound_heads[size] = data[: source.reach]
        return True

    def _check(self, row: int) -> list[Finding]:
        if self._is_plainly_sound(row):
            return []
        identity = identify(self.entry(row))
        if identity.format is not self.format or identity.compression or identity.text_mode:
            self.others[row] = identity
        table = self.table_of(row)
        table.index()
        found = [one for _, log in table.findings_by_part() for one in log]
        if found and not table.intact and all(one.row is None for one in found):
            found[0].row = row
        return found

    def block(self, number: int) -> "SampleBlock":
        return SampleBlock(self, number)


class SampleBlock(FileBlock):
    def __init__(self, table: SampleTable, number: int) -> None:
        super().__init__(table, number)
        self.table = table
        self._edits: Mapping[int, Mapping[str, Value]] = {}

    def with_edits(self, row: int, own: Block) -> Block:
        """The block of one row's file, as edited."""
        return own.edited({0: self._edits[row]}, None) if row in self._edits else own

    def record(self, row: int) -> StoredRecord:
        table, number = self.table, self.first_row + row
        key, faults = key_of(self.shard, number), table.faults(number)
        try:
            own = table.table_of(number)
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
