"""Only appending is harmless: any other change is told, and is never damage or a mix."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pytest

import viewer
from tests.support import example, recordscope, tfrecord
from tests.support.systems import needs_change_time, not_on_windows
from viewer.dataset.dataset import ShardSet
from viewer.dataset.shard import Shard
from viewer.dataset.work_units import work_units
from viewer.storage.backends import open_entry
from viewer.storage.paths import LocalStorage


def records(version, count=40):
    return tfrecord(example({"v": version, "pad": bytes(30_000)}) for _ in range(count))


def aged(path, data, seconds=1_000_000_000):
    """With an old time, since a clock's tick may be longer than a test."""
    path.write_bytes(data)
    os.utime(path, (seconds, seconds))
    return path


def rewrite(path):
    path.write_bytes(records(2))


def rewrite_keeping_times(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        rewrite(path)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rewrite_longer(path):
    path.write_bytes(records(2, 50))


def edit_and_append(path):
    with path.open("rb+") as file:
        file.write(records(2, 1))
        file.seek(0, os.SEEK_END)
        file.write(records(1, 1))


def replace_by_rename(path):
    os.replace(aged(path.with_name("new"), records(2)), path)


def append(path):
    with path.open("ab") as file:
        file.write(records(2, 2)[:-9])


def relabel(path):
    path.chmod(0o400)
    os.link(path, path.with_name("link"))


CHANGES = [
    rewrite,
    pytest.param(rewrite_keeping_times, marks=needs_change_time),
    rewrite_longer,
    edit_and_append,
    replace_by_rename,
    lambda path: path.write_bytes(records(2, 35)),
]


@pytest.mark.parametrize("change", CHANGES)
def test_a_pass_says_that_its_file_changed(tmp_path, change):
    path, seen = aged(tmp_path / "a.tfrecord", records(1)), set()
    with pytest.raises(viewer.ReadError, match=r"a\.tfrecord changed while it was open"):
        for record in viewer.open(path):
            seen.add((record.status, int(record["v"][0])))
            if record.number == 0:
                change(path)
    assert seen == {("ok", 1)}


@pytest.mark.parametrize(
    "change",
    [append, relabel, pytest.param(os.remove, marks=not_on_windows("no file is kept open there"))],
)
def test_what_leaves_the_bytes_alone_is_harmless(tmp_path, change):
    dataset = viewer.open(path := aged(tmp_path / "a.tfrecord", records(1)))
    change(path)
    assert [int(record["v"][0]) for record in dataset] == [1] * 40
    assert dataset.findings() == []


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("which", [0, 11])
def test_a_shard_that_changes_before_its_turn_is_an_error_and_no_damage(tmp_path, change, which):
    """The oldest has no fingerprint yet."""
    paths = [
        aged(tmp_path / f"{n:02}.tfrecord", records(1, 40 if n == which else 1), 10**9 + n)
        for n in range(12)
    ]
    dataset = ShardSet(paths)
    change(paths[which])
    dataset.index()
    (error,) = dataset.errors
    assert f"{paths[which]} changed" in error and not list(dataset.findings())


def test_a_worker_reads_the_same_version_or_refuses(tmp_path):
    dataset = ShardSet([path := aged(tmp_path / "a.tfrecord", records(1))])
    dataset.index()
    unit = pickle.loads(pickle.dumps(next(work_units(dataset.shards[0]))))
    append(path)
    assert Shard(0, unit.spec, unit.options).open().payload.name == "example"
    rewrite_longer(path)
    with pytest.raises(viewer.ReadError, match="rewritten"):
        Shard(0, unit.spec, unit.options).open()


def test_another_machine_may_have_a_copy_of_its_own(tmp_path):
    entry = LocalStorage().stat(str(path := aged(tmp_path / "a", records(1))))
    os.replace(aged(tmp_path / "b", records(1)), path)
    assert open_entry(replace(entry, machine="elsewhere")).read(0, 99) == records(1)[:99]


def test_an_array_saved_again_gives_no_new_rows(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((3, 1 << 19)))
    os.utime(path, (1, 1))
    dataset = viewer.open(path)
    assert not next(iter(dataset[0].values())).any()
    np.save(path, np.ones((4, 1 << 19)))
    with pytest.raises(viewer.ReadError, match="changed"):
        dict(dataset[2])


@pytest.mark.parametrize("command", ["check", "cat", "stats", "export"])
def test_a_command_fails_and_writes_nothing(tmp_path, monkeypatch, command):
    path, real = aged(tmp_path / "a.tfrecord", records(1)), Shard.open

    def open_then_change(shard):
        first = not shard.opened
        table = real(shard)
        if first:
            rewrite_longer(path)
        return table

    monkeypatch.setattr(Shard, "open", open_then_change)
    out = tmp_path / "out.tfrecord"
    result = recordscope(command, path, *["-o", out] * (command == "export"))
    assert result.status == 2 and "changed while it was open" in result.err + result.out
    assert not out.exists()
