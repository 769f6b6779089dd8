import os
import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMenu

from tests.support import example, tfrecord, write_tfrecord
from tests.support.systems import needs_links
from tests.support.window import (
    action,
    click_cell,
    current_number,
    go_to,
    press,
    settle,
    shown_column,
    shown_numbers,
    wait_until,
)
from viewer.core.cancel import check_cancelled
from viewer.storage.local import FileSource
from viewer.ui.browser.empty_state import why_empty
from viewer.ui.session import file_watch


@pytest.fixture
def held_scan(monkeypatch):
    """Holds the indexer at 3 MB into any file, until the event is set."""
    go_on, read = threading.Event(), FileSource.readinto

    def held(source, offset, buffer):
        if offset > 3_000_000 and threading.current_thread().name == "indexer":
            while not go_on.wait(0.005):
                check_cancelled()
        return read(source, offset, buffer)

    monkeypatch.setattr(FileSource, "readinto", held)
    return go_on


@pytest.fixture
def long_file(tmp_path):
    path = tmp_path / "long.tfrecord"
    write_tfrecord(path, [example({"n": number, "pad": "x" * 2000}) for number in range(3000)])
    return path


def test_rows_can_be_browsed_while_the_scan_runs(open_window, long_file, held_scan):
    window = open_window(long_file, wait=False)
    wait_until(lambda: window.session and len(window.session.rows) > 1000)
    go_to(window, "900")
    assert "900" in shown_column(window, "n")
    assert "records so far" in window.status.summary.text()
    window.toolbar.go_to.setText("2999")
    QTest.keyClick(window.toolbar.go_to, Qt.Key.Key_Return)
    held_scan.set()
    settle(window)
    assert current_number(window) == 2999
    assert not window.activity.tasks


def test_cancel_stops_the_scan_and_the_rest_can_follow(open_window, long_file, held_scan):
    window = open_window(long_file, wait=False)
    wait_until(lambda: window.session and len(window.session.rows) > 1000)
    window.activity.tasks[0].button.click()
    wait_until(lambda: all(one.name != "indexer" for one in threading.enumerate()))
    assert "% verified" in window.status.summary.text()
    held_scan.set()
    window.status.again.click()
    settle(window)
    assert "3,000 records · no damage found" in window.status.summary.text()


def test_another_file_replaces_one_that_is_being_scanned(
    open_window, long_file, held_scan, coloured
):
    window = open_window(long_file, wait=False)
    wait_until(lambda: window.session and window.session.scan.running)
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(coloured("dropped here #1.data"))])
    how = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *how))
    settle(window)
    assert window.windowTitle().startswith("dropped here #1.data")
    assert shown_column(window, "name")[0] == "item 0"
    wait_until(lambda: all(one.name != "indexer" for one in threading.enumerate()))


def test_the_file_dialog_and_then_the_start_page_open_a_file(open_window, coloured):
    path, window = coloured(), open_window()
    action(window, "Open File").trigger()
    dialog = window.findChild(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()
    settle(window)
    assert len(window.session.rows) == 200
    later = open_window()
    recent = later.pages.currentWidget().recent
    centre = recent.visualItemRect(recent.item(0)).center()
    QTest.mouseClick(recent.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    settle(later)
    assert shown_column(later, "name")[0] == "item 0"


def test_a_path_that_does_not_open_is_named_and_the_old_rows_stay(open_window, coloured, tmp_path):
    window = open_window(coloured())
    (tmp_path / "bare").mkdir()
    for name, cause in (("absent.rec", "does not exist"), ("bare", "holds no record files")):
        window.opener.open_paths([str(tmp_path / name)])
        settle(window)
        assert f"{name} {cause}" in window.notices.texts[-1]
    press(window, Qt.Key.Key_Down)
    assert current_number(window) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "holds no records"), (b"<!DOCTYPE html><html>Sign in</html>", "HTML")],
)
def test_a_file_without_records_says_why(open_window, tmp_path, content, cause):
    (tmp_path / "train.tfrecord").write_bytes(content)
    window = open_window(tmp_path / "train.tfrecord")
    assert not shown_numbers(window)
    assert cause in why_empty(window.session)


@needs_links
def test_other_shards_open_beside_an_unreadable_one(open_window, coloured, tmp_path):
    os.symlink(tmp_path / "nowhere", tmp_path / "part-0.tfrecord")
    coloured("part-1.tfrecord", range(3))
    window = open_window(tmp_path)
    assert shown_column(window, "name") == ["item 0", "item 1", "item 2"]
    assert any("part-0.tfrecord" in text for text in window.notices.texts)


def test_a_change_on_disk_brings_a_notice_and_reload_keeps_the_place(
    open_window, coloured, monkeypatch
):
    monkeypatch.setattr(file_watch, "POLL_MS", 10)
    window = open_window(coloured())
    go_to(window, "150")
    click_cell(window, 150, "name")
    coloured(numbers=range(1000, 1300))
    wait_until(lambda: any("on disk since it was opened" in one for one in window.notices.texts))
    action(window, "Reload").trigger()
    settle(window)
    assert (current_number(window), window.session.feature) == (150, "name")
    assert "item 1150" in shown_column(window, "name")
    assert not window.notices.texts


def test_a_file_that_shrinks_is_named_and_the_window_goes_on(open_window, long_file):
    window = open_window(long_file)
    os.truncate(long_file, 2_000_000)
    press(window, Qt.Key.Key_End)
    assert window.session.record is None
    assert any("long.tfrecord" in text for text in window.notices.texts)
    action(window, "Reload").trigger()
    settle(window)
    assert current_number(window) == len(window.session.rows) - 1 < 1000


def test_a_cached_verdict_says_so_and_can_be_checked_again(open_window, coloured):
    path = coloured(damaged=[5])
    assert "earlier scan" not in open_window(path).status.summary.text()
    window = open_window(path)
    assert "1 damaged · as of an earlier scan" in window.status.summary.text()
    window.status.again.click()
    settle(window)
    assert window.status.summary.text().endswith("1 damaged")


def test_the_menu_overrides_the_payload_and_ignores_checksums(open_window, tmp_path):
    data = bytearray(tfrecord([example({"word": "cat"})] * 4))
    data[-1] ^= 1
    (tmp_path / "a.tfrecord").write_bytes(data)
    window = open_window(tmp_path / "a.tfrecord")
    action(window, "Ignore Checksums").trigger()
    settle(window)
    assert shown_column(window, "word") == ["cat"] * 4
    assert "checksums ignored" in window.status.summary.text()
    payloads = window.findChild(QMenu, "payloads")
    payloads.aboutToShow.emit()
    next(one for one in payloads.actions() if one.text().lower() == "bytes").trigger()
    settle(window)
    assert window.browser.table.header.names == ["payload"]


def test_numbered_npy_files_can_be_stacked(open_window, tmp_path):
    for part in range(3):
        np.save(tmp_path / f"part-{part}.npy", np.arange(4) + 4 * part)
    window = open_window(tmp_path)
    assert shown_numbers(window) == [0, 1, 2]
    action(window, "Stack Rows of Array Files").trigger()
    settle(window)
    assert shown_column(window, "array") == [str(number) for number in range(12)]


def test_a_feature_that_no_record_has_is_named(open_window, coloured):
    window = open_window(coloured(), "--feature", "lable")
    assert "lable" in window.notices.texts[0]
    assert window.session.feature == "image/encoded"


def test_reload_keeps_the_order_of_the_columns(open_window, coloured):
    window = open_window(coloured())
    window.browser.table.header.moveSection(2, 0)
    action(window, "Reload").trigger()
    settle(window)
    assert window.browser.table.header.shown_order() == ["name", "image/encoded", "label", "vector"]
    action(window, "Reset Columns").trigger()
    assert window.browser.table.header.shown_order()[:3] == ["image/encoded", "label", "name"]


def test_a_record_that_does_not_decode_offers_the_deep_check_and_reload_repeats_it(
    open_window, tmp_path
):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"n": 1})] * 9 + [b"\xff\xff"])
    window = open_window(tmp_path / "a.tfrecord")
    assert "Only the deep check" in window.notices.texts[0]
    for step in ("Deep Check", "Reload"):
        action(window, step).trigger()
        settle(window)
        assert "1 problem" in window.status.summary.text()
        assert not window.notices.texts
