"""Snappy, Zstandard, xz and bzip2: whole, damaged, jumped about in, and written."""

import bz2
import io
import lzma
import random
import sys
import tracemalloc

import cramjam
import numpy as np
import pytest

from tests.support import example, flipped, recordscope, tfrecord
from viewer.core.source import MemorySource
from viewer.storage import inflated_source
from viewer.storage.compression import spill
from viewer.storage.inflated_source import InflatedSource

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def sized(block):
    return len(block).to_bytes(4) + block


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def tensorflow_snappy(data, size=5000):
    return b"".join(sized(bytes(cramjam.snappy.compress_raw(one))) for one in pieces(data, size))


def hadoop_snappy(data):
    return b"".join(len(one).to_bytes(4) + tensorflow_snappy(one) for one in pieces(data, 12_000))


def zstandard(data):
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


def xz(data):
    return lzma.compress(data, preset=0)


FRAMED = {"zstd": zstandard, "xz": xz, "bzip2": lambda data: bz2.compress(data, 1)}
PACKERS = {**FRAMED, "snappy": tensorflow_snappy, "hadoop-snappy": hadoop_snappy}
ENDINGS = dict(zip(PACKERS, ("zst", "xz", "bz2", "snappy", "snappy"), strict=True))
RECORDS = tfrecord([example({"id": number, "text": "word " * 9}) for number in range(400)])
PLAIN = np.random.default_rng(0).integers(0, 9, 300_000, np.uint8).tobytes()


def read_all(data, codec):
    source = InflatedSource(MemorySource(data), codec)
    return source.read(0, source.size), [finding.kind for finding in source.findings]


@pytest.mark.parametrize("codec", PACKERS)
def test_records_and_arrays_are_told_by_content(tmp_path, codec):
    np.save(array := io.BytesIO(), np.arange(400))
    for plain in (RECORDS, array.getvalue()):
        (tmp_path / "data").write_bytes(PACKERS[codec](plain))
        report = recordscope("check", tmp_path, "--json").json
        assert (report["intact"], report["findings"]) == (400, [])
        assert report["files"][0]["compression"] == codec.removeprefix("hadoop-")


@pytest.mark.parametrize("codec", PACKERS)
def test_a_cut_keeps_what_came_before(codec):
    packed = PACKERS[codec](PLAIN)
    for cut in (len(packed) - 1, len(packed) * 3 // 4):
        data, kinds = read_all(packed[:cut], codec)
        assert kinds == ["truncated"] and PLAIN.startswith(data) and len(data) > len(PLAIN) // 3


@pytest.mark.parametrize(("codec", "at"), [("zstd", -1), ("xz", -1), ("bzip2", -3)])
def test_a_wrong_checksum_loses_nothing(codec, at):
    assert read_all(flipped(PACKERS[codec](RECORDS), at), codec) == (RECORDS, ["compression"])


@pytest.mark.parametrize("codec", FRAMED)
def test_frames_follow_each_other_and_damage_costs_one(codec):
    first, second, third = map(FRAMED[codec], (b"a" * 999, PLAIN[:3000], b"c" * 999))
    assert read_all(first + third, codec) == (b"a" * 999 + b"c" * 999, [])
    for spoiled in (flipped(second, 400), second[:400]):
        data, kinds = read_all(first + spoiled + third, codec)
        assert data.startswith(b"a" * 999) and data.endswith(b"c" * 999) and len(kinds) == 1
    source = InflatedSource(MemorySource(first + b"stray bytes at the end"), codec)
    assert source.size == 999 and "followed by stray bytes" in source.findings[0].message


def test_padding_and_skippable_frames_are_no_damage():
    assert read_all(xz(b"a") + bytes(8) + xz(b"b") + bytes(4), "xz") == (b"ab", [])
    skippable = bytes.fromhex("502a4d18 04000000 01020304")
    assert read_all(skippable + zstandard(b"a") + skippable, "zstd") == (b"a", [])


@pytest.mark.parametrize("codec", PACKERS)
def test_any_damage_reads_the_same_from_any_place(codec):
    packed, chance = PACKERS[codec](PLAIN[:3000]) * 3, random.Random(1)
    for _ in range(12):
        spoiled = flipped(packed, chance.randrange(len(packed)))[: -chance.randrange(1, 60)]
        whole, kinds = read_all(spoiled, codec)
        at = chance.randrange(len(whole) + 1)
        assert InflatedSource(MemorySource(spoiled), codec).read(at, 99) == whole[at : at + 99]
        assert kinds


def test_one_long_frame_takes_little_memory():
    source = InflatedSource(MemorySource(zstandard(bytes(64 << 20))), "zstd")
    tracemalloc.start()
    try:
        assert source.size == 64 << 20
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


class Counting(MemorySource):
    count = 0

    def readinto(self, offset, buffer):
        self.count += (got := super().readinto(offset, buffer))
        return got


@pytest.mark.parametrize("room", [1 << 30, 1 << 20, 0])
def test_jumps_within_one_frame_decompress_it_once_more_at_most(monkeypatch, room):
    monkeypatch.setattr(inflated_source, "_REPEATED_BYTES", 1 << 19)
    monkeypatch.setattr(spill, "MAX_SPILL_BYTES", room)
    monkeypatch.setattr(spill, "_ring", spill._Ring())
    plain = random.Random(0).randbytes(8 << 20)
    source = InflatedSource(packed := Counting(zstandard(plain)), "zstd")
    assert source.size == len(plain) and spill._ring._file is None
    for at in [*range(6 << 20, 0, -700_001), *range(5, 8 << 20, 999_999)]:
        assert source.read(at, 500_000) == plain[at : at + 500_000]
    assert room < len(plain) or packed.count < 2.1 * len(plain)


@pytest.mark.parametrize("codec", PACKERS)
def test_repair_and_export_write_the_same_compression(tmp_path, codec):
    source, repaired, exported = (tmp_path / f"{one}.tfrecord.{ENDINGS[codec]}" for one in "abc")
    source.write_bytes(PACKERS[codec](RECORDS + b"junk"))
    recordscope("repair", source, "-o", repaired)
    recordscope("export", source, "-o", exported)
    for written in (repaired, exported):
        assert read_all(written.read_bytes(), codec) == (RECORDS, [])


@pytest.mark.parametrize("codec", ["zstd", "snappy", "hadoop-snappy"])
def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch, codec):
    (tmp_path / "data").write_bytes(PACKERS[codec](RECORDS))
    for module in ("cramjam", "backports", "compression"):
        monkeypatch.setitem(sys.modules, module, None)
    (finding,) = recordscope("check", tmp_path, "--json").json["findings"]
    assert finding["kind"] == "unsupported" and '".[compression]"' in finding["message"]
