import gzip
import random
import sys

import pytest

import viewer
from tests.support import example, flipped, recordscope

library = pytest.importorskip("array_record.python.array_record_module")


def write(path, payloads, options="group_size:1"):
    writer = library.ArrayRecordWriter(str(path), options)
    for payload in payloads:
        writer.write(payload)
    writer.close()
    return path


def noise(count, size):
    chance = random.Random(0)
    return [chance.randbytes(size) for _ in range(count)]


def only_finding(path):
    (finding,) = recordscope("check", path, "--json").json["findings"]
    return finding


def test_its_records_take_any_payload(tmp_path):
    path = write(tmp_path / "größe", [example({"label": n}) for n in range(5)])
    file = recordscope("check", path, "--json").json["files"][0]
    assert (file["format"], file["payload"], file["intact"]) == ("arrayrecord", "example", 5)
    assert recordscope("cat", path, "--records", "3:4").rows == [
        {"record": 3, "offset": None, "status": "ok", "features": {"label": [3]}}
    ]
    assert [row["record"] for row in recordscope("cat", path, "--where", "label > 2").rows] == [
        3,
        4,
    ]


@pytest.mark.parametrize("options", ["group_size:1", "group_size:7", "group_size:5000,brotli"])
def test_rows_are_found_in_any_order_across_batches(tmp_path, options):
    payloads = noise(9000, 300)
    dataset = viewer.open(write(tmp_path / "a", payloads, options))
    assert [record.payload for record in dataset] == payloads
    for number in (8999, 0, 4096, 3500):
        assert dataset[number].payload == payloads[number]


def test_a_bad_chunk_costs_its_own_records_and_repair_keeps_the_rest(tmp_path):
    payloads = noise(200, 100)
    path = write(tmp_path / "a", payloads, "group_size:10,uncompressed")
    path.write_bytes(flipped(path.read_bytes(), path.read_bytes().index(payloads[75])))
    findings = recordscope("check", path, "--json").json["findings"]
    assert [(one["kind"], one["record"], one["offset"]) for one in findings] == [
        ("checksum", number, None) for number in range(70, 80)
    ]
    recordscope("repair", path, "-o", tmp_path / "b")
    kept = library.ArrayRecordReader(str(tmp_path / "b")).read_all()
    assert kept == payloads[:70] + payloads[80:]


@pytest.mark.parametrize(("length", "kind"), [(70_000, "truncated"), (65_536, "framing")])
def test_a_cut_file_is_never_taken_for_an_empty_one(tmp_path, length, kind):
    path = write(tmp_path / "a", noise(200, 1000))
    path.write_bytes(path.read_bytes()[:length])
    finding = only_finding(path)
    assert (finding["kind"], finding["severity"]) == (kind, "error")


def test_an_empty_file_is_a_warning(tmp_path):
    assert only_finding(write(tmp_path / "a", []))["kind"] == "empty"


def test_a_file_that_shrinks_is_no_finding(tmp_path):
    path = write(tmp_path / "a", noise(40, 300_000))
    dataset = viewer.open(path)
    assert dataset[0].status == "ok"
    path.write_bytes(path.read_bytes()[:1_000_000])
    with pytest.raises(viewer.ReadError, match="shrank"):
        len(dataset)


def test_what_the_library_cannot_open_is_named(tmp_path):
    path = write(tmp_path / "a", [b"x"])
    path.write_bytes(gzip.compress(path.read_bytes()))
    finding = only_finding(path)
    assert finding["kind"] == "unsupported"
    assert "Unpack it first" in finding["message"]


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    path = write(tmp_path / "a", [b"x"])
    monkeypatch.setitem(sys.modules, "array_record.python", None)
    finding = only_finding(path)
    assert finding["kind"] == "unsupported"
    assert 'pip install ".[arrayrecord]"' in finding["message"]
