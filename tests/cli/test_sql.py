import io
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support import (
    example,
    jpeg,
    mxnet_image,
    picture,
    recordscope,
    sequence_example,
    write_recordio,
    write_tfrecord,
)
from viewer.cli.main import run_command


@pytest.fixture
def pets(tmp_path):
    records = [
        {"label": n % 3, "image/height": n, "name": ["cat", "東京"][n % 2]} for n in range(6)
    ]
    write_tfrecord(path := tmp_path / "pets.tfrecord", map(example, records))
    return path


def test_rows_are_json_lines_when_piped(pets):
    query = (
        "SELECT name, count(*) n, 0.5 n, 'inf'::FLOAT f, '\\xFF'::BLOB b FROM records GROUP BY 1"
    )
    assert recordscope("sql", f"{query} ORDER BY 1 LIMIT 1;", pets).rows == [
        {"name": "cat", "n": 3, "n_1": 0.5, "f": "Infinity", "b": {"base64": "/w=="}}
    ]


def test_a_terminal_gets_an_aligned_table_without_control_characters(pets, monkeypatch):
    out = io.StringIO()
    monkeypatch.setattr(out, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stdout", out)
    query = "SELECT name, label * 10 AS n, chr(27) AS c FROM records LIMIT 2"
    assert run_command("sql", [query, str(pets)]) == 0
    assert out.getvalue().splitlines() == [
        "name   n  c",
        "----  --  ----",
        "cat    0  \\x1b",
        "東京  10  \\x1b",
    ]


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("SELECT count(*) FROM records", 6),
        ("SELECT count(*) FROM (SELECT DISTINCT * FROM records)", 6),
        ("SELECT max(r.label) FROM records r", 2),
        ("SELECT r['label'] FROM records r LIMIT 1 OFFSET 2", 2),
        ("SELECT name.upper() FROM records LIMIT 1", "CAT"),
        ("SELECT count(*) FROM records a JOIN records b USING (label)", 12),
        ("SELECT max(COLUMNS('height')) FROM records", 5),
        ("WITH t AS (SELECT LABEL FROM records) SELECT sum(label) FROM t", 6),
    ],
)
def test_columns_are_found_however_a_query_names_them(pets, query, value):
    result = recordscope("sql", query, pets)
    assert [list(row.values()) for row in result.rows] == [[value]], result.err


def test_extra_columns(tmp_path):
    write_tfrecord(tmp_path / "train-0.tfrecord", [b"one", b"three"], damaged=[1])
    write_tfrecord(tmp_path / "val-0.tfrecord", [b"four"])
    query = "SELECT _record, parse_filename(_file), _split, _size, _status, payload FROM records"
    result = recordscope("sql", query, tmp_path)
    assert result.status == 1
    assert [tuple(row.values()) for row in result.rows] == [
        (0, "train-0.tfrecord", "train", 3, "ok", "one"),
        (1, "train-0.tfrecord", "train", 5, "damaged", None),
        (2, "val-0.tfrecord", "val", 4, "ok", "four"),
    ]


def test_other_formats_are_tables_too(tmp_path):
    images = [mxnet_image(n, jpeg(picture(8 + n, 8))) for n in range(3)]
    write_recordio(tmp_path / "a.rec", images)
    query = "SELECT label FROM records WHERE image_width(image) = 10"
    assert recordscope("sql", query, tmp_path / "a.rec").rows == [{"label": 2.0}]
    write_tfrecord(tmp_path / "s.tfrecord", [sequence_example({"n": 1}, {"x": [[1, 2], [3]]})])
    assert recordscope("sql", "SELECT x FROM records", tmp_path / "s.tfrecord").rows == [
        {"x": [1, 2, 3]}
    ]
    np.savez(tmp_path / "a.npz", x=np.arange(8).reshape(2, 2, 2), s=[b"a", b"\xff", b"c"])
    assert recordscope(
        "sql", "SELECT x, typeof(s) t FROM records OFFSET 1", tmp_path / "a.npz"
    ).rows == [
        {"x": [4, 5, 6, 7], "t": "BLOB"},
        {"x": None, "t": "BLOB"},
    ]


@pytest.mark.parametrize(
    ("where", "says"),
    [
        ("lable = 1", 'no feature called "lable". Did you mean "label"?'),
        ("height = 1", 'Did you mean "image/height"?'),
        ("image/height = 1", 'Write "image/height" in double quotes.'),
        ('name = "cat"', "Text goes in single quotes: 'cat'."),
        ("label =", "Something is missing at the end."),
        ("label = 1 LIMIT 1", "Only a condition goes here"),
        ("true) OR (true", "Syntax error"),
        ("label = 1; SELECT 1", "Only a single SELECT"),
        ("name = 1", "The text 'cat' is used as a whole number"),
        (" ", "The SQL is empty."),
        ("label = \udcff", "not UTF-8"),
        ("NOT " * 3000 + "true", ""),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_bad_sql_gets_one_short_line(pets, where, says):
    result = recordscope("cat", pets, "--where", where)
    assert (result.status, result.out) == (2, "")
    assert says in result.err and result.err.count("\n") == 1 and len(result.err) < 400


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_query_that_reads_nothing(pets, private_folders):
    query = "SELECT sum(hash(range)) FROM range(1000000000000)"
    with subprocess.Popen([sys.executable, "-m", "viewer", "sql", query, pets]) as process:
        try:
            while process.poll() is None and not any(private_folders.glob("*/*/spill/*")):
                time.sleep(0.05)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert not any(private_folders.glob("*/*/spill/*"))


def test_bad_sql_is_bad_without_records(tmp_path):
    (path := tmp_path / "empty.tfrecord").touch()
    assert recordscope("cat", path, "--where", "nothing(1)").status == 2
    assert recordscope("sql", "SELECT count(*) n FROM records", path).rows == [{"n": 0}]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM read_text('{secret}')",
        "SELECT * FROM '{secret}'",
        "SELECT * FROM glob('{folder}/*')",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.db'",
        "LOAD '{secret}'",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
        "SELECT * FROM query('COPY (SELECT 1) TO ''{folder}/out.csv''')",
        "SELECT * FROM enable_logging(storage = 'file', storage_path = '{folder}/out')",
        "SELECT * FROM enable_profiling(format = 'json', save_location = '{folder}/out.json')",
    ],
)
def test_a_query_reaches_no_other_file(pets, tmp_path, query):
    (secret := tmp_path / "secret.csv").write_text("word\nhidden\n")
    result = recordscope("sql", query.format(secret=secret, folder=tmp_path), pets)
    assert (result.status, result.out) == (2, "")
    assert sorted(one.name for one in tmp_path.iterdir()) == ["pets.tfrecord", "secret.csv"]


@pytest.mark.parametrize("where", ["array > 0.5", "array[1] > 0.5", "list_max(array) > 'array'"])
def test_a_name_that_is_a_keyword_is_explained(tmp_path, where):
    np.save(path := tmp_path / "a.npy", np.eye(3))
    done = recordscope("cat", path, "--where", where)
    assert done.status == 2 and 'for a feature of that name, write "array".' in done.err
