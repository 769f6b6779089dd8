"""Sidecar indexes that are text, with two integers a line."""

import codecs

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.values import Integers
from viewer.formats.common import index_kernel as kernel


def parse_pairs(data: bytes) -> tuple[Integers, Integers]:
    text = memoryview(data)[len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8) :]
    most_lines = np.count_nonzero(np.frombuffer(text, np.uint8) <= ord("\r")) + 1
    firsts, seconds = np.empty(most_lines, np.int64), np.empty(most_lines, np.int64)
    count = kernel.read_pairs(text, firsts.data, seconds.data)
    if count < 0:
        line = data.count(b"\n", 0, len(data) - len(text) - 1 - count) + 1
        raise DecodeError(f"line {line:,} is not two integers")
    return firsts[:count], seconds[:count]


def format_pairs(first: Integers, second: Integers, separator: str) -> bytes:
    pairs = zip(first.tolist(), second.tolist(), strict=True)
    return "".join(f"{one}{separator}{other}\n" for one, other in pairs).encode()
