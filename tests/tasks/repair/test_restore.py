import gzip
import io
import json
import random
import re

import numpy as np
import pytest

from tests.support import example, recordio, recordscope, tfrecord, tfrecord_frame
from viewer.formats.tfrecord.checksum import flipped_bit, masked_crc
from viewer.storage import text_mode


def records(count=12, size=300, seed=0):
    draw = random.Random(seed)
    blobs = (draw.randbytes(size).replace(b"\r\n", b"..") for _ in range(count))
    return [example({"id": [n], "blob": [blob]}) for n, blob in enumerate(blobs)]


def flip(data, *bits):
    changed = bytearray(data)
    for bit in bits:
        changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def saved(save, *arrays, **named):
    save(out := io.BytesIO(), *arrays, **named)
    return out.getvalue()


@pytest.fixture
def repair(tmp_path):
    def run(data, *flags, name="data.tfrecord"):
        (source := tmp_path / name).write_bytes(data)
        (out := tmp_path / f"out-{name}").unlink(missing_ok=True)
        result = recordscope("repair", source, "-o", out, *flags)
        assert source.read_bytes() == data
        return out.read_bytes() if out.exists() else None, result.out + result.err

    return run


def check(tmp_path, data, name="data.tfrecord"):
    (tmp_path / name).write_bytes(data)
    return json.loads(recordscope("check", tmp_path / name, "--json").out)


@pytest.mark.parametrize("size", [1, 7, 2048, 2049, 70_000])
def test_any_one_bit_is_found_and_no_pair_passes_for_one(size):
    draw = random.Random(size)
    data = draw.randbytes(size)
    for bit in {0, 8 * size - 1, *draw.sample(range(8 * size), 8)}:
        assert flipped_bit(flip(data, bit), masked_crc(data)) == bit
    assert flipped_bit(flip(data, *draw.sample(range(8 * size), 2)), masked_crc(data)) is None


@pytest.mark.parametrize("byte", [0, 1, 7, 8, 11, 12, 150, -5, -4, -1])
def test_a_bit_anywhere_in_a_frame_is_flipped_back_and_reported(repair, tmp_path, byte):
    frames = list(map(tfrecord_frame, records()))
    at = sum(map(len, frames[:5])) + byte % len(frames[5])
    damaged = flip(whole := b"".join(frames), 8 * at + 3)
    assert check(tmp_path, damaged)["restorable"]
    written, said = repair(damaged, "--restore")
    assert written == whole
    assert f"record 5: bit 3 of byte {at} flipped back" in said and "Nothing was dropped" in said
    assert repair(damaged)[0] == b"".join(frames[:5] + frames[6:])


def test_two_bits_or_a_result_that_does_not_decode_are_dropped(repair, tmp_path):
    good = records()
    twice, undecodable = flip(tfrecord_frame(good[0]), 200, 900), tfrecord_frame(b"\xff" * 40)
    damaged = tfrecord(good) + twice + tfrecord(good) + flip(undecodable, 200) + tfrecord(good)
    assert not check(tmp_path, damaged)["restorable"]
    assert repair(damaged, "--restore")[0] == tfrecord(good * 3)


def test_a_match_is_not_taken_where_chance_is_likely(repair):
    good, large = records(), tfrecord_frame(example({"blob": [bytes(6 << 20)]}))
    written, said = repair(tfrecord(good) + flip(large, 999_999), "--restore")
    assert written == tfrecord(good) and "Not restored: 1 record" in said


NOISE = np.random.default_rng(0).integers(0, 256, (400, 1000), np.uint8)
FILES = {
    "a.tfrecord": tfrecord([*records(), example({"text": [b"one\r\ntwo"]})]),
    "a.tfrecord.gz": gzip.compress(tfrecord(records()), mtime=0),
    "a.rec": recordio(records()),
    "a.npy": saved(np.save, NOISE),
    "a.npz": saved(np.savez, x=NOISE[:9], y=np.arange(20)),
    "packed.npz": saved(np.savez_compressed, x=NOISE[:9]),
}


@pytest.mark.parametrize("name", FILES)
def test_a_text_mode_transfer_is_one_finding_and_is_undone(repair, tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_mode, "_PIECE_BYTES", 997)
    damaged = FILES[name].replace(b"\n", b"\r\n")
    (finding,) = check(tmp_path, damaged, name)["findings"]
    assert finding["severity"] == "error" and "text mode" in finding["message"]
    written, said = repair(damaged, name=name)
    assert written is None and "--restore" in said
    unpack = gzip.decompress if name.endswith(".gz") else bytes
    assert unpack(repair(damaged, "--restore", name=name)[0]) == unpack(FILES[name])


@pytest.mark.parametrize("convert", [rb"\r?\n>\r\n", rb"\r\n>\n"])
def test_returns_that_a_transfer_lost_come_back_only_by_checksum(repair, tmp_path, convert):
    old, new = convert.split(b">")
    whole = tfrecord([example({"text": [b"line %d\r\nnext\nlast" % n]}) for n in range(9)])
    (finding,) = check(tmp_path, damaged := re.sub(old, new, whole))["findings"]
    assert "text mode" in finding["message"]
    assert repair(damaged, "--restore")[0] == whole
    for flags in ([], ["--restore"]):
        written, said = repair(re.sub(old, new, FILES["a.npy"]), *flags, name="a.npy")
        assert written is None and "text mode" in said


def test_a_cut_file_of_windows_text_is_not_blamed_on_a_transfer(tmp_path):
    report = check(tmp_path, recordio([b"one\r\ntwo\r\n!!"] * 30)[:-5], "a.rec")
    assert [one["kind"] for one in report["findings"]] == ["truncated"] and report["intact"] == 29


def test_two_writers_are_one_finding_and_their_whole_records_are_kept(repair, tmp_path):
    streams = [tfrecord(records(50, size, size)) for size in (700, 730)]
    mixed = b"".join(one[at : at + 4096] for at in range(0, 40_000, 4096) for one in streams)
    report = check(tmp_path, mixed)
    (finding,) = report["findings"]
    assert "two writers" in finding["message"] and 50 < report["intact"] < report["records"]
    assert f"Wrote {report['intact']} records" in repair(mixed)[1]


def test_dropped_records_go_by_their_numbers_in_the_dataset(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "a-0.tfrecord").write_bytes(tfrecord(records()))
    (folder / "a-1.tfrecord").write_bytes(flip(tfrecord(records()), 200))
    assert "record 12 (" in recordscope("repair", folder, "-o", tmp_path / "out").out


def test_a_check_claims_no_checksums_where_it_found_no_record(tmp_path):
    sound = tfrecord([example({"text": ["a\nb"]})] * 3)
    assert "were verified" in " ".join(check(tmp_path, sound)["checked"])
    report = check(tmp_path, sound.replace(b"\n", b"\r\n"))
    assert report["intact"] == 0 and "verified" not in " ".join(report["checked"])


def test_a_deep_repair_says_that_it_has_not_looked_into_what_it_restored(repair):
    written, said = repair(flip(whole := tfrecord(records()), 900), "--restore", "--deep")
    assert written == whole and "has had no deep check" in said
