"""Records by number and by key, in containers and in arrays."""

import io
import random
import struct
import zlib
from dataclasses import astuple

import numpy as np
import pytest

import viewer
from tests.support import example, flipped, masked_crc, recordscope, tfrecord, write_tfrecord
from tests.support.damage import damaged, distinct_payloads
from viewer.core.errors import DecodeError, ReadError, UnsupportedError
from viewer.core.values import Array
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.record import key_of
from viewer.dataset.tables.arrays import array_parts

PAYLOADS = [example({"id": number, "filler": bytes(1000)}) for number in range(3000)]


def indexed(*paths, **options):
    dataset = ShardSet(paths, Options(**options))
    dataset.index()
    return dataset


@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
def test_numbers_run_through_shards_and_any_can_be_fetched(tmp_path, compression):
    write_tfrecord(tmp_path / "0.tfrecord", PAYLOADS[:2000], compression, damaged=[1500])
    write_tfrecord(tmp_path / "1.tfrecord", [], compression)
    write_tfrecord(tmp_path / "2.tfrecord", PAYLOADS[2000:], compression, damaged=[5])
    dataset = ShardSet([tmp_path])
    assert dataset.record_number(3)["id"] == 3 and dataset.rows < 2000
    for number in random.Random(0).sample(range(3000), 30):
        assert dataset.record_number(number)["id"] == number
    assert [number for number, _ in dataset.records(1998, 2002)] == [1998, 1999, 2000, 2001]
    assert dataset.record_number(3000) is None and dataset.done
    assert dataset.key_at(2005) == key_of(2, 5) and dataset.number_of(key_of(2, 5)) == 2005
    assert [number for _, number, _ in dataset.findings()] == [1500, None, 2005]
    record = dataset.record_number(1500)
    assert (record.status, record["id"], record.findings[0].row) == ("damaged", 1500, 1500)
    assert dataset.record_number(1499).intact and dataset.record_number(1501).intact


@pytest.mark.parametrize("bits", [31, 15], ids=["gzip", "zlib"])
def test_a_damaged_stream_is_told_keeps_what_came_before_and_invents_nothing(tmp_path, bits):
    chance = random.Random(bits)
    for _ in range(60):
        payloads = distinct_payloads(chance, 60)
        packed = zlib.compress(tfrecord(payloads), chance.choice([0, 1, 9]), bits)
        altered = packed[:200] + damaged(chance, packed[200:], most=2)
        (path := tmp_path / "a").write_bytes(altered)
        dataset = indexed(path)
        intact = [record.payload for _, record in dataset.records() if record.intact]
        same = next(
            (at for at, byte in enumerate(altered) if packed[at : at + 1] != bytes([byte])), None
        )
        before = zlib.decompressobj(bits).decompress(altered[:same])
        kept = [payload for payload in payloads if tfrecord([payload]) in before]
        assert intact[: len(kept)] == kept and set(intact) <= set(payloads)
        assert intact == payloads or any(one.severity == "error" for *_, one in dataset.findings())


def test_the_index_keeps_an_entry_a_batch(tmp_path):
    table = indexed(write_tfrecord(tmp_path / "a", PAYLOADS)).shards[0].table
    assert table.rows == 3000 and len(table.positions) < 10


def test_a_record_that_does_not_decode_keeps_its_bytes_and_says_why(tmp_path):
    dataset = indexed(write_tfrecord(tmp_path / "a", [*PAYLOADS[:2], b"\xff odd"]))
    record = dataset.record_number(2)
    assert record.intact and record.error and dict(record) == {"payload": [b"\xff odd"]}


def test_a_damaged_record_that_does_not_decode_shows_its_whole_features(tmp_path):
    payloads = [*PAYLOADS[:2], PAYLOADS[2].replace(b"filler\x12", b"filler\x17")]
    record = indexed(write_tfrecord(tmp_path / "a", payloads, damaged=[2])).record_number(2)
    assert record.error and list(record) == ["id"] and record["id"] == 2


@pytest.mark.parametrize("size", [3, 2000])
def test_plain_payloads_have_the_columns_that_decoding_gives(tmp_path, size):
    payloads = [b"a" * size, b"", b"damaged", b"b" * (size + 1)]
    block = indexed(write_tfrecord(tmp_path / "a", payloads, damaged=[2])).block_of(0)
    (fast,), (general,) = block.columns()["payload"], block.general_columns()["payload"]
    assert all(map(np.array_equal, astuple(fast), astuple(general)))
    assert fast.rows.tolist() == [0, 1, 3]


def test_the_payload_is_what_most_of_the_first_records_are(tmp_path):
    path = write_tfrecord(tmp_path / "a", [b"a header"] * 10 + [b""] * 4 + PAYLOADS[:40])
    assert indexed(path).shards[0].table.payload.name == "example"


def test_the_payload_can_be_overridden(tmp_path):
    path = write_tfrecord(tmp_path / "a", PAYLOADS[:2])
    assert list(indexed(path, payload="bytes").record_number(0)) == ["payload"]


@pytest.mark.parametrize(
    ("alter", "says"),
    [(lambda data: data[:5000], "shrank"), (lambda data: bytes(len(data)), "changed")],
)
def test_a_file_that_changes_while_open_is_an_error_and_no_finding(tmp_path, alter, says):
    path = write_tfrecord(tmp_path / "a", PAYLOADS)
    dataset = indexed(path)
    path.write_bytes(alter(path.read_bytes()))
    with pytest.raises(ReadError, match=says):
        dataset.record(key_of(0, 1500))
    assert not list(dataset.findings())


def test_a_file_that_grows_is_read_as_it_was(tmp_path):
    dataset = ShardSet([path := write_tfrecord(tmp_path / "a", PAYLOADS[:2])])
    path.write_bytes(tfrecord(PAYLOADS[:3])[:-9])
    dataset.index()
    assert (dataset.rows, dataset.intact) == (2, 2)


def test_offsets_past_4_gib(tmp_path):
    """The file is sparse: two records past the limit, which are stepped over, then real ones."""
    length = struct.pack("<Q", 2**31 + 8)
    with (path := tmp_path / "a.tfrecord").open("wb") as file:
        for _ in range(2):
            file.write(length + struct.pack("<I", masked_crc(length)))
            file.seek(2**31 + 12, io.SEEK_CUR)
        start = file.tell()
        file.write(flipped(tfrecord(PAYLOADS[:3]), -1))
    size = len(tfrecord(PAYLOADS[:1]))
    rows = recordscope("cat", path, "--records", "2:", "--raw").rows
    assert [row["offset"] for row in rows] == [start, start + size, start + 2 * size]
    found = [
        (one["kind"], one["offset"])
        for one in recordscope("check", path, "--json").json["findings"]
    ]
    assert found == [
        ("unsupported", 0),
        ("unsupported", start // 2),
        ("checksum", start + 2 * size),
    ]


def test_array_rows_past_4_gib(tmp_path):
    with (path := tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (2**32 + 5,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.seek(2**32 + 4, io.SEEK_CUR)
        file.write(b"\7")
    dataset = indexed(path)
    assert dataset.intact == 2**32 + 5 and dataset.record_number(2**32 + 4)["array"] == 7


def test_record_i_holds_row_i_of_each_array_that_has_one(tmp_path):
    table = np.array([(1, ([2, 3],)), (4, ([5, 6],))], [("a", "i4"), ("b", [("c", ">f4", (2,))])])
    np.savez(path := tmp_path / "a.npz", t=table, f=np.arange(6).reshape(2, 3).T, one=np.array(9))
    assert [row["features"] for row in recordscope("cat", path).rows] == [
        {"t/a": 1, "t/b/c": [2, 3], "f": [0, 3], "one": 9},
        {"t/a": 4, "t/b/c": [5, 6], "f": [1, 4]},
        {"f": [2, 5]},
    ]
    np.save(path := tmp_path / "a.npy", table)
    assert list(indexed(path).record_number(0)) == ["a", "b/c"]


def test_a_large_row_stays_in_the_file_until_a_part_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(array_parts, "_LAZY_ROW_BYTES", 10)
    table = np.zeros((2, 4), [("a", "u1"), ("b", "i2", (3,))])
    table["b"] = np.arange(24).reshape(2, 4, 3)
    np.save(path := tmp_path / "a.npy", table)
    value = indexed(path).record_number(1)["b"]
    assert isinstance(value, Array) and value.shape == (4, 3)
    assert np.array_equal(value[1:3, 2], table["b"][1, 1:3, 2])


@pytest.mark.parametrize(("shape", "lazy"), [((1024, 1024), True), ((1024 * 1024,), False)])
def test_a_row_of_4_mb_stays_in_the_file_if_it_is_a_grid(tmp_path, shape, lazy):
    values = np.arange(2 << 20, dtype="f4").reshape(2, *shape)
    np.save(path := tmp_path / "a.npy", values)
    value = indexed(path).record_number(1)["array"]
    assert isinstance(value, Array) == lazy
    assert np.array_equal(value[5:7], values[1, 5:7])


def test_rows_that_touch_a_bad_member_are_damaged_yet_keep_the_others(tmp_path):
    np.savez(path := tmp_path / "a.npz", short=np.full(2, 0x55, "u1"), long=np.arange(4))
    path.write_bytes(path.read_bytes().replace(b"\nUU", b"\nUV"))
    dataset = indexed(path)
    rows = [(record.status, list(record)) for _, record in dataset.records()]
    assert rows == [("damaged", ["long"])] * 2 + [("ok", ["long"])] * 2 and dataset.intact == 2
    assert indexed(path, verify=False).record_number(1)["short"] == 0x56


def test_a_lone_file_that_cannot_be_shown_does_not_pass_for_empty(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([{1}]))
    dataset = viewer.open(path)
    for read in (len, lambda one: next(iter(one)), lambda one: one[0]):
        with pytest.raises(UnsupportedError, match="pickle"):
            read(dataset)
    assert [finding.kind for _, finding in dataset.findings()] == ["unsupported"]


def test_a_cut_array_ends_in_one_damaged_row(tmp_path):
    np.save(path := tmp_path / "a.npy", np.ones((100, 4), "u1"))
    path.write_bytes(path.read_bytes()[: 128 + 4 * 7 + 1])
    dataset = indexed(path)
    ((_, number, finding),) = dataset.findings()
    assert (dataset.rows, dataset.intact, number, finding.offset) == (8, 7, 7, 128 + 4 * 7)


@pytest.mark.parametrize(
    ("array", "says"),
    [(np.array(["ab", "cd", "ef"], ">U2"), "beyond Unicode"), (np.full(3, "NaT", "M8"), "a unit")],
)
def test_a_value_that_cannot_be_spoils_only_its_own_row(tmp_path, array, says):
    np.save(path := tmp_path / "a.npy", array)
    path.write_bytes(flipped(path.read_bytes(), 128 + 8))
    dataset = indexed(path)
    with pytest.raises(DecodeError, match=says):
        dataset.record_number(1)["array"]
    assert dataset.record_number(2)["array"].tobytes() == array[2:].tobytes()
    assert dataset.block_of(0).columns()["array"][0].rows.tolist() == [0, 2]
