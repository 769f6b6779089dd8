"""TensorProto, as tf.io.serialize_tensor and others write it."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_ELEMENTS
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.values import LazyFeatures, NumpyArray, Value
from viewer.formats.common.scoring import mostly
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.wire import Field, field_spans

_STRING, _BFLOAT16 = 7, 14
_CONTENT = 4
_MAX_AXES = 32
# TensorFlow's dtype number -> the stored dtype, and the field for values outside tensor_content.
_DTYPES = {
    1: ("<f4", 5), 2: ("<f8", 6), 3: ("<i4", 7), 4: ("u1", 7), 5: ("<i2", 7), 6: ("i1", 7),
    7: ("O", 8), 8: ("<c8", 9), 9: ("<i8", 10), 10: ("?", 11), 11: ("i1", 7), 12: ("u1", 7),
    13: ("<i4", 7), 14: ("<u2", 13), 15: ("<i2", 7), 16: ("<u2", 7), 17: ("<u2", 7),
    18: ("<c16", 12), 19: ("<f2", 13), 22: ("<u4", 16), 23: ("<u8", 17),
    **dict.fromkeys([*range(24, 29), 33], ("u1", 18)),
    29: ("i1", 7), 30: ("u1", 7), 31: ("i1", 7), 32: ("u1", 7),
}  # fmt: skip
# Bits in all, exponent bits, bias, and the bit patterns of NaN.
_SMALL_FLOATS = {
    24: (8, 5, 15, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF)),
    25: (8, 4, 7, (0x7F, 0xFF)),
    26: (8, 4, 8, (0x80,)),
    27: (8, 4, 11, (0x80,)),
    28: (8, 5, 16, (0x80,)),
    33: (4, 2, 1, ()),
}
_UNUSED_BITS = {29: 4, 31: 6}  # above the sign of int4 and int2


class _Parsed:
    """A TensorProto's structure, checked without building its values."""

    def __init__(self, data: bytes, start: int = 0, end: int | None = None) -> None:
        self._data = data
        self._fields = wire.grouped(wire.fields(data, start, end))
        if 1 not in self._fields:
            raise DecodeError("the tensor has no dtype")
        self._code = wire.integer(data, self._fields[1][-1])
        if self._code not in _DTYPES:
            raise DecodeError(f"tensors of TensorFlow's dtype {self._code} are not shown")
        self._stored, self._value_field = _DTYPES[self._code]
        for number in self._fields.keys() - {1, 2, 3, _CONTENT, self._value_field}:
            raise wire.unexpected(self._fields[number][0])
        self.has_shape = 2 in self._fields
        self.shape = tuple(self._sizes())
        if len(self.shape) > _MAX_AXES or min(self.shape, default=0) < 0:
            raise DecodeError("the tensor has no definite shape")
        self._count = prod(self.shape)
        content = self._fields.get(_CONTENT)
        self._content = content[-1] if content and content[-1].end > content[-1].start else None
        if self._content and self._code != _STRING:
            size = wire.expect(self._content, wire.DELIMITED).end - self._content.start
            if size != self._count * np.dtype(self._stored).itemsize:
                raise DecodeError(f"{size:,} bytes do not fill a tensor of shape {self.shape}")

    def _sizes(self) -> list[int]:
        sizes = []
        for shape in self._fields.get(2, ()):
            for dim in wire.inner_fields(self._data, shape):
                if dim.number != 2:
                    raise wire.unexpected(dim)
                parts = wire.grouped(wire.inner_fields(self._data, dim))
                if parts.keys() - {1, 2}:
                    raise wire.unexpected(dim)
                sizes.append(wire.integer(self._data, parts[1][-1]) if 1 in parts else 0)
        return sizes

    def values(self) -> NumpyArray:
        """Strings come as an array of bytes objects; bfloat16 and smaller floats as float32."""
        # The limit is that of float32, so a wider type has less. A string is a Python object.
        width = 64 if self._code == _STRING else np.dtype(self._stored).itemsize
        limit = MAX_ELEMENTS * 4 // max(width, 4)
        if prod(max(size, 1) for size in self.shape) > limit and (
            not self._content or self._code == _STRING
        ):
            raise DecodeError(f"the tensor has shape {self.shape}; the limit is {limit:,} elements")
        values = self._listed()
        if len(values) > self._count:
            raise DecodeError(f"{len(values):,} values overfill a tensor of shape {self.shape}")
        if not len(values):
            values = np.full(min(self._count, 1), b"" if self._code == _STRING else 0, values.dtype)
        if self._code == _BFLOAT16:
            values = (values.astype(np.uint32) << 16).view(np.float32)
        elif self._code in _SMALL_FLOATS:
            values = _float_table(self._code)[values]
        elif unused := _UNUSED_BITS.get(self._code):
            values = values << unused >> unused
        # A short list repeats its last value. One value needs no memory for that.
        if len(values) == 1:
            values = np.broadcast_to(values, self._count)
        elif len(values) < self._count:
            values = np.concatenate(
                [values, np.broadcast_to(values[-1:], self._count - len(values))]
            )
        return values.reshape(self.shape)

    def _listed(self) -> NumpyArray:
        data, runs, content = self._data, self._fields.get(self._value_field, []), self._content
        dtype = np.dtype(self._stored)
        if self._code == _STRING:
            strings = (
                self._packed_strings(content) if content else [wire.blob(data, r) for r in runs]
            )
            return np.array(strings, object)
        if content:
            return np.frombuffer(data, dtype, self._count, content.start)
        if self._code in _SMALL_FLOATS:
            return np.frombuffer(b"".join(wire.blob(data, run) for run in runs), dtype)
        if self._value_field == 13:  # bit patterns
            return wire.integers(data, runs).astype("<u2").view(dtype)
        if dtype.kind not in "fc":
            return wire.integers(data, runs).astype(dtype)
        parts = wire.floats(data, runs, np.finfo(dtype).dtype.str)
        if dtype.kind == "c" and len(parts) % 2:
            raise DecodeError("a complex number lacks its imaginary part")
        return parts.view(dtype)

    def _packed_strings(self, content: Field) -> list[bytes]:
        at, lengths, strings = content.start, [], []
        for _ in range(self._count):
            length, at = wire.read_varint(self._data, at, content.end)
            lengths.append(length)
        if at + sum(lengths) != content.end:
            raise DecodeError("the tensor's strings do not fill its content")
        for length in lengths:
            strings.append(self._data[at : at + length])
            at += length
        return strings


def _float_table(code: int) -> NumpyArray:
    bits, exponent_bits, bias, nans = _SMALL_FLOATS[code]
    negative, magnitude = np.divmod(np.arange(256) % (1 << bits), 1 << (bits - 1))
    steps = 1 << (bits - 1 - exponent_bits)
    exponent, fraction = np.divmod(magnitude, steps)
    table = np.ldexp((exponent > 0) + fraction / steps, np.maximum(exponent, 1) - bias)
    if code == 24:
        table[[0x7C, 0xFC]] = np.inf
    table[negative == 1] *= -1
    table[list(nans)] = np.nan
    return np.asarray(table, np.float32)


def decode_tensor(data: bytes, start: int = 0, end: int | None = None) -> Value:
    values = _Parsed(data, start, end).values()
    return list(values.reshape(-1)) if values.dtype == object else values


class Tensor(Payload):
    name = "tensor"
    title = "TensorProto"
    top_score = 0.7

    def score(self, samples: Sequence[bytes]) -> float:
        return (
            self.top_score
            if mostly(samples, lambda one: one[0] == 8 and _Parsed(one).has_shape)
            else 0.0
        )

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        _Parsed(payload)
        return LazyFeatures({"tensor": lambda: decode_tensor(payload)})

    def spans(self, payload: bytes) -> list[Span]:
        names = {1: "dtype", 2: "shape", 3: "version"}
        return field_spans(payload, lambda number: (names.get(number, "values"), "tensor"))
