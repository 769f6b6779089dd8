import json
import zlib

import numpy as np
import pytest

from tests.support import png
from viewer.content.annotations.labels import parse_labels
from viewer.core.errors import DecodeError

PREFIX = "tensorflow_datasets.core.features."


def new(kind, key, **body):
    if "shape" in body:
        body["shape"] = {"dimensions": [str(size) for size in body["shape"]]}
    return {"pythonClassName": PREFIX + kind, key: body}


def old(kind, key, **body):
    if "shape" in body:
        body["shape"] = [None if size < 0 else size for size in body["shape"]]
    return {"type": PREFIX + kind, "content": body.get("features", body)}


def hybrid(kind, key, **body):
    content = json.dumps(new(kind, key, **body)[key])
    return {"type": PREFIX + kind, "proto_cls": "tensorflow_datasets.X", "content": content}


def features_json(node, **features):
    return {"features.json": json.dumps(node("FeaturesDict", "featuresDict", features=features))}


@pytest.mark.parametrize("node", [new, old, hybrid])
def test_features_json_gives_shapes_dtypes_and_steps(node, opened):
    def tensor(shape, dtype, encoding="NONE"):
        return node("Tensor", "tensor", shape=shape, dtype=dtype, encoding=encoding)

    packed, depth = np.arange(6, dtype=np.int16).reshape(3, 2), np.array([[0.5, -2]], np.float32)
    step = node(
        "FeaturesDict",
        "featuresDict",
        features={"action": tensor([2], "float32"), "state": tensor([3, 2], "int16", "bytes")},
    )
    sidecar = features_json(
        node,
        grid=tensor([-1, 2], "uint8"),
        big=tensor([], "uint64"),
        packed=tensor([3, 2], "int16", "zlib"),
        free=tensor([-1, -1], "int16", "bytes"),
        depth=node("Image", "image", shape=[-1, -1, 1], dtype="float32"),
        steps=node("Dataset", "sequence", feature=step),
        label=node("ClassLabel", "classLabel"),
    )
    features = {
        "grid": [1, 2, 3, 4],
        "big": -1,
        "packed": zlib.compress(packed.tobytes()),
        "free/value": packed.tobytes(),
        "free/shape": [2, 3],
        "depth": png(depth.view(np.uint8).reshape(1, 2, 4)),
        "steps/action": [1.0, 2.0],
        "steps/state": packed.tobytes(),
        "label": 1,
    }
    record = opened(features, sidecar | {"label.labels.txt": "0: zero\n\n 1: one \n"})
    assert record.text("grid") == "uint8[2×2]"
    assert record.text("big") == str(2**64 - 1)
    assert np.array_equal(record.array("packed"), packed)
    assert record.text("free/value") == "int16[2×3]"
    assert record.array("depth").tolist() == [[[0.5], [-2]]]
    assert record.array("steps/action").shape == (1, 2)
    assert record.array("steps/state").shape == (1, 3, 2)
    assert record.content("steps/action").stepped
    assert record.text("label") == "1 1: one"
    assert not record.interpreter.notes


def test_a_tensor_that_inflates_past_its_shape_is_refused(opened):
    sidecar = features_json(
        new, x=new("Tensor", "tensor", shape=[2], dtype="uint8", encoding="zlib")
    )
    assert (
        "more than the 2 bytes"
        in opened({"x": zlib.compress(bytes(10**7))}, sidecar).content("x").fault
    )


def test_a_declared_dtype_never_hides_a_stored_value(opened):
    sidecar = features_json(new, x=new("Tensor", "tensor", shape=[2], dtype="uint8"))
    assert opened({"x": [1, 300]}, sidecar).array("x").tolist() == [1, 300]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("features.json", "{"),
        ("features.json", "[" * 100_000),
        ("features.json", '{"featuresDict": 3}'),
        ("label_map.pbtxt", "item { id: "),
        ("labels.txt", b"caf\xe9"),
        ("labels.txt", "1:cat\n2:dog\nbird\n"),
        ("mixer.json", "{}"),
    ],
    ids=range(7),
)
def test_a_sidecar_that_does_not_parse_is_named_and_the_data_shows(name, data, opened):
    record = opened({"label": 1}, {name: data})
    assert record.text("label") == "1"
    (note,) = record.interpreter.notes
    assert note.startswith(f"{name} cannot be read")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "0:cat\n1:dog é\n"),
        ("LABELS.TXT", "\ufeff0 : cat\r\n\r\n1 : dog é  \r\n"),
        ("labels.txt", "cat\rdog é"),
        ("labels.txt", "1 dog é\n0 cat\n"),
        ("label.labels.txt", "cat\ndog é\n"),
        ("Pets_Label_Map.pbtxt", "\ufeff# pets\r\nitem: {\r\n name: 'dog \\303\\251' id: 1 }\r\n"),
        (
            "label_map.pbtxt",
            'item { name: "/m/1" keypoints { id: 7 label: "nose" } id: 1 display_name: "dog é" }',
        ),
    ],
)
def test_label_files_as_people_save_them(name, text, opened):
    record = opened({"label": 1, "count": 1, "class": 1.0}, {name: text})
    assert record.text("label") == "1 dog é"
    assert record.text("count") == "1"
    assert record.interpreter.class_name(record.shard, "label", np.float32(1)) == "dog é"
    assert record.interpreter.class_name(record.shard, "label", 1.5) is None


def test_names_that_start_with_numbers_are_names():
    assert parse_labels(b"3 musketeers\n7 samurai\n", "labels.txt").names == {
        0: "3 musketeers",
        1: "7 samurai",
    }


def test_a_picked_label_file_is_remembered_and_a_bad_one_refused(opened, tmp_path):
    record = opened({"species": 1}, {"mine.names": "ant\nbee\n", "bad": b"\xff\xfe"})
    with pytest.raises(DecodeError, match="bad cannot be read"):
        record.interpreter.pick_label_file("species", str(tmp_path / "bad"))
    record.interpreter.pick_label_file("species", str(tmp_path / "mine.names"))
    assert opened(record.path).text("species") == "1 bee"
    (tmp_path / "mine.names").unlink()
    again = opened(record.path)
    assert again.text("species") == "1"
    assert "cannot be found" in again.interpreter.notes[0]


def test_a_list_of_ones_keeps_its_names(opened):
    record = opened({"label": [1, 1, 1], "objects/label": [1, 0, 1]}, {"labels.txt": "a\nb\nc"})
    assert (record.text("label"), record.text("objects/label")) == ("[b, b, b]", "[b, a, b]")


def test_a_one_hot_label_is_not_read_as_class_numbers(opened):
    record = opened({"label": [0, 0, 1], "objects/label": [2, 0, 1]}, {"labels.txt": "a\nb\nc"})
    assert (record.text("label"), record.text("objects/label")) == ("[0, 0, 1]", "[c, a, b]")
