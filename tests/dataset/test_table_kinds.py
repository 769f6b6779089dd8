"""A table that is neither a container's nor an array file's needs no case of its own."""

import json

import numpy as np
import pytest

from viewer.api import Dataset
from viewer.core.errors import UsageError
from viewer.core.values import Column
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.row_set import EVERYTHING, picks
from viewer.dataset.tables.base import Block, Table
from viewer.dataset.work_units import work_units
from viewer.tasks.export.json_lines import RowPrinter
from viewer.tasks.export.records import write_records


class RowGroup(Block):
    nbytes = 0

    def __init__(self, number):
        self.shard, self.first_row, self.count = 0, 10 * number, 10

    def record(self, row):
        number = self.first_row + row
        return StoredRecord(key_of(0, number), None, 8, [], features={"n": np.array([number])})

    def columns(self):
        return {"n": [Column(np.arange(10), np.arange(11), np.arange(10) + self.first_row)]}

    def damaged(self):
        return np.empty(0, np.int64)

    def payload_sizes(self):
        return np.full(10, 8)


class RowGroups(Table):
    block_count = 3
    divisible = True

    def __init__(self):
        super().__init__([])
        self.rows = self.intact = 30

    def block_of(self, row):
        return row // 10

    def start_of(self, number):
        return 0, 10 * number

    def block(self, number):
        return RowGroup(number)


def test_columns_by_row_group_are_read_filtered_printed_and_divided(tmp_path):
    (tmp_path / "a").write_bytes(bytes(300))
    shards = ShardSet([tmp_path / "a"])
    shards.shards[0].table = RowGroups()
    dataset = Dataset(shards)
    assert len(dataset) == 30 and dataset[17]["n"].tolist() == [17]
    assert [record.number for record in dataset.where("n % 10 = 4")] == [4, 14, 24]
    chosen = list(picks(shards, EVERYTHING))
    lines = b"".join(RowPrinter().lines(shards, chosen[2])).splitlines()
    assert json.loads(lines[0])["features"] == {"n": [20]}
    assert [unit.first_row for unit in work_units(shards.shards[0], 100)] == [0, 10, 20]
    with pytest.raises(UsageError, match="no format that can be written"):
        write_records(shards, chosen, tmp_path / "b")
