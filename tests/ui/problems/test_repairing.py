import os

from PySide6.QtCore import QDir
from PySide6.QtWidgets import QFileDialog, QPlainTextEdit

from tests.support import example, jpeg, tfrecord, tfrecord_frame, write_tfrecord
from tests.support.window import action, settle, wait_until
from tests.ui.problems.conftest import PAYLOADS
from tests.ui.problems.driving import answer_dialog, click, panel_of
from viewer.ui.jobs.lane import wait_for_workers


def test_from_opening_to_a_repaired_copy(open_window, three_faults):
    before, window = three_faults.read_bytes(), open_window(three_faults)
    click(window, "Repair…")
    click(window, "Only keep what is intact")
    answer_dialog(window)
    kept = [payload for number, payload in enumerate(PAYLOADS) if number not in (3, 20, 39)]
    assert three_faults.with_name("three-repaired.tfrecord").read_bytes() == tfrecord(kept)
    assert three_faults.read_bytes() == before
    assert window.notices.texts[0].startswith("Wrote 37 records to three-repaired.tfrecord")
    click(window, "What was dropped…")
    texts = [one.toPlainText() for one in window.findChildren(QPlainTextEdit)]
    assert any("record 20 (54 bytes at byte 1080): broken framing" in one for one in texts)
    click(window, "Close")
    click(window, "Open the copy")
    assert window.session.dataset.rows == 37 and panel_of(window).title.text() == "No damage found"


def test_all_damaged_shards_go_into_a_folder(open_window, tmp_path):
    for number, damaged in enumerate([[1], [], [2]]):
        write_tfrecord(tmp_path / "in" / f"{number}.tfrecord", PAYLOADS[:3], damaged=damaged)
    (out := tmp_path / "out").mkdir()
    (out / "2.tfrecord").write_bytes(b"old")
    window = open_window(tmp_path / "in")
    click(window, "Repair…")
    click(window, "Only keep what is intact")
    assert window.findChild(QFileDialog).directory() == QDir(tmp_path)
    answer_dialog(window, tmp_path / "in")
    assert "never changed" in window.notices.texts[0]
    click(window, "Choose another place…")
    answer_dialog(window, out)
    assert window.notices.texts == [f"Nothing was written: {out / '2.tfrecord'} exists."]
    assert os.listdir(out) == ["2.tfrecord"]
    click(window, "Replace")
    assert {one.name: one.read_bytes() for one in out.iterdir()} == {
        "0.tfrecord": tfrecord([PAYLOADS[0], PAYLOADS[2]]),
        "2.tfrecord": tfrecord(PAYLOADS[:2]),
    }


def test_what_a_deep_check_found_can_be_left_out(open_window, tmp_path):
    payloads = [example({"image": jpeg()})] * 3 + [example({"image": jpeg()[:800]})]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", payloads))
    click(window, "Deep check")
    click(window, "Repair…")
    click(window, "Leave them out")
    answer_dialog(window)
    assert (tmp_path / "a-repaired.tfrecord").read_bytes() == tfrecord(payloads[:3])


def test_a_missing_shard_cannot_be_repaired(open_window, tmp_path):
    write_tfrecord(tmp_path / "a-0-of-2.tfrecord", PAYLOADS)
    window = open_window(tmp_path)
    action(window, "Repair").trigger()
    assert "nothing here that a repair could mend" in window.notices.texts[0]


def test_cancel_leaves_no_file(open_window, tmp_path):
    (tmp_path / "a.tfrecord").write_bytes((tfrecord_frame(PAYLOADS[0]) * 1_000_000)[:-1])
    (out := tmp_path / "out").mkdir()
    window = open_window(tmp_path / "a.tfrecord")
    click(window, "Repair…")
    answer_dialog(window, out / "b", wait=False)
    wait_until(lambda: os.listdir(out))
    click(window, "Cancel")
    wait_for_workers(30)
    settle(window)
    assert not os.listdir(out) and not window.notices.texts
