"""The page of several panes, the cursor that they share, and places that are pointed out."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtTest import QTest

from tests.support import example, png, sequence_example, write_tfrecord
from tests.support.window import near, pixels, press, settle, wait_until
from tests.ui.panes.conftest import Driver
from viewer.content.annotations.overlays import Mark
from viewer.core.extras import Extra
from viewer.ui.jobs.pending import pending_jobs
from viewer.ui.panes.builtin import PlotPane
from viewer.ui.preview.overview.arranging import TileShape, arrange
from viewer.ui.session.spot import Spot
from viewer.ui.session.view_state import PaneState
from viewer.ui.widgets import theme
from viewer.ui.widgets.annotations import Annotations
from viewer.ui.widgets.series import curve_colour

STEPS, ALERT, LEFT = 6, (255, 45, 85), Qt.MouseButton.LeftButton


def filled(colour):
    return png(np.full((40, 80, 3), colour, np.uint8))


def episode(steps=STEPS, blue=0):
    lists = {
        "front": [filled((40 * at, 0, blue)) for at in range(steps)],
        "wrist": [filled((0, 40 * at, blue)) for at in range(steps)],
        "action": [[at * 1.5, -at * 1.0] for at in range(steps)],
        "discount": [[1.0]] * steps,
        "instruction": [f"do part {at}" for at in range(steps)],
    }
    return sequence_example({"label": 3, "robot": "<i>arm</i>"}, lists)


def tile(it, feature):
    return it.preview.board.tiles[feature]


def middle(it, feature):
    image = pixels(tile(it, feature).host.view.canvas)
    return image[len(image) // 2, image.shape[1] // 2].tolist()


def assert_at(it, step, blue=0):
    assert middle(it, "front") == [40 * step, 0, blue]
    assert middle(it, "wrist") == [0, 40 * step, blue]
    assert tile(it, "instruction").host.view.text.toPlainText() == f"do part {step}"
    curves = tile(it, "action").host.view
    assert [float(one) for one in curves.readings] == [step * 1.5, -step]
    rule = pixels(curves)[3, round(curves.place_of(step, 0).x())]
    assert near(rule, theme.colour("text"))
    assert it.preview.step_bar.number.value() == step


def from_menu(it, feature, text):
    menu = it.preview.board.menu_for(feature)
    next(one for one in menu.actions() if one.text().replace("&", "") == text).trigger()
    it.wait()


def test_an_episode_opens_as_a_page_that_follows_one_cursor(show):
    it = show(episode(), episode(blue=200))
    assert it.pane == "overview"
    assert list(it.preview.board.tiles) == ["front", "wrist", "instruction", "action"]
    assert "&lt;i&gt;arm" in it.preview.board.facts.text()
    assert_at(it, 0)
    it.preview.step_bar.slider.setValue(4)
    it.wait()
    assert_at(it, 4)
    it.do("previous frame")
    assert_at(it, 3)
    curves = tile(it, "action").host.view
    QTest.mouseClick(curves, LEFT, pos=curves.place_of(1, 0).toPoint())
    it.wait()
    assert_at(it, 1)
    for key, blue in ((Qt.Key.Key_Down, 200), (Qt.Key.Key_Up, 0)):
        wait_until(lambda: not pending_jobs(it.preview.ahead, background=True))
        press(it.window, key)
        assert_at(it, 1, blue)


def test_play_shows_every_step_in_all_panes_together(show):
    it, seen = show(episode()), []
    hosts = [tile(it, name).host for name in ("front", "wrist", "instruction")]
    it.preview.shown.connect(lambda: seen.append({h.answer.subject.focus.step for h in hosts}))
    it.pick(it.preview.step_bar.speeds, "60/s")
    it.preview.step_bar.play.click()
    wait_until(lambda: len(seen) >= 7)
    it.preview.step_bar.play.click()
    assert seen[:7] == [{1}, {2}, {3}, {4}, {5}, {0}, {1}]
    it.wait()
    assert_at(it, it.window.session.view.cursor)


def test_a_feature_is_shown_alone_at_the_same_step(show):
    it = show(episode())
    it.preview.step_bar.number.setValue(4)
    it.choose("wrist")
    assert (it.pane, it.colour(40, 20)) == ("image", [0, 160, 0])
    it.choose("instruction")
    assert it.view.text.extraSelections()[0].cursor.block().text() == "[4]  do part 4"
    it.choose("action")
    assert it.view.chart.step_rule.value() == 4
    it.click(0.5, 2)
    it.tab("overview")
    assert_at(it, 2)


def test_the_feature_of_the_command_line_or_the_tree_is_shown_alone(open_window, tmp_path):
    write_tfrecord(path := tmp_path / "a.tfrecord", [episode()])
    it = Driver(open_window(path, "--feature", "wrist"))
    assert (it.pane, it.preview.answer.subject.feature) == ("image", "wrist")
    it.tab("overview")
    tree = it.window.features.tree
    QTest.mouseClick(tree.viewport(), LEFT, pos=tree.visualItemRect(tree.currentItem()).center())
    it.wait()
    assert (it.pane, it.preview.answer.subject.feature) == ("image", "wrist")


def test_the_steps_pane_has_thumbnails_and_moves_the_cursor(show):
    it = show(episode())
    it.tab("steps")
    table, model = it.view.table, it.view.model
    for step in (1, 3):
        cell = pixels(table.viewport(), table.visualRect(model.index(step, 0)))
        assert near(cell, (40 * step, 0, 0), 1).sum() > 1000
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(model.index(3, 2)).center())
    it.tab("overview")
    assert_at(it, 3)


def test_a_feature_that_ends_early_says_so(show):
    it = show(sequence_example({}, {"long": [filled(9)] * 4, "short": [filled(9)] * 2}))
    it.preview.step_bar.slider.setValue(3)
    it.wait()
    assert (tile(it, "short").remark, tile(it, "long").faulty) == ("Ends at step 1", False)


@pytest.mark.parametrize("flags", [(), ("--record", 0)])
def test_panes_are_pinned_arranged_and_remembered(show, open_window, tmp_path, flags):
    it = show(episode())
    it.choose("discount")
    it.preview.header.pin.click()
    it.wait()
    from_menu(it, "wrist", "Unpin")
    from_menu(it, "action", "As Values")
    source, target = tile(it, "instruction"), tile(it, "front")
    end = source.mapFromGlobal(target.mapToGlobal(QPoint(30, 30)))
    QTest.mousePress(source, LEFT, pos=QPoint(30, 10))
    QTest.mouseMove(source, end)
    QTest.mouseRelease(source, LEFT, pos=end)
    it.wait()
    it.window.close()
    again = Driver(open_window(tmp_path / "data.tfrecord", *flags))
    tiles = again.preview.board.tiles
    assert list(tiles) == ["instruction", "front", "action", "discount"]
    assert tiles["instruction"].y() < tiles["front"].y()
    assert tiles["action"].host.view.model.index(2, 0).data() == "3.0"
    again.do("reset")
    assert_at(again, 0)


def test_a_lone_picture_has_no_overview_until_something_is_pinned(show):
    it = show({"image": filled((0, 0, 255)), "label": 7})
    assert "overview" not in it.preview.header.names
    it.choose("label")
    it.do("pin")
    assert (it.pane, middle(it, "image")) == ("overview", [0, 0, 255])
    assert tile(it, "label").host.view.model.index(0, 0).data() == "7"


def test_odd_values_are_drawn_as_curves(show, tmp_path):
    arrays = {
        "nan": np.full(9, np.nan),
        "constant": np.full(9, 7),
        "vast": np.array([-1.7e308, 1.7e308, 0, np.inf, 1]),
        "tiny": np.array([5e-324, 0, 1e-323, 0, 0]),
        "flags": np.ones((9, 2), bool),
        "complex": np.full(9, 3 + 4j),
        "long": np.arange(1_100_000, dtype=np.float32),
    }
    np.savez(tmp_path / "odd.npz", **{name: np.stack([one] * 2) for name, one in arrays.items()})
    it = show(tmp_path / "odd.npz")
    it.window.session.change(panes=tuple(map(PaneState, arrays)))
    it.wait()
    for name in arrays:
        view = tile(it, name).host.view
        assert near(pixels(view), curve_colour(0), 70).any() == (name != "nan"), name


def test_tiles_never_overlap_or_leave_the_page():
    random = np.random.default_rng(0)
    sorts = [TileShape(1.0), TileShape(0.2), TileShape(6.0), TileShape(height=60), TileShape()]
    for _ in range(200):
        shapes = [sorts[at] for at in random.integers(0, 5, random.integers(1, 10))]
        width, height = random.integers(280, 1600), random.integers(120, 1000)
        places = arrange(shapes, int(width), int(height), 24)
        assert len(places) == len(shapes)
        assert all(0 < one.left() < one.right() < width and one.height() >= 50 for one in places)
        assert not any(a.intersects(b) for at, a in enumerate(places) for b in places[:at])


def test_a_missing_extra_gives_its_command_in_the_panes_place(show, monkeypatch):
    monkeypatch.setattr(PlotPane, "extra", Extra("charts", "plots", "no_such_module"))
    it = show({"v": [0.5] * 20})
    assert 'pip install ".[charts]"' in it.preview.host.message.text()


def reveal(it, key, feature, item):
    it.window.session.reveal(Spot(key, feature, item))
    it.wait()


def marked(it, x, y):
    """Whether the halo of a marked box passes just outside this corner."""
    corner = it.view.canvas.to_widget().map(QPointF(x, y)).toPoint()
    return near(
        pixels(it.view.canvas)[corner.y() - 7, corner.x() - 9 : corner.x() + 1], ALERT
    ).any()


EDGES = {"xmin": [0.1, 0.6], "xmax": [0.4, 0.6], "ymin": [0.25, 0.5], "ymax": [0.75, 0.5]}


@pytest.mark.parametrize("feature", ["image/object/bbox/xmax", "image/object/class/label"])
def test_a_box_is_marked_on_its_picture(show, feature):
    boxes = {f"image/object/bbox/{name}": values for name, values in EDGES.items()}
    record = {"image/encoded": filled(200), "image/object/class/label": [1, 9]} | boxes
    it = show(record, record, record)
    it.choose("image/object/class/label")
    reveal(it, 1, feature, 1)
    assert (it.pane, it.window.session.record.key) == ("image", 1)
    assert marked(it, 48, 20), "a box of no area is seen too"
    assert max(it.colour(70, 5)) < 150
    press(it.window, Qt.Key.Key_Down)
    assert it.colour(70, 5) == [200, 200, 200]


def test_a_box_of_a_clip_is_marked_in_its_frame(show):
    lists = {f"region/bbox/{name}": [values[:1], values, values] for name, values in EDGES.items()}
    it = show(sequence_example({}, lists | {"frames": [filled(200)] * 3}))
    reveal(it, 0, "region/bbox/xmin", 2)
    assert it.preview.answer.subject.focus.number == 1
    assert marked(it, 48, 20)


def test_a_frame_a_field_and_a_list_position_are_shown(show):
    frames = [filled((50 * at, 0, 0)) for at in range(4)]
    inner = example({"note": "hello", "clip": frames})
    it = show({"frames": frames, "inner": inner, "v": [float(at) for at in range(500)]})
    for feature, item in (("frames", 3), ("inner/clip", 2)):
        reveal(it, 0, feature, item)
        assert it.colour(40, 20) == [50 * item, 0, 0]
    reveal(it, 0, "v", 400)
    table = it.view.table
    row = table.visualRect(it.view.model.index(400, 0))
    assert it.cell(400) == "400.0"
    assert near(pixels(table.viewport(), row), theme.colour("selection"), 2).mean() > 0.5


def test_choosing_a_finding_shows_its_box(show):
    def record(xmax):
        edges = {"xmin": [0.1, 0.6], "xmax": [0.4, xmax], "ymin": [0.2, 0.5], "ymax": [0.7, 0.9]}
        return {"image/encoded": filled(200)} | {
            f"image/object/bbox/{k}": v for k, v in edges.items()
        }

    it = show(record(0.9), record(0.5), record(0.9))
    it.window.action("deep").trigger()
    it.wait()
    it.window.action("next problem").trigger()
    it.wait()
    assert (it.window.session.record.key, it.view.canvas.marks.singled.number) == (1, 1)
    assert marked(it, 40, 20)


def test_a_box_that_is_singled_out_has_its_name_once(qapp):
    mark = Mark((60, 60, 60, 60), (0, 255, 0), "cat")

    def green_above(annotations):
        image = QImage(160, 120, QImage.Format.Format_RGB32)
        image.fill(0)
        with QPainter(image) as painter:
            annotations.paint(painter, QTransform(), QRectF(image.rect()))
        return image.pixelColor(80, 58).green() > 100

    assert green_above(Annotations([mark])) and not green_above(Annotations([mark], singled=mark))


def test_the_layout_follows_the_data_and_keeps_a_dragged_width(show, tmp_path):
    def share(it):
        return it.preview.width() / (it.window.width() - it.window.workspace.side.width())

    one = show({"image": filled(9)})
    assert share(one) > 0.95
    assert one.preview.height() > 4 * one.window.browser.height()
    one.window.action("gallery").trigger()
    one.wait()
    assert one.window.browser.height() > 400
    write_tfrecord(small := tmp_path / "small.tfrecord", [example({"n": n}) for n in range(1500)])
    write_tfrecord(large := tmp_path / "large.tfrecord", [episode()] * 2)
    for path, low, high in ((small, 0.3, 0.4), (large, 0.65, 0.75)):
        one.window.open_paths([str(path)])
        one.wait()
        assert low < share(one) < high
    one.window.workspace.moveSplitter(770, 2)
    one.window.close()
    assert 0.45 < share(show(large)) < 0.55


def test_a_numbered_field_keeps_its_whole_path_as_a_caption(show):
    driver = show({"8/3": [0.5] * 20, "8/pace": [1.5] * 20})
    driver.window.session.change(overview=True)
    settle(driver.window)
    assert [tile.title for tile in driver.preview.board.tiles.values()] == ["8/3", "pace"]


def test_numbered_bands_are_in_the_order_of_their_numbers(show):
    driver = show({"B11": png(), "B2": png(), "B8": png()})
    driver.window.session.change(overview=True)
    settle(driver.window)
    assert list(driver.preview.board.tiles) == ["B2", "B8", "B11"]
