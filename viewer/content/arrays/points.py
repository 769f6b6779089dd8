"""Points in space, and their picture from any side."""

from dataclasses import dataclass
from math import cos, sin

import numpy as np

from viewer.content.images.colours import VIRIDIS, colour_table
from viewer.content.images.render import automatic_levels, scaled, without_no_data
from viewer.content.model import ARRAY, Content
from viewer.core.values import Array, NumpyArray

HEIGHT, INTENSITY, RGB = "Height", "Intensity", "RGB"
_COLOURINGS = {3: [HEIGHT], 4: [INTENSITY, HEIGHT], 6: [RGB, HEIGHT]}
MOST_POINTS = 2_000_000
_SAMPLES, _FARTHEST = 1 << 14, 1e4
_DEPTHS = 1 << 30


def is_points(content: Content) -> bool:
    array = content.array
    if array is None or content.kind != ARRAY or array.dtype.kind not in "iuf" or array.ndim != 2:
        return False
    return array.shape[0] > 1 and array.shape[1] in _COLOURINGS and content.item().lengths is None


def colourings(array: Array) -> list[str]:
    return _COLOURINGS[array.shape[1]]


@dataclass(frozen=True, slots=True)
class Cloud:
    """`places` is 3×N, with most points within 1 of the origin. `colours` are 0xRRGGBB.

    One of each `stride` points was read, and `unplaced` of those are NaN, infinite or no-data.
    """

    places: NumpyArray
    colours: NumpyArray
    stride: int
    unplaced: int


@dataclass(frozen=True, slots=True)
class Camera:
    """Angles are in radians; `shift` is in halves of the picture's shorter side."""

    turn: float = 0.6
    tilt: float = 0.5
    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)

    def axes(self, up: int) -> NumpyArray:
        """Rows for right, up and towards the eye, when the axis `up` is the vertical one."""
        a, b, c, d = cos(self.turn), sin(self.turn), cos(self.tilt), sin(self.tilt)
        with_z_up = np.array([[a, -b, 0], [b * d, a * d, c], [-b * c, -a * c, d]], np.float32)
        return np.roll(with_z_up, up - 2, axis=1)


def read_cloud(array: Array, colouring: str, up: int) -> Cloud:
    stride = -(-array.shape[0] // MOST_POINTS)
    stored = array[::stride]
    places = np.ascontiguousarray(stored[:, :3].T, np.float64)
    placed = np.ones(len(stored), bool)
    for axis in places:
        real = without_no_data(axis[np.isfinite(axis)])
        placed &= (axis >= real.min(initial=np.inf)) & (axis <= real.max(initial=-np.inf))
    if unplaced := len(placed) - int(placed.sum()):
        stored, places = stored[placed], places[:, placed]
    if not len(stored):
        return Cloud(places.astype(np.float32), np.zeros(0, np.int64), stride, unplaced)
    colours = _colours(stored, places[up], colouring).astype(np.int64)
    packed = colours[:, 0] << 16 | colours[:, 1] << 8 | colours[:, 2]
    # Map coordinates lose their detail in single precision unless they are centred first.
    sample = places[:, :: len(stored) // _SAMPLES + 1]
    low, high = np.percentile(sample, (0.5, 99.5), axis=1)
    with np.errstate(over="ignore"):
        places -= (low / 2 + high / 2)[:, None]
        places /= float(np.hypot.reduce(high / 2 - low / 2)) or 1.0
    return Cloud(places.clip(-_FARTHEST, _FARTHEST).astype(np.float32), packed, stride, unplaced)


def _colours(stored: NumpyArray, heights: NumpyArray, colouring: str) -> NumpyArray:
    if colouring == RGB:
        colours = stored[None, :, 3:].astype(np.float32)
        return scaled(colours[0], automatic_levels(colours))
    values = stored[:, 3].astype(np.float64) if colouring == INTENSITY else heights
    sample = values[:: len(values) // _SAMPLES + 1]
    sample = without_no_data(sample[np.isfinite(sample)])
    low, high = np.percentile(sample, (1, 99)) if sample.size else (0, 1)
    # The ends of the map would be lost against a dark or a light background.
    slots = np.linspace(40, 235, 256).astype(int)
    return np.take(colour_table(VIRIDIS)[slots], scaled(values, (low, high)), axis=0)


def project(
    cloud: Cloud, camera: Camera, up: int, size: tuple[int, int], dot: int, most: int = MOST_POINTS
) -> NumpyArray:
    """0xAARRGGBB for a height and width: the nearest point at each pixel, and 0 where none is."""
    (height, width), stride = size, len(cloud.colours) // (most + 1) + 1
    half = min(size) / 2
    right, above, near = camera.axes(up) @ np.ascontiguousarray(cloud.places[:, ::stride])
    x = right * (half * camera.zoom) + (width / 2 + camera.shift[0] * half)
    y = above * (-half * camera.zoom) + (height / 2 + camera.shift[1] * half)
    # What is out of sight lands on a border, which is cut off.
    cells = (y + 1).clip(0, height + 1).astype(np.int32) * (width + 2)
    cells += (x + 1).clip(0, width + 1).astype(np.int32)
    # With the depth above the colour, the largest number is the colour of the nearest point.
    depths = (near.clip(-8, 8) * _DEPTHS).astype(np.int64) + 9 * _DEPTHS
    nearest = np.zeros((height + 2) * (width + 2), np.int64)
    np.maximum.at(nearest, cells, depths << 24 | cloud.colours[::stride])
    grid = nearest.reshape(height + 2, width + 2)[1:-1, 1:-1]
    for _ in range(dot - 1):
        grid[1:] = np.maximum(grid[1:], grid[:-1])
        grid[:, 1:] = np.maximum(grid[:, 1:], grid[:, :-1])
    return np.where(grid > 0, grid.astype(np.uint32) | np.uint32(0xFF000000), np.uint32(0))
