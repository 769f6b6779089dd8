"""What the user is looking at, as one value. A field with a default is stored with no more ado."""

from dataclasses import dataclass
from typing import Any

from viewer.dataset.options import Join

_STEPS_KEPT = 200


@dataclass(frozen=True, slots=True)
class Place:
    """A record, by its number or as a row of a file."""

    number: int | None = None
    path: str | None = None
    row: int = 0


@dataclass(frozen=True, slots=True)
class Sort:
    """`column` is a feature, a built-in column such as `_record`, or an added expression."""

    column: str
    descending: bool = False


@dataclass(frozen=True, slots=True)
class RandomSample:
    """The same seed draws the same records from the same rows."""

    size: int
    seed: int = 0


@dataclass(frozen=True, slots=True)
class ColumnLayout:
    """What the user did to the columns. `added` has SQL expressions, which are their own names."""

    shown: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PaneState:
    """A feature that is pinned to the preview, and the pane that shows it."""

    feature: str | None = None
    pane: str = ""


@dataclass(frozen=True, slots=True)
class ViewState:
    """None leaves a choice to the window."""

    scope: tuple[str, ...] = ()  # the paths of some files, or none for all
    condition: str = ""  # as typed: SQL, or words to search for
    order: Sort | None = None
    sample: RandomSample | None = None
    only_problems: bool = False
    columns: ColumnLayout = ColumnLayout()
    gallery: bool = False
    pictured: str | None = None
    caption: str | None = None  # empty for no caption
    objects: bool = False  # the gallery has one tile a box
    box_class: str | None = None
    box_order: str = ""  # "smallest" or "largest"; else that of the rows
    place: Place | None = None  # until a record is chosen, the first row is the current one
    feature: str | None = None
    column: str | None = None  # one that is not stored has the focus, but the preview stays
    whole: bool = False  # an array is shown whole, in place of its current row
    overview: bool = True  # the panes are shown together, in place of the feature alone
    panes: tuple[PaneState, ...] = ()  # none leaves the overview to the window
    mapped: str | None = None  # the vectors that the map shows when it is open
    map_colour: str | None = None  # SQL, or empty for one colour
    confused: tuple[str, ...] = ()  # the SQL of the confusion matrix's rows and columns
    joins: tuple[Join, ...] = ()  # a change opens the dataset again, with these in its options
    cursor: int = 0  # the step of an episode

    def differs(self, other: "ViewState", *fields: str) -> bool:
        return any(getattr(self, name) != getattr(other, name) for name in fields)


ROW_FIELDS = ("scope", "condition", "order", "sample", "only_problems")
ALL_ROWS: dict[str, Any] = {name: getattr(ViewState(), name) for name in ROW_FIELDS}


class History:
    """The views that Back and Forward lead to, the nearest last."""

    def __init__(self) -> None:
        self.back: list[ViewState] = []
        self.forward: list[ViewState] = []

    def leave(self, view: ViewState) -> None:
        if self.back[-1:] != [view]:
            self.back = [*self.back[-_STEPS_KEPT:], view]
        self.forward = []

    def step(self, here: ViewState, forwards: bool) -> ViewState:
        ahead, behind = (self.forward, self.back) if forwards else (self.back, self.forward)
        if not ahead:
            return here
        behind.append(here)
        return ahead.pop()
