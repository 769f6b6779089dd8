import json
import random

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from tests.support import example, write_tfrecord
from tests.support.window import (
    action,
    click_cell,
    current_number,
    near,
    pixels,
    pixels_on_screen,
    press,
    settle,
    shown_column,
    shown_numbers,
)
from tests.ui.conftest import COLOURS, coloured_record
from viewer.ui.session.columns import MAX_COLUMNS
from viewer.ui.widgets import theme

Key, Held = Qt.Key, Qt.KeyboardModifier


def row_pixels(window, position):
    table = window.browser.table
    area = QRect(0, table.top_of(position), table.viewport().width(), table.line_height)
    return pixels(table.viewport(), area)


def test_opening_shows_summaries_and_the_first_picture(open_window, coloured):
    window = open_window(coloured())
    assert window.browser.table.header.names == ["image/encoded", "label", "name", "vector"]
    assert shown_column(window, "image/encoded")[0] == "PNG 32×24"
    assert shown_column(window, "name")[:2] == ["item 0", "item 1"]
    assert (current_number(window), window.session.feature) == (0, "image/encoded")
    assert near(pixels(window.preview), COLOURS[0]).sum() > 10_000
    summary = window.status.summary.text()
    assert summary.startswith("TFRecord · Example")
    assert "200 records · no damage found" in summary


def test_cells_carry_thumbnails_and_sparklines(open_window, coloured):
    window = open_window(coloured())
    table = window.browser.table
    for position in (1, 2):
        cell = pixels(table.viewport(), table.cell_rect(position, "image/encoded"))
        assert near(cell, COLOURS[position]).sum() > 200
    line = pixels(table.viewport(), table.cell_rect(1, "vector"))
    blue = near(line, theme.colour("accent"), 110) & (line[..., 2] - line[..., 0] > 60)
    assert blue.any(axis=0).sum() >= 40 and blue.any(axis=1).sum() >= 10


def test_thumbnails_follow_in_a_second_dataset_too(open_window, coloured):
    window = open_window(coloured())
    window.opener.open_paths([str(coloured("other.tfrecord", range(2, 9)))])
    settle(window)
    table = window.browser.table
    cell = pixels(table.viewport(), table.cell_rect(0, "image/encoded"))
    assert near(cell, COLOURS[2]).sum() > 200


def test_a_title_stands_over_its_numbers_or_its_text(open_window, coloured):
    header = open_window(coloured()).browser.table.header

    def gaps(name):
        section = header.names.index(name)
        left, width = header.sectionViewportPosition(section), header.sectionSize(section)
        title = pixels(header, QRect(left, 0, width, header.height()))
        ink = np.flatnonzero(near(title, theme.colour("text"), 80).any(axis=0))
        return ink[0], width - ink[-1]

    assert gaps("label")[0] > gaps("label")[1] > 4
    assert 4 < gaps("name")[0] < gaps("name")[1]


def test_stepping_keeps_the_feature_and_redraws(open_window, coloured):
    window = open_window(coloured())
    press(window, Key.Key_Down)
    assert near(pixels(window.preview), COLOURS[1]).sum() > 10_000
    click_cell(window, 4, "name")
    press(window, Key.Key_End)
    assert (current_number(window), window.session.feature) == (199, "name")
    assert shown_column(window, "name")[-1] == "item 199"
    assert window.features.rows.describe("name") == ("text", "item 199")
    press(window, Key.Key_Left)
    assert window.session.feature == "label"


@pytest.mark.parametrize("name", ["light", "dark"])
def test_a_damaged_record_is_a_marked_row_with_its_reason(open_window, coloured, monkeypatch, name):
    monkeypatch.setenv("RECORDSCOPE_THEME", name)
    window = open_window(coloured(damaged=[3]))
    assert theme.is_dark() == (name == "dark")
    assert near(row_pixels(window, 3), theme.colour("error_fill"), 2).mean() > 0.5
    assert not near(row_pixels(window, 4), theme.colour("error_fill"), 2).mean() > 0.01
    assert shown_column(window, None)[3].startswith("Checksum mismatch at byte")
    assert shown_column(window, "name")[4] == "item 4"
    assert "200 records · 1 damaged" in window.status.summary.text()


def test_the_health_strip_shows_one_bad_record_and_leads_to_it(open_window, tmp_path):
    path = tmp_path / "many.tfrecord"
    write_tfrecord(path, [example({"n": 1})] * 60_000, damaged=[45_000])
    window = open_window(path)
    strip = window.browser.strip
    marked = np.flatnonzero(near(pixels(strip), theme.colour("error")).any(axis=1))
    assert 2 <= len(marked) <= 4
    assert abs(marked.mean() / strip.height() - 0.75) < 0.02
    QTest.mouseClick(strip, Qt.MouseButton.LeftButton, pos=QPoint(5, int(marked[0]) - 2))
    settle(window)
    assert current_number(window) == 45_000
    assert 45_000 in shown_numbers(window)


def test_selected_records_are_copied_as_json(open_window, coloured):
    window = open_window(coloured())
    click_cell(window, 1, "label")
    click_cell(window, 3, "label", Held.ShiftModifier)
    click_cell(window, 2, "label", Held.ControlModifier)
    assert window.status.view.text() == "2 selected"
    assert near(row_pixels(window, 3), theme.colour("selection"), 2).mean() > 0.5
    action(window, "Copy Records as JSON").trigger()
    settle(window)
    rows = [json.loads(line) for line in QApplication.clipboard().text().splitlines()]
    assert [(row["record"], row["features"]["name"]) for row in rows] == [
        (1, ["item 1"]),
        (3, ["item 3"]),
    ]


def test_a_thousand_features_are_capped_as_columns_and_all_in_the_tree(open_window, tmp_path):
    path = tmp_path / "wide.tfrecord"
    common = {f"f{number}": number for number in range(1000)}
    write_tfrecord(path, [example(common)] * 30 + [example(common | {"a-late-one": 7})])
    window = open_window(path)
    assert len(window.features.items) == 1001
    names = window.browser.table.header.names
    assert len(names) <= MAX_COLUMNS + 1
    assert "a-late-one" not in names
    window.features.items["a-late-one"].setCheckState(0, Qt.CheckState.Checked)
    settle(window)
    press(window, Key.Key_End)
    assert shown_column(window, "a-late-one")[-2:] == ["", "7"]


def test_five_billion_rows_scroll_to_the_end_and_select_at_once(open_window, tmp_path):
    path, count = tmp_path / "sparse.npy", 5_000_000_000
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (count, 1)}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + count)  # a hole, which takes no room
    window = open_window(path, "--record", 1, wait=False)  # else all 5 GB are read for a curve
    settle(window, scan=False)
    bar = window.browser.table.verticalScrollBar()
    bar.setValue(bar.maximum())
    assert shown_numbers(window)[-1] == count - 1
    press(window, Key.Key_End)
    press(window, Key.Key_Up)
    assert current_number(window) == count - 2
    action(window, "Select All Records").trigger()
    assert window.status.view.text() == "5,000,000,000 selected"
    action(window, "Copy Records as JSON").trigger()
    settle(window, scan=False)
    assert any("The clipboard takes up to" in text for text in window.notices.texts)


@pytest.mark.parametrize("view", ["Table", "Gallery"])
def test_partial_repaints_leave_nothing_stale(open_window, coloured, view):
    window, chance = open_window(coloured(damaged=[2, 30])), random.Random(0)
    action(window, view).trigger()
    shown = window.browser.view
    keys = [Key.Key_Down] * 4 + [Key.Key_Up, Key.Key_Right, Key.Key_Left, Key.Key_PageDown]
    for _ in range(12):
        for _ in range(chance.randrange(1, 6)):
            shown.scroll_to(shown.scrolled + chance.choice((0, 0, 37, -90)))
            QTest.keyClick(
                shown, chance.choice(keys), chance.choice((Held.NoModifier, Held.ShiftModifier))
            )
            QApplication.processEvents()
        settle(window)
        assert near(pixels_on_screen(shown.viewport()), pixels(shown.viewport()), 8).all()


def test_opening_on_a_record_that_does_not_decode_keeps_the_usual_feature(open_window, tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [*map(coloured_record, range(9)), b"\xff\xff"])
    window = open_window(tmp_path / "a.tfrecord", "--record", 9)
    assert shown_column(window, None)[9] == "Does not decode"
    press(window, Key.Key_Up)
    assert near(pixels(window.preview), COLOURS[2]).sum() > 10_000


def test_a_bad_member_of_an_archive_leaves_the_others_in_sight(open_window, tmp_path):
    path, marker = tmp_path / "a.npz", np.full(4, 0x41424344, "<i4")
    np.savez(path, bad=marker, good=np.arange(6))
    path.write_bytes(path.read_bytes().replace(marker.tobytes(), bytes(16)))
    window = open_window(path)
    assert shown_column(window, "good") == list("012345")
    assert shown_column(window, "bad") == ["damaged"] * 4 + [""] * 2
    assert near(row_pixels(window, 2), theme.colour("error_fill"), 2).mean() > 0.5


def test_select_all_and_copy_act_where_the_focus_is(open_window, coloured):
    window = open_window(coloured())
    click_cell(window, 2, "name")
    for part, copied in (
        (window.preview.view.findChild(QPlainTextEdit), "item 2"),
        (window.browser.table, '{"record": 199'),
    ):
        part.setFocus()
        for key in (Key.Key_A, Key.Key_C):
            QTest.keyClick(window.windowHandle(), key, Held.ControlModifier)
        settle(window)
        assert QApplication.clipboard().text().splitlines()[-1].startswith(copied)
