"""Follows the walk-throughs' steps in the window. `make pictures` also saves what they show."""

import os
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QTabBar

import viewer
from tests.support import recordscope
from tests.support.window import (
    action,
    all_numbers,
    click_bar,
    click_cell,
    click_notice,
    current_number,
    go_to,
    press,
    profiling,
    settle,
    shown_column,
    type_filter,
    wait_until,
)
from tests.ui.problems.driving import answer_dialog, click, listed
from viewer.ui.audit.controller import Auditing

PICTURES = os.environ.get("RECORDSCOPE_PICTURES")
Key = Qt.Key


@pytest.fixture
def start(open_window, desk):
    def open_one(*arguments):
        window = open_window(*arguments)
        window.resize(1280, 720)
        settle(window)
        return window

    return open_one


def picture(name, widget):
    if PICTURES:
        assert widget.grab().save(str(Path(PICTURES, f"{name}.png")))


def choose(window, text):
    action(window, text).trigger()
    settle(window)


def dialog_of(window):
    (dialog,) = (one for one in window.findChildren(QDialog) if one.isVisible())
    return dialog


def enter(window, field, text):
    field.clear()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)
    settle(window)


def return_to(window):
    window.activateWindow()
    wait_until(window.isActiveWindow)


def click_tab(window, text):
    tabs = window.preview.findChild(QTabBar)
    place = [tabs.tabText(one) for one in range(tabs.count())].index(text)
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(place).center())
    settle(window)


def click_line(window, start):
    tree = window.controller(Auditing).panel.summary
    (item,) = tree.findItems(start, Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchRecursive)
    tree.scrollToItem(item)
    point = tree.visualItemRect(item).center()
    QTest.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=point)
    settle(window)


def test_look_at_a_dataset(start):
    window = start("demo/scenes")
    picture("window", window)
    press(window, Key.Key_Down)
    assert current_number(window) == 1
    type_filter(window, "boat night")
    assert all("boat" in one and "night" in one for one in shown_column(window, "caption"))
    choose(window, "Back")
    assert len(all_numbers(window)) == 120
    click_cell(window, 0, "label")
    settle(window)
    chart = profiling(window).panel.chart
    click_bar(window, chart, ["boat" in bar.label for bar in chart.bars].index(True))
    assert set(shown_column(window, "label")) == {"1 boat"}
    choose(window, "Gallery")
    choose(window, "Overview")
    assert len(all_numbers(window)) == 38
    picture("gallery", window)


def test_find_and_repair_damage(start, desk):
    window = start("demo/scenes")
    offset = recordscope("check", "demo/scenes", "--json").json["findings"][0]["offset"]
    go_to(window, f"corrupted record at {offset}")
    assert current_number(window) == 6
    click_tab(window, "Hex")
    picture("damage", window)
    press(window, Key.Key_N)
    assert current_number(window) == 68
    before = listed(window)
    click(window, "Deep check")
    assert listed(window) == before
    click(window, "Repair…")
    click(window, "Restore")
    (desk / "repaired").mkdir()
    answer_dialog(window, desk / "repaired")
    assert "118 records, 118 intact" in recordscope("check", "repaired").out


def test_clean_a_training_set(start, desk):
    window = start("demo/scenes")
    choose(window, "Audit")
    click_line(window, "Blurred pictures")
    assert all_numbers(window) == [41]
    window.browser.view.setFocus()
    press(window, Key.Key_X)
    click_line(window, "Duplicates across splits")
    click(window, "Reject the Copies in Train")
    picture("audit", window)
    click(window, "Keep One of Each")
    go_to(window, "8")
    press(window, Key.Key_E)
    enter(window, dialog_of(window).focusWidget(), "house")
    return_to(window)
    choose(window, "Export")
    dialog = dialog_of(window)
    dialog.everything.click()
    settle(window)
    dialog.path.setText("~/clean")
    dialog.path.textEdited.emit("~/clean")
    assert dialog.rejected_ones.text() == "6 rejected records"
    picture("export", dialog)
    dialog.go.click()
    settle(window)
    with viewer.open("clean") as clean:
        assert len(clean) == 111
        (record,) = clean.where("\"image/filename\" = 'scene-0008.jpg'")
        assert record["label"].tolist() == [2]
        assert not clean.duplicates(near=True)["groups"]


def test_read_episodes(start):
    window = start()
    choose(window, "Robot Episodes")
    for _ in range(34):
        action(window, "Next Step or Slice").trigger()
    settle(window)
    assert window.preview.step_bar.number.value() == 34
    picture("episode", window)
    click_tab(window, "Steps")
    type_filter(window, '"episode_metadata/success" = 0')
    assert all_numbers(window) == [2, 5]


def test_read_tokens(start, desk):
    window = start("demo/tokens")
    click_notice(window, "Choose Tokenizer…")
    enter(window, dialog_of(window).source, str(desk / "demo/tokens/vocab.txt"))
    type_filter(window, '"five boats"')
    assert shown_column(window, "labels")[0].startswith("we saw five boats at noon.")
    assert 0 < len(all_numbers(window)) < 200
    picture("tokens", window)


def test_work_on_remote_data(start, demo_server):
    window = start()
    choose(window, "Open Location")
    dialog = dialog_of(window)
    enter(window, dialog.address, demo_server)
    view = dialog.entries
    names = [view.model().index(row, 0) for row in range(view.model().rowCount())]
    point = view.visualRect(next(one for one in names if "scenes" in one.data())).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    QTest.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    settle(window)
    picture("location", dialog)
    dialog.open_button.click()
    settle(window)
    assert shown_column(window, "label")[:2] == ["2 house", "1 boat"]
