import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton, QToolButton

from tests.support import example, tfrecord
from tests.support.window import settle, shown_column, wait_until
from viewer.core.extras import Extra
from viewer.storage.paths import Entry, LocalStorage
from viewer.ui.location import listing
from viewer.ui.location.address import parent_of, tidied, with_login
from viewer.ui.location.dialog import LocationDialog
from viewer.ui.session.settings import Settings

NAMES = ["train-10.tfrecord", "train-2.tfrecord", "val <b>0.tfrecord", "zoo/deep.tfrecord"]
FILES = {f"set/{name}": tfrecord([example({"n": n})]) for n, name in enumerate(NAMES)}


@pytest.fixture
def dialog(open_window):
    window = open_window()
    buttons = window.pages.currentWidget().findChildren(QPushButton)
    next(one for one in buttons if one.text() == "Open Location…").click()
    return window.findChild(LocationDialog)


@pytest.fixture(params=["web", "bucket"])
def server(request):
    served = request.getfixturevalue(request.param)
    if request.param == "web":
        served.files = FILES
    else:
        for key, data in FILES.items():
            served.put(key, data)
    return served.url


def go(dialog, address, wait=True):
    window = dialog.parent()
    dialog.address.setFocus()
    dialog.address.clear()
    QTest.keyClicks(dialog.address, address)
    QTest.keyClick(dialog.address, Qt.Key.Key_Return)
    if wait:
        settle(window)


def column(dialog, number=0):
    model = dialog.entries.model()
    return [model.index(row, number).data().strip() for row in range(model.rowCount())]


def click_row(dialog, row, twice=False, modifier=Qt.KeyboardModifier.NoModifier):
    view, window = dialog.entries, dialog.parent()
    point = view.visualRect(view.model().index(row, 0)).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, point)
    if twice:
        QTest.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, point)
    settle(window)


def opened(dialog, text):
    window = dialog.parent()
    assert dialog.open_button.text() == text
    dialog.open_button.click()
    settle(window)
    return shown_column(window, "n")


def test_it_starts_with_examples_and_nothing_to_open(dialog):
    shown = " ".join(one.text() for one in dialog.findChildren(QLabel) if one.isVisible())
    assert all(one in shown for one in ("sftp://", "s3://", "gs://", "https://", "hf://datasets/"))
    assert not (dialog.open_button.isEnabled() or dialog.up.isEnabled())


def test_folders_are_entered_and_left_and_a_file_opens(dialog, server):
    window = dialog.parent()
    go(dialog, f"{server}/set")
    assert column(dialog) == ["zoo", "train-2.tfrecord", "train-10.tfrecord", NAMES[2]]
    size = len(FILES["set/train-2.tfrecord"])
    assert column(dialog, 1)[:2] == ["", f"{size} B"]
    assert dialog.summary.text() == f"1 folder, 3 files · {3 * size} B"
    click_row(dialog, 0, twice=True)
    assert (dialog.address.text(), column(dialog)) == (f"{server}/set/zoo", ["deep.tfrecord"])
    for names in (4, 1):
        dialog.up.click()
        settle(window)
        assert len(column(dialog)) == names
    assert not dialog.up.isEnabled()
    click_row(dialog, 0)
    QTest.keyClick(dialog.entries, Qt.Key.Key_Return)
    settle(window)
    click_row(dialog, 3, twice=True)
    assert shown_column(window, "n") == ["2"]
    assert Settings().get("places", []) == [f"{server}/set"]


def test_several_files_open(dialog, web):
    web.files = FILES
    go(dialog, f"{web.url}/set/")
    click_row(dialog, 1)
    click_row(dialog, 3, modifier=Qt.KeyboardModifier.ControlModifier)
    assert opened(dialog, "Open 2 Selected") == ["1", "2"]


def test_a_wildcard_shows_its_matches_and_opens_as_one(dialog, server):
    window = dialog.parent()
    go(dialog, f"{server}/set/train-*")
    assert (dialog.filter.text(), len(column(dialog))) == ("train-*", 2)
    assert opened(dialog, "Open 2 Matching") == ["1", "0"]
    assert window.session.dataset.paths == [f"{server}/set/train-*"]


def test_a_filter_narrows_and_the_whole_folder_opens(dialog, web):
    web.files = FILES
    go(dialog, f"{web.url}/set")
    dialog.filter.setText("VAL <")
    assert column(dialog) == [NAMES[2]]
    dialog.filter.setText("nothing")
    assert dialog.message.isVisible() and not dialog.open_button.isEnabled()
    dialog.filter.clear()
    assert opened(dialog, "Open This Folder") == ["1", "0", "2"]


def test_a_file_opens_where_its_folder_may_not_be_listed(dialog, web):
    web.files, web.fault = FILES, lambda name, first: None if name in FILES else 403
    go(dialog, f"{web.url}/set")
    assert "403" in dialog.message.text.text() and "readable" in dialog.message.advice.text()
    QTest.keyClicks(dialog.address, "/train-2.tfrecord")
    assert opened(dialog, "Open") == ["1"]
    assert not Settings().get("places", [])


def test_what_is_absent_is_said_and_can_be_tried_again(dialog, web, monkeypatch):
    go(dialog, f"{web.url}/set")
    assert "does not exist" in dialog.message.text.text() and not dialog.open_button.isEnabled()
    web.files = FILES
    dialog.message.again.click()
    settle(dialog.parent())
    assert len(column(dialog)) == 4
    monkeypatch.setattr(Extra, "installed", False)
    go(dialog, f"{web.url}/set")
    assert "needs the extra 'remote'" in dialog.message.text.text()


def test_a_slow_listing_shows_and_can_be_stopped(dialog, web):
    web.files, web.fault = FILES, lambda name, first: "stall" if name == "slow" else None
    go(dialog, f"{web.url}/slow", wait=False)
    wait_until(web.stalled.is_set)
    assert dialog.message.bar.isVisible()
    QTest.keyClick(dialog.address, Qt.Key.Key_Escape)
    assert dialog.isVisible() and not dialog.message.bar.isVisible()
    go(dialog, f"{web.url}/set")
    assert len(column(dialog)) == 4


def test_a_place_is_kept_without_its_password_and_can_be_forgotten(dialog, web):
    web.files = FILES
    go(dialog, web.url.replace("//", "//ada:hunter2@") + "/set?signature=hunter3")
    go(dialog, f"{web.url}/set/zoo")
    assert web.requests[-1][1]["Authorization"]
    assert Settings().get("places", []) == [f"{web.url}/set/zoo", f"{web.url}/set"]
    shown = [one.text() + one.toolTip() for one in dialog.findChildren(QLabel)]
    assert "hunter" not in "".join([*shown, dialog.address.text()])
    places = dialog.places
    point = places.visualItemRect(places.item(1)).center()
    QTest.mouseClick(places.viewport(), Qt.MouseButton.LeftButton, pos=point)
    settle(dialog.parent())
    assert len(column(dialog)) == 4
    places.itemWidget(places.item(0)).findChild(QToolButton).click()
    assert Settings().get("places", []) == places.places == [f"{web.url}/set"]


def test_only_the_rows_in_sight_of_a_large_folder_are_worded(dialog, tmp_path, monkeypatch):
    entries, worded = [Entry(f"{tmp_path}/{n}.tar", False, 9, "1") for n in range(20_000)], set()
    monkeypatch.setattr(LocalStorage, "list_folder", lambda *_, **__: entries)
    monkeypatch.setattr(listing, "printable", lambda name: worded.add(name) or name)
    go(dialog, str(tmp_path))
    dialog.entries.selectAll()
    dialog.grab()
    assert dialog.open_button.text() == "Open 20,000 Selected" and 0 < len(worded) < 100


def test_the_way_up_keeps_the_login_and_another_server_gets_none():
    assert tidied(" sftp://ada@host ") == "sftp://ada@host/~"
    assert parent_of("sftp://ada:a/b@host/x/y/") == "sftp://ada:a/b@host/x"
    assert parent_of("sftp://host/~") == "sftp://host/" and parent_of("s3://bucket") is None
    assert with_login("http://host/b", "http://u:p@host/a?s=1") == "http://u:p@host/b"
    for other in ("http://host.other/a", "http://host:81/a", "https://host/a"):
        assert with_login(other, "http://u:p@host/a") == other


def test_the_suggested_sets_open_where_every_other_name_is_refused(dialog, web):
    web.files, web.fault = FILES, lambda name, first: None if name in FILES else 403
    go(dialog, f"{web.url}/set")
    QTest.keyClicks(dialog.address, "/train-{2,10}.tfrecord")
    assert opened(dialog, "Open") == ["1", "0"]
