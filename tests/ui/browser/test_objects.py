import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import write_tfrecord
from tests.support.scenes import BLUE, RED, scene
from tests.support.window import action, current_number, go_to, near, pixels, settle, type_filter
from viewer.table.marks.store import read_marks


@pytest.fixture
def window(open_window, tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [scene(n) for n in (3, 1, 4, 0, 2, 5)], damaged=[5])
    window = open_window(tmp_path / "a.tfrecord")
    action(window, "One Tile a Box").trigger()
    settle(window)
    return window


def pick(window, box, text):
    place = box.findText(text, Qt.MatchFlag.MatchStartsWith)
    box.setCurrentIndex(place)
    box.activated.emit(place)
    settle(window)


def tile(window, place):
    tiles = window.browser.objects.tiles
    return pixels(tiles.viewport(), tiles.tile_rect(place))


def test_each_box_has_a_cropped_tile(window):
    assert window.browser.objects.status.text() == "10 boxes (not all, in 1 faulty record)"
    for place, colour in enumerate((RED, BLUE, RED, BLUE)):
        assert 0.4 < near(tile(window, place), colour).mean() < 0.75


def test_a_class_by_size_leads_to_its_records_and_marks_them(window):
    page = window.browser.objects
    pick(window, page.classes, "cat (5)")
    pick(window, page.orders, "Smallest")
    assert page.tiles.listing.boxes["width"].round().tolist() == [10, 14, 18, 22, 26]
    assert current_number(window) == 3
    QTest.mouseClick(
        page.tiles.viewport(), Qt.MouseButton.LeftButton, pos=page.tiles.tile_rect(1).center()
    )
    settle(window)
    assert current_number(window) == 1
    assert window.preview.view.canvas.marks.singled.text == "cat"
    action(window, "Reject").trigger()
    settle(window)
    assert read_marks(window.session.dataset).rejected.tolist() == [1]
    assert (page.tiles.current, current_number(window)) == (2, 4)
    QTest.keyClick(page.tiles, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    settle(window)
    assert window.session.selected_rows().keys(0, 9).tolist() == [0, 4]
    QTest.keyClick(page.tiles, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    settle(window)
    assert len(window.session.selection) == 5


def test_a_class_filter_dims_the_other_boxes(window):
    pick(window, window.browser.objects.classes, "dog")
    assert [box.dimmed for box in window.preview.view.canvas.marks.boxes] == [True, False]
    action(window, "One Tile a Box").trigger()
    settle(window)
    cat, dog = (box.colour for box in window.preview.view.canvas.marks.boxes)
    gallery = window.browser.gallery

    def drawn():
        shown = pixels(gallery.viewport(), gallery.tile_rect(0))
        return [bool(near(shown, colour, 3).any()) for colour in (cat, dog)]

    assert drawn() == [True, True]
    type_filter(window, """list_contains("image/object/class/text", 'cat')""")
    assert drawn() == [True, False]
    type_filter(window, """NOT list_contains("image/object/class/text", 'cow')""")
    assert drawn() == [True, True]


def test_going_to_a_record_finds_its_tile(window):
    go_to(window, "3")
    assert window.browser.objects.tiles.current == 6


def test_tiles_follow_the_filter_and_the_order(window):
    type_filter(window, "_record IN (1, 4)")
    window.browser.table.header_clicked.emit("_record")
    settle(window)
    assert window.browser.objects.tiles.listing.boxes["key"].tolist() == [4, 4, 1, 1]


def test_a_picture_is_saved_with_its_overlays(window, tmp_path):
    action(window, "Save Picture with Overlays").trigger()
    dialog = window.preview.menu.values.dialog
    dialog.fileSelected.emit(str(tmp_path / "out.png"))
    dialog.reject()
    settle(window)
    saved = np.array(Image.open(tmp_path / "out.png").convert("RGB")).astype(int)
    dog = window.preview.view.canvas.marks.boxes[1].colour
    assert saved.shape == (200, 400, 3)
    assert near(saved[160, 250:350], dog, 0).all()
    assert near(saved[100, 300], BLUE, 0)
