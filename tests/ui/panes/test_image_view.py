import numpy as np
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtTest import QTest

from tests.support import jpeg, picture, png, tensor_proto
from tests.support.window import near, press, wait_until
from viewer.content.images.colours import NAN_COLOUR, colour_table, object_colour
from viewer.ui.jobs.pending import pending_jobs

BLACK, WHITE, RED, BLUE = [0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 0, 255]


def filled(colour):
    return png(np.full((40, 80, 3), colour, np.uint8))


def square(left):
    mask = np.zeros((40, 80), np.uint8)
    mask[15:25, left : left + 10] = 1
    return png(mask)


def test_boxes_masks_and_keypoints_are_drawn_and_each_can_be_switched_off(show):
    objects = {
        "bbox/xmin": [0.1, 0.6],
        "bbox/xmax": [0.5, 1.2],
        "bbox/ymin": [0.25, 0.25],
        "bbox/ymax": [0.75, 0.75],
        "class/text": ["cat", "dog"],
        "mask": [square(10), square(60)],
        "keypoint/x": [0.4, 0.9],
        "keypoint/y": [0.5, 0.9],
    }
    record = {"image/encoded": filled(0)} | {f"image/object/{k}": v for k, v in objects.items()}
    it = show(record, record)
    first, second = object_colour(1), object_colour(2)
    assert near(it.patch(24, 30), first).any()
    assert near(it.patch(96, 20), second).any(), "a box beyond the edge is in sight"
    assert near(it.patch(10, 8, 3), first).any(), "its name stands on its corner"
    assert near(np.array(it.colour(15, 20)), np.multiply(first, 0.45))
    assert near(np.array(it.colour(65, 20)), np.multiply(second, 0.45))
    assert it.colour(32, 20) == list(first)
    assert it.point_at(65.5, 20.5) == "x 65  y 20    (0, 0, 0)    object 1"
    it.view.opacity.setValue(100)
    assert it.colour(15, 20) == list(first)
    for switch, (x, y) in {
        "mask": (15, 20),
        "keypoints": (32, 20),
        "names": (10, 8),
        "boxes": (24, 30),
    }.items():
        it.do(switch)
        assert not it.patch(x, y).any(), switch


def test_colour_order_is_corrected_in_one_click_and_remembered(show, tmp_path):
    it = show({"image": filled(RED)})
    assert it.colour(40, 20) == RED
    it.pick(it.view.channels, "Channel 0")
    assert it.colour(40, 20) == WHITE
    it.pick(it.view.channels, "BGR")
    assert it.colour(40, 20) == BLUE
    again = show(tmp_path / "data.tfrecord")
    assert again.colour(40, 20) == BLUE
    session = again.window.session
    assert session.interpreter.thumbnail(session.record, "image", 8)[0, 0, :3].tolist() == BLUE


def test_masks_deep_and_float_images_are_visible_at_once(show):
    halves = np.repeat([[0, 1]], 10, axis=1).repeat(10, axis=0)
    floats = halves * 1e-4
    floats[0, 0] = np.nan
    it = show(
        {
            "zeros and ones": png(halves.astype("u1")),
            "deep": png((halves * 90 + 900).astype("u2")),
            "float": tensor_proto(floats),
            "mask": png(halves[1:].astype("u1") * 3),
        }
    )
    for name in ("zeros and ones", "deep", "float"):
        it.choose(name)
        assert (it.colour(5, 5), it.colour(15, 5)) == (BLACK, WHITE), name
    assert it.colour(0.5, 0.5) == list(NAN_COLOUR)
    it.pick(it.view.maps, "Viridis")
    assert it.colour(15, 5) == colour_table("Viridis")[255].tolist()
    assert it.view.scale_bar.isVisible()
    it.choose("mask")
    assert it.colour(15, 5) == list(object_colour(3))


def test_levels_are_dragged_or_typed(show):
    it = show(np.tile(np.arange(256, dtype=np.uint8), (64, 1)))
    it.do("levels")
    bar = it.view.scale_bar
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=QPoint(bar.width() * 6 // 10, 20))
    it.wait()
    assert it.colour(170, 30) == WHITE
    it.view.low.selectAll()
    QTest.keyClicks(it.view.low, "100")
    QTest.keyClick(it.view.low, Qt.Key.Key_Return)
    it.wait()
    assert it.colour(90, 30) == BLACK


def test_stepping_keeps_the_zoom_and_shows_each_records_own_picture(show):
    it = show(*({"image": filled((40 * number, 0, 0))} for number in range(5)))
    fitted = it.view.canvas.zoom
    it.do("zoom in")
    for key, number in [(Qt.Key.Key_Down, n) for n in (1, 2, 3)] + [
        (Qt.Key.Key_Up, n) for n in (2, 1)
    ]:
        wait_until(lambda: not pending_jobs(it.preview.ahead, background=True))
        press(it.window, key)
        assert it.colour(40, 20) == [40 * number, 0, 0]
    wait_until(lambda: not pending_jobs(it.preview.ahead, background=True))
    it.pick(it.view.channels, "BGR")
    press(it.window, Qt.Key.Key_Down)
    assert it.colour(40, 20) == [0, 0, 80], "what was read ahead must not outlive a choice"
    assert it.view.canvas.zoom > 1.4 * fitted
    it.do("actual size")
    assert it.view.zoom.text() == "100%"
    it.do("fit")
    assert abs(it.view.canvas.zoom - fitted) < 0.01


def test_frames_have_a_slider_and_play(show):
    it = show({"frames": [filled(RED), b"\x89PNG\r\n\x1a\nbroken", filled(BLUE)]})
    it.preview.step_bar.slider.setValue(2)
    it.wait()
    assert it.colour(40, 20) == BLUE
    it.do("previous frame")
    assert "header is damaged" in it.preview.host.message.text()
    it.preview.step_bar.play.click()
    wait_until(lambda: it.view and it.view.drawing.focus.number == 0)
    assert it.colour(40, 20) == RED


def test_a_cut_image_shows_its_top_under_the_reason(show):
    data = jpeg(picture(200, 200))
    it = show({"image": data[: len(data) // 2]})
    assert "ends early" in it.preview.banner.text.text()
    assert near(np.array(it.colour(100, 20)), picture(200, 200)[20, 100], 25)


def test_image_plot_and_values_stay_on_one_slice(show):
    values = np.zeros((6, 10, 12, 14), np.float32)
    values[4, 7, 2, 9] = 5
    it = show(values)
    it.choose("array", whole=True)
    bar = it.preview.host.slice_bar
    for slider, at in zip(bar.sliders, (4, 7), strict=True):
        slider.number.setValue(at)
    it.wait()
    assert (it.colour(9.5, 2.5), it.colour(2.5, 9.5)) == (WHITE, BLACK)
    it.tab("values")
    assert it.cell(2, 9) == "5.0"
    it.pick(bar.pickers[0], "axis 1")
    bar.sliders[1].number.setValue(2)
    it.wait()
    assert it.cell(7, 9) == "5.0"
    it.tab("plot")
    it.pick(it.view.modes, "Heat map")
    assert it.colour(9, 7) == colour_table("Viridis")[255].tolist()


def test_channels_may_be_first_or_last(show):
    values = np.zeros((3, 12, 3), np.uint8)
    values[0] = 255
    it = show(values[None].repeat(2, axis=0))
    it.tab("image")
    it.pick(it.preview.host.slice_bar.pickers[2], "2 (3)")
    assert it.colour(5.5, 0.5) == WHITE
    it.pick(it.preview.host.slice_bar.pickers[2], "0 (3)")
    assert it.colour(1.5, 5.5) == RED


def test_a_slice_too_large_is_reduced_and_zooms_to_single_values(show):
    values = np.zeros((2200, 2200), np.uint8)
    values[1001, 1001] = 255
    values[0] = 255
    it = show(values)
    assert "Reduced" in it.notes
    it.view.canvas.look_at(QRectF(990, 990, 20, 20))
    it.wait()
    assert (it.colour(1001.5, 1001.5), it.colour(1000.5, 1000.5)) == (WHITE, BLACK)
    assert it.point_at(1001.5, 1001.5) == "x 1001  y 1001    255"
