"""Small pictures, with their overlays drawn in."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from viewer.content.annotations.overlays import DIMMED_OPACITY, Mark, Overlays, find_overlays
from viewer.content.arrays.slicing import Slicing, read_plane, slicing_for
from viewer.content.images.composite import Composite, composite_of
from viewer.content.images.render import Display, render
from viewer.content.model import AUDIO, Content, Item
from viewer.content.overrides import Look
from viewer.content.record_content import Reading
from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray

MASK_OPACITY = 0.45
_OVERSAMPLING = 2
_WAVE_COLOUR = (66, 133, 234, 255)  # legible on light and on dark


def thumbnail_of(
    reading: Reading, name: str, size: int, overlays: bool, frame: int = 0
) -> NumpyArray | None:
    def overlays_for(full: tuple[int, int], frames: int, slicing: Slicing) -> Overlays:
        return find_overlays(reading, name, full, frame, frames, slicing=slicing)

    def composite_for(slicing: Slicing) -> Composite | None:
        try:
            return composite_of(reading, look.bands, slicing, frame)
        except DecodeError:  # the preview says why
            return None

    content = reading.content(name)
    if not content.numeric:
        return None
    if content.kind == AUDIO and content.array is None:
        return _waveform(content.item(), size)
    look, default_map = reading.look(name), reading.default_map(name)
    finder = overlays_for if overlays else None
    return draw_thumbnail(
        content, look, default_map, size, finder, frame, composite_for if look.bands else None
    )


def _waveform(item: Item, size: int) -> NumpyArray | None:
    """All channels in one outline, scaled to the loudest sample."""
    from viewer.content.media.track import Track

    if not item.array.size:
        return None
    track = Track(item.array, item.rate or 0)
    lows, highs = track.envelope(range(track.length), size) / (track.peak or 1)
    half = size // 3
    levels = np.arange(half, -half - 1, -1)[:, None]
    inside = levels >= np.rint(lows.min(axis=1) * half)
    inside &= levels <= np.rint(highs.max(axis=1) * half)
    return np.asarray(inside[..., None] * np.array(_WAVE_COLOUR, np.uint8))


def draw_thumbnail(
    content: Content,
    look: Look,
    default_map: str,
    size: int,
    overlays_for: Callable[[tuple[int, int], int, Slicing], Overlays] | None,
    frame: int = 0,
    composite_for: Callable[[Slicing], Composite | None] | None = None,
) -> NumpyArray | None:
    """RGBA. `overlays_for` takes the picture's full height and width, and its number of frames."""
    item = content.item(frame if content.item_count > 1 else 0, None if composite_for else size)
    slicing = slicing_for(content, item, look).at({0: frame} if content.item_count == 1 else {})
    if slicing.columns is None or not item.array.size:
        return None
    header = content.header
    # A decoded image is in memory, and is averaged; of a stored array, little is read.
    side = size * _OVERSAMPLING * (4 if header else 1)
    if composite_for and (composite := composite_for(slicing)):
        pixels = composite.pixels(composite.read(side).values)
    else:
        values, display = (
            read_plane(item, slicing, side).values,
            Display(look.colour_map, bgr=look.bgr),
        )
        pixels = render(values, display, item.palette, default_map).pixels
    full = (header.height, header.width) if header else (slicing.height, slicing.width)
    scale = min(size / max(full), 1)
    pixels = resized(pixels, max(round(full[1] * scale), 1), max(round(full[0] * scale), 1))
    if overlays_for:
        frames = slicing.frame_count(content.item_count)
        draw_overlays(pixels, overlays_for(full, frames, slicing), scale)
    return pixels


def resized(pixels: NumpyArray, width: int, height: int) -> NumpyArray:
    from PIL import Image

    image = Image.fromarray(pixels)
    # Few pixels stay square.
    how = Image.Resampling.NEAREST if width >= 3 * image.width else Image.Resampling.BILINEAR
    return np.array(image.resize((width, height), how, reducing_gap=2).convert("RGBA"))


def draw_overlays(pixels: NumpyArray, overlays: Overlays, scale: float) -> None:
    height, width = pixels.shape[:2]
    if overlays.mask:
        ids = overlays.mask.ids
        rows = (np.arange(height) * 2 + 1) * ids.shape[0] // (2 * height)
        columns = (np.arange(width) * 2 + 1) * ids.shape[1] // (2 * width)
        colours = replace(overlays.mask, ids=ids[rows[:, None], columns]).colours()
        inside = colours[..., 3] > 0
        pixels[inside] = pixels[inside] * (1 - MASK_OPACITY) + colours[inside] * MASK_OPACITY
    thickness = 1 if max(height, width) < 140 else 2
    for box in sorted(overlays.boxes, key=lambda one: not one.dimmed):
        left, top, right, bottom = _inside(box, scale, width - thickness, height - thickness)
        (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
        edges = [pixels[at : at + thickness, left : right + thickness] for at in (top, bottom)]
        edges += [pixels[top : bottom + thickness, at : at + thickness] for at in (left, right)]
        share, colour = DIMMED_OPACITY if box.dimmed else 1, np.array([*box.colour, 255])
        for edge in edges:
            edge[:] = edge * (1 - share) + colour * share if box.dimmed else colour
    for point in overlays.points:
        x, y = _inside(point, scale, width - 1, height - 1)
        rows_at, columns_at = (slice(max(at - thickness + 1, 0), at + thickness) for at in (y, x))
        pixels[rows_at, columns_at] = (*point.colour, 255)


def _inside(mark: Mark, scale: float, right: int, bottom: int) -> list[int]:
    """What lies beyond the edge is drawn along it."""
    limits = (right, bottom) * 2
    return [
        max(min(int(at * scale), most), 0) for at, most in zip(mark.place, limits, strict=False)
    ]
