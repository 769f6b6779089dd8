"""Signs that a feature puts on rows, tiles and the health strip."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from viewer.core.values import Integers
from viewer.dataset.rows import Runs, within


@dataclass(frozen=True, slots=True)
class Badge:
    """`runs` are merged runs of keys. `icon` names an SVG of the resources, `colour` a theme's."""

    runs: Runs
    icon: str
    colour: str
    hint: str = ""
    on_strip: bool = True
    dims: bool = False  # its rows and tiles are drawn faint


class Badges(QObject):
    """`describe` gives lines for a key's tooltip, and `edit_of` a feature's new value or ""."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.by_name: dict[str, Badge] = {}
        self.describe: Callable[[int], list[str]] = lambda _: []
        self.edit_of: Callable[[int, str], str] | None = None

    def put(self, name: str, badge: Badge | None) -> None:
        """Replace the badge of that name, or with None remove it."""
        if badge is None:
            self.by_name.pop(name, None)
        else:
            self.by_name[name] = badge
        self.changed.emit()

    def on(self, keys: Integers) -> list[list[Badge]]:
        """Those of each key."""
        held = [(badge, within(keys, badge.runs).tolist()) for badge in self.by_name.values()]
        return [[badge for badge, has in held if has[place]] for place in range(len(keys))]
