"""Finds records whose lengths break a pattern that nothing declares, but the others keep."""

from collections import Counter

import numpy as np

from viewer.content.detect.raw_shapes import filled_shape, sibling_shapes
from viewer.core.plugins import traits
from viewer.core.values import Steps
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.tally import Odd, Tally

_SIZE, _WIDTH, _STEPS = "size", "step width", "step count"
_KEPT, _BROKEN = "kept", "broken"
_FEW = 0.1
_SHORTEST = 16  # shorter lists are seldom what a shape beside them describes
_SAMPLED = 3
_MESSAGES = {
    _SIZE: "The length of {} does not fit the size or shape stored beside it",
    _WIDTH: "A step of {} is of another length than its other steps",
    _STEPS: "{} has another number of steps than the lists beside it",
}


def look(rows: BlockRows, notes: Notes) -> None:
    if rows.declared.specs:
        return
    for name in rows.columns.keys() - rows.pictures.keys():
        _hold_against_siblings(rows, name, notes)
    if traits.FEATURE_LISTS in rows.declared.traits:
        _compare_steps(rows, notes)


def odd(tally: Tally) -> Odd:
    for aspect, start in _MESSAGES.items():
        for name, counts in tally.of(aspect).items():
            if 0 < counts[_BROKEN] <= _FEW * counts.total():
                message = (
                    f"{start.format(name)}, unlike in {counts[_KEPT]:,} of {counts.total():,} "
                    "records. A reader that expects the usual fails there: write the record again."
                )
                yield Trait(name, aspect, _BROKEN), Fault("shape", "warning", message, name)


def _hold_against_siblings(rows: BlockRows, name: str, notes: Notes) -> None:
    for column in rows.columns[name]:
        raw, lengths = column.byte_bounds is not None, np.diff(column.bounds)
        if column.byte_bounds is not None:
            lengths = np.diff(column.byte_bounds[column.bounds]) * (lengths == 1)
        long = (lengths >= _SHORTEST) & rows.sound[column.rows]
        held, lengths = column.rows[long].tolist(), lengths[long].tolist()
        # Most features are not what the sizes describe, and a few rows show that.
        for place, (row, length) in enumerate(zip(held, lengths, strict=True)):
            fits = _fits(rows, name, row, length, raw)
            if fits is None:
                break
            notes.trait(row, Trait(name, _SIZE, _KEPT if fits else _BROKEN))
            kept = notes.traits[Trait(name, _SIZE, _KEPT)]
            if notes.first_look and not kept and place >= 4 * _SAMPLED:
                notes.trait(held[place + 1 :], Trait(name, _SIZE, _BROKEN))
                break


def _fits(rows: BlockRows, name: str, row: int, length: int, raw: bool) -> bool | None:
    """None without sizes beside it."""
    fits = None
    for shape, _ in sibling_shapes(rows.features(row), name):
        sizes = (1, 2, 4, 8) if raw else (1,)
        fits = any(not length % size and filled_shape(shape, length // size) for size in sizes)
        if fits:
            break
    return fits


def _step_lengths(rows: BlockRows, name: str, row: int) -> list[int] | None:
    value = rows.block.record(row).get(name)
    return (
        [len(step) for step in value if isinstance(step, list | np.ndarray)]
        if isinstance(value, Steps)
        else None
    )


def _compare_steps(rows: BlockRows, notes: Notes) -> None:
    """Columns keep no steps, and decoding is slow: a few rows give the width of the rest."""
    steps = {}
    for name in sorted(rows.columns):
        counts = rows.counts(name)
        held = np.flatnonzero(counts > 0)
        sample: Counter[int] = Counter()
        for row in held[:_SAMPLED].tolist():
            if (lengths := _step_lengths(rows, name, row)) is None:
                break
            sample.update(lengths)
        if sample:
            width, times = sample.most_common(1)[0]
            if width and times >= 0.75 * sample.total():
                steps[name] = np.where(
                    counts < 0, -1, np.where(counts % width, -2, counts // width)
                )
            else:
                notes.trait(held if notes.first_look else [], Trait(name, _WIDTH, _BROKEN))
    if not steps:
        return
    table = np.column_stack(list(steps.values()))
    plain = ((table == table.max(axis=1)[:, None]) | (table == -1)).all(axis=1) & (table != -2).all(
        axis=1
    )
    for name, counts in steps.items():
        for aspect in (_WIDTH, _STEPS):
            notes.trait(np.flatnonzero(plain & (counts >= 0)), Trait(name, aspect, _KEPT))
    for row in np.flatnonzero(~plain).tolist():
        _compare_exactly(rows, [name for name in steps if rows.has(name, row)], row, notes)


def _compare_exactly(rows: BlockRows, names: list[str], row: int, notes: Notes) -> None:
    record = rows.block.record(row)
    lists = {name: value for name in names if isinstance(value := record[name], Steps)}
    counts = Counter(map(len, lists.values()))
    for name, value in lists.items():
        usual = max(counts, key=lambda count: (counts[count], count))
        state = _KEPT if len(value) == usual else _BROKEN
        notes.trait(row, Trait(name, _STEPS, state), min(len(value), usual))
        widths = np.array([len(step) for step in value if isinstance(step, list | np.ndarray)], int)
        others = np.flatnonzero(widths != np.bincount(widths, minlength=1).argmax())
        notes.trait(
            row, Trait(name, _WIDTH, _BROKEN if len(others) else _KEPT), min(others, default=0)
        )
