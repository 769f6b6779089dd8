import ast
import json
import os
import subprocess

import numpy as np
import pytest

from tests.support import example, feature, field, sequence_example, write_tfrecord
from viewer.core.errors import UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Join, Options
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


def test_the_viewer_snippet_keeps_the_joins(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_tfrecord(tmp_path / "a.tfrecord", [example({"n": n}) for n in (5, 6, 7)])
    (tmp_path / "it's.csv").write_text("id,loss\n7,0.5\n6,0.25\n5,2.5\n")
    (tmp_path / "b.csv").write_text("n,guess\n5,2\n6,1\n7,2\n")
    joins = Join("it's.csv", "id=n"), Join("b.csv")
    code = viewer_code(
        ShardSet(["a.tfrecord"], Options(joins=joins)), "n", "loss < 1 AND guess = 2"
    )
    monkeypatch.chdir(tmp_path.parent)
    exec(code, {})
    assert capsys.readouterr().out == "2 [7]\n"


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


def raw(features, lists=None):
    """An Example or SequenceExample of Features that are encoded already."""

    def entries(values):
        return b"".join(field(1, field(1, key) + field(2, one)) for key, one in values.items())

    steps = {key: b"".join(field(1, one) for one in held) for key, held in (lists or {}).items()}
    return field(1, entries(features)) + (field(2, entries(steps)) if lists else b"")


NO_BYTES, NO_FLOATS, ONE = field(1, b""), field(2, field(1, b"")), feature(1)
AWKWARD = {  # records, and the features that the code parses
    "no features": ([b"", example({})], None),
    "only empty ones": ([raw({"a": b""})], None),
    "no kind": ([raw({"a": ONE}), raw({"a": b""})], ["a"]),
    "empty bytes": ([raw({"a": ONE, "b": ONE}), raw({"a": NO_BYTES, "b": ONE})], ["b"]),
    "empty floats": ([raw({"a": ONE}), raw({"a": NO_FLOATS})], None),
    "empty step": ([raw({}, {"a": [ONE, NO_FLOATS], "b": [ONE, b""]})], ["b"]),
    "missing list": ([raw({}, {"a": [ONE]}), raw({}, {"b": [ONE]})], ["a", "b"]),
    "mixed lists": ([raw({}, {"a": [ONE]}), raw({}, {"a": [feature("x")]})], None),
    "unknown fields": ([raw({"a": ONE + field(9, 1)}) + field(3, "x")], ["a"]),
}
PARSED_NAMES = """
last = list(dataset)[-1]
parts = last if isinstance(last, tuple) else [last]
print(json.dumps(None if tf.is_tensor(last) else sorted(name for one in parts for name in one)))
"""


@pytest.fixture
def awkward(tmp_path):
    paths = (write_tfrecord(tmp_path / name, held) for name, (held, _) in AWKWARD.items())
    options = (
        Options(payload="sequence-example" if "list" in name or "step" in name else "example")
        for name in AWKWARD
    )
    return [
        tensorflow_code(ShardSet([path], one), EVERYTHING)
        for path, one in zip(paths, options, strict=True)
    ]


def test_what_tensorflow_would_refuse_is_left_out_with_its_reason(awkward):
    codes = dict(zip(AWKWARD, awkward, strict=True))
    assert (
        "'a' is left out: it is int64, but some of its empty lists are bytes"
        in codes["empty bytes"]
    )
    assert "left out" not in codes["no kind"] and "parse_single" not in codes["no features"]


@pytest.mark.skipif("RECORDSCOPE_TF_PYTHON" not in os.environ, reason="needs TensorFlow")
def test_tensorflow_runs_the_spec(shards, clips, awkward):
    script = [
        "import json",
        tensorflow_code(shards, EVERYTHING),
        f"print([int(one[{ODD!r}]) for one in dataset])",
        tensorflow_code(clips, EVERYTHING),
        "print([lists['x'].values.numpy().tolist() for _, lists in dataset])",
        *(code + PARSED_NAMES for code in awkward),
    ]
    command = [os.environ["RECORDSCOPE_TF_PYTHON"], "-c", "\n".join(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    wanted = [list(range(10)), [[1, 2]], *(names for _, names in AWKWARD.values())]
    assert list(map(json.loads, done.stdout.splitlines())) == wanted, done.stderr[-1500:]
