"""Protobuf's wire format, read strictly and without a schema.

The protobuf library accepts almost any bytes as almost any message, copies what it parses and
hides where a field lies. Telling messages apart, lazy decoding and the hex pane need all three.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.plugins.contracts import Span
from viewer.core.values import NumpyArray

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
MAX_SPANS = 10_000
_UINT64 = (1 << 64) - 1
_new_tuple = tuple.__new__  # a NamedTuple's own constructor is Python, and slow


class Field(NamedTuple):
    """The value lies from `start` to `end`; the tag begins at `tag_start`."""

    number: int
    wire: int
    start: int
    end: int
    tag_start: int


def read_varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    value = shift = 0
    while at < end and shift < 70:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value & _UINT64, at
        shift += 7
    raise DecodeError(f"a number is cut or too long at byte {at:,}")


def fields(data: bytes, at: int = 0, end: int | None = None) -> Iterator[Field]:
    """The fields of the message from `at` to `end`. Raises DecodeError where it is none."""
    end = len(data) if end is None else end
    while at < end:
        tag_start, tag = at, data[at]
        at += 1
        if tag > 0x7F:
            tag, at = read_varint(data, tag_start, end)
        wire = tag & 7
        if wire == DELIMITED:
            if at < end and data[at] < 0x80:
                length, at = data[at], at + 1
            else:
                length, at = read_varint(data, at, end)
        elif wire == VARINT:
            length = read_varint(data, at, end)[1] - at
        elif wire in (FIXED32, FIXED64):
            length = 4 if wire == FIXED32 else 8
        else:
            raise DecodeError(f"byte {tag_start:,} starts no field")
        if not 8 <= tag < 1 << 32 or length > end - at:
            raise DecodeError(f"the field at byte {tag_start:,} does not fit its message")
        yield _new_tuple(Field, (tag >> 3, wire, at, at + length, tag_start))
        at += length


def inner_fields(data: bytes, field: Field) -> Iterator[Field]:
    return fields(data, expect(field, DELIMITED).start, field.end)


def expect(field: Field, wire: int) -> Field:
    if field.wire != wire:
        raise unexpected(field)
    return field


def unexpected(field: Field) -> DecodeError:
    return DecodeError(f"field {field.number} at byte {field.tag_start:,} does not belong there")


def blob(data: bytes, field: Field) -> bytes:
    return data[expect(field, DELIMITED).start : field.end]


def text(data: bytes, field: Field) -> str:
    try:
        return blob(data, field).decode()
    except UnicodeDecodeError:
        raise DecodeError(f"the name at byte {field.start:,} is not UTF-8") from None


def integer(data: bytes, field: Field) -> int:
    value = read_varint(data, expect(field, VARINT).start, field.end)[0]
    return value - (value >> 63 << 64)


def floats(data: bytes, runs: list[Field], dtype: str) -> NumpyArray:
    """The values of a repeated float ("<f4") or double ("<f8") field, packed or not."""
    size = int(dtype[-1])
    for run in runs:
        if (
            run.wire not in (DELIMITED, FIXED32 if size == 4 else FIXED64)
            or (run.end - run.start) % size
        ):
            raise unexpected(run)
    if len(runs) == 1:
        return np.frombuffer(data, dtype, (runs[0].end - runs[0].start) // size, runs[0].start)
    return np.frombuffer(b"".join(data[run.start : run.end] for run in runs), dtype)


def integers(data: bytes, runs: list[Field]) -> NumpyArray:
    """The values of a repeated varint field, packed or not, as int64."""
    for run in runs:
        if run.wire not in (DELIMITED, VARINT) or (
            run.end > run.start and data[run.end - 1] > 0x7F
        ):
            raise unexpected(run)
    packed = b"".join([data[run.start : run.end] for run in runs])
    if packed.isascii():
        return np.frombuffer(packed, np.uint8).astype(np.int64)
    if len(packed) > 64:
        return _many_varints(np.frombuffer(packed, np.uint8))
    values, at = [], 0
    while at < len(packed):
        value, at = read_varint(packed, at, len(packed))
        values.append(value)
    return np.array(values, np.uint64).view(np.int64)


def _many_varints(packed: NumpyArray) -> NumpyArray:
    ends = np.flatnonzero(packed < 0x80)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max() > 10:
        raise DecodeError("a number in a list is too long")
    values = packed[ends].astype(np.uint64)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, int(lengths.max())):
        longer = longer[lengths[longer] > back]
        values[longer] = values[longer] << np.uint64(7) | packed[ends[longer] - back] & 0x7F
    return values.view(np.int64)


def grouped(message: Iterator[Field]) -> dict[int, list[Field]]:
    by_number: dict[int, list[Field]] = {}
    for field in message:
        by_number.setdefault(field.number, []).append(field)
    return by_number


def encode_varint(value: int) -> bytes:
    value &= _UINT64
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def encode_delimited(number: int, body: bytes) -> bytes:
    return encode_varint(number << 3 | DELIMITED) + encode_varint(len(body)) + body


def field_spans(payload: bytes, describe: Callable[[int], tuple[str, str | None]]) -> list[Span]:
    """Spans for a message's top level. `describe` gives a field's label and feature."""
    spans = []
    try:
        for field in islice(fields(payload), MAX_SPANS):
            spans += spans_of(field, *describe(field.number))
    except DecodeError:
        pass  # a damaged record still shows the fields before the fault
    return spans


def spans_of(field: Field, label: str, feature: str | None) -> list[Span]:
    return [
        Span(field.tag_start, field.start, "key", f"tag of {label}", feature),
        Span(field.start, field.end, "value", label, feature),
    ]
