"""The records on their way out. Every form of export takes them from here, and nowhere else."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from viewer.core.errors import ReadError
from viewer.core.formatting import counted, some_of
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, Pick, picks
from viewer.dataset.rows import ListedRows
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.storage.paths import name_of
from viewer.table.chunks import chunk_of
from viewer.table.marks.digests import places_of
from viewer.table.marks.editing import edited_block
from viewer.table.marks.mark import RecordMark, number_of
from viewer.table.marks.marked import Marked
from viewer.workers.events import Report, ignore


@dataclass(slots=True)
class Exported:
    """`notes` complete the summary. `remarks` say how the output differs from its source."""

    target: str
    records: int = 0
    damaged: int = 0
    faulty: int = 0
    undecoded: int = 0
    edited: int = 0
    rejected: int = 0  # left out
    images: int | None = None
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def losses(self) -> list[str]:
        sentences = []
        if self.damaged:
            sentences.append(f"Left out {counted(self.damaged, 'damaged record')}.")
        if self.faulty:
            sentences.append(f"Left out {counted(self.faulty, 'record')} with faulty content.")
        if self.undecoded:
            sentences.append(f"{counted(self.undecoded, 'record')} did not decode.")
        return [*sentences, *self.notes]

    @property
    def summary(self) -> str:
        what = counted(self.records, "record")
        if self.images is not None:
            what = f"{counted(self.images, 'image')} of {what}"
        asked = [f"Applied the edits of {counted(self.edited, 'record')}."] * bool(self.edited)
        asked += [f"Left out {counted(self.rejected, 'rejected record')}."] * bool(self.rejected)
        return " ".join([f"Wrote {what} to {self.target}.", *asked, *self.losses])


def keys_of(pick: Pick) -> Integers:
    block, rows = pick
    return rows + key_of(block.shard, block.first_row)


def faulty_keys(shards: Iterable[Shard]) -> Integers:
    """The records in which a deep check has found an error so far, ascending."""
    parts = [np.empty(0, np.int64)]
    for shard in shards:
        cells = shard.content_findings.table()
        is_error = np.array([one[1] == "error" for one in shard.content_findings.wordings], bool)
        rows = np.unique(cells[is_error[cells[:, 3]], 0])
        parts.append(rows[rows >= 0] + key_of(shard.number, 0))
    return np.concatenate(parts)


def unread_files(shards: Iterable[Shard]) -> str:
    """A sentence on the files that give no record though they are not empty, if there are any."""
    names = [
        name_of(shard.entry(part).path) for shard in shards for part in shard.table.rowless_parts()
    ]
    return f"No record can be read from {some_of(names)}." if names else ""


Counts = tuple[Exported, int, dict[str, None]]  # with the rejected ones written, and the splits


class Outgoing:
    """The chosen records that are intact and not among the ascending keys `faulty`.

    They take the `edits`. The `rejected` ones are left out if `dropping`, and else counted.
    """

    def __init__(
        self,
        dataset: ShardSet,
        outcome: Exported,
        faulty: Integers | None,
        edits: Marked | None = None,
        rejected: Integers | None = None,
        dropping: bool = False,
    ) -> None:
        self.dataset, self.outcome, self._edits = dataset, outcome, edits or Marked()
        self._rejected = np.empty(0, np.int64) if rejected is None else rejected
        self._dropping, self.rejected_written = dropping, 0
        self.splits: dict[str, None] = {}  # that gave records
        self._faulty = np.empty(0, np.int64) if faulty is None else faulty

    def picks(self, choice: Choice, report: Report = ignore) -> Iterator[Pick]:
        """What is written, in file order. The outcome counts it, and what is left out.

        A writer reads frames, columns and array members through these blocks alone, so a block
        that is exchanged here changes its records in every form of output.
        """
        for block, rows, damaged, faulty, rejected in self._sifted(choice, report):
            self.outcome.rejected += rejected * self._dropping
            self.rejected_written += rejected * (not self._dropping)
            self.outcome.records += len(rows)
            self.outcome.damaged += damaged
            self.outcome.faulty += faulty
            if len(rows):
                self.splits[self.dataset.shards[block.shard].spec.split] = None
                block, edited = self._edited((block, rows))
                self.outcome.edited += len(edited)
                yield block, rows

    def _edited(self, pick: Pick) -> tuple[Block, Integers]:
        """The block as it is to be written, and which of the picked rows differ in it."""
        block, rows = pick
        if not len(self._edits.edited):
            return block, rows[:0]
        first = key_of(block.shard, block.first_row)
        rows = rows[places_of(rows + first, self._edits.edited) >= 0]
        edits = {row: dict(self._edits.of(first + row).edits) for row in rows.tolist()}
        return edited_block(self.dataset, block, edits) if edits else block, rows

    def edited_schema(self) -> Schema:
        """An edit may make a list of what is a single value in every stored record."""
        schema = Schema()
        chosen = Choice(ListedRows(self._edits.edited))
        for block, rows in picks(self.dataset, chosen) if len(self._edits.edited) else ():
            block, rows = self._edited((block, block.intact_of(rows)))
            schema.add(chunk_of((block, rows), lambda _: True).features)
        return schema

    def count(self, choice: Choice, report: Report = ignore) -> int:
        """How many records `picks` will give. It reads them."""
        return sum(len(rows) for _, rows, *_ in self._sifted(choice, report))

    def portable(self, start: int, stop: int) -> Callable[[ShardSet], "Outgoing"]:
        """Makes its like on another machine, for a range of keys."""
        faulty, edited, rejected = (
            keys[slice(*keys.searchsorted([start, stop]))]
            for keys in (self._faulty, self._edits.edited, self._rejected)
        )
        marks = [RecordMark(edits=self._edits.of(key).edits) for key in edited.tolist()]
        return partial(_elsewhere, faulty, edited, marks, rejected, self._dropping)

    @property
    def counts(self) -> Counts:
        return self.outcome, self.rejected_written, self.splits

    def count_in(self, counts: Counts) -> None:
        """Add what a `portable` one has counted."""
        part, rejected_written, splits = counts
        for name in ("records", "damaged", "faulty", "edited", "rejected"):
            setattr(self.outcome, name, getattr(self.outcome, name) + getattr(part, name))
        self.rejected_written += rejected_written
        self.splits |= splits

    def _sifted(
        self, choice: Choice, report: Report
    ) -> Iterator[tuple[Block, Integers, int, int, int]]:
        for block, rows in picks(self.dataset, choice, report):
            intact = block.intact_of(rows)
            first = key_of(block.shard, block.first_row)
            faulty = self._faulty[slice(*self._faulty.searchsorted([first, first + block.count]))]
            kept = intact[~np.isin(intact, faulty - first)] if len(faulty) else intact
            rejected = places_of(kept + first, self._rejected) >= 0
            lost = len(rows) - len(intact), len(intact) - len(kept), int(np.count_nonzero(rejected))
            yield block, kept[~rejected] if self._dropping else kept, *lost
        self.require_readable(choice)

    def require_readable(self, choice: Choice) -> None:
        for shard in choice.shards_of(self.dataset):
            if shard.error:
                raise ReadError(f"Nothing was written, as a file could not be read. {shard.error}")


def _elsewhere(
    faulty: Integers,
    edited: Integers,
    marks: list[RecordMark],
    rejected: Integers,
    dropping: bool,
    dataset: ShardSet,
) -> Outgoing:
    """A mark's number holds in one process only."""
    edits = Marked(edited, np.array(list(map(number_of, marks)), np.int64))
    return Outgoing(dataset, Exported(""), faulty, edits, rejected, dropping)
