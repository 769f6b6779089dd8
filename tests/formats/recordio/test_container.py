import io
import random
import struct

import pytest

from tests.support import MAGIC, flipped, recordio, recordio_frame
from tests.support.damage import damaged, distinct_payloads
from tests.support.scanning import intact, scan, windows_of
from viewer.core.batch import Frame
from viewer.core.source import MemorySource
from viewer.formats.recordio.container import RecordIO

PAYLOADS = [bytes([65 + number]) * (101 + 11 * number) for number in range(9)]
FRAMES = [recordio_frame(payload) for payload in PAYLOADS]
BEFORE, THIRD, AFTER = b"".join(FRAMES[:2]), FRAMES[2], b"".join(FRAMES[3:])
OTHERS = PAYLOADS[:2] + PAYLOADS[3:]


@pytest.fixture(params=[64, 300, 1 << 16])
def window(request):
    with windows_of(request.param):
        yield


def part(flag, data):
    return MAGIC + struct.pack("<I", flag << 29 | len(data)) + data + bytes(-len(data) % 4)


def faults(rows):
    return [(row.kind, row.offset, row.size) for row in rows if row.kind]


def test_payloads_that_hold_the_magic_are_split_and_joined_as_dmlc_does(window):
    payloads = [MAGIC, b"", b"abcd" + MAGIC * 2 + b"x", b"x" + MAGIC, (b"y" * 96 + MAGIC) * 9]
    RecordIO().write([Frame(0, 0, payload) for payload in payloads], out := io.BytesIO())
    assert out.getvalue() == recordio(payloads)
    assert out.getvalue().startswith(bytes.fromhex("0a23d7ce 00000020 0a23d7ce 00000060"))
    assert [row.payload for row in scan(RecordIO(), out.getvalue())] == payloads


def test_parts_that_were_split_at_any_byte_are_joined_with_nothing(window):
    data = part(1, b"abcd") + part(2, b"efg") + part(3, b"h")
    assert intact(scan(RecordIO(), data)) == [b"abcdefgh"]


def test_a_magic_that_sagemaker_left_in_a_payload_is_data(window):
    payloads = [b"abcd" + MAGIC + struct.pack("<f", 0.5) + b"rest", MAGIC + bytes(40), b"last"]
    rows = scan(RecordIO(), b"".join(part(0, payload) for payload in payloads))
    assert [row.payload for row in rows] == payloads


def test_every_flipped_bit_of_a_header_costs_exactly_its_record():
    for bit in range(64):
        rows = scan(RecordIO(), BEFORE + flipped(THIRD, bit // 8, 1 << bit % 8) + AFTER)
        assert intact(rows) == OTHERS, bit
        assert [fault[1:] for fault in faults(rows)] == [(len(BEFORE), len(THIRD))], bit


@pytest.mark.parametrize("swallowed", [1, 2, 5])
def test_a_length_that_lands_on_a_later_record_loses_none(window, swallowed):
    length = len(THIRD) - 8 + sum(map(len, FRAMES[3 : 3 + swallowed]))
    rows = scan(RecordIO(), BEFORE + MAGIC + struct.pack("<I", length) + THIRD[8:] + AFTER)
    assert faults(rows) == [("truncated", len(BEFORE), len(THIRD))] and intact(rows) == OTHERS


def test_a_long_length_over_more_damage_loses_none():
    frames = [recordio_frame(bytes([number]) * 24) for number in range(40)]
    frames[1] = flipped(frames[1], 5, 4)  # 1,024 more: 32 records
    frames[20] = flipped(frames[20], 0)
    assert len(intact(scan(RecordIO(), b"".join(frames)))) == 38


def test_a_writer_whose_every_length_is_wrong_is_judged_a_window_at_a_time():
    data = (MAGIC + struct.pack(">I", 12) + b"twelve bytes") * 5000
    with windows_of(10_000):
        batches = list(RecordIO().scan(MemorySource(data), 0, True))
    assert sum(len(batch.findings) for batch in batches) == 5000 and len(batches) < 50


def test_a_cut_anywhere_keeps_the_whole_records(window):
    for record in (THIRD, recordio_frame(b"a" * 40 + MAGIC + b"b" * 40)):
        for size in range(1, len(record)):
            rows = scan(RecordIO(), BEFORE + record[:size])
            assert faults(rows) == [("truncated", len(BEFORE), size)]


def test_a_restarted_writer_loses_only_its_last_record(window):
    for size in range(1, len(THIRD)):
        rows = scan(RecordIO(), BEFORE + THIRD[:size] + AFTER)
        assert intact(rows) == OTHERS, size


@pytest.mark.parametrize("flags", [[2], [3], [1], [1, 2], [2, 3], [4], [7], [1, 4]])
def test_parts_out_of_order_are_one_damaged_row(window, flags):
    stray = b"".join(part(flag, b"stray" * 8) for flag in flags)
    rows = scan(RecordIO(), BEFORE + stray + AFTER)
    assert faults(rows) == [("framing", len(BEFORE), len(stray))] and intact(rows) == OTHERS


@pytest.mark.parametrize("filler", [bytes(128), bytes(4096), b"?" * 333, b"junk" * 25])
def test_a_stretch_between_records_loses_none(window, filler):
    rows = scan(RecordIO(), BEFORE + filler + AFTER)
    assert faults(rows) == [("framing", len(BEFORE), len(filler))] and intact(rows) == OTHERS


def test_a_garbled_header_does_not_take_the_record_before_with_it():
    frames = [recordio_frame(bytes([number]) * 56) for number in range(1, 6)]
    frames[2] = b"garbled!" + frames[2][8:]
    assert faults(scan(RecordIO(), b"".join(frames))) == [("framing", 128, 64)]


def test_padding_that_is_not_zero_counts_unless_checks_are_ignored():
    data = BEFORE + flipped(THIRD, -1) + AFTER
    assert faults(scan(RecordIO(), data)) == [("framing", len(BEFORE), len(THIRD))]
    assert intact(scan(RecordIO(), data, verify=False)) == PAYLOADS


@pytest.mark.parametrize("seed", range(4))
def test_after_random_damage_no_untouched_record_is_lost(seed):
    """Changed payloads cannot be told, so here a record passes only if its framing is whole."""
    chance, lost, total = random.Random(seed), 0, 0
    for _ in range(60):
        payloads = distinct_payloads(chance, 30)
        payloads[7] += bytes(-len(payloads[7]) % 4) + MAGIC + b"in two parts"
        data = damaged(chance, recordio(payloads))
        untouched = [payload for payload in payloads if recordio_frame(payload) in data]
        with windows_of(chance.choice([64, 200, 1000, 1 << 16])):
            rows = scan(RecordIO(), data)
        for row in rows:
            assert row.kind or data[row.offset :][: row.size] == recordio_frame(row.payload)
        for payload in set(untouched) - set(intact(rows)):
            # Junk right after a record can look like its own tail, or hide it off the grid.
            following = data[data.index(frame := recordio_frame(payload)) + len(frame) :]
            assert not following.startswith(MAGIC)
            lost += 1
        total += len(untouched)
    assert lost < total / 500


def test_spans_name_each_part():
    data = recordio_frame(b"abcd" + MAGIC + b"x")
    spans = RecordIO().spans(MemorySource(data), 0, len(data))
    assert [span.label for span in spans if span.role == "length"] == [
        "first part, length 4",
        "last part, length 1",
    ]
    assert (spans[-1].start, spans[-1].end, spans[-1].role) == (21, 24, "padding")
