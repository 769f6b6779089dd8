"""A picture in about a kilobyte, and in 64 bits: enough to tell a copy from a stranger."""

from functools import cache

import numpy as np

from viewer.content.images.measures import pixels_of
from viewer.content.model import Content
from viewer.core.values import NumpyArray

SIDE, COLOUR_SIDE = 32, 8
SKETCH = np.dtype(
    [("grey", "u1", (SIDE, SIDE)), ("colour", "u1", (2, COLOUR_SIDE, COLOUR_SIDE)), ("plain", "?")]
)
"""Luma, chroma, and whether it is so tiny or flat that strangers may look much like it."""
_NEUTRAL = b"\x80" * (2 * COLOUR_SIDE**2)
_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]], np.float32
)
_PLAIN_GREY, _PLAIN_COLOURED = (32, 0.7), (16, 0.85)  # under this side, or with this share flat
_LEAST_CONTRAST = 12
# The 64 slowest waves, without the mean, as (down, across).
_WAVES: NumpyArray = np.array(sorted(np.ndindex(12, 12), key=lambda wave: np.hypot(*wave))[1:65])
MIRROR_BITS = np.packbits(_WAVES[:, 1] % 2 == 1).view(">u8").astype(np.uint64)[0]
"""Mirroring a picture flips these bits of its hash."""


def sketch_of(content: Content) -> bytes | None:
    """None unless it is one picture that decodes."""
    from PIL import Image

    pixels = pixels_of(content, 0, 2 * SIDE) if content.item_count == 1 else None
    if pixels is None or not pixels.alone:
        return None
    small = Image.fromarray(pixels.values).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    grey, colour = small.tobytes(), _NEUTRAL
    if pixels.values.ndim == 3:
        planes = _TO_YCBCR @ np.frombuffer(grey, np.uint8).reshape(-1, 3).T.astype(np.float32)
        grey = (planes[0] + 0.5).astype(np.uint8).tobytes()
        chroma = _shrinker() @ planes[1:].reshape(2, SIDE, SIDE) @ _shrinker().T
        colour = np.minimum(chroma + 128.5, 255).astype(np.uint8).tobytes()
    side, share = _PLAIN_GREY if colour == _NEUTRAL else _PLAIN_COLOURED
    plain = min(pixels.width, pixels.height) < side or _flat_share(pixels.values) >= share
    return grey + colour + bytes([plain])


@cache
def _shrinker() -> NumpyArray:
    """Its tents overlap, so that a colour which moves a little changes a cell little."""
    apart = (np.arange(SIDE) + 0.5) * COLOUR_SIDE / SIDE - (np.arange(COLOUR_SIDE)[:, None] + 0.5)
    tents = np.maximum(1 - np.abs(apart), 0).astype(np.float32)
    weights: NumpyArray = tents / tents.sum(axis=1, keepdims=True)
    return weights


def _flat_share(values: NumpyArray) -> float:
    """Of pixels that equal those above and to the left, going by some rows of one colour."""
    plane, step = values if values.ndim == 2 else values[..., 1], len(values) // 16 + 1
    rows = plane[1::step]
    level = (rows[:, 1:] == rows[:, :-1]) & (rows[:, 1:] == plane[:-1:step, 1:])
    return int(np.count_nonzero(level)) / max(level.size, 1)


def has_contrast(sketches: NumpyArray) -> NumpyArray:
    """Without it a picture has nothing to be recognised by."""
    enough: NumpyArray = np.ptp(sketches["grey"], axis=(1, 2)) >= _LEAST_CONTRAST
    return enough


@cache
def _cosines() -> NumpyArray:
    """They fade towards the edges, which a crop moves most."""
    angles = (np.arange(SIDE) + 0.5) * np.pi / SIDE
    waves: NumpyArray = np.cos(np.outer(np.arange(12), angles)) * np.sin(angles)
    return waves


def hashes_of(sketches: NumpyArray) -> NumpyArray:
    """The signs of the slowest waves of each cosine transform."""
    grey, weights = sketches["grey"].astype(np.float64), _cosines()[0] / _cosines()[0].sum()
    grey -= (grey @ weights @ weights)[:, None, None]
    waves = _cosines() @ grey @ _cosines().T
    bits = waves[:, _WAVES[:, 0], _WAVES[:, 1]] > 1e-6  # a symmetric picture's zeros have no sign
    return np.ascontiguousarray(np.packbits(bits, axis=1)).view(">u8")[:, 0].astype(np.uint64)


def mirrored(sketches: NumpyArray) -> NumpyArray:
    turned = sketches.copy()
    for part in ("grey", "colour"):
        turned[part] = sketches[part][..., ::-1]
    return turned


def distances_from(sketch: NumpyArray, sketches: NumpyArray) -> NumpyArray:
    """How unlike one sketch each is, in layout and less so in colour: 0 to 1. Mirrors are alike."""
    both = np.concatenate([sketch, mirrored(sketch)])
    layout = 1 - _unit_rows(sketches["grey"]) @ _unit_rows(both["grey"]).T
    chroma = sketches["colour"][:, None].astype(np.float32) - both["colour"]
    tones = np.abs(sketches["grey"].mean(axis=(1, 2)) - sketch["grey"].mean())[:, None]
    colour = np.minimum((np.abs(chroma).mean(axis=(2, 3, 4)) + tones / 8) / 32, 1)
    distances: NumpyArray = (0.4 * layout + 0.2 * colour).min(axis=1).clip(0, 1).round(5)
    return distances


def _unit_rows(grey: NumpyArray) -> NumpyArray:
    """With one more number, the same in all, so that a blank picture has a direction too."""
    rows = grey.reshape(len(grey), -1).astype(np.float32)
    rows = np.c_[rows - rows.mean(axis=1, keepdims=True), np.ones(len(rows), np.float32)]
    unit: NumpyArray = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit
