"""What the rest of the program sees of an opened shard, whatever its kind."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, Literal

import numpy as np

from viewer.core.batch import Frame
from viewer.core.causes import CAUSES
from viewer.core.errors import UnsupportedError
from viewer.core.findings import Finding, Wording
from viewer.core.plugins.contracts import Container, Payload
from viewer.core.plugins.record_list import RecordList
from viewer.core.plugins.table_contract import Partition
from viewer.core.values import Array, Integers, Value
from viewer.dataset.columns import Columns
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record import StoredRecord
from viewer.dataset.tables.cells import RowCells
from viewer.storage.paths import Entry
from viewer.workers.events import Event, Report

if TYPE_CHECKING:
    from viewer.dataset.tables.arrays.array_parts import ArrayPart


class Block(ABC):
    """Consecutive rows of one shard, verified just now. Rows here count from the block's start."""

    shard: int
    first_row: int
    count: int

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The memory that it may come to hold."""

    @abstractmethod
    def record(self, row: int) -> StoredRecord: ...

    @abstractmethod
    def columns(self) -> Columns:
        """Every feature that the rows have. Damaged values are left out."""

    @abstractmethod
    def damaged(self) -> Integers:
        """The rows that are not intact, ascending."""

    @abstractmethod
    def payload_sizes(self) -> Integers: ...

    def intact_of(self, rows: Integers) -> Integers:
        damaged = self.damaged()
        return rows[~np.isin(rows, damaged)] if len(damaged) else rows

    def records(self) -> Iterator[StoredRecord]:
        return map(self.record, range(self.count))

    def places(self) -> tuple[Integers, Integers] | None:
        """The offset and size in bytes of each row, where the format says."""
        return None

    def cells(self, rows: Integers, names: Sequence[str] | None = None) -> RowCells | None:
        """Intact rows all at once, where that is quicker than `record` for each."""
        return None

    def payloads(self, rows: Integers) -> list[bytes | None]:
        return [None] * len(rows)

    def stored_runs(self, rows: Integers) -> Iterator[memoryview] | None:
        """The file's own bytes of intact rows, where a copy of them is as good as writing them."""
        return None

    def frame(self, row: int) -> Frame:
        """A row as its table's container would write it again."""
        raise UnsupportedError("These rows are not records of a container.")

    def packed(self, rows: Integers) -> Iterator[bytes]:
        """Rows as a columnar table's `write` takes them."""
        return (self.frame(row).payload for row in rows.tolist())

    def edited(
        self, values: Mapping[int, Mapping[str, Value]], container: Container | None
    ) -> "Block":
        """A copy in which some intact rows have other values. Or raise UnsupportedError."""
        raise UnsupportedError("records of this format cannot be edited")


@dataclass(slots=True)
class IndexEntry(Event):
    """What the index keeps of one batch, in a form that can cross between processes."""

    number: int
    end: int
    count: int
    findings: Sequence[Finding]
    progress: float
    waypoints: bytes = b""


@dataclass(slots=True)
class ScanResult:
    """What a finished scan found, in a form that can be saved or cross between processes.

    `positions`, `first_rows` and `waypoints` are the index of a container. `parts` say which file
    each finding is about, where a table has several.
    """

    findings: Integers
    wordings: list[Wording]
    intact: int
    positions: "array[int]" = field(default_factory=lambda: array("q"))
    first_rows: "array[int]" = field(default_factory=lambda: array("q"))
    waypoints: "array[int]" = field(default_factory=lambda: array("q"))
    parts: list[int] = field(default_factory=list)


class Table:
    """The rows of a shard. This base has none: it stands for a file that is no dataset.

    `rows`, `intact` and `findings` grow until `done`, and may be read from any thread.
    """

    container: Container | None = None  # what frames its rows, and can write them again
    parts: Sequence["ArrayPart"] = ()  # the files of arrays that it is made of
    listed: RecordList | None = None  # where an array file's records are not its arrays' rows
    named_arrays: Mapping[str, Array] = {}  # that are then no features, but can be taken whole
    attributes: Mapping[str, Mapping[str, str]] = {}  # texts, by the path that they describe
    sidecar: Entry | None = None
    has_offsets = False  # whether its blocks know their `places`
    verifies_blocks = False  # whether reading a block verifies it; else only `index` does
    columnar = False  # whether a feature is read without the others, and without verifying them
    partition: Partition = ()  # the features that only its folders' names hold
    class_names: Mapping[str, Sequence[str]] = {}  # that the file itself declares
    divisible = False  # whether a range of blocks is read and verified without the others

    def __init__(self, findings: list[Finding]) -> None:
        self.rows = 0
        self.intact = 0
        self.done = False
        self.findings = FindingLog(findings)
        self.payload: Payload | None = None
        self.arrays: dict[str, Array] = {}
        self.on_entry: Report | None = None

    @property
    def progress(self) -> float:
        """How much of the shard is verified, from 0 to 1."""
        return float(self.done)

    @property
    def counted(self) -> bool:
        """Whether `rows` will grow no more."""
        return self.done

    @property
    def resumes(self) -> bool:
        """Whether its scan is native code, which can stop and go on from the same place."""
        return self.container is not None and self.container.releases_gil

    @property
    def scans_in_python(self) -> bool:
        return self.container is not None and not self.container.releases_gil

    @property
    def written_as(self) -> Literal["records", "list", "arrays"] | None:
        """What a copy in its own format is put together from, if it can have one."""
        if self.listed or self.parts:
            return "list" if self.listed else "arrays"
        return "records" if self.container or self.columnar else None

    @property
    def block_count(self) -> int:
        return 0

    def block_of(self, row: int) -> int:
        raise IndexError(row)

    def block_at(self, position: int) -> int:
        """The indexed block that covers a position of a container."""
        raise IndexError(position)

    def start_of(self, number: int) -> tuple[int, int]:
        """The position and the first row of an indexed block, or of the end after the last."""
        return 0, self.rows

    def read_from(self, position: int, first_row: int) -> Iterator[Block]:
        """Read on from a `start_of` that another process found."""
        return self.blocks(self.block_of(first_row)) if self.rows else iter(())

    def block(self, number: int) -> Block:
        """Read one block that is already indexed."""
        raise IndexError(number)

    def block_around(self, row: int) -> Block | None:
        """An indexed row with a few neighbours, if they can be read without their whole block."""
        return None

    def blocks(self, first: int = 0) -> Iterator[Block]:
        """Read on from a block to the end, extending the index wherever it is passed."""
        self.index()
        return map(self.block, range(first, self.block_count))

    def blocks_for(self, wanted: Callable[[str], bool]) -> Iterator[Block]:
        """All the rows, for a pass that reads only some features, so that more fit in a block."""
        return self.blocks()

    def index(self) -> None:
        """Verify whatever is not yet verified."""
        self.done = True

    def write(self, pieces: Iterable[bytes], partition: Partition, out: BinaryIO) -> None:
        """A columnar table writes a file like its own, of what blocks have `packed`."""
        raise UnsupportedError("These rows are not those of a file of columns.")

    def adopt(self, entry: IndexEntry) -> None:
        """Extend the index by what another process's table gave its `on_entry`."""

    def scanned(self) -> ScanResult:
        return ScanResult(self.findings.table(), self.findings.wordings, self.intact)

    def restore(self, scanned: ScanResult) -> None:
        """Take over the outcome of a scan of the same files."""
        self.done = True

    def findings_by_part(self) -> Iterator[tuple[int, FindingLog]]:
        """The findings to report, in logs that each come with the place of their file.

        One cause of all the damage stands in place of its symptoms.
        """
        if len(self.findings):
            causes = list(filter(self.findings.holds, CAUSES))
            yield 0, FindingLog(causes) if causes else self.findings

    def entry(self, row: int) -> Entry | None:
        """A row's own file, where each has one."""
        return None

    def file(self, part: int) -> Entry | None:
        """The file that a finding is about, where the shard's spec does not name it."""
        return None

    def rowless_parts(self) -> list[int]:
        """The files that give no record though they are not empty."""
        unread = not self.rows and any(one[0] != "empty" for one in self.findings.wordings)
        return [0] if unread else []

    def findings_again(self, fresh: "Table") -> FindingLog:
        """What a new table over the same files finds in the places where this one found faults."""
        fresh.index()
        return fresh.findings

    def faults_of(self, feature: str | None) -> list[tuple[int, Finding]]:
        """What spoils an array as a whole, with the place of its file."""
        return [
            (place, member.fault)
            for place, part in enumerate(self.parts)
            for member in part.members.values()
            if member.fault and feature in member.features
        ]

    def index_on_threads(self, threads: int) -> None:
        """Like `index`, on so many threads where the file allows it."""
        self.index()

    def problem_runs(self) -> tuple[Integers, Integers]:
        """The starts and stops of runs of damaged rows, in no order; they may overlap."""
        rows = self.findings.table()[:, 0]
        rows = rows[rows >= 0]
        return rows, rows + np.int64(1)
