"""What the applications for Windows and macOS are made of."""

import configparser
import ctypes
import plistlib
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from viewer.core.plugins import registry

ROOT = Path(__file__).parents[2]
OTHER_PROGRAMS_HAVE = {"tar", "tgz", "ipc", "pq"}


def built_in_formats():
    return [one for one in registry.file_formats() if one.extensions and one.name != "raw"]


def test_the_desktop_and_the_bundle_take_the_files_of_every_format(script):
    file_types = script("file_types")
    bundle = plistlib.loads(plistlib.dumps(file_types.document_types()))
    taken = [end for kind in bundle for end in kind.get("CFBundleTypeExtensions", ())]
    read = {end[1:] for one in built_in_formats() for end in one.extensions}
    assert sorted(taken) == sorted(read - OTHER_PROGRAMS_HAVE)
    assert {kind["CFBundleTypeRole"] for kind in bundle} == {"Viewer"}

    entry = configparser.RawConfigParser()
    entry.read(ROOT / "packaging/desktop/recordscope.desktop")
    listed = {key: value.rstrip(";").split(";") for key, value in entry["Desktop Entry"].items()}
    assert listed["mimetype"] == [name for name, _, _ in file_types.file_types()]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = {one.name for one in built_in_formats()}
    assert names <= set(listed["keywords"]) and names <= set(project["keywords"])


@pytest.mark.parametrize(("name", "side"), [("a.ico", 256), ("a.icns", 1024)])
def test_the_icon_is_drawn_blue_on_a_clear_ground(script, tmp_path, name, side):
    with Image.open(script("icons").write_icon(tmp_path / name)) as icon:
        drawn = icon.convert("RGBA")
    red, _, blue, alpha = drawn.getpixel((side // 2, side // 10))
    assert drawn.size == (side, side) and drawn.getpixel((0, 0))[3] == 0
    assert alpha == 255 and blue > red + 100


@pytest.mark.parametrize(("status", "shown"), [(0, []), (2, ["Qt does not load\n"])])
def test_the_windowed_program_shows_why_it_failed(script, monkeypatch, status, shown):
    boxes = []
    user32 = SimpleNamespace(MessageBoxW=lambda owner, text, *_: boxes.append(text))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(user32=user32), raising=False)

    def main():
        print("Qt does not load", file=sys.stderr)
        return status

    assert (script("launcher").run_without_console(main), boxes) == (status, shown)


def test_a_wheel_with_an_interpreted_kernel_is_noticed(script, monkeypatch):
    check = script("check_wheel")
    ends = {"viewer.formats.common.rows_kernel": ".py"}
    compiled = check.EXTENSION_SUFFIXES[0]
    monkeypatch.setattr(
        check, "import_module", lambda name: SimpleNamespace(__file__=ends.get(name, compiled))
    )
    assert check.interpreted_kernels() == [*ends]
