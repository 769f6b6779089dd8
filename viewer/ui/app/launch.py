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

    from viewer.ui.app.window import Window

_NO_DISPLAY = (
    "Without a display, `recordscope check PATH` reports on a dataset, and "
    "`recordscope PATH --screenshot OUT.png` saves a picture of the window."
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
        from viewer.ui.app.application import platform_file, start_application
    except ImportError as error:
        from viewer.core.qt_advice import not_loaded

        say(not_loaded(str(error), installed=not isinstance(error, ModuleNotFoundError)))
        return _FAILED
    # PySide hooks `import` for `from __feature__ import …`, which nothing here uses. The hook
    # reads the source of every module, and slows each import by half.
    builtins.__import__ = plain_import

    def give_up() -> None:
        from viewer.core.qt_advice import no_window

        say(no_window(platform_file))
        say(_NO_DISPLAY)
        os._exit(_FAILED)

    application = start_application(give_up)

    window = first_window(arguments)
    gc.freeze()  # modules are never garbage, and walking them would stall each full collection
    if arguments.screenshot:
        from viewer.ui.app.screenshot import save_when_drawn

        failure = save_when_drawn(window, arguments.screenshot, arguments.record)
        if failure:
            say(failure)
        return _FAILED if failure else 0
    application.open_files_with(window.open_from_system)
    return run_until_closed(application)


def first_window(arguments: argparse.Namespace) -> "Window":
    """Its imports wait until `launch` has found that Qt loads."""
    from viewer.dataset.options import Join, Options, TokenChoice
    from viewer.ui.app.opener import OpenRequest
    from viewer.ui.app.window import Window
    from viewer.ui.app.workspace import USUAL_WIDTHS
    from viewer.ui.session.settings import Settings
    from viewer.ui.session.view_state import ViewState
    from viewer.ui.views.command import view_of
    from viewer.ui.widgets import theme

    settings = Settings(read_only=bool(arguments.screenshot))
    if arguments.screenshot:
        settings.update({"geometry": "", "widths": USUAL_WIDTHS, "preview_shares": {}})
    theme.apply_theme(os.environ.get("RECORDSCOPE_THEME") or settings.get("theme", "system"))
    picked = tuple(arguments.token_feature or ())
    options = Options(
        not arguments.ignore_checksums,
        arguments.payload,
        stack=arguments.stack,
        per_file=arguments.per_file,
        marks=arguments.marks,
        raw=arguments.raw,
        tokenizer=TokenChoice(arguments.tokenizer, picked) if arguments.tokenizer else None,
        joins=tuple(Join(*one) for one in arguments.join),
    )
    try:
        view, mistake = view_of(arguments), None
    except (ValueError, RecursionError) as error:
        arguments.layout = None
        view, mistake = view_of(arguments), f"--layout is not used: {error}."
    demo = "scenes" if arguments.demo and not arguments.paths else ""
    asked = None if view == ViewState() else view
    request = OpenRequest(arguments.paths, options, asked, demo=demo, deep=arguments.deep)
    request.schemas, request.scheduler = arguments.schemas, arguments.scheduler
    request.remark, request.keeps_panes = mistake, not arguments.layout
    window = Window(settings, request if request.paths or request.demo else None)
    if arguments.scheduler:
        window.scheduling.use(arguments.scheduler)
    window.show()
    return window


def run_until_closed(application: "QApplication") -> int:
    # The timer that collects garbage also lets Python see Ctrl+C.
    signal.signal(signal.SIGINT, lambda *_: application.closeAllWindows())
    return application.exec()
