"""Several arrays as one value: stacked if alike, padded if ragged, else one at a time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from viewer.content.arrays.memory import MemoryArray, shape_label
from viewer.content.model import ARRAY, Content, Item, array_content
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_ELEMENTS
from viewer.core.values import Array, NumpyArray

T = TypeVar("T")
_STACKED_ELEMENTS = MAX_ELEMENTS >> 3


def stacked_content(arrays: Sequence[NumpyArray], origin: str = "") -> Content:
    """The first axis of the result is steps."""
    filled = [one for one in arrays if one.size] or arrays
    first = filled[0]
    if all(one.dtype == first.dtype for one in filled):
        if all(one.shape == first.shape for one in arrays):
            return array_content(np.stack(arrays), origin, stepped=True)
        lengths = np.array([one.size for one in arrays], np.int64)
        if all(one.ndim == 1 for one in filled) and len(arrays) * lengths.max() < _STACKED_ELEMENTS:
            padded = np.zeros((len(arrays), lengths.max()), first.dtype)
            padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(filled)
            return array_content(padded, origin, stepped=True, lengths=lengths)
    return _one_at_a_time(len(arrays), arrays.__getitem__, first, origin)


def decoded_content(
    strings: Sequence[T], decode: Callable[[T], Array | NumpyArray], origin: str = ""
) -> Content:
    """An array from each string. Together they may be too large, and then each waits its turn."""
    first = decode(strings[0])
    if len(strings) == 1:
        return array_content(first, origin)
    arrays, total = [], 0
    if first.size * len(strings) <= _STACKED_ELEMENTS:
        for data in strings:
            check_cancelled()
            try:
                one = decode(data)
            except DecodeError:
                break  # it is named when its turn comes
            if (total := total + one.size) > _STACKED_ELEMENTS:
                break
            arrays.append(np.asarray(one))
        else:
            return stacked_content(arrays, origin)
    return _one_at_a_time(len(strings), lambda number: decode(strings[number]), first, origin)


def _one_at_a_time(
    count: int, get: Callable[[int], Array | NumpyArray], first: Array | NumpyArray, origin: str
) -> Content:
    def load(number: int, fit: int | None) -> Item:
        values = get(number)
        return Item(values if isinstance(values, Array) else MemoryArray(values))

    label = f"{count:,} × {shape_label(first.dtype, first.shape)} {origin}".strip()
    return Content(ARRAY, label, None, count, load, stepped=True)
