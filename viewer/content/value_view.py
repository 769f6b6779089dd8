"""The one value in view, and the place within it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from viewer.content.annotations.boxes import box_sources
from viewer.content.annotations.labels import Labels
from viewer.content.annotations.overlays import Overlays, find_overlays
from viewer.content.arrays.slicing import Slicing, slicing_for
from viewer.content.images.composite import Composite, composite_of
from viewer.content.interpreter import Interpreter, telling_part
from viewer.content.model import MESSAGE, NOTHING, Content, Item
from viewer.content.overrides import Look
from viewer.content.record_content import Reading
from viewer.content.steps import step_count
from viewer.core.errors import DecodeError, UnsupportedError


@dataclass(frozen=True, slots=True)
class Position:
    """`part` is a path in a message: None for its best picture, empty for the message itself.

    A `step` goes before `item` and `index` where the value has steps. To be pointed out are
    `row`, a position in a list, and `box`: a feature of the boxes and a number.
    """

    part: str | None = None
    item: int = 0
    index: Mapping[int, int] = field(default_factory=dict)
    step: int | None = None
    row: int | None = None
    box: tuple[str, int] | None = None


class Focus:
    """`item`, `slicing` and `overlays` may decode, and raise DecodeError or UnsupportedError."""

    def __init__(
        self,
        interpreter: Interpreter,
        reading: Reading,
        feature: str,
        position: Position,
        compact: bool = False,
    ) -> None:
        self.compact = compact  # it is shown in a tile, beside others
        self.interpreter, self.position, self.outer = interpreter, position, reading
        self.reading, self.name = reading, feature
        self.parts: dict[str, tuple[Reading, str]] = {}
        self.part = ""
        self.heading: tuple[str, str] | None = None  # from a pane that shows something else
        self.notes: list[str] = []  # on how it is shown; panes add to them
        if (outer := reading.content(feature)).kind == MESSAGE:
            try:
                self.parts = reading.parts(feature)
            except (DecodeError, UnsupportedError) as error:
                outer.fault = str(error)
            part = telling_part(self.parts) if position.part is None else position.part
            if part in self.parts:
                self.part, (self.reading, self.name) = part, self.parts[part]
        self.content: Content = self.reading.content(self.name)
        self.packed = next((one for one in (outer, self.content) if one.packed), None)
        self.key = self.reading.key(self.name)
        stepping = position.step is not None and not reading.whole and self.content.kind != NOTHING
        self.steps = step_count(self.content, self.reading.features[self.name]) if stepping else 0
        self.step = min(position.step or 0, self.steps - 1) if self.steps else None
        item = position.item if self.step is None else self.step
        self.number = max(min(item, self.content.item_count - 1), 0)

    @property
    def look(self) -> Look:
        return self.interpreter.choices.now.looks.get(self.key, Look())

    @property
    def labels(self) -> Labels | None:
        """An MXNet detection label is mostly coordinates."""
        boxes = self.reading.mxnet and box_sources(self.reading.features, mxnet=True)
        return None if boxes else self.reading.labels(self.name)

    @property
    def item(self) -> Item:
        return self.content.item(self.number)

    @property
    def slicing(self) -> Slicing:
        index = self.position.index
        if self.step is not None and self.content.array is not None:
            index = {**index, 0: self.step}
        return slicing_for(self.content, self.item, self.look).at(index)

    def composite(self) -> Composite | None:
        """The one that the user chose. If this record cannot give it, `notes` say why."""
        if not (bands := self.look.bands):
            return None
        try:
            return composite_of(self.reading, bands, self.slicing, self.number)
        except DecodeError as error:
            self.notes.append(f"The composite cannot be drawn: {str(error).rstrip('.')}.")
            return None

    def overlays(self) -> Overlays:
        slicing, items = self.slicing, self.content.item_count
        frames = slicing.frame_count(items)
        frame = self.number if frames == items else slicing.index[0]
        wanted = self.name, (slicing.height, slicing.width), frame, frames
        last = self.reading.last_overlays  # dragging a level must not decode the masks again
        if last is None or last[0] != (wanted, slicing):
            overlays = find_overlays(self.reading, *wanted, slicing=slicing)
            last = self.reading.last_overlays = (wanted, slicing), overlays
        found: Overlays = last[1]
        return found
