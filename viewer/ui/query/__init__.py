"""Filter, sort, profile and export in the window."""

from typing import TYPE_CHECKING

from viewer.ui.query.tools import QueryTools

if TYPE_CHECKING:
    from viewer.ui.window import Window


def install(window: "Window") -> None:
    QueryTools(window)
