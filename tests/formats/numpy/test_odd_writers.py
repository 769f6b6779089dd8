"""Healthy files from writers that NumPy itself reads badly, or not at all."""

import io
import struct
import warnings
import zipfile
import zlib

import ml_dtypes
import numpy as np
import pytest

from tests.support import flipped, recordscope
from viewer.core.source import ByteSource, MemorySource
from viewer.formats.numpy.npy import Npy
from viewer.formats.numpy.npz import Npz


def npy(array):
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


def header(count):
    fields = {"descr": "|u1", "fortran_order": False, "shape": (count,)}
    np.lib.format.write_array_header_1_0(out := io.BytesIO(), fields)
    return out.getvalue()


def test_numpy_integers_in_a_shape():
    file = Npy().open(MemorySource(header(np.int64(3)) + b"abc"))
    assert not file.findings and file.arrays["array"][()].tobytes() == b"abc"


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_narrow_floats_read_as_float32_and_are_written_as_stored(tmp_path, name):
    array = np.array([[0.5, -3], [np.nan, 12]]).astype(getattr(ml_dtypes, name))
    np.save(path := tmp_path / "a.npy", array)
    result = recordscope("get", path, "all", "array", "-o", tmp_path / "b.npy")
    assert result.status == 0 and ("a guess" in result.err) == name.endswith("fn")
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), array.astype("f4"), strict=True)
    assert recordscope("sql", "SELECT count(*) AS n FROM records", path).rows == [{"n": 2}]
    recordscope("export", path, "-o", tmp_path / "c.npy")
    written = (tmp_path / "c.npy").read_bytes()
    assert written.endswith(array.tobytes()) and written[10:26] == npy(array)[10:26]


def test_numpys_own_bytes_stay_bytes():
    assert Npy().open(MemorySource(npy(np.zeros(2, "V2")))).arrays["array"].dtype == "V2"


def test_the_last_of_a_repeated_member_counts():
    with (
        warnings.catch_warnings(action="ignore"),
        zipfile.ZipFile(out := io.BytesIO(), "w") as zip_,
    ):
        for count in (5, 2):
            zip_.writestr("x.npy", npy(np.arange(count)))
    file = Npz().open(MemorySource(out.getvalue()))
    assert (
        list(file.arrays) == ["x"]
        and file.arrays["x"].shape == np.load(io.BytesIO(out.getvalue()))["x"].shape
    )
    assert [(one.severity, "x.npy" in one.message) for one in file.findings] == [("warning", True)]


class Sparse(ByteSource):
    """Zeros, but for some pieces."""

    path = ""

    def __init__(self, pieces):
        self.pieces = pieces

    def extent(self, end):
        return min(end, max(at + len(piece) for at, piece in self.pieces.items()))

    def readinto(self, offset, buffer):
        count = max(self.extent(offset + len(buffer)) - offset, 0)
        buffer[:count] = bytes(count)
        for at, piece in self.pieces.items():
            if (start := max(at, offset)) < (stop := min(at + len(piece), offset + count)):
                buffer[start - offset : stop - offset] = piece[start - at : stop - at]
        return count


def without_zip64(members):
    """Each member is a name, a method, the start of its data, its stored size and its true one."""
    pieces, directory, at = {}, b"", 0
    for name, method, data, stored, size in members:
        shared = struct.pack("<5H3I2H", 20, 0, method, 0, 33, 0, stored % 2**32, size % 2**32, 5, 0)
        pieces[at] = b"PK\3\4" + shared + name + data
        directory += b"PK\1\2\x14\0" + shared + bytes(10) + struct.pack("<I", at % 2**32) + name
        at += 35 + stored
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(directory), at % 2**32, 0)
    return Sparse({**pieces, at: directory + b"PK\5\6" + end})


def test_sizes_that_wrapped_without_zip64():
    small, count = npy(np.arange(3)), 2**33 + 7
    members = [(name, 0, small, len(small), len(small)) for name in (b"a.npy", b"c.npy")]
    members.insert(1, (b"b.npy", 0, header(count), 128 + count, 128 + count))
    file = Npz().open(without_zip64(members))
    assert file.arrays["b"].readable_rows == count
    assert file.arrays["a"][()].tolist() == file.arrays["c"][()].tolist() == [0, 1, 2]
    assert [(one.severity, "Zip64" in one.message) for one in file.findings] == [("warning", True)]


def test_a_deflated_size_that_wrapped():
    count = 2**32 + 9
    start = zlib.compress(header(count) + bytes(1 << 20), wbits=-15)
    file = Npz().open(without_zip64([(b"a.npy", 8, start, 5 << 20, 128 + count)]))
    assert file.arrays["a"].readable_rows == count and "Zip64" in file.findings[0].message


def test_rows_after_a_gap_in_the_stream_are_not_shown_shifted(tmp_path):
    data = npy(np.arange(300))
    first, second, third = (zlib.compress(data[at : at + 928], wbits=31) for at in (0, 928, 1856))
    (tmp_path / "a.npy.gz").write_bytes(first + flipped(second, 1) + third)
    rows = recordscope("cat", tmp_path / "a.npy.gz").rows
    assert [row["features"]["array"] for row in rows if row["status"] == "ok"] == list(range(100))


def test_repair_is_not_advised_where_no_row_is_whole():
    for array, advised in ((np.ones((9, 4)), True), (np.ones((9, 4), order="F"), False)):
        (finding,) = Npy().open(MemorySource(npy(array)[:-80])).findings
        assert ("repair" in finding.message) == advised
