"""What the rest of the program sees of an opened shard, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from viewer.core.contracts import Payload
from viewer.core.findings import Finding
from viewer.core.values import Array, Integers
from viewer.dataset.columns import Columns
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record import StoredRecord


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

    def records(self) -> Iterator[StoredRecord]:
        return map(self.record, range(self.count))


class Table:
    """The rows of a shard. This base has none: it stands for a file that is no dataset.

    `rows`, `intact` and `findings` grow until `done`, and may be read from any thread.
    """

    def __init__(self, findings: list[Finding]) -> None:
        self.rows = 0
        self.intact = 0
        self.done = False
        self.findings = FindingLog(findings)
        self.payload: Payload | None = None
        self.arrays: dict[str, Array] = {}

    @property
    def progress(self) -> float:
        """How much of the shard is verified, from 0 to 1."""
        return float(self.done)

    @property
    def block_count(self) -> int:
        return 0

    def block_of(self, row: int) -> int:
        raise IndexError(row)

    def block(self, number: int) -> Block:
        """Read one block that is already indexed."""
        raise IndexError(number)

    def blocks(self, first: int = 0) -> Iterator[Block]:
        """Read on from a block to the end, extending the index wherever it is passed."""
        self.index()
        return map(self.block, range(first, self.block_count))

    def index(self) -> None:
        """Verify whatever is not yet verified."""
        self.done = True

    def problem_runs(self) -> tuple[Integers, Integers]:
        """The starts and stops of runs of damaged rows, in no order; they may overlap."""
        rows = self.findings.table()[:, 0]
        rows = rows[rows >= 0]
        return rows, rows + np.int64(1)
