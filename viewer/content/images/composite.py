"""Three bands, of one array or of three features, as red, green and blue."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from viewer.content.arrays.slicing import Plane, Slicing, read_plane, slicing_for
from viewer.content.images.colours import NAN_COLOUR
from viewer.content.images.render import Levels, real_values, sample_of, scaled, without_no_data
from viewer.content.model import Content, Item
from viewer.content.overrides import Band
from viewer.content.record_content import Reading
from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray
from viewer.dataset.roles import Role, role_of

_MOST_BANDS, _FEATURES_TRIED = 1024, 200
_PERCENTILES = (2, 98)  # a cloud or a glint must not darken the rest
_TRUE_COLOURS = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("b4", "b3", "b2"),
    ("b04", "b03", "b02"),
)


def band_axis(content: Content, slicing: Slicing) -> int | None:
    """The colour axis, or else the shortest of those not shown."""
    if slicing.colour is not None:
        return slicing.colour
    axes = [
        axis for axis in slicing.sliding if axis or not content.stepped or content.array is None
    ]
    return min(axes, key=slicing.shape.__getitem__, default=None)


def offered_bands(reading: Reading, name: str, slicing: Slicing) -> list[Band]:
    """The bands of the value, then the features of its size if it has few. It decodes nothing."""
    content = reading.content(name)
    if slicing.columns is None or Role.MASK in role_of(name):
        return []
    axis = band_axis(content, slicing)
    if axis is not None and not reading.whole:
        return [Band(name, index) for index in range(min(slicing.shape[axis], _MOST_BANDS))]
    others = (one for one in reading.candidates(_FEATURES_TRIED) if Role.MASK not in role_of(one))
    alike = [one for one in others if _size(reading.content(one)) == _size(content)]
    if len(alike) < 3 and axis is not None:
        return [Band(name, index) for index in range(min(slicing.shape[axis], _MOST_BANDS))]
    return [Band(one) for one in sorted(alike, key=_natural)]


def _size(content: Content) -> tuple[int, ...] | None:
    if content.header:
        return content.header.height, content.header.width
    return content.array.shape if content.array is not None and content.numeric else None


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(8), name)


def first_choice(offered: list[Band]) -> tuple[Band, ...]:
    """True colour where the names tell it, as those of Sentinel-2 and Landsat 8 do."""
    named = {re.split(r"[/_]", one.feature.lower())[-1].split(".")[0]: one for one in offered}
    for names in _TRUE_COLOURS:
        if all(name in named for name in names):
            return tuple(named[name] for name in names)
    return tuple(offered[:3])


@dataclass(frozen=True, slots=True)
class Composite:
    bands: tuple[Band, ...]
    sources: tuple[tuple[Item, Slicing], ...]

    def read(self, side: int, rows: range | None = None, columns: range | None = None) -> Plane:
        planes = [read_plane(item, slicing, side, rows, columns) for item, slicing in self.sources]
        return replace(planes[0], values=np.dstack([real_values(one.values) for one in planes]))

    def levels(self, values: NumpyArray) -> list[Levels]:
        filled = values.any(axis=2)  # scenes are padded with zeros
        return [
            band.levels or _stretch(values[..., at][filled]) for at, band in enumerate(self.bands)
        ]

    def pixels(self, values: NumpyArray, levels: list[Levels] | None = None) -> NumpyArray:
        levels = levels or self.levels(values)
        pixels = np.dstack([scaled(values[..., at], one) for at, one in enumerate(levels)])
        if values.dtype.kind == "f":
            pixels[np.isnan(values).any(axis=2)] = NAN_COLOUR
        return pixels


def _stretch(values: NumpyArray) -> Levels:
    sample = without_no_data(sample_of(values[:: len(values) // 65536 + 1, None]))
    if not sample.size:
        return 0.0, 1.0
    for ends in (_PERCENTILES, (0, 100)):
        low, high = map(float, np.percentile(sample.astype(np.float64), ends))
        if low < high:
            return low, high
    return (0.0, high or 1.0) if high >= 0 else (low, 0.0)


def composite_of(
    reading: Reading, bands: tuple[Band, ...], shown: Slicing, number: int
) -> Composite:
    """At the place of the slice `shown`, in item `number`. Raises DecodeError if it cannot be."""
    index = dict(enumerate(shown.index))
    sources = tuple(_source(reading, band, shown, index, number) for band in bands)
    if len({(one.height, one.width) for one in (shown, *(two for _, two in sources))}) > 1:
        raise DecodeError("its bands differ in size")
    return Composite(bands, sources)


def _source(
    reading: Reading, band: Band, shown: Slicing, index: Mapping[int, int], number: int
) -> tuple[Item, Slicing]:
    content = reading.content(band.feature)
    if not content.numeric:
        raise DecodeError(f"this record has no numbers in {band.feature}")
    item = content.item(min(number, content.item_count - 1))
    slicing = shown
    if item.array.shape != shown.shape:
        slicing = slicing_for(content, item, reading.look(band.feature))
    if band.index is not None:
        axis = band_axis(content, slicing)
        if axis is None or band.index >= slicing.shape[axis]:
            raise DecodeError(f"{band.feature} has no band {band.index} in this record")
        index = {**index, axis: band.index}
    return item, replace(slicing, colour=None).at(index)
