"""An edit changes one value on export, and no other byte. One that does not fit is refused."""

import gzip
import io
import json
import tarfile

import numpy as np
import pytest

import viewer
from tests.support import (
    example,
    mxnet_image,
    picture,
    png,
    recordscope,
    sequence_example,
    write_recordio,
    write_tfrecord,
)
from tests.support.payloads import field
from tests.support.tfds import group, tensor


def exported(path, *edits, name=None, records=1, options=()):
    asked = [word for edit in edits for word in ("--set", edit)]
    stored = path.read_bytes()
    result = recordscope("mark", path, "--records", records, *asked)
    assert result.status == 0, result.err
    out = path.with_name(name or f"out{path.suffix}")
    result = recordscope("export", path, "-o", out, "--force", *options)
    assert result.status == 0 and path.read_bytes() == stored
    assert ("Applied the edits of" in result.out) == ("--no-edits" not in options)
    return out


def payloads(path):
    return [record.payload for record in viewer.open(path)]


def test_an_example_keeps_its_other_bytes(tmp_path):
    def record(label, **more):
        return example({"z": 0.5, "label": label, "a": "x"} | more) + field(9, b"unknown")

    path = write_tfrecord(tmp_path / "a.tfrecord", [record(1, w=2.5), record(2), record(3)])
    out = exported(path, "label=-300", "w=1")
    assert payloads(out) == [record(1, w=2.5), record(-300, w=1.0), record(3)]
    assert recordscope("cat", path, "--records", 1).rows[0]["features"]["label"] == [2]
    assert exported(path, "label=4", options=["--no-edits"]).read_bytes() == path.read_bytes()
    recordscope("mark", path, "--records", 1, "--unset", "w")
    assert payloads(exported(path, "label=2")) == payloads(path)


def test_a_context_is_edited_and_its_sequences_stay(tmp_path):
    steps = {"t": [[1], [2]]}
    stored = [sequence_example({"who": name}, steps) for name in "ab"]
    path = write_tfrecord(tmp_path / "a.tfrecord", stored)
    assert payloads(exported(path, 'who="é"')) == [stored[0], sequence_example({"who": "é"}, steps)]
    assert "only a context" in recordscope("mark", path, "--records", 0, "--set", "t=1").err


def test_an_mxnet_label_may_grow(tmp_path):
    image = png(picture(8, 8, 0))
    path = write_recordio(tmp_path / "a.rec", [mxnet_image(n, image, n, 7) for n in range(3)], True)
    assert payloads(exported(path, "label=5"))[1] == mxnet_image(5, image, 1, 7)
    out = exported(path, "label=[1, 2.5]")
    assert payloads(out)[1] == mxnet_image([1, 2.5], image, 1, 7)
    assert recordscope("check", out).status == 0 and out.with_suffix(".idx").exists()
    assert "only the label" in recordscope("mark", path, "--records", 0, "--set", "id=1").err


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_keeps_its_header_and_its_neighbours(tmp_path, form):
    def write(name, **second):
        with tarfile.open(tmp_path / name, "w", format=form) as archive:
            for key, changes in (("a", {}), ("b" * 120, second), ("c", {})):
                usual = {"cls": b"3\n", "txt": b"cat", "json": b"{}"}
                usual["txt.gz"] = gzip.compress(b"x", mtime=0)
                for ending, data in (usual | changes).items():
                    member = tarfile.TarInfo(f"{key}.{ending}")
                    member.size, member.mtime, member.uname = len(data), 12345, "someone"
                    archive.addfile(member, io.BytesIO(data))
        return tmp_path / name

    out = exported(path := write("a.tar"), "cls=12", f'txt="{"d" * 600}"', 'txt.gz="y"')
    changes = {"cls": b"12\n", "txt": b"d" * 600, "txt.gz": gzip.compress(b"y", mtime=0)}
    assert out.read_bytes() == write("wanted.tar", **changes).read_bytes()
    for edit, words in (('json="{"', "must be JSON"), ('__key__="k"', "no member")):
        assert words in recordscope("mark", path, "--records", 0, "--set", edit).err


def test_arrays_keep_their_types_and_other_rows(tmp_path):
    fields = np.zeros(3, [("a", ">i2"), ("b", "<f2", (2,))])
    arrays = {"f": fields, "s": np.array(["ab", "c", "d"]), "ok": np.zeros(3, bool)}
    arrays["x"] = np.asfortranarray(np.arange(6, dtype="u1").reshape(3, 2))
    np.savez(path := tmp_path / "a.npz", **arrays)
    edits = "f/b=[0.5, 1]", 's="é"', "x=[255, 0]", "ok=true"
    out = np.load(exported(path, *edits, records="1:"))
    fields["b"][1:], arrays["s"][1:], arrays["x"][1:], arrays["ok"][1:] = [0.5, 1], "é", [255, 0], 1
    for name, wanted in arrays.items():
        assert (out[name].dtype, out[name].tobytes()) == (wanted.dtype, wanted.tobytes())
    alone = exported(path, "f/a=9", name="a.npy", options=["--feature", "f/a"])
    assert np.load(alone).tolist() == [0, 9, 0]


def test_a_file_that_is_one_record_is_edited(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for n in range(2):
        np.savez(folder / f"{n}.npz", label=n, x=np.arange(3))
    asked = "--per-file", "--records", 1, "--set", "label=7", "--set", "x=[5, 5, 5]"
    assert recordscope("mark", folder, *asked).status == 0
    recordscope("export", folder, "--per-file", "-o", out := tmp_path / "out.npz")
    assert np.load(out)["label"].tolist() == [0, 7]
    assert np.load(out)["x"].tolist() == [[0, 1, 2], [5, 5, 5]]


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        ("a.tfrecord", 'n="3"', "whole numbers"),
        ("a.tfrecord", "n=1.5", "whole numbers"),
        ("a.tfrecord", "n=true", "whole numbers"),
        ("a.tfrecord", "n=null", "whole numbers"),
        ("a.tfrecord", "n=[[1]]", "whole numbers"),
        ("a.tfrecord", f"n={2**63}", "does not fit int64"),
        ("a.tfrecord", "x=1e39", "does not fit float32"),
        ("a.tfrecord", "x=1e-60", "does not fit float32"),
        ("a.tfrecord", "s=3", "holds text"),
        ("a.tfrecord", "s=cat", "not JSON"),
        ("a.tfrecord", "nn=1", "Did you mean 'n'"),
        ("a.tfrecord", "mixed=1", "of record 1 cannot be set"),
        ("a.npz", "n=256", "does not fit uint8"),
        ("a.npz", "n=[1, 2]", "a single value"),
        ("a.npz", "x=[1, 2, 3]", "the shape [2]"),
        ("a.npz", "x=[1, [2]]", "the shape [2]"),
        ("a.npz", 's="abc"', "2 characters"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_at_once(tmp_path, name, edit, words):
    stored = [example({"n": 1, "x": 0.5, "s": "a", "mixed": one}) for one in (1, "a")]
    write_tfrecord(tmp_path / "a.tfrecord", stored)
    np.savez(tmp_path / "a.npz", n=np.zeros(2, "u1"), x=np.eye(2), s=["ab", "c"])
    result = recordscope("mark", tmp_path / name, "--records", "0:", "--tag", "t", "--set", edit)
    assert result.status == 2 and words in result.err
    assert viewer.open(tmp_path / name).marks() == {}


def test_an_edit_keeps_to_features_json(tmp_path):
    declared = group(label={"classLabel": {"numClasses": "3"}}, v=tensor(2, dtype="uint8"))
    (tmp_path / "features.json").write_text(json.dumps(declared))
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"label": 0, "v": [1, 2]})] * 2)
    for edit, words in (
        ("label=3", "from -1 to 2"),
        ("label=[0, 1]", "1 value"),
        ("v=7", "2 values"),
        ("v=[0, 256]", "from 0 to 255"),
    ):
        assert words in recordscope("mark", path, "--records", 0, "--set", edit).err
    assert payloads(exported(path, "label=2", "v=[0, 255]"))[1] == example(
        {"label": 2, "v": [0, 255]}
    )


def test_rejected_records_are_told_of_without_edits_too(tmp_path):
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"n": 1}), example({"n": 2})])
    assert recordscope("mark", path, "--records", 1, "--tag", "rejected").status == 0
    result = recordscope("export", path, "-o", tmp_path / "b.jsonl", "--no-edits")
    assert "holds 1 rejected record" in result.err
