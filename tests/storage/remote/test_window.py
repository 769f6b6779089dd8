from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel

from tests.support import flipped
from tests.support.window import action, current_number, go_to, settle, shown_column, wait_until
from viewer.ui.location.dialog import LocationDialog


def click(window, text):
    (button,) = [
        one for one in window.notices.findChildren(QAbstractButton) if one.text().startswith(text)
    ]
    button.click()
    settle(window)


def test_open_url_shows_the_rows_and_keeps_no_credentials(web, shard, open_window, private_folders):
    web.files["a"] = flipped(shard, 5000)
    window = open_window()
    action(window, "Open Location").trigger()
    dialog = window.findChild(LocationDialog)
    dialog.address.setText(web.url.replace("//", "//ada:hunter2@") + "/a?signature=hunter3")
    QTest.keyClick(dialog.address, Qt.Key.Key_Return)
    settle(window)
    assert shown_column(window, "number")[1:3] == ["1", "2"]
    shown = [one.text() + one.toolTip() for one in window.findChildren(QLabel)]
    shown += [window.windowTitle()]
    window.close()
    stored = [f"{one}{one.read_bytes()}" for one in private_folders.rglob("*") if one.is_file()]
    assert f"{web.url}/a" in "".join(stored)
    assert "hunter" not in "".join(shown + stored)


def test_a_large_dataset_is_scanned_only_when_asked(web, shard, open_window, monkeypatch):
    monkeypatch.setattr("viewer.ui.session.indexing.UNASKED_REMOTE_BYTES", 10_000_000)
    web.files = {f"d/{number}.tfrecord": shard * 2 for number in range(4)}
    window = open_window(f"{web.url}/d")
    assert shown_column(window, "number")[:2] == ["0", "1"]
    assert "24.1 MB in 4 files" in window.notices.texts[0]
    assert web.sent < 4_000_000
    click(window, "Scan")
    go_to(window, "2399")
    assert (current_number(window), window.notices.texts) == (2399, [])


def test_a_dropped_connection_can_be_tried_again(web, shard, open_window):
    web.files["a"] = shard
    web.fault = lambda name, end: "cut" if end > 2_500_000 else None
    window = open_window(f"{web.url}/a")
    assert "could not be fetched" in window.notices.texts[0]
    assert list(window.session.dataset.findings()) == []
    web.fault = lambda name, end: None
    click(window, "Try again")
    go_to(window, "299")
    assert (current_number(window), window.notices.texts) == (299, [])


def test_closing_does_not_wait_for_a_server_that_hangs(web, shard, open_window):
    web.files["a"] = shard
    web.fault = lambda name, end: "stall" if end > 2_500_000 else None
    window = open_window(f"{web.url}/a", wait=False)
    wait_until(web.stalled.is_set)
    assert window.close()  # the fixture then finds no thread left, while the server still hangs
