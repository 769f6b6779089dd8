import json

import pytest

from tests.support.window import action, pixels, settle
from viewer.core.app_dirs import config_folder
from viewer.ui.session.settings import Settings
from viewer.ui.views.recent import recent_datasets, remember
from viewer.ui.widgets import theme


def store(text):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "settings.json").write_text(text)


def test_a_file_of_version_1_opens_whole(open_window, coloured):
    stored = {
        "version": 1,
        "theme": "dark",
        "widths": [300, 500, 472],
        "tile_size": 80,
        "recent": [["/data/a.rec", "/data/b.rec"]],
        "from a later release": [1],
    }
    store(json.dumps(stored))
    window = open_window(coloured(), "--gallery")
    assert theme.is_dark()
    assert window.browser.gallery.tile_size == 80
    assert window.workspace.sizes()[0] == 300
    window.close()
    assert recent_datasets(Settings())[1:] == stored["recent"]
    assert Settings().get("from a later release", []) == [1]


def test_theme_and_layout_are_remembered(open_window, coloured):
    window = open_window(coloured())
    assert pixels(window.status).mean() > 200
    action(window, "Dark").trigger()
    window.workspace.moveSplitter(330, 1)
    settle(window)
    assert pixels(window.status).mean() < 80
    window.close()
    theme.apply_theme("light")
    later = open_window(coloured())
    assert theme.is_dark()
    assert later.settings.get("widths", [])[0] == 330


@pytest.mark.parametrize("text", ['{"theme": "da', "[]"])
def test_settings_that_do_not_parse_are_named_and_kept(open_window, text):
    store(text)
    window = open_window()
    assert "The settings do not parse" in window.notices.texts[0]
    window.close()
    assert (config_folder() / "settings.damaged.json").read_text() == text


def test_two_windows_keep_each_others_changes(tmp_path):
    a, b = [str(tmp_path / "a")], [str(tmp_path / "b")]
    one, other = Settings(), Settings()
    remember(one, a)
    remember(other, b)
    one.set("theme", "dark")
    assert recent_datasets(Settings()) == [b, a]


def test_credentials_never_reach_the_recent_files():
    remember(Settings(), ["https://ada:secret@example.invalid/a.tfrecord?signature=secret"])
    assert recent_datasets(Settings()) == [["https://example.invalid/a.tfrecord"]]
