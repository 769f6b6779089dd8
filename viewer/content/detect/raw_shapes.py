"""Raw bytes and flat lists: the shapes that siblings give them, and the shapes that fit."""

from collections.abc import Iterator, Mapping
from math import isqrt, prod
from typing import Any

import numpy as np

from viewer.content.arrays.memory import numbers_of
from viewer.core.errors import DecodeError
from viewer.core.values import Array, NumpyArray, Value
from viewer.dataset.tables.arrays.array_views import as_slices

Shape = tuple[int, ...]
BFLOAT16 = "bfloat16"
DTYPES = (
    *("uint8", "int8", "bool", "uint16", "int16", "float16", BFLOAT16, "float32", "int32"),
    *("uint32", "float64", "int64", "uint64", "complex64", "complex128"),
)
MAX_AXES = 32
_SIZE_NAMES = (("height", "width"), ("rows", "cols"), ("h", "w"))
_DEPTH_NAMES = ("depth", "channels", "channel", "num_channels", "n_channels", "c")
_IMAGE_PREFIXES = ("image/", "image_", "img_")
_SHAPES_OFFERED = 40


def item_size(dtype: str) -> int:
    return 2 if dtype == BFLOAT16 else np.dtype(dtype).itemsize


def from_bytes(data: bytes, dtype: str) -> NumpyArray:
    """Little-endian numbers; bfloat16 comes as float32."""
    if len(data) % item_size(dtype):
        raise DecodeError(f"{len(data):,} bytes are no whole number of {dtype} values")
    if dtype == BFLOAT16:
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype == "bool":
        return np.frombuffer(data, np.uint8).astype(bool)
    return np.frombuffer(data, np.dtype(dtype).newbyteorder("<"))


def filled_shape(shape: Shape, count: int) -> Shape | None:
    """The shape with its one -1 worked out, or None if it cannot hold `count` elements."""
    if shape.count(-1) > 1 or len(shape) > MAX_AXES or min(shape, default=0) < -1:
        return None
    known = prod(size for size in shape if size != -1)
    if prod(max(size, 1) for size in shape) >= 1 << 56:  # NumPy refuses it even if it is empty
        return None
    if -1 not in shape:
        return shape if known == count else None
    if not known or count % known:
        return None
    return tuple(count // known if size == -1 else size for size in shape)


def guess_dtype(data: bytes, element_bytes: int) -> str | None:
    """Only an element's size is recorded. Integers read as floats are absurdly small or large."""
    if element_bytes in (1, 2, 4):
        return {1: "uint8", 2: "uint16", 4: "float32"}[element_bytes]
    if element_bytes != 8:
        return None
    sample = np.frombuffer(data, "<i8")
    sample = sample[:: len(sample) // 1024 + 1]
    small = ((sample > -(1 << 48)) & (sample < 1 << 48)).all()
    return "int64" if small and sample.any() else "float64"


def _whole_numbers(features: Mapping[str, Value], name: str) -> Shape | None:
    try:
        numbers = numbers_of(features[name]) if name in features else None
    except DecodeError:
        return None
    if numbers is None or not 0 < len(numbers) <= MAX_AXES or not np.isfinite(numbers).all():
        return None
    sizes = tuple(int(size) for size in numbers)
    return sizes if sizes == tuple(numbers) and min(sizes) >= 0 else None


def _prefixes(name: str) -> Iterator[tuple[str, bool]]:
    """How the names of siblings may start, nearest first, and whether they are its very own."""
    yield from ((f"{name}/", True), (f"{name}_", True), (f"{name}.", True))
    cuts = [place for place, letter in enumerate(name) if letter in "/_."][-4:]
    for cut in reversed(cuts):
        yield name[: cut + 1], name[cut + 1 :] in ("encoded", "value", "raw", "data", "bytes")
    yield from ((prefix, False) for prefix in ("", *_IMAGE_PREFIXES))


def _size_at(features: Mapping[str, Value], prefix: str) -> Shape | None:
    for height, width in _SIZE_NAMES:
        if prefix + height in features:
            size = (_whole_numbers(features, prefix + height) or ()) + (
                _whole_numbers(features, prefix + width) or ()
            )
            return size if len(size) == 2 else None
    return None


def declared_size(features: Mapping[str, Value], name: str) -> tuple[int, int] | None:
    """The height and width that the nearest siblings give an image."""
    size = next(filter(None, (_size_at(features, start) for start, _ in _prefixes(name))), None)
    return (size[0], size[1]) if size else None


def sibling_shapes(features: Mapping[str, Value], name: str) -> Iterator[tuple[Shape, bool]]:
    """The shapes that siblings suggest, likeliest first, and whether each is meant for it alone."""
    for prefix, own in _prefixes(name):
        if prefix + "shape" != name and (shape := _whole_numbers(features, prefix + "shape")):
            yield shape, own
        if size := _size_at(features, prefix):
            depths = (_whole_numbers(features, prefix + leaf) for leaf in _DEPTH_NAMES)
            if depth := next((one for one in depths if one and len(one) == 1), None):
                yield size + depth, own
            yield size, own
            yield from (((*size, channels), False) for channels in (3, 4, 2))


def sibling_dtype(features: Mapping[str, Value], name: str) -> str | None:
    for prefix, _ in _prefixes(name):
        value = features.get(prefix + "dtype")
        if isinstance(value, list) and len(value) == 1 and len(value[0]) < 20:
            dtype = value[0].decode(errors="replace").rpartition(".")[2].strip().lower()
            return dtype if dtype in DTYPES else None
    return None


def fitting_shapes(count: int) -> list[Shape]:
    """Shapes of `count` elements, the most picture-like first."""
    ranked: list[tuple[float, Shape]] = []
    for channels in (1, 3, 4, 2):
        pixels = count // channels
        if count % channels or not pixels:
            continue
        candidates = np.arange(2, isqrt(pixels) + 1)
        for short in candidates[pixels % candidates == 0][-8:].tolist():
            long = pixels // short
            ratio = long / short
            usual = ratio == 1 or any(abs(ratio - one) < 1e-9 for one in (4 / 3, 3 / 2, 16 / 9))
            rank = ratio - 2 * usual - (ratio == 1) + {1: 0.0, 3: -0.1, 4: 1.0, 2: 3.0}[channels]
            for extra, size in enumerate(dict.fromkeys([(short, long), (long, short)])):
                ranked.append((rank + extra, size if channels == 1 else (*size, channels)))
                if channels == 3:
                    ranked.append((rank + extra + 0.5, (channels, *size)))
    return [*(shape for _, shape in sorted(ranked)[:_SHAPES_OFFERED]), (count,)]


class Recast(Array):
    """A stored array under another shape, and perhaps as raw bytes of another dtype."""

    def __init__(self, source: Array, shape: Shape, dtype: str | None) -> None:
        shown: np.dtype[Any] = from_bytes(b"", dtype).dtype if dtype else source.dtype
        super().__init__(shape, shown)
        self._source, self._stored = source, dtype
        self._row_bytes = prod(shape[1:]) * (item_size(dtype) if dtype else shown.itemsize)

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        if not ranges:
            return self._rows(0, 1).reshape(())
        rows, inner = ranges[0], as_slices(ranges[1:])
        values = np.empty([len(one) for one in ranges], self.dtype)
        together = max((8 << 20) // max(self._row_bytes * rows.step, 1), 1)
        for first in range(0, len(rows) if values.size else 0, together):
            part = rows[first : first + together]
            block = self._rows(part[0], part[-1] + 1)
            values[first : first + together] = block[:: rows.step, *inner]
        return values

    def _rows(self, start: int, stop: int) -> NumpyArray:
        source, low, high = self._source, start * self._row_bytes, stop * self._row_bytes
        unit = prod(source.shape[1:]) * source.dtype.itemsize
        stored = source[low // unit : -(-high // unit)] if source.ndim else source[()]
        if self._stored and stored.dtype.kind != "V":
            stored = stored.astype(stored.dtype.newbyteorder("<"), copy=False)
        data = stored.tobytes()[low % unit :][: high - low]
        flat = from_bytes(data, self._stored) if self._stored else np.frombuffer(data, self.dtype)
        return flat.reshape(stop - start, *self.shape[1:])
