"""Choosing a deep finding shows what it is about."""

import numpy as np

from tests.support import example, jpeg, png, write_tfrecord
from tests.support.window import current_number
from tests.ui.problems.driving import click, click_row, listed

BLANK = png(np.zeros((8, 8), np.uint8))


def test_a_warning_for_a_whole_feature_goes_by_its_name(open_window, tmp_path):
    records = [example({"image": jpeg(), "wrist": BLANK})] * 5
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records))
    click(window, "Deep check")
    assert listed(window) == ["Bad image", "wrist"]
    click_row(window, 1)
    assert window.session.feature == "wrist"


def test_the_very_frame_is_shown(open_window, tmp_path):
    frames = [jpeg()] * 5
    records = [example({"clip": frames}), example({"clip": [*frames[:3], BLANK, jpeg()]})]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records))
    click(window, "Deep check")
    assert listed(window)[1].startswith("Record 1 (item 3)")
    click_row(window, 1)
    assert (current_number(window), window.session.view.cursor) == (1, 3)
