"""Filters and orders give the answer of the settled types, whatever a pass starts from."""

import json
import random
import threading

import numpy as np
import pytest

from tests.support import example, field, recordscope, write_tfrecord
from viewer.core.app_dirs import cache_folder
from viewer.core.cancel import Cancelled, CancelToken
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, picks
from viewer.dataset.rows import KeySet
from viewer.table import shard_pass
from viewer.table.sql_columns import sql_names
from viewer.tasks.query import engine, sorted_lines
from viewer.tasks.query.search import search
from viewer.tasks.query.select import select
from viewer.tasks.query.updates import Doubt, Matches, Restart

PADDING = bytes(range(128, 256)) * 160  # 20 kB, so that a few records fill a batch


def long_file(tmp_path, last, usual=lambda n: {"label": n % 4}, **options):
    records = [example({**usual(n), "padding": PADDING}) for n in range(120)] + [example(last)]
    write_tfrecord(path := tmp_path / "long.tfrecord", records, **options)
    assert len(list(ShardSet([path]).blocks())) > 2
    return path


def numbers(*arguments, status=0):
    result = recordscope("cat", *arguments, "--feature", "label")
    assert result.status == status, result.err
    return [row["record"] for row in result.rows]


def updates_of(path, where, order=None):
    updates = []
    search(ShardSet([path]), where, order, report=updates.append)
    return updates


def test_a_list_in_the_last_record_restarts_the_query(tmp_path):
    path = long_file(tmp_path, {"label": [3, 1]})
    kinds = [type(one) for one in updates_of(path, "label IS NOT NULL")]
    assert kinds.count(Restart) == 1 and Matches in kinds[: kinds.index(Restart)]
    assert numbers(path, "--where", "list_contains(label, 3)") == [*range(3, 120, 4), 120]
    result = recordscope("cat", path, "--where", "label = 3")
    assert (result.status, result.out) == (2, "")
    assert '"label" is a list' in result.err


def test_a_feature_of_the_last_record_is_a_column(tmp_path):
    path = long_file(tmp_path, {"late": "x", "label": 9})
    assert any(isinstance(one, Doubt) for one in updates_of(path, "late = 'x'"))
    assert numbers(path, "--where", "late = 'x'") == [120]
    assert numbers(path, "--order-by", "late", "--records", "118:") == [120, 118, 119]


def test_late_bytes_make_text_a_blob_even_under_a_limit(tmp_path):
    path = long_file(tmp_path, {"name": b"\xff"}, lambda n: {"name": "cat"})
    assert recordscope("sql", "SELECT typeof(name) t FROM records LIMIT 1", path).rows == [
        {"t": "BLOB"}
    ]


def test_a_late_name_in_another_case_renames_both(tmp_path):
    path = long_file(tmp_path, {"Label": 1, "label": 2})
    assert numbers(path, "--where", '"Label~1" = 1 AND "label~2" = 2') == [120]
    result = recordscope("cat", path, "--where", "label = 1")
    assert result.status == 2 and 'Did you mean "Label~1" or "label~2"?' in result.err


def test_mixed_types_are_reported_and_stand_apart(tmp_path):
    path = long_file(tmp_path, {"label": "cat"})
    result = recordscope("cat", path, "--where", "label = 3")
    assert result.status == 2
    assert "int64 in 120 records and text in 1 record" in result.err
    assert numbers(path, "--where", "label.text IS NOT NULL") == [120]
    assert numbers(path, "--where", "label.int64 = 3", "--records", "0:8") == [3, 7]


def test_an_empty_list_of_another_kind_is_no_mixed_type(tmp_path):
    records = [example({"label": 1, "v": [1, 2]}), example({"label": None, "v": None}), b""]
    write_tfrecord(path := tmp_path / "a.tfrecord", records)
    assert recordscope("sql", "SELECT label, v FROM records", path).rows == [
        {"label": 1, "v": [1, 2]},
        {"label": None, "v": []},
        {"label": None, "v": None},
    ]


def test_one_pass_reads_only_the_named_columns(tmp_path, monkeypatch):
    path, read = long_file(tmp_path, {"label": 3}), []
    chunk_of = shard_pass.chunk_of
    monkeypatch.setattr(shard_pass, "chunk_of", lambda *a: read.append(chunk_of(*a)) or read[-1])
    with select(ShardSet([path]), "SELECT count(*) FROM records WHERE label = 3") as answer:
        assert list(answer.rows) == [(31,)]
    assert {name for chunk in read for name in chunk.features} == {"label"}
    assert sum(map(len, read[1:])) == 121  # after a look at the first batch


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_damaged_records_never_end_a_query(tmp_path, compression):
    path = long_file(tmp_path, {"label": 3}, damaged=[3, 60], compression=compression)
    assert numbers(path, "--where", "label = 3", status=1) == [*range(7, 120, 4), 120]
    assert numbers(path, "--where", "_status = 'damaged'", status=1) == [3, 60]


def test_a_subquery_sees_the_whole_table(tmp_path):
    path = long_file(tmp_path, {"label": 100})
    assert numbers(path, "--where", "label = (SELECT max(label) FROM records)") == [120]
    order = "abs(label - (SELECT max(label) FROM records) / 50)"
    assert numbers(path, "--where", "_record < 4", "--order-by", order) == [2, 1, 3, 0]


def test_sorted_lines_equal_plain_ones_with_ties_in_file_order(tmp_path, monkeypatch):
    monkeypatch.setattr(sorted_lines, "_INLINE_BYTES", 150)
    chance = random.Random(0)
    values = [{"label": chance.randrange(5), "t": "é\n" * chance.randrange(40)} for _ in range(300)]
    write_tfrecord(tmp_path / "a-0.tfrecord", map(example, values[:100]))
    write_tfrecord(tmp_path / "a-1.tfrecord", map(example, values[100:]), compression="gzip")
    plain = recordscope("cat", tmp_path).out.splitlines()
    wanted = sorted(plain, key=lambda line: -json.loads(line)["features"]["label"][0])
    assert recordscope("cat", tmp_path, "--order-by", "label DESC -- x").out.splitlines() == wanted


def test_a_sort_spills_to_the_cache_folder_and_cleans_up(tmp_path, monkeypatch, private_folders):
    monkeypatch.setattr(engine, "QUERY_MEMORY_BYTES", 40 << 20)
    values = np.random.default_rng(0).permutation(2_000_000)
    np.save(path := tmp_path / "a.npy", values)
    spilled, keys = [], []

    def watch(update):
        spilled.extend(private_folders.rglob("*.tmp"))
        keys.extend([update.keys] if isinstance(update, Matches) else [])

    search(ShardSet([path]), None, '"array"', report=watch)
    assert (values[keys[0]] == np.arange(len(values))).all()
    assert spilled and not any((cache_folder() / "spill").iterdir())


def test_a_long_query_can_be_cancelled(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(3))
    token = CancelToken()
    threading.Timer(0.3, token.cancel).start()
    with pytest.raises(Cancelled), token.active():
        search(ShardSet([path]), "(SELECT sum(hash(range)) FROM range(100000000000)) > 0")


def test_names_that_would_collide_get_suffixes():
    names = ["label", "Label", "label~1", "_Record", "", "É", "é", "a\0b"]
    assert sql_names(names) == {
        "Label": "Label~2",
        "label": "label~3",
        "label~1": "label~1",
        "_Record": "_Record~1",
        "": "~1",
        "É": "É",
        "é": "é",
        "a\0b": "a\\x00b",
    }


def test_every_odd_name_can_be_selected(tmp_path):
    names = ['a"b', "a b", "a/b", "a.b", "a'b", "", "_record", "É", "é", "select", "a\0\n", "*"]
    write_tfrecord(path := tmp_path / "a.tfrecord", [example({n: i for i, n in enumerate(names)})])
    for value, name in enumerate(sql_names(names).values()):
        query = 'SELECT "{}" AS v FROM records'.format(name.replace('"', '""'))
        assert recordscope("sql", query, path).rows == [{"v": value}]


def test_records_that_do_not_decode_have_null_features(tmp_path):
    records = [example({"label": 1})] * 9 + [field(7, 1)]
    write_tfrecord(path := tmp_path / "a.tfrecord", records)
    assert numbers(path, "--where", "label IS NULL", status=1) == [9]


def test_chosen_keys_come_back_in_file_order(tmp_path):
    chance = np.random.default_rng(1)
    for shard in range(3):
        np.savez(tmp_path / f"a-{shard}.npz", x=np.zeros(300_000, np.int8))
    wanted = np.concatenate(
        [key_of(0, 0) + chance.choice(300_000, 5000, False), key_of(2, 0) + np.array([7, 299_999])]
    )
    keys = KeySet()
    for part in np.array_split(wanted, 3):
        keys.add(part)
    chosen = list(picks(ShardSet([tmp_path]), Choice(keys)))
    found = np.concatenate([key_of(block.shard, block.first_row) + rows for block, rows in chosen])
    assert found.tolist() == sorted(wanted.tolist())
    assert [block.shard for block, _ in chosen].count(2) == 2
