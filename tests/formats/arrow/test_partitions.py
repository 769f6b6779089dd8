import polars
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import recordscope

TABLE = pa.table({"year": [1, 1, 2], "kind": ["a", "b", "a"], "value": [7, 8, 9]})


def splits(folder):
    rows = recordscope("sql", "SELECT _split FROM records ORDER BY value", folder).rows
    return [row["_split"] for row in rows]


def test_partitions_are_splits_and_an_export_names_the_columns_it_lacks(tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "one", ["year"])
    assert splits(tmp_path / "one") == ["year=1", "year=1", "year=2"]
    pq.write_to_dataset(TABLE, tmp_path / "two", ["year", "kind"])
    assert splits(tmp_path / "two") == ["year=1/kind=a", "year=1/kind=b", "year=2/kind=a"]
    done = recordscope("export", tmp_path / "two", "-o", tmp_path / "all.parquet")
    assert "no column for kind and year" in done.err


def test_a_partition_column_that_the_files_hold_too_is_not_missed(tmp_path):
    polars.from_arrow(TABLE).write_parquet(tmp_path / "set", partition_by="year")
    for name in ("all.parquet", "all.jsonl"):
        done = recordscope("export", tmp_path / "set", "-o", tmp_path / name)
        assert (done.status, "no column" in done.err) == (0, False)
    assert pq.read_table(tmp_path / "all.parquet")["year"].to_pylist() == [1, 1, 2]


def test_a_refusal_offers_each_ending_once(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    done = recordscope("export", tmp_path / "a.parquet", "-o", tmp_path / "a.tfrecord")
    assert done.err.count(".parquet") == 1
