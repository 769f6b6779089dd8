"""What a deep check learns from one unit, in a form that crosses between processes cheaply."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewer.core.findings import RowFindings
from viewer.core.values import Integers
from viewer.dataset.tables.base import Block

Wording = tuple[str, str, str, str | None]
PRESENCE, TYPE, CONTENT, SCALE = "presence", "type", "content", "scale"
PRESENT, MISSING = "present", "missing"
IMAGE, OTHER = "image", "other"
FRACTIONS, PIXELS = "fractions", "pixels"


class Trait(NamedTuple):
    """Something true of a feature in a record, that is a fault only if it is unusual."""

    feature: str
    aspect: str
    value: str


@dataclass(slots=True)
class Notes:
    """`places` hold, for each wording, lines of row, offset and length; -1 stands for none.

    With `odd` these are the notes of a second look, which keeps only the rows with those traits.
    """

    odd: Mapping[Trait, Wording] | None = None
    records: int = 0
    traits: Counter[Trait] = field(default_factory=Counter)
    places: dict[Wording, list[Integers]] = field(default_factory=dict)

    def trait(self, block: Block, rows: Integers | list[int], trait: Trait) -> None:
        if self.odd is None and len(rows):
            self.traits[trait] += len(rows)
        elif self.odd and trait in self.odd:
            self.add(block, rows, self.odd[trait], second_look=True)

    def add(
        self, block: Block, rows: ArrayLike, wording: Wording, second_look: bool = False
    ) -> None:
        """Note a finding in each of these rows of a block."""
        rows = np.atleast_1d(np.asarray(rows, np.int64))
        if len(rows) and second_look == (self.odd is not None):
            cells = np.full((len(rows), 3), -1, np.int64)
            cells[:, 0] = block.first_row + rows
            if places := block.places():
                cells[:, 1], cells[:, 2] = places[0][rows], places[1][rows]
            self.places.setdefault(wording, []).append(cells)

    def merged_places(self) -> dict[Wording, Integers]:
        """A line a row: a row with many bad frames is one finding."""
        joined = {wording: np.concatenate(parts) for wording, parts in self.places.items()}
        return {
            wording: cells[np.unique(cells[:, 0], return_index=True)[1]]
            for wording, cells in joined.items()
        }


def findings_at(places: Mapping[Wording, Integers]) -> RowFindings:
    """In the order of their rows, for a FindingLog."""
    wordings = [(*wording, None) for wording, cells in places.items() for _ in range(len(cells))]
    cells = np.concatenate([np.empty((0, 3), np.int64), *places.values()])
    order = np.argsort(cells[:, 0], kind="stable")
    rows, offsets, lengths = cells[order].T
    return RowFindings(rows, offsets, lengths, [wordings[place] for place in order.tolist()])
