import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import example, png, write_tfrecord
from tests.support.window import action, current_number, near, pixels, press, settle, shown_numbers
from tests.ui.conftest import COLOURS
from viewer.ui.widgets import theme


def tile(window, position):
    gallery = window.browser.gallery
    return pixels(gallery.viewport(), gallery.tile_rect(position))


def test_tiles_show_their_records_and_share_the_selection_with_the_table(open_window, coloured):
    window = open_window(coloured(), "--gallery")
    gallery = window.browser.gallery
    for position in range(6):
        assert near(tile(window, position), COLOURS[position % 3]).mean() > 0.7
    assert gallery.caption == "label"
    centre = gallery.tile_rect(2).center()
    QTest.mouseClick(gallery.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    press(window, Qt.Key.Key_Down)
    assert current_number(window) == 2 + gallery.per_line
    press(window, Qt.Key.Key_End)
    action(window, "Table").trigger()
    settle(window)
    assert window.browser.view is window.browser.table
    assert shown_numbers(window)[-1] == current_number(window) == 199


def test_only_tiles_in_sight_are_decoded(open_window, coloured):
    window = open_window(coloured(), "--gallery")
    gallery, decoded = window.browser.gallery, set()
    draw = window.session.interpreter.thumbnail

    def watched(record, *arguments):
        decoded.add(record.row)
        return draw(record, *arguments)

    window.session.interpreter.thumbnail = watched
    gallery.scroll_to(20 * gallery.line_height)
    settle(window)
    assert decoded == set(shown_numbers(window))


def test_a_damaged_record_is_a_visible_tile(open_window, coloured):
    window = open_window(coloured(damaged=[1]), "--gallery")
    assert near(tile(window, 1)[:2, 2:-2], theme.colour("error")).all()
    assert not near(tile(window, 2), theme.colour("error")).any()


def test_the_slider_sizes_the_tiles(open_window, coloured):
    window = open_window(coloured(), "--gallery")
    before = len(shown_numbers(window))
    window.browser.gallery_bar.sizes.setValue(56)
    settle(window)
    assert len(shown_numbers(window)) > 2 * before
    assert tile(window, 4).shape[:2] == (56, 56)
    assert near(tile(window, 4), COLOURS[1]).mean() > 0.7


def test_overlays_are_drawn_on_tiles_and_can_be_switched_off(open_window, tmp_path):
    edges = {"xmin": 0.2, "ymin": 0.2, "xmax": 0.8, "ymax": 0.8}
    features = {f"image/object/bbox/{name}": [value] for name, value in edges.items()}
    image = png(np.full((200, 200, 3), 90, np.uint8))
    write_tfrecord(tmp_path / "boxes.tfrecord", [example(features | {"image/encoded": image})] * 2)
    window = open_window(tmp_path / "boxes.tfrecord", "--gallery")
    drawn = ~near(tile(window, 1), (90, 90, 90))
    assert drawn[60, 22:27].any()
    assert not drawn[60, 30:90].any()
    window.browser.gallery_bar.overlays.click()
    settle(window)
    assert near(tile(window, 1), (90, 90, 90)).all()


@pytest.mark.parametrize("channels_first", [False, True])
def test_rows_of_an_array_are_tiles_beside_their_labels(open_window, tmp_path, channels_first):
    images = np.array([np.full((32, 32, 3), COLOURS[row % 3], np.uint8) for row in range(30)])
    stored = images.transpose(0, 3, 1, 2) if channels_first else images
    np.savez(tmp_path / "set.npz", x_train=stored, y_test=np.zeros(5), y_train=np.arange(30) + 100)
    window = open_window(tmp_path / "set.npz", "--gallery")
    gallery = window.browser.gallery
    assert near(tile(window, 2), COLOURS[2]).all()
    assert gallery.cells.peek(2, gallery.caption).text == "102"
