import json
import pickle
import random

import numpy as np
import pytest
from PIL import Image

from tests.support import (
    encoded,
    example,
    jpeg,
    mxnet_image,
    png,
    recordscope,
    sequence_example,
    write_recordio,
    write_tfrecord,
)
from tests.support.tfds import group, ragged, sequence, tensor
from tests.tasks.check.test_deep import JPEG, SCENE, among_scenes, brief, checked
from viewer.content.interpreter import Interpreter
from viewer.dataset.dataset import ShardSet
from viewer.table.saved.deep_findings import DeepFindings
from viewer.tasks.check.run import DeepCheck

BLANK, BOX = png(np.zeros((8, 8), np.uint8)), [0.1, 0.2, 0.5, 0.6]
ANIMATED = encoded(None, "GIF", save_all=True, append_images=[Image.new("RGB", (64, 48))])
BBOX, LABEL = {"boundingBox": {"bboxFormat": "REL_YXYX"}}, {"classLabel": {"numClasses": "3"}}


def found(path):
    return [(n, one.kind, one.severity, one.feature, one.item) for n, one in checked(path)]


def declared(tmp_path, described, usual, odd):
    (tmp_path / "features.json").write_text(json.dumps(described))
    return found(among_scenes(tmp_path, odd, usual))


@pytest.mark.parametrize(
    ("described", "usual"),
    [
        (
            group(objects=sequence(group(bbox=BBOX, pose=tensor(3)))),
            {"objects/bbox": BOX * 2, "objects/pose": [0.5] * 6},
        ),
        (group(bbox=sequence(BBOX), labels=sequence(LABEL)), {"bbox": BOX, "labels": [0, 1, -1]}),
        (
            group(tracks=sequence(group(bboxes=sequence(BBOX), category=LABEL))),
            ragged("tracks/bboxes", BOX * 5, [2, 3]) | {"tracks/category": [0, 1]},
        ),
        (group(bbox=sequence({"boundingBox": {}})), {"bbox": [30.0, 40.0, 5.0, 8.0]}),
        (group(bbox=sequence({"boundingBox": {}})), {"bbox": [0.6, 0.7, 0.1, 0.1]}),
        (
            group(a=sequence(sequence(sequence(tensor())))),
            ragged("a", [0.5] * 6, [1, 2], [3, 1, 2]),
        ),
        (group(a=tensor(-1, 2), b=tensor(2, optional=True)), {"a": [0.5] * 6, "b": []}),
        (group(v={"video": {"shape": {"dimensions": [-1, 48, 64, 3]}}}), {"v": [JPEG] * 2}),
    ],
)
def test_healthy_tfds_records_raise_no_alarm(tmp_path, described, usual):
    assert declared(tmp_path, described, usual, {}) == []


EPISODE = group(
    steps=sequence(group(action=tensor(2), reward=tensor(), done=tensor())),
    objects=sequence(group(bbox={"boundingBox": {}}, label=LABEL)),
    pair=sequence(tensor(), 2),
    goal=tensor(3),
    raw=tensor(2, encoding="bytes"),
    words=sequence(sequence(sequence(tensor()))),
)
STEPS = {
    "steps/action": [0.5] * 6,
    "steps/reward": [0.5] * 3,
    "steps/done": [0.5] * 3,
    "objects/bbox": BOX * 2,
    "objects/label": [0, 2],
    "pair": [0.5] * 2,
    "goal": [0.5] * 3,
    "raw": bytes(8),
} | ragged("words", [0.5] * 6, [1, 2], [3, 1, 2])
WORDS = "words/ragged_flat_values"


@pytest.mark.parametrize(
    ("odd", "kind", "item"),
    [
        ({"steps/action": [0.5] * 5}, "shape", None),
        ({"steps/action": [0.5] * 4}, "shape", 2),
        ({"steps/done": [0.5] * 4}, "shape", 3),
        ({"pair": [0.5]}, "shape", 1),
        ({"goal": [0.5] * 6}, "shape", None),
        ({"raw": bytes(12)}, "shape", None),
        ({WORDS: [0.5] * 5}, "shape", None),
        ({WORDS: [0.5] * 6, "words/ragged_row_lengths_0": [1, 1]}, "shape", None),
        ({"objects/label": [0]}, "annotation", 1),
        ({"objects/label": [0, 3]}, "annotation", 1),
        ({"objects/bbox": [*BOX, 0.5, 0.2, 0.1, 0.6]}, "annotation", 1),
    ],
    ids=str,
)
def test_a_record_that_contradicts_features_json(tmp_path, odd, kind, item):
    assert declared(tmp_path, EPISODE, STEPS, odd) == [(7, kind, "error", next(iter(odd)), item)]


def test_nan_is_placed_at_its_step(tmp_path):
    odd = {"steps/action": [0.5] * 5 + [np.nan]}
    assert declared(tmp_path, EPISODE, STEPS, odd) == [(7, "value", "warning", "steps/action", 2)]


def test_raw_pixels_that_do_not_fit_the_size_beside_them(tmp_path):
    usual = {"raw": bytes(range(60)), "height": 4, "width": 5, "depth": 3, "note": "x" * 23}
    path = among_scenes(tmp_path, {"raw": bytes(range(59))}, usual)
    assert found(path) == [(7, "shape", "warning", "raw", None)]


def test_feature_lists_that_break_the_pattern(tmp_path):
    def record(widths=(2, 2, 2), rewards=3, words=1):
        lists = {"x": [[0.5] * n for n in widths], "y": [0.5] * 3, "reward": [0.5] * rewards}
        return sequence_example({"id": 1}, lists | {"words": [[1] * n for n in range(words, 4)]})

    records = [record(words=n % 3) for n in range(30)]
    records[0], records[9] = record(widths=(2, 1, 2)), record(rewards=2)
    assert found(write_tfrecord(tmp_path / "a", records)) == [
        (0, "shape", "warning", "x", 1),
        (9, "shape", "warning", "reward", 2),
    ]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (ANIMATED, "animated GIF"),
        (encoded(None, "BMP"), "a BMP"),
        (encoded(None, "WEBP"), "a WebP"),
        (encoded(None, "TIFF"), "a TIFF"),
        (b"\0\0\0\x18ftypheic" + bytes(20), "HEIC"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b'<?xml version="1.0"?>\n<Error><Code>AccessDenied', "XML error"),
        (b'{"error": "not found"}', "JSON"),
        (b"/data/" + b"x" * 100 + b"/1.JPG", "the path"),
        (b"https://example.com/1.jpg", "URL"),
        (b"\0\x05\x16\x07\0\x02\0\0Mac OS X", "macOS"),
        (JPEG.decode(errors="replace").encode(), "read as text"),
        (b"<PIL.Image.Image image mode=RGB", "str()"),
        (pickle.dumps([1]), "pickle"),
        (b"None", "missing value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_stands_among_images_is_named(tmp_path, data, says):
    path = among_scenes(tmp_path, {"frames": [JPEG, data]}, {"frames": [JPEG]})
    ((number, finding),) = checked(path)
    assert (number, finding.kind, finding.severity, finding.item) == (7, "image", "error", 1)
    assert says in finding.message


@pytest.mark.parametrize(
    ("usual", "odd"), [(JPEG, png()), (JPEG, encoded(None, "GIF")), (ANIMATED, JPEG)], ids=len
)
def test_formats_that_one_decoder_reads_may_be_mixed(tmp_path, usual, odd):
    assert brief(among_scenes(tmp_path, {"image": odd}, {"image": usual})) == []


def test_junk_in_other_features(tmp_path):
    path = among_scenes(tmp_path, {"text": str(b"a red car")}, {"text": "<html>b'ut</html>"})
    assert found(path) == [(7, "schema", "warning", "text", None)]
    path = among_scenes(tmp_path, {}, {"image": "version https://git-lfs.github.com/spec/v1"})
    assert brief(path) == [(n, "payload", "error") for n in range(30)]


def test_a_class_outside_the_label_map(tmp_path):
    (tmp_path / "label_map.pbtxt").write_text("item {id: 1 name: 'a'} item {id: 2 name: 'b'}")
    name = "image/object/class/label"
    path = among_scenes(tmp_path, {name: [2, 0]}, SCENE | {"image/class/label": 9})
    assert found(path) == [(7, "annotation", "warning", name, 1)]


@pytest.mark.parametrize("feature", ["", "label"])
def test_a_picked_label_file_goes_before_the_one_beside_the_data(tmp_path, feature):
    (tmp_path / "label_map.pbtxt").write_text("item {id: 0 name: 'a'}")
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"label": n}) for n in range(4)])
    (tmp_path / "other").mkdir()
    (names := tmp_path / "other" / "mine.txt").write_text("a\nb\nc\n")
    Interpreter(ShardSet([str(path)])).pick_label_file(feature, str(names))
    ((number, finding),) = checked(path)
    assert number == 3 and "label file that you picked" in finding.message
    saved = DeepFindings(ShardSet([str(path)]))
    before = saved.version()
    names.write_text("a\nb\nc\nd\n")
    assert saved.version() != before and not checked(path)


def test_numbers_that_float32_rounds(tmp_path):
    records = [mxnet_image(label, JPEG) for label in (2**24 - 1, 2**24 + 1, 5, 6)]
    path = write_recordio(tmp_path / "a.rec", [*records, mxnet_image([5, 2**25 + 1])])
    (first, label), (second, span) = checked(path)
    assert (first, second, span.item) == (1, 4, 1)
    assert "float32" in label.message and "range" in span.message


def test_a_warning_for_a_whole_feature_is_said_once(tmp_path):
    for name in ("train-0", "train-1", "val-0"):
        record = {"unused": [BLANK] * 2, "late": BLANK if name == "val-0" else png()}
        write_tfrecord(tmp_path / f"{name}.tfrecord", [example(record)] * 4)
    said = {one.feature: (n, one.message.split(":")[0]) for n, one in checked(tmp_path)}
    assert len(checked(tmp_path)) == 2
    assert said == {
        "unused": (None, "In all 12 records"),
        "late": (None, "In all 4 records of val"),
    }


def test_a_warning_that_a_later_shard_breaks_is_listed_by_record(tmp_path):
    write_tfrecord(tmp_path / "a-0.tfrecord", [example({"image": BLANK})] * 4)
    write_tfrecord(tmp_path / "a-1.tfrecord", [example({"image": jpeg()})])
    assert brief(tmp_path) == [(n, "image", "warning") for n in range(4)]


def test_both_reports_give_the_item(tmp_path):
    path = among_scenes(tmp_path, {"frames": [JPEG, JPEG, JPEG[:900]]}, {"frames": [JPEG]})
    assert recordscope("check", path, "--deep", "--json").json["findings"][0]["item"] == 2
    assert "record 7 (item 2)" in recordscope("check", path, "--deep").out


def test_a_collector_shares_the_read(tmp_path):
    class Sizes(list):
        def take(self, rows):
            return [len(one.data) for one in rows.pictures["image/encoded"]]

        def keep(self, shard, taken):
            self.extend(taken)

        def finish(self):
            return ()

    dataset = ShardSet([among_scenes(tmp_path, {"score": 1})])
    dataset.index()
    DeepCheck(dataset, [sizes := Sizes()]).run(None)
    assert sizes == [len(JPEG)] * 30


def test_no_sidecar_or_values_make_the_check_raise(tmp_path):
    chance = random.Random(3)
    sizes = [-1, 0, 1, 2, 4, 2**40, 2**70]
    values = [[], [0], [-5, 2**62], [1, 2], [np.nan] * 4, BOX * 2, [b""], [JPEG[:9], b"x" * 16]]

    def node(depth):
        if depth < 3 and chance.random() < 0.5:
            return sequence(node(depth + 1), chance.choice(sizes))
        shape, coding = chance.choices(sizes, k=chance.randrange(3)), ["none", "bytes", "zlib"]
        classes = {"classLabel": {"numClasses": chance.choice(sizes)}}
        return chance.choice([BBOX, classes, tensor(*shape, encoding=chance.choice(coding))])

    names = ["s/a", "s/b", "s/a/value", "s/a/shape", *ragged("s/a", [], [], [])]
    for trial in range(40):
        (folder := tmp_path / str(trial)).mkdir()
        inner = group(a=node(0), b=node(0))
        (folder / "features.json").write_text(
            json.dumps(group(s=chance.choice([inner, sequence(inner)])))
        )
        records = [example({name: chance.choice(values) for name in names}) for _ in range(6)]
        assert all(one.message for _, one in checked(write_tfrecord(folder / "a", records)))
