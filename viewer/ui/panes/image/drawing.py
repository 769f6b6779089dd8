"""All that the image pane shows of one slice. Made on a worker."""

from dataclasses import dataclass, replace
from math import floor
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF

from viewer.content.annotations.labels import Labels
from viewer.content.annotations.overlays import Mark, Overlays
from viewer.content.arrays.slicing import Plane, Slicing, read_plane
from viewer.content.images.colours import CLASSES, GREY, class_colours, class_slots
from viewer.content.images.composite import Composite, offered_bands
from viewer.content.images.render import (
    Display,
    Levels,
    Rendered,
    finite_range,
    render,
    sample_of,
    shown_values,
)
from viewer.content.model import IMAGE
from viewer.content.overrides import Band
from viewer.content.summaries import exact_text, short_text
from viewer.content.value_view import Focus
from viewer.core.errors import UsageError
from viewer.core.formatting import printable
from viewer.core.values import NumpyArray
from viewer.ui.widgets.colour_bar import NAN_KEY, Key, Scale
from viewer.ui.widgets.raster import Raster, area_of, raster_of

_STORED_SIDE, _DECODED_SIDE, DETAIL_SIDE = 2048, 4096, 1024
_MOST_KEYS = 256


@dataclass(slots=True)
class Drawing:
    focus: Focus
    slicing: Slicing
    display: Display
    plane: Plane
    rendered: Rendered
    raster: Raster
    scale: Scale
    overlays: Overlays
    tint: Raster | None
    labels: Labels | None
    palette: NumpyArray | None
    singled: Mark | None
    offered: list[Band]
    composite: Composite | None
    band_levels: list[Levels]

    @property
    def size(self) -> tuple[int, int]:
        return self.slicing.height, self.slicing.width

    def detail(self, rows: range, columns: range) -> tuple[Plane, Raster]:
        """A region of a reduced slice, more finely and in the same colours."""
        if self.composite:
            plane = self.composite.read(DETAIL_SIDE, rows, columns)
            pixels = self.composite.pixels(plane.values, self.band_levels)
            return plane, raster_of(pixels, area_of(plane))
        plane = read_plane(self.focus.item, self.slicing, DETAIL_SIDE, rows, columns)
        display = replace(self.display, levels=self.rendered.levels)
        pixels = render(plane.values, display, self.palette, self.rendered.colour_map).pixels
        return plane, raster_of(pixels, area_of(plane))

    def describe(self, x: float, y: float, detail: Plane | None) -> str:
        """The value at a place, and what the overlays say there."""
        row, column = floor(y), floor(x)
        found = (detail and detail.value_at(row, column)) or self.plane.value_at(row, column)
        if not found or row >= self.size[0] or column >= self.size[1]:
            return ""
        row, column, value = found
        if np.ndim(value):
            text = f"({', '.join(short_text(one, 4) for one in value)})"
        else:
            text = _named(value, self.labels)
        parts = [f"x {column}  y {row}", text]
        if (mask := self.overlays.mask) and mask.ids.ndim == 2:
            height, width = mask.ids.shape
            if under := mask.ids[row * height // self.size[0], column * width // self.size[1]]:
                named = _named(under, self.overlays.mask_labels)
                parts.append(f"object {under - 1}" if mask.instances else f"class {named}")
        near = (
            p
            for p in self.overlays.points
            if max(abs(p.place[0] - x), abs(p.place[1] - y)) < max(self.size) / 80
        )
        parts += [printable(point.text) for point in near if point.text][:1]
        return "    ".join(parts)


def _named(value: Any, labels: Labels | None) -> str:
    name = labels and np.isrealobj(value) and labels.name_of(value)
    return f"{exact_text(value)} {printable(name)}" if name else exact_text(value)


def draw(focus: Focus, display: Display, histogram: bool) -> Drawing:
    item, slicing = focus.item, focus.slicing
    if not item.array.size:
        raise UsageError("The array is empty, so there is nothing to draw.")
    decoded = focus.content.kind == IMAGE
    side = _DECODED_SIDE if decoded else _STORED_SIDE
    composite, band_levels = focus.composite(), []
    if composite:
        plane = composite.read(side)
        band_levels = composite.levels(plane.values)
        rendered = Rendered(composite.pixels(plane.values, band_levels), (0, 255), "")
    else:
        plane, default_map = read_plane(item, slicing, side), focus.reading.default_map(focus.name)
        rendered = render(plane.values, display, item.palette, default_map)
    photograph = decoded and item.array.dtype == np.uint8 and slicing.shape[2:] in ((3,), (4,))
    plain = focus.compact or photograph or item.palette is not None
    by_class = rendered.colour_map == CLASSES
    raster = raster_of(rendered.pixels, area_of(plane), smooth=not by_class)
    overlays, tint = focus.overlays(), None
    labels = (focus.labels or focus.reading.labels("label")) if by_class else None
    scale = Scale(colour_map=rendered.colour_map)
    if by_class:
        scale.keys = _class_keys(shown_values(plane.values, display), labels)
    elif composite:
        scale.keys = [NAN_KEY] if np.isnan(plane.values).any() else []
    elif rendered.colour_map or item.palette is None:
        _add_levels(scale, shown_values(plane.values, display), rendered, histogram)
    if mask := overlays.mask:
        tint = raster_of(mask.colours(), QRectF(0, 0, slicing.width, slicing.height))
        if not mask.instances and mask.ids.ndim == 2 and not scale.levels and not mask.binary:
            scale.keys = _class_keys(mask.ids[mask.ids != 0], overlays.mask_labels)
    return Drawing(
        focus,
        slicing,
        display,
        plane,
        rendered,
        raster,
        scale,
        overlays,
        tint,
        labels,
        item.palette,
        _singled(focus, overlays),
        [] if plain else offered_bands(focus.reading, focus.name, slicing),
        composite,
        band_levels,
    )


def _singled(focus: Focus, overlays: Overlays) -> Mark | None:
    if focus.position.box is None:
        return None
    feature, number = focus.position.box
    boxes = (one for one in overlays.boxes if feature in one.features)
    mark = next((one for one in boxes if one.number == number), None)
    if mark is None:
        focus.notes.append(f"Box {number:,} cannot be drawn.")
    return mark


def _add_levels(scale: Scale, values: NumpyArray, rendered: Rendered, histogram: bool) -> None:
    as_stored = values.dtype == np.uint8 and rendered.levels == (0, 255)
    if histogram or not as_stored or rendered.colour_map not in ("", GREY):
        scale.levels = rendered.levels
    if values.dtype.kind == "f" and np.isnan(values).any():
        scale.keys = [NAN_KEY]
    if histogram:
        low, high = (
            (0, 255)
            if values.dtype == np.uint8 and rendered.levels[1] > 16
            else finite_range(values) or (0, 1)
        )
        from viewer.content.arrays.statistics import bin_edges, count_in_bins

        edges = bin_edges(low, high, values.dtype.kind != "f")
        scale.counts = count_in_bins(sample_of(values), edges)
        scale.edges = edges.clip(low, high) if low < high else edges


def _class_keys(values: NumpyArray, labels: Labels | None) -> list[Key]:
    if values.dtype == np.uint8:
        present = np.flatnonzero(np.bincount(values.reshape(-1)))
    else:
        present = np.unique(values[np.isfinite(values)])
    colours = class_colours()[class_slots(present[:_MOST_KEYS])].tolist()
    return [
        (tuple(colour), _named(one, labels)[:40])
        for colour, one in zip(colours, present, strict=False)
    ]
