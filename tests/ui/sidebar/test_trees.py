import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtTest import QTest

from tests.support import example, write_tfrecord
from tests.support.systems import not_on_windows
from tests.support.window import (
    action,
    click_cell,
    current_number,
    go_to,
    near,
    pixels,
    press,
    settle,
    shown_column,
    shown_numbers,
)
from viewer.ui.widgets import theme


def click(tree, item):
    centre = tree.visualItemRect(item).center()
    QTest.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    settle(tree.window())


def file_item(window, title):
    action(window, "Files").trigger()
    settle(window)
    return window.workspace.files.findItems(title, Qt.MatchFlag.MatchRecursive)[0]


def test_features_nest_and_show_type_length_and_value(open_window, coloured):
    window = open_window(coloured())
    features = window.features
    item = features.items["image/encoded"]
    assert (item.parent().text(0), item.text(0)) == ("image", "encoded")
    assert features.rows.describe("image/encoded") == ("bytes", "PNG 32×24")
    assert features.rows.describe("vector")[0] == "float32[32]"
    click(features.tree, features.items["vector"])
    assert window.session.feature == "vector"


def test_unticking_a_group_hides_its_columns(open_window, coloured):
    window = open_window(coloured())
    window.features.items["image/encoded"].parent().setCheckState(0, Qt.CheckState.Unchecked)
    settle(window)
    assert window.browser.table.header.names == ["label", "name", "vector"]
    action(window, "Reset Columns").trigger()
    assert window.features.items["image/encoded"].checkState(0) == Qt.CheckState.Checked


@not_on_windows("Windows allows no tag in a name")
def test_markup_in_a_name_stays_text(open_window, tmp_path):
    name = "<img src=x><b>bold"
    write_tfrecord(tmp_path / "<i>.tfrecord", [example({name: 1})])
    window = open_window(tmp_path / "<i>.tfrecord")
    header = window.browser.table.header.model().horizontalHeaderItem(0)
    for hint in (window.features.items[name].toolTip(0), header.toolTip()):
        assert name in QTextDocumentFragment.fromHtml(hint).toPlainText()


def test_a_click_narrows_to_a_split_or_a_shard_and_numbers_stay(open_window, coloured, tmp_path):
    coloured("test-00000-of-00001.tfrecord", range(5))
    coloured("train-00000-of-00002.tfrecord", range(5, 9))
    coloured("train-00001-of-00002.tfrecord", range(9, 12), damaged=[1])
    window = open_window(tmp_path)
    files = window.workspace.files
    click(files, file_item(window, "train"))
    assert shown_numbers(window) == list(range(5, 12))
    assert window.status.view.text() == "7 in train"
    healthy, damaged = (file_item(window, f"train-0000{n}-of-00002.tfrecord") for n in (0, 1))
    for item, marked in ((healthy, False), (damaged, True)):
        row = pixels(files.viewport(), files.visualItemRect(item))
        assert near(row, theme.colour("error"), 3).any() == marked
    click(files, healthy)
    assert shown_column(window, "name") == [f"item {number}" for number in range(5, 9)]
    go_to(window, "2")
    assert (current_number(window), len(shown_numbers(window))) == (2, 12)
    assert files.currentItem().text(0) == "All 3 files"


def test_narrowing_to_another_kind_of_file_brings_its_features(open_window, coloured, tmp_path):
    coloured("a.tfrecord", range(3))
    np.savez(tmp_path / "b.npz", depth=np.zeros((4, 16, 16)), weight=np.arange(4))
    window = open_window(tmp_path)
    click(window.workspace.files, file_item(window, "b.npz"))
    assert window.browser.table.header.names == ["depth", "weight"]
    assert window.session.feature == "depth"


def test_a_plain_array_opens_whole_and_a_cell_shows_its_row(open_window, tmp_path):
    np.save(tmp_path / "matrix.npy", np.arange(600.0).reshape(20, 30))
    window = open_window(tmp_path / "matrix.npy")
    assert window.session.whole
    assert window.features.rows.describe("array")[0] == "float64[20×30]"
    click_cell(window, 3, "array")
    assert not window.session.whole
    click(window.features.tree, window.features.items["array"])
    assert window.session.whole


def test_a_curve_stays_whole_while_stepping_through_its_numbers(open_window, tmp_path):
    np.save(tmp_path / "curve.npy", np.arange(50.0))
    window = open_window(tmp_path / "curve.npy")
    press(window, Qt.Key.Key_Down)
    assert (current_number(window), window.session.whole) == (1, True)


def test_a_missing_shard_is_listed(open_window, coloured, tmp_path):
    for number in (0, 2):
        coloured(f"train-0000{number}-of-00003.tfrecord", range(2))
    window = open_window(tmp_path)
    click(window.workspace.files, file_item(window, "Missing shard: train-00001-of-00003.tfrecord"))
    assert shown_numbers(window) == [0, 1, 2, 3]
