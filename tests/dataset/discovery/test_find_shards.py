"""Paths, folders and names, as people really have them."""

import gzip
import os

import numpy as np
import pytest

from tests.support import example, tfrecord, write_recordio, write_tfrecord
from tests.support.systems import needs_links
from viewer.core.errors import ReadError, UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options


def make(folder, *names):
    for name in names:
        write_tfrecord(folder / name, [example({"name": name})])


def opened(*paths, **options):
    dataset = ShardSet(paths, Options(**options))
    dataset.index()
    return dataset


def names(dataset):
    return [record["name"][0].decode() for _, record in dataset.records()]


def findings(dataset):
    return [(os.path.basename(path), one.kind) for path, _, one in dataset.findings()]


def test_files_go_in_natural_order_however_they_are_named(tmp_path):
    ordered = ["--.tfrecord", "metrics", "Part-2.TFRECORD", "part-10.tfrecord", "é [1] 数.v2"]
    make(tmp_path, *ordered)
    assert names(opened(tmp_path)) == ordered
    assert names(opened(*(tmp_path / name for name in reversed(ordered)))) == ordered


def test_a_file_or_folder_named_twice_counts_once(tmp_path):
    make(tmp_path, "sub/a-0-of-2")
    dataset = opened(tmp_path, tmp_path / "sub", tmp_path / "sub", tmp_path / "sub/a-0-of-2")
    assert dataset.rows == 1 and findings(dataset) == [("a-1-of-2", "shard")]


@needs_links
def test_sidecars_and_unrelated_files_are_no_shards(tmp_path):
    make(tmp_path, "a.tfrecord", ".hidden.tfrecord", "a.tfrecord.spec", "below/b.tfrecord")
    for name in ("README", "notes.md", "info.json", "_SUCCESS", "a.tfrecord.crc", "model.pkl"):
        (tmp_path / name).write_text("" if name == "_SUCCESS" else "words")
    (tmp_path / "dangling").symlink_to("nowhere")
    dataset = opened(tmp_path)
    assert names(dataset) == ["a.tfrecord"] and not findings(dataset)


@pytest.mark.parametrize("name", ["b.TFRecord", "b-1-of-1", "events.out.tfevents.1", "b.npy.gz"])
def test_an_impostor_named_like_a_shard_is_a_finding_and_the_rest_opens(tmp_path, name):
    make(tmp_path, "a.tfrecord")
    (tmp_path / name).write_text("words")
    dataset = opened(tmp_path)
    assert dataset.rows == 1 and findings(dataset) == [(name, "not-a-dataset")]


@needs_links
def test_a_folder_without_shards_is_searched_below_and_loops_end(tmp_path):
    make(tmp_path, "x/1/a.rec", "y/b.tfrecord", ".git/c.tfrecord")
    (tmp_path / "x/up").symlink_to(tmp_path)
    assert names(opened(tmp_path)) == ["x/1/a.rec", "y/b.tfrecord"]


def test_a_folder_below_that_cannot_be_listed_is_named_and_the_rest_opens(tmp_path, monkeypatch):
    make(tmp_path, "data/a.tfrecord", "lost+found/b.tfrecord")
    scandir = os.scandir

    def refusing(folder):
        if str(folder).endswith("found"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    dataset = opened(tmp_path)
    assert dataset.rows == 1 and findings(dataset) == [("lost+found", "unsupported")]
    with pytest.raises(ReadError, match="Permission denied"):
        opened(tmp_path / "lost+found")


@needs_links
def test_a_shard_that_cannot_be_read_has_an_error_and_the_rest_opens(tmp_path):
    make(tmp_path, "b.tfrecord")
    (tmp_path / "a.tfrecord").symlink_to("nowhere")
    dataset = opened(tmp_path)
    assert names(dataset) == ["b.tfrecord"] and "link to nothing" in dataset.errors[0]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("gone", "does not exist"),
        ("", "holds no record files"),
        ("*.rec", "matches no"),
        ("a@3", "matches no shards"),
    ],
)
def test_nothing_to_open_names_the_cause(tmp_path, path, reason):
    with pytest.raises(UsageError, match=reason):
        ShardSet([tmp_path / path])


def test_globs(tmp_path):
    make(tmp_path, "a-1.tfrecord", "a-2.tfrecord", "b.tfrecord", "d/e/a-3.tfrecord", "[x].tfrecord")
    assert names(opened(tmp_path / "a-?.*")) == ["a-1.tfrecord", "a-2.tfrecord"]
    assert len(names(opened(tmp_path / "**/a-*"))) == 3
    assert names(opened(tmp_path / "[x].tfrecord")) == ["[x].tfrecord"]


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("t-{:05}-of-00003", "t@3"),
        ("t-{:05}-of-00003.tfrecord", "t@3"),
        ("t.tfrecord-{:05}-of-00003.gz", "t.tfrecord@3.gz"),
        ("t-{}-of-3", "t@3"),
    ],
)
def test_name_at_n(tmp_path, pattern, path):
    make(tmp_path, pattern.format(0), pattern.format(2), "t-00000-of-00030", "tt-00001-of-00003")
    dataset = opened(tmp_path / path)
    assert names(dataset) == [pattern.format(0), pattern.format(2)]
    assert findings(dataset) == [(pattern.format(1), "shard")]


def test_absent_siblings_are_a_finding_only_for_a_folder_and_runs_are_folded(tmp_path):
    make(tmp_path, "t-000000001-of-999999999")
    assert not findings(opened(tmp_path / "t-000000001-of-999999999"))
    messages = [one.message for _, _, one in opened(tmp_path).findings()]
    assert len(messages) == 2 and messages[1].startswith("999,999,997 shards, t-000000002-of")


def test_a_range_in_braces(tmp_path):
    make(tmp_path, "t-008.tar", "t-010.tar", "t-011.tar")
    dataset = opened(tmp_path / "t-{008..010}.tar")
    assert names(dataset) == ["t-008.tar", "t-010.tar"]
    assert findings(dataset) == [("t-009.tar", "shard")]
    with pytest.raises(UsageError, match="at most"):
        opened(tmp_path / "t-{0..999999999}.tar")


def test_a_set_may_count_from_one(tmp_path):
    make(tmp_path, "t-1-of-2", "t-2-of-2")
    assert not findings(opened(tmp_path))


@pytest.mark.parametrize(
    "splits",
    [
        {
            "test-0-of-1.tfrecord": "test",
            "train-0-of-2.tfrecord": "train",
            "train-1-of-2.tfrecord": "train",
        },
        {"coco2017.record-00000": "coco2017", "coco2017.record-00001": "coco2017"},
        {"a/train-0-of-1": "a/train", "b/train-0-of-1": "b/train", "b/val-0-of-1": "val"},
        {
            "train/0.tfrec": "train",
            "train/1.tfrec": "train",
            "val/0.tfrec": "val",
            "val/1.tfrec": "val",
        },
    ],
)
def test_splits_go_by_what_names_share(tmp_path, splits):
    make(tmp_path, *splits)
    assert [shard.spec.split for shard in opened(tmp_path).shards] == list(splits.values())


def test_index_files_that_a_shell_expanded_are_no_shards(tmp_path):
    write_recordio(tmp_path / "a.rec", [b"one"], index=True)
    dataset = opened(*tmp_path.iterdir())
    assert len(dataset.shards) == 1 and not findings(dataset)


def test_a_few_arrays_with_different_names_stand_side_by_side(tmp_path):
    np.save(tmp_path / "images.npy", np.zeros((3, 2, 2)))
    np.save(tmp_path / "labels.npy", np.arange(2))
    rows = [dict(record) for _, record in opened(tmp_path).records()]
    assert [list(row) for row in rows] == [["images", "labels"]] * 2 + [["images"]]
    assert rows[1]["labels"] == 1


@pytest.mark.parametrize("stems", [["part1", "part2"], list("abcdefghijklmnopq")])
def test_numbered_or_many_arrays_are_one_record_each_unless_stacked(tmp_path, stems):
    for number, stem in enumerate(stems):
        np.save(tmp_path / f"{stem}.npy", np.full((3, 2), number))
    whole, stacked = opened(tmp_path), opened(tmp_path, stack=True)
    assert (whole.rows, stacked.rows) == (len(stems), 3 * len(stems))
    assert whole.record_number(1)["array"].tolist() == [[1, 1]] * 3
    assert stacked.record_number(3)["array"].tolist() == [1, 1]


def test_an_empty_shard_is_a_warning(tmp_path):
    (tmp_path / "a.tfrecord").touch()
    (tmp_path / "b.tfrecord.gz").write_bytes(gzip.compress(tfrecord([])))
    np.savez(tmp_path / "c.npz")
    assert [(one.kind, one.severity) for _, _, one in opened(tmp_path).findings()] == [
        ("empty", "warning")
    ] * 3
