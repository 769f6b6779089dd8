import json

import numpy as np

from tests.support import tfrecord_frame, write_tfrecord
from tests.support.systems import not_on_windows
from viewer.dataset.dataset import ShardSet
from viewer.tasks.check import report


def indexed(*paths):
    dataset = ShardSet(paths)
    dataset.index()
    return dataset


def text(dataset, **options):
    return "".join(report.as_text(dataset, **options))


def test_repeats_fold_within_and_across_files(tmp_path):
    write_tfrecord(tmp_path / "a-0-of-4.tfrecord", [])
    for number in (1, 2):
        write_tfrecord(
            tmp_path / f"a-{number}-of-4.tfrecord", [b"x"] * 100, damaged=range(0, 100, 2)
        )
    said = text(indexed(tmp_path))
    assert said.startswith("200 records, 100 intact: 101 errors, 1 warning.\n3 files")
    assert said.count("does not match") == 1 and said.count(" and 45 more\n") == 2
    assert "a-2-of-4.tfrecord: record 100 at byte 0, record 102 at byte 34," in said
    assert said.index("Checksum mismatch: 100 errors") < said.index("Empty file: 1 warning")


def test_many_wordings_are_lumped_but_all_counted(tmp_path):
    parts = [tfrecord_frame(b"x") + b"\xff" * size for size in range(20, 50)]
    (tmp_path / "a").write_bytes(b"".join(parts) + tfrecord_frame(b"x"))
    said = text(indexed(tmp_path / "a"))
    assert "Broken framing: 30 errors" in said and " and 15 more\n" in said
    assert len(said.splitlines()) < 32


def test_json_lists_what_the_dataset_holds(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(9))
    np.save(tmp_path / "y.npy", np.arange(9))
    (tmp_path / "y.npy").write_bytes((tmp_path / "y.npy").read_bytes()[:-9])
    write_tfrecord(tmp_path / "z-0-of-2.tfrecord", [b"x"] * 2500, damaged=range(1, 2500))
    dataset = indexed(tmp_path)
    listed = json.loads("".join(report.as_json(dataset)))["findings"]
    fields = ("path", "record", "offset", "length", "feature", "message")
    assert len(listed) == 2501
    assert [tuple(one[name] for name in fields) for one in listed] == [
        (path, number, one.offset, one.length, one.feature, one.message)
        for path, number, one in dataset.findings()
    ]


@not_on_windows("Windows allows no control character in a name")
def test_a_name_cannot_steer_the_terminal(tmp_path):
    said = text(indexed(write_tfrecord(tmp_path / "a\x1b[2J\nb", [b"x"] * 3, damaged=[1])))
    assert "\x1b" not in said and "a\\x1b[2J\\nb" in said


def test_lines_wrap_to_a_width(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = indexed(write_tfrecord("a", [b"x"] * 3, damaged=[1]))
    wrapped = text(dataset, width=50)
    assert max(map(len, wrapped.splitlines())) <= 50 and wrapped.split() == text(dataset).split()
