"""safetensors, against its own library."""

import json
import random

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.support import recordscope
from viewer.dataset.dataset import ShardSet

TYPES = ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8")
FLOAT8 = ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz", "e8m0fnu")


def tensors():
    plain = {f"t.{one}": np.arange(6).reshape(2, 3).astype(one) for one in TYPES}
    odd = np.array([1, np.nan, -np.inf, 4], "f4")
    return plain | {"lone": np.array(2.5), "none": np.zeros((0, 3)), "odd": odd}


@pytest.fixture
def path(tmp_path):
    save_file(tensors(), tmp_path / "model.safetensors", {"format": "pt"})
    return tmp_path / "model.safetensors"


def test_tensors_read_as_the_library_reads_them(path):
    table = ShardSet([path]).shards[0].open()
    assert (table.rows, len(table.findings)) == (len(tensors()), 0)
    assert table.attributes == {"": {"format": "pt"}}
    for name, values in load_file(path).items():
        np.testing.assert_array_equal(table.named_arrays[name], values, strict=True)


@pytest.mark.parametrize("name", ["bfloat16", *(f"float8_{one}" for one in FLOAT8)])
def test_narrow_floats_are_widened(tmp_path, name):
    save_file({"w": np.array([0.5, 4], getattr(ml_dtypes, name))}, path := tmp_path / "a")
    recordscope("get", path, "all", "w", "-o", tmp_path / "w.npy")
    assert np.load(tmp_path / "w.npy").tolist() == [0.5, 4]
    assert "note" not in (ShardSet([path]).shards[0].open().named_arrays["w"].dtype.metadata or {})


def test_a_missing_last_shard_is_named_as_the_hub_counts(path):
    path.rename(path.with_name("model-00001-of-00002.safetensors"))
    assert "model-00002-of-00002.safetensors is missing" in recordscope("check", path.parent).out


def test_a_row_has_the_range_and_the_counts(path):
    query = "SELECT name, shape, dtype, min, max, inf_count FROM records WHERE nan_count > 0"
    row = json.loads(recordscope("sql", query, path).out)
    assert list(row.values()) == ["odd", "[4]", "F32", 1, 4, 1]
    assert "odd holds NaN" in recordscope("check", path, "--deep").out


def test_shards_open_as_one_and_diff_goes_by_name(path, tmp_path):
    (folder := tmp_path / "sharded").mkdir()
    items = list((tensors() | {"lone": np.array(3.0)}).items())
    for n in (1, 2):
        save_file(dict(items[n - 1 :: 2]), folder / f"model-0000{n}-of-00002.safetensors")
    (folder / "model.safetensors.index.json").write_text("{}")
    found = json.loads(recordscope("diff", path, folder, "--json").out)
    assert (found["same"], len(found["changed"]), found["added"]) == (len(items) - 1, 1, [])
    assert [(one["name"], one["mean"]) for one in found["arrays"]] == [("lone", 0.5)]
    recordscope("get", folder, "all", "t.u1", "-o", tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy").shape == (2, 3)


def test_the_library_reads_what_export_and_repair_write(path, tmp_path):
    out = tmp_path / "b.safetensors"
    recordscope("export", path, "--where", "dtype = 'F32'", "-o", out)
    assert set(load_file(out)) == {"odd", "t.f4"}
    path.write_bytes(path.read_bytes()[:-1])
    recordscope("repair", path, "-o", out, "--force")
    kept = load_file(out)
    assert len(kept) == len(tensors()) - 1
    np.testing.assert_array_equal(kept["odd"], tensors()["odd"])


def test_npy_files_side_by_side_are_still_written_as_npz(tmp_path):
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.arange(4))
    recordscope(
        "export", tmp_path / "x.npy", tmp_path / "y.npy", "--shards", 2, "-o", tmp_path / "o"
    )
    assert {one.suffix for one in (tmp_path / "o").glob("*-of-*")} == {".npz"}


def test_seeded_damage_is_found_wherever_the_library_refuses(path, tmp_path):
    data, chance = path.read_bytes(), random.Random(0)
    for trial in range(90):
        at = chance.randrange(1, len(data))
        other = bytes([chance.choice(b'0189"[,\xff')])
        harmed = [
            data[:at],
            data[:at] + bytes(40) + data[at + 40 :],
            data[:at] + other + data[at + 1 :],
        ]
        (copy := tmp_path / f"{trial}.safetensors").write_bytes(harmed[trial % 3])
        dataset = ShardSet([copy])
        for _, record in dataset.records():
            assert not record.readable()[1]
        assert not dataset.errors
        try:
            load_file(copy)
        except Exception:
            assert list(dataset.findings())
