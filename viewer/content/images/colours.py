"""Colour maps, and distinct colours for classes."""

from functools import cache

import numpy as np

from viewer.core.values import NumpyArray

GREY, CLASSES, VIRIDIS = "Grey", "Classes", "Viridis"
PALETTE = "Palette"  # an image's own, where it has one
NAN_COLOUR = (255, 0, 200)  # no map comes near it
# Evenly spaced stops. Viridis and magma are by Smith and van der Walt (CC0).
_STOPS = {
    GREY: "000000 ffffff",
    VIRIDIS: "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
    "Magma": "000004 1c1044 4f127b 812581 b5367a e55064 fb8761 fec287 fcfdbf",
    "Rainbow": "30123b 466be3 28bceb 32f298 a4fc3c eecf3a fb7e21 d02f05 7a0403",
    "Blue–red": "2b4bb8 7fa3f5 f2f2f2 f3946f b3102a",
}
GRADIENTS = tuple(_STOPS)
COLOUR_MAPS = (*GRADIENTS, CLASSES)
_DISTINCT = "ff4d4d 2ecc71 3d9bff ffc21a b36bff 17d4d4 ff8a2b ff7ac2 a6d934 8f9bff c98f5a 4fbf9f"


def _parsed(stops: str) -> NumpyArray:
    return np.frombuffer(bytes.fromhex(stops), np.uint8).reshape(-1, 3)


@cache
def class_colours() -> NumpyArray:
    """256×3. Class 0 is black, as a background; 255, which often means ignore, is grey."""
    base = _parsed(_DISTINCT).astype(float)
    numbers = np.arange(256) - 1
    shade = np.array([0.0, -0.35, 0.45, -0.55, 0.25])[numbers // len(base) % 5, None]
    picked = base[numbers % len(base)]
    table = np.where(shade < 0, picked * (1 + shade), picked + (255 - picked) * shade)
    table[0], table[255] = 0, 200
    return np.asarray(table, np.uint8)


def class_slots(ids: NumpyArray) -> NumpyArray:
    """The row of `class_colours` for each id, of any size or sign."""
    if ids.dtype == np.uint8 or ids.dtype == bool:
        return ids.view(np.uint8)
    with np.errstate(invalid="ignore"):
        whole = ids.astype(np.int64)
    slots = np.where((whole >= 0) & (whole <= 255), whole, whole % 240 + 1)
    return slots.astype(np.uint8)


def object_colour(number: int) -> tuple[int, int, int]:
    """Never black or grey, so that class 0 has a visible box too."""
    red, green, blue = class_colours()[(number - 1) % 240 + 1 if number else 12].tolist()
    return red, green, blue


@cache
def colour_table(name: str) -> NumpyArray:
    """256×3."""
    if name == CLASSES:
        return class_colours()
    stops = _parsed(_STOPS.get(name, _STOPS[GREY]))
    places = np.linspace(0, 255, len(stops))
    channels = [np.interp(np.arange(256), places, stops[:, one]) for one in range(3)]
    return np.stack(channels, axis=1).round().astype(np.uint8)
