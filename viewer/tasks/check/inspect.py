"""Inspects the records of one work unit. It runs in a worker, perhaps on another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core import traits
from viewer.core.contracts import title_of
from viewer.core.errors import RecordscopeError
from viewer.core.limits import MIB
from viewer.dataset.columns import type_name
from viewer.dataset.tables.base import Block
from viewer.dataset.work_units import WorkUnit
from viewer.storage.local import close_idle_files
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import MISSING, PRESENCE, PRESENT, TYPE, Notes, Trait, Wording
from viewer.tasks.check.rules.boxes import check_boxes
from viewer.tasks.check.rules.non_finite import (
    is_finite,
    not_finite_wording,
    rows_not_finite,
    tensors_not_finite,
)
from viewer.tasks.check.rules.pictures import check_pictures

_LOADED_ROW_BYTES = 8 * MIB


@dataclass(frozen=True, slots=True)
class Inspection:
    """With `odd`, a second look: find only the rows that have those traits."""

    unit: WorkUnit
    specs: Mapping[str, FeatureSpec] = field(default_factory=dict)
    odd: Mapping[Trait, Wording] | None = None


def inspect(task: Inspection) -> Notes | str:
    """The notes, or why the unit could not be read."""
    notes, seen = Notes(odd=task.odd), 0
    try:
        table = task.unit.table()
        for block in task.unit.blocks():
            seen += block.count
            (_inspect_arrays if table.parts else _inspect_records)(block, task, notes)
    except RecordscopeError as error:
        return str(error)
    finally:
        close_idle_files()  # a cluster's worker outlives the check
    if seen != task.unit.rows:
        return "The file changed after it was indexed. Check it again."
    notes.odd = None
    return notes


def _inspect_records(block: Block, task: Inspection, notes: Notes) -> None:
    rows, payload = BlockRows(block, dict(block.columns())), task.unit.table().payload
    _decode_doubtful(rows, notes)
    if not traits.has(payload, traits.IRREGULAR):
        _note_schema(rows, notes)
    for name, columns in rows.columns.items():
        spoiled = rows_not_finite(columns)
        in_bytes = list(tensors_not_finite(rows, name, task.specs.get(name)))
        for found in (spoiled[rows.sound[spoiled]], in_bytes):
            notes.add(block, found, not_finite_wording(name))
    sizes = check_pictures(rows, task.specs, notes)
    check_boxes(rows, task.specs, traits.has(payload, traits.MXNET_LABEL), sizes, notes)


def _decode_doubtful(rows: BlockRows, notes: Notes) -> None:
    """Columns leave out what does not decode, so a row that is in all of them needs no more."""
    held = np.zeros(rows.block.count, np.int64)
    for columns in rows.columns.values():
        for column in columns:
            held[column.rows] += 1
    for row in np.flatnonzero(rows.sound & (held < max(len(rows.columns), 1))).tolist():
        record = rows.block.record(row)
        if record.error:
            feature, what, reason = None, "it", record.error
        elif reasons := record.readable([n for n in record if not rows.has(n, row)])[1]:
            feature, reason = next(iter(reasons.items()))
            what = f"its feature {feature}"
        else:
            continue
        rows.sound[row] = False
        kind = f" as {title_of(record.decoder)}" if record.decoder else ""
        message = (
            f"This record is well framed, but {what} does not decode{kind} like its neighbours "
            f"({reason}): it was spoiled before it was written, or is of another kind. Write it "
            "again, or drop it."
        )
        notes.add(rows.block, row, ("payload", "error", message, feature))


def _note_schema(rows: BlockRows, notes: Notes) -> None:
    block, sound = rows.block, np.flatnonzero(rows.sound)
    notes.records += len(sound)
    for name, columns in rows.columns.items():
        notes.trait(block, rows.holding(name), Trait(name, PRESENCE, PRESENT))
        for column in columns:
            filled = column.rows[(np.diff(column.bounds) > 0) & rows.sound[column.rows]]
            notes.trait(block, filled, Trait(name, TYPE, type_name(column)))
    for trait in notes.odd or ():
        if trait.value == MISSING:
            notes.trait(block, np.setdiff1d(sound, rows.holding(trait.feature)), trait)


def _inspect_arrays(block: Block, task: Inspection, notes: Notes) -> None:
    """Only floats and byte strings are read: nothing can be wrong with the rest."""
    arrays = task.unit.table().arrays
    if task.unit.spec.whole and not len(block.damaged()):  # a file a record: types may differ
        for name, array in arrays.items():
            kind = "bytes" if array.dtype.kind in "SUV" else array.dtype.name
            notes.trait(block, np.zeros(1, np.int64), Trait(name, TYPE, kind))
    floats = [name for name, array in arrays.items() if array.dtype.kind in "fc"]
    if block.payload_sizes().max() > _LOADED_ROW_BYTES:
        for row, record in enumerate(block.records()):
            for name, value in record.readable(floats)[0].items():
                if not is_finite(value):
                    notes.add(block, row, not_finite_wording(name))
        return
    columns = block.columns()
    for name in floats:
        notes.add(block, rows_not_finite(columns.get(name, ())), not_finite_wording(name))
    ragged = {name: columns[name] for name in columns if name not in arrays}  # Python objects
    for name, held in ragged.items():
        notes.add(block, rows_not_finite(held), not_finite_wording(name))
    strings = {
        name: held for name, held in ragged.items() if held and held[0].byte_bounds is not None
    }
    strings |= {
        name: columns[name] for name in columns if name in arrays and arrays[name].dtype.kind == "S"
    }
    check_pictures(BlockRows(block, strings), task.specs, notes)
