import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from tests.support import example, picture, png
from tests.support.window import near, pixels, press, shown_column, wait_until
from viewer.core.plugins import registry
from viewer.ui.jobs.pending import pending_jobs
from viewer.ui.panes.contract import Pane, PaneView
from viewer.ui.widgets import theme

PIXELS = picture(32, 24)


def test_each_kind_opens_in_its_pane_and_stepping_keeps_the_one_picked(show):
    features = {"image": png(PIXELS), "v": [0.5] * 20, "label": 3, "text": "<b>héllo</b> 世界"}
    it = show(features, {"label": 4}, features | {"v": [1.5] * 20})
    for name, pane in {"image": "image", "label": "values", "text": "text", "v": "plot"}.items():
        it.choose(name)
        assert it.pane == pane
    assert it.preview.views["text"].text.toPlainText() == features["text"]
    it.tab("values")
    press(it.window, Qt.Key.Key_Down)
    assert it.preview.header.label.text() == "not in this record"
    press(it.window, Qt.Key.Key_Down)
    assert (it.pane, it.cell(19)) == ("values", "1.5")


def test_a_damaged_record_is_marked_above_what_decodes(show):
    it = show(
        {"a": "fine", "z": b"\xff" * 500}, {"a": "still here", "z": b"\xff" * 500}, damaged=[1]
    )
    it.choose("a")
    assert not it.preview.banner.isVisible()
    press(it.window, Qt.Key.Key_Down)
    assert "Checksum mismatch" in it.preview.banner.text.text()
    assert near(pixels(it.preview.banner), theme.colour("error_fill"), 2).mean() > 0.5
    assert it.view.text.toPlainText() == "still here"


def test_the_fields_of_a_message_are_picked_from_a_list(show):
    it = show({"inner": example({"picture": png(PIXELS), "note": "hello"})})
    assert it.pane == "image"
    it.pick(it.preview.header.parts, "note")
    assert it.view.text.toPlainText() == "hello"


def test_the_grid_scrolls_and_jumps_through_more_rows_than_qt_takes(show):
    it = show(np.arange(1_000_000, dtype=np.int32))
    it.tab("values")
    it.view.table.verticalScrollBar().setValue(5000)
    it.wait()
    assert it.cell(5010) == "5010"
    it.view.go_to.setText("987,654")
    QTest.keyClick(it.view.go_to, Qt.Key.Key_Return)
    it.wait()
    assert it.view.table.currentIndex().data() == "987654"
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text() == "987654"


def test_view_as_previews_a_shape_and_the_table_follows(show):
    it = show({"blob": PIXELS.tobytes()})
    assert "View as" in it.notes
    it.do("view as")
    dialog = it.preview.menu.values.dialog
    dialog.shape.setText("5 x 5")
    wait_until(lambda: not pending_jobs(dialog))
    assert "do not fit" in dialog.result_text.text()
    assert not dialog.ok.isEnabled()
    dialog.shape.setText("(24, ?, 3)")
    wait_until(lambda: not pending_jobs(dialog))
    assert near(pixels(dialog.picture), PIXELS[12, 16], 0).any()
    dialog.ok.click()
    it.wait()
    assert it.colour(16.5, 12.5) == PIXELS[12, 16].tolist()
    assert shown_column(it.window, "blob") == ["uint8[24×32×3] raw"]
    it.do("forget")
    assert shown_column(it.window, "blob") == ["bytes, 2.3 kB"]


def choose_file(it, path):
    dialog = it.preview.menu.values.dialog
    assert isinstance(dialog, QFileDialog)
    dialog.fileSelected.emit(str(path))
    dialog.reject()


def test_boxes_and_class_names_are_picked_in_the_window(show, tmp_path):
    (tmp_path / "mine.txt").write_text("ant\nbee\n")
    it = show({"image": png(PIXELS), "where": [4, 8, 12, 20], "label": 1})
    it.do("overlays")
    dialog = it.preview.menu.values.dialog
    for box, text in [
        (dialog.layouts, "One feature"),
        (dialog.order, "ymin, xmin"),
        (dialog.edges[0], "where"),
        (dialog.classes, "label"),
    ]:
        it.pick(box, text)
    dialog.accept()
    it.do("labels")
    choose_file(it, tmp_path / "mine.txt")
    wait_until(lambda: it.view.canvas.marks.boxes[0].text == "bee")
    (box,) = it.view.canvas.marks.boxes
    assert box.place == (8, 4, 20, 12)
    assert near(it.patch(14, 12), box.colour).any()


def test_values_are_copied_and_saved(show, tmp_path):
    it, clipboard = show({"image": png(PIXELS), "v": [0.5, 1.5]}), QApplication.clipboard()
    clipboard.clear()
    it.do("copy")
    wait_until(lambda: clipboard.image().width() == 32)
    for action, name, load in [
        ("save", "a.png", Image.open),
        ("save npy", "b.npy", np.load),
        ("save", "c.npy", np.load),
    ]:
        it.do(action)
        choose_file(it, tmp_path / name)
        wait_until((tmp_path / name).exists)
        assert np.array_equal(load(tmp_path / name), PIXELS)
    it.do("save")
    choose_file(it, tmp_path / "data.tfrecord")
    wait_until(lambda: any("never changed" in text for text in it.window.notices.texts))
    it.choose("v")
    it.do("copy")
    wait_until(lambda: clipboard.text() == "0.5\n1.5")


class Sum(PaneView):
    def __init__(self):
        super().__init__()
        self.label = QLabel(self)

    def prepare(self, subject):
        return subject.array()[()].sum()

    def display(self, prepared):
        self.label.setText(f"sum {prepared}")


class SumPane(Pane):
    name = "sum"

    def score(self, subject):
        return float(subject.kind == "array")

    def create(self):
        return Sum()


@pytest.fixture
def plugged(monkeypatch):
    others = registry.installed(registry.PANES, Pane)
    mine = registry.Installed(others[0].entry, SumPane())
    monkeypatch.setitem(registry._loaded, registry.PANES, [*others, mine])


def test_a_pane_plugin_wins_by_its_score(plugged, show):
    it = show({"v": [1, 2, 3]})
    assert (it.pane, it.view.label.text()) == ("sum", "sum 6")


@pytest.mark.parametrize(
    ("owner", "method"),
    [(SumPane, "score"), (SumPane, "create"), (Sum, "prepare"), (Sum, "display")],
)
def test_a_pane_that_raises_is_named_and_the_others_go_on(
    owner, method, plugged, show, monkeypatch
):
    monkeypatch.setattr(owner, method, lambda *_: 1 / 0)
    it = show({"v": [1, 2, 3]})
    assert "The plugin sum raised ZeroDivisionError" in it.notes + it.preview.host.message.text()
    it.tab("values")
    assert it.cell(2) == "3"


def test_a_cut_array_shows_its_complete_rows_under_the_reason(show, tmp_path):
    np.save(path := tmp_path / "cut.npy", PIXELS)
    path.write_bytes(path.read_bytes()[:-200])
    it = show(path)
    assert it.preview.banner.text.text().startswith("Cut short")
    assert it.view.drawing.size == (21, 32)
