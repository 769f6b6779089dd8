import pytest
from PySide6.QtWidgets import QDialog, QTreeWidget

from tests.support import example, write_tfrecord
from tests.support.window import action, click_cell, go_to, settle, shown_column, shown_numbers

BAD_PANES = {
    "failed to load": "raise RuntimeError('boom')",
    "raised RuntimeError": """
from viewer import Pane
class Odd(Pane):
    def score(self, subject): return 1
    def create(self): raise RuntimeError('boom')
""",
    "raised ValueError": """
from viewer import Pane
class Odd(Pane):
    create = None
    def score(self, subject): raise ValueError('boom')
""",
}


def listed(window):
    action(window, "Plugins").trigger()
    (dialog,) = [one for one in window.findChildren(QDialog) if one.windowTitle() == "Plugins"]
    tree = dialog.findChild(QTreeWidget)
    lines = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return {line.text(1): line.text(4) for line in lines}


def test_the_example_fills_the_table_and_its_pane_follows_the_record(weather_log, open_window):
    window = open_window(weather_log, "--feature", "celsius")
    assert shown_column(window, "station")[:4] == ["0", "1", "2", "3"]
    assert window.preview.view.label.text() == "From 0.0 °C to 5.5 °C"
    go_to(window, "7")
    assert window.preview.view.label.isVisible()
    assert window.preview.view.label.text() == "From 7.0 °C to 12.5 °C"
    click_cell(window, 7, "station")
    assert type(window.preview.view).__name__ != "ExtremesView"
    statuses = listed(window)
    assert (statuses["weather"], statuses["extremes"]) == ("ok", "ok")


def test_the_example_is_filtered_in_the_window(weather_log, open_window):
    assert shown_numbers(open_window(weather_log, "--where", "station % 3 = 0")) == [0, 3, 6, 9]


@pytest.mark.parametrize("said", BAD_PANES)
def test_a_failing_pane_is_named_and_the_others_go_on(install, open_window, tmp_path, said):
    install(BAD_PANES[said], panes="Odd")
    window = open_window(write_tfrecord(tmp_path / "a", [example({"text": "hello"})] * 3))
    go_to(window, "1")
    assert any(f"The plugin odd {said}" in text for text in window.notices.texts)
    assert "boom" in listed(window)["odd"]
    assert shown_column(window, "text") == ["hello"] * 3
    window.preview.show_pane("text")
    settle(window)
    assert window.preview.view is window.preview.views["text"]
