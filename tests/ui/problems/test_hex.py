import re

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support import example, tfrecord_frame, write_recordio, write_tfrecord
from tests.support.containers import MAGIC, masked_crc
from tests.support.window import pixels, settle, wait_until
from tests.ui.problems.conftest import PAYLOADS
from tests.ui.problems.driving import click, click_row
from viewer.dataset.dataset import ShardSet
from viewer.storage.local import FileSource
from viewer.ui.panes.hex.page import HexPaneView
from viewer.ui.panes.hex.paint import ROLE_COLOURS, SELECTED_FEATURE, role_colour
from viewer.ui.panes.hex.regions import Stretch, stretch_of
from viewer.ui.widgets import theme


def hex_pane(window):
    window.preview.show_pane("hex")
    settle(window)
    return window.preview.view


def role_drawn(view, offset):
    """The role whose colour is nearest to the ground behind a byte."""
    middle = view.point_of(offset)
    drawn = pixels(view.viewport())[middle.y() - view.grid.line_height // 2 + 1, middle.x()]
    base = np.array(theme.colour("base").getRgb()[:3])

    def distance(role):
        *colour, alpha = role_colour(role).getRgb()
        return np.abs(base + (colour - base) * alpha / 255 - drawn).sum()

    role = min(ROLE_COLOURS, key=distance)
    return role if distance(role) < 9 else None


def plain(label):
    return re.sub("<[^>]*>", "", label.text())


def test_parts_have_their_colours_and_checksums_stand_side_by_side(open_window, three_faults):
    window = open_window(three_faults, "--record", 3, "--feature", "name")
    pane, data = hex_pane(window), three_faults.read_bytes()
    start = 3 * 54
    places = [start, start + 8, data.index(b"id", start), data.index(b"record-03"), start + 53]
    roles = [role_drawn(pane.view, offset) for offset in places]
    assert roles == ["length", "checksum", "key", SELECTED_FEATURE, "damage"]
    assert all(role in plain(pane.legend) for role in roles)
    computed = masked_crc(PAYLOADS[3])
    assert f"stored {computed ^ 0x10000:08x}, computed {computed:08x}" in plain(pane.checks)


def test_pointing_selecting_and_copying(open_window, three_faults):
    window = open_window(three_faults)
    pane = hex_pane(window)
    view = pane.view
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.point_of(0))
    assert pane.readout.text() == "Byte 0: length 38 (8 bytes)"
    view.setFocus()
    for _ in range(2):
        QTest.keyClick(view, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    QTest.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    settle(window)
    assert QApplication.clipboard().text() == "26 00 00"


def test_the_selected_feature_is_brought_into_view(open_window, tmp_path):
    path = write_tfrecord(tmp_path / "a", [example({"a": bytes(300_000), "<b>": "needle"})])
    view = hex_pane(open_window(path, "--feature", "<b>")).view
    assert role_drawn(view, path.read_bytes().index(b"needle")) == SELECTED_FEATURE


def test_a_stretch_of_any_size_scrolls_to_its_last_byte(qtbot, tmp_path):
    size, pane = 1 << 36, HexPaneView()
    with (tmp_path / "sparse").open("wb") as file:
        file.seek(size - 3)
        file.write(b"end")
    qtbot.addWidget(pane)
    pane.show()
    pane.display(Stretch(FileSource(str(tmp_path / "sparse"), size), 0, size, "").preloaded())
    view, bar = pane.view, pane.view.verticalScrollBar()
    bar.triggerAction(bar.SliderAction.SliderSingleStepAdd)
    assert view.top == 1
    bar.triggerAction(bar.SliderAction.SliderToMaximum)
    wait_until(lambda: not pane.busy)
    assert view.viewport().rect().contains(view.point_of(size - 1))
    assert view.stretch.pages[max(view.stretch.pages)].endswith(b"\0end")
    assert len(view.stretch.pages) < 5


def test_a_damaged_stretch_opens_in_hex_by_itself(open_window, tmp_path):
    frames = list(map(tfrecord_frame, PAYLOADS))
    (tmp_path / "a").write_bytes(b"".join([*frames[:2], b"\xff" * 500, *frames[2:]]))
    window = open_window(tmp_path / "a", "--record", 2)
    pane = window.preview.view
    assert pane.caption.text() == "500 bytes from byte 108 of the file"
    assert role_drawn(pane.view, 130) == "damage"


def test_fields_are_placed_across_the_parts_of_a_record(tmp_path):
    split = (example({"a": b"x" * pad + MAGIC, "b": "needle"}) for pad in range(4))
    payload = next(one for one in split if one.index(MAGIC) % 4 == 0)
    dataset = ShardSet([path := write_recordio(tmp_path / "a.rec", [payload])])
    stretch = stretch_of(dataset.shards[0], dataset.record_number(0), "b", None)
    value = [span for span in stretch.spans if span.feature == "b"][-1]
    assert path.read_bytes()[value.start : value.end] == b"\n\x08\n\x06needle"
    assert [span.role for span in stretch.spans].count("magic") == 2


@pytest.mark.parametrize("order", "CF")
def test_a_whole_array_reads_as_its_elements(tmp_path, order):
    values = np.arange(2 * 3 * 20_000, dtype=">u4").reshape(2, 3, -1)
    np.save(tmp_path / "a.npy", values.copy(order))
    shard = ShardSet([tmp_path / "a.npy"]).shards[0]
    source = stretch_of(shard, None, "array", shard.open().arrays["array"]).source
    for start in (0, 79_999, 239_001, 479_990):
        assert source.read(start, 5000) == values.tobytes()[start : start + 5000]


def test_the_bytes_of_a_file_that_is_no_dataset(open_window, tmp_path):
    (tmp_path / "a.tfrecord").write_text("<html>Not found</html>")
    window = open_window(tmp_path / "a.tfrecord")
    click_row(window, 1)
    click(window, "Show bytes…")
    pane = window.findChild(HexPaneView)
    wait_until(lambda: pane.view.stretch.end)
    assert pane.view.stretch.pages == {0: b"<html>Not found</html>"}
