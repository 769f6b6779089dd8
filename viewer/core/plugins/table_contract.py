"""The contract of a format that stores columns, in groups of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.plugins.contracts import FileFormat
from viewer.core.source import ByteSource
from viewer.core.values import Column, Integers, Value

_STRETCH_BYTES = 4 * MIB
_STRETCH_ROWS = 1 << 16


@dataclass(frozen=True, slots=True)
class RowGroup:
    """Rows that are sound or damaged together. `nbytes` is about their size once decoded."""

    rows: int
    nbytes: int


def stretch_rows(group: RowGroup) -> int:
    """How many of a group's rows are read at a time."""
    return max(min(_STRETCH_BYTES * group.rows // max(group.nbytes, 1), _STRETCH_ROWS), 1)


def stretches(group: RowGroup) -> Iterable[range]:
    step = stretch_rows(group)
    return (range(row, min(row + step, group.rows)) for row in range(0, group.rows, step))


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
    def read(self, group: int, feature: str, rows: range) -> Column:
        """Some rows of a group, numbered anew from 0. Raises DecodeError if they are damaged."""

    def verify(self, group: int) -> Finding | None:
        """What is wrong with a group. An error damages all its rows."""
        for feature in self.features:
            try:
                for rows in stretches(self.groups[group]):
                    self.read(group, feature, rows)
            except DecodeError as error:
                return Finding("framing", str(error), feature=feature)
        return None

    def pack(self, group: int, rows: Integers, edits: Mapping[int, Mapping[str, Value]]) -> bytes:
        """Some ascending rows, in any form that `write` takes. `edits` replace values, by row."""
        raise UnsupportedError("The plugin for this format cannot write files.")

    def write(self, pieces: Iterable[bytes], out: BinaryIO) -> None:
        """Write a whole file like this one, of what it or others of its format have packed."""
        raise UnsupportedError("The plugin for this format cannot write files.")


class TableFormat(FileFormat):
    """A file of columns. The host asks only for the features and rows that it needs."""

    @abstractmethod
    def open(self, source: ByteSource, verify: bool) -> TableFile:
        """List the features and groups. Without `verify`, checksums are to be ignored.

        Raises DecodeError or UnsupportedError for a file of which nothing can be listed.
        """
