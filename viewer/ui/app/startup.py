"""Turns the command line's arguments into the first window."""

import argparse
import os

from viewer.dataset.options import Options
from viewer.ui.app.opener import OpenRequest
from viewer.ui.app.window import Window
from viewer.ui.app.workspace import USUAL_WIDTHS
from viewer.ui.session.settings import Settings
from viewer.ui.session.view_state import Place, ViewState
from viewer.ui.widgets import theme


def first_window(arguments: argparse.Namespace) -> Window:
    settings = Settings(read_only=bool(arguments.screenshot))
    if arguments.screenshot:
        settings.update({"geometry": "", "widths": USUAL_WIDTHS, "preview_shares": {}})
    theme.apply_theme(os.environ.get("RECORDSCOPE_THEME") or settings.get("theme", "system"))
    request = OpenRequest(
        arguments.paths,
        Options(
            not arguments.ignore_checksums,
            stack=arguments.stack,
            per_file=arguments.per_file,
            marks=arguments.marks,
        ),
        ViewState(
            condition=(arguments.where or "").strip(),
            gallery=arguments.gallery,
            place=None if arguments.record is None else Place(arguments.record),
            feature=arguments.feature,
            overview=arguments.feature is None,
        ),
        deep=arguments.deep,
        demo=arguments.demo and not arguments.paths,
    )
    window = Window(settings, request if request.paths or request.demo else None)
    window.show()
    return window
