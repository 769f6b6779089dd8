"""Holds class numbers against their label map, and against what a float32 can count."""

import numpy as np

from viewer.content.annotations.boxes import read_boxes
from viewer.content.sidecars.tfds_features import FEATURES_NAME
from viewer.core.plugins import traits
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes
from viewer.tasks.check.rules.boxes import sources_of

_EXACT_FLOAT32 = 1 << 24  # the number after it rounds to it
_ROUNDED = (
    f"of {_EXACT_FLOAT32:,} or more. RecordIO stores it as float32, which rounds such numbers, so"
)


def look(rows: BlockRows, notes: Notes) -> None:
    for name, columns in rows.columns.items():
        spec = rows.declared.specs.get(name)
        for column in columns if spec and spec.role == "label" and spec.classes else ():
            assert spec
            message = (
                f"{name} has a class outside its label map: {FEATURES_NAME} declares "
                f"{spec.classes:,} classes, from 0. Mend the label, or the number of classes."
            )
            if column.values.dtype.kind == "i":  # -1 is TFDS's mark for no label
                wrong = (column.values < -1) | (column.values >= spec.classes)
                _note(rows, column, wrong, Fault("annotation", "error", message, name), notes)
    for name, count in rows.declared.class_counts.items():
        message = (
            f"{name} has a class without a name: the file declares {count:,} classes, from 0. "
            "Mend the label, or the list of classes."
        )
        for column in rows.columns.get(name, ()):
            if column.values.dtype.kind == "i":  # -1 is Hugging Face's mark for no label too
                wrong = (column.values < -1) | (column.values >= count)
                _note(rows, column, wrong, Fault("annotation", "error", message, name), notes)
    if traits.MXNET_LABEL in rows.declared.traits:
        _look_for_rounding(rows, notes)
    beside = None if rows.declared.specs else rows.declared.classes
    if beside is not None or rows.declared.picked:
        _hold_against_maps(rows, beside, notes)


def _note(rows: BlockRows, column: Column, wrong: NumpyArray, fault: Fault, notes: Notes) -> None:
    found, items = rows.locate(column, np.flatnonzero(wrong))
    notes.add(found, fault, items)


def _look_for_rounding(rows: BlockRows, notes: Notes) -> None:
    """A record without an image holds a range of records, as InsightFace writes them."""
    for column in rows.columns.get("label", ()):
        large = np.isfinite(column.values) & (np.abs(column.values) >= _EXACT_FLOAT32)
        pictured = np.repeat(rows.counts("image")[column.rows] > 0, np.diff(column.bounds))
        for wrong, message in (
            (
                pictured,
                f"label is a number {_ROUNDED} classes may have merged. Number them from 0.",
            ),
            (
                ~pictured,
                f"label is a range with an end {_ROUNDED} it may be off. Split the file.",
            ),
        ):
            _note(
                rows, column, large & wrong, Fault("annotation", "warning", message, "label"), notes
            )


def _hold_against_maps(rows: BlockRows, beside: Integers | None, notes: Notes) -> None:
    """Beside boxes a map is theirs. A warning, since only a folder or a guess ties it to them."""
    picked, sources = rows.declared.picked, sources_of(rows)
    of_boxes = [name for source in sources for name in source.labels]
    labels = of_boxes or [name for name in rows.columns if Role.LABEL in role_of(name)]
    for name in dict.fromkeys([*labels, *(name for name in picked if name in rows.columns)]):
        ids = picked.get(name, picked.get("", beside))
        if ids is None or not len(ids):
            continue
        which = "label map beside the data" if ids is beside else "label file that you picked"
        message = (
            f"{name} has a class that the {which} lacks (its ids run from "
            f"{ids.min():,} to {ids.max():,}): it counts from another number, or a name was not "
            "found when the record was written. Mend the label, or the map."
        )
        fault = Fault("annotation", "warning", message, name)
        if sources and name == "label" and traits.MXNET_LABEL in rows.declared.traits:
            for row in rows.holding(name).tolist():
                classes = read_boxes(rows.features(row), sources[0]).classes
                if classes is not None and (wrong := ~np.isin(classes, ids)).any():
                    notes.add(row, fault, int(wrong.argmax()))
            continue
        for column in rows.columns[name]:
            values, counts = column.values, np.diff(column.bounds)
            if column.byte_bounds is None and values.dtype.kind in "iuf":
                # A list that belongs to no boxes may be of flags, tokens or pixels.
                single = np.repeat((name in of_boxes) | (counts == 1), counts)
                whole = (values >= 0) & (values == np.floor(values))
                _note(rows, column, single & whole & ~np.isin(values, ids), fault, notes)
