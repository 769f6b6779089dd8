"""The marks of a dataset at one moment. It never changes and reads nothing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.table.marks.digests import places_of
from viewer.table.marks.mark import REJECTED, RecordMark, mark_numbered


def _none() -> Integers:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Marked:
    """Ascending `keys`, with the `numbers` of their marks. `lost` counts by the shard's name.

    `unsought` counts, by path, those of shards that have left and may have become this dataset.
    """

    keys: Integers = field(default_factory=_none)
    numbers: Integers = field(default_factory=_none)
    lost: dict[str, int] = field(default_factory=dict)
    unsought: dict[str, int] = field(default_factory=dict)

    def numbers_at(self, keys: Integers) -> Integers:
        places = places_of(keys, self.keys)
        return np.where(places < 0, 0, self.numbers[places]) if len(self.keys) else keys * 0

    def of(self, key: int) -> RecordMark:
        place = int(self.keys.searchsorted(key))
        there = place < len(self.keys) and self.keys[place] == key
        return mark_numbered(int(self.numbers[place]) if there else 0)

    @cached_property
    def tally(self) -> dict[int, int]:
        """How many records have each mark, by its number."""
        counts = np.bincount(self.numbers)
        return {number: int(counts[number]) for number in np.flatnonzero(counts).tolist()}

    def keys_where(self, test: Callable[[RecordMark], object]) -> Integers:
        passing = [number for number in self.tally if test(mark_numbered(number))]
        return self.keys[np.isin(self.numbers, passing)]

    def count_where(self, test: Callable[[RecordMark], object]) -> int:
        return sum(count for number, count in self.tally.items() if test(mark_numbered(number)))

    @cached_property
    def rejected(self) -> Integers:
        return self.keys_where(lambda mark: REJECTED in mark.tags)

    @cached_property
    def edited(self) -> Integers:
        return self.keys_where(lambda mark: mark.edits)

    @cached_property
    def tags(self) -> dict[str, int]:
        """How many records have each, by name."""
        counts = Counter[str]()
        for number, count in self.tally.items():
            counts.update(dict.fromkeys(mark_numbered(number).tags, count))
        return dict(sorted(counts.items()))

    @property
    def lost_note(self) -> str:
        return (
            f"Lost the marks of {_records_of(self.lost)}: changed, gone, or not to be told from "
            "an identical one. They return if the records do."
        )

    @property
    def unsought_note(self) -> str:
        return (
            f"There are marks on {_records_of(self.unsought)}, which moved or changed. "
            "Finding out whether they are here means reading this whole dataset."
        )

    @property
    def notes(self) -> list[str]:
        notes = [self.lost_note] if self.lost else []
        if self.unsought:
            notes.append(f"{self.unsought_note} `recordscope mark --find-moved` does that.")
        return notes


def _records_of(counts: dict[str, int]) -> str:
    first, *others = counts
    where = first + (f" and {counted(len(others), 'other file')}" if others else "")
    return f"{counted(sum(counts.values()), 'record')} of {where}"
