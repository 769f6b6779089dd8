import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QPushButton

import viewer
from tests.support import example, picture, png, recordscope, write_tfrecord
from tests.support.window import (
    action,
    current_number,
    near,
    pixels,
    press,
    settle,
    shown_numbers,
    wait_until,
)
from viewer.table.marks import following
from viewer.ui.marks.controller import Marking
from viewer.ui.session import file_watch
from viewer.ui.widgets import theme

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
REJECTED_SIGN, KEPT_SIGN = (0x6B, 0x72, 0x80), (0x2B, 0x9F, 0x5D)


@pytest.fixture
def path(tmp_path):
    records = [{"image": png(picture(8, 8, n)), "label": n % 2, "name": f"r{n}"} for n in range(6)]
    return write_tfrecord(tmp_path / "a.tfrecord", list(map(example, records)))


def tags(path, **options):
    return {n: one["tags"] for n, one in viewer.open(path, **options).marks().items()}


def counts(window):
    return {one.text(): one for one in window.controller(Marking).bar.counts.actions()}


def dialog(window):
    settle(window)
    [shown] = [one for one in window.findChildren(QDialog) if one.isVisible()]
    return shown


def answer(window, text):
    field = dialog(window).focusWidget()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)
    settle(window)
    if not any(one.isVisible() for one in window.findChildren(QDialog)):
        window.activateWindow()
        wait_until(window.isActiveWindow)


def test_one_key_judges_and_moves_on_and_undo_returns(open_window, path):
    window = open_window(path)
    assert window.controller(Marking).bar is None
    for key in (Key.Key_X, Key.Key_A, Key.Key_X):  # quicker than they are saved
        QTest.keyClick(window.browser.view, key)
    settle(window)
    assert tags(path) == {0: ["rejected"], 1: ["kept"], 2: ["rejected"]}
    assert current_number(window) == 3 and list(counts(window))[:2] == ["2 rejected", "1 kept"]
    table = window.browser.table
    signs = [near(pixels(table.viewport(), table.row_rect(n))[:, :50], KEPT_SIGN) for n in range(3)]
    assert [one.sum() > 40 for one in signs] == [False, True, False]
    assert near(pixels(window.browser.strip), theme.colour("good")).sum() > 100
    press(window, Key.Key_Z, CONTROL)
    assert list(tags(path)) == [0, 1] and current_number(window) == 2
    press(window, Key.Key_Y, CONTROL)
    action(window, "Gallery").trigger()
    settle(window)
    gallery = window.browser.gallery
    assert near(pixels(gallery.viewport(), gallery.tile_rect(2)), REJECTED_SIGN, 2).sum() > 40


def test_keys_pressed_just_before_closing_are_saved(open_window, path):
    window = open_window(path)
    for _ in range(4):
        QTest.keyClick(window.browser.view, Key.Key_X)
    window.close()
    wait_until(lambda: len(tags(path)) == 4)


def test_a_count_filters_and_the_rows_follow_the_marks(open_window, path):
    recordscope("mark", path, "--where", "label = 1", "--tag", "it's <b>&")
    window = open_window(path)
    counts(window)["3 it's <b>&&"].trigger()
    settle(window)
    assert shown_numbers(window) == [1, 3, 5]
    press(window, Key.Key_U)
    assert shown_numbers(window) == [3, 5]
    counts(window)["Unmarked"].trigger()
    settle(window)
    assert shown_numbers(window) == [0, 1, 2, 4]


def test_a_number_key_learns_its_tag_and_a_note_is_shown(open_window, path):
    window = open_window(path)
    press(window, Key.Key_2)
    answer(window, "blurry")
    press(window, Key.Key_J)
    press(window, Key.Key_2)
    press(window, Key.Key_C)
    answer(window, "look again")
    assert window.controller(Marking).bar.current.text() == "This record: blurry · “look again”"
    press(window, Key.Key_2)
    assert tags(path) == {0: ["blurry"], 1: []}


def test_an_edit_shows_old_and_new_and_is_exported(open_window, path, tmp_path):
    window = open_window(path)
    press(window, Key.Key_X)
    press(window, Key.Key_E)
    assert (dialog(window).feature.currentText(), dialog(window).old.text()) == ("label", "1")
    answer(window, "cat")
    assert "whole numbers" in dialog(window).refusal.text()
    answer(window, "7")
    table = window.browser.table
    cell = pixels(table.viewport(), table.cell_rect(1, "label"))
    assert near(cell, theme.colour("accent"), 60).any()
    press(window, Key.Key_E)
    dialog(window).feature.setCurrentText("name")
    answer(window, "12")
    assert window.controller(Marking).bar.current.text().endswith("label → 7 · name → 12")

    for ticked, wanted in ((True, [b"12", b"r2"]), (False, [b"r0", b"r1"])):
        action(window, "Export").trigger()
        asking = dialog(window)
        assert (
            asking.rejected_ones.isVisible() and asking.rejected_ones.text() == "1 rejected record"
        )
        for box in (asking.rejected_ones, asking.edits):
            box.setChecked(ticked)
        asking.path.setText(str(out := tmp_path / f"{ticked}.tfrecord"))
        asking.go.click()
        settle(window)
        assert [one["name"][0] for one in viewer.open(out)[:2]] == wanted
        told = "Applied the edits of 1 record. Left out 1 rejected record."
        assert (told in window.notices.texts[-1]) == ticked


def test_another_view_rejects_with_a_notice_that_undoes(open_window, path):
    window = open_window(path)
    window.controller(Marking).reject(np.array([4, 2]))
    settle(window)
    assert window.notices.texts == ["Rejected 2 records."] and list(tags(path)) == [2, 4]
    window.notices.findChild(QPushButton).click()
    settle(window)
    assert tags(path) == {} and not window.controller(Marking).bar.isVisible()


def test_marks_from_elsewhere_appear_and_a_conflict_is_told(
    open_window, path, tmp_path, monkeypatch
):
    monkeypatch.setattr(file_watch, "POLL_MS", 30)
    window = open_window(path, "--marks", stored := tmp_path / "m.jsonl")
    recordscope("mark", path, "--records", 3, "--tag", "odd", "--marks", stored)
    wait_until(lambda: window.controller(Marking).bar)
    assert "1 odd" in counts(window)
    stored.write_bytes(spoiled := stored.read_bytes() + b"=======\n")
    wait_until(lambda: "merge conflict" in "".join(window.notices.texts))
    press(window, Key.Key_X)
    assert stored.read_bytes() == spoiled and len(window.notices.texts) == 1


def test_a_new_marks_file_starts_with_the_marks_so_far(open_window, path, tmp_path):
    window = open_window(path)
    press(window, Key.Key_X)
    action(window, "Use a Marks File").trigger()
    dialog(window).fileSelected.emit(str(stored := tmp_path / "team.jsonl"))
    wait_until(lambda: window.session.dataset.options.marks)
    settle(window)
    action(window, "Keep").trigger()
    settle(window)
    assert tags(path, marks=stored) == {0: ["rejected"], 1: ["kept"]} and list(tags(path)) == [0]

    later = open_window(path)
    assert str(stored) in later.notices.texts[0]
    later.notices.findChild(QPushButton).click()
    wait_until(lambda: later.session.dataset.options.marks)
    settle(later)
    assert "1 kept" in counts(later)


def test_lost_marks_get_a_notice(open_window, path):
    recordscope("mark", path, "--records", 3, "--tag", "odd")
    window = open_window(write_tfrecord(path, [example({"label": 1})]))
    assert window.notices.texts[0].startswith("Lost the marks of 1 record of a.tfrecord")


@pytest.mark.parametrize("choice", ["Look for Them", "Do Not Ask"])
def test_marks_that_may_be_in_a_large_dataset_are_offered(open_window, path, monkeypatch, choice):
    monkeypatch.setattr(following, "_SEARCHED_BYTES", 0)
    monkeypatch.setattr(following, "_changed_after", lambda *_: True)
    recordscope("mark", path, "--records", 3, "--tag", "rejected")
    payloads = [record.payload for record in viewer.open(path)]
    path.unlink()
    (folder := path.parent / "new").mkdir()
    window = open_window(write_tfrecord(folder / "b.tfrecord", payloads[1:]))
    assert window.notices.texts[0].startswith(f"There are marks on 1 record of {path}")
    next(one for one in window.notices.findChildren(QPushButton) if one.text() == choice).click()
    settle(window)
    for one in (window, open_window(folder)):
        assert not one.notices.texts
        assert one.controller(Marking).marked.rejected.tolist() == [2] * (choice == "Look for Them")
