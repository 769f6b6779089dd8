"""Arrays of Python objects against NumPy, and what must be refused."""

import io
import os
import pickle
import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

import viewer
from tests.support import example, flipped, png, recordscope, tfrecord
from viewer.core.errors import UnsupportedError
from viewer.core.source import MemorySource
from viewer.dataset.tables.arrays.object_fields import object_fields
from viewer.formats.numpy import pickle_reader
from viewer.formats.numpy.npy import Npy

DTYPES = ["?", "u1", ">i4", "f2", ">f8", "c8", "S3", "U2", "M8[ms]", ">m8[2D]", "V3", "i2,(2,)f4"]
ATOMS = [None, True, 0, -5, 300, 70_000, 2**70, 1.5, 2j, "", "東京", "a\0", b"", b"\xff\0"]


def boxed(*items):
    array = np.empty(len(items), object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def npy(array, protocol=4, body=None):
    header = {"descr": "|O", "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(out := io.BytesIO(), header)
    return out.getvalue() + (body or pickle.dumps(array, protocol))


def opened(data):
    return Npy().open(MemorySource(data))


def anything(chance, depth=0):
    kind, count = chance.randrange(9 if depth < 3 else 4), chance.randrange(4)
    if kind == 0:
        return chance.choice(ATOMS)
    if kind == 1:
        pool = chance.choice([[1, 255, 256, 65_536, -1], [0.5, -1e300], [1, 2.5]])
        return chance.choices(pool, k=chance.choice([3, 20, 1100]))
    if kind < 4:
        array = np.arange(count * 2).astype(chance.choice(DTYPES[:10])).reshape(count, 2)
        other = np.ones(count, chance.choice(DTYPES))
        return chance.choice([array, array.T, other, *array.flat[:1]])
    items = [anything(chance, depth + 1) for _ in range(count)]
    if kind == 4:
        return dict(zip(["a", 1, (2, b"b")], items, strict=False))
    return [items, tuple(items), boxed(*items), items * 2][kind - 5]


def plain(item):
    if isinstance(item, np.ndarray | np.generic):
        if item.dtype.hasobject:
            return item.shape, plain(item.tolist())
        native = np.asarray(item).astype(item.dtype.newbyteorder("="))
        return type(item), native.dtype, item.shape, native.tobytes()
    if isinstance(item, dict):
        return {key: plain(value) for key, value in item.items()}
    return type(item), list(map(plain, item)) if isinstance(item, list | tuple) else item


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_any_plain_data_reads_as_numpy_reads_it(protocol):
    for seed in range(60):
        chance = random.Random(seed)
        array = boxed(*(anything(chance) for _ in range(4))).reshape(chance.choice([(4,), (2, 2)]))
        data = npy(array.T, protocol)
        file = opened(data + data)
        assert not file.findings and list(file.arrays) == ["array", "array_1"]
        assert plain(file.arrays["array"][()]) == plain(
            np.load(io.BytesIO(data), allow_pickle=True)
        )
        object_fields(file.arrays["array"], whole=seed % 2)


def test_damage_is_a_finding_or_other_data_and_never_an_exception():
    for seed in range(150):
        chance = random.Random(seed)
        data = npy(boxed(anything(chance, 1), {"x": np.ones(2, DTYPES[seed % 12])}))
        assert [one.kind for one in opened(data[: chance.randrange(128, len(data))]).findings] == [
            "truncated"
        ]
        file = opened(flipped(data, chance.randrange(128, len(data))))
        assert file.arrays or file.findings
        for array in file.arrays.values():
            with suppress(UnsupportedError):
                object_fields(array, whole=False)


def test_python_2_strings_are_text_and_hold_arrays():
    def array(dtype, data):
        start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R"
        kind = b"cnumpy\ndtype\nU\2%bK\0K\1\x87R(K\3U\1|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK?tb"
        return start + b"(K\1\x8a\1\2\x85" + kind % dtype + b"\x89" + data + b"tb"

    body = b"\x80\2" + array(b"O8", b"](U\3cat" + array(b"u1", b"U\2\xff\1") + b"e") + b"."
    text, numbers = opened(npy(boxed(0, 0), body=body)).arrays["array"][()]
    assert text == "cat" and numbers.tolist() == [255, 1]


def test_nothing_that_a_file_names_is_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for item, named in (
        (Trap(), "mkdir"),
        (Counter(), "Counter"),
        ({1}, "set"),
        (np.ndarray, "nda"),
    ):
        (finding,) = opened(npy(boxed([item]))).findings
        assert finding.kind == "unsupported" and named in finding.message
    assert not (tmp_path / "ran").exists()


def test_depth_sharing_and_size_are_bounded(monkeypatch):
    deep, doubled, cycle, chain = [], [0], [], [[]]
    for _ in range(60):
        deep = [deep]
        chain.append([chain[-1]])  # each link is built near the top, and only the whole is deep
    for _ in range(25):
        doubled = [doubled, doubled]
    cycle.append(cycle)
    monkeypatch.setattr(pickle_reader, "MAX_PICKLE_STEPS", 1 << 14)
    wide, empty, many = [np.zeros(1 << 17)] * 999, np.zeros((1 << 40, 0)), [None] * (1 << 15)
    for item in (deep, doubled, cycle, chain, wide, empty, many, 1 << 5000):
        (finding,) = opened(npy(boxed(item))).findings
        assert finding.kind == "unsupported" and "limit" in finding.message


@pytest.fixture
def saved(tmp_path):
    def saved(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return saved


@pytest.mark.parametrize(
    ("array", "rows"),
    [
        (boxed([1, 2], [], [2.5], None), [{"array": one} for one in ([1, 2], [], [2.5])] + [{}]),
        (np.array({"a": {"b": 1}, "t": "x", 3: ["y"]}), [{"a/b": 1, "t": "x", "3": ["y"]}]),
        (boxed({"a": 1}, {"b": [[1], [2]]}), [{"a": 1}, {"b": [[1], [2]]}]),
        (boxed([{"x": 1}, {"x": 2}]), [{"x": [1, 2]}]),
        (np.array([[1, "a"], [2, 3]], object), [{"0": 1, "1": "a"}, {"0": 2, "1": 3}]),
        (boxed([2**60 + 1, 0.5]), [{"0": 2**60 + 1, "1": 0.5}]),
        (np.array([(1, [2, 3])], "i4,O"), [{"f0": 1, "f1": [2, 3]}]),
        (np.array(["a", "bc"], object), [{"array": "a"}, {"array": "bc"}]),
    ],
)
def test_objects_become_features(saved, array, rows):
    result = recordscope("cat", saved(array))
    assert result.status == 0 and [row["features"] for row in result.rows] == rows


def test_lists_of_unequal_lists_are_steps(saved):
    lists = [[[1], [2, 3]], [[4], [5]], []]
    rows = recordscope("cat", saved(boxed(*lists))).rows
    assert [row["sequences"]["array"] for row in rows] == lists


def test_every_command_takes_them(saved, tmp_path):
    rows = [{"ids": list(range(n)), "box": np.ones((n, 2)), "y": n, "png": png()} for n in range(4)]
    path = saved(boxed(*rows))
    query = "SELECT y, list_sum(ids) AS total FROM records WHERE len(ids) = 3"
    assert recordscope("sql", query, path).rows == [{"y": 3, "total": 3}]
    assert recordscope("stats", path, "--json").json["features"]["ids"]["max_count"] == 3
    assert recordscope("check", path, "--deep", "--json").json["findings"] == []
    assert viewer.open(path)[2]["box"].shape == (2, 2)
    recordscope("get", path, "all", "y", "-o", tmp_path / "y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [0, 1, 2, 3]
    assert "no one array" in recordscope("get", path, "all", "ids", "-o", tmp_path / "i.npy").err
    for name in ("o.csv", "o.parquet", "o.jsonl", "o.npy"):
        assert recordscope("export", path, "--where", "y > 1", "-o", tmp_path / name).status == 0
    assert plain(np.load(tmp_path / "o.npy", allow_pickle=True)) == plain(boxed(*rows[2:]))
    recordscope("export", path, "--order-by", "y DESC", "-o", tmp_path / "r.npz")
    assert [one["y"] for one in np.load(tmp_path / "r.npz", allow_pickle=True)["array"]] == [
        3,
        2,
        1,
        0,
    ]
    recordscope("export", path, "--feature", "y", "-o", tmp_path / "f.npy")
    assert np.load(tmp_path / "f.npy").tolist() == [0, 1, 2, 3]
    assert recordscope("export", path, "--feature", "ids", "-o", tmp_path / "g.npy").status == 2


def test_a_folder_of_saved_dicts_is_one_record_a_file(tmp_path):
    for number in range(3):
        np.save(tmp_path / f"{number}.npy", {"label": number})
    assert recordscope("sql", "SELECT sum(label) AS n FROM records", tmp_path).rows == [{"n": 3}]


def test_a_saved_dict_inside_a_record_is_a_message(tmp_path):
    value = npy(np.array({"pose": np.eye(2), "name": "a"}))
    (path := tmp_path / "a.tfrecord").write_bytes(tfrecord([example({"meta": value})]))
    assert recordscope("get", path, 0, "meta/pose", "-o", tmp_path / "p.npy").status == 0
    assert np.load(tmp_path / "p.npy").tolist() == np.eye(2).tolist()
