"""What the preview keeps as the user steps through one dataset."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from viewer.content.value_view import Position
from viewer.ui.preview.proportions import Proportions

if TYPE_CHECKING:
    from viewer.content.annotations.locating import Location

Shown = tuple[str | None, bool]  # a feature, and whether it is shown whole


@dataclass(slots=True)
class PreviewMemory:
    """`held` is a pane of the whole record, which stays in front for every feature.

    `suggested` has a shard's number and the features of its overview. `pointed` has a record's
    key and the place in it that is pointed out.
    """

    panes: dict[tuple[Shown, str | None], str] = field(default_factory=dict)
    positions: dict[Shown, Position] = field(default_factory=dict)
    held: str = ""
    suggested: tuple[int, list[str]] = (-1, [])
    proportions: Proportions | None = None
    pointed: tuple[int, "Location"] | None = None

    def position(self, shown: Shown, step: int) -> Position:
        position = replace(self.positions.get(shown, Position()), step=step)
        if place := self._pointed_in(shown):
            return replace(position, row=place.row, box=place.box)
        return position

    def wanted(self, shown: Shown) -> tuple[str, ...]:
        """The names of the panes to prefer, best first."""
        remembered = self.panes.get(self.pane_key(shown), "")
        if place := self._pointed_in(shown):
            return (place.pane,)
        return self.held, remembered

    def pane_key(self, shown: Shown) -> tuple[Shown, str | None]:
        return shown, self.positions.get(shown, Position()).part

    def _pointed_in(self, shown: Shown) -> "Location | None":
        place = self.pointed[1] if self.pointed else None
        return place if place and (place.feature, False) == shown else None
