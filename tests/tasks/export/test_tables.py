import csv
import io
import json
import tarfile

import numpy as np
import pyarrow.parquet as parquet
import pytest

from tests.support import example, field, recordscope, sequence_example, write_tfrecord
from viewer.tasks.export.tabular import cells, tables


def exported(source, ending, *flags):
    result = recordscope("export", source, "-o", out := source.with_name(f"out{ending}"), *flags)
    if not out.exists():
        return result, None
    if ending == ".parquet":
        return result, parquet.read_table(out).to_pydict()
    with open(out, encoding="utf-8", newline="") as file:
        return result, {name: list(rest) for name, *rest in zip(*csv.reader(file), strict=True)}


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_a_member_that_does_not_decode_is_named(tmp_path, ending):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        for name in ("a.txt", "b.txt", "b.json.gz"):
            (member := tarfile.TarInfo(name)).size = 4
            archive.addfile(member, io.BytesIO(b"text"))
    result, _ = exported(path, ending)
    assert result.status == 1 and "1 record did not decode. Cells of json.gz" in result.out
    assert exported(path, ending, "--feature", "txt", "--force")[0].status == 0


def test_a_feature_that_does_not_decode_differs_from_one_that_is_missing(tmp_path):
    three_bytes = field(1, field(1, field(1, "v") + field(2, field(2, field(1, b"abc")))))
    payloads = [example({"v": 0.5}), example({"w": 1}), three_bytes, example({"v": 1.5})]
    result, columns = exported(write_tfrecord(tmp_path / "a.tfrecord", payloads), ".parquet")
    assert columns["v"] == [0.5, None, None, 1.5]
    assert result.status == 1 and "1 record did not decode. Cells of v" in result.out


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize("kind", ["m8[ns]", "m8[M]", "m8[fs]", "M8[ps]"])
def test_times_keep_every_digit(tmp_path, kind, ending):
    np.save(tmp_path / "a.npy", np.array([1, -1500, 10**15 + 1]).astype(kind))
    result, columns = exported(tmp_path / "a.npy", ending)
    assert list(map(int, columns["array"])) == [1, -1500, 10**15 + 1]
    assert np.dtype(kind).name in result.err


def test_parquet_does_not_round_microseconds_or_long_doubles(tmp_path):
    third = np.longdouble(1) / 3
    np.savez(tmp_path / "a.npz", t=np.array([-7], "m8[us]"), x=[third])
    columns = exported(tmp_path / "a.npz", ".parquet")[1]
    assert (columns["t"], np.longdouble(columns["x"][0])) == ([-7], third)


@pytest.mark.parametrize("kind", ["M8[s]", "M8[D]"])
def test_a_date_beyond_the_column_is_refused(tmp_path, kind):
    np.save(tmp_path / "a.npy", np.array([10**15]).astype(kind))
    result, columns = exported(tmp_path / "a.npy", ".csv")
    assert (result.status, columns) == (2, None) and "too large" in result.err


@pytest.mark.parametrize("flags", [(), ("--feature", "x")])
def test_a_feature_list_has_one_column_whatever_the_context_has(tmp_path, flags):
    contexts = [{"x": "a"}, {}, {"x": "b"}, {}]
    payloads = [sequence_example(one, {"x": [n, n]}) for n, one in enumerate(contexts)]
    columns = exported(write_tfrecord(tmp_path / "a.tfrecord", payloads), ".parquet", *flags)[1]
    assert columns["x"] == ["a", None, "b", None]
    assert columns["sequences/x"] == [[n, n] for n in range(4)]


def test_large_rows_reach_the_engine_a_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_BYTES", 100)
    sizes, chunk = [], cells.TableCells.chunk
    monkeypatch.setattr(
        cells.TableCells, "chunk", lambda *a: sizes.append(len(a[1][1])) or chunk(*a)
    )
    np.save(tmp_path / "a.npy", pixels := np.arange(240, dtype="u1").reshape(5, 4, 4, 3))
    result, columns = exported(tmp_path / "a.npy", ".csv")
    assert list(map(json.loads, columns["array"])) == pixels.reshape(5, -1).tolist()
    assert max(sizes) == 2 and "axes of array are joined" in result.err


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_an_order_holds_over_many_chunks(tmp_path, ending):
    np.save(tmp_path / "a.npy", np.arange(70_000))
    columns = exported(tmp_path / "a.npy", ending, "--order-by", '"array" DESC')[1]
    assert list(map(int, columns["array"])) == list(range(70_000))[::-1]


def test_a_range_has_no_columns_of_array_files_outside_it(tmp_path):
    for number, name in enumerate("abc"):
        np.savez(tmp_path / f"part-{number}.npz", **{name: np.arange(2)})
    out = tmp_path / "out.csv"
    recordscope("export", *sorted(tmp_path.glob("*.npz")), "--records", "2:4", "-o", out)
    assert out.read_text().split() == ["_record,b", "2,0", "3,1"]
