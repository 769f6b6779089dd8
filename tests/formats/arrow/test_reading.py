import datetime as dt
import random
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import viewer
from tests.support import example, recordscope, write_tfrecord
from tests.support.media import sound
from tests.support.tables import CLASSES, WRITERS, hub_table, read_table, saved_table, write_table
from viewer.content.interpreter import Interpreter
from viewer.core import extras
from viewer.core.plugins import table_contract
from viewer.dataset.dataset import ShardSet
from viewer.formats.arrow import ipc
from viewer.storage.local import FileSource

MOMENT = dt.datetime(2024, 2, 29, 12, 30, 1, 5)
LONG = "a text too long to lie within its view, é"
# A column's type and values, and what `cat` prints of them. None is a feature that is left out.
COLUMNS = {
    "int": (pa.int16(), [1, None, -3], None),
    "big": (pa.uint64(), [2**64 - 1, 0, None], None),
    "flag": (pa.bool_(), [True, None, False], None),
    "text": (pa.string(), [LONG, "", None], [[LONG], [""], None]),
    "kind": (pa.dictionary(pa.int32(), pa.string()), ["b", None, "a"], [["b"], None, ["a"]]),
    "list": (pa.list_(pa.int64()), [[1, 2], [], None], None),
    "gaps": (pa.list_(pa.float32()), [[1, None], None, [2]], [[1, "NaN"], None, [2]]),
    "lists": (pa.list_(pa.list_(pa.int8())), [[[1], [2, 3]], [[4, 5], [6, 7]], []], None),
    "words": (pa.list_(pa.string()), [[LONG, "b"], None, []], None),
    "pair": (pa.list_(pa.float64(), 2), [[0.5, 1], [2, 3], [4, 5]], None),
    "day": (pa.date32(), [MOMENT.date(), None, None], ["2024-02-29", None, None]),
    "at": (pa.timestamp("us", "UTC"), [None, MOMENT, None], [None, MOMENT.isoformat(), None]),
    "price": (pa.decimal128(9, 2), [Decimal("1.15"), None, Decimal(-7)], [1.15, None, -7]),
    "exact": (
        pa.decimal128(38, 18),
        [Decimal("0.1"), None, None],
        [["0.1" + "0" * 17], None, None],
    ),
}


@pytest.fixture(params=["whole", "in parts"])
def stretched(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(table_contract, "_STRETCH_ROWS", 2)
        monkeypatch.setattr(ipc, "_SMALL_BYTES", 0)


@pytest.mark.parametrize("name", WRITERS)
def test_every_writers_values_read_back(tmp_path, name, stretched):
    table = pa.table({key: pa.array(one[1] * 5, one[0]) for key, one in COLUMNS.items()})
    result = recordscope("cat", write_table(tmp_path, name, table))
    assert (result.status, len(result.rows)) == (0, 15)
    for key, (_, values, printed) in COLUMNS.items():
        assert [row["features"].get(key) for row in result.rows] == (printed or values) * 5, key


@pytest.mark.parametrize("name", WRITERS)
def test_sql_sees_structs_lists_and_nulls_as_pyarrow_does(tmp_path, name, stretched):
    items = [[{"a": 1, "b": [LONG]}, None, {"a": None, "b": []}], None, []]
    table = pa.table({"o": items * 4, "s": [{"x": 1}, None, {"x": None}] * 4})
    rows = recordscope(
        "sql", 'SELECT "o/a", "s/x" FROM records', write_table(tmp_path, name, table)
    )
    expected = [([1, None, None], 1), (None, None), ([], None)] * 4
    assert [tuple(row.values()) for row in rows.rows] == expected


@pytest.mark.parametrize("name", ["plain.parquet", "file.arrow"])
def test_rarer_types(tmp_path, name, stretched):
    tensors, key = np.arange(18, dtype=np.float32).reshape(3, 2, 3), uuid.UUID(int=7)
    table = pa.table(
        {
            "map": pa.array(
                [[("a", 1)], None, [("b", 2), ("c", 3)]], pa.map_(pa.string(), pa.int8())
            ),
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
            "id": pa.array([key.bytes] * 3, pa.uuid()),
            "clock": [dt.time(12, 30)] * 3,
            "span": [dt.timedelta(seconds=2)] * 3,
            "half": np.float16([0.5, 1, 2]),
            "nothing": pa.nulls(3),
        }
    )
    with viewer.open(write_table(tmp_path, name, table)) as dataset:
        record = dict(dataset[2])
    assert {name: np.asarray(value).tolist() for name, value in record.items()} == {
        "map/key": [b"b", b"c"],
        "map/value": [2, 3],
        "tensor": tensors[2].tolist(),
        "id": [str(key).encode()],
        "clock": [b"12:30:00.000000"],
        "span": dt.timedelta(seconds=2),
        "half": 2,
    }


def test_a_stream_may_replace_its_dictionary(tmp_path):
    words = pa.chunked_array([pa.array([one]).dictionary_encode() for one in "abc"])
    rows = recordscope("cat", write_table(tmp_path, "stream.arrow", pa.table({"w": words}))).rows
    assert [row["features"]["w"] for row in rows] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize("name", ["plain.parquet", "stream.arrow"])
def test_hugging_faces_pictures_and_class_names(tmp_path, name):
    table = hub_table()
    dataset = ShardSet([write_table(tmp_path, name, table)])
    record, interpreter = dataset.record_number(14), Interpreter(dataset)
    assert record["image"] == [table["image"][14]["bytes"].as_py()]
    assert interpreter.summary(record, "image").picture
    assert interpreter.class_name(dataset.shards[0], "label", 2) == CLASSES[2]
    assert interpreter.class_name(dataset.shards[0], "objects/kind", 1) == "wing"


@pytest.mark.parametrize("name", ["plain.parquet", "stream.arrow"])
def test_hugging_faces_sounds_arrays_and_lists_of_classes(tmp_path, name):
    path = write_table(tmp_path, name, table := saved_table([sound("flac"), sound("mp3")]))
    with viewer.open(path) as dataset:
        assert dataset[1]["audio"] == [table["audio"][1]["bytes"].as_py()]
        assert (dataset[1]["grid"].dtype, dataset[1]["grid"].shape) == (np.float32, (2, 3))
    classes = ShardSet([path]).shards[0].open().class_names
    assert classes == {"tags": ["O", "PER"], "older/kind": ["O", "PER"]}
    recordscope("export", path, "-o", target := path.with_stem("out"))
    assert read_table(target).equals(read_table(path), check_metadata=True)


@pytest.mark.parametrize("name", ["plain.parquet", "stream.arrow"])
def test_a_query_over_many_small_groups_keeps_each_value_in_its_row(tmp_path, name):
    rows = [{"n": n, "s": {"t": [str(n)] * (n % 3), "u": n if n % 5 else None}} for n in range(300)]
    table = pa.Table.from_pylist(rows)
    table = table.append_column(
        "kind", pa.array([f"k{n // 7}" for n in range(300)]).dictionary_encode()
    )
    path = write_table(tmp_path, name, table, rows=2)
    found = recordscope("sql", 'SELECT _record, n, "s/t", "s/u", kind FROM records', path).rows
    expected = [(one["n"], one["n"], *one["s"].values(), one["kind"]) for one in table.to_pylist()]
    assert [tuple(row.values()) for row in found] == expected


@pytest.mark.parametrize("name", ["lz4.feather", "zstd.arrow"])
def test_a_compressed_batch_is_unpacked_only_as_far_as_the_row(tmp_path, name, monkeypatch):
    blobs = [random.Random(n).randbytes(1 << 14) * 2 for n in range(512)]
    path = write_table(tmp_path, name, pa.table({"blob": blobs}), rows=512)
    monkeypatch.setattr(table_contract, "_STRETCH_BYTES", 1 << 16)
    counts, read = [], FileSource.readinto
    monkeypatch.setattr(FileSource, "readinto", lambda *a: counts.append(read(*a)) or counts[-1])
    dataset = ShardSet([path])
    dataset.shards[0].open()
    assert dataset.record(5)["blob"] == [blobs[5]]
    assert sum(counts) < path.stat().st_size / 3
    assert [dataset.record(n)["blob"][0] for n in (500, 40)] == [blobs[500], blobs[40]]


def test_a_class_without_a_name_is_found(tmp_path):
    table = hub_table(4).set_column(1, "label", [[0, -1, 3, 2]])
    report = recordscope("check", write_table(tmp_path, "plain.parquet", table), "--deep", "--json")
    found = [(one["kind"], one["record"], one["feature"]) for one in report.json["findings"]]
    assert found == [("annotation", 2, "label")]


@pytest.mark.parametrize(
    "pattern",
    [
        "data/{split}-0000{n}-of-00002-{n}a1b2c3d4e5f607{n}.parquet",
        "{split}/data-0000{n}-of-00002.arrow",
        "default/{split}/000{n}.parquet",
        "{split}/part-0000{n}-8a{n}f-c000.snappy.parquet",
    ],
)
def test_the_layout_gives_the_splits(tmp_path, pattern):
    for split, n in [("train", 0), ("train", 1), ("test", 0), ("test", 1)]:
        path = tmp_path / pattern.format(split=split, n=n)
        path.parent.mkdir(parents=True, exist_ok=True)
        WRITERS["plain.parquet" if "parquet" in pattern else "stream.arrow"](hub_table(1), path)
        (path.parent / "dataset_info.json").write_text('{"splits": {}}')
        WRITERS["stream.arrow"](hub_table(1), path.parent / "cache-0123456789abcdef.arrow")
    assert [one.spec.split for one in ShardSet([tmp_path]).shards] == ["test"] * 2 + ["train"] * 2


def test_other_shards_go_first_even_from_below(tmp_path):
    table = write_table(tmp_path, "plain.parquet", hub_table(3))
    (tmp_path / "below").mkdir()
    write_tfrecord(tmp_path / "below" / "a.tfrecord", [example({"n": 1})])
    dataset = ShardSet([tmp_path])
    assert ([one.name for one in dataset.shards], [*dataset.skipped]) == (
        ["a.tfrecord"],
        [str(table)],
    )
    assert len(ShardSet([tmp_path, table]).shards) == 2


@pytest.mark.parametrize("name", ["checked.parquet", "stream.arrow"])
def test_only_what_is_wanted_is_read(tmp_path, name, monkeypatch):
    blobs = [random.Random(n).randbytes(4096) for n in range(1024)]
    table = pa.table({"blob": blobs, "n": range(1024)})
    path = write_table(tmp_path, name, table, rows=1024)
    if "parquet" in name:  # a page is read whole, and by default holds all 1,024
        pq.write_table(
            table, path, write_batch_size=16, data_page_size=1 << 16, use_dictionary=False
        )
    monkeypatch.setattr(table_contract, "_STRETCH_BYTES", 1 << 16)
    counts, read = [], FileSource.readinto
    monkeypatch.setattr(FileSource, "readinto", lambda *a: counts.append(read(*a)) or counts[-1])
    assert recordscope("sql", "SELECT sum(n)::INT AS s FROM records", path).rows == [{"s": 523776}]
    assert sum(counts) < path.stat().st_size / 8
    dataset = ShardSet([path])
    dataset.shards[0].open()
    assert dataset.record(5)["blob"] == [blobs[5]]
    assert sum(counts) < path.stat().st_size / 2
    assert [dataset.record(n)["blob"][0] for n in (1000, 40)] == [blobs[1000], blobs[40]]


@pytest.mark.parametrize("name", ["plain.parquet", "file.arrow"])
def test_without_the_extra_the_file_is_unsupported(tmp_path, name, monkeypatch):
    path = write_table(tmp_path, name, hub_table(1))
    monkeypatch.setattr(extras.Extra, "installed", False)
    (finding,) = ShardSet([path]).shards[0].open().findings
    assert finding.kind == "unsupported"
    assert 'pip install ".[parquet]"' in finding.message
