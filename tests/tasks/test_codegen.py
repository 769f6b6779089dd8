import ast
import json
import os
import subprocess

import numpy as np
import pytest

from tests.support import example, sequence_example, write_tfrecord
from viewer.core.errors import UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.tasks.codegen import tensorflow_code, viewer_code

ODD = 'it\'s "odd"\n\\'


@pytest.fixture
def shards(tmp_path):
    (folder := tmp_path / "o'clock [1]").mkdir()
    for n in range(10):
        features = {ODD: n, "box": [0.5] * 4, "ids": [1] * (n + 1), f"mixed{ODD}": n or "x"}
        record = example(features | ({"rare": "r"} if n == 9 else {}))
        write_tfrecord(folder / f"a-{n}.tfrecord", [record], "gzip" if n else None)
    return ShardSet([folder])


@pytest.fixture
def clips(tmp_path):
    record = sequence_example({"id": 7, "x": 1}, {"x": [[1.0], [2.0]], "rgb": ["a", "b"]})
    write_tfrecord(tmp_path / "clips.tfrecord", [record], "zlib")
    return ShardSet([tmp_path / "clips.tfrecord"])


def test_the_viewer_snippet_runs(shards, capsys):
    exec(viewer_code(shards, ODD, "len(ids) > 8 AND rare IS DISTINCT FROM ''''"), {})
    assert capsys.readouterr().out == "8 [8]\n9 [9]\n"


def test_the_spec_fits_every_record(shards):
    code = tensorflow_code(shards, EVERYTHING)
    spec = next(node.value for node in ast.parse(code).body if isinstance(node, ast.Assign))
    assert {
        key.value: ast.unparse(one) for key, one in zip(spec.keys, spec.values, strict=True)
    } == {
        ODD: "tf.io.FixedLenFeature([], tf.int64)",
        "box": "tf.io.FixedLenFeature([4], tf.float32)",
        "ids": "tf.io.VarLenFeature(tf.int64)",
        "rare": "tf.io.VarLenFeature(tf.string)",
    }
    assert "is left out: it has mixed types" in code
    assert code.count("compression_type='GZIP'") == 1


def test_feature_lists_go_by_their_stored_keys(clips):
    context, lists = tensorflow_code(clips, EVERYTHING).split("sequence_spec = {")
    assert "'x': tf.io.FixedLenFeature([], tf.int64)" in context
    assert "'x': tf.io.VarLenFeature(tf.float32)" in lists and "'ZLIB'" in lists


def test_other_formats_have_no_spec(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    with pytest.raises(UsageError, match="only TFRecord files of Examples"):
        tensorflow_code(ShardSet([tmp_path / "a.npy"]), EVERYTHING)


@pytest.mark.skipif("RECORDSCOPE_TF_PYTHON" not in os.environ, reason="needs TensorFlow")
def test_tensorflow_runs_the_spec(shards, clips):
    script = [
        tensorflow_code(shards, EVERYTHING),
        f"print([int(one[{ODD!r}]) for one in dataset])",
        tensorflow_code(clips, EVERYTHING),
        "print([lists['x'].values.numpy().tolist() for _, lists in dataset])",
    ]
    command = [os.environ["RECORDSCOPE_TF_PYTHON"], "-c", "\n".join(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert list(map(json.loads, done.stdout.splitlines())) == [list(range(10)), [[1, 2]]], (
        done.stderr
    )
