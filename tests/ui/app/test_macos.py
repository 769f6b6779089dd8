"""What a Mac asks of the window, as far as another system can play its part."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest

from tests.support.window import current_number, go_to, press, settle, type_filter
from viewer.ui.app import application
from viewer.ui.shell.palette import menu_actions
from viewer.ui.widgets import keys

COMMAND = Qt.KeyboardModifier.ControlModifier
# The real program. Its first files come before the window exists, the last while a dialog is open.
FINDER = """
import json, sys
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
from viewer.__main__ import main
from viewer.ui.app import launch
from viewer.ui.widgets.labels import tell

*early, late = sys.argv[1:]
del sys.argv[1:]
first_window, seen = launch.first_window, []

def double_click(path):
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(QUrl.fromLocalFile(path)))

def note(window):
    seen.append([window.session.dataset.paths, bool(QApplication.activeModalWidget())])
    if len(seen) == 1:
        QTimer.singleShot(500, tell(window, "Busy", "A dialog").accept)
        double_click(late)
    else:
        QTimer.singleShot(0, window.close)

def watched(arguments):
    for path in early:
        double_click(path)
    window = first_window(arguments)
    window.session_changed.connect(lambda: note(window))
    return window

launch.first_window = watched
main()
print(json.dumps(seen))
"""


@pytest.fixture
def mac_window(open_window, towns, monkeypatch):
    monkeypatch.setattr(keys, "ON_MAC", True)
    return open_window(towns)


def test_files_from_finder_open_as_one_dataset(coloured):
    a, b, c = (coloured(name, range(3)) for name in ("a.tfrecord", "b é#1.tfrecord", "c.tfrecord"))
    done = subprocess.run(
        [sys.executable, "-c", FINDER, b, a, c],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stderr == ""
    seen = [([*map(os.path.normpath, paths)], asking) for paths, asking in json.loads(done.stdout)]
    assert seen == [([str(a), str(b)], False), ([str(c)], False)]


def test_qt_learns_which_files_the_command_line_has_opened(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sys, "argv", ["recordscope", "--record", "5", "a.npy"])
    told = application._echoed_arguments()
    assert {"a.npy", os.path.abspath("a.npy")} <= set(told) and "--record" not in told


def test_no_key_is_taken_twice_or_from_the_system(mac_window):
    actions = [one for _, one in menu_actions(mac_window.menuBar())]
    taken = [(key.toString(), one.text()) for one in actions for key in one.shortcuts()]
    assert set(Counter(key for key, _ in taken).values()) == {1}
    reserved = {f"Ctrl+{key}" for key in ("H", "Alt+H", "M", "Q", "W", "Space", "Tab", "`", ",")}
    used = {key: text for key, text in taken if key in reserved}
    assert used == {"Ctrl+Q": "&Quit", "Ctrl+W": "Close", "Ctrl+M": "Minimize"}
    roles = {one.menuRole(): name for name, one in mac_window.menus.actions.items()}
    assert (roles[QAction.MenuRole.AboutRole], roles[QAction.MenuRole.QuitRole]) == (
        "about",
        "quit",
    )


def test_the_keys_of_a_mac_work(mac_window):
    window = mac_window
    go_to(window, "7")
    press(window, Qt.Key.Key_Backspace)
    press(window, Qt.Key.Key_Down, COMMAND)
    assert current_number(window) == 59
    type_filter(window, "list_contains(_tags, 'rejected')")
    assert current_number(window) == 7 and len(window.session.rows) == 1
    press(window, Qt.Key.Key_BracketLeft, COMMAND)
    assert len(window.session.rows) == 60
    assert keys.key_text("Alt+Left") in window.action("back").toolTip()


def test_backspace_in_a_field_only_deletes_text(mac_window):
    fired = []
    mac_window.action("reject").triggered.connect(fired.append)
    field = mac_window.toolbar.go_to
    field.begin_typing()
    QTest.keyClicks(field, "12")
    QTest.keyClick(mac_window.windowHandle(), Qt.Key.Key_Backspace)
    settle(mac_window)
    assert (field.text(), fired) == ("1", [])
