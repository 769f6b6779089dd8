"""What a container yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol, runtime_checkable

import numpy as np

from viewer.core.findings import Finding, RowFindings
from viewer.core.limits import MIB
from viewer.core.source import ByteSource
from viewer.core.values import Integers, Value

BATCH_BYTES = 1 * MIB
STRIPE_BYTES = 12 * MIB
_GATHERED_ROWS = 4096


@dataclass(slots=True)
class Frame:
    """One row of a container: a record, or a stretch of bytes that is none.

    It covers the positions from `offset` to `offset + size`. `fields` are features that the
    container names itself; without them the payload is decoded. A finding marks it as damaged.
    """

    offset: int
    size: int
    payload: bytes = b""
    fields: Mapping[str, Value] | None = None
    finding: Finding | None = None


@dataclass(slots=True)
class Batch:
    """Consecutive rows, as arrays, so that no Python object is made for a row nobody asks for.

    Row i has the payload `data[starts[i]:starts[i] + lengths[i]]` and covers the positions from
    `offsets[i]` to `offsets[i] + sizes[i]`. The next batch starts at position `end`. A finding
    with a `row` marks that row as damaged; one without is about the file.
    """

    data: memoryview
    starts: Integers
    lengths: Integers
    offsets: Integers
    sizes: Integers
    end: int
    findings: Sequence[Finding] = ()
    fields: Sequence[Mapping[str, Value] | None] | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def payload(self, row: int) -> bytes:
        start = int(self.starts[row])
        return bytes(self.data[start : start + int(self.lengths[row])])

    @classmethod
    def gather(cls, frames: Iterable[Frame]) -> Iterator["Batch"]:
        """Group consecutive frames into batches: the simple way to write `Container.scan`."""
        group: list[Frame] = []
        held = 0
        for frame in frames:
            group.append(frame)
            held += max(frame.size, len(frame.payload))
            if held >= BATCH_BYTES or len(group) == _GATHERED_ROWS:
                yield batch_of(group)
                group, held = [], 0
        if group:
            yield batch_of(group)


def stripe_end(position: int) -> int:
    return position - position % STRIPE_BYTES + STRIPE_BYTES


class Striped(ABC):
    """A container whose rows start in the same stripe as their batch.

    Scans that began at different records then meet at each stripe's first row, so that several
    threads can share one file.
    """

    @abstractmethod
    def likely_start(self, source: ByteSource, start: int, stop: int) -> int:
        """Where the first row from `start` on seems to begin; `stop` or more if none does."""

    @abstractmethod
    def skim(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        """Like `scan`, but a batch's `data` is overwritten by the next that this thread skims."""


class StoredOrder(ABC):
    """Columns from which whole records can be put together again, in place of decoding them."""

    @abstractmethod
    def holders(self) -> Mapping[str, tuple[Integers, Integers]] | None:
        """For each feature, the rows that have it, and numbers that sort it among a row's others.

        A row is listed even if its value does not decode. None unless every value is a flat list,
        which its column holds just as `decode` gives it.
        """


@dataclass(frozen=True, slots=True)
class Restored:
    """The outcome of a search for what a damaged frame held: no `payload` if nothing matched.

    `chance` is how likely that search is to match by coincidence. `bit` is the one flipped back,
    counted from the frame's start; without it, dropped bytes were put back.
    """

    payload: bytes | None
    chance: float
    bit: int | None = None


class Restorer(ABC):
    """A container whose checksums can prove what a damaged frame held."""

    @abstractmethod
    def restore(self, frame: bytes) -> Restored | None:
        """None if its damage is of no kind worth a search."""


class PayloadEditor(ABC):
    """A payload plugin that can change a feature, and leave all other bytes as they are."""

    @abstractmethod
    def edited(self, payload: bytes, feature: str, value: Value) -> bytes:
        """`value` is a flat list in the feature's type. Raises UnsupportedError with the reason."""


@runtime_checkable
class FrameEditor(Protocol):
    """The same, of a container that names the features itself."""

    def edited_frame(self, frame: Frame, feature: str, value: Value) -> Frame:
        """The new frame keeps the old one's positions."""


def damaged_rows(findings: Sequence[Finding]) -> Integers:
    """The rows that a batch's findings mark, ascending."""
    if isinstance(findings, RowFindings):
        return findings.rows
    if not findings:
        return np.empty(0, np.int64)
    return np.array(sorted({one.row for one in findings if one.row is not None}), np.int64)


def batch_of(frames: list[Frame]) -> Batch:
    lengths = [len(frame.payload) for frame in frames]
    named = any(frame.fields is not None for frame in frames)
    return Batch(
        data=memoryview(b"".join(frame.payload for frame in frames)),
        starts=np.array([0, *accumulate(lengths[:-1])], np.int64),
        lengths=np.array(lengths, np.int64),
        offsets=np.array([frame.offset for frame in frames], np.int64),
        sizes=np.array([frame.size for frame in frames], np.int64),
        end=frames[-1].offset + frames[-1].size,
        findings=[
            replace(frame.finding, row=row, offset=frame.offset, length=frame.size)
            for row, frame in enumerate(frames)
            if frame.finding
        ],
        fields=[frame.fields for frame in frames] if named else None,
    )
