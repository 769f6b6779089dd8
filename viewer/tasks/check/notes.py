"""What a deep check learns from one unit, in a form that crosses between processes cheaply."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewer.core.values import Integers
from viewer.dataset.tables.base import Block

NO_ITEM = -1


class Fault(NamedTuple):
    """What is wrong. The message leaves out what differs by record, so that repeats fold."""

    kind: str
    severity: str
    message: str
    feature: str | None


class Trait(NamedTuple):
    """Something true of a feature in a record, that is a fault only if it is unusual."""

    feature: str
    aspect: str
    value: str


Places = dict[Fault, Integers]
"""For each fault, lines of row, offset, length and item; -1 stands for none."""


@dataclass(slots=True)
class Notes:
    """Rows are those of `block`, the one being looked at.

    With `odd` these are the notes of a second look, which keeps only the rows with those traits.
    `holders` counts the sound rows with a value of each feature, and under None all of them.
    `taken` is what each collector took from each block, by the collector's number.
    """

    odd: Mapping[Trait, Fault] | None = None
    block: Block | None = None
    holders: Counter[str | None] = field(default_factory=Counter)
    traits: Counter[Trait] = field(default_factory=Counter)
    taken: list[tuple[int, Any]] = field(default_factory=list)
    lost: list[tuple[int, str]] = field(default_factory=list)  # files of a listing, and why
    _places: dict[Fault, list[Integers]] = field(default_factory=dict)

    @property
    def first_look(self) -> bool:
        return self.odd is None

    def add(self, rows: ArrayLike, fault: Fault, items: ArrayLike = NO_ITEM) -> None:
        """Note a fault that is plain from the row alone."""
        if self.first_look:
            self._place(rows, fault, items)

    def trait(self, rows: ArrayLike, trait: Trait, items: ArrayLike = NO_ITEM) -> None:
        if self.odd is None:
            if count := np.size(rows):
                self.traits[trait] += count
        elif trait in self.odd:
            self._place(rows, self.odd[trait], items)

    def _place(self, rows: ArrayLike, fault: Fault, items: ArrayLike) -> None:
        if np.size(rows):
            assert self.block
            self._places.setdefault(fault, []).append(cells_of(self.block, rows, items))

    def places(self) -> Places:
        """A line a row: a row with many bad frames is one finding, at the first of them."""
        joined = {fault: np.concatenate(parts) for fault, parts in self._places.items()}
        return {
            fault: cells[np.unique(cells[:, 0], return_index=True)[1]]
            for fault, cells in joined.items()
        }


def cells_of(block: Block, rows: ArrayLike, items: ArrayLike = NO_ITEM) -> Integers:
    """Rows of a block as lines of `Places`."""
    rows = np.atleast_1d(np.asarray(rows, np.int64))
    cells = np.full((len(rows), 4), -1, np.int64)
    cells[:, 0], cells[:, 3] = block.first_row + rows, items
    if places := block.places():
        cells[:, 1], cells[:, 2] = places[0][rows], places[1][rows]
    return cells
