import pytest

from tests.support import example, tfrecord_frame, write_tfrecord
from tests.support.window import current_number, go_to, shown_numbers
from viewer.ui.browser.go_to import Target, parse_target

PAYLOAD = example({"text": "x" * 100})
FRAME = len(tfrecord_frame(PAYLOAD))


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("1234", Target(1234)),
        (" #1,281,167 ", Target(1_281_167)),
        ("Record 7", Target(7)),
        ("@81723", Target(81723, True)),
        ("0x13F3B", Target(81723, True)),
        ("81723 bytes", Target(81723, True)),
        ("Checksum mismatch at byte 5,120: the", Target(5120, True)),
        (
            "DataLossError: corrupted record at 81723 [Op:IteratorGetNext]",
            Target(81723, True, True),
        ),
        ("truncated record at 12345' failed with EOF reached", Target(12345, True, True)),
        ("-3", None),
        ("9" * 5000, None),
        ("cat", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_typed_is_understood(text, target):
    assert parse_target(text) == target


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_numbers_and_offsets_lead_to_their_records(open_window, tmp_path, compression):
    write_tfrecord(tmp_path / "a.tfrecord", [PAYLOAD] * 30_000, compression=compression)
    window = open_window(tmp_path / "a.tfrecord")
    for text, number in (("29,999", 29_999), (f"@{FRAME * 20_000 - 1}", 19_999), ("@0", 0)):
        go_to(window, text)
        assert current_number(window) == number
        assert number in shown_numbers(window)
    for text, said in (
        ("30000", "There is no record 30,000: the last is 29,999."),
        (f"@{FRAME * 30_000}", "a.tfrecord ends before byte"),
        ("what", "Go to takes a record number"),
    ):
        go_to(window, text)
        assert said in window.notices.texts[-1]
        assert current_number(window) == 0


def test_a_pasted_error_finds_the_shard_that_is_damaged_there(open_window, tmp_path):
    write_tfrecord(tmp_path / "part-0.tfrecord", [PAYLOAD] * 10)
    write_tfrecord(tmp_path / "part-1.tfrecord", [PAYLOAD] * 10, damaged=[6])
    window = open_window(tmp_path)
    go_to(window, f"DataLossError: corrupted record at {FRAME * 6 + 12}")
    assert current_number(window) == 16
    go_to(window, f"/data/part-0.tfrecord: corrupted record at {FRAME * 6}")
    assert current_number(window) == 6
