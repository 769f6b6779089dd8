"""NPY and NPZ against NumPy."""

import io
import random
import struct
import warnings
import zipfile

import numpy as np
import pytest

from tests.support import flipped
from viewer.core.errors import DecodeError
from viewer.core.source import MemorySource
from viewer.formats.numpy import stored_array
from viewer.formats.numpy.npy import Npy
from viewer.formats.numpy.npz import Npz

DTYPES = [
    *("?", "i1", "u1", ">i2", "<u4", ">i8", "<f2", ">f4", "<f8", "g", ">c8", "<c16"),
    *("S3", "V5", "<M8[ms]", ">m8[D]", "S0"),
    [("a", "<i2"), ("b", ">f4", (2, 3)), ("c", [("d", "S2"), ("名", "?")])],
    np.dtype([("a", "u1"), ("b", "<f8")], align=True),
    [(("title", "name"), "<i4")],
]
SHAPES = [(), (0,), (5,), (3, 0, 2), (4, 3), (3, 4, 5)]


class CountingSource(MemorySource):
    count = 0

    def readinto(self, offset, buffer):
        self.count += len(buffer)
        return super().readinto(offset, buffer)


def npy(array, version=None):
    out = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        np.lib.format.write_array(out, array, version)
    return out.getvalue()


def with_header(text, body=b""):
    return b"\x93NUMPY\x02\0" + struct.pack("<I", len(text)) + text.encode("latin-1") + body


def npz(save=np.savez, **arrays):
    save(out := io.BytesIO(), **arrays)
    return out.getvalue()


def checked(plugin, data):
    source = MemorySource(data)
    file = plugin.open(source)
    return file.arrays, [*file.findings, *plugin.verify(source, file)]


def filled(shape, dtype):
    array = np.zeros(shape, dtype)
    if array.nbytes:
        array.reshape(-1).view("u1")[:] = (
            np.arange(array.nbytes) % 2 if dtype == "?" else np.arange(array.nbytes) % 61
        )
    return array


def same(ours, theirs):
    return (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape) and np.array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_shape_and_order_reads_and_writes_as_in_numpy(dtype):
    for shape in SHAPES:
        for order in "CF":
            data = npy(np.array(filled(shape, dtype), order=order))
            expected = np.load(io.BytesIO(data))
            arrays, findings = checked(Npy(), data)
            assert not findings
            Npy().write(arrays, out := io.BytesIO(), MemorySource(data))
            with np.errstate(all="ignore"):
                for ours in (arrays["array"][()], np.load(io.BytesIO(out.getvalue()))):
                    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
                    assert repr(ours.tolist()) == repr(expected.tolist())


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(version):
    array = np.array([("東京", 1)], [("é" if version < (3, 0) else "名", "U2"), ("n", "i4")])
    assert same(checked(Npy(), npy(array, version))[0]["array"][()], array)


def test_twenty_thousand_fields_are_within_the_limit():
    array = np.ones(2, [(f"a rather long name for field {n}", "f4", (1,)) for n in range(20_000)])
    assert checked(Npy(), npy(array))[0]["array"].dtype == array.dtype


@pytest.mark.parametrize(
    "text",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 1L), }",
        '{"shape":(2,1),"fortran_order":False,"descr":u"<i2"}\r\n',
        "  {'descr': ('<i2', (1,)), 'fortran_order': False, 'shape': (2,)}",
    ],
)
def test_headers_as_other_writers_spell_them(text):
    arrays, findings = checked(Npy(), with_header(text, b"\1\0\2\0"))
    assert not findings and arrays["array"][()].tolist() == [[1], [2]]


def test_an_l_in_a_field_name_stays():
    text = "{'descr': [('3L', '|u1')], 'fortran_order': False, 'shape': (1L,)}"
    assert checked(Npy(), with_header(text, b"\7"))[0]["array"].dtype.names == ("3L",)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').abort()",
        "{'descr': f'{1}', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<i2', 'fortran_order': 0, 'shape': ()}",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (-1,)}",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2**40,)}",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
        "{'descr': 'nonsense', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<i2', 'shape': ()}",
        "[" * 5000,
        "",
    ],
    ids=range(10),
)
def test_a_bad_header_is_a_finding(text):
    arrays, (finding,) = checked(Npy(), with_header(text, bytes(64)))
    assert not arrays and finding.kind == "framing" and "header" in finding.message


def test_objects_are_named_and_never_unpickled():
    class Trap:
        def __reduce__(self):
            return pytest.fail, ("unpickled",)

    for array in (np.array([Trap()]), np.array([(1, Trap())], "i4,O")):
        arrays, (finding,) = checked(Npy(), npy(array))
        assert not arrays and finding.kind == "unsupported" and "pickle" in finding.message


def test_repeated_saves_are_all_there_and_stray_bytes_are_told():
    arrays, (finding,) = checked(Npy(), npy(np.arange(3)) + npy(np.eye(2)) + b"extra")
    assert list(arrays) == ["array", "array_1"] and same(arrays["array_1"][()], np.eye(2))
    assert (finding.kind, finding.length) == ("framing", 5)


@pytest.mark.parametrize("order", "CF")
def test_a_cut_anywhere_keeps_exactly_the_complete_rows(order):
    array = np.array(np.arange(1, 25, dtype="i2").reshape(4, 3, 2), order=order)
    data = npy(array)
    for size in range(2, len(data)):
        assert Npy().score(data[:size])
        arrays, (finding,) = checked(Npy(), data[:size])
        assert finding.kind == "truncated"
        if size >= 128:
            present = np.frombuffer(data[128 : size - size % 2], "i2")
            rows = sum(np.isin(row, present).all() for row in array)
            assert arrays["array"].readable_rows == rows
            assert same(arrays["array"][:rows], array[:rows])
            with pytest.raises(DecodeError, match="cut"):
                arrays["array"][rows]


@pytest.mark.parametrize("small", [False, True])
def test_random_slices_equal_numpys(monkeypatch, small):
    if small:
        monkeypatch.setattr(stored_array, "_SPAN_BYTES", 200)
        monkeypatch.setattr(stored_array, "_GAP_BYTES", 16)
    chance = random.Random(0)
    for _ in range(150):
        shape = [chance.randint(1, 9) for _ in range(chance.randint(1, 4))]
        array = np.arange(np.prod(shape), dtype=">i4").reshape(shape, order=chance.choice("CF"))
        stored = checked(Npz(), npz(chance.choice([np.savez, np.savez_compressed]), x=array))[0][
            "x"
        ]
        index = tuple(
            chance.choice(
                [
                    chance.randrange(-size, size),
                    slice(None),
                    slice(chance.randrange(size), chance.randrange(12), chance.randint(1, 3)),
                ]
            )
            for size in shape[: chance.randint(1, len(shape))]
        )
        assert np.array_equal(stored[index], array[index]), (shape, index)


@pytest.mark.parametrize("index", [500, (slice(None), 7), (slice(None, None, 100), 3, slice(4))])
def test_a_slice_reads_little_more_than_itself(index):
    source = CountingSource(npz(x=np.zeros((600, 40, 1024), "u1")))
    values = Npz().open(source).arrays["x"][index]
    assert source.count < 2 * values.nbytes + 100_000


MEMBERS = {"x": np.arange(60.0).reshape(20, 3), "deep/y": np.arange(20), "z": np.array("text")}
SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


def readable(arrays, findings):
    """The members that the check vouches for, whole."""
    blamed = {finding.feature for finding in findings}
    return {name: array[()] for name, array in arrays.items() if name not in blamed}


@SAVERS
def test_an_archive_reads_and_writes_as_in_numpy(save):
    arrays, findings = checked(Npz(), data := npz(save, **MEMBERS))
    Npz().write(arrays, out := io.BytesIO(), MemorySource(data))
    assert not findings and list(arrays) == list(MEMBERS)
    for name, array in MEMBERS.items():
        assert same(arrays[name][()], array) and same(
            np.load(io.BytesIO(out.getvalue()))[name], array
        )
    methods = [
        zipfile.ZipFile(io.BytesIO(one)).infolist()[0].compress_type
        for one in (data, out.getvalue())
    ]
    assert methods[0] == methods[1]


@SAVERS
def test_a_flipped_bit_never_passes_and_costs_one_member_at_most(save):
    data = npz(save, **MEMBERS)
    for at in range(len(data)):
        altered = flipped(data, at, 1 << at % 8)
        arrays, findings = checked(Npz(), altered)
        good = readable(arrays, findings)
        assert Npz().score(altered), at
        assert all(same(array, MEMBERS[name]) for name, array in good.items()), at
        assert len(good) >= 2, (at, findings)
        assert len(good) == 3 or any(one.severity == "error" for one in findings), at


class Pipe(io.RawIOBase):
    """Cannot seek, so that sizes and checksums follow the data."""

    def __init__(self):
        self.data = b""

    def write(self, data):
        self.data += bytes(data)
        return len(data)


@SAVERS
@pytest.mark.parametrize("streamed", [False, True])
def test_a_cut_archive_gives_what_its_local_headers_do(save, streamed):
    save(pipe := Pipe(), **MEMBERS)
    data = pipe.data if streamed else npz(save, **MEMBERS)
    starts = [info.header_offset for info in zipfile.ZipFile(io.BytesIO(data)).infolist()]
    ends = [*starts[1:], data.index(b"PK\1\2")]
    for size in range(4, len(data), 3):
        arrays, findings = checked(Npz(), data[:size])
        assert {finding.kind for finding in findings} == {"truncated"}, size
        for (name, array), end in zip(MEMBERS.items(), ends, strict=True):
            if end <= size:
                assert same(readable(arrays, findings)[name], array), size
            elif name in arrays and array.ndim:
                rows = arrays[name].readable_rows
                assert same(arrays[name][:rows], array[:rows]), size


def test_members_that_are_no_arrays_are_bytes():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("folder/", b"")
        archive.writestr("empty", b"")
        archive.writestr("notes.json", b"{}")
        archive.writestr("A.NPY", npy(np.arange(2)))
        archive.writestr("packed.npy", npy(np.arange(2)), zipfile.ZIP_BZIP2)
    data = out.getvalue()
    for whole in (data, data[: data.index(b"PK\1\2")]):
        arrays, findings = checked(Npz(), whole)
        assert list(arrays) == ["empty", "notes.json", "A"]
        assert arrays["notes.json"][()].tobytes() == b"{}"
        assert (findings[-1].kind, findings[-1].feature) == ("unsupported", "packed")
