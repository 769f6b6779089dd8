"""Looks for NaN and infinity, in plain lists and in tensors inside bytes."""

from collections.abc import Iterator

import numpy as np

from viewer.content.arrays.memory import chunks
from viewer.content.detect import nested
from viewer.content.detect.recognise import Context, recognise
from viewer.content.model import ARRAY
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.plugins.record_list import RecordList
from viewer.core.values import Array, Column, Steps, Value
from viewer.dataset.tables.base import Block
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import NO_ITEM, Fault, Notes

_NOT_FINITE = (
    "holds NaN or infinity, which spreads through training: a division by zero, an overflow, or "
    "a mark for a missing value. Mend or mask it, unless it is meant."
)


def look(rows: BlockRows, notes: Notes) -> None:
    for name, columns in rows.columns.items():
        spec = rows.declared.specs.get(name)
        for column in columns:
            if column.values.dtype.kind in "fc":
                _look_at_floats(rows, name, column, notes)
        notes.add(list(_tensors_not_finite(rows, name, spec)), _fault(name))


def look_piecewise(block: Block, names: list[str], notes: Notes) -> None:
    """For rows of arrays that are too large to load."""
    for row, record in enumerate(block.records()):
        for name, value in record.readable(names)[0].items():
            notes.holders[name] += 1
            if not _is_finite(value):
                notes.add(row, _fault(name))


def look_at_listed(block: Block, listed: RecordList, notes: Notes) -> None:
    """A record with a key is named by it."""
    floats = {one.feature for one in listed.holdings() if one.dtype.kind in "fc"}
    for row in block.intact_of(np.arange(block.count)).tolist():
        number = block.first_row + row
        for name, value in block.record(row).readable(sorted(floats))[0].items():
            notes.holders[name] += 1
            try:
                steps = value if isinstance(value, Steps) else [value]
                if not all(isinstance(one, list) or _is_finite(one) for one in steps):
                    subject = listed.name_of(number) if listed.key else name
                    notes.add(row, Fault("value", "warning", f"{subject} {_NOT_FINITE}", name))
            except DecodeError:
                continue  # a bad chunk, with checksums ignored


def _fault(name: str) -> Fault:
    return Fault("value", "warning", f"{name} {_NOT_FINITE}", name)


def _is_finite(value: Value) -> bool:
    pieces = chunks(value) if isinstance(value, Array) else [np.asarray(value)]
    return all(np.isfinite(piece).all() for piece in pieces)


def _look_at_floats(rows: BlockRows, name: str, column: Column, notes: Notes) -> None:
    """The item is a step where features.json gives the width of one."""
    places = np.flatnonzero(~np.isfinite(column.values))
    if len(places):
        # Only the first of each row is kept, and a row may have millions.
        firsts = np.unique(np.searchsorted(places, column.bounds[:-1]))
        found, items = rows.locate(column, places[firsts[firsts < len(places)]])
        spec = rows.declared.specs.get(name)
        stepped = spec and spec.depth and spec.width
        notes.add(found, _fault(name), items // spec.width if spec and stepped else NO_ITEM)


def _tensors_not_finite(rows: BlockRows, name: str, spec: FeatureSpec | None) -> Iterator[int]:
    """Only where the dtype is stated. Raw bytes that are guessed to be floats may be integers."""
    first = next((bytes(data) for *_, data in rows.blobs(name) if data), None)
    if first is None:
        return
    if not (
        (spec and spec.role == "tensor" and "float" in spec.dtype)
        or nested.is_tensor(first)
        or nested.array_format(first)
    ):
        return
    for row in rows.holding(name).tolist():
        siblings = rows.features(row) if spec else {}
        content = recognise(rows.value(name, row), Context(name, siblings, spec))
        try:
            arrays = (content.item(number).array for number in range(content.item_count))
            if content.kind == ARRAY and not all(
                _is_finite(array) for array in arrays if array.dtype.kind in "fc"
            ):
                yield row
        except (DecodeError, UnsupportedError):
            continue  # the record decodes; what a value in it means is for its reader to say
