"""Settings and choices as the first release wrote them, which every later one opens whole."""

import hashlib
import json
from pathlib import Path

import numpy as np

from tests.support.window import filtering, profiling
from viewer.content.overrides import Chosen, Look, OverlayChoice, View
from viewer.core.app_dirs import config_folder
from viewer.ui.location.places import PlaceList
from viewer.ui.session.settings import Settings
from viewer.ui.views.recent import recent_datasets
from viewer.ui.widgets import theme

STORED = Path(__file__).parents[1] / "stored"


def install(name, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes((STORED / name).read_bytes())


def test_settings_open_whole(open_window, coloured):
    install("settings-1.json", config_folder() / "settings.json")
    window = open_window(coloured(), "--gallery")
    assert theme.is_dark() and window.browser.gallery.tile_size == 80
    assert window.height() == 600 and not window.notices.texts
    assert filtering(window).bar.history == ["label = 3", "cat"]
    assert profiling(window).panel.isHidden()
    assert window.settings.get("widths", []) == [300, 500, 472]
    window.close()
    later = Settings()
    assert recent_datasets(later)[1:] == [["/data/a.rec", "/data/b.rec"]]
    folders = [later.get(key, "") for key in ("save_folder", "export_folder")]
    assert folders == ["/data/values", "/data/exports"]


def test_choices_are_found_under_their_name_and_open_whole(open_window, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3))
    digest = hashlib.sha256(json.dumps([[str(tmp_path.resolve()), "x.npy"]]).encode()).hexdigest()
    install("choices-1.json", config_folder() / "choices" / f"{digest[:32]}.json")
    assert open_window(tmp_path / "x.npy").session.interpreter.choices.now == Chosen(
        {"raw": View("uint16", (-1, 4, 3)), "blob": View("text")},
        {"depth[:]": Look("viridis", True, (1, 2, -1), 3)},
        OverlayChoice(("a", "b", "c", "d"), "yxyx", True, "class", "mask", ("x", "y")),
        {"": "/data/labels.txt"},
    )


def test_the_layout_of_a_raw_array_opens_whole(open_window, tmp_path):
    np.arange(44, dtype="u2").tofile(tmp_path / "x.bin")
    digest = hashlib.sha256(json.dumps([[str(tmp_path.resolve()), "x.bin"]]).encode()).hexdigest()
    install("choices-1-raw.json", config_folder() / "choices" / f"{digest[:32]}.json")
    dataset = open_window(tmp_path / "x.bin").session.dataset
    assert (dataset.rows, dataset.record(0)["array"].tolist()) == (10, [4, 5, 6, 7])


def test_places_open_whole(open_window):
    install("settings-1-places.json", config_folder() / "settings.json")
    window = open_window()
    window.action("open location").trigger()
    places = window.findChild(PlaceList)
    assert places.places == ["sftp://user@host/data/coco", "s3://bucket/"]
    assert places.isVisible() and places.count() == 2
