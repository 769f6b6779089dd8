"""The records of an array file whose records are not the rows of its arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from viewer.core.values import Integers, Value

TEXT, BLOB = np.dtype("U1"), np.dtype("V1")


class Holding(NamedTuple):
    """So many `records` have a feature in this type, with at `most` so many values each."""

    feature: str
    dtype: np.dtype[Any]
    records: int
    most: int


class RecordList(ABC):
    """Such as the tensors of a checkpoint. A finding's `row` says which of them it damages."""

    sizes: Integers
    """The bytes of each record's values."""
    whole_rows: int | None = None
    """Where the file is cut, the records from this one on are lost."""
    key: str | None = None
    """The feature that names a record, by which two files are compared."""
    subject: str | None = None
    """The feature to show first, where the others only describe it."""

    @abstractmethod
    def record(self, row: int) -> Mapping[str, Value]:
        """It reads no values until they are asked for."""

    @abstractmethod
    def holdings(self) -> Iterable[Holding]:
        """From the headers alone."""

    def name_of(self, row: int) -> str:
        return ""

    def write_notes(self, picked: Sequence[tuple[Self, Integers]]) -> list[str]:
        """What the user should know of the file that `write` makes of these rows."""
        return []

    @abstractmethod
    def write(self, picked: Sequence[tuple[Self, Integers]], out: BinaryIO) -> bytes | None:
        """Write some intact rows of such lists as one file. Return its companion, if it has one."""
