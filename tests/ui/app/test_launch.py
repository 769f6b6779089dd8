import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import recordscope
from tests.support.systems import WINE
from tests.support.window import action, near, settle, shown_column
from tests.ui.conftest import COLOURS
from viewer.demo.writer import demo_folder

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="others always have a display")


def without_display(*arguments, **variables):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    if WINE:  # Qt's own platform for Windows does not start there
        environment["QT_QPA_PLATFORM"] = "offscreen"
    command = [sys.executable, "-m", "viewer", *map(str, arguments)]
    return subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=120
    )


@linux_only
@pytest.mark.parametrize("variables", [{}, {"QT_QPA_PLATFORM": "no-such-platform"}])
def test_without_a_display_it_says_what_works(coloured, variables):
    done = without_display(coloured(), **variables)
    assert done.returncode == 2
    assert "recordscope check" in done.stderr
    assert "--screenshot" in done.stderr


def test_a_screenshot_shows_the_record_asked_for(coloured, tmp_path, private_folders):
    done = without_display(coloured(), "--record", 152, "--screenshot", tmp_path / "out.png")
    assert (done.returncode, done.stderr) == (0, "")
    shot = np.asarray(Image.open(tmp_path / "out.png").convert("RGB")).astype(int)
    assert shot.shape[:2] == (720, 1280)
    assert near(shot[:, 840:], COLOURS[2]).sum() > 10_000
    assert not list(private_folders.rglob("settings.json"))


def test_a_screenshot_fails_plainly_and_never_replaces_its_source(coloured, tmp_path):
    path, out = coloured(), tmp_path / "out.png"
    before = path.read_bytes()
    (other := tmp_path / "other.tfrecord").write_bytes(before)
    for arguments, cause in (
        ((tmp_path / "absent", "--screenshot", out), "does not exist"),
        ((path, "--record", 200, "--screenshot", out), "no record 200"),
        ((path, "--screenshot", path), path.name),
        (("--screenshot", other, path), "is no PNG"),
    ):
        done = without_display(*arguments)
        assert done.returncode == 2
        assert cause in done.stderr
        assert "Traceback" not in done.stderr
    assert path.read_bytes() == other.read_bytes() == before


def test_the_demo_has_pictures_labels_and_three_kinds_of_damage(open_window, private_folders):
    window = open_window("--demo")
    assert shown_column(window, "image/encoded")[0] == "JPEG 480×360"
    assert shown_column(window, "label")[0].split()[1] in ("balloon", "boat", "house", "tree")
    assert demo_folder().is_relative_to(private_folders)
    report = recordscope("check", demo_folder(), "--deep", "--json").json
    kinds = [one["kind"] for one in report["findings"]]
    assert kinds == ["checksum", "framing", "truncated"]


def test_the_menu_opens_each_demo(open_window):
    window = open_window()
    for text, feature, cell in (
        ("Open Demo", "image/encoded", "JPEG 480×360"),
        ("Text as Tokens", "input_ids", "int64[96]"),
        ("Weather Maps", "array", "float32[64×96]"),
    ):
        action(window, text).trigger()
        settle(window)
        assert shown_column(window, feature)[0] == cell


def test_writing_the_demo_replaces_nothing(tmp_path):
    (tmp_path / "tokens").mkdir()
    done = recordscope("write-demo", tmp_path)
    assert (done.status, [one.name for one in tmp_path.iterdir()]) == (2, ["tokens"])
    assert "tokens exists already" in done.err


@linux_only
@pytest.mark.parametrize("library", ["libEGL.so.1", "libxcb-cursor.so.0"])
def test_a_library_that_does_not_load_is_named(library, tmp_path):
    """Qt needs the first to be imported, and the second for its X11 plugin."""
    (tmp_path / library).write_text("broken")
    done = without_display(QT_QPA_PLATFORM="xcb", LD_LIBRARY_PATH=str(tmp_path))
    assert done.returncode == 2
    assert "recordscope: Qt does not load: " in done.stderr
    assert f"{tmp_path / library}: " in done.stderr
