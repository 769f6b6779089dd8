"""Inspects the records of one work unit. It runs in a worker, perhaps on another machine.

To check another kind of value, write a module in `rules` and name it in `RULES`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from viewer.core.errors import RecordscopeError
from viewer.core.limits import MIB
from viewer.core.values import Array
from viewer.dataset.columns import columns_from_rows
from viewer.dataset.roles import Role, role_of
from viewer.dataset.tables.base import Block
from viewer.dataset.tables.file_table import FileTable
from viewer.dataset.tables.sample_files import SampleBlock
from viewer.dataset.work_units import WorkUnit
from viewer.tasks.check.block_rows import BlockRows, Declared
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.rules import (
    boxes,
    classes,
    contents,
    declared_lengths,
    decoding,
    features,
    inner_values,
    media,
    non_finite,
    pictures,
    samples,
    tokens,
    usual_lengths,
)
from viewer.tasks.check.tally import Odd, Tally

_LOADED_ROW_BYTES = 8 * MIB


class Rule(NamedTuple):
    """`look` notes the faults and traits of a block; `odd` says which traits were faults.

    A rule with `odd` also takes a second look at the blocks that have those traits. With `arrays`
    it also gets the floats and byte strings of array files.
    """

    look: Callable[[BlockRows, Notes], None]
    odd: Callable[[Tally], Odd] | None = None
    arrays: bool = False


RULES = (
    Rule(features.look, features.odd),
    Rule(non_finite.look, arrays=True),
    Rule(contents.look, contents.odd, arrays=True),
    Rule(pictures.look, arrays=True),
    Rule(media.look, media.odd, arrays=True),  # after the contents, whose faults it replaces
    Rule(boxes.look, boxes.odd),  # after the pictures, whose sizes it needs
    Rule(inner_values.look, inner_values.odd),
    Rule(classes.look),
    Rule(tokens.look, arrays=True),
    Rule(declared_lengths.look),
    Rule(usual_lengths.look, usual_lengths.odd),
    Rule(samples.look, samples.odd),
)


@dataclass(frozen=True, slots=True)
class Inspection:
    """With `odd`, a second look: find only the rows that have those traits."""

    unit: WorkUnit
    declared: Declared
    takers: tuple[Callable[[BlockRows], Any], ...] = ()
    odd: Mapping[Trait, Fault] | None = None


def inspect(task: Inspection) -> Notes | str:
    """The notes, or why the unit could not be read."""
    notes, seen = Notes(odd=task.odd), 0
    try:
        table = task.unit.table()
        arrays = bool(table.parts or table.listed) or task.unit.spec.whole
        for block in task.unit.blocks():
            seen, notes.block = seen + block.count, block
            rows = (_array_rows if arrays else _record_rows)(block, task, notes)
            _count_holders(rows, notes)
            for rule in RULES:
                if (rule.arrays or not arrays) and (rule.odd or notes.first_look):
                    rule.look(rows, notes)
            notes.taken += [(number, take(rows)) for number, take in enumerate(task.takers)]
    except RecordscopeError as error:
        return str(error)
    if seen != task.unit.rows:
        return "The file changed after it was indexed. Check it again."
    if isinstance(table := task.unit.table(), FileTable):
        notes.lost = table.lost()
    notes.odd = notes.block = None
    return notes


def _count_holders(rows: BlockRows, notes: Notes) -> None:
    notes.holders[None] += int(rows.sound.sum())
    for name, columns in rows.columns.items():
        for column in columns:
            filled = (np.diff(column.bounds) > 0) & rows.sound[column.rows]
            notes.holders[name] += int(np.count_nonzero(filled))


def _record_rows(block: Block, task: Inspection, notes: Notes) -> BlockRows:
    rows = BlockRows(block, dict(block.columns()), task.declared)
    rows.decoders = task.unit.options.feature_payloads()
    decoding.look(rows, notes)
    return rows


def _sample_rows(block: SampleBlock, task: Inspection, notes: Notes) -> BlockRows:
    records = list(block.records())
    for row, record in enumerate(records):
        values = record.readable()[0] if record.intact else {}
        arrays = {name: one for name, one in values.items() if isinstance(one, np.ndarray | Array)}
        features.look_at_arrays(arrays, notes, row)
    columns = columns_from_rows(enumerate(records))
    return BlockRows(block, dict(columns), task.declared)


def _array_rows(block: Block, task: Inspection, notes: Notes) -> BlockRows:
    """Only floats, byte strings and tokens are read: nothing can be wrong with the rest."""
    if listed := task.unit.table().listed:
        non_finite.look_at_listed(block, listed, notes)
        columns = block.columns()
        strings = {one.feature for one in listed.holdings() if one.dtype.kind in "SUV"}
        wanted = [one for one in columns if one in strings or Role.TOKENS in role_of(one)]
        return BlockRows(block, {one: columns[one] for one in wanted}, task.declared)
    if isinstance(block, SampleBlock):
        return _sample_rows(block, task, notes)
    arrays = task.unit.table().arrays
    if task.unit.spec.whole and not len(block.damaged()):  # a file a record: types may differ
        features.look_at_arrays(arrays, notes)
    if block.payload_sizes().max() > _LOADED_ROW_BYTES:
        floats = [name for name, array in arrays.items() if array.dtype.kind in "fc"]
        non_finite.look_piecewise(block, floats, notes)
        tokens.look_piecewise(block, task.declared, notes)
        return BlockRows(block, {}, task.declared)
    columns = block.columns()
    named = columns.keys() - arrays.keys() | set(task.declared.token_features)
    read = {
        one: columns[one] for one in columns if one in named or arrays[one].dtype.kind in "fcSO"
    }
    return BlockRows(block, read, task.declared)
