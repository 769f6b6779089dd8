import json

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import example, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    click_bar,
    click_cell,
    filtering,
    near,
    pixels,
    press,
    profiling,
    settle,
    shown_column,
    type_filter,
)
from viewer.ui.columns.dialog import ColumnDialog
from viewer.ui.widgets import theme


def ask(window):
    action(window, "Add Column").trigger()
    settle(window)
    return window.findChild(ColumnDialog)


def add(window, sql):
    dialog = ask(window)
    dialog.field.setText(sql)
    QTest.keyClick(dialog.field, Qt.Key.Key_Return)
    settle(window)
    return dialog


@pytest.fixture
def scored(tmp_path):
    """Only the first three have a score."""
    notes = [{"n": n} | ({"score": n / 2} if n < 3 else {}) for n in range(90)]
    records = [
        example({"json": json.dumps(one), "word": "x" if one["n"] == 6 else "7"}) for one in notes
    ]
    write_tfrecord(tmp_path / "scored.tfrecord", records)
    return tmp_path / "scored.tfrecord"


def test_an_expression_is_drawn_sorted_profiled_and_a_caption(open_window, towns):
    window, sql = open_window(towns), "label * 10 + 1"
    add(window, sql)
    assert shown_column(window, sql)[:5] == ["1", "11", "21", "31", "1"]
    panel = profiling(window).panel
    assert panel.title.text() == sql
    assert [bar.label for bar in panel.chart.bars] == ["1", "11", "21", "31"]
    window.browser.table.header_clicked.emit(sql)
    settle(window)
    assert all_numbers(window)[:3] == [0, 4, 8]
    click_bar(window, panel.chart, 1)
    assert all_numbers(window) == list(range(1, 60, 4))
    window.session.change(gallery=True, caption=sql)
    settle(window)
    assert window.browser.gallery.cells_of(sql).peek(window.session.key, sql).text == "11"
    window.session.columns.remove(sql)
    settle(window)
    assert sql not in window.browser.table.header.names
    assert window.session.view.order is None


def test_a_mistake_keeps_the_dialog_open_and_is_explained(open_window, towns):
    window = open_window(towns)
    dialog = add(window, "lable + 1")
    assert dialog.isVisible()
    assert "label" in dialog.answer.text()
    assert not window.session.view.columns.added


def test_a_cell_of_an_expression_filters_and_leaves_the_preview_alone(open_window, towns):
    window = open_window(towns)
    feature = window.session.feature
    add(window, "score / 3")
    click_cell(window, 7, "score / 3")
    assert window.session.feature == feature
    action(window, "Keep This Value").trigger()
    settle(window)
    assert all_numbers(window) == [7]


def test_added_columns_are_offered_and_completed(open_window, coloured):
    window = open_window(coloured(numbers=range(6)))
    dialog = ask(window)
    items = dialog.offers.findItems("", Qt.MatchFlag.MatchContains)
    offered = [item.text(0) for item in items]
    assert {'image_sharpness("image/encoded")', "_tags", "_problems"} <= set(offered)
    dialog.offers.setCurrentItem(items[offered.index('image_width("image/encoded")')])
    QTest.keyClick(dialog.field, Qt.Key.Key_Return)
    settle(window)
    assert shown_column(window, 'image_width("image/encoded")') == ["32"] * 6
    bar = filtering(window).bar
    QTest.keyClicks(bar, "sharp")
    QTest.keyClick(bar, Qt.Key.Key_Tab)
    assert bar.text() == 'image_sharpness("image/encoded") '


def test_an_expression_is_empty_where_records_lack_its_field(open_window, scored):
    window, sql = open_window(scored), '"json/score" * 2'
    assert '"json/score"' in window.session.finder.vocabulary.offers()
    add(window, sql)
    assert shown_column(window, sql)[:4] == ["0", "1", "2", ""]
    press(window, Qt.Key.Key_End)
    assert set(shown_column(window, sql)) == {""}


def test_one_value_that_cannot_be_cast_spares_the_others(open_window, scored):
    window = open_window(scored)
    add(window, "word::INT")
    cells = window.browser.table.cells_of("word::INT")
    assert [cells.peek(key, "word::INT").text for key in (5, 7)] == ["7", "7"]
    assert "'x'" in cells.peek(6, "word::INT").reason


def test_tags_follow_the_marks(open_window, towns):
    window = open_window(towns)
    add(window, "_tags")
    action(window, "Reject").trigger()
    settle(window)
    assert shown_column(window, "_tags")[:2] == ["[rejected]", "[]"]


def test_the_profile_follows_the_filter_against_the_whole(open_window, towns):
    window = open_window(towns)
    window.session.choose_feature("label")
    type_filter(window, "_record < 6")
    panel = profiling(window).panel
    assert [bar.count for bar in panel.chart.bars] == [2, 2, 1, 1]
    assert panel.chart.totals == [15, 15, 15, 14]
    assert panel.coverage.text() == "6 of 60 records"
    line = pixels(panel.chart)[2]
    assert not near(line[-40], theme.colour("window"), 4)
    assert np.abs(line[2] - line[-40]).max() > 20
    type_filter(window, "")
    assert [bar.count for bar in panel.chart.bars] == [15, 15, 15, 14]
    assert not panel.chart.totals


def test_many_integers_are_binned_and_an_outlier_gets_a_bar_of_its_own(open_window, tmp_path):
    records = [example({"n": n}) for n in [*range(256), 10**9]]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records))
    add(window, "n + 256")
    chart = profiling(window).panel.chart
    assert [bar.count for bar in chart.bars] == [8] * 32 + [1]
    type_filter(window, "n < 12")
    assert [bar.count for bar in chart.bars] == [8, 4] + [0] * 31
