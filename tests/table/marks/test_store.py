"""Marks are saved whole, in a file that later releases read and that nothing overwrites."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import viewer
from tests.support import example, recordscope, write_tfrecord
from tests.support.systems import needs_links
from viewer.core.app_dirs import cache_folder, data_folder
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.row_set import EVERYTHING, picks
from viewer.table.lasting_name import digest_of, short_digests
from viewer.table.marks import file
from viewer.table.marks.mark import KEEP, REJECT, Change, RecordMark
from viewer.table.marks.store import mark_records, read_marks, undo

HERE = Path(__file__).parent


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for shard in range(2):
        numbers = range(5 * shard, 5 * shard + 5)
        write_tfrecord(folder / f"a-{shard}.tfrecord", [example({"n": n}) for n in numbers])
    return folder


def marks(path, *options):
    query = "SELECT n, _tags, _note FROM records WHERE len(_tags) > 0 OR _note IS NOT NULL"
    result = recordscope("sql", query, path, *options)
    assert (result.status, result.err) == (0, "")
    return {row["n"]: (row["_tags"], row["_note"]) for row in result.rows}


@needs_links
def test_marks_belong_to_the_record_and_outlive_the_cache(data, tmp_path):
    note = 'it\'s "é"\n=odd'
    assert recordscope("mark", data / "a-1.tfrecord", "--records", 2, "--note", note).status == 0
    result = recordscope("mark", data, "--where", "n % 7 = 0", "--tag", "b", "--tag", "a")
    assert result.out == "Marked 2 records.\n"
    shutil.rmtree(cache_folder())
    (tmp_path / "link").symlink_to(data)
    assert marks(tmp_path / "link") == {0: (["a", "b"], None), 7: (["a", "b"], note)}
    assert marks(data / "a-0.tfrecord") == {0: (["a", "b"], None)}
    assert sorted(os.listdir(data)) == ["a-0.tfrecord", "a-1.tfrecord"]
    assert "_tags" not in recordscope("sql", "SELECT * FROM records", data).rows[0]
    assert "2  a\n" in recordscope("mark", data).out
    recordscope("mark", data, "--records", "0:", "--untag", "a", "--note", "")
    assert marks(data) == {0: (["b"], None), 7: (["b"], None)}


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (["--tag", "a"], "--where or --records"),
        (["--records", 1], "Say what to do"),
        (["--records", 10, "--tag", "a"], "the dataset has 10"),
        (["--records", 1, "--tag", " "], "needs a name"),
        (["--records", 1, "--tag", "a", "--untag", "a"], "both given"),
        (["--records", 1, "--tag", "a", "--marks", "/no/such/folder/m"], "were not saved"),
    ],
)
def test_a_wrong_request_marks_nothing(data, asked, words):
    result = recordscope("mark", data, *asked)
    assert result.status == 2 and words in result.err and marks(data) == {}


def test_the_api_marks_by_number_and_by_sql(data, tmp_path):
    with viewer.open(data, marks=tmp_path / "m") as dataset:
        assert dataset.mark([1, -1], tag="rejected") == 2
        assert dataset.mark(where="n = 9", tag=["kept"], note="ok", edits={"n": np.int8(3)}) == 1
        assert dataset.marks() == {
            1: {"tags": ["rejected"], "note": None, "edits": {}},
            9: {"tags": ["kept"], "note": "ok", "edits": {"n": 3}},
        }
        assert [one.number for one in dataset.where("list_contains(_edited, 'n')")] == [9]
        with pytest.raises(IndexError, match="no record 10"):
            dataset.mark(10, tag="a")
        with pytest.warns(UserWarning, match="holds 1 rejected record"):
            dataset.export(tmp_path / "out.tfrecord")
    assert viewer.open(tmp_path / "out.tfrecord")[9]["n"] == [3] and marks(data) == {}


def test_undo_leaves_what_another_window_did_since(data):
    here, there, keys = ShardSet([data]), ShardSet([data]), np.array([0, 1])
    mark_records(here, keys[:1], KEEP)
    step = mark_records(here, keys, REJECT)
    mark_records(there, keys, Change(note="seen"))
    back = undo(here, step)
    assert list(map(read_marks(there).of, keys)) == [
        RecordMark(("kept",), "seen"),
        RecordMark((), "seen"),
    ]
    undo(here, back)
    assert read_marks(there).tags == {"rejected": 2}


def test_writers_at_the_same_time_lose_nothing(data):
    def write(tag):
        dataset = ShardSet([data])
        for row in range(5):
            mark_records(dataset, np.array([row]), Change(tag=(tag,)))

    threads = [threading.Thread(target=write, args=(tag,)) for tag in "abc"]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    assert marks(data) == dict.fromkeys(range(5), (["a", "b", "c"], None))


WRITER = """
import os, sys, time, viewer
path, tag, stall = sys.argv[1:]
dataset = viewer.open(path)
print(flush=True)
input()
for row in range(10):
    if row == int(stall):  # in the midst of saving, with the lock held
        os.replace = lambda *_: (print(flush=True), time.sleep(60))
    dataset.mark(row, tag=tag)
"""


def test_two_processes_lose_nothing_though_one_is_killed(data):
    commands = [[sys.executable, "-c", WRITER, data, *one] for one in (("a", "6"), ("b", "-1"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen(commands[0], **pipes) as doomed,
        subprocess.Popen(commands[1], **pipes) as other,
    ):
        for process in (doomed, other):
            process.stdout.readline()
        for process in (doomed, other):
            process.stdin.write(b"\n")
        assert doomed.stdout.readline()
        doomed.kill()
    assert other.returncode == 0
    assert marks(data) == {n: (["a", "b"] if n < 6 else ["b"], None) for n in range(10)}
    assert recordscope("mark", data, "--records", 9, "--tag", "c").status == 0


def test_a_large_file_takes_an_append_and_survives_a_cut_one(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "APPEND_BYTES", 1000)
    np.save(path := tmp_path / "a.npy", np.arange(400))
    options = Options(marks=str(stored := tmp_path / "m.jsonl"))
    mark_records(ShardSet([path], options), np.arange(300), REJECT)
    first = stored.read_bytes()
    mark_records(ShardSet([path], options), np.array([5]), Change(clear=True))
    mark_records(ShardSet([path], options), np.array([6]), KEEP)
    whole = stored.read_bytes()
    assert whole.startswith(first)
    assert read_marks(ShardSet([path], options)).tags == {"kept": 1, "rejected": 298}
    for cut in (3, 30, 90):
        stored.write_bytes(whole[:-cut])
        mark_records(ShardSet([path], options), np.array([350]), Change(tag=("new",)))
        assert read_marks(ShardSet([path], options)).tags == {"new": 1, "rejected": 299}


def test_a_write_that_fails_leaves_the_earlier_marks(data, monkeypatch):
    recordscope("mark", data, "--records", 1, "--tag", "a")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left")))
        result = recordscope("mark", data, "--records", 2, "--tag", "a")
    assert result.status == 2 and "No space left" in result.err
    assert marks(data) == {1: (["a"], None)}


@pytest.mark.parametrize(
    "saved_as", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")]
)
def test_format_1_opens_whole(data, tmp_path, saved_as):
    np.savez(tmp_path / "b.npz", x=np.arange(6, dtype="<i4").reshape(3, 2), s=["a", "bb", "é"])
    (stored := tmp_path / "m.jsonl").write_bytes(saved_as((HERE / "marks-1.jsonl").read_bytes()))
    assert viewer.open(data, marks=stored).marks() == {
        0: {"tags": ["blurry", "rejected"], "note": None, "edits": {}},
        7: {"tags": [], "note": "é\n", "edits": {"n": [70, 71]}},
    }
    assert viewer.open(tmp_path / "b.npz", marks=stored).marks() == {
        2: {"tags": ["kept"], "note": None, "edits": {"s": "z"}}
    }


def test_one_change_is_one_line_of_a_shared_file(data, tmp_path):
    named = "--marks", tmp_path / "team.jsonl"
    recordscope("mark", data, "--records", "0:", "--tag", "a", *named)
    before = named[1].read_text().splitlines()
    recordscope("mark", data, "--records", 3, "--tag", "b", *named)
    after = named[1].read_text().splitlines()
    assert [old == new for old, new in zip(before, after, strict=True)].count(False) == 1
    assert '"data/a-0.tfrecord"' in after[1] and str(tmp_path) not in "".join(after)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text.replace(b"\n[", b"\n<<<<<<< HEAD\n[", 1), "merge conflict at line 3"),
        (lambda text: text[:-9], "damaged at line 3"),
        (lambda text: text.replace(b'"tags"', b'"tagz"'), "damaged at line 3"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "a later Recordscope"),
        (lambda text: b'{"name": "my settings"}', "does not begin as a marks file"),
        (lambda text: b"\0\xff" * 50, "does not begin as a marks file"),
    ],
)
def test_a_file_that_is_not_understood_is_named_and_left_alone(data, tmp_path, spoil, words):
    recordscope("mark", data, "--records", 1, "--tag", "a")
    [stored] = (data_folder() / "marks").glob("*.jsonl")
    stored.write_bytes(spoiled := spoil(stored.read_bytes()))
    for command in (
        ["mark", data, "--records", 2, "--tag", "b"],
        ["sql", "SELECT _tags FROM records", data],
        ["export", data, "-o", tmp_path / "out.tfrecord"],
    ):
        result = recordscope(*command)
        assert result.status == 2 and words in result.err and stored.name in result.err
    assert stored.read_bytes() == spoiled
    assert marks(write_tfrecord(tmp_path / "other.tfrecord", [example({"n": 0})])) == {}


def test_digests_in_bulk_are_those_of_single_records(data, tmp_path):
    fields = np.zeros(3, [("a", ">i2", (2,)), ("b", "S3")])
    fields["b"] = b"x", b"", b"yz"
    np.savez(tmp_path / "a.npz", f=fields, s=[["a", "é"]] * 3, t=np.arange(3).astype("M8[D]"))
    np.savez(tmp_path / "b.npz", x=np.eye(3, dtype=bool), short=[1.5], empty=np.empty((3, 0)))
    for path in (data, tmp_path / "a.npz", tmp_path / "b.npz"):
        dataset = ShardSet([path])
        for block, rows in picks(dataset, EVERYTHING):
            bulk = short_digests(dataset.shards[block.shard], (block, rows[1:]))
            assert bulk.tolist() == [int(digest_of(block.record(n))[:16], 16) for n in rows[1:]]
