"""Looks for NaN and infinity, in plain lists and in tensors inside bytes."""

from collections.abc import Iterator, Sequence

import numpy as np

from viewer.content.arrays.memory import chunks
from viewer.content.detect import nested
from viewer.content.detect.recognise import Context, recognise
from viewer.content.model import ARRAY
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.values import Array, Column, Integers, Value
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Wording

_NOT_FINITE = (
    "holds NaN or infinity, which spreads through training: a division by zero, an overflow, or "
    "a mark for a missing value. Mend or mask it, unless it is meant."
)


def not_finite_wording(name: str) -> Wording:
    return "value", "warning", f"{name} {_NOT_FINITE}", name


def is_finite(value: Value) -> bool:
    pieces = chunks(value) if isinstance(value, Array) else [np.asarray(value)]
    return all(np.isfinite(piece).all() for piece in pieces)


def rows_not_finite(columns: Sequence[Column]) -> Integers:
    found = [np.empty(0, np.int64)]
    for column in columns:
        if column.values.dtype.kind in "fc":
            places = np.flatnonzero(~np.isfinite(column.values))
            found.append(column.rows[np.searchsorted(column.bounds, places, "right") - 1])
    return np.unique(np.concatenate(found))


def tensors_not_finite(rows: BlockRows, name: str, spec: FeatureSpec | None) -> Iterator[int]:
    """Only where the dtype is stated. Raw bytes that are guessed to be floats may be integers."""
    first = next((bytes(data) for _, data in rows.blobs(name) if data), None)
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
                is_finite(array) for array in arrays if array.dtype.kind in "fc"
            ):
                yield row
        except (DecodeError, UnsupportedError):
            continue  # the record decodes; what a value in it means is for its reader to say
