import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

import viewer
from tests.support import example, picture, png, recordscope, write_recordio, write_tfrecord
from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.plugins import registry
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.tasks import output
from viewer.tasks.export import reorder
from viewer.tasks.export.run import export

FEATURES = "tensorflow_datasets.core.features"
SPLITS = {"train": [range(6), range(6, 12)], "test": [range(12, 16)]}


@pytest.fixture
def built(tmp_path):
    """A folder as TFDS leaves it. Record n has the id n and the label n % 2."""
    folder = tmp_path / "in"
    for split, parts in SPLITS.items():
        for place, part in enumerate(parts):
            name = f"pets-{split}.tfrecord-{place:05}-of-{len(parts):05}"
            write_tfrecord(folder / name, [example({"id": n, "label": n % 2}) for n in part])
    splits = [
        {"name": name, "numBytes": "1", "shardLengths": [str(len(one)) for one in parts]}
        for name, parts in SPLITS.items()
    ]
    info = {"name": "pets", "version": "1.0.0", "fileFormat": "tfrecord", "splits": splits}
    tensor = {"dtype": "int64", "encoding": "none", "shape": {}}
    features = {
        "id": {"pythonClassName": f"{FEATURES}.tensor_feature.Tensor", "tensor": tensor},
        "label": {
            "pythonClassName": f"{FEATURES}.class_label_feature.ClassLabel",
            "classLabel": {"numClasses": "2"},
        },
    }
    top = {"pythonClassName": f"{FEATURES}.features_dict.FeaturesDict"}
    (folder / "features.json").write_text(
        json.dumps(top | {"featuresDict": {"features": features}})
    )
    (folder / "dataset_info.json").write_text(json.dumps(info))
    (folder / "label.labels.txt").write_text("cat\ndog\n")
    return folder


def names(folder):
    return sorted(one.relative_to(folder).as_posix() for one in folder.rglob("*") if one.is_file())


def by_split(folder, feature="id"):
    query = f"SELECT _split, list({feature} ORDER BY _record) AS v FROM records GROUP BY 1"
    return {row["_split"]: row["v"] for row in recordscope("sql", query, folder).rows}


def test_a_tfds_folder_gets_true_counts(built, tmp_path):
    result = recordscope(
        "export", built, "--where", "id % 4", "--shards", 2, "-o", out := tmp_path / "o"
    )
    assert (result.status, result.err) == (0, "")
    assert by_split(out) == {"train": [1, 2, 3, 5, 6, 7, 9, 10, 11], "test": [13, 14, 15]}
    splits = json.loads((out / "dataset_info.json").read_text())["splits"]
    size = len(example({"id": 1, "label": 1}))
    assert {one["name"]: (one["shardLengths"], one["numBytes"]) for one in splits} == {
        "train": (["5", "4"], str(9 * size)),
        "test": (["2", "1"], str(3 * size)),
    }
    assert (out / "label.labels.txt").read_text() == "cat\ndog\n"
    assert recordscope("check", out, "--deep", "--json").json["findings"] == []


def test_a_split_without_enough_records_is_told(built, tmp_path):
    result = recordscope(
        "export", built, "--where", "id < 2", "--shards", 3, "-o", out := tmp_path / "o"
    )
    assert "No record of test" in result.err and "only 2 records, and so 2 shards" in result.err
    assert recordscope("check", out, "--json").json["findings"] == []


@pytest.mark.skipif("RECORDSCOPE_TF_PYTHON" not in os.environ, reason="needs TensorFlow")
def test_tensorflow_and_tfds_read_the_shards(built, tmp_path):
    asked = ("--where", "id % 4", "--order-by", "id DESC", "--shards", 2, "-o")
    recordscope("export", built, *asked, tmp_path / "tfds")
    payloads = [example({"id": n}) for n in range(6)]
    recordscope("export", write_tfrecord(tmp_path / "a", payloads, "gzip"), *asked, tmp_path / "gz")
    program = """
import glob, json, tensorflow as tf, tensorflow_datasets as tfds
builder = tfds.builder_from_directory("tfds")
in_turn = tfds.ReadConfig(interleave_cycle_length=1)
read = {
    name: [int(one["id"]) for one in builder.as_dataset(split=name, read_config=in_turn)]
    for name in ("train", "train[-2:]", "test")
}
read["names"] = builder.info.features["label"].names
packed = tf.data.TFRecordDataset(sorted(glob.glob("gz/*")), "GZIP")
read["gz"] = [one.numpy().hex() for one in packed]
print(json.dumps(read))
"""
    command = [os.environ["RECORDSCOPE_TF_PYTHON"], "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "train": [11, 10, 9, 7, 6, 5, 3, 2, 1],
        "train[-2:]": [2, 1],
        "test": [15, 14, 13],
        "names": ["cat", "dog"],
        "gz": [payloads[n].hex() for n in (5, 3, 2, 1)],
    }


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize(("ending", "mode"), [(".tar", "w"), (".tgz", "w:gz")])
def test_the_webdataset_library_reads_the_shards(tmp_path, ending, mode):
    webdataset = pytest.importorskip("webdataset")
    (source := tmp_path / "in").mkdir()
    with tarfile.open(source / f"train-000{ending}", mode) as archive:
        for name in (f"s{n}.{field}" for n in range(5) for field in ("cls", "txt")):
            (member := tarfile.TarInfo(name)).size = 1
            archive.addfile(member, io.BytesIO(name[1].encode()))
    (source / "sizes.json").write_text(json.dumps({f"train-000{ending}": 5}))
    recordscope(
        "export", source, "--order-by", "cls DESC", "--shards", 2, "-o", out := tmp_path / "o"
    )
    sizes = json.loads((out / "sizes.json").read_text())
    assert list(sizes.values()) == [3, 2]
    samples = webdataset.WebDataset([f"file:{out / name}" for name in sizes], shardshuffle=False)
    assert [(one["__key__"], one["cls"], one["txt"]) for one in samples] == [
        (f"s{n}", b"%d" % n, b"%d" % n) for n in (4, 3, 2, 1, 0)
    ]
    recordscope("export", source, "-o", tmp_path / "all.tgz")
    with tarfile.open(tmp_path / "all.tgz", "r:gz") as archive:
        assert len(archive.getnames()) == 10


def test_each_shard_gets_an_index_and_a_list_stays_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(reorder, "_HELD_BYTES", 16)
    write_recordio(tmp_path / "in/train.rec", [b"abc%d" % n for n in range(4)], index=True)
    (tmp_path / "in/train.lst").write_text("0\t1\ta.jpg\n")
    asked = ("--shards", 2, "--order-by", "_record DESC", "-o", out := tmp_path / "o")
    assert "train.lst" in recordscope("export", tmp_path / "in", *asked).err
    assert names(out) == [f"train-0000{n}-of-00002.{end}" for n in (0, 1) for end in ("idx", "rec")]
    assert (out / "train-00000-of-00002.idx").read_text() == "3\t0\n2\t12\n"


def test_splits_in_several_folders_reopen_as_they_were(tmp_path):
    for n, name in enumerate(["a/train-0", "a/train-1", "b/train-0", "val/000"]):
        write_tfrecord(tmp_path / f"in/{name}.tfrecord", [example({"id": n})] * 2)
    recordscope("export", tmp_path / "in", "--shards", 2, "-o", tmp_path / "o")
    assert by_split(tmp_path / "o") == by_split(tmp_path / "in") and len(names(tmp_path / "o")) == 6


def test_files_side_by_side_become_npz_whatever_else_is_installed(tmp_path, monkeypatch):
    class Rival(viewer.ArrayFormat):
        name, extensions = "a-rival", (".npz",)

        def score(self, head):
            return 0

        def open(self, source):
            raise AssertionError

    plugins = registry.plugins
    monkeypatch.setattr(
        registry,
        "plugins",
        lambda group, kind: [Rival()] * (group == registry.ARRAYS) + plugins(group, kind)[::-1],
    )
    (source := tmp_path / "train").mkdir()
    for name in ("id", "label"):
        np.save(source / f"{name}.npy", np.arange(4))
    recordscope("export", source, "--shards", 2, "-o", out := tmp_path / "o")
    assert names(out) == ["train-00000-of-00002.npz", "train-00001-of-00002.npz"]
    assert by_split(out) == {"train": [0, 1, 2, 3]}
    assert recordscope("export", source, "-o", tmp_path / "all.npz").status == 0


def test_force_never_mixes_two_sets(built, tmp_path):
    asked = ("export", built, "-o", out := tmp_path / "o", "--force", "--shards")
    recordscope(*asked, 2)
    before = names(out)
    result = recordscope(*asked, 3)
    assert result.status == 2 and "holds other shards" in result.err and names(out) == before
    assert recordscope(*asked, 2, "--where", "label = 1").status == 0
    assert by_split(out) == {"train": [1, 3, 5, 7, 9, 11], "test": [13, 15]}


def test_a_failure_while_replacing_restores_the_old_set(built, tmp_path, monkeypatch):
    asked = ("export", built, "-o", out := tmp_path / "o", "--force", "--shards", 2)
    recordscope(*asked)
    before, move = {name: (out / name).read_bytes() for name in names(out)}, Path.replace
    arrivals = []

    def failing(source, target):
        arrivals.extend([target] * (target.parent == out))
        if len(arrivals) == 3 and target.parent == out:
            raise OSError(28, "No space left on device")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert "No space left" in recordscope(*asked, "--where", "label = 1").err
    assert {name: (out / name).read_bytes() for name in names(out)} == before


def test_force_lists_the_sources_once(built, tmp_path, monkeypatch):
    asked = ("export", built, "-o", tmp_path / "o", "--force", "--shards", 4)
    recordscope(*asked)
    calls, protected = [], output._protected
    monkeypatch.setattr(output, "_protected", lambda one: calls.append(one) or protected(one))
    assert (recordscope(*asked).status, len(calls)) == (0, 1)


def test_a_cancel_after_the_first_shard_leaves_no_folder(built, tmp_path):
    token = CancelToken()

    def cancel_once_written(_):
        if list(tmp_path.glob(".*/pets-*")):
            token.cancel()

    with pytest.raises(Cancelled), token.active():
        export(
            ShardSet([built]),
            str(tmp_path / "o"),
            "shards",
            EVERYTHING,
            None,
            False,
            cancel_once_written,
        )
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("o.csv", "--shards", 2), "name of a file"),
        (("o", "--shards", 0), "from 1 to"),
        (("o", "--shards", 2, "--where", "id < 0"), "No intact record"),
        (("o", "--shards", 2, "--feature", "id"), "whole records"),
        (("o", "--shards", 2, "--order-by", "nothing"), "no feature"),
        (("o", "--order-by", "id"), "no order"),
    ],
)
def test_refusals_leave_no_folder(built, tmp_path, flags, words):
    result = recordscope("export", built, "-o", tmp_path / flags[0], *flags[1:])
    assert result.status == 2 and words in result.err and os.listdir(tmp_path) == ["in"]


def test_the_command_and_python_leave_out_faulty_content(tmp_path):
    images = [png(picture(16, 16, n))[: -40 if n == 2 else None] for n in range(8)]
    payloads = [example({"id": n, "image": one}) for n, one in enumerate(images)]
    source = write_tfrecord(tmp_path / "train.tfrecord", payloads)
    result = recordscope("export", source, "--deep", "--shards", 2, "-o", tmp_path / "a")
    assert result.status == 1 and "Left out 1 record with faulty content." in result.out
    assert by_split(tmp_path / "a") == {"train": [0, 1, 3, 4, 5, 6, 7]}
    asked = {"where": "id < 5", "order_by": "id DESC", "shards": 2}
    with pytest.warns(UserWarning, match="1 record with faulty content"):
        assert viewer.open(source).export(tmp_path / "b", deep=True, **asked) == 4
    assert by_split(tmp_path / "b") == {"train": [4, 3, 1, 0]}
    assert viewer.open(source).export(tmp_path / "c", **asked) == 5


def test_merged_splits_are_told(built, tmp_path):
    result = recordscope("export", built, "-o", tmp_path / "all.tfrecord")
    assert "The splits test and train were merged" in result.err


@pytest.mark.parametrize(("last", "layout"), [(4, {"patchesPerRow": 2}), (3, {})])
def test_a_mixer_keeps_its_map_only_while_it_is_true(tmp_path, last, layout):
    write_tfrecord(tmp_path / "in/map-0.tfrecord", [example({"id": n}) for n in range(4)])
    mixer = {"patchDimensions": [1, 1], "totalPatches": 4}
    (tmp_path / "in/map-mixer.json").write_text(json.dumps(mixer | {"patchesPerRow": 2}))
    asked = ("--records", f":{last}", "--shards", 1, "-o", tmp_path / "o")
    recordscope("export", tmp_path / "in", *asked)
    written = json.loads((tmp_path / "o/map-mixer.json").read_text())
    assert written == mixer | layout | {"totalPatches": last}
