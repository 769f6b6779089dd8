import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton

from tests.support import example, png, write_tfrecord
from tests.support.schemas import trip, write_schema
from tests.support.window import (
    action,
    all_numbers,
    click_notice,
    drop,
    filtering,
    near,
    pixels,
    profiling,
    settle,
    shown_column,
    type_filter,
)
from viewer.content.annotations.overlays import find_overlays
from viewer.content.interpreter import Interpreter
from viewer.content.overrides import Choices, OverlayChoice, SchemaChoice
from viewer.content.proto.files import read_schema
from viewer.core.app_dirs import config_folder
from viewer.dataset.dataset import ShardSet
from viewer.ui.fields.schema_dialog import SchemaDialog
from viewer.ui.session.view_state import PaneState
from viewer.ui.sidebar.feature_tree import FeatureTree
from viewer.ui.views.command import command_words
from viewer.ui.widgets.series import curve_colour


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    proto = write_schema(tmp_path_factory.mktemp("schema"))
    (path := proto.with_name("trip.desc")).write_bytes(read_schema(str(proto)).descriptors)
    return path


@pytest.fixture
def trips(tmp_path):
    return write_tfrecord(tmp_path / "trips.tfrecord", [trip(number) for number in range(6)])


def texts(window):
    return " ".join(one.text() for one in window.findChildren(QLabel) if one.isVisible())


def use_schema(window, path, feature=None):
    action(window, "Protobuf Schema").trigger()
    dialog = window.findChild(SchemaDialog)
    if feature:
        dialog.target.setCurrentText(feature)
    dialog.file.setText(str(path))
    dialog.file.editingFinished.emit()
    settle(window)
    offered = dialog.message.currentText()
    dialog.use.click()
    settle(window)
    return offered


@pytest.mark.parametrize("encode", [json.dumps, msgspec.msgpack.encode])
def test_a_field_is_a_feature_of_the_window(open_window, tmp_path, encode):
    docs = [{"score": 7}, {"score": 7.4}, *[{"score": 1}] * 20, {"late": "yes"}]
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"doc": encode(d)}) for d in docs])
    window = open_window(path)
    tree = window.findChild(FeatureTree)
    assert list(tree.items) == ["doc", "doc/late", "doc/score"]
    assert tree.items["doc/score"].parent() is tree.items["doc"]
    assert window.session.columns.names == ["doc"]
    tree.items["doc/score"].setCheckState(0, Qt.CheckState.Checked)
    settle(window)
    assert shown_column(window, "doc/score")[:3] == ["7", "7.4", "1"]
    assert tree.rows.describe("doc/score") == ("float64", "7")
    assert window.preview.answer.subject.value.tolist() == [7]
    assert profiling(window).profiler.profile.features["doc/score"].figures["max"] == 7.4
    type_filter(window, '"doc/score" > 7')
    assert all_numbers(window) == [1]
    type_filter(window, "")
    filtering(window).by_value(True, 0, "doc/score")
    settle(window)
    assert all_numbers(window) == [0]


def test_a_button_puts_the_column_in_place_of_a_json_call(open_window, tmp_path):
    records = [example({"doc": json.dumps({"a": one})}) for one in (7.4, 9, 1)]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records))
    type_filter(window, "json_extract(doc, '$.a') > 7")
    assert all_numbers(window) == [1]
    next(one for one in window.findChildren(QPushButton) if one.text() == "Use the column").click()
    settle(window)
    assert (window.session.view.condition, all_numbers(window)) == ('"doc/a" > 7', [0, 1])


def test_boxes_inside_json_are_drawn(tmp_path):
    named = {"things": [{"xmin": 4, "ymin": 5, "xmax": 20, "ymax": 30, "label": "cat"}]}
    listed = {"things": [{"bbox": [4, 5, 16, 25]}]}
    records = [example({"image": png(), "doc": json.dumps(one)}) for one in (named, listed)]
    dataset = ShardSet([write_tfrecord(tmp_path / "a.tfrecord", records)])
    interpreter = Interpreter(dataset)

    def overlays(number):
        return find_overlays(interpreter.reading(dataset.record_number(number)), "image", (48, 64))

    assert [(one.place, one.text) for one in overlays(0).boxes] == [((4, 5, 20, 30), "cat")]
    assert not overlays(1).boxes
    assert "doc/things/bbox" in overlays(1).notes[0]
    interpreter.choices.set_overlay(OverlayChoice(("doc/things/bbox",), "xywh"))
    assert [one.place for one in overlays(1).boxes] == [(4, 5, 20, 30)]


def test_a_schema_is_chosen_remembered_and_taken_away(open_window, trips, schema):
    window = open_window(trips)
    assert "name" not in window.session.schema.features
    assert use_schema(window, schema) == "geo.Trip  (100%)"
    assert shown_column(window, "name")[:2] == ["trip 0", "trip 1"]
    words = command_words([str(trips)], window.session.dataset.options, window.session.view)
    assert words[2:6] == ["--proto", str(schema), "--message", "geo.Trip"]
    window = open_window(trips)
    assert shown_column(window, "name")[0] == "trip 0"
    action(window, "Protobuf Schema").trigger()
    window.findChild(SchemaDialog).remove.click()
    settle(window)
    assert "name" not in window.session.schema.features
    assert "name" not in open_window(trips).session.schema.features


def test_a_remembered_schema_that_is_gone_is_told(open_window, tmp_path, schema):
    records = [example({"id": n, "trip": trip(n)}) for n in range(3)]
    window = open_window(path := write_tfrecord(tmp_path / "a.tfrecord", records))
    (copy := tmp_path / "copy.desc").write_bytes(schema.read_bytes())
    use_schema(window, copy, "trip")
    assert "trip/legs/points/x" in window.findChild(FeatureTree).items
    copy.unlink()
    window = open_window(path)
    assert "The schema that you chose is not used" in texts(window)
    assert shown_column(window, "id") == ["0", "1", "2"]


def test_a_repeated_message_is_a_table_and_a_plot(open_window, trips, schema):
    window = open_window(trips, "--proto", schema, "--feature", "legs/points/y")
    view = window.preview.view
    assert view.tree.branches["legs", 0, "mode"].text(1) == "BUS"
    assert view.tree.branches["counts",].text(1) == "bags: 0"
    assert view.title.reading == "legs[0]/points: 3 rows"
    assert [view.rows.index(2, at).data() for at in (0, 1)] == ["2", "4"]
    QTest.mouseClick(view.plot, Qt.MouseButton.LeftButton)
    settle(window)
    view.xs.activated.emit(1)
    settle(window)
    assert np.array_equal(view.shown.points[:2], [[0, 1, 2], [0, 1, 4]])
    assert near(pixels(view.chart), curve_colour(0)).sum() > 30
    view.tree.setCurrentItem(view.tree.branches["legs",])
    settle(window)
    assert (view.title.reading, view.rows.names[:2]) == ("legs: 2 rows", ["mode", "points/x"])


def test_stored_schema_choices_open_whole(trips):
    choices = Choices(ShardSet([trips]), notes := [])
    choices.set_schema("", None)
    (stored,) = (config_folder() / "choices").iterdir()
    stored.write_bytes((Path(__file__).parents[1] / "stored/choices-1-schemas.json").read_bytes())
    assert Choices(ShardSet([trips]), notes).now.schemas == {
        "": SchemaChoice("/data/log.proto", "robot.Log", ("/data/protos",)),
        "state": SchemaChoice("/data/all.desc", "robot.State"),
    }
    assert not notes


def test_numbered_fields_bring_the_offer_of_a_schema(open_window, trips):
    window = open_window(trips)
    click_notice(window, "Choose Schema…")
    assert window.findChild(SchemaDialog).isVisible()


def test_a_dropped_schema_keeps_its_own_view_and_overview(open_window, trips, schema):
    window = open_window(trips)
    window.session.change(panes=(PaneState(feature="1"),))
    drop(window, schema)
    window.findChild(SchemaDialog).use.click()
    settle(window)
    assert not window.session.view.panes and not window.notices.texts
    pinned = tuple(PaneState(feature=name) for name in list(window.session.schema.features)[:2])
    window.session.change(panes=pinned)
    window.close()
    again = open_window(trips)
    assert list(again.preview.board.tiles) == [one.feature for one in pinned]
    assert not again.notices.texts


def test_a_proto_file_without_the_extra_gives_the_command(open_window, trips, schema, monkeypatch):
    monkeypatch.setattr("viewer.core.extras.Extra.installed", property(lambda e: e.name != "proto"))
    window = open_window(trips)
    drop(window, write_schema(trips.parent))
    assert 'pip install ".[proto]"' in texts(window.findChild(SchemaDialog))
