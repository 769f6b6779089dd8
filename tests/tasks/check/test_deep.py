import io
import json
import random
from base64 import b64encode

import numpy as np
import pytest

from tests.support import (
    example,
    field,
    jpeg,
    mxnet_image,
    picture,
    png,
    sequence_example,
    tensor_proto,
    write_recordio,
    write_tfrecord,
)
from viewer.dataset.dataset import ShardSet
from viewer.tasks.check import listing
from viewer.tasks.check.run import DeepCheck

JPEG, BOX = jpeg(), "image/object/bbox/"
SCENE = {
    "image/encoded": JPEG,
    "image/format": "JPG",
    "image/width": 64,
    "image/height": 48,
    BOX + "xmin": [0.1, -0.1],
    BOX + "ymin": [0.1, 0.2],
    BOX + "xmax": [0.5, 1.1],
    BOX + "ymax": [0.5, 0.3],
    "image/object/class/label": [1, 2],
    "score": 0.5,
    "image/object/mask": [png(np.zeros((48, 64), np.uint8))] * 2,
}


def checked(*paths):
    dataset = ShardSet(paths)
    dataset.index()
    DeepCheck(dataset).run(None)
    assert not dataset.errors
    return [(number, finding) for _, number, finding in dataset.findings()]


def brief(*paths):
    return [(number, one.kind, one.severity) for number, one in checked(*paths)]


def among_scenes(tmp_path, odd, usual=SCENE):
    payloads = [example(usual)] * 30
    payloads[7] = odd if isinstance(odd, bytes) else example(usual | odd)
    return write_tfrecord(tmp_path / "a.tfrecord", payloads)


def edges(*values):
    return dict(zip((BOX + name for name in ("xmin", "ymin", "xmax", "ymax")), values, strict=True))


PIXELS = SCENE | edges([4.0, 9.0], [4.0, 9.0], [60.0, 30.0], [40.0, 30.0])


@pytest.mark.parametrize(
    ("odd", "kind", "severity", "says"),
    [
        ({"image/encoded": JPEG[:900]}, "image", "error", "ends early"),
        ({"image/encoded": str(JPEG)}, "image", "error", "str()"),
        ({"image/encoded": b64encode(JPEG)}, "image", "error", "base64"),
        ({"image/encoded": b""}, "image", "error", "empty"),
        ({"image/encoded": png()}, "image", "warning", "declared as jpeg"),
        ({"image/encoded": jpeg(picture(48, 64))}, "image", "warning", "swapped"),
        ({"image/encoded": jpeg(picture(32, 24))}, "image", "warning", "resized"),
        ({"image/encoded": jpeg(np.zeros((48, 64), np.uint8))}, "image", "warning", "blank"),
        ({BOX + "xmin": [0.6, 0.0]}, "annotation", "error", "inverted"),
        ({BOX + "ymax": [0.5, 1.11]}, "annotation", "error", "outside"),
        ({BOX + "ymax": [0.5, 0.2]}, "annotation", "warning", "no area"),
        ({BOX + "ymax": [0.5]}, "annotation", "error", "differ in length"),
        (PIXELS, "annotation", "error", "in pixels"),
        ({"image/object/class/label": [1]}, "annotation", "error", "fewer values"),
        ({"image/object/mask": [png()] * 3}, "annotation", "error", "more values"),
        ({"k/keypoint/x": [0.1], "k/keypoint/y": [0.1, 0.2]}, "annotation", "error", "keypoint"),
        ({"score": [0.5, -np.inf]}, "value", "warning", "score holds NaN or infinity"),
        ({"score": 1}, "schema", "warning", "int64 here, but float32 in 29 of 30"),
        (example({k: v for k, v in SCENE.items() if k != "score"}), "schema", "warning", "missing"),
        (example(SCENE)[:-5], "payload", "error", "does not decode as Example"),
        (
            example(SCENE)
            + field(1, field(1, field(1, "x") + field(2, field(2, field(1, b"abc"))))),
            *("payload", "error", "its feature x"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_odd_record_is_one_finding(tmp_path, odd, kind, severity, says):
    ((number, finding),) = checked(among_scenes(tmp_path, odd))
    assert (number, finding.kind, finding.severity) == (7, kind, severity)
    assert says in finding.message and finding.offset == 7 * (len(example(SCENE)) + 16)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (SCENE, {}),
        (SCENE, {name: [] for name in SCENE if "object" in name}),
        (SCENE, {"rare": 1}),
        (PIXELS, edges([0.0, 4.0], [0.0, 0.0], [0.0, 9.0], [0.0, 9.0])),
        ({"xmin": -120.5, "ymin": 30.0, "xmax": -119.0, "ymax": 31.0, "tile": JPEG}, {}),
        ({"raw": bytes(range(200))}, {"raw": b"\xff\xd8\xff" + bytes(197)}),
        ({"image": JPEG, "thumbnail": jpeg(picture(8, 6)), "width": 64, "height": 48}, {}),
        ({"ids": np.full(16, -1, np.int32).tobytes(), "shape": [4, 4]}, {}),
    ],
)
def test_healthy_records_raise_no_alarm(tmp_path, usual, odd):
    assert brief(among_scenes(tmp_path, odd, usual)) == []


def test_boxes_in_pixels_are_held_against_the_image(tmp_path):
    path = among_scenes(tmp_path, {BOX + "ymax": [40.0, 60.0]}, PIXELS)
    assert brief(path) == [(7, "annotation", "error")]


def test_features_json_gives_box_order_size_and_dtype(tmp_path):
    described = {
        "photo": {"image": {"shape": {"dimensions": ["48", "64", "3"]}}},
        "where": {"boundingBox": {"bboxFormat": "XYWH"}},
        "depth": {
            "tensor": {"dtype": "float16", "encoding": "bytes", "shape": {"dimensions": ["2"]}}
        },
    }
    (tmp_path / "features.json").write_text(json.dumps({"featuresDict": {"features": described}}))
    usual = {"photo": JPEG, "where": [30.0, 30.0, 5.0, 5.0], "depth": bytes(4)}
    odd = {"photo": jpeg(picture(9, 9)), "depth": np.array([1, np.nan], np.float16).tobytes()}
    kinds = {kind for _, kind, _ in brief(among_scenes(tmp_path, odd, usual))}
    assert kinds == {"image", "annotation", "value"}


@pytest.mark.parametrize(("missing", "reported"), [(4, 4), (5, 0)])
def test_rare_means_under_five_percent(tmp_path, missing, reported):
    payloads = [example({"a": 1})] * missing + [example({"a": 1, "b": 1})] * (100 - missing)
    assert len(brief(write_tfrecord(tmp_path / "a", payloads))) == reported


def test_rarity_is_judged_across_the_shards_of_a_split(tmp_path):
    write_tfrecord(tmp_path / "test-0.tfrecord", [example({"a": 1})])
    write_tfrecord(tmp_path / "train-0.tfrecord", [example({"a": 1, "label": 1})] * 99)
    write_tfrecord(tmp_path / "train-1.tfrecord", [example({"a": 1})], "gzip")
    assert brief(tmp_path) == [(100, "schema", "warning")]


def test_a_first_shard_of_mostly_rubbish_does_not_hide_its_cut_image(tmp_path):
    first = [example({"image": value}) for value in (b"x" * 40, b"y" * 40, JPEG[:800])]
    write_tfrecord(tmp_path / "0.tfrecord", first)
    write_tfrecord(tmp_path / "1.tfrecord", [example({"image": JPEG})] * 9)
    assert sorted(brief(tmp_path)) == [(number, "image", "error") for number in range(3)]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_faults_are_found_across_units_and_damage_is_not_blamed_twice(tmp_path, compression):
    chance = random.Random(1)
    rows = chance.sample(range(400), 12)
    nan, missing, damaged = rows[:4], rows[4:8], rows[8:]
    payloads = [
        example(
            {"pad": bytes(25_000), "x": np.nan if n in nan + damaged else 0.5}
            | ({} if n in missing else {"y": 1})
        )
        for n in range(400)
    ]
    found = brief(write_tfrecord(tmp_path / "a", payloads, compression, damaged))
    wanted = {"value": nan, "schema": missing, "checksum": damaged}
    assert sorted(one[:2] for one in found) == sorted((n, k) for k in wanted for n in wanted[k])


def test_nan_inside_bytes_and_steps(tmp_path):
    def record(value):
        npy = io.BytesIO()
        np.save(npy, np.array([value]))
        context = {"tensor": tensor_proto(np.array([value], np.float32)), "npy": npy.getvalue()}
        return sequence_example(context, {"steps": [[0.5], [value]]})

    found = checked(write_tfrecord(tmp_path / "a", [record(0.5), record(np.nan)]))
    assert sorted((n, one.feature) for n, one in found) == [(1, "npy"), (1, "steps"), (1, "tensor")]


def test_insightface_records_are_healthy(tmp_path):
    images = [mxnet_image([n // 50, 0], JPEG, n) for n in range(1, 100)]
    identities = [mxnet_image([100, 102]), mxnet_image([1, 50]), mxnet_image([50, 100])]
    assert brief(write_recordio(tmp_path / "a.rec", images + identities)) == []


def test_mxnet_detection_labels(tmp_path):
    good, padding = [2, 5, 0, 0.1, 0.1, 0.5, 0.5], [-1] * 5
    labels = [good, good + padding, [2, 5], good, [2, 5, 0, 0.6, 0.1, 0.5, 0.5], [*good, 1]]
    path = write_recordio(tmp_path / "a.rec", [mxnet_image(label, JPEG) for label in labels])
    assert brief(path) == [(4, "annotation", "error"), (5, "annotation", "error")]


def test_arrays(tmp_path):
    floats, large = np.zeros((40, 3), ">f2"), np.zeros((2, 1100, 2000), np.float32)
    floats[30, 2] = large[1, -1, -1] = np.nan
    images = np.array([JPEG] * 4 + [JPEG[:700]])
    np.savez(tmp_path / "a.npz", floats=floats, images=images, shorter=np.arange(39))
    assert brief(tmp_path / "a.npz") == [(4, "image", "error"), (30, "value", "warning")]
    np.save(tmp_path / "large.npy", large)
    assert brief(tmp_path / "large.npy") == [(1, "value", "warning")]


def test_warnings_past_the_cap_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "LISTED_WARNINGS", 10)
    np.save(tmp_path / "a.npy", np.append(np.full(25, np.nan), 0))
    found = checked(tmp_path / "a.npy")
    assert [number for number, _ in found] == [*range(10), None]
    assert "In 15 later records" in found[-1][1].message


def test_a_file_that_shrinks_is_an_error_and_no_finding(tmp_path):
    dataset = ShardSet([path := among_scenes(tmp_path, {})])
    dataset.index()
    path.write_bytes(path.read_bytes()[:5000])
    DeepCheck(dataset).run(None)
    assert "shrank" in dataset.errors[0] and not list(dataset.findings())
