"""What one value means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from viewer.content.arrays.memory import MemoryArray, is_numeric, shape_label
from viewer.content.images.headers import ImageHeader
from viewer.core.values import Array, Integers, NumpyArray, Value

if TYPE_CHECKING:
    from viewer.content.media.clip import Clip

IMAGE, ARRAY, AUDIO, TEXT, JSON = "image", "array", "audio", "text", "json"
MESSAGE, BYTES, NOTHING = "message", "bytes", "nothing"


@dataclass(slots=True)
class Item:
    """One array to show: all of a tensor, or one frame, one clip, one of several unlike tensors.

    With `lengths` the rows are ragged, and row i is padding from `lengths[i]` on.
    """

    array: Array
    palette: NumpyArray | None = None
    lengths: Integers | None = None
    rate: float | None = None  # samples a second
    fault: str | None = None
    notes: list[str] = field(default_factory=list)


Loader = Callable[[int, int | None], Item]
"""Takes an item's number, and a size that the longer side of an image may be reduced to."""


@dataclass(slots=True)
class Content:
    """Making one decodes no pixels and reads no stored array; `item` does.

    `array` is set where there is one item that needs no decoding. `strings` are the stored
    bytes. `stepped` says that the first axis, or the items, are steps. `fields` decodes a
    message. `fault` says why there is nothing to show. `clips` are the videos whose frames the
    items are. `packed` says that pane plugins get the stored bytes, to unpack as they see fit.
    """

    kind: str
    label: str
    array: Array | None = None
    item_count: int = 0
    loader: Loader | None = None
    header: ImageHeader | None = None
    strings: list[bytes] = field(default_factory=list)
    stepped: bool = False
    fields: Callable[[], Mapping[str, Value]] | None = None
    fault: str | None = None
    clips: "list[Clip]" = field(default_factory=list)
    packed: bool = False
    _last: tuple[int, Item] | None = None

    def item(self, number: int = 0, fit: int | None = None) -> Item:
        """Raises DecodeError or UnsupportedError."""
        assert self.loader
        last = self._last
        if last and last[0] == number:
            return last[1]
        item = self.loader(number, fit)
        if fit is None:
            self._last = number, item
        return item

    @property
    def numeric(self) -> bool:
        if self.array is not None:
            return is_numeric(self.array)
        return self.item_count > 0 and self.kind != BYTES


def nothing(label: str = "", fault: str | None = None) -> Content:
    return Content(NOTHING, label, fault=fault)


def array_content(
    values: Array | NumpyArray,
    origin: str = "",
    stepped: bool = False,
    lengths: Integers | None = None,
    rate: float | None = None,
) -> Content:
    """`origin` says what the array was found in, such as `NPY`."""
    array = values if isinstance(values, Array) else MemoryArray(values)
    item = Item(array, lengths=lengths, rate=rate)
    label = shape_label(array.dtype, array.shape)
    if lengths is not None:
        label = f"{shape_label(array.dtype, ())}[{len(lengths)}×{lengths.min()}…{lengths.max()}]"
    label = f"{label} {origin}".strip()
    return Content(AUDIO if rate else ARRAY, label, array, 1, lambda *_: item, stepped=stepped)
