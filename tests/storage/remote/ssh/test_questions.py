from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit, QPushButton

from tests.storage.remote.ssh.conftest import ENCODED, PASSWORD
from tests.support.window import action, click_notice, press, settle, shown_column, wait_until
from viewer.ui.location.dialog import LocationDialog


def question(window):
    def shown():
        return [one for one in window.findChildren(QDialog, "question") if one.isVisible()]

    wait_until(shown)
    (dialog,) = shown()
    return dialog


def click(widget, text):
    next(one for one in widget.findChildren(QPushButton) if one.text() == text).click()


def words(widget):
    return " ".join(one.text() + one.toolTip() for one in widget.findChildren(QLabel))


def test_an_unknown_host_is_trusted_by_a_click_and_not_by_enter(stranger, home, hosts, open_window):
    window = open_window(f"{stranger.url}/a", wait=False)
    assert hosts.keygen("-lf", stranger.folder / "key.pub").split()[1] in words(question(window))
    QTest.keyClick(question(window), Qt.Key.Key_Return)
    settle(window)
    assert "You did not trust" in window.notices.texts[0]
    assert not home.known_hosts.exists()
    click(window.notices, "Try again")
    click(question(window), "Trust and Connect")
    settle(window)
    assert shown_column(window, "number") == ["0", "1", "2"]
    assert stranger.key in home.known_hosts.read_text()


def test_after_a_wrong_password_the_right_one_is_typed(guarded, open_window):
    window = open_window(guarded.url("ada:wrong", "a"))
    assert ["was refused" in one for one in window.notices.texts] == [True]
    click(window.notices, "Try again")
    field = question(window).findChild(QLineEdit)
    field.setText(PASSWORD)
    assert "hunter" not in field.displayText()
    QTest.keyClick(field, Qt.Key.Key_Return)
    settle(window)
    assert shown_column(window, "number") == ["0", "1", "2"]
    assert guarded.heard == [("ada", "wrong"), ("ada", PASSWORD)]


def test_open_location_asks_again_after_a_refusal(guarded, open_window):
    window = open_window()
    action(window, "Open Location").trigger()
    dialog = window.findChild(LocationDialog)
    dialog.address.setText(guarded.url("ada"))
    for password, outcome in {"wrong": "was refused", PASSWORD: "1 file"}.items():
        QTest.keyClick(dialog.address, Qt.Key.Key_Return)
        question(window).findChild(QLineEdit).setText(password)
        click(question(window), "Log In")
        wait_until(lambda: outcome in words(dialog) + dialog.summary.text())  # noqa: B023
    assert len(guarded.heard) == 2


def test_closing_the_window_ends_a_question(guarded, open_window):
    window = open_window(guarded.url("ada", "a"), wait=False)
    question(window)
    assert window.close()  # the fixture then finds no thread left
    assert guarded.heard == []


def test_the_window_shows_and_stores_no_password(guarded, open_window, private_folders):
    window = open_window(guarded.url(f"ada:{ENCODED}", "a"))
    press(window, Qt.Key.Key_X)
    settle(window)
    action(window, "Copy as Command").trigger()
    settle(window)
    copied = QApplication.clipboard().text()
    assert guarded.url("ada", "a") in copied
    shown = words(window) + window.windowTitle() + copied
    window.close()
    stored = [f"{one}{one.read_bytes()}" for one in private_folders.rglob("*") if one.is_file()]
    assert any(one.is_file() for one in private_folders.rglob("*marks*/*"))
    assert guarded.url("ada", "a") in "".join(stored)
    assert "hunter" not in shown + "".join(stored)


def test_a_host_that_went_down_can_be_tried_again(host, shard, open_window, monkeypatch):
    monkeypatch.setattr("viewer.ui.session.indexing.UNASKED_REMOTE_BYTES", 1)
    window = open_window(host.put("b", shard * 3))
    host.down = True
    host.drop()
    window.session.scan.start()
    settle(window)
    assert "could not be fetched" in " ".join(window.notices.texts)
    host.come_back()
    click_notice(window, "Try again")
    dataset = window.session.dataset
    assert (list(dataset.findings()), dataset.shards[0].rows) == ([], 900)
