"""The contract of a format that stores columns, in groups of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from viewer.core.errors import DecodeError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.plugins.contracts import FileFormat
from viewer.core.source import ByteSource
from viewer.core.values import Column, Integers, NumpyArray, Value

_STRETCH_BYTES = 4 * MIB
_STRETCH_ROWS = 1 << 16
_RUN_GROUPS = 64


@dataclass(frozen=True, slots=True)
class RowGroup:
    """Rows that are sound or damaged together. `nbytes` is about their size once decoded."""

    rows: int
    nbytes: int


@dataclass(frozen=True, slots=True)
class PartitionKey:
    """A column that a folder's name holds for all the rows below it, as in `year=2024/`."""

    name: str
    text: str | None  # None is a null
    is_number: bool


Partition = tuple[PartitionKey, ...]
Edits = Mapping[int, Mapping[str, Value]]  # new values, by row


def stretch_rows(group: RowGroup) -> int:
    """How many of a group's rows are read at a time."""
    return max(min(_STRETCH_BYTES * group.rows // max(group.nbytes, 1), _STRETCH_ROWS), 1)


def stretches(group: RowGroup) -> Iterable[range]:
    step = stretch_rows(group)
    return (range(row, min(row + step, group.rows)) for row in range(0, group.rows, step))


def runs(groups: Sequence[RowGroup]) -> Iterator[range]:
    """Neighbours that fit in one stretch. Runs start short, so that first results come at once."""
    start = rows = size = 0
    for number, group in enumerate(groups):
        rows, size = rows + group.rows, size + group.nbytes
        full = rows > _STRETCH_ROWS or size > _STRETCH_BYTES
        if number > start and (full or number - start > min(3 * start, _RUN_GROUPS - 1)):
            yield range(start, number)
            start, rows, size = number, group.rows, group.nbytes
    if groups:
        yield range(start, len(groups))


class TableFile(ABC):
    """An opened file. Its methods may be called from several threads at once.

    `findings` are about the file as a whole. `class_names` name a feature's values, from 0.
    """

    def __init__(
        self,
        features: Sequence[str] = (),
        groups: Sequence[RowGroup] = (),
        findings: Sequence[Finding] = (),
        class_names: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.features, self.groups, self.findings = features, groups, findings
        self.class_names = class_names or {}

    @abstractmethod
    def read(self, group: int, feature: str, rows: range) -> NumpyArray | Column:
        """Some rows of a group, along the first axis. Raises DecodeError if they are damaged.

        For nulls or lists of differing lengths, give a Column, which numbers the rows from 0.
        """

    def verify(self, group: int) -> Finding | None:
        """What is wrong with a group. An error damages all its rows."""
        for feature in self.features:
            try:
                for rows in stretches(self.groups[group]):
                    self.read(group, feature, rows)
            except DecodeError as error:
                return Finding("framing", str(error), feature=feature)
        return None


class BuiltInTableFile(TableFile):
    """What the host asks of its own formats beyond the public contract."""

    def narrowed(self, features: Sequence[str]) -> Sequence[RowGroup]:
        """The groups, with the size of only these features."""
        return self.groups

    def read_run(self, groups: range, feature: str) -> Column | None:
        """Several whole groups, or None if they must be read one by one."""
        return None

    @abstractmethod
    def pack(self, group: int, rows: Integers, edits: Edits, partition: Partition) -> bytes:
        """Some ascending rows, with a column for each key, in any form that `write` takes."""

    @abstractmethod
    def write(self, pieces: Iterable[bytes], partition: Partition, out: BinaryIO) -> None:
        """Write packed rows as a file like this one, with the columns of these keys."""


class TableFormat(FileFormat):
    """A file of columns. The host asks only for the features and rows that it needs."""

    @abstractmethod
    def open(self, source: ByteSource, verify: bool) -> TableFile:
        """List the features and groups. Without `verify`, checksums are to be ignored.

        Raises DecodeError or UnsupportedError for a file of which nothing can be listed.
        """
