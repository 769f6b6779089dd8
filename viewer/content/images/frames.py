"""A list of encoded images as the frames of one value."""

from typing import TYPE_CHECKING

import numpy as np

from viewer.content.arrays.memory import MemoryArray
from viewer.content.images.headers import ImageHeader, image_format, read_header, rotation_note
from viewer.content.model import IMAGE, Content, Item
from viewer.core.errors import DecodeError, RecordscopeError

if TYPE_CHECKING:
    from viewer.content.images.decode import Decoded

_HEADERS_TRIED = 8


def _first_header(strings: list[bytes]) -> ImageHeader:
    """One bad frame must not hide the others."""
    candidates = [one for one in strings[:_HEADERS_TRIED] if image_format(one)] or strings[:1]
    for data in candidates[:-1]:
        try:
            return read_header(data)
        except RecordscopeError:
            continue
    return read_header(candidates[-1])


def picture_content(strings: list[bytes], float_bits: bool = False) -> Content:
    """With `float_bits` the four channels of a pixel are one float32, as TFDS stores them."""
    header = _first_header(strings)
    animated = len(strings) == 1 and header.frames > 1
    frames: list[Decoded] = []

    def load(number: int, fit: int | None) -> Item:
        from viewer.content.images.decode import decode_frames, decode_image

        if animated and number:
            frames[:] = frames or decode_frames(strings[0], header)
            return _item(frames[number], float_bits)
        data = strings[number]
        if not data:
            raise DecodeError(f"Frame {number} is empty.")
        own = header if len(strings) == 1 else read_header(data)
        item = _item(decode_image(data, own, fit), float_bits)
        if fit is None and (note := rotation_note(data, own)):
            item.notes.append(note)
        if own.frames > 1 and not animated:
            item.notes.append(f"This image has {own.frames:,} frames; the first is shown.")
        return item

    label = header.label if len(strings) == 1 else f"{len(strings):,} × {header.label}"
    count = header.frames if animated else len(strings)
    return Content(IMAGE, label, None, count, load, header)


def _item(decoded: "Decoded", float_bits: bool) -> Item:
    pixels = decoded.pixels
    if float_bits and pixels.shape[2:] == (4,) and pixels.dtype == np.uint8:
        pixels = np.ascontiguousarray(pixels).view("<f4")
    notes = list(decoded.notes)
    return Item(MemoryArray(pixels), decoded.palette, fault=decoded.fault, notes=notes)
