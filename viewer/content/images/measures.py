"""How sharp and how bright a picture is, whether it is encoded or an array of pixels."""

from dataclasses import dataclass

import numpy as np

from viewer.content.arrays.slicing import is_picture, read_plane, slicing_for
from viewer.content.images.colours import PALETTE
from viewer.content.images.headers import image_format, read_header
from viewer.content.images.render import Display, render
from viewer.content.model import IMAGE, Content
from viewer.content.overrides import Look
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.values import MemoryArray, NumpyArray

_JUDGED_SIDE = 256  # about what a model is shown; a large photograph is soft pixel by pixel
_MOST_SIDE = 2048  # of a larger array, rows and columns are skipped
_GRAIN = 0.5  # of a grey level: steps that rounding alone makes are no detail


@dataclass(frozen=True, slots=True)
class Pixels:
    """Grey or RGB bytes, perhaps reduced from `width` × `height`. `alone` if no frames follow."""

    values: NumpyArray
    width: int
    height: int
    alone: bool


def pixels_of(content: Content, number: int, fit: int) -> Pixels | None:
    """None for what is no picture, or does not decode cleanly. A JPEG may shrink to `fit`."""
    if not is_picture(content):
        return None
    try:
        item = content.item(number, fit)
        if item.fault or not item.array.size:
            return None
        if content.kind == IMAGE:  # it is in memory, with its axes in order
            stored, alone = item.array, True
            values = stored.values if isinstance(stored, MemoryArray) else np.asarray(stored)
            height, width = values.shape[:2]
        else:
            slicing = slicing_for(content, item, Look())
            values, alone = read_plane(item, slicing, _MOST_SIDE).values, not slicing.sliding
            height, width = slicing.height, slicing.width
    except (DecodeError, UnsupportedError):
        return None
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if item.palette is not None or values.dtype != np.uint8 or values.shape[2:] not in ((), (3,)):
        display = Display(levels=_levels(values))
        values = _opaque(render(values, display, item.palette, PALETTE).pixels)
    return Pixels(
        values, *_stored_size(content, number, (width, height)), alone and content.item_count == 1
    )


def _stored_size(content: Content, number: int, decoded: tuple[int, int]) -> tuple[int, int]:
    """A JPEG may have been reduced."""
    if not content.header:
        return decoded
    listed = number and len(content.strings) > number and image_format(content.strings[number])
    header = read_header(content.strings[number]) if listed else content.header
    return header.width, header.height


def _levels(values: NumpyArray) -> tuple[float, float] | None:
    """A picture that is stretched to its own range is never dark, so a usual range is kept."""
    if values.dtype.kind not in "iuf":
        return None
    low, high = values.min(), values.max()
    if low >= 0 and high <= 1 and values.dtype.kind == "f":
        return 0.0, 1.0
    return (0.0, 255.0) if low >= 0 and high <= 255 else None


def _opaque(pixels: NumpyArray) -> NumpyArray:
    """On grey, against which a drawing in either black or white shows."""
    if pixels.shape[2] == 3:
        return pixels
    alpha = pixels[..., 3:].astype(np.uint16)
    return ((pixels[..., :3] * alpha + 128 * (255 - alpha)) // 255).astype(np.uint8)


def measure(content: Content, number: int = 0) -> dict[str, float] | None:
    """Of one item, by the names that SQL has for them."""
    from PIL import Image

    pixels = pixels_of(content, number, _JUDGED_SIDE)
    if pixels is None:
        return None
    image = Image.fromarray(pixels.values).convert("L")
    image.thumbnail((_JUDGED_SIDE, _JUDGED_SIDE), Image.Resampling.BICUBIC)
    grey = np.asarray(image, np.float32)
    return {
        "image_sharpness": _sharpness(grey),
        "image_brightness": float(grey.mean()) / 255,
        "image_aspect": pixels.width / pixels.height,
        "image_pixels": pixels.width * pixels.height,
    }


def _sharpness(grey: NumpyArray) -> float:
    """How much the slopes change from pixel to pixel, beside how steep they are.

    A ratio, so that a dark or pale picture does not pass for a blurred one. Fourth powers let
    the strongest edges decide, so that neither does a sharp thing before a soft background.
    """
    slopes = bends = 0.0
    for lines in (grey, grey.T):
        if len(lines) > 2:
            slope = lines[1:] - lines[:-1]
            slopes += float(np.square(np.square(slope)).mean())
            bend = np.maximum(np.abs(slope[1:] - slope[:-1]) - 4 * _GRAIN, 0)
            bends += float(np.square(np.square(bend)).mean())
    return float((bends / slopes) ** 0.25 / 2) if slopes else 0.0
