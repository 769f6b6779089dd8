"""The Problems panel, the deep check and repair in the window, and the Hex pane."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viewer.ui.damage.problems import Problems
    from viewer.ui.window import Window


def install(window: "Window") -> "Problems":
    from viewer.ui.damage.problems import Problems

    return Problems(window)
