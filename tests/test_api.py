import subprocess
import sys

import duckdb
import numpy as np
import polars
import pyarrow
import pytest

import viewer
from tests.support import example, write_tfrecord


@pytest.fixture
def path(tmp_path):
    records = [example({"label": n, "tags": ["a", "é"][:n], "raw": b"\xff"}) for n in range(4)]
    write_tfrecord(tmp_path / "a.tfrecord", records, damaged=[3])
    return tmp_path / "a.tfrecord"


def test_length_indexing_and_iteration(path):
    with viewer.open(path) as records:
        assert len(records) == 4
        assert records[-2]["label"].tolist() == [2] and records[2]["tags"] == [b"a", "é".encode()]
        assert [record.status for record in records] == ["ok", "ok", "ok", "damaged"]
        assert [record.number for record in records[1:3]] == [1, 2]
        assert [(one.kind, one.row) for _, one in records.findings()] == [("checksum", 3)]
        with pytest.raises(IndexError, match="no record 4"):
            records[4]


def test_what_is_no_dataset_is_refused(tmp_path):
    (tmp_path / "page.tfrecord").write_text("<!DOCTYPE html><html></html>")
    with pytest.raises(viewer.UsageError, match="HTML"):
        viewer.open(tmp_path / "page.tfrecord")


def test_where_gives_records_under_their_own_numbers(path):
    records = viewer.open(path)
    assert [record.number for record in records.where("label > 0")] == [1, 2]
    with pytest.raises(viewer.UsageError, match='Did you mean "label"'):
        records.where("lable > 0")


def test_arrow_readers_take_a_dataset(path):
    records = viewer.open(path)
    table = pyarrow.table(records)
    table.validate(full=True)
    assert table.select(["label", "tags", "raw", "_status"]).to_pylist()[2:] == [
        {"label": 2, "tags": ["a", "é"], "raw": b"\xff", "_status": "ok"},
        {"label": None, "tags": None, "raw": None, "_status": "damaged"},
    ]
    assert polars.DataFrame(records)["label"].to_list() == [0, 1, 2, None]
    with duckdb.connect() as connection:
        assert connection.sql("SELECT sum(label), max(_record) FROM records").fetchall() == [(3, 3)]


def test_arrays_of_every_type_are_valid_arrow(tmp_path):
    kinds = ["?", "i1", ">u2", "f2", "g", "c16", "M8[Y]", "M8[ms]", "m8[h]", "U3", "S2", "V2"]
    arrays = {
        f"{kind}{shape}": np.ones(shape, kind) for kind in kinds for shape in [3, (2, 2), (3, 0)]
    }
    np.savez(tmp_path / "a.npz", **arrays)
    table = pyarrow.table(viewer.open(tmp_path / "a.npz"))
    table.validate(full=True)
    assert table["c163"].to_pylist() == [[1, 0]] * 3
    assert table["?(2, 2)"].to_pylist() == [[True, True], [True, True], None]


def test_a_file_that_shrinks_fails_the_stream(path):
    records = viewer.open(path)
    reader = pyarrow.RecordBatchReader.from_stream(records)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(Exception, match=r"a\.tfrecord"):
        reader.read_all()


def test_reading_imports_neither_qt_nor_duckdb(path):
    script = f"import sys, viewer; viewer.open({str(path)!r})[0]['label']; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"PySide6", "duckdb"} & set(done.stdout.split())
