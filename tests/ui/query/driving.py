from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support.window import settle
from viewer.ui.filter.filter_bar import FilterBar


def type_filter(window, text, wait=True):
    bar = window.findChild(FilterBar)
    bar.setText(text)
    QTest.keyClick(bar, Qt.Key.Key_Return)
    if wait:
        settle(window)


def all_numbers(window):
    session = window.session
    return [session.dataset.number_of(key) for key in session.rows.keys(0, 10**6).tolist()]


def click_bar(window, chart, place, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.mouseClick(
        chart, Qt.MouseButton.LeftButton, modifier, chart.slot(place).center().toPoint()
    )
    settle(window)
