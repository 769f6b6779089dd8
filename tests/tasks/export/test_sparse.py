"""The writer for sparse tables is held against DuckDB's."""

import duckdb
import numpy as np
import pyarrow.parquet as parquet
import pytest

from tests.support import example, recordscope, sequence_example, write_tfrecord
from viewer.tasks.export.tabular import cells, sparse, sparse_parquet

VALUES = [3, -(2**40), 0.1, [1, 2], [0.5] * 20, "", "=1", 'a,"b"\n', "#é", ["a", ""], b"\xff", []]


def examples(folder):
    random = np.random.default_rng(0)
    records = []
    for _ in range(60):
        record = {f"k{n}": VALUES[n] for n in random.choice(len(VALUES), 2).tolist()}
        record |= {"=mi,xed": VALUES[random.integers(12)]} if random.random() < 0.5 else {}
        records.append(example(record | {"either": [1, "a", 0.5][random.integers(3)]}))
    return write_tfrecord(folder / "a.tfrecord", [*records, example({})])


def sequences(folder):
    records = [sequence_example({"n": n}, {f"s{n % 3}": [[1, 2], [n]] * n}) for n in range(7)]
    return write_tfrecord(folder / "a.tfrecord", records)


def arrays(folder):
    kinds = [
        "?",
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "u8",
        "f2",
        "f4",
        "f8",
        "c8",
        "c16",
        "M8[D]",
        "M8[s]",
        "M8[ns]",
        "m8[s]",
        "U3",
        "S3",
    ]
    numbers = np.arange(-4, 14).reshape(9, 2)
    members = {f"list{n}": numbers.astype(kind) for n, kind in enumerate(kinds)}
    members |= {f"one{n}": numbers[: 3 + n % 7, 0].astype(kind) for n, kind in enumerate(kinds)}
    np.savez(folder / "a.npz", **members, never=np.array(["NaT", "2020"], "M8[s]"))
    return folder / "a.npz"


def objects(folder):
    rows = [{"deep": [[1, 2], [], [3]], "gaps": [1.5, None]}, {"deep": []}, {}, {"gaps": [None]}]
    np.save(folder / "a.npy", np.array(rows, object))
    return folder / "a.npy"


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize(
    ("source", "flags"),
    [
        *((source, []) for source in (examples, sequences, arrays, objects)),
        (examples, ["--order-by", "hash(_record)", "--where", "_record > 4"]),
        (examples, ["--where", "false"]),
    ],
)
def test_it_writes_the_same_table(tmp_path, monkeypatch, source, flags, ending):
    path, usual, ours = source(tmp_path), tmp_path / f"x{ending}", tmp_path / f"y{ending}"
    assert recordscope("export", path, "-o", usual, *flags).status == 0
    monkeypatch.setattr(cells, "_WIDE", 0)
    monkeypatch.setattr(sparse_parquet, "_GROUP_BYTES", 9000)
    assert recordscope("export", path, "-o", ours, *flags).status == 0
    if ending == ".csv":
        assert ours.read_bytes() == usual.read_bytes()
        return
    assert parquet.read_metadata(ours).created_by == "Recordscope"
    assert parquet.read_table(ours).equals(parquet.read_table(usual))
    texts = (f"SELECT t::VARCHAR FROM read_parquet('{one}') t" for one in (usual, ours))
    first, second = (duckdb.connect().execute(text).fetchall() for text in texts)
    assert first == second


def test_only_an_absurd_csv_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "MAX_EMPTY_CSV_CELLS", 10_000)
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({f"k{n}": n}) for n in range(510)])
    result = recordscope("export", path, "-o", out := tmp_path / "b.csv")
    assert result.status == 2 and "Write Parquet" in result.err and not out.exists()
    assert recordscope("export", path, "-o", out, "--records", "0:2").status == 0
    assert recordscope("export", path, "-o", out := tmp_path / "b.parquet").status == 0
    assert parquet.read_table(out, columns=["k508"])["k508"].to_pylist()[-3:] == [None, 508, None]
