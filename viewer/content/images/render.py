"""Turns a plane of numbers into colours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from viewer.content.images.colours import (
    CLASSES,
    COLOUR_MAPS,
    GREY,
    NAN_COLOUR,
    PALETTE,
    class_slots,
    colour_table,
)
from viewer.core.values import NumpyArray

_PARTS: dict[str, Callable[[NumpyArray], NumpyArray]] = {
    "Magnitude": np.abs,
    "Phase": np.angle,
    "Real": np.real,
    "Imaginary": np.imag,
}
COMPLEX_PARTS = tuple(_PARTS)
Levels = tuple[float, float]
_DARK = 16  # 8-bit values that all lie below this would look black
_SAMPLES = 1 << 16
_NO_DATA = (-999, -9999, -99999, -32767, -32768, -(2**31), 9999, 32767, 65535, 2**32 - 1)
_NO_DATA_FROM = 1e30  # such as the ends of float32, and NetCDF's fill value


@dataclass(frozen=True, slots=True)
class Display:
    """An empty `colour_map` and `levels` of None are chosen from the values."""

    colour_map: str = ""
    levels: Levels | None = None
    bgr: bool = False
    channel: int | None = None
    part: str = COMPLEX_PARTS[0]


@dataclass(slots=True)
class Rendered:
    """`pixels` is contiguous uint8, H×W×3 or H×W×4. `colour_map` is empty for true colour."""

    pixels: NumpyArray
    levels: Levels
    colour_map: str


def real_values(values: NumpyArray, part: str = COMPLEX_PARTS[0]) -> NumpyArray:
    """Numbers that arithmetic is quick and safe on."""
    if values.dtype.kind == "c":
        values = _PARTS[part](values)
    if values.dtype == bool:
        return values.astype(np.uint8)
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        with np.errstate(over="ignore"):
            return values.astype(np.float32 if values.itemsize < 4 else np.float64)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def finite_range(values: NumpyArray) -> Levels | None:
    if not values.size:
        return None
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        return finite_range(values[np.isfinite(values)])
    return float(low), float(high)


def without_no_data(values: NumpyArray) -> NumpyArray:
    """Leave out the usual fill values, where one lies farther from the rest than the rest spans."""
    ends = finite_range(values) or ()
    fills = [end for end in ends if end in _NO_DATA or abs(end) >= _NO_DATA_FROM]
    if not fills:
        return values
    low, high = finite_range(values[~np.isin(values, fills)]) or (0, 0)
    # Nothing that is measured from zero up is far below it, however wide its span.
    far = [one for one in fills if max(low - one, one - high) > high - low or one < 0 <= low]
    return values[~np.isin(values, far)] if far and low < high else values


def automatic_levels(values: NumpyArray) -> Levels:
    """Photographs keep their tones, in bytes or as fractions; all else spans its own range."""
    if values.dtype == np.uint8:
        if values[::16, ::16].max(initial=0) >= _DARK:
            return 0.0, 255.0
        high = float(values.max(initial=0))
        return 0.0, high if 0 < high < _DARK and values.ndim == 2 else 255.0
    low, high = finite_range(without_no_data(values)) or (0.0, 1.0)
    if values.ndim == 3 and low >= 0 and 0.25 < high <= 1:
        return 0.0, 1.0
    if values.ndim == 3 and low >= 0 and 64 < high <= 255:
        return 0.0, 255.0
    if low == high:
        return (0.0, high or 1.0) if high >= 0 else (low, 0.0)
    return low, high


def scaled(values: NumpyArray, levels: Levels) -> NumpyArray:
    low, high = levels
    if values.dtype == np.uint8:
        if levels == (0, 255):
            return values
        return np.take(scaled(np.arange(256.0), levels), values)
    # Single precision is quicker, but loses values that differ little beside their size.
    span = high / 2 - low / 2
    quick = values.itemsize <= 4 and 1e-30 < span < 1e30 and abs(low) < span * 1e3
    with np.errstate(all="ignore"):
        shifted = np.multiply(values, 0.5, dtype=np.float32 if quick else np.float64)
        shifted -= low / 2
        shifted /= span or 1e-300
        shifted *= 255
        shifted += 0.5
        return np.asarray(shifted.clip(0, 255, out=shifted).astype(np.uint8))


def shown_values(values: NumpyArray, display: Display) -> NumpyArray:
    """The real numbers that levels apply to: one channel, or the colours without alpha."""
    values = real_values(values, display.part)
    if values.ndim == 2:
        return values
    if display.channel is not None:
        return values[..., min(display.channel, values.shape[2] - 1)]
    return values[..., :3] if values.shape[2] > 2 else values[..., 0]


def render(
    values: NumpyArray, display: Display, palette: NumpyArray | None = None, default_map: str = GREY
) -> Rendered:
    shown = shown_values(values, display)
    if palette is not None and (display.colour_map or default_map) in ("", PALETTE):
        return Rendered(np.take(palette, shown, axis=0), (0, 255), "")
    colour_map = display.colour_map if display.colour_map in COLOUR_MAPS else default_map
    colour_map = "" if shown.ndim == 3 else colour_map if colour_map in COLOUR_MAPS else GREY
    if colour_map == CLASSES:
        levels = finite_range(shown) or (0.0, 1.0)
        pixels = np.take(colour_table(CLASSES), class_slots(shown), axis=0)
    else:
        levels = display.levels or automatic_levels(shown)
        pixels = scaled(shown, levels)
        if colour_map:
            pixels = np.take(colour_table(colour_map), pixels, axis=0)
        elif display.bgr:
            pixels = pixels[..., ::-1]
    if shown.dtype.kind == "f" and (missing := np.isnan(shown)).any():
        pixels[missing if shown.ndim == 2 else missing.any(axis=2)] = NAN_COLOUR
    if values.ndim == 3 and values.shape[2] in (2, 4) and display.channel is None:
        pixels = np.dstack([pixels, _alpha(real_values(values[..., -1], display.part))])
    return Rendered(np.ascontiguousarray(pixels), levels, colour_map)


def _alpha(values: NumpyArray) -> NumpyArray:
    """An alpha of nothing but zeros is padding, not a wish to be invisible."""
    high = (finite_range(values) or (0, 0))[1]
    if high <= 0:
        return np.full(values.shape, 255, np.uint8)
    return scaled(values, (0, next((full for full in (1, 255, 65535) if high <= full), high)))


def sample_of(values: NumpyArray) -> NumpyArray:
    """Finite values enough for a histogram."""
    step = int((values.size / _SAMPLES) ** 0.5) + 1
    flat = values[::step, ::step].reshape(-1)
    return flat[np.isfinite(flat)] if flat.dtype.kind == "f" else flat
