import json
import random

import duckdb
import numpy as np
import pytest

import viewer
from tests.support import example, recordscope, write_tfrecord

CLEAN = "name,loss\n0002,2.5\n0000,0.25\n0003,1000.5\n"
LOSSES = [0.25, None, 2.5, 1000.5]


@pytest.fixture
def records(tmp_path):
    rows = [example({"name": f"{n:04}", "label": n % 2, "id": 10 + n}) for n in range(4)]
    return write_tfrecord(tmp_path / "data.tfrecord", rows)


def table(records, text, name="losses.csv"):
    path = records.parent / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def column(records, path, *more, name="loss"):
    query = f'SELECT "{name}" AS v FROM records'
    done = recordscope("sql", query, records, "--join", path, *more)
    assert done.status == 0, done.err
    return [row["v"] for row in done.rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace(",", " | "),
        "Losses of run 7, final\n\n" + CLEAN.replace("\n", "\n,\n\n"),
        "sep=;\nResults;;\n" + CLEAN.replace(",", ";").replace(".", ","),
        'NAME,Loss\n"0002","2,5"\n0000,"0,25"\n0003,"1.000,5"\n0001,#DIV/0!\n',
        'name,loss,\n0002,2.5,\n0000,25%,\n0003,"1,000.5",\n0001\nTotal,3,\n',
        CLEAN.replace("0003", "name,loss\n0003"),
        "_record,name,loss\n2,x,2.5\n0,x,.25\n3,x,1.0005e3\n",
        "id,loss\n12.0,2.5\n010,0.25\n13,1000.5\n",
        '\n{"id": 12, "loss": 2.5}\n\n{"id": 10, "loss": 0.25}\n{"loss": 1000.5, "id": 13}\n',
    ],
)
def test_a_table_as_people_save_it(records, text):
    assert column(records, table(records, text)) == LOSSES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,loss\n0003,1\n0003,2\n", "name '0003' more than once"),
        ("id,loss\n11,1\n011,2\n", "id '011' more than once"),
        ("name;loss\n0003;1,234\n", "line 2: '1,234' in 'loss' may have a decimal mark"),
        ("name;a;loss\n0003;1,5;1.234\n", "'1.234' in 'loss' may have a decimal mark"),
        ("name,loss\n0001,1\n0002,2\n0003,1,5\n", "line 4 has 3 cells"),
        ('name,loss\n0001,"1\n0002,2\n', "line 2 has a quote out of place"),
        ("name,label,loss\n0003,1,1\n", "any of 'name', 'label'. Choose one with --on"),
        ("file,loss\n0003,1\n", "--on COLUMN=FEATURE"),
        ("name,loss,Loss\n0003,1,2\n", "2 columns are called 'loss'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "needs a header"),
        ('{"name": "0001"}\n{"name": ', "line 2 is no JSON object"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(records, text, cause):
    done = recordscope("sql", "SELECT 1 FROM records", records, "--join", table(records, text))
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_what_does_not_match_or_is_no_number_is_told(records):
    path = table(records, CLEAN + "0009,oops\n")
    done = recordscope("sql", "SELECT * FROM records LIMIT 1", records, "--join", path)
    assert "no row for 1 of 4 records" in done.err
    assert "1 row that no record matches" in done.err
    assert "line 5 has 'oops'" in done.err
    assert "loss" not in done.rows[0]
    unpadded = recordscope("stats", records, "--join", table(records, "name,loss\n3,1\n"))
    assert "keys look like '3', and the records' like '0000'" in unpadded.err


def test_a_key_of_another_name_and_a_column_whose_name_is_taken(records):
    path = table(records, "file,label\n0001,7\n", "guess.csv")
    assert column(records, path, "--on", "file=name", name="guess/label") == [None, 7, None, None]
    assert column(records, path, "--on", "file=name", name="label") == [0, 1, 0, 1]
    with pytest.warns(UserWarning, match="that column is"):
        dataset = viewer.open(records, join={path: "file=name"})
    assert [one.number for one in dataset.where('"guess/label" = 7')] == [1]
    wrong = recordscope("stats", records, "--join", path, "--on", "file=nmae")
    assert "no record has a feature 'nmae'" in wrong.err


def test_parquet_and_arrays(records):
    path = records.parent / "t[1].parquet"
    values = "(12, [1.0, 2.0]::FLOAT[]), (10, NULL)"
    duckdb.sql(f"FROM (VALUES {values}) t(id, v)").write_parquet(str(path))
    assert column(records, path, name="v") == [None, None, [1, 2], None]
    np.save(array := records.parent / "emb.npy", np.arange(6).reshape(3, 2))
    assert column(records, array, name="emb") == [[0, 1], [2, 3], [4, 5], None]


def test_a_changed_table_is_read_again(records):
    assert column(records, table(records, CLEAN)) == LOSSES
    assert column(records, table(records, "name,loss\n0001,9\n")) == [None, 9, None, None]


def test_joined_columns_profile_export_and_reach_python(records, tmp_path):
    path = table(records, CLEAN)
    figures = recordscope("stats", records, "--join", path, "--json").json["features"]
    assert (figures["loss"]["present"], figures["loss"]["max"]) == (3, 1000.5)
    with pytest.warns(UserWarning, match="no row for 1 of 4"):
        dataset = viewer.open(records, join=path)
    assert [one.number for one in dataset.where("loss > 1")] == [2, 3]
    assert duckdb.sql("SELECT max(loss) FROM dataset").fetchall() == [(1000.5,)]
    printed = recordscope("cat", records, "--join", path, "--feature", "loss").rows
    assert [row["features"].get("loss", [None])[0] for row in printed] == LOSSES
    out = tmp_path / "worst.csv"
    dataset.export(out, features=["name", "loss"], where="loss > 1", order_by="loss DESC")
    assert out.read_text().split() == ["_record,name,loss", "3,0003,1000.5", "2,0002,2.5"]


def test_shuffled_rows_find_their_records_across_shards(tmp_path):
    chance = random.Random(1)
    for shard in range(3):
        rows = [example({"id": shard * 50 + n}) for n in range(50)]
        write_tfrecord(tmp_path / f"a-{shard}.tfrecord", rows)
    words = {n: [f"w{n}"] * chance.randrange(1, 4) for n in chance.sample(range(150), 90)}
    lines = "\n".join(json.dumps({"id": n, "words": one}) for n, one in words.items())
    path = table(tmp_path / "x", lines, "t.jsonl")
    assert column(tmp_path / "a-*.tfrecord", path, name="words") == list(map(words.get, range(150)))
