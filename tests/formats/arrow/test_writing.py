import pyarrow as pa
import pytest

from tests.support import recordscope
from tests.support.tables import WRITERS, hub_table, read_table, write_table

OWN = ["plain.parquet", "stream.arrow", "lz4.feather"]


def exported(path, *flags):
    result = recordscope("export", path, "-o", target := path.with_stem("out"), *flags)
    assert result.status == 0, result.err
    return read_table(target)


@pytest.mark.parametrize("name", WRITERS)
def test_chosen_rows_keep_their_values(tmp_path, name):
    table = hub_table(12)
    written = exported(write_table(tmp_path, name, table), "--where", "label = 1")
    assert written.to_pylist() == table.to_pylist()[1::3]


@pytest.mark.parametrize("name", OWN)
def test_an_order_keeps_the_schema_and_its_metadata(tmp_path, name):
    path = write_table(tmp_path, name, hub_table(12))
    stored = read_table(path)
    written = exported(path, "--order-by", "_record DESC")
    assert written.equals(stored.take(list(range(11, -1, -1))), check_metadata=True)


@pytest.mark.parametrize("name", OWN)
def test_marks_and_edits_reach_the_output(tmp_path, name):
    path = write_table(tmp_path, name, table := hub_table(12))
    edits = ["--set", "label=0", "--set", 'caption="new"', "--set", 'image/path="p"']
    assert recordscope("mark", path, "--records", "10:12", *edits).status == 0
    expected = table.to_pylist()
    for row in expected[10:]:
        row.update(label=0, caption="new", image=row["image"] | {"path": "p"})
    assert exported(path).to_pylist() == expected
    columns = exported(path, "--force", "--feature", "caption") if "parquet" in name else None
    assert not columns or columns["caption"].to_pylist() == [row["caption"] for row in expected]


@pytest.mark.parametrize("name", OWN)
def test_shards(tmp_path, name):
    path = write_table(tmp_path, name, table := hub_table(12))
    assert recordscope("export", path, "-o", tmp_path / "out", "--shards", "2").status == 0
    parts = [read_table(one).to_pylist() for one in sorted((tmp_path / "out").iterdir())]
    assert parts == [table.to_pylist()[:6], table.to_pylist()[6:]]


def test_copies_are_found_across_the_formats(tmp_path):
    paths = [write_table(tmp_path, name, hub_table(2)) for name in OWN[:2]]
    groups = recordscope("duplicates", *paths, "--json").json["groups"]
    assert [one["records"] for one in groups] == [[0, 2], [1, 3]]


def test_other_columns_do_not_share_a_file(tmp_path):
    one = write_table(tmp_path, "plain.parquet", pa.table({"a": [1]}))
    other = write_table(tmp_path, "v2.parquet", pa.table({"a": ["x"]}))
    result = recordscope("export", one, other, "-o", tmp_path / "out.parquet")
    assert (result.status, "different columns" in result.err) == (2, True)
    assert not (tmp_path / "out.parquet").exists()
