import random

import numpy as np
import pytest

from tests.support import write_tfrecord
from viewer.dataset.dataset import ShardSet
from viewer.dataset.work_units import work_units


def shard_of(path):
    dataset = ShardSet([path])
    dataset.index()
    return dataset.shards[0]


def rows_of(unit):
    rows = [record.row for block in unit.blocks() for record in block.records()]
    assert len(rows) == unit.rows
    return rows


@pytest.mark.parametrize(
    ("compression", "split", "several"),
    [(None, False, True), ("gzip", False, False), ("gzip", True, True)],
)
def test_units_cover_each_row_once(tmp_path, compression, split, several):
    payloads = [random.Random(0).randbytes(50_000)] * 120
    shard = shard_of(write_tfrecord(tmp_path / "a", payloads, compression, damaged=[50]))
    units = list(work_units(shard, 1 << 20, split))
    assert (len(units) > 1) == several
    assert [row for unit in units for row in rows_of(unit)] == list(range(120))


def test_a_plain_array_is_split_too(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", np.zeros((7, 1 << 20), np.uint8))
    monkeypatch.chdir(tmp_path)
    units = list(work_units(shard_of("a.npy"), 1))
    monkeypatch.chdir("/")
    assert list(map(rows_of, units)) == [[0, 1], [2, 3], [4, 5], [6]]
