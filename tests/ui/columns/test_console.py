import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.window import action, current_number, settle, type_filter

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def window(open_window, towns):
    window = open_window(towns)
    action(window, "SQL Console").trigger()
    return window


def run(window, sql, wait=True):
    console = window.resolve("columns.console:Console")
    console.editor.setPlainText(sql)
    QTest.keyClick(console.editor, Qt.Key.Key_Return, CONTROL)
    if wait:
        settle(window)
    return console


def test_a_row_leads_to_its_record_even_past_the_filter(window):
    type_filter(window, "label = 0")
    console = run(window, 'SELECT _record, "place/city" FROM records ORDER BY score DESC LIMIT 2')
    model, grid = console.model, console.grid
    assert [model.index(0, n).data() for n in (0, 1)] == ["59", "<b>Kyoto</b>"]
    place = grid.visualRect(model.index(1, 1)).center()
    QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=place)
    settle(window)
    assert current_number(window) == 58
    QTest.keyClick(grid, Qt.Key.Key_C, CONTROL)
    settle(window)
    assert QApplication.clipboard().text() == "O'Fallon\n"


def test_the_copy_is_exact_and_holds_no_formula(window):
    run(window, "SELECT 1 / 3 AS a, '=1+1' AS b, NULL AS c, -2 AS d").copy.click()
    settle(window)
    assert QApplication.clipboard().text() == f"a\tb\tc\td\n{1 / 3}\t'=1+1\t\t-2\n"


def test_mistakes_and_cut_results_are_told(window):
    console = run(window, "SELECT * FROM range(10001)")
    assert console.status.text().startswith("Only the first 10,000 rows")
    run(window, "SELECT lable FROM records")
    assert "label" in console.status.text()
    assert console.model.rowCount() == 0


def test_a_query_is_cancelled_and_the_next_runs(window):
    console = run(window, "SELECT sum(range) FROM range(1000000000000)", wait=False)
    assert console.go.text() == "Cancel"
    console.go.click()
    assert console.status.text() == "The query was cancelled."
    assert run(window, "SELECT count(*) FROM records").model.index(0, 0).data() == "60"
