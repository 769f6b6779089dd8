"""After the files change, a mark is on its own record or is reported as lost."""

import os
import random
import shutil
import time

import pytest

from tests.support import example, recordscope, write_tfrecord
from viewer.dataset.dataset import ShardSet
from viewer.table.marks import following
from viewer.table.marks.store import read_marks


def write(folder, **shards):
    """Each letter is a record."""
    folder.mkdir(exist_ok=True)
    for name, letters in shards.items():
        write_tfrecord(folder / f"{name}.tfrecord", [example({"c": one}) for one in letters])
    return folder


def mark(path, *numbers, options=()):
    where = f"_record IN {(*numbers, -1)}"
    assert recordscope("mark", path, "--where", where, "--tag", "t", *options).status == 0
    time.sleep(0.012)  # a disk's clock moves in ticks


def found(path):
    """The numbers of the marked records, and how many marks are lost."""
    dataset = ShardSet([path])
    dataset.index()
    marked = read_marks(dataset)
    return list(map(dataset.number_of, marked.keys.tolist())), sum(marked.lost.values())


@pytest.mark.parametrize(
    ("before", "number", "after", "counted", "uncounted"),
    [
        ("abcd", 1, "abcde", 1, 1),
        ("abcd", 3, "abcde", 3, 3),
        ("abcd", 2, "bcd", 1, 1),
        ("abcde", 1, "edcba", 3, None),
        ("abcd", 1, "axcd", None, None),
        ("abcd", 1, "bxyabcd", 4, 4),
        ("axbcxd", 4, "axbcd", None, None),
        ("axbcxd", 1, "abcxd", None, None),
        ("axbcxd", 4, "qaxbcxd", 5, 5),
        ("axxb", 2, "axb", None, None),
        ("axxb", 1, "axb", None, None),
        ("axbcxd", 4, "axbcyd", None, None),
    ],
)
@pytest.mark.parametrize("small", [True, False])
def test_a_rewritten_shard(tmp_path, monkeypatch, before, number, after, counted, uncounted, small):
    monkeypatch.setattr(following, "COUNTED_BYTES", small << 20)
    mark(write(tmp_path, a=before), number)
    place = counted if small else uncounted
    assert found(write(tmp_path, a=after)) == (([], 1) if place is None else ([place], 0))


def test_a_run_of_copies_that_was_cut_out_takes_its_marks_along(tmp_path):
    mark(write(tmp_path, a="xyzxyzq"), 0, 1, 2)
    assert found(write(tmp_path, a="xyzq")) == ([], 3)


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("small", [True, False])
def test_a_deleted_shard_passes_no_mark_to_its_duplicate(tmp_path, monkeypatch, alone, small):
    monkeypatch.setattr(following, "COUNTED_BYTES", small << 20)
    write(tmp_path, a0="abc", a1="abc")
    mark(tmp_path / "a0.tfrecord" if alone else tmp_path, 0, 1)
    (tmp_path / "a0.tfrecord").unlink()
    assert found(tmp_path) == ([], 2)


def test_marks_follow_a_renaming_a_move_and_new_shards(tmp_path):
    mark(folder := write(tmp_path / "one", a0="abc", a1="defg"), 1, 5)
    assert found(shutil.copytree(folder, tmp_path / "copy")) == ([], 0)
    (folder / "a0.tfrecord").rename(folder / "a2.tfrecord")
    assert found(folder) == ([2, 5], 0)
    folder = folder.rename(tmp_path / "two")
    assert found(folder) == ([2, 5], 0)
    shutil.rmtree(folder)
    folder = write(tmp_path / "three", b0="ab", b1="cde", b2="fg")
    assert found(folder) == ([1, 5], 0)
    assert found(write(tmp_path / "unrelated", a0="qbr")) == ([], 0)
    recordscope("mark", folder, "--records", 1, "--untag", "t")
    assert found(folder) == ([5], 0)


def test_a_shared_file_finds_a_copy_of_the_data_wherever_it_lies(tmp_path):
    named = "--marks", tmp_path / "m.jsonl"
    mark(folder := write(tmp_path / "mine", a0="abc", a1="def"), 4, options=named)
    theirs = shutil.copytree(folder, tmp_path / "theirs")
    mark(theirs, 0, options=named)
    query = "SELECT c FROM records WHERE len(_tags) > 0"
    for path in (folder, theirs):
        assert recordscope("sql", query, path, *named).rows == [{"c": "a"}, {"c": "e"}]


def test_lost_marks_are_told_and_kept_until_forgotten(tmp_path):
    mark(write(tmp_path, a="abc"), 1)
    mark(write(tmp_path, a="axc"), 1)
    result = recordscope("sql", "SELECT _tags FROM records", tmp_path)
    assert "Lost the marks of 1 record of a.tfrecord" in result.err
    assert found(write(tmp_path, a="abcx")) == ([1, 3], 0)
    write(tmp_path, a="axc")
    assert "of 1 record" in recordscope("mark", tmp_path, "--forget-lost").out
    assert found(write(tmp_path, a="abcx")) == ([3], 0)


@pytest.mark.parametrize("seed", range(25))
def test_no_mark_lands_on_another_record(tmp_path, seed):
    rng = random.Random(seed)
    texts = [f"r{rng.randrange(4) if rng.random() < 0.15 else n + 4}" for n in range(80)]
    write(tmp_path, a0=texts[:30], a1=texts[30:])
    mark(tmp_path, *(chosen := rng.sample(range(80), 30)))
    order = [n for n in range(80) if rng.random() < rng.choice([0.9, 1])]
    if seed % 2:
        rng.shuffle(order)
    for name in os.listdir(tmp_path):
        (tmp_path / name).unlink()
    parts = {f"a{n}": [texts[one] for one in order[n * 27 : n * 27 + 27]] for n in range(3)}
    numbers, lost = found(write(tmp_path, **parts))
    followed = {order[number] for number in numbers}
    assert followed <= set(chosen) and len(followed) + lost == len(chosen)
    assert followed >= {n for n in chosen if n in order and texts.count(texts[n]) == 1}


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize(
    ("after", "numbers", "lost"),
    [("qabcdefg", [2, 5], 0), ("qabcdxfg", [2], 1), ("dqbfeac", [2, 4], 0)],
)
def test_a_shard_that_was_moved_and_rewritten(tmp_path, monkeypatch, small, after, numbers, lost):
    monkeypatch.setattr(following, "_SEARCHED_BYTES", small << 20)
    older = write(tmp_path / "older", b="zyxwvuts")
    mark(folder := write(tmp_path / "one", a="abcdefg"), 1, 4)
    shutil.rmtree(folder)
    folder = write(tmp_path / "two", b=after + "z")
    assert not recordscope("mark", older).err
    if not small:
        told = recordscope("sql", "SELECT _tags FROM records", folder).err
        assert "marks on 2 records of" in told and "--find-moved" in told
        assert f"marks of {len(numbers)} record" in recordscope("mark", folder, "--find-moved").out
    assert found(folder) == (numbers, lost)
    assert "--find-moved" not in recordscope("mark", folder).err
