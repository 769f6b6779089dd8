"""What a launch may load before it shows a picture."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import example, jpeg, picture, sequence_example, write_tfrecord

# A library that is added here delays every launch.
ALLOWED = {"numpy", "crc32c", "zlib_ng", "orjson", "platformdirs", "simplejpeg", "PIL", "cython"}
QT = ("PySide6", "shiboken", "signature_bootstrap")
QT_ALLOWED = {"QtCore", "QtGui", "QtWidgets"}
LATER = ("viewer.ui.problems", "viewer.ui.profile", "viewer.ui.export", "viewer.tasks.export")
LATER += ("viewer.ui.panes.sound", "viewer.content.media.clip", "viewer.content.media.track")
LATER += ("viewer.dataset.tables.arrays.array_parts", "viewer.storage.compression.frames")
LATER += ("viewer.content.annotations.locating", "viewer.table.second_core")
LATER += ("viewer.tasks.command_line", "viewer.tasks.query.nearest", "viewer.table.records")
MOST_MODULES = 315  # of our own, at about a millisecond each
PROBE = """
import json, os, sys
before = set(sys.modules)
from viewer.__main__ import main
from viewer.ui.session.indexing import Scan
from viewer.ui.widgets.canvas import Canvas

def report(canvas, event):
    if canvas.picture:
        files = {name: getattr(one, "__file__", None) for name, one in list(sys.modules.items())}
        loaded = [name for name in files if files[name] and name not in before]
        widgets = list(vars(sys.modules["PySide6.QtWidgets"]))
        print(json.dumps([loaded, widgets]), flush=True)
        os._exit(0)

Canvas.paintEvent = report
Scan._settle = lambda scan: None  # what follows the scan of a tiny file would race the picture
main()
"""
IMAGE = jpeg(picture(64, 48))
RECORDS = {
    "alone": example({"image": IMAGE, "label": 1}),
    "overview": sequence_example({}, {"camera": [IMAGE] * 3, "action": [[0.5, 1.5]] * 3}),
}


@pytest.mark.parametrize("layout", RECORDS)
def test_the_first_picture_needs_few_libraries(layout, tmp_path):
    write_tfrecord(path := tmp_path / "a.tfrecord", [RECORDS[layout]] * 3)
    done = subprocess.run(
        [sys.executable, "-c", PROBE, path],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    loaded, widgets = json.loads(done.stdout or pytest.fail(done.stderr))
    libraries = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names - {"viewer"}
    assert "simplejpeg" in libraries
    assert {name for name in libraries if not name.startswith(("_", *QT))} <= ALLOWED
    assert {name.split(".")[1] for name in loaded if name.startswith("PySide6.Qt")} <= QT_ALLOWED
    assert not [name for name in loaded if name.startswith(LATER)]
    assert sum(name.startswith("viewer.") for name in loaded) <= MOST_MODULES
    # PySide makes a class on first use, and all of them once Qt hands it a plain QWidget.
    assert "QTreeWidget" in widgets and "QCalendarWidget" not in widgets
