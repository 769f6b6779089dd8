"""A table's columns, whatever file they came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Array, Column, Integers, NumpyArray
from viewer.dataset.columns import bounds_of, column_of, flatten


class KeyUnclear(UsageError):
    """The user must choose which of a table's `columns` goes with which of the `features`."""

    columns: Sequence[str] = ()
    features: Sequence[str] = ()
    ambiguous = False  # several columns have the names of features


@dataclass(slots=True)
class JoinedFile:
    """A text file leaves its `texts` untyped where they may be the key, which is typed later."""

    rows: int
    columns: dict[str, Column | Array]
    texts: dict[str, Column] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    positional: bool = False


def single_values(rows: Integers, items: NumpyArray | list[bytes]) -> Column:
    return column_of(rows, np.arange(len(rows) + 1), items)


def text_column(rows: Integers, texts: Sequence[str]) -> Column:
    return single_values(rows, [text.encode(errors="backslashreplace") for text in texts])


def column_of_cells(rows: Integers, cells: list[Any]) -> Column:
    """Numbers, text, bytes or flat lists of one of these. Anything else becomes JSON text."""
    kinds = set(map(type, cells))
    if kinds and all(issubclass(kind, np.ndarray) for kind in kinds):
        if not any(one.dtype.hasobject or np.ma.is_masked(one) for one in cells):
            bounds = bounds_of(map(len, cells))
            return Column(rows, bounds, np.asarray(np.concatenate(cells)), levels=(bounds,))
        cells, kinds = [one.tolist() for one in cells], {list}
    if kinds == {list}:
        bounds = bounds_of(map(len, cells))
        if (items := _alike([item for cell in cells for item in cell])) is not None:
            return replace(column_of(rows, bounds, items), levels=(bounds,))
    elif (items := _alike(cells)) is not None:
        return single_values(rows, items)
    return text_column(rows, list(map(_as_text, cells)))


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | dict | bool | int | float):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def _alike(items: list[Any]) -> NumpyArray | list[bytes] | None:
    kinds = set(map(type, items))
    if kinds <= {str}:
        return [item.encode(errors="backslashreplace") for item in items]
    if kinds <= {bytes, bytearray}:
        return list(map(bytes, items))
    if kinds != {bool} and not kinds <= {int, float}:
        return None
    try:
        return np.array(items, float if float in kinds else kinds.pop())
    except OverflowError:
        return None


def _spans(starts: Integers, counts: Integers) -> tuple[Integers, Integers]:
    bounds = bounds_of(counts)
    return bounds, np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])


def fetched(source: Column | Array, wanted: Integers) -> Column:
    """Row i of the result is the source's row `wanted[i]`, or is missing where that is -1."""
    if isinstance(source, Array):
        return _from_array(source, wanted)
    places = np.searchsorted(source.rows, wanted)
    rows = np.flatnonzero(places < len(source.rows))
    rows = rows[source.rows[places[rows]] == wanted[rows]]
    places = places[rows]
    starts = source.bounds[places]
    bounds, items = _spans(starts, source.bounds[places + 1] - starts)
    byte_bounds = None
    if (ends := source.byte_bounds) is not None:
        byte_bounds, items = _spans(ends[items], ends[items + 1] - ends[items])
    return Column(rows, bounds, source.values[items], byte_bounds, (bounds,) * len(source.levels))


def _from_array(array: Array, wanted: Integers) -> Column:
    rows = np.flatnonzero((wanted >= 0) & (wanted < array.shape[0]))
    places, parts = wanted[rows], [np.empty((0, *array.shape[1:]), array.dtype)]
    for near in np.split(places, np.flatnonzero(np.diff(places) > 64) + 1) if len(rows) else ():
        values = array[int(near[0]) : int(near[-1]) + 1]
        parts.append(values if len(values) == len(near) else values[near - near[0]])
    values = parts[1] if len(parts) == 2 else np.concatenate(parts)
    bounds = np.arange(len(rows) + 1) * (array.size // max(array.shape[0], 1))
    return column_of(rows, bounds, flatten(values))
