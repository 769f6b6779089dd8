import gc
import os
import threading

import pytest

from tests.support.children import end_idle_children

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test sees or changes the user's cache, settings and marks."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))  # all three, on Windows
    yield home
    end_idle_children()  # they have this test's folders


@pytest.fixture
def open_window(qtbot):
    """`open_window(*arguments)` takes the command line's, and waits until all is drawn."""
    from PySide6.QtCore import QCoreApplication, QEvent

    from tests.support.window import settle
    from viewer.cli.arguments import parse_window_arguments
    from viewer.ui.app.launch import first_window

    windows = []

    def open_one(*arguments, wait=True):
        window = first_window(parse_window_arguments([str(one) for one in arguments]))
        windows.append(window)
        window.activateWindow()
        qtbot.waitExposed(window)
        if wait:
            settle(window)
        return window

    gc.disable()  # as in the product: a worker must not be the one to destroy Qt objects
    yield open_one
    while windows:
        windows[-1].close()
        windows.pop().deleteLater()
    QCoreApplication.processEvents()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()
    left = [one.name for one in threading.enumerate() if one.name in ("lane", "indexer")]
    assert not left, "closing the window left threads behind"
