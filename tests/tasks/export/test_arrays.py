import gzip
import io
import zipfile

import numpy as np
import pytest

from tests.support import recordscope
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import ListedRows
from viewer.tasks.export.run import export


def members(path):
    with np.load(path) as got:
        return {name: got[name].tolist() for name in got}


def shards(folder, *contents):
    folder.mkdir()
    for number, arrays in enumerate(contents):
        np.savez(folder / f"p-{number:05}-of-{len(contents):05}.npz", **arrays)
    return folder


def test_rows_of_an_archive(tmp_path):
    x = np.asfortranarray(np.arange(24, dtype=">f4").reshape(6, 2, 2))
    np.savez_compressed(tmp_path / "a.npz", x=x, short=np.arange(3), note=np.array("hello"))
    asked = ("export", tmp_path / "a.npz", "--where", "_record IN (1, 2, 5)", "-o")
    recordscope(*asked, tmp_path / "b.npz", "--order-by", "_record = 5, _record DESC")
    with np.load(tmp_path / "b.npz") as got:
        assert got["x"].dtype == x.dtype and np.array_equal(got["x"], x[[2, 1, 5]])
        assert (got["short"].tolist(), got["note"].item()) == ([2, 1], "hello")
    shifted = recordscope(*asked, tmp_path / "c.npz", "--order-by", "_record DESC")
    assert shifted.status == 2 and "The array short has no row for 1 of" in shifted.err


def test_files_side_by_side_become_members(tmp_path):
    for name in ("images", "labels"):
        np.save(tmp_path / f"{name}.npy", np.arange(4) + len(name) * (name == "labels"))
    recordscope("export", tmp_path, "--where", "_record % 2 = 1", "-o", tmp_path / "b.npz")
    assert members(tmp_path / "b.npz") == {"images": [1, 3], "labels": [7, 9]}


@pytest.mark.parametrize(("stack", "wanted"), [(False, [[0, 0], [1, 1]]), (True, [0, 1])])
def test_numbered_files_become_one_array(tmp_path, stack, wanted):
    for number in range(2):
        np.save(tmp_path / f"{number}.npy", np.full(2, number))
    firsts = Choice(ListedRows([0, 1 << 40]))
    export(ShardSet([tmp_path], Options(stack=stack)), str(tmp_path / "all.npy"), "source", firsts)
    assert np.load(tmp_path / "all.npy").tolist() == wanted


@pytest.mark.parametrize("odd", [{}, {"y": [7]}, {"y": 7}, {"y": [0.5, 1.5]}, {"y": [[1], [2]]}])
@pytest.mark.parametrize("place", [0, 1])
def test_a_member_that_cannot_stay_aligned_is_named(tmp_path, odd, place):
    contents = [{"x": [0, 1], "y": [0, 1]}]
    contents.insert(place, {"x": [2, 3], **odd})
    source = shards(tmp_path / "in", *contents)
    result = recordscope("export", source, "-o", tmp_path / "a.npz")
    assert result.status == 2 and " y " in result.err and not (tmp_path / "a.npz").exists()
    assert recordscope("export", source, "-o", tmp_path / "a.npz", "--feature", "x").status == 0
    assert members(tmp_path / "a.npz") == {"x": [x for one in contents for x in one["x"]]}


def test_strings_widen_and_a_value_of_all_files_stays_one(tmp_path):
    source = shards(tmp_path / "in", {"s": ["a", "b"], "v": 3}, {"s": ["long", "c"], "v": 3})
    recordscope("export", source, "-o", tmp_path / "a.npz")
    assert members(tmp_path / "a.npz") == {"s": ["a", "b", "long", "c"], "v": 3}


def test_an_npy_takes_one_array_and_is_never_a_zip(tmp_path):
    fields = np.array([(1, 0.5), (2, 1.5)], [("n", "i2"), ("f", "f4")])
    np.savez(path := tmp_path / "a.npz", x=[1, 2], y=fields)
    for name in ("b.npy", "b.npy.gz"):
        result = recordscope("export", path, "-o", tmp_path / name)
        assert result.status == 2 and "--feature" in result.err and ".npz" in result.err
    recordscope("export", path, "-o", tmp_path / "b.NPY.gz", "--feature", "y/f")
    unpacked = gzip.decompress((tmp_path / "b.NPY.gz").read_bytes())
    assert np.load(io.BytesIO(unpacked)).tolist() == [0.5, 1.5]


def test_a_member_that_cannot_be_read_is_named(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=[1, 2], code=np.array([print, len], object))
    assert "Left out code," in recordscope("export", path, "-o", tmp_path / "b.npz").out


def test_float32_is_not_narrowed_to_the_bfloat16_of_another_file(tmp_path):
    source = shards(tmp_path / "in", {}, {"x": np.float32([1.001, 2])})
    header = io.BytesIO()
    fields = {"descr": "<V2", "fortran_order": False, "shape": (2,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(source / "p-00000-of-00002.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue() + b"\x80\x3f" * 2)
    assert recordscope("cat", source).rows[0]["features"] == {"x": 1.0}
    result = recordscope("export", source, "-o", tmp_path / "a.npz")
    assert result.status == 2 and "differ in shape or type" in result.err


def test_files_of_one_sample_are_stacked(tmp_path):
    (source := tmp_path / "in").mkdir()
    for n in range(3):
        np.savez(source / f"s_{n}.npz", image=np.full((2, 2), n), label=n, name="n" * (n + 1))
    recordscope("export", source, "--where", "label = 1", "-o", tmp_path / "one.npz")
    assert members(tmp_path / "one.npz") == {"image": [[[1, 1]] * 2], "label": [1], "name": ["nn"]}
    recordscope("export", source, "--order-by", "label DESC", "-o", tmp_path / "all.npz")
    assert members(tmp_path / "all.npz")["name"] == ["nnn", "nn", "n"]
