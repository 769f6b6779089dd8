"""A place within a record, to be pointed out to the user."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Spot:
    """`feature` may be a path into a message. `item` is a step, a frame or a position in a list.

    Where the feature holds the corners or the classes of boxes, `item` counts the boxes of all
    frames, and the picture is shown with that one marked.
    """

    key: int
    feature: str
    item: int | None = None
