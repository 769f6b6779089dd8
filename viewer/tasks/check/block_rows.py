"""The decoded values of a block, by column and by row."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from viewer.core.values import Column, Integers, LazyFeatures, Value
from viewer.dataset.tables.base import Block


class BlockRows:
    """`sound` marks the rows whose frame is whole and that decode."""

    def __init__(self, block: Block, columns: Mapping[str, Sequence[Column]]) -> None:
        self.block, self.columns = block, columns
        self.sound = np.ones(block.count, bool)
        self.sound[block.damaged()] = False
        self._places: dict[str, dict[int, tuple[Column, int]]] = {}

    def holding(self, name: str) -> Integers:
        """The sound rows that have a feature, with or without values."""
        rows = np.concatenate(
            [np.empty(0, np.int64), *(c.rows for c in self.columns.get(name, ()))]
        )
        return np.sort(rows[self.sound[rows]])

    def value(self, name: str, row: int) -> Value:
        """A row's values, flat. A feature that it lacks has none."""
        place = self._places_of(name).get(row)
        if place is None:
            return []
        column, index = place
        start, stop = column.bounds[index : index + 2].tolist()
        if column.byte_bounds is None:
            return column.values[start:stop]
        ends = column.byte_bounds[start : stop + 1].tolist()
        return [column.values[begin:end].tobytes() for begin, end in pairwise(ends)]

    def has(self, name: str, row: int) -> bool:
        return row in self._places_of(name)

    def count(self, name: str, row: int) -> int:
        place = self._places_of(name).get(row)
        return int(place[0].bounds[place[1] + 1] - place[0].bounds[place[1]]) if place else 0

    def features(self, row: int) -> Mapping[str, Value]:
        """A row with every feature of the block."""
        return LazyFeatures({name: partial(self.value, name, row) for name in self.columns})

    def blobs(self, name: str) -> Iterator[tuple[int, memoryview]]:
        """Each bytes value of a feature in the sound rows, with its row."""
        for column in self.columns[name]:
            if column.byte_bounds is not None:
                rows, data = np.repeat(column.rows, np.diff(column.bounds)), column.values.data
                kept = np.flatnonzero(self.sound[rows])
                parts = (rows[kept], column.byte_bounds[kept], column.byte_bounds[kept + 1])
                for row, start, end in zip(*(part.tolist() for part in parts), strict=True):
                    yield row, data[start:end]

    def _places_of(self, name: str) -> dict[int, tuple[Column, int]]:
        if name not in self._places:
            self._places[name] = {
                row: (column, index)
                for column in self.columns.get(name, ())
                for index, row in enumerate(column.rows.tolist())
            }
        return self._places[name]
