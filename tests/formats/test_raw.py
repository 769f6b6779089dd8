"""Arrays without a header, and Megatron's documents."""

import json
import random
import struct

import ml_dtypes
import numpy as np
import pytest

import viewer
from tests.support import recordscope
from viewer.content.arrays.likely_types import likely_types
from viewer.dataset.dataset import ShardSet

DOCUMENTS = [[[1, 2], [3]], [[4, 5, 6, 7]], [[8], [9], [10]]]


def write_megatron(folder, documents=DOCUMENTS, name="corpus", multimodal=False):
    sentences = [one for document in documents for one in document]
    lengths = np.array([len(one) for one in sentences], "<i4")
    firsts = np.cumsum([0, *map(len, documents)])
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, len(lengths), len(firsts))
    pointers = 2 * (np.cumsum(lengths) - lengths)
    modes = bytes(one[0] % 2 for one in sentences if multimodal)
    (folder / f"{name}.idx").write_bytes(b"".join([header, lengths, pointers, firsts, modes]))
    np.concatenate(sentences).astype("<u2").tofile(folder / f"{name}.bin")
    return folder / f"{name}.bin"


@pytest.mark.parametrize("dtype", ["uint16", ">i4", "float64", "bfloat16"])
@pytest.mark.parametrize("name", ["a.bin", "a.npy"])
def test_values_read_as_they_were_written(tmp_path, dtype, name):
    values = np.arange(60).reshape(-1, 4).astype(getattr(ml_dtypes, dtype, dtype))
    (path := tmp_path / name).write_bytes(b"abc" + values.tobytes())
    with viewer.open(path, dtype=dtype, shape=(-1, 4), offset=3) as dataset:
        assert [record["array"].tolist() for record in dataset] == values.tolist()


def test_export_writes_raw_values_or_npy(tmp_path):
    np.arange(12, dtype="u2").tofile(path := tmp_path / "a.bin")
    for name in ("b.bin", "b.npy"):
        flags = ("--dtype", "uint16", "--shape", "?,4", "--records", "1:")
        recordscope("export", path, *flags, "-o", tmp_path / name)
    assert np.fromfile(tmp_path / "b.bin", "u2").tolist() == list(range(4, 12))
    assert np.load(tmp_path / "b.npy").shape == (2, 4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "--dtype"),
        (("--dtype", "object"), "no type of number"),
        (("--dtype", "u2", "--shape", "?,?"), "no shape"),
        (("--shape", "?,4"), "go with --dtype"),
        (("--dtype", "u2", "--shape", "?,7"), "belong to no row"),
        (("--dtype", "u2", "--shape", "99999999999,7"), "but the file has 600"),
    ],
)
def test_a_wrong_description_is_explained(tmp_path, flags, words):
    np.arange(300, dtype="u2").tofile(path := tmp_path / "a.bin")
    done = recordscope("check", path, *flags)
    assert words in " ".join((done.out + done.err).split())


@pytest.mark.parametrize(
    "dtype", ["uint8", "uint16", "int32", "int64", "float16", "float32", "float64", "bfloat16"]
)
def test_the_true_type_is_the_likeliest(dtype):
    chance, top = np.random.default_rng(0), 256 if dtype == "uint8" else 50257
    values = chance.normal(size=8000) if "float" in dtype else chance.integers(0, top, 8000)
    assert likely_types(values.astype(getattr(ml_dtypes, dtype, dtype)).tobytes())[0] == dtype


def test_megatron_opens_as_documents_and_is_written_with_its_index(tmp_path):
    path = write_megatron(tmp_path)
    for paths in ([path], [tmp_path], [path, path.with_suffix(".idx")]):
        rows = [record["tokens"].tolist() for _, record in ShardSet(paths).records()]
        assert rows == [[1, 2, 3], [4, 5, 6, 7], [8, 9, 10]]
    assert json.loads(recordscope("check", path, "--deep", "--json").out)["intact"] == 3
    recordscope("export", path, "--where", "len(tokens) = 3", "-o", tmp_path / "b.bin")
    write_megatron(tmp_path, DOCUMENTS[::2], "wanted")
    for ending in ("bin", "idx"):
        assert (tmp_path / f"b.{ending}").read_bytes() == (
            tmp_path / f"wanted.{ending}"
        ).read_bytes()


def test_a_multimodal_index_gives_and_keeps_its_modes(tmp_path):
    path = write_megatron(tmp_path, multimodal=True)
    rows = recordscope("sql", "SELECT modes, lengths FROM records", path).rows
    assert [row["modes"] for row in rows] == [[1, 1], [0], [0, 1, 0]]
    assert [row["lengths"] for row in rows] == [[2, 1], [4], [1, 1, 1]]
    recordscope("export", path, "--where", "len(tokens) = 3", "-o", tmp_path / "b.bin")
    write_megatron(tmp_path, DOCUMENTS[::2], "wanted", multimodal=True)
    assert (tmp_path / "b.idx").read_bytes() == (tmp_path / "wanted.idx").read_bytes()


def test_seeded_cuts_of_a_raw_array_cost_only_the_last_row(tmp_path):
    values, chance = np.arange(600, dtype="u2").reshape(-1, 6), random.Random(0)
    for size in chance.sample(range(12, values.nbytes), 8):
        (path := tmp_path / f"{size}.bin").write_bytes(values.tobytes()[:size])
        report = recordscope("check", path, "--dtype", "uint16", "--shape", "?,6", "--json").json
        assert (report["intact"], len(report["findings"])) == (size // 12, size % 12 > 0)


def test_seeded_damage_to_either_file_is_found(tmp_path):
    chance = random.Random(0)
    for trial in range(40):
        path = write_megatron(tmp_path, name=str(trial))
        harmed = path.with_suffix(".idx") if trial % 4 else path
        data = harmed.read_bytes()
        at = chance.randrange(9, len(data))
        harmed.write_bytes(data[:at] + (b"\xf0" + data[at + 1 :] if trial % 2 else b""))
        dataset = ShardSet([path])
        assert all(not record.readable()[1] for _, record in dataset.records())
        assert list(dataset.findings())
        assert not dataset.errors
