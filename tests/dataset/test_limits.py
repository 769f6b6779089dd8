"""Input at and past the limits, through the real command, with memory and processor time capped."""

import gzip
import os
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import MAGIC, example, field, recordio, recordscope, tfrecord, write_tfrecord
from viewer.core import limits

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")


def capped(*arguments, open_files=1024):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (480 * limits.MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_NOFILE, (open_files,) * 2)

    quiet = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each of its threads reserves memory
    result = recordscope(*arguments, process=True, preexec_fn=cap, env=quiet)
    assert "Traceback" not in result.err and result.status in (0, 1), result.err
    return result


def npy(text, length=None):
    return b"\x93NUMPY\x02\0" + struct.pack("<I", length or len(text)) + text.encode()


def header(descr="'u1'", shape="()"):
    return npy(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")


def test_array_headers(tmp_path):
    room = limits.MAX_HEADER_BYTES - 100
    cases = {
        "long": (npy("", 2**32 - 1), "the limit is"),
        "tokens": (header(shape=f"({'1,' * (room // 2)})"), "limit of 20,000 fields"),
        "strings": (header(descr="'' " * (room // 3)), "limit of 20,000 fields"),
        "quotes": (npy("'\\" * (room // 2)), "damaged"),
        "commas": (header(descr=repr("u1," * (room // 3))), "limit of 20,000 fields"),
        "nested": (header(descr="[('a', " * 40 + "'u1'" + ")]" * 40), "nested past the limit"),
        "axes": (header(shape=(1,) * 100), "nested past the limit"),
        "huge": (header(shape=(2**30, 2**30)), "has 0 of its"),
        "rows": (header(shape=(2**50, 0)), "past the limit"),
        "item": (header(descr="'V2000000000'", shape=(3,)), "has 0 of its"),
    }
    for name, (data, _) in cases.items():
        (tmp_path / f"{name}-0.npy").write_bytes(data)
    found = capped("check", tmp_path, "--json").json
    messages = {Path(one["path"]).stem[:-2]: one["message"] for one in found["findings"]}
    for name, (_, says) in cases.items():
        assert says in messages[name], name


def test_streams_that_inflate_a_thousandfold(tmp_path):
    zeros = gzip.compress(bytes(64 * limits.MIB)) * 9
    record = gzip.compress(tfrecord([b"text"]))
    (tmp_path / "between.tfrecord").write_bytes(record + zeros + record)
    (tmp_path / "bare.tfrecord").write_bytes(zeros)
    with (
        zipfile.ZipFile(
            tmp_path / "member.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("x.npy", "w") as member,
    ):
        member.writelines([header(shape=(128, limits.MIB)), bytes(128 * limits.MIB)])
    report = capped("check", tmp_path, "--json").json
    assert [one["intact"] for one in report["files"]] == [0, 2, 128]
    assert all("zero" in one["message"] for one in report["findings"])


def test_lengths_that_lie(tmp_path):
    """Each leads into zeros, 512 MiB on, where a header could be."""
    for name, start in (
        ("a.tfrecord", tfrecord([b"text"] * 2) + struct.pack("<QI", 2**29, 1)),
        ("b.rec", recordio([b"text"] * 2) + MAGIC + struct.pack("<I", 2**29 - 1)),
    ):
        with (tmp_path / name).open("wb") as file:
            file.write(start + (tfrecord if name < "b" else recordio)([b"text"] * 5))
            file.truncate(2**29 + 4096)
    assert [one["intact"] for one in capped("check", tmp_path, "--json").json["files"]] == [7, 7]


def test_payloads_that_declare_or_hold_too_much(tmp_path):
    tensor = field(1, 1) + field(2, field(2, field(1, 2**40)))
    write_tfrecord(tmp_path / "a.tfrecord", [tensor])
    write_tfrecord(tmp_path / "b.tfrecord", [field(3, 1) * (limits.MAX_UNKNOWN_FIELDS + 1)])
    write_tfrecord(tmp_path / "c.tfrecord", [b" " * (50 * limits.MIB)])
    rows = capped("cat", tmp_path, "--feature", "tensor").rows
    assert ["limit" in row.get("error", "") for row in rows] == [True, True, False]


def test_two_thousand_shards_under_256_open_files(tmp_path):
    for number in range(2000):
        name = f"train-{number:05}-of-02000"
        write_tfrecord(tmp_path / name, [example({"id": number})], "gzip" if number % 2 else None)
    assert capped("check", tmp_path, "--json", open_files=256).json["intact"] == 2000
    rows = capped("cat", tmp_path / "train@2000", open_files=256).rows
    assert [row["features"]["id"] for row in rows] == [[number] for number in range(2000)]
