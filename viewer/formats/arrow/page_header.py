"""Parquet's page headers, which are in Thrift's compact form, and its runs of small numbers."""

from typing import Any

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.values import Integers

_TRUE, _FALSE, _INT32, _INT64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12
_STATISTICS = 2  # their depth; nothing lies deeper


def varint_at(data: bytes, at: int) -> tuple[int, int]:
    """A number, and where it ends."""
    number = 0
    for place, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise DecodeError("a number does not end")


def struct_at(data: bytes, at: int = 0, depth: int = 0) -> tuple[dict[int, Any], int]:
    """Its numbers, flags and structs by their ids, and where it ends."""
    fields: dict[int, Any] = {}
    field = 0
    while at < len(data) and depth <= _STATISTICS:
        (step, kind), at = divmod(data[at], 16), at + 1
        field += step
        if not step:
            if kind:
                break
            return fields, at
        if kind in (_TRUE, _FALSE):
            fields[field] = kind == _TRUE
        elif kind == _INT32 or (kind == _INT64 and depth == _STATISTICS):
            number, at = varint_at(data, at)
            fields[field] = number >> 1 ^ -(number & 1)
        elif kind == _BINARY and depth == _STATISTICS:
            at = sum(varint_at(data, at))
        elif kind == _STRUCT:
            fields[field], at = struct_at(data, at, depth + 1)
        else:
            break
    raise DecodeError("a page has an unknown header")


def run_numbers(data: bytes, width: int, count: int) -> Integers:
    """`count` numbers of `width` bits, from runs that either repeat one or pack several."""
    numbers = np.zeros(count, np.int64)
    at = done = 0
    while done < count:
        head, at = varint_at(data, at)
        length = min((head >> 1) * (8 if head & 1 else 1), count - done)
        size = -(-(length * width if head & 1 else width) // 8)
        if not length or width > 32 or at + size > len(data):
            raise DecodeError("a run is cut")
        if head & 1:
            bits = np.unpackbits(np.frombuffer(data, np.uint8, size, at), bitorder="little")
            rows = bits[: length * width].reshape(length, width)
            numbers[done : done + length] = rows @ (1 << np.arange(width))
        else:
            numbers[done : done + length] = int.from_bytes(data[at : at + size], "little")
        at, done = at + size, done + length
    return numbers
