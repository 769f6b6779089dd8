import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import recordscope

TABLE = pa.table({"year": [1, 1, 2], "kind": ["a/é b", None, "007"], "value": [7, 8, 9]})
KEYS = ["year", "kind"]
WRITERS = {
    "pyarrow": lambda folder: pq.write_to_dataset(TABLE, folder, KEYS),
    "polars": lambda folder: polars.from_arrow(TABLE).write_parquet(folder, partition_by=KEYS),
    "duckdb": lambda folder: duckdb.from_arrow(TABLE).write_parquet(str(folder), partition_by=KEYS),
}


def selected(path, columns="year, kind, value"):
    return recordscope("sql", f"SELECT {columns} FROM records ORDER BY value", path).rows


@pytest.mark.parametrize("writer", WRITERS)
def test_keys_are_columns_in_queries_and_exports(tmp_path, writer):
    WRITERS[writer](source := tmp_path / "set")
    assert selected(source) == TABLE.to_pylist()
    assert [
        row["features"]["value"] for row in recordscope("cat", source, "--where", "year = 2").rows
    ] == [9]
    assert recordscope("export", source, "-o", tmp_path / "all.parquet").status == 0
    assert pq.read_table(tmp_path / "all.parquet").sort_by("value").to_pylist() == TABLE.to_pylist()
    assert recordscope("export", source, "--shards", "1", "-o", tmp_path / "shards").status == 0
    assert selected(tmp_path / "shards") == TABLE.to_pylist()


def test_each_folder_is_a_split_unless_a_key_names_it(tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "one", ["year"])
    splits = [row["_split"] for row in selected(tmp_path / "one", "_split")]
    assert splits == ["year=1", "year=1", "year=2"]
    table = TABLE.append_column("split", [["train", "test", "train"]])
    pq.write_to_dataset(table, tmp_path / "two", ["split", "year"])
    splits = [row["_split"] for row in selected(tmp_path / "two", "_split")]
    assert splits == ["train", "test", "train"]


def test_a_repaired_file_can_take_its_sources_place(tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "set", ["year"])
    (path,) = (tmp_path / "set" / "year=2").iterdir()
    recordscope("repair", path, "-o", tmp_path / "new.parquet")
    assert pq.read_table(tmp_path / "new.parquet").to_pylist() == [{"kind": "007", "value": 9}]


@pytest.mark.parametrize("ending", [".tfrecord", ".tar", ".npz", ".arrow"])
def test_other_formats_are_refused_with_each_ending_offered_once(tmp_path, ending):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    done = recordscope("export", tmp_path / "a.parquet", "-o", target := tmp_path / f"a{ending}")
    assert (done.status, done.err.count(".parquet"), target.exists()) == (2, 1, False)


def test_a_stored_column_is_edited_and_a_key_is_not(tmp_path):
    pq.write_to_dataset(TABLE, source := tmp_path / "set", ["year"])
    assert "folder's name" in recordscope("mark", source, "--records", "2:3", "--set", "year=5").err
    assert recordscope("mark", source, "--records", "2:3", "--set", 'kind="new"').status == 0
    recordscope("export", source, "-o", tmp_path / "all.parquet")
    assert selected(tmp_path / "all.parquet")[2] == {"year": 2, "kind": "new", "value": 9}
