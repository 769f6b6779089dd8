import errno
import gzip
import os
import zlib

import numpy as np
import pytest

from tests.support import tfrecord, write_recordio, write_tfrecord
from tests.support.systems import WINDOWS, needs_links
from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import UsageError, WriteError
from viewer.dataset.dataset import ShardSet
from viewer.tasks.export.records import write_records
from viewer.tasks.output import OutputExistsError, output_file, output_folder


@pytest.fixture
def dataset(tmp_path):
    write_recordio(tmp_path / "in" / "Data.rec", [b"one", b"two"], index=True)
    (tmp_path / "in" / "Label_Map.pbtxt").write_text("")
    (tmp_path / "out").mkdir()
    return ShardSet([tmp_path / "in" / "Data.rec"])


def write(target, dataset, **options):
    with output_file(target, dataset, **options) as out:
        out.write(b"new")


def picks(dataset, rows):
    return ((block, np.array(rows, np.int64)) for _, block in dataset.blocks())


@pytest.mark.parametrize("name", ["Data.rec", "Data.idx", "Label_Map.pbtxt"])
@pytest.mark.parametrize("link", [None, pytest.param(os.symlink, marks=needs_links), os.link])
def test_sources_and_sidecars_are_refused_even_with_force(tmp_path, dataset, name, link):
    source = target = tmp_path / "in" / name
    before = source.read_bytes()
    if link:
        link(source, target := tmp_path / "out" / "alias")
    with pytest.raises(UsageError, match="never changed"):
        write(target, dataset, force=True)
    assert source.read_bytes() == target.read_bytes() == before


def test_replacing_needs_force(tmp_path, dataset):
    target = tmp_path / "out" / "a"
    target.write_bytes(b"old")
    with pytest.raises(OutputExistsError, match="--force") as refusal:
        write(target, dataset)
    assert (refusal.value.taken, target.read_bytes()) == (f"{target} exists.", b"old")
    write(target, dataset, force=True)
    assert target.read_bytes() == b"new"


def test_a_name_taken_meanwhile_is_kept(tmp_path, dataset):
    target = tmp_path / "out" / "a"
    with pytest.raises(OutputExistsError), output_file(target, dataset):
        target.write_bytes(b"theirs")
    assert [one.read_bytes() for one in target.parent.iterdir()] == [b"theirs"]


@pytest.mark.parametrize(
    ("name", "cause"), [("out", "is a folder"), ("nowhere/a", "does not exist"), ("pipe", "pipe")]
)
def test_what_is_no_place_for_a_file_is_named(tmp_path, dataset, name, cause):
    if name == "pipe" and WINDOWS:
        name = os.devnull  # a device, in every folder
    elif name == "pipe":
        os.mkfifo(tmp_path / name)
    with pytest.raises(UsageError, match=cause):
        write(tmp_path / name, dataset, force=True)


def test_a_full_disk_names_the_target_and_keeps_the_old_file(tmp_path, dataset):
    target = tmp_path / "out" / "a"
    target.write_bytes(b"old")
    failure = pytest.raises(WriteError, match=r"out.a was not written: No space left")
    with failure, output_file(target, dataset, force=True) as out:
        out.write(b"part")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [one.read_bytes() for one in target.parent.iterdir()] == [b"old"]


def test_cancel_at_the_last_moment_leaves_nothing(tmp_path, dataset):
    token = CancelToken()
    with pytest.raises(Cancelled), token.active(), output_file(tmp_path / "out" / "a", dataset):
        token.cancel()
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(("name", "unpack"), [("gzip", gzip.decompress), ("zlib", zlib.decompress)])
def test_compression(tmp_path, dataset, name, unpack):
    write(tmp_path / "a", dataset, compression=name)
    assert unpack((tmp_path / "a").read_bytes()) == b"new"


def test_a_folder_appears_whole_or_not_at_all(tmp_path, dataset):
    target = tmp_path / "out" / "images"
    with pytest.raises(KeyError), output_folder(target, dataset) as folder:
        (folder / "a").write_text("first")
        raise KeyError
    assert not list(target.parent.iterdir())
    with output_folder(target, dataset) as folder:
        (folder / "a").write_text("first")
        assert not target.exists()
    with pytest.raises(OutputExistsError), output_folder(target, dataset):
        pass
    with output_folder(target, dataset, force=True) as folder:
        (folder / "b").write_text("second")
    assert sorted(one.name for one in target.iterdir()) == ["a", "b"]


def test_a_forced_folder_still_spares_the_source(tmp_path, dataset):
    refusal = pytest.raises(UsageError, match="never changed")
    with refusal, output_folder(tmp_path / "in", dataset, force=True) as folder:
        (folder / "Data.idx").write_text("")
    assert (tmp_path / "in" / "Data.idx").read_text() == "0\t0\n1\t12\n"


def test_records_go_in_the_order_picked_without_the_damaged(tmp_path):
    dataset = ShardSet([write_tfrecord(tmp_path / "a", [b"a", b"b", b"c"], damaged=[1])])
    assert write_records(dataset, picks(dataset, [2, 1, 0]), tmp_path / "b") == 2
    assert (tmp_path / "b").read_bytes() == tfrecord([b"c", b"a"])


def test_records_of_several_indexed_shards_get_keys_that_do_not_collide(tmp_path):
    shards = [write_recordio(tmp_path / f"{n}.rec", [b"abcd"], index=True) for n in range(2)]
    dataset = ShardSet(shards)
    write_records(dataset, picks(dataset, [0]), tmp_path / "all.rec")
    assert (tmp_path / "all.idx").read_text() == "0\t0\n1\t12\n"


def test_mixed_formats_are_refused(tmp_path):
    paths = [write_recordio(tmp_path / "a", [b"a"]), write_tfrecord(tmp_path / "b", [b"b"])]
    dataset = ShardSet(paths)
    with pytest.raises(UsageError, match="different formats"):
        write_records(dataset, picks(dataset, [0]), tmp_path / "c")
    assert sorted(tmp_path.iterdir()) == paths
