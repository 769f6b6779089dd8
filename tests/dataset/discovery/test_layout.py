"""Patterns, what a folder leaves unread, and array files that are one sample each."""

import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from webdataset.shardlists import expand_urls

import viewer
from tests.support import example, png, recordscope, tfrecord
from viewer.dataset.discovery.patterns import expand_braces, joined_paths

RECORDS = tfrecord([example({"id": number}) for number in range(3)])


def filled(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(data)
    return folder


def skipped(report):
    return {Path(one["path"]).name: one["what"] for one in report["skipped"]}


def test_patterns_expand_as_in_webdataset(monkeypatch):
    monkeypatch.setenv("WDS_ROOT", "/data")
    parts = ["a", "-", "{0..3}", "{08..11}", "{9..1..4}", "{x,y}", "{a..c}", "{p,{1..2}q,}", "{z}"]
    chance = random.Random(0)
    for _ in range(100):
        path = "::".join("t" + "".join(chance.choices([*parts, "${ROOT}"], k=3)) for _ in range(2))
        ours = [one for part in joined_paths(path) for one in expand_braces(part)]
        assert ours == expand_urls(path)
    urls = ["http://[::1]:80/a.tar", "sftp://ada:pass::word@host/b.tar"]
    assert joined_paths("::".join(urls)) == urls


@pytest.mark.parametrize("pattern", ["{0..9999999999}", "{a,{0..999}{0..999}}", "{a,b}" * 40])
def test_a_vast_pattern_is_refused(tmp_path, pattern):
    result = recordscope("check", tmp_path / pattern)
    assert result.status == 2 and "at most 100,000" in result.err


def test_patterns_name_files_folders_and_gaps(tmp_path):
    filled(tmp_path, dict.fromkeys(["a-0.rec", "a-1.rec", "b-0.rec", "sub/c", "{x,y}"], RECORDS))
    report = recordscope("check", f"{tmp_path}/{{a,b}}-{{0..1}}.rec::{tmp_path}/sub", "--json").json
    (finding,) = report["findings"]
    assert report["records"] == 12 and "b-1.rec is missing" in finding["message"]
    assert recordscope("check", tmp_path / "{x,y}", "--json").json["records"] == 3


def test_what_may_be_data_is_listed_and_paperwork_is_not(tmp_path):
    listed = {
        "x.7z": b"7z\xbc\xaf\x27\x1c",
        "a.png": png(),
        "blob": b"\xf7\1",
        "val/b.rec": RECORDS,
    }
    quiet = {"README": b"hello", "_SUCCESS": b"", ".DS_Store": b"\1", "info.json": b"{}"}
    filled(tmp_path, {"a.tfrecord": RECORDS, **listed, **quiet})
    found = skipped(recordscope("check", tmp_path, "--json").json)
    assert list(found) == ["a.png", "blob", "val", "x.7z"] and found["x.7z"] == "a 7-Zip archive"
    text = recordscope("check", tmp_path)
    assert text.status == 0 and all(name in text.out for name in found)
    assert "val" not in skipped(recordscope("check", tmp_path, tmp_path / "val", "--json").json)


def test_a_folder_of_other_data_is_named(tmp_path):
    lmdb = bytes(16) + struct.pack("<I", 0xBEEFC0DE) + bytes(99)
    result = recordscope("check", filled(tmp_path, {"data.mdb": lmdb, "lock.mdb": b"\1"}))
    assert result.status == 0 and "LMDB" in result.out and "lock.mdb" not in result.out


def test_a_tfds_split_in_two_formats_counts_once(tmp_path):
    splits = [{"name": "train", "shardLengths": ["3"]}]
    info = {"name": "s", "fileFormat": "parquet", "alternativeFileFormats": ["tfrecord"]}
    files = {
        "dataset_info.json": json.dumps({**info, "splits": splits}).encode(),
        "s-train.tfrecord-00000-of-00001": RECORDS,
        "s-train.parquet-00000-of-00001": b"PAR1",
        "s-train.riegeli-00000-of-00001": RECORDS,
    }
    report = recordscope("check", filled(tmp_path, files), "--json").json
    assert (report["records"], report["findings"], len(report["skipped"])) == (3, [], 2)


@pytest.mark.parametrize("count", [2, 20])
def test_one_npz_a_sample_is_one_record_a_file(tmp_path, count):
    for number in range(count):
        np.savez(tmp_path / f"s{number}.npz", image=np.full((4, 5), number), label=number)
    dataset = viewer.open(tmp_path)
    assert len(dataset) == count and dataset[1]["image"].shape == (4, 5)
    query = "SELECT _record AS r FROM records WHERE label = 1"
    assert recordscope("sql", query, tmp_path).rows == [{"r": 1}]
    assert len(viewer.open(tmp_path, stack=True)) == 4 * count
    report = recordscope("check", tmp_path, "--stack", "--json").json
    assert [one["records"] for one in report["files"]] == [4] * count
    assert len(viewer.open(tmp_path / "s0.npz")) == 4


@pytest.mark.parametrize(("name", "label"), [("p{}.npz", [1, 2, 3]), ("p-{}-of-2.npz", 1)])
def test_tables_and_numbered_sets_keep_their_rows_unless_asked(tmp_path, name, label):
    for number in range(2):
        np.savez(tmp_path / name.format(number), x=np.zeros((3, 2)), y=label)
    assert len(viewer.open(tmp_path)) == 6 and len(viewer.open(tmp_path, per_file=True)) == 2
    assert len(recordscope("cat", tmp_path, "--per-file").rows) == 2
