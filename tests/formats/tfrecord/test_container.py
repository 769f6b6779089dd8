import io
import random
import struct
import zlib

import pytest

from tests.support import flipped, masked_crc, tfrecord, tfrecord_frame
from tests.support.damage import damaged, distinct_payloads
from tests.support.scanning import intact, scan, windows_of
from viewer.core.batch import Frame
from viewer.core.source import MemorySource
from viewer.formats.tfrecord import container as module
from viewer.formats.tfrecord.container import TFRecord

PAYLOADS = [bytes([65 + number]) * (100 + number) for number in range(6)]
FRAMES = [tfrecord_frame(payload) for payload in PAYLOADS]
BEFORE, THIRD, AFTER = b"".join(FRAMES[:2]), FRAMES[2], b"".join(FRAMES[3:])
OTHERS = PAYLOADS[:2] + PAYLOADS[3:]


@pytest.fixture(params=[64, 300, 1 << 16])
def window(request):
    with windows_of(request.param):
        yield


def header(length):
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", masked_crc(packed))


def faults(rows):
    return [(row.kind, row.offset, row.size) for row in rows if row.kind]


def test_reads_and_writes_the_bytes_that_tensorflow_does():
    stored = bytes.fromhex("0000000000000000 29039807 d8ea82a2")
    stored += bytes.fromhex("0300000000000000 b099490e 616263 6e57f121")
    TFRecord().write([Frame(0, 0, b""), Frame(0, 0, b"abc")], out := io.BytesIO())
    assert out.getvalue() == stored
    assert intact(scan(TFRecord(), stored)) == [b"", b"abc"]


def test_every_single_flipped_bit_costs_exactly_its_record(window):
    for at in range(len(THIRD)):
        rows = scan(TFRecord(), BEFORE + flipped(THIRD, at, 1 << at % 8) + AFTER)
        assert faults(rows) == [("framing" if at < 12 else "checksum", len(BEFORE), len(THIRD))]
        assert intact(rows) == OTHERS


def test_a_cut_anywhere_keeps_the_whole_records(window):
    for size in range(1, len(THIRD)):
        rows = scan(TFRecord(), BEFORE + THIRD[:size])
        assert faults(rows) == [("truncated", len(BEFORE), size)]
        assert ("which needs 118" in rows[-1].message) == (size >= 12)


def test_a_restarted_writer_loses_only_its_last_record(window):
    for size in range(1, len(THIRD)):
        rows = scan(TFRecord(), BEFORE + THIRD[:size] + AFTER)
        assert faults(rows) == [("truncated" if size >= 12 else "framing", len(BEFORE), size)]
        assert intact(rows) == OTHERS


@pytest.mark.parametrize("size", [1, 11, 16, 31, 4096])
@pytest.mark.parametrize("filler", [b"\0", b"?"])
def test_a_stretch_is_one_row_wherever_it_lies(window, size, filler):
    for before, after in ((b"", AFTER), (BEFORE, AFTER), (BEFORE, b"")):
        rows = scan(TFRecord(), before + filler * size + after)
        (stretch,) = [row for row in rows if row.kind]
        assert (stretch.offset, stretch.size) == (len(before), size)
        if after or size >= 12:
            assert stretch.kind == "framing"
            assert ("zero" in stretch.message) == (filler == b"\0")


@pytest.mark.parametrize("at", [9, 12 + len(BEFORE) - 1, -1], ids=["header", "payload", "checksum"])
def test_records_inside_a_damaged_payload_are_not_taken_for_real(window, at):
    rows = scan(TFRecord(), BEFORE + flipped(tfrecord_frame(BEFORE + THIRD), at) + AFTER)
    assert intact(rows) == OTHERS and len(rows) == 6


@pytest.mark.parametrize("length", [10**6, 2**31, 2**40, 2**63, 2**64 - 1])
def test_a_valid_length_beyond_the_file_allocates_nothing(window, length):
    rows = scan(TFRecord(), BEFORE + header(length) + b"short" + AFTER)
    assert faults(rows) == [("truncated", len(BEFORE), 17)] and intact(rows) == OTHERS
    assert faults(scan(TFRecord(), BEFORE + header(length))) == [("truncated", len(BEFORE), 12)]


def test_a_record_past_the_limit_is_named_and_passed(monkeypatch):
    monkeypatch.setattr(module, "MAX_RECORD_BYTES", 500)
    with windows_of(256):
        rows = scan(TFRecord(), BEFORE + tfrecord_frame(bytes(501)) + AFTER)
    assert faults(rows) == [("unsupported", len(BEFORE), 517)] and intact(rows) == OTHERS


@pytest.mark.parametrize("checksum", [lambda data: 0, zlib.crc32], ids=["none", "zlib's"])
def test_ignoring_checksums_reads_a_writer_that_stored_wrong_ones(window, checksum):
    payloads = [*PAYLOADS[:3], b"", bytes(700), *PAYLOADS[3:]]
    parts = (part for one in payloads for part in (struct.pack("<Q", len(one)), one))
    data = b"".join(part + struct.pack("<I", checksum(part)) for part in parts)
    assert not intact(scan(TFRecord(), data))
    assert [row.payload for row in scan(TFRecord(), data, verify=False)] == payloads
    assert 0 < TFRecord().score(data) < 0.5


def test_ignoring_checksums_still_finds_zeros_and_cuts():
    rows = scan(TFRecord(), BEFORE + bytes(4096) + AFTER + THIRD[:50], verify=False)
    assert [row.kind for row in rows if row.kind] == ["framing", "truncated"]
    assert intact(rows) == OTHERS


@pytest.mark.parametrize("seed", range(4))
def test_after_random_damage_the_intact_records_are_exactly_the_untouched(seed):
    chance = random.Random(seed)
    for _ in range(60):
        payloads = distinct_payloads(chance, 30)
        data = damaged(chance, tfrecord(payloads))
        rows = scan(TFRecord(), data)
        # Lost bytes may leave a length that leads to a header by chance. It is never looked into.
        spans = [data[row.offset :][: row.size] for row in rows if row.kind == "checksum"]
        untouched = [
            payload
            for payload in payloads
            if (frame := tfrecord_frame(payload)) in data and not any(frame in one for one in spans)
        ]
        assert intact(rows) == untouched
        with windows_of(chance.choice([64, 200, 1000])):
            assert scan(TFRecord(), data) == rows


def test_damage_at_the_real_batch_borders():
    chance = random.Random(5)
    payloads = [chance.randbytes(size) for size in [500] * 2000 + [90_000] * 50 + [4_000_000, 9]]
    frames = [tfrecord_frame(payload) for payload in payloads]
    ends = [batch.end for batch in TFRecord().scan(MemorySource(b"".join(frames)), 0, True)]
    assert len(ends) >= 4
    for end in ends[:-1]:
        for at in (end - 1, end + 2, end + 9):
            data = flipped(b"".join(frames), at, 0x10)
            batches = list(TFRecord().scan(MemorySource(data), 0, True))
            (finding,) = [one for batch in batches for one in batch.findings]
            assert end in (finding.offset, finding.offset + finding.length)
            assert sum(map(len, batches)) == len(payloads)


def test_spans_set_the_stored_checksum_beside_the_computed():
    data = flipped(tfrecord_frame(b"abc"), -1)
    spans = TFRecord().spans(MemorySource(b"xx" + data), 2, len(data))
    places = [(span.start, span.end, span.role) for span in spans]
    assert places == [
        (2, 10, "length"),
        (10, 14, "checksum"),
        (14, 17, "payload"),
        (17, 21, "damage"),
    ]
    assert spans[-1].label == "payload checksum: stored 20f1576e, computed 21f1576e"
