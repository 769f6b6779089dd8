"""Finds the few records that lack a feature, or have it in another type."""

from collections.abc import Mapping

import numpy as np

from viewer.core.plugins import traits
from viewer.core.values import Array, NumpyArray
from viewer.dataset.columns import type_name
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.tally import RARE, Odd, Tally

PRESENCE, PRESENT, MISSING = "presence", "present", "missing"
_TYPE = "type"
_FAILS_PARSERS = "A parser that expects it fails there: write the record again, or allow for it."


def look(rows: BlockRows, notes: Notes) -> None:
    if traits.IRREGULAR in rows.declared.traits:
        return
    for name, columns in rows.columns.items():
        notes.trait(rows.holding(name), Trait(name, PRESENCE, PRESENT))
        for column in columns:
            filled = column.rows[(np.diff(column.bounds) > 0) & rows.sound[column.rows]]
            notes.trait(filled, Trait(name, _TYPE, type_name(column)))
    for trait in notes.odd or ():
        if (trait.aspect, trait.value) == (PRESENCE, MISSING):
            notes.trait(np.flatnonzero(rows.sound & (rows.counts(trait.feature) < 0)), trait)


def look_at_arrays(arrays: Mapping[str, Array | NumpyArray], notes: Notes, row: int = 0) -> None:
    """For a file that is one record."""
    for name, array in arrays.items():
        kind = "bytes" if array.dtype.kind in "SUV" else array.dtype.name
        notes.trait(row, Trait(name, _TYPE, kind))


def odd(tally: Tally) -> Odd:
    records = tally.holders[None]
    for name, counts in tally.of(PRESENCE).items():
        if 0 < records - counts[PRESENT] < RARE * records:
            message = (
                f"{name} is missing, though {counts[PRESENT]:,} of {records:,} records have it: "
                f"its writer left it out. {_FAILS_PARSERS}"
            )
            yield Trait(name, PRESENCE, MISSING), Fault("schema", "warning", message, name)
    for name, counts in tally.of(_TYPE).items():
        usual, total = counts.most_common(1)[0][0], counts.total()
        for kind, count in counts.items():
            if kind != usual and count < RARE * total:
                message = (
                    f"{name} is {kind} here, but {usual} in {counts[usual]:,} of {total:,} "
                    f"records: its writer went by the value's own type. {_FAILS_PARSERS}"
                )
                yield Trait(name, _TYPE, kind), Fault("schema", "warning", message, name)
