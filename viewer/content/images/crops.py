"""The boxes on a picture, each as a picture of its own."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, floor

from viewer.content.annotations.overlays import Mark, Overlays, find_overlays
from viewer.content.arrays.slicing import is_picture, read_plane, slicing_for
from viewer.content.images.render import Display, render
from viewer.content.images.thumbnails import draw_overlays, resized
from viewer.content.record_content import Reading
from viewer.core.values import NumpyArray

_MARGIN = 0.12  # of the box's longer side, on each side
_LEAST_SIDE = 12


def _extent(reading: Reading, name: str) -> tuple[tuple[int, int], int]:
    """The picture's height and width, and its frames. One image file is not decoded for it."""
    content = reading.content(name)
    if header := content.header:
        return (header.height, header.width), content.item_count
    slicing = slicing_for(content, content.item(), reading.look(name))
    return (slicing.height, slicing.width), slicing.frame_count(content.item_count)


def boxes_on(reading: Reading, name: str) -> Iterator[tuple[int, list[Mark], bool]]:
    """Each frame with its boxes, and whether there is a remark on them."""
    if is_picture(reading.content(name)):
        size, frames = _extent(reading, name)
        for frame in range(frames):
            found = find_overlays(reading, name, size, frame, frames, only_boxes=True)
            yield frame, found.boxes, found.incomplete


def _span(low: float, high: float, margin: float, length: int) -> range:
    """Within the picture. A box that lies outside it gets the nearest edge."""
    start = min(max(floor(min(low, high) - margin), 0), max(length - _LEAST_SIDE, 0))
    return range(start, min(max(ceil(max(low, high) + margin), start + _LEAST_SIDE), length))


def crop_of(
    reading: Reading, name: str, frame: int, place: int, size: int, outlined: bool
) -> NumpyArray:
    """RGBA, `size` on its longer side. `place` counts the boxes that `boxes_on` gives a frame."""
    content, look = reading.content(name), reading.look(name)
    (height, width), frames = _extent(reading, name)
    boxes = find_overlays(reading, name, (height, width), frame, frames, only_boxes=True).boxes
    left, top, right, bottom = boxes[place].place
    margin = max(_MARGIN * max(abs(right - left), abs(bottom - top)), 3)
    rows, columns = _span(top, bottom, margin, height), _span(left, right, margin, width)
    scale = size / max(len(rows), len(columns))
    # A large box needs only a reduced decoding.
    fit = ceil(max(height, width) * scale) if scale < 0.5 else None
    item = content.item(frame if content.item_count > 1 else 0, fit)
    slicing = slicing_for(content, item, look).at({0: frame} if content.item_count == 1 else {})
    reduced = [
        range(span.start * held // full, max(-(-span.stop * held // full), 1))
        for span, held, full in ((rows, slicing.height, height), (columns, slicing.width, width))
    ]
    plane = read_plane(item, slicing, 4 * size, reduced[0], reduced[1])
    display = Display(look.colour_map, bgr=look.bgr)
    pixels = render(plane.values, display, item.palette, reading.default_map(name)).pixels
    pixels = resized(pixels, max(round(len(columns) * scale), 1), max(round(len(rows) * scale), 1))
    if outlined:
        shift = (columns.start, rows.start) * 2
        moved = tuple(at - by for at, by in zip(boxes[place].place, shift, strict=True))
        draw_overlays(pixels, Overlays([replace(boxes[place], place=moved)]), scale)
    return pixels
