"""Turns the command line's arguments into the first window."""

import argparse
import os

from viewer.dataset.options import Options
from viewer.ui.app.opener import OpenRequest
from viewer.ui.app.window import Window
from viewer.ui.app.workspace import USUAL_WIDTHS
from viewer.ui.session.settings import Settings
from viewer.ui.session.view_state import ViewState
from viewer.ui.views.command import view_of
from viewer.ui.widgets import theme


def first_window(arguments: argparse.Namespace) -> Window:
    settings = Settings(read_only=bool(arguments.screenshot))
    if arguments.screenshot:
        settings.update({"geometry": "", "widths": USUAL_WIDTHS, "preview_shares": {}})
    theme.apply_theme(os.environ.get("RECORDSCOPE_THEME") or settings.get("theme", "system"))
    options = Options(
        not arguments.ignore_checksums,
        arguments.payload,
        stack=arguments.stack,
        per_file=arguments.per_file,
        marks=arguments.marks,
    )
    try:
        view, mistake = view_of(arguments), None
    except (ValueError, RecursionError) as error:
        arguments.layout = None
        view, mistake = view_of(arguments), f"--layout is not used: {error}."
    demo = arguments.demo and not arguments.paths
    asked = None if view == ViewState() else view
    request = OpenRequest(arguments.paths, options, asked, demo=demo, deep=arguments.deep)
    request.remark = mistake
    window = Window(settings, request if request.paths or request.demo else None)
    window.show()
    return window
