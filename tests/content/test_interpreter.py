import subprocess
import sys

import numpy as np
import pytest

from tests.support import jpeg, picture, png


@pytest.mark.parametrize(
    ("value", "text", "numeric"),
    [
        (3, "3", True),
        (2**63 - 1, str(2**63 - 1), True),
        (0.1, "0.1", True),
        (float("nan"), "NaN", True),
        ([1, 2], "[1, 2]", False),
        ([], "[]", False),
        ([0.5] * 128, "float32[128]", False),
        ("a\nb\u202e", "a\\nb\\u202e", False),
        ("", '""', False),
        (["a", "b"], "[a, b]", False),
        ("x" * 10**6, "x" * 200 + "…", False),
        (b"\xff\x00", "0xff00", False),
        (b"\x08" * 10**7, "bytes, 10.0 MB", False),
    ],
    ids=range(13),
)
def test_summaries(value, text, numeric, opened):
    record = opened({"x": value})
    summary = record.interpreter.summary(record.record, "x")
    assert (summary.text, summary.numeric, summary.picture) == (text, numeric, False)
    assert record.text("absent") == ""


def test_a_sparkline_is_short_and_keeps_the_extremes(opened):
    values = np.zeros(5000)
    values[[1234, 4000, 10]] = 9, -4, np.nan
    record = opened({"x": values})
    spark = record.interpreter.summary(record.record, "x").spark
    assert (len(spark), spark.min(), spark.max()) == (48, -4, 9)


@pytest.mark.parametrize(
    ("features", "telling"),
    [
        ({"a": 1, "mask": png(picture(90, 90)), "z": jpeg(), "v": [0.5] * 99}, "z"),
        ({"id": "x1", "label": 1, "v": [0.5] * 99}, "v"),
        ({"id": "x1", "label": 1, "review": "a long sentence " * 9}, "review"),
        ({"id": 7, "label": 1}, "label"),
        ({}, None),
    ],
)
def test_the_most_telling_feature(features, telling, opened):
    record = opened(features)
    assert record.interpreter.most_telling(record.record) == telling


@pytest.mark.parametrize(
    ("shape", "whole"),
    [
        ((9,), True),
        ((9, 4), True),
        ((20, 30, 3), True),
        ((3, 20, 30), True),
        ((), False),
        ((50, 28, 28), False),
        ((5, 3, 32, 32), False),
    ],
)
def test_plain_arrays_open_whole(shape, whole, opened, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(shape, np.uint8))
    record = opened(tmp_path / "a.npy")
    assert record.interpreter.opens_whole(record.shard) == ("array" if whole else None)


def test_array_rows_have_thumbnails_channels_first_too(opened, tmp_path):
    pixels = picture(32, 32)
    np.savez(
        tmp_path / "a.npz", first=pixels.transpose(2, 0, 1)[None] / 255, grey=pixels[None, ..., 0]
    )
    record = opened(tmp_path / "a.npz")
    assert record.interpreter.summary(record.record, "first").picture
    assert np.array_equal(record.interpreter.thumbnail(record.record, "first", 64)[..., :3], pixels)
    assert np.array_equal(
        record.interpreter.thumbnail(record.record, "grey", 64)[..., 1], pixels[..., 0]
    )
    assert record.interpreter.thumbnail(record.record, "grey", 16).shape == (16, 16, 4)


def test_a_summary_imports_no_decoder(opened):
    script = (
        "import sys; from viewer.dataset.dataset import ShardSet;"
        "from viewer.content.interpreter import Interpreter;"
        "d = ShardSet(sys.argv[1:]); r = d.record_number(0);"
        "print([Interpreter(d).summary(r, n).text for n in 'ab'],"
        " {'PIL', 'PySide6'} & {*sys.modules})"
    )
    path = opened({"a": jpeg(), "b": png()}).path
    said = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", script, path], capture_output=True, encoding="utf-8"
    )
    assert said.stdout.strip() == "['JPEG 64×48', 'PNG 64×48'] set()"


@pytest.mark.parametrize(("shape", "whole"), [((5, 300, 3), None), ((48, 64, 3), "array")])
def test_a_batch_of_point_clouds_is_no_picture(shape, whole, opened, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(shape, np.float32))
    record = opened(tmp_path / "a.npy")
    assert record.interpreter.opens_whole(record.shard) == whole
