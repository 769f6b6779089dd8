"""Many records at once, put together from their batch's columns and not decoded one by one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from viewer.core.batch import StoredOrder
from viewer.core.values import Column, Integers
from viewer.dataset.columns import Columns, Flat, bounds_of, items_of

_WORTH_A_COLUMN = 4  # values; fewer are decoded sooner than their column is built


@dataclass(slots=True)
class RowCells:
    """A cell is one feature of one row. They are numbered row by row, in stored order.

    Row i has the cells from `bounds[i]` to `bounds[i + 1]`. Only where it is `whole` are they all
    that it holds; any other row is left to its decoder. Each column comes with its feature's name
    and the numbers of its cells.
    """

    bounds: Integers
    whole: NDArray[np.bool_]
    columns: list[tuple[str, Column, Integers]]

    def features(self) -> Iterator[dict[str, Flat]]:
        """Each row's values, which are copies, so that none keeps its batch alive.

        They are made as they are taken: thousands at once would keep the garbage collector busy.
        """
        count = len(self.columns)
        column_of = np.full(self.bounds[-1], count)  # a cell that does not decode has none
        for place, (_, _, numbers) in enumerate(self.columns):
            column_of[numbers] = place
        decoded = column_of < count
        counts = np.diff(bounds_of(decoded)[self.bounds]).tolist()
        named = (zip(repeat(name), _values_of(column)) for name, column, _ in self.columns)
        pairs = map(next, np.fromiter(named, object, count)[column_of[decoded]].tolist())
        return map(dict, map(islice, repeat(pairs), counts))


def cells_of(columns: Columns, count: int, names: Sequence[str] | None = None) -> RowCells | None:
    """None if decoding is the only way, or the quicker. `names` choose and order features."""
    holders = columns.holders() if isinstance(columns, StoredOrder) else None
    if holders and names is not None:
        holders = _only(holders, names)
    if not holders or np.mean([len(rows) for rows, _ in holders.values()]) < _WORTH_A_COLUMN:
        return None
    rows, ranks = map(np.concatenate, zip(*holders.values(), strict=True))
    numbers = np.empty(len(rows), np.int64)
    numbers[np.argsort(rows * (ranks.max() + 1) + ranks, kind="stable")] = np.arange(len(rows))
    held, decoded = np.bincount(rows, minlength=count), np.zeros(count, np.int64)
    placed, start = [], 0
    for name, (having, _) in holders.items():
        own, start = numbers[start : start + len(having)], start + len(having)
        for column in columns[name]:
            decoded[column.rows] += 1
            in_all = len(column.rows) == len(having)
            placed.append((name, column, own if in_all else own[having.searchsorted(column.rows)]))
    # A row without cells may be empty, or may not decode at all.
    return RowCells(bounds_of(held), (held > 0) & (decoded == held), placed)


def _only(
    holders: Mapping[str, tuple[Integers, Integers]], names: Sequence[str]
) -> dict[str, tuple[Integers, Integers]]:
    having = {name: holders[name][0] for name in names if name in holders}
    return {
        name: (rows, np.full(len(rows), rank)) for rank, (name, rows) in enumerate(having.items())
    }


def common_count(column: Column) -> int:
    """How many values each row has, or 0 if they differ."""
    counts = np.diff(column.bounds)
    return int(counts[0]) if (counts == counts[0]).all() else 0


def _values_of(column: Column) -> Iterator[Flat]:
    if column.byte_bounds is None and (count := common_count(column)):
        return map(np.ndarray.copy, column.values.reshape(-1, count))
    spans = pairwise(column.bounds.tolist())
    if column.byte_bounds is None:
        return (column.values[start:end].copy() for start, end in spans)
    items = items_of(column)
    return (items[start:end] for start, end in spans)
