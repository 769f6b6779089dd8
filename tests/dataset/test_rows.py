import random

import numpy as np
import pytest

from viewer.dataset import rows as rows_module
from viewer.dataset.rows import KeySet, ListedRows, RunRows, merged_runs
from viewer.ui.browser.health_strip import marked_bins
from viewer.ui.session.selection import Selection


def random_runs(chance):
    starts = [chance.randrange(200) for _ in range(chance.randrange(8))]
    return starts, [start + chance.randrange(30) for start in starts]


def spelled_out(runs):
    return sorted({key for start, stop in zip(*runs, strict=True) for key in range(start, stop)})


@pytest.mark.parametrize("seed", range(60))
def test_each_kind_of_rows_agrees_with_a_plain_list(seed, monkeypatch):
    monkeypatch.setattr(rows_module, "_PAGE", 16)
    chance = random.Random(seed)
    runs, marked = random_runs(chance), merged_runs(*random_runs(chance))
    keys = spelled_out(runs)
    shuffled = chance.sample(keys, len(keys))
    appended, bits = ListedRows(), KeySet()
    for start in range(0, len(keys), 7):
        appended.append(shuffled[start : start + 7])
        bits.add(np.array(shuffled[start : start + 7]))
    ascending = [(rows, keys) for rows in (RunRows(*runs), ListedRows(keys), bits)]
    for rows, plain in (*ascending, (appended, shuffled)):
        assert rows.keys(0, 1000).tolist() == plain
        for key in range(0, 240, 3):
            assert rows.position(key) == (plain.index(key) if key in plain else None)
            assert rows.first_from(key) == next((one for one in keys if one >= key), None)
            assert rows.between(key, key + 20).tolist() == [k for k in keys if 0 <= k - key < 20]
        hit = [place for place, key in enumerate(plain) if key in spelled_out(marked)]
        assert spelled_out(rows.positions(marked)) == hit
        if len(plain) > 9:
            taken = rows.take([range(1, 4), range(6, len(plain))])
            assert taken.keys(0, 1000).tolist() == plain[1:4] + plain[6:]


def test_a_selection_agrees_with_a_set():
    chance, selection, plain = random.Random(1), Selection(), set()
    for _ in range(300):
        position = chance.randrange(20)
        selection.toggle(position)
        plain ^= {position}
        assert {one for one in range(20) if one in selection} == plain
        assert len(selection) == len(plain)


@pytest.mark.parametrize("bad", [0, 1, 33_333_333, 99_999_999])
def test_one_record_in_a_hundred_million_gets_one_mark(bad):
    runs = np.array([bad]), np.array([bad + 1])
    assert marked_bins(runs, RunRows([0], [10**8]), 200) == [bad * 200 // 10**8]
