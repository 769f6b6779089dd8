"""Whole batches from columns, held against decoding record by record."""

import json
import random
import struct

import numpy as np
import pytest

import viewer
from tests.formats.protobuf.test_example_kernel import mutated, random_example
from tests.support import (
    MAGIC,
    example,
    field,
    flipped,
    recordio,
    recordscope,
    tfrecord,
    write_recordio,
    write_tfrecord,
)
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.options import Options
from viewer.dataset.record import key_of
from viewer.dataset.row_set import EVERYTHING, picks
from viewer.storage.local import FileSource
from viewer.tasks.export.json_lines import RowPrinter

TEXTS = [
    "",
    "cat",
    'a"],["b\\',
    "\n\r\0\x1b",
    "\x7f\x85",
    "\u2028\u202e東",
    b"\xed\xa0\x80",
    b"\xff",
]
FLOATS = [0.1, -0.0, 1.0, 1e-45, 1e-7, 1e16, 3.4e38, np.nan, np.inf, -np.inf]


def awkward_example(chance):
    features = {
        "one": chance.choice([0, -1, 2**63 - 1, -(2**63)]),
        "three": chance.choices(FLOATS, k=3),
        "bits": np.frombuffer(chance.randbytes(4 * chance.randrange(4)), "<f4"),
        'te"xt\u2028': [
            one if isinstance(one, bytes) else one.encode()
            for one in chance.choices(TEXTS, k=chance.randrange(3))
        ],
    }
    return example(dict(chance.sample(list(features.items()), chance.choice([4, 4, 4, 2]))))


def written(tmp_path, seed):
    chance = random.Random(seed)
    make = [awkward_example, random_example][seed % 2]
    payloads = [make(chance) for _ in range(60)]
    if seed % 4 > 1:
        payloads[::9] = [mutated(chance, one) for one in payloads[::9]]
    return write_tfrecord(tmp_path / "a", payloads, damaged=chance.sample(range(60), seed % 3))


def held(record):
    values = {}
    for name in record:
        try:
            value = record[name]
        except viewer.DecodeError as error:
            value = [str(error)]
        is_array = isinstance(value, np.ndarray)
        values[name] = (value.dtype, value.shape, value.tobytes()) if is_array else repr(value)
    return record.number, record.status, record.offset, record.payload, list(values.items())


@pytest.mark.parametrize("names", [None, ["three", "label", "one", "a", "absent", "one"]])
def test_json_from_columns_is_that_of_each_record(tmp_path, names):
    whole = 0
    for seed in range(24):
        dataset = ShardSet([written(tmp_path, seed)], Options(payload="example"))
        block, rows = next(picks(dataset, EVERYTHING))
        rows = rows if seed % 5 else rows[rows % 3 > 0]
        bulk, each = RowPrinter(names), RowPrinter(names)
        text = b"".join(bulk.lines(dataset, (block, rows))).decode()
        expected = "".join(each.line(row, block.record(row)) for row in rows.tolist())
        assert text == expected, seed
        assert not set(text) & set("\x7f\x85\u2028\u202e\x1b\r")
        assert (bulk.undecoded, bulk.never_seen) == (each.undecoded, each.never_seen)
        cells = block.cells(block.intact_of(rows), names)
        whole += cells.whole.sum() if cells else 0
    assert whole > 500


def test_json_gives_each_float_back_exactly(tmp_path):
    path = write_tfrecord(tmp_path / "a", [example({"x": FLOATS})] * 20)
    expected = [*np.float32(FLOATS[:-3]).tolist(), "NaN", "Infinity", "-Infinity"]
    for line in recordscope("cat", path).out.splitlines():
        assert line.startswith('{"record": ') and '"status": "ok"' in line
        assert repr(json.loads(line)["features"]["x"]) == repr(expected)


def test_a_pass_gives_the_records_that_indexing_gives(tmp_path):
    for seed in range(24):
        with viewer.open(written(tmp_path, seed), payload="example") as dataset:
            assert list(map(held, dataset)) == list(map(held, dataset[:])), seed


def test_a_feature_that_does_not_decode_is_not_dropped_from_a_pass(tmp_path):
    odd = field(1, field(1, field(1, "n") + field(2, field(2, field(1, b"abc")))))
    payloads = [example({"m": 1, "n": 2})] * 20
    path = write_tfrecord(tmp_path / "a", [*payloads, example({"m": 1}) + odd])
    with pytest.raises(viewer.DecodeError):
        [dict(record) for record in viewer.open(path)]
    result = recordscope("cat", path)
    assert result.status == 1 and result.rows[20]["error"].startswith("n: ")


def test_a_small_value_owns_its_memory(tmp_path):
    payloads = [example({"n": n, "v": [0.5] * n, "s": "x"}) for n in range(1, 20)]
    for record in viewer.open(write_tfrecord(tmp_path / "a", payloads)):
        assert record["n"].base is None and record["v"].base is None
        assert type(record["s"][0]) is type(record.payload) is bytes
    np.savez(tmp_path / "a.npz", x=np.zeros((9, 2)), y=np.arange(9))
    assert all(one.base is None for one in viewer.open(tmp_path / "a.npz")[3].values())


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_copied_runs_are_the_frames_of_the_intact_records(tmp_path, compression):
    payloads = [example({"n": n}) for n in range(100)]
    path = write_tfrecord(tmp_path / "a.tfrecord", payloads, compression, damaged=[0, 50])
    recordscope("export", path, "-o", out := tmp_path / "b.tfrecord", "--records", ":90")
    assert out.read_bytes() == tfrecord(payloads[1:50] + payloads[51:90])


def test_a_copy_keeps_records_that_are_stored_in_parts(tmp_path):
    payloads = [b"abcd" + MAGIC * (n % 3) + bytes([n]) for n in range(30)]
    path = write_recordio(tmp_path / "a.rec", payloads)
    assert recordscope("export", path, "-o", out := tmp_path / "b.rec").status == 0
    assert out.read_bytes() == recordio(payloads)


def test_unverified_records_are_not_copied_with_their_wrong_checksums(tmp_path):
    payloads = [example({"n": n}) for n in range(30)]
    path = write_tfrecord(tmp_path / "a.tfrecord", payloads, damaged=[7])
    recordscope("export", path, "-o", out := tmp_path / "b.tfrecord", "--ignore-checksums")
    assert out.read_bytes() == tfrecord(payloads)


@pytest.fixture
def bytes_read(monkeypatch):
    counts, read = [], FileSource.readinto

    def counting(source, offset, buffer):
        counts.append(read(source, offset, buffer))
        return counts[-1]

    monkeypatch.setattr(FileSource, "readinto", counting)
    return counts


@pytest.mark.parametrize("write", [write_tfrecord, write_recordio])
def test_one_record_is_read_without_its_batch_even_from_a_saved_index(tmp_path, write, bytes_read):
    chance = random.Random(0)
    payloads = [struct.pack("<I", n) + bytes(chance.randrange(1500)) for n in range(2500)]
    scanned = ShardSet([path := write(tmp_path / "a", payloads)])
    expected = [(record.offset, record.size, record.payload) for _, record in scanned.records()]
    cache.save(scanned.shards[0])
    dataset = ShardSet([path])
    assert dataset.shards[0].open() and cache.restore(dataset.shards[0])
    edges = [row + step for row in scanned.shards[0].table.first_rows[1:-1] for step in (-1, 0)]
    for row in [0, 2499, *edges, *chance.sample(range(2500), 60)]:
        dataset.close()
        bytes_read.clear()
        record = dataset.record(row)
        assert (record.offset, record.size, record.payload) == expected[row]
        assert record.key == key_of(0, row) and sum(bytes_read) < 64_000


def test_a_record_read_alone_is_still_verified(tmp_path, monkeypatch):
    dataset = ShardSet([write_tfrecord(tmp_path / "a", [bytes(984)] * 200)])
    dataset.index()
    read = FileSource.readinto

    def flipping(source, offset, buffer):
        count = read(source, offset, buffer)
        if offset <= 100_500 < offset + count:
            buffer[:count] = flipped(buffer[:count], 100_500 - offset)
        return count

    monkeypatch.setattr(FileSource, "readinto", flipping)
    assert [dataset.record(row).status for row in (100, 101)] == ["damaged", "ok"]
