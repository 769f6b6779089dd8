"""Values whose type is stated: by TFDS's features.json, or by the user with View as."""

import zlib
from collections.abc import Mapping
from math import prod

import numpy as np

from viewer.content.arrays.memory import MemoryArray, numbers_of
from viewer.content.arrays.ragged import row_lengths
from viewer.content.arrays.stacking import decoded_content, stacked_content
from viewer.content.detect import nested, raw_shapes
from viewer.content.detect.strings import bytes_content, message_content, text_content
from viewer.content.images.frames import picture_content
from viewer.content.images.headers import image_format
from viewer.content.model import Content, array_content
from viewer.content.overrides import AS_BYTES, AS_PROTOBUF, AS_TEXT, FORMS, View
from viewer.content.sidecars.tfds_features import FEATURES_NAME, FeatureSpec
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_ELEMENTS, MAX_INFLATED_BYTES
from viewer.core.values import Array, NumpyArray, Steps, Value


def shape_text(shape: raw_shapes.Shape) -> str:
    return "×".join("?" if size == -1 else str(size) for size in shape) or "a scalar"


def _fitted(shape: raw_shapes.Shape, count: int, whose: str) -> raw_shapes.Shape:
    filled = raw_shapes.filled_shape(shape, count)
    if filled is None:
        raise DecodeError(f"{count:,} values do not fit {shape_text(shape)}, {whose}.")
    return filled


def chosen_content(value: Value, strings: list[bytes] | None, view: View) -> Content | None:
    """Raises DecodeError if the choice does not fit this value."""
    whose = "the shape chosen in View as"

    def reshaped(values: NumpyArray) -> NumpyArray:
        return values.reshape(_fitted(view.shape, values.size, whose))

    if strings is not None:
        if not strings or not view.dtype:
            return None
        if view.dtype == AS_TEXT:
            return text_content(strings)
        if view.dtype == AS_BYTES:
            return bytes_content(strings)
        if view.dtype == AS_PROTOBUF:
            return message_content(nested.payload_named(AS_PROTOBUF), strings)
        return decoded_content(
            strings, lambda one: reshaped(raw_shapes.from_bytes(one, view.dtype)), "raw"
        )
    if isinstance(value, list) or view.dtype in FORMS:
        return None
    if isinstance(value, Steps):
        return stacked_content([reshaped(np.asarray(step)) for step in value])
    source = value if isinstance(value, Array) else MemoryArray(value)
    count, rest = source.size, 0
    if view.dtype:
        count, rest = divmod(count * source.dtype.itemsize, raw_shapes.item_size(view.dtype))
    if rest:
        raise DecodeError(f"Its bytes are no whole number of {view.dtype} values.")
    return array_content(
        raw_shapes.Recast(source, _fitted(view.shape, count, whose), view.dtype or None)
    )


def specified_content(
    value: Value,
    strings: list[bytes] | None,
    spec: FeatureSpec,
    name: str,
    siblings: Mapping[str, Value],
) -> Content | None:
    """None where the value speaks for itself. Raises DecodeError if the spec does not fit."""
    if strings is not None:
        if strings and spec.dtype == "float32" and image_format(strings[0]) == "PNG":
            return picture_content(strings, float_bits=True)
        if strings and spec.role == "text":
            return text_content(strings)
        if strings and spec.encoding in ("bytes", "zlib") and spec.dtype in raw_shapes.DTYPES:
            return _encoded(strings, spec, stored_shapes(name, siblings, len(strings)))
        return None
    if not isinstance(value, np.ndarray) or spec.role in ("image", "mask", "text"):
        return None
    values = _in_dtype(value, spec.dtype)
    whose = f"its shape in {FEATURES_NAME}"
    levels = [] if spec.shape else row_lengths(siblings, name)
    if levels and len(levels[-1]) and levels[-1].sum() == len(values):
        return stacked_content(np.split(values, np.cumsum(levels[-1])[:-1]))
    shape = (-1, *spec.shape) if spec.depth else spec.shape
    if shape.count(-1) > 1 or not (values.size or spec.depth):
        return array_content(values)
    return array_content(values.reshape(_fitted(shape, values.size, whose)), rate=spec.sample_rate)


def _in_dtype(values: NumpyArray, dtype: str) -> NumpyArray:
    """An Example stores every number as int64 or float32. A cast never hides a value."""
    if dtype not in raw_shapes.DTYPES or dtype == raw_shapes.BFLOAT16:
        return values
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
    exact = dtype == "uint64" or np.array_equal(cast, values, equal_nan=values.dtype.kind == "f")
    return cast if exact else values


def stored_shapes(name: str, siblings: Mapping[str, Value], count: int) -> list[raw_shapes.Shape]:
    """With several unknown dimensions, `NAME/value` has its shapes in `NAME/shape`."""
    if not name.endswith("/value"):
        return []
    sizes = numbers_of(siblings.get(name.removesuffix("value") + "shape"))
    if sizes is None or sizes.dtype.kind != "i" or len(sizes) % count:
        return []
    return [tuple(one) for one in sizes.reshape(count, -1).tolist()]


def encoded_tensor(data: bytes, spec: FeatureSpec, shape: raw_shapes.Shape) -> NumpyArray:
    """One that TFDS stored as bytes. Raises DecodeError or UnsupportedError."""
    if abs(prod(shape)) > MAX_ELEMENTS:
        raise UnsupportedError(
            f"The tensor declares {shape_text(shape)}; the limit is {MAX_ELEMENTS:,} elements."
        )
    if spec.encoding == "zlib":
        count = MAX_ELEMENTS if min(shape, default=0) < 0 else prod(shape)
        data = _inflated(data, min(count * raw_shapes.item_size(spec.dtype), MAX_INFLATED_BYTES))
    values = raw_shapes.from_bytes(data, spec.dtype)
    return values.reshape(_fitted(shape, values.size, f"its shape in {FEATURES_NAME}"))


def _encoded(strings: list[bytes], spec: FeatureSpec, shapes: list[raw_shapes.Shape]) -> Content:
    def decode(number: int) -> NumpyArray:
        return encoded_tensor(strings[number], spec, shapes[number] if shapes else spec.shape)

    if spec.depth and len(strings) == 1:
        return stacked_content([decode(0)])
    return decoded_content(range(len(strings)), decode)


def _inflated(data: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(data, limit + 1)
    except zlib.error as error:
        raise DecodeError(f"The tensor's zlib data is damaged ({error}).") from error
    if len(plain) > limit:
        raise DecodeError(f"The tensor inflates to more than the {limit:,} bytes that it may have.")
    if not inflater.eof:
        raise DecodeError("The tensor's zlib data ends early.")
    return plain
