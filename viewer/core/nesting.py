"""A column of one row as the nested lists that it stands for."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from viewer.core.values import Column, Integers, NumpyArray, Steps, Value


def flat_bounds(levels: Sequence[Integers]) -> Integers:
    """Where the values of each outermost list start and end."""
    bounds = levels[0]
    for level in levels[1:]:
        bounds = level[bounds]
    return bounds


def flat_items(column: Column) -> NumpyArray | list[bytes]:
    if column.byte_bounds is None:
        return column.values
    data = column.values.data
    return [data[start:end].tobytes() for start, end in pairwise(column.byte_bounds.tolist())]


def nested(column: Column, items: Any, outer: Callable[[list[Any]], Any] = list) -> Any:
    """`items` has one for each value. Each list of lists goes through `outer`."""
    for depth, level in enumerate(reversed(column.levels)):
        parts = [items[start:end] for start, end in pairwise(level.tolist())]
        items = list(map(outer, parts)) if depth else parts
    return items[0] if column.levels else items


def row_value(name: str, column: Column) -> Value:
    """Lists of lists are steps. A null is NaN among numbers, and empty among bytes."""
    items = flat_items(column)
    if column.valid is not None and isinstance(items, np.ndarray):
        items = np.where(column.valid, items, np.nan)
    value: Value = nested(column, items, lambda steps: Steps(name, steps))
    return value
