"""Sidecar indexes that are text, with two integers a line."""

import io

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.limits import KIB
from viewer.core.values import Integers

_PIECE = 256 * KIB  # NumPy holds the GIL while it parses


def parse_pairs(data: bytes) -> tuple[Integers, Integers]:
    pieces, start = [np.empty((0, 2), np.int64)], 0
    while start < len(data):
        stop = data.find(b"\n", start + _PIECE) + 1 or len(data)
        try:
            text = data[start:stop].decode("utf-8-sig")
            if text.strip():
                lines = io.StringIO(text, newline=None)
                pieces.append(np.loadtxt(lines, np.int64, comments=None, usecols=(0, 1), ndmin=2))
        except ValueError as error:
            raise DecodeError(f"each line should be two integers ({error})") from error
        start = stop
    pairs = np.concatenate(pieces)
    return pairs[:, 0], pairs[:, 1]


def format_pairs(first: Integers, second: Integers, separator: str) -> bytes:
    pairs = zip(first.tolist(), second.tolist(), strict=True)
    return "".join(f"{one}{separator}{other}\n" for one, other in pairs).encode()
