import random

import pyarrow as pa
import pytest

from tests.support import flipped, recordscope
from tests.support.damage import damaged
from tests.support.tables import hub_table, read_table, write_table
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.formats.arrow import ipc
from viewer.storage.local import FileSource
from viewer.workers.isolation import isolating

TABLE = hub_table()


def spoiled(folder, name, change):
    path = write_table(folder, name, TABLE)
    path.write_bytes(change(path.read_bytes()))
    return path


def within_row(data, row):
    return data.index(TABLE["image"][row]["bytes"].as_py()) + 40


def checked(path):
    report = recordscope("check", path, "--json").json
    return report["records"], report["intact"], [one["kind"] for one in report["findings"]]


def repaired(path):
    result = recordscope("repair", path, "-o", target := path.with_stem("out"))
    return read_table(target).to_pylist(), result.out + result.err


def test_a_bad_page_costs_its_row_group(tmp_path):
    path = spoiled(tmp_path, "checked.parquet", lambda data: flipped(data, within_row(data, 14)))
    assert checked(path) == (30, 20, ["checksum"])
    rows = recordscope("cat", path).rows
    assert [row["record"] for row in rows if row["status"] == "damaged"] == list(range(10, 20))
    assert (rows[14]["features"]["label"], "image" in rows[14]["features"]) == (2, False)
    query = "SELECT count(*) AS n FROM records WHERE _status = 'ok'"
    assert recordscope("sql", query, path).rows == [{"n": 20}]
    assert recordscope("sql", "SELECT count(image) AS n FROM records", path).status == 1
    kept, said = repaired(path)
    assert kept == TABLE.to_pylist()[:10] + TABLE.to_pylist()[20:]
    assert "records 10 to 19: checksum mismatch" in said
    assert "image" in recordscope("cat", path, "--ignore-checksums").rows[14]["features"]


@pytest.mark.parametrize("name", ["checked.parquet", "stream.arrow", "file.arrow"])
def test_a_cut_file_is_truncated_and_arrow_keeps_its_whole_batches(tmp_path, name):
    path = spoiled(tmp_path, name, lambda data: data[: within_row(data, 25)])
    rows = 0 if "parquet" in name else 20
    assert checked(path) == (rows, rows, ["truncated"])
    assert not rows or repaired(path)[0] == TABLE.to_pylist()[:20]


def test_a_query_loses_only_the_bad_one_of_many_small_groups(tmp_path):
    texts = [f"text {n:03}" for n in range(100)]
    path = write_table(tmp_path, "checked.parquet", pa.table({"t": texts}), rows=4)
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.index(b"text 050")))
    result = recordscope("sql", "SELECT t FROM records", path)
    assert [row["t"] for row in result.rows] == texts[:48] + [None] * 4 + texts[52:]
    assert result.status == 1


def test_a_zeroed_header_costs_its_batch(tmp_path):
    def zeroed(data):
        start = data.rindex(b"\xff" * 4, 0, within_row(data, 10) - 40)
        return data[:start] + bytes(64) + data[start + 64 :]

    path = spoiled(tmp_path, "stream.arrow", zeroed)
    assert checked(path) == (20, 20, ["framing"])
    kept, said = repaired(path)
    assert kept == TABLE.to_pylist()[:10] + TABLE.to_pylist()[20:]
    assert "broken framing" in said


def test_a_footer_that_lies_about_its_length_is_named(tmp_path):
    path = spoiled(tmp_path, "plain.parquet", lambda data: data[:-8] + b"\xff\xff\xff\x7fPAR1")
    assert checked(path) == (0, 0, ["framing"])


def test_a_failed_read_is_no_damage(tmp_path, monkeypatch):
    table = ShardSet([write_table(tmp_path, "plain.parquet", TABLE)]).shards[0].open()

    def fail(*_):
        raise ReadError("The disk is gone.")

    with monkeypatch.context() as patch, pytest.raises(ReadError, match="disk is gone"):
        patch.setattr(FileSource, "readinto", fail)
        table.index()
    table.index()
    assert (table.intact, len(table.findings)) == (30, 0)


@pytest.mark.parametrize(
    "name",
    ["checked.parquet", "v2.parquet", "stream.arrow", "file.arrow", "lz4.feather", "zstd.arrow"],
)
def test_seeded_damage_is_reported_and_intact_rows_read(tmp_path, name, monkeypatch):
    monkeypatch.setattr(ipc, "_SMALL_BYTES", 0)
    table = pa.table({"n": range(30), "t": [[f"text {n}"] * (n % 4) for n in range(30)]})
    data, found = write_table(tmp_path, name, table).read_bytes(), 0
    for seed in range(40):
        (path := tmp_path / f"{seed}-{name}").write_bytes(damaged(random.Random(seed), data, 2))
        dataset = ShardSet([path])
        intact = [record.readable() for _, record in dataset.records() if record.intact]
        assert (dataset.errors, dataset.intact) == ([], len(intact)), seed
        assert not any(reasons for _, reasons in intact), seed
        found += any(dataset.findings())
        assert len(intact) == 30 or any(dataset.findings()), seed
        for values, _ in intact if name == "checked.parquet" else ():
            number, texts = values.values()
            assert texts == [b"text %d" % number] * (number % 4), seed
    assert found > 20


def test_a_child_process_gives_the_same(tmp_path):
    path = spoiled(tmp_path, "checked.parquet", lambda data: flipped(data, within_row(data, 14)))
    expected = recordscope("cat", path).rows
    with isolating():
        assert recordscope("cat", path).rows == expected
