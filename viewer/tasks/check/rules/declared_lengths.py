"""Holds the lengths of lists against features.json, and against the steps beside them."""

from collections import defaultdict
from collections.abc import Mapping
from math import prod

import numpy as np

from viewer.content.arrays.ragged import lengths_name, row_lengths
from viewer.content.detect.declared import encoded_tensor, shape_text, stored_shapes
from viewer.content.detect.raw_shapes import DTYPES
from viewer.content.sidecars.tfds_features import FEATURES_NAME, FLAT_VALUES, FeatureSpec
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.values import Integers
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import NO_ITEM, Fault, Notes

_MEND = "Write the record again, or drop it."
_UNKNOWN = -1


def look(rows: BlockRows, notes: Notes) -> None:
    specs = rows.declared.specs
    sequences: dict[str, dict[str, Integers]] = defaultdict(dict)
    for name in sorted(rows.columns.keys() & specs.keys()):
        spec = specs[name]
        if spec.encoding in ("bytes", "zlib") and spec.dtype in DTYPES:
            _decode_tensors(rows, name, spec, notes)
        items = _item_counts(rows, name, spec, notes)
        if name.endswith(FLAT_VALUES):
            items = _outer_counts(rows, name, items, notes)
        if spec.depth:
            sequences[spec.sequence][name] = items
    for steps in sequences.values():
        _compare_steps(steps, specs, notes)


def _misfit(name: str, spec: FeatureSpec) -> Fault:
    each = " for each step" if spec.depth else ""
    message = (
        f"The length of {name} does not fit its shape in {FEATURES_NAME}, "
        f"{shape_text(spec.shape)}{each}, so TFDS cannot read it. {_MEND}"
    )
    return Fault("shape", "error", message, name)


def _width(rows: BlockRows, name: str, spec: FeatureSpec) -> tuple[int, bool]:
    """A number that the stored values of an item are a multiple of, and if they are just that."""
    filled = [column for column in rows.columns[name] if column.bounds[-1]]
    if spec.encoding != "none" or spec.role == "text":
        return 1, True
    if spec.role in ("image", "mask"):
        return 1, len(spec.shape) == 3  # a video has a string a frame
    if spec.dtype != "string" and any(column.byte_bounds is not None for column in filled):
        return 1, False
    known = prod(size for size in spec.shape if size > 0)
    return min(known, 1 << 62), bool(spec.width) and spec.role != "audio"


def _item_counts(rows: BlockRows, name: str, spec: FeatureSpec, notes: Notes) -> Integers:
    """How many items each row has, if that is known. Notes the rows with a part of one."""
    counts, (width, exact) = rows.counts(name), _width(rows, name, spec)
    there = counts > 0 if spec.optional else counts >= 0
    wrong = there & (counts != width if exact and not spec.depth else counts % width > 0)
    if spec.role == "box":  # the rule for boxes words it
        wrong, there = wrong & (counts % 4 == 0), there & ~wrong
    notes.add(np.flatnonzero(wrong), _misfit(name, spec))
    return np.where(there & ~wrong & exact, counts // width, _UNKNOWN)


def _decode_tensors(rows: BlockRows, name: str, spec: FeatureSpec, notes: Notes) -> None:
    for row in rows.holding(name).tolist():
        strings = rows.value(name, row)
        if not isinstance(strings, list) or not strings:
            continue
        shapes = stored_shapes(name, rows.features(row), len(strings))
        if not shapes and spec.shape.count(-1) > 1:
            continue
        for item, data in enumerate(strings):
            try:
                encoded_tensor(data, spec, shapes[item] if shapes else spec.shape)
            except DecodeError as error:
                fault = _misfit(name, spec)
                if "zlib" in str(error):
                    fault = Fault(
                        "payload", "error", f"{name} does not decode. {error} {_MEND}", name
                    )
                notes.add(row, fault, item if spec.depth else NO_ITEM)
            except UnsupportedError as error:
                message = f"{name} was not checked. {error}"
                notes.add(row, Fault("unsupported", "warning", message, name))


def _outer_counts(rows: BlockRows, name: str, items: Integers, notes: Notes) -> Integers:
    """The steps of a ragged feature. Notes the rows whose levels do not add up."""
    steps = rows.counts(lengths_name(name, 0))
    message = (
        f"The row lengths of {name} do not add up to its values, so TFDS cannot read it. {_MEND}"
    )
    for row in np.flatnonzero(steps >= 0).tolist():
        levels = row_lengths(rows.features(row), name)
        if not levels or items[row] not in (_UNKNOWN, levels[-1].sum()):
            notes.add(row, Fault("shape", "error", message, name))
            steps[row] = _UNKNOWN
    return steps


def _compare_steps(
    steps: dict[str, Integers], specs: Mapping[str, FeatureSpec], notes: Notes
) -> None:
    """The commonest count in a row is taken to be the right one; of equals, that of the boxes."""
    boxed = [name for name in steps if specs[name].role == "box"]
    names = [*boxed, *(name for name in steps if name not in boxed)]
    table, fixed = np.column_stack([steps[name] for name in names]), specs[names[0]].length
    usual = np.full(len(table), fixed) if fixed > 0 else table.max(axis=1)
    uneven = ((table != usual[:, None]) & (table != _UNKNOWN)).any(axis=1)
    for row in np.flatnonzero(uneven).tolist():
        counts = table[row].tolist()
        known = [count for count in counts if count != _UNKNOWN]
        right = fixed if fixed > 0 else max(known, key=known.count)
        for name, count in zip(names, counts, strict=True):
            if count not in (right, _UNKNOWN):
                beside = f"{FEATURES_NAME} declares" if fixed > 0 else "the features beside it"
                message = (
                    f"{name} has {'more' if count > right else 'fewer'} steps than {beside}: one "
                    f"was added to or dropped from this list only, so they do not line up. {_MEND}"
                )
                fault = Fault("annotation" if boxed else "shape", "error", message, name)
                notes.add(row, fault, min(count, right))
