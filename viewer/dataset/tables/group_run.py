"""Small row groups as one block, so that what a read costs a call is spread thin."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from viewer.core.values import Column, Integers, LazyColumns
from viewer.dataset.columns import Columns, join_columns, type_name
from viewer.dataset.record import StoredRecord
from viewer.dataset.tables.base import Block


class GroupRun(Block):
    """`read` gives a feature of all the blocks, or None if each must give its own."""

    def __init__(
        self, blocks: Sequence[Block], names: dict[str, None], read: Callable[[str], Column | None]
    ) -> None:
        self.shard, self.first_row = blocks[0].shard, blocks[0].first_row
        self.count = sum(block.count for block in blocks)
        self._blocks = [(block.first_row - self.first_row, block) for block in blocks]
        self._names, self._read = names, read

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for _, block in self._blocks)

    def record(self, row: int) -> StoredRecord:
        first, block = next(one for one in reversed(self._blocks) if one[0] <= row)
        return block.record(row - first)

    def columns(self) -> Columns:
        return LazyColumns(self._names, self._columns)

    def _columns(self, name: str) -> Sequence[Column]:
        if (whole := self._read(name)) is not None:
            return [whole]
        alike = defaultdict(list)
        for first, block in self._blocks:
            for column in block.columns()[name]:
                alike[type_name(column)].append((first, column))
        return list(map(join_columns, alike.values()))

    def damaged(self) -> Integers:
        return np.concatenate([block.damaged() + first for first, block in self._blocks])

    def payload_sizes(self) -> Integers:
        return np.concatenate([block.payload_sizes() for _, block in self._blocks])
