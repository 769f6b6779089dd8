from PySide6.QtWidgets import QPlainTextEdit

from tests.support import example, tfrecord
from tests.support.window import action, settle
from tests.ui.problems.driving import answer_dialog, click, listed

WHOLE = tfrecord([example({"id": [n], "text": [b"some words " * 9]}) for n in range(8)])


def test_a_flipped_bit_is_checked_again_and_restored(open_window, tmp_path):
    damaged = bytearray(WHOLE)
    damaged[200] ^= 4
    (path := tmp_path / "a.tfrecord").write_bytes(damaged)
    window = open_window(path)
    action(window, "Check Again").trigger()
    settle(window)
    assert "in the same places in 1 file" in window.notices.texts[0]
    click(window, "Repair…")
    click(window, "Restore")
    answer_dialog(window)
    assert (tmp_path / "a-repaired.tfrecord").read_bytes() == WHOLE
    click(window, "What was restored…")
    texts = [one.toPlainText() for one in window.findChildren(QPlainTextEdit)]
    assert any("record 1: bit 2 of byte 200 flipped back" in one for one in texts)


def test_a_text_mode_transfer_is_one_problem_and_is_undone(open_window, tmp_path):
    (path := tmp_path / "a.tfrecord").write_bytes(WHOLE.replace(b"\n", b"\r\n"))
    window = open_window(path)
    assert len(listed(window)) == 2  # its kind's heading, and the finding
    assert "text mode" in window.notices.texts[0]
    action(window, "Repair").trigger()
    settle(window)
    click(window, "Restore")
    answer_dialog(window)
    assert (tmp_path / "a-repaired.tfrecord").read_bytes() == WHOLE
