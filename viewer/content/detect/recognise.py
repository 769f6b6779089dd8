"""Decides what a value is: by the user's choice, a sidecar, its bytes, then its siblings."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from viewer.content.arrays.memory import Head, is_numeric
from viewer.content.arrays.stacking import decoded_content, stacked_content
from viewer.content.detect import nested, raw_shapes
from viewer.content.detect.declared import chosen_content, specified_content
from viewer.content.detect.strings import (
    bytes_content,
    message_content,
    msgpack_content,
    text_content,
)
from viewer.content.fields.documents import from_msgpack
from viewer.content.images.frames import picture_content
from viewer.content.images.headers import image_format
from viewer.content.media.signatures import WAV, media_format
from viewer.content.media.waveform import with_rate
from viewer.content.model import MESSAGE, Content, array_content, nothing
from viewer.content.overrides import View
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.errors import DecodeError, ReadError, RecordscopeError, UnsupportedError
from viewer.core.formatting import counted
from viewer.core.plugins.contracts import ArrayFormat, title_of
from viewer.core.values import Array, NumpyArray, Steps, Value
from viewer.dataset.columns import flatten

_SAMPLED = 8
_SURE_OF_SHAPE = 256  # shorter text may match a shared height and width by chance
_BASE64 = re.compile(rb"[A-Za-z0-9+/_\-\r\n]{24,}={0,2}\s*")


@dataclass(slots=True)
class Context:
    """What is known of a feature beside its value."""

    name: str
    siblings: Mapping[str, Value]
    spec: FeatureSpec | None = None
    view: View | None = None
    patch_shapes: Sequence[raw_shapes.Shape] = ()
    rate: float | None = None  # samples a second, as the user chose

    def shapes(self) -> Iterator[tuple[raw_shapes.Shape, bool]]:
        yield from raw_shapes.sibling_shapes(self.siblings, self.name)
        yield from ((shape, True) for shape in self.patch_shapes)


def recognise(value: Value, context: Context) -> Content:
    """Never raises for bad data: the content then has a `fault`."""
    stepped = isinstance(value, Steps) or (isinstance(value, Array) and value.stepped)
    if isinstance(value, Array) and value.ndim and value.readable_rows < value.shape[0]:
        value = Head(value)
    if isinstance(value, Steps) and any(isinstance(step, Steps) for step in value):
        value = Steps(value.key, [flatten(step) for step in value])
    strings = _strings_of(value)
    doubt = None
    try:
        try:
            content = _declared(value, strings, context)
        except DecodeError as error:
            content, doubt = None, str(error)
        if content is None:
            content = _numbers(value, context) if strings is None else _strings(strings, context)
    except ReadError:
        raise
    except RecordscopeError as error:
        content = bytes_content(strings) if strings else nothing("does not decode")
        if kind := strings and (image_format(strings[0]) or media_format(strings[0])):
            state = "unread" if isinstance(error, UnsupportedError) else "bad"
            content.label = f"{state} {kind}, {content.label}"
        doubt = str(error)
    content.strings = content.strings or strings or []
    content.stepped |= stepped or bool(context.spec and context.spec.depth)
    content.fault = doubt or content.fault
    return with_rate(content, context.name, context.siblings, context.rate)


def _declared(value: Value, strings: list[bytes] | None, context: Context) -> Content | None:
    if context.view:
        return chosen_content(value, strings, context.view)
    if context.spec:
        return specified_content(value, strings, context.spec, context.name, context.siblings)
    return None


def _strings_of(value: Value) -> list[bytes] | None:
    if isinstance(value, list):
        return value
    if isinstance(value, Steps):
        if all(isinstance(step, list) for step in value):
            return [one for step in value if isinstance(step, list) for one in step]
    elif not value.ndim and value.dtype.kind in "SU":
        item = value[()].item()
        return [item if isinstance(item, bytes) else item.encode(errors="backslashreplace")]
    return None


def _numbers(value: Value, context: Context) -> Content:
    if isinstance(value, Steps):
        if any(isinstance(step, list) and step for step in value):
            raise DecodeError("Its steps are of different types.")
        steps = [np.asarray(step) for step in value]
        if all(step.shape == (1,) for step in steps):
            return array_content(np.concatenate(steps), stepped=True)
        shape = _shaped(steps[0], context).shape
        fitting = (step.reshape(shape) if step.size == steps[0].size else step for step in steps)
        return stacked_content(list(fitting))
    assert not isinstance(value, list)
    if isinstance(value, np.ndarray) and value.ndim == 1 and is_numeric(value):
        value = _shaped(value, context)
    return array_content(value)


def _shaped(values: NumpyArray, context: Context) -> NumpyArray:
    if values.size > 1:
        for shape, own in context.shapes():
            if (own or values.size >= 16) and raw_shapes.filled_shape(shape, values.size):
                return values.reshape(shape)
    return values


def _strings(strings: list[bytes], context: Context) -> Content:
    if not strings:
        return nothing("[]")
    samples = [one for one in strings[:_SAMPLED] if one] or strings[:1]
    first = samples[0]
    if any(map(image_format, samples)):
        try:
            return picture_content(strings)
        except DecodeError:
            if content := _raw(strings, context, texty=False):  # pixels that start like a file
                return content
            raise
    if media := media_format(first):
        from viewer.content.media.content import media_content

        return replace(media_content(strings, first), packed=media != WAV)
    if nested.is_tensor(first):
        return _tensors(strings, context)
    if all(map(nested.is_text, samples)):
        return _base64(strings, context) or _raw(strings, context, True) or text_content(strings)
    if plugin := nested.array_format(first):
        return _array_files(plugin, strings)
    if content := _raw(strings, context, texty=False):
        return content
    if from_msgpack(first):
        return replace(msgpack_content(strings), packed=True)
    if payload := nested.message_payload(samples):
        return message_content(payload, strings)
    if len(strings) > 1 and len(set(map(len, strings))) == 1 and len(first) > 1:
        rows = np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)
        if len(first) >= 32:  # quantised embeddings, one a step
            return array_content(rows, "raw", stepped=True)
    return bytes_content(strings)


def _tensors(strings: list[bytes], context: Context) -> Content:
    first = nested.decode_tensor(strings[0])
    if isinstance(first, list):
        tensors = [first, *map(nested.decode_tensor, strings[1:])]
        if not all(isinstance(one, list) for one in tensors):
            raise DecodeError("Some of its tensors hold strings, and some numbers.")
        inner = [text for one in tensors if isinstance(one, list) for text in one]
        if any(map(nested.is_tensor, inner[:_SAMPLED])):
            return bytes_content(strings)  # tensors in tensors could nest without end
        content = _strings(inner, context)
        content.strings = content.strings or inner
        return content

    def decode(data: bytes) -> NumpyArray:
        values = first if data is strings[0] else nested.decode_tensor(data)
        if not isinstance(values, np.ndarray):
            raise DecodeError("This tensor holds strings, and the first holds numbers.")
        return values

    return decoded_content(strings, decode, "tensor")


def _array_files(plugin: ArrayFormat, strings: list[bytes]) -> Content:
    arrays, fault = nested.open_arrays(plugin, strings[0])
    if len(arrays) != 1 or not plugin.single or not isinstance(next(iter(arrays.values())), Array):
        label = f"{title_of(plugin)}, {counted(len(arrays), 'array')}"
        content = Content(MESSAGE, label, fault=fault)
        content.fields = lambda: nested.merged([nested.open_arrays(plugin, s)[0] for s in strings])
        return content

    def decode(data: bytes) -> Array:
        array = next(iter(nested.open_arrays(plugin, data)[0].values()), None)
        if not isinstance(array, Array):
            raise DecodeError("This file holds Python objects, and the first holds an array.")
        return Head(array) if array.ndim else array

    content = decoded_content(strings, decode, title_of(plugin))
    content.fault = fault
    return content


def _raw(strings: list[bytes], context: Context, texty: bool) -> Content | None:
    data = strings[0]
    for shape, own in context.shapes():
        count = prod(shape)
        if not count or len(data) % count or not data:
            continue
        if (texty and len(data) < _SURE_OF_SHAPE and not own) or (count < 4 and not own):
            continue
        dtype = raw_shapes.sibling_dtype(context.siblings, context.name)
        if not dtype or raw_shapes.item_size(dtype) * count != len(data):
            dtype = raw_shapes.guess_dtype(data, len(data) // count)
        if dtype and all(len(one) == len(data) for one in strings):
            return decoded_content(strings, partial(_reshaped, dtype, shape), "raw")
    return None


def _reshaped(dtype: str, shape: raw_shapes.Shape, data: bytes) -> NumpyArray:
    return raw_shapes.from_bytes(data, dtype).reshape(shape)


def _from_base64(data: bytes) -> bytes:
    return base64.urlsafe_b64decode(data + b"==")  # it takes the standard alphabet too


def _base64(strings: list[bytes], context: Context) -> Content | None:
    data = strings[0]
    if len(data) < 64 or not _BASE64.fullmatch(data[:1024]):
        return None
    try:
        if image_format(_from_base64(data[:24])):
            content: Content | None = picture_content(list(map(_from_base64, strings)))
        elif len(data) >= _SURE_OF_SHAPE and next(context.shapes(), None):
            content = _raw(list(map(_from_base64, strings)), context, texty=False)
        else:
            return None
    except (binascii.Error, DecodeError):
        return None
    if content:
        content.label = f"{content.label.removesuffix(' raw')} base64"
    return content
