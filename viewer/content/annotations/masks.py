"""Finds and reads the masks that lie over a picture."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from viewer.content.images.colours import class_colours, class_slots
from viewer.content.model import IMAGE, Content
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_PIXELS
from viewer.core.values import NumpyArray
from viewer.dataset.roles import Role, role_of

INSTANCES_NAME, SEMANTIC_NAME = "image/object/mask", "image/segmentation/class/encoded"
_SIDE = 4096


@dataclass(slots=True)
class Mask:
    """`ids` is H×W, 0 outside; an instance's id is its place in the lists, plus 1.

    A mask that was painted in colours has those instead, H×W×3.
    """

    name: str
    ids: NumpyArray
    instances: int = 0

    @property
    def binary(self) -> bool:
        """In black and white, 255 is the object, where it would otherwise mean "ignore"."""
        return self.ids.dtype == np.uint8 and not ((self.ids > 0) & (self.ids < 255)).any()

    def colours(self) -> NumpyArray:
        """RGBA, clear outside."""
        if self.ids.ndim == 3:
            return np.dstack([self.ids, self.ids.any(axis=2).astype(np.uint8) * 255])
        table = np.full((256, 4), 255, np.uint8)
        table[:, :3], table[0, 3] = class_colours(), 0
        ids = self.ids
        if self.instances > 240:  # as `object_colour` counts
            ids = np.where(ids > 0, (ids - 1) % 240 + 1, 0)
        elif not self.instances and self.binary:
            table[255] = table[1]
        return np.take(table, class_slots(ids), axis=0)


def find_mask(
    names: Iterable[str],
    content_of: Callable[[str], Content],
    size: tuple[int, int],
    frame: int,
    frames: int,
    chosen: bool,
) -> Mask | None:
    """The first of these features that is a mask for a picture of a height and width.

    One that is `chosen`, or has a standard name, may be of another size, and is stretched.
    """
    for name in names:
        sure = chosen or name in (INSTANCES_NAME, SEMANTIC_NAME)
        content = content_of(name)
        header = content.header
        if content.kind == IMAGE and header and (sure or (header.height, header.width) == size):
            mask = _from_images(name, content, frame, frames)
        else:
            mask = _from_array(name, content, size, frame, frames, sure)
        if mask:
            return mask
    return None


def _first_channel(values: NumpyArray) -> NumpyArray:
    return values[..., 0] if values.ndim == 3 else values


def _from_images(name: str, content: Content, frame: int, frames: int) -> Mask | None:
    count = content.item_count
    if frames > 1 and count != frames:
        return None
    if frames == 1 and (count > 1 or name == INSTANCES_NAME):
        assert content.header
        if content.header.width * content.header.height * count > 8 * MAX_PIXELS:
            raise DecodeError(f"its {count:,} masks together are past the limit on pixels")
        layers = (_first_channel(content.item(one).array[()]) for one in range(count))
        return _instances(name, layers, count)
    pixels = content.item(frame).array[()]
    if content.header and content.header.format == "JPEG":  # its noise would pass for classes
        pixels = (_first_channel(pixels) > 127).astype(np.uint8) * 255
    return semantic_mask(name, pixels)


def _from_array(
    name: str, content: Content, size: tuple[int, int], frame: int, frames: int, sure: bool
) -> Mask | None:
    array = content.array
    if array is None or array.dtype.kind not in "biuf" or not 1 < array.size <= MAX_PIXELS:
        return None
    if array.ndim == 1:
        if array.size % (size[0] * size[1]):
            return None
        values = array[()].reshape(-1, *size)
    elif array.ndim == 2 or (array.ndim == 3 and array.shape[:2] == size):
        fits = array.shape[:2] == size or sure
        return semantic_mask(name, array[()]) if fits and frames == 1 else None
    elif array.ndim <= 4 and (array.shape[1:3] == size or sure):
        if frames > 1:
            return semantic_mask(name, array[frame]) if array.shape[0] == frames else None
        values = array[()]
    else:
        return None
    if frames > 1:
        return semantic_mask(name, values[frame]) if len(values) == frames else None
    if len(values) == 1 and Role.PER_OBJECT not in role_of(name):
        return semantic_mask(name, values[0])
    return _instances(name, map(_first_channel, values), len(values))


def semantic_mask(name: str, values: NumpyArray) -> Mask | None:
    if values.ndim == 3 and values.shape[2] in (3, 4) and values.dtype == np.uint8:
        colours = values[..., :3]
        if (colours != colours[..., :1]).any():
            return Mask(name, _drawable(colours))
    elif values.ndim == 3 and values.shape[2] > 2:  # one-hot, or scores
        return Mask(name, _drawable(values.argmax(axis=2)))
    values = _first_channel(values)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0).round().clip(-1e9, 1e9).astype(np.int32)
    return Mask(name, _drawable(values))


def _drawable(values: NumpyArray) -> NumpyArray:
    step = -(-max(values.shape[:2]) // _SIDE)
    return values[::step, ::step]


def _instances(name: str, layers: Iterable[NumpyArray], count: int) -> Mask | None:
    ids = None
    for number, layer in enumerate(map(_drawable, layers), 1):
        check_cancelled()
        if ids is None:
            ids = np.zeros(layer.shape, np.uint8 if count <= 240 else np.int32)
        if layer.shape != ids.shape:
            raise DecodeError("its masks differ in size")
        ids[layer > 0] = number
    return None if ids is None else Mask(name, ids, count)
