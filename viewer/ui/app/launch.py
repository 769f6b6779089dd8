"""Starts the window from the command line."""

import argparse
import builtins
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_NO_DISPLAY = (
    "Without a display, `recordscope check PATH` reports on a dataset, and "
    "`recordscope PATH --screenshot OUT.png` saves a picture of the window."
)
_LIBRARIES = (
    "If a library is missing, on Debian or Ubuntu run: sudo apt-get install libegl1 libgl1 "
    "libdbus-1-3 libfontconfig1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 "
    "libxkbcommon-x11-0"
)
_FAILED = 2


def launch(arguments: argparse.Namespace, say: Callable[[str], None]) -> int:
    """`say` prints a message for the user."""
    if sys.platform not in ("darwin", "win32") and not os.environ.get("QT_QPA_PLATFORM"):
        if arguments.screenshot:
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        elif not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            say(f"There is no display to open a window on. {_NO_DISPLAY}")
            return _FAILED
    gc.disable()  # the application collects on the UI thread
    plain_import = builtins.__import__
    try:
        from viewer.ui.app.application import start_application
    except ImportError as error:
        say(f"Qt does not load: {error}. {_LIBRARIES}")
        return _FAILED
    # PySide hooks `import` for `from __feature__ import …`, which nothing here uses. The hook
    # reads the source of every module, and slows each import by half.
    builtins.__import__ = plain_import

    def give_up() -> None:
        say(f"Qt cannot open a window on this display. {_NO_DISPLAY} {_LIBRARIES}")
        os._exit(_FAILED)

    application = start_application(give_up)

    from viewer.ui.app.startup import first_window

    gc.freeze()  # modules are never garbage, and walking them would stall each full collection
    window = first_window(arguments)
    if arguments.screenshot:
        from viewer.ui.app.screenshot import save_when_drawn

        failure = save_when_drawn(window, arguments.screenshot, arguments.record)
        if failure:
            say(failure)
        return _FAILED if failure else 0
    return run_until_closed(application)


def run_until_closed(application: "QApplication") -> int:
    # The timer that collects garbage also lets Python see Ctrl+C.
    signal.signal(signal.SIGINT, lambda *_: application.closeAllWindows())
    return application.exec()
