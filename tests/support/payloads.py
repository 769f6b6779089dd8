"""Protobuf messages and MXNet records, encoded by hand."""

import struct

import numpy as np

_TENSOR_TYPES = {
    "float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "complex64": 8,
    "int64": 9, "bool": 10, "uint16": 17, "complex128": 18, "float16": 19, "uint32": 22,
    "uint64": 23,
}  # fmt: skip


def varint(number):
    number, out = int(number) % 2**64, bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def field(number, value):
    """An int becomes a varint, a float a double, and bytes or text a length-prefixed field."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def feature(value):
    """A Feature of one value or several, typed by them. None or [] gives one without a kind."""
    if isinstance(value, bytes | str):
        value = [value]
    if value is None or (isinstance(value, list | tuple) and not value):
        return b""
    if isinstance(value, list | tuple) and isinstance(value[0], bytes | str):
        return field(1, b"".join(field(1, one) for one in value))
    numbers = np.ravel(value)
    if numbers.dtype.kind == "f":
        number, packed = 2, numbers.astype("<f4").tobytes()
    else:
        number, packed = 3, b"".join(map(varint, numbers.tolist()))
    return field(number, field(1, packed) if packed else b"")


def _entries(values):
    return b"".join(field(1, field(1, key) + field(2, value)) for key, value in values.items())


def example(features):
    """example({"label": 3, "name": "cat", "vector": [0.5, 1.5], "image": png(...)})"""
    return field(1, _entries({key: feature(value) for key, value in features.items()}))


def sequence_example(context, sequences):
    """`sequences` maps each key to a list with one feature value a step."""
    lists = {
        key: b"".join(field(1, feature(step)) for step in steps) for key, steps in sequences.items()
    }
    return example(context) + field(2, _entries(lists))


def tensor_proto(array):
    """What tf.io.serialize_tensor gives for numbers, or for a list of bytes."""
    if isinstance(array, list) and isinstance(array[0], bytes):
        shape = field(2, field(2, field(1, len(array))))
        return field(1, 7) + shape + b"".join(field(8, one) for one in array)
    array = np.asarray(array)
    shape = b"".join(field(2, field(1, size) if size else b"") for size in array.shape)
    return field(1, _TENSOR_TYPES[array.dtype.name]) + field(2, shape) + field(4, array.tobytes())


def mxnet_image(label, image=b"", id=0, id2=0):
    """An IRHeader and a body. A list of labels follows the header; one number goes inside it."""
    if np.ndim(label) == 0:
        return struct.pack("<IfQQ", 0, label, id, id2) + image
    labels = np.asarray(label, "<f4")
    return struct.pack("<IfQQ", len(labels), 0, id, id2) + labels.tobytes() + image
