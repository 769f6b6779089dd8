"""Formats and compression are told by content, and impostors by what they are."""

import bz2
import gzip
import io
import lzma
import pickle
import random
import struct
import zipfile
import zlib

import numpy as np
import pytest

from tests.support import example, flipped, png, recordio, recordscope, tfrecord, varint

PAYLOADS = [example({"id": number}) for number in range(5)]
RECORDS = tfrecord(PAYLOADS)


@pytest.fixture
def check(tmp_path):
    def check(data, *flags):
        (path := tmp_path / "misleading.npz.gz").write_bytes(data)
        result = recordscope("check", path, "--json", *flags)
        assert not result.err
        return result.json

    return check


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def saved(save, *arrays):
    save(out := io.BytesIO(), *arrays)
    return out.getvalue()


def zipped(name):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(name, RECORDS)
    return out.getvalue()


FORMATS = {
    "tfrecord": RECORDS,
    "recordio": recordio(PAYLOADS),
    "npy": saved(np.save, np.arange(5)),
    "npz": saved(np.savez, np.arange(5)),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("compression", "compress"),
    [
        (None, bytes),
        ("gzip", gzip.compress),
        ("gzip", lambda data: gzip.compress(data, 0)),
        ("zlib", zlib.compress),
        ("zlib", lambda data: zlib.compress(data, 1, 9)),
    ],
)
def test_every_format_under_every_compression(check, name, compression, compress):
    report = check(compress(FORMATS[name]))
    assert (report["files"][0]["format"], report["files"][0]["compression"]) == (name, compression)
    assert report["intact"] == 5 and not kinds(report)


@pytest.mark.parametrize(
    ("length", "at"),
    [(376, None), (376, 9), (24_184, None), (35_615, None), (40_056, 9), (559_903, None)],
)
def test_a_length_that_imitates_a_magic(check, length, at):
    data = tfrecord([bytes(length), *PAYLOADS])
    report = check(data if at is None else flipped(data, at))
    assert report["files"][0]["compression"] is None and report["intact"] == 5 + (at is None)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_damaged_or_cut_start_is_damage_and_no_foreign_file(check, name, compress):
    report = check(compress(flipped(FORMATS[name], 1)))
    assert report["files"][0]["format"] == name and kinds(report) == ["framing"]
    assert kinds(check(compress(FORMATS[name][:5]))) == ["truncated"]


@pytest.mark.parametrize(("write", "at"), [(tfrecord, 0), (tfrecord, 9), (recordio, 0)])
def test_a_lone_record_with_a_damaged_header(check, write, at):
    assert kinds(check(flipped(write(PAYLOADS[:1]), at))) == ["framing"]


@pytest.mark.parametrize("write", [tfrecord, recordio])
@pytest.mark.parametrize("start", ["zeros", "junk"])
def test_records_after_a_long_lost_start_are_found(check, write, start):
    lost = bytes(40 << 20) if start == "zeros" else random.Random(0).randbytes(3 << 20)
    report = check(lost + write(PAYLOADS))
    assert report["intact"] == 5 and report["findings"][0]["length"] == len(lost)


def snappy(data):
    block = varint(len(data)) + bytes([60 << 2, len(data) - 1]) + data
    return struct.pack(">I", len(block)) + block


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "LFS"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE HTML><html>", "HTML"),
        ("<html><body>".encode("utf-16"), "HTML"),
        (b'<?xml version="1.0"?>\n<!DOCTYPE html PUBLIC "x"><html>', "HTML"),
        (b'<meta charset="utf-8"><title>Sign in</title>', "HTML"),
        (b'<?xml version="1.0"?><Error>AccessDenied</Error>', "XML"),
        (PAYLOADS[0], "bare Example"),
        (gzip.compress(b"".join(PAYLOADS)), "bare Example"),
        (example({"large": bytes(3 << 20)}), "bare Example"),
        (bytes(100), "zero"),
        (bytes(3 << 20), "zero"),
        (png(), "PNG"),
        (b'{"error": 404}', "JSON"),
        (b"x^2 looks like zlib", "text"),
        (b"\xf7\x01\x02 who knows", "f7 01 02"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impostor_is_named(check, data, says):
    (finding,) = check(data)["findings"]
    assert finding["kind"] == "not-a-dataset" and says in finding["message"]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        *(
            (pickle.dumps(value, protocol), "pickle")
            for protocol in range(6)
            for value in ({"a": 1}, [1], np.arange(2), ("a", 1))
        ),
        (gzip.compress(pickle.dumps([1])), "pickle"),
        (zipped("a.tfrecord"), "ZIP"),
        (zipped("archive/data.pkl"), "PyTorch"),
        (gzip.compress(gzip.compress(RECORDS)), "twice"),
        (gzip.compress(bz2.compress(RECORDS)), "twice"),
        (lzma.compress(b"Obj\1" + RECORDS), "Avro"),
        (b"Obj\1" + RECORDS, "Avro"),
        (bytes(16) + struct.pack("<II", 0xBEEFC0DE, 1) + bytes(4072), "LMDB"),
        (b"CDF\x01" + bytes(90), "NetCDF"),
        (b'{"a": 1}\r\n{"a": 2}\r\n', "JSON Lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_in_another_format_is_named_and_not_blamed(check, data, says):
    (finding,) = check(data)["findings"]
    assert (finding["kind"], finding["severity"]) == ("unsupported", "warning")
    assert says in finding["message"] and "again" not in finding["message"]


@pytest.mark.parametrize("name", ["tokens.npy", "train.BIN"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "i8", "f2", "f4", "f8"])
def test_a_raw_array_is_not_blamed(tmp_path, name, dtype):
    for seed in range(5):
        values = np.random.default_rng(seed).integers(0, 10 ** (1 + seed % 4) + 200, 3000)
        values.astype(dtype).tofile(tmp_path / name)
        (finding,) = recordscope("check", tmp_path, "--json").json["findings"]
        assert finding["kind"] == "unsupported" and "without a header" in finding["message"]


def test_a_snappy_tfrecord_made_by_hand_is_read(check):
    report = check(snappy(RECORDS))
    assert (report["files"][0]["compression"], report["intact"], kinds(report)) == ("snappy", 5, [])


@pytest.mark.parametrize("wrong", [(-4,), (8,), (8, -4)], ids=["payload", "length", "both"])
@pytest.mark.parametrize("size", [20, 400_000])
def test_where_every_checksum_fails_it_is_said_once(tmp_path, check, wrong, size):
    frames = [tfrecord([random.Random(number).randbytes(size)]) for number in range(5)]
    for at in wrong:
        frames = [flipped(frame, at) for frame in frames]
    (finding,) = check(b"".join(frames))["findings"]
    assert finding["kind"] == "checksum" and "--ignore-checksums" in finding["message"]
    result = recordscope("cat", tmp_path / "misleading.npz.gz", "--ignore-checksums")
    assert result.status == 0 and [row["status"] for row in result.rows] == ["ok"] * 5
