import io
import json
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from tests.support import example, recordscope, write_tfrecord
from tests.support.window import near, pixels
from viewer.content.arrays.points import HEIGHT, Camera, project, read_cloud
from viewer.content.images.colours import NAN_COLOUR, object_colour
from viewer.content.images.render import automatic_levels
from viewer.content.overrides import Band, Choices
from viewer.core.app_dirs import config_folder
from viewer.core.values import MemoryArray
from viewer.dataset.dataset import ShardSet
from viewer.ui.shell.palette import CommandPalette

TINT = np.multiply(object_colour(1), 0.45)


def npy_bytes(array):
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


def stripes(count):
    """Band n is bright in the n-th stripe of four columns, each on a scale of its own."""
    bands = np.ones((count, 32, 32), np.float32)
    for number, band in enumerate(bands):
        band[:, 4 * number : 4 * number + 4] = 10 ** (number + 1)
    return bands


def thumbnail(it, name):
    session = it.window.session
    return session.interpreter.thumbnail(session.record, name, 32)[..., :3]


@pytest.mark.parametrize("axis", [0, 2])
def test_three_bands_of_an_array_make_a_composite_that_is_remembered(show, tmp_path, axis):
    it = show({"scene": npy_bytes(np.moveaxis(stripes(6), 0, axis))})
    it.do("composite")
    assert [it.colour(x, 16) for x in (2, 6, 10)] == (np.eye(3) * 255).tolist()
    assert not any(one.isVisible() for one in it.preview.host.slice_bar.sliders)
    it.pick(it.view.band_rows.pickers[0], "Band 5")
    high = it.view.band_rows.fields[0].high
    high.selectAll()
    QTest.keyClicks(high, "4e6\r")
    it.wait()
    again = show(tmp_path / "data.tfrecord")
    assert again.colour(22, 16) == thumbnail(again, "scene")[16, 22].tolist() == [64, 0, 0]


def test_a_stored_composite_opens_whole(tmp_path):
    write_tfrecord(path := tmp_path / "a.tfrecord", [example({"n": 1})])
    Choices(ShardSet([path]), []).forget()
    (stored,) = (config_folder() / "choices").iterdir()
    stored.write_bytes((Path(__file__).parents[1] / "stored/choices-1-composite.json").read_bytes())
    bands = Choices(ShardSet([path]), []).now.looks["scene"].bands
    assert bands == (Band("scene", 5, (0, 4e6)), Band("scene", 1), Band("nir"))


def test_a_mixer_of_any_name_goes_with_an_export(tmp_path):
    write_tfrecord(tmp_path / "in/a.tfrecord", [example({"n": n}) for n in range(4)])
    (tmp_path / "in/tiles.json").write_text('{"patchDimensions": [1, 1], "totalPatches": 4}')
    recordscope("export", tmp_path / "in", "--records", ":3", "--shards", 1, "-o", tmp_path / "o")
    assert json.loads((tmp_path / "o/tiles.json").read_text())["totalPatches"] == 3


def test_earth_engine_bands_make_true_colour_despite_missing_values(show, tmp_path):
    (tmp_path / "tiles (1).JSON").write_text(json.dumps({"patchDimensions": [32, 32]}))
    bands = stripes(3)
    bands[:, :6], bands[:, -4:] = -9999, np.nan
    record = {f"B{at + 2}": band.reshape(-1) for at, band in enumerate(bands)}
    it = show(record, {"B2": record["B2"]})
    it.choose("B2")
    it.do("composite")
    assert [it.colour(x, 16) for x in (10, 6, 2)] == (np.eye(3) * 255).tolist()
    assert it.colour(16, 30) == list(NAN_COLOUR)
    assert thumbnail(it, "B2")[16, 10].tolist() == [255, 0, 0]
    it.window.session.go_to(1)
    it.wait()
    assert "no numbers in B4" in it.notes


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (np.float32([-9999, 0.1, 0.5, np.nan]), (0.1, 0.5)),
        (np.float32([-3.4028235e38, -5, 20]), (-5, 20)),
        (np.int16([-9999, 0, 16000]), (0, 16000)),
        (np.uint16([65535, 10, 4000]), (10, 4000)),
        (np.uint16([65535, 10, 60000]), (10, 65535)),
        (np.uint16([65535, 0]), (0, 65535)),
    ],
)
def test_levels_leave_out_no_data_only_where_it_stands_apart(values, levels):
    assert automatic_levels(values[None]) == pytest.approx(levels)


def test_a_whole_volume_shows_its_mask_on_every_axis(show, tmp_path):
    volume, mask = np.zeros((20, 24, 28), np.float32), np.zeros((20, 24, 28), np.uint8)
    volume[2:7, 3:8, 18:23], mask[2:7, 3:8, 18:23] = -1, 1
    np.savez(tmp_path / "case.npz", image=volume, mask=mask)
    it = show(tmp_path / "case.npz")
    it.choose("image", whole=True)
    assert it.pane == "volume"

    def spot(at, x, y):
        return it.view.canvases[at].to_widget().map(QPointF(x, y)).toPoint()

    it.view.sliders[0].setValue(4)
    it.wait()
    QTest.mouseClick(it.view.canvases[0], Qt.MouseButton.LeftButton, pos=spot(0, 20.5, 5.5))
    it.wait()
    assert it.view.readout.reading == "[4, 5, 20]    -1    class 1"
    for at, place in enumerate([(19, 4), (19, 3), (4, 3)]):
        point = spot(at, *place)
        assert near(pixels(it.view.canvases[at])[point.y(), point.x()], TINT)
    it.tab("image")
    it.pick(it.preview.host.slice_bar.pickers[0], "0 (20)")
    it.preview.host.slice_bar.sliders[0].go_to(5)
    it.wait()
    assert near(np.array(it.colour(20, 4)), TINT)


def test_points_turn_under_the_mouse_in_their_own_colours(show):
    points = np.float32([[-1, 0, 0, 255, 0, 0], [1, 0, 0, 0, 0, 255], [np.nan] * 6])
    it = show({"points": npy_bytes(points)})
    assert it.pane == "points"
    assert "no-data: 1." in it.notes

    def red_is_left():
        drawn = pixels(it.view.canvas)
        red, blue = (np.nonzero(near(drawn, one))[1][0] for one in ([255, 0, 0], [0, 0, 255]))
        return red < blue

    assert red_is_left()
    QTest.mousePress(it.view.canvas, Qt.MouseButton.LeftButton, pos=QPoint(5, 50))
    QTest.mouseMove(it.view.canvas, QPoint(350, 50))
    QTest.mouseRelease(it.view.canvas, Qt.MouseButton.LeftButton, pos=QPoint(350, 50))
    it.wait()
    assert not red_is_left()


def test_the_nearest_point_hides_the_others():
    cloud = read_cloud(MemoryArray(np.float64([[5e6, 0, 1], [5e6, 0, 0]])), HEIGHT, 2)
    for tilt, nearest in ((np.pi / 2, 0), (-np.pi / 2, 1)):
        drawn = project(cloud, Camera(0, tilt), 2, (9, 9), 1)
        assert (drawn[drawn > 0] & 0xFFFFFF).tolist() == [cloud.colours[nearest]]


def test_the_palette_runs_actions_of_the_preview_menu(show):
    it = show({"scene": npy_bytes(stripes(6))})
    it.window.action("palette").trigger()
    palette = it.window.findChild(CommandPalette)
    QTest.keyClicks(palette.field, "rgb comp\r")
    it.wait()
    assert it.colour(2, 16) == [255, 0, 0]
