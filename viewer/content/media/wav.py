"""WAV files of plain samples, which need no extra. `wave` reads neither floats nor cut files."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DTYPES = {(_PCM, 8): "u1", (_PCM, 16): "<i2", (_PCM, 32): "<i4", (_FLOAT, 32): "<f4"}
_DTYPES |= {(_FLOAT, 64): "<f8", (_PCM, 24): "V3"}
_CHUNKS_TRIED = 100
STREAMED = 0x7FFF0000  # writers to a pipe leave a huge length, or none


class DataChunk(NamedTuple):
    start: int
    size: int  # of what is there
    cut: bool


@dataclass(frozen=True, slots=True)
class WavLayout:
    dtype: str
    channels: int
    rate: int
    start: int
    frames: int


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    at = 12
    for _ in range(_CHUNKS_TRIED):
        if at + 8 > len(data):
            return
        name, size = struct.unpack_from("<4sI", data, at)
        yield name, at + 8, size
        at += 8 + size + size % 2


def data_chunk(data: bytes) -> DataChunk | None:
    for name, at, size in _chunks(data):
        if name == b"data":
            there = len(data) - at
            if data[12:16] == b"ds64":  # RF64 states its lengths there, in 64 bits
                size = int.from_bytes(data[28:36], "little")
            return DataChunk(at, min(size or there, there), there < size < STREAMED)
    return None


def plain_layout(data: bytes) -> WavLayout | None:
    """None if the file needs a decoder. Raises DecodeError."""
    if not data.startswith(b"RIFF"):
        return None
    samples = data_chunk(data)
    for name, at, size in _chunks(data):
        if samples and name == b"fmt " and size >= 16 and at + size <= len(data):
            code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", data, at)
            if code == _EXTENSIBLE and size >= 26:
                code = struct.unpack_from("<H", data, at + 24)[0]
            if not channels or not rate:
                break
            if not (dtype := _DTYPES.get((code, bits))):
                return None
            frames = samples.size // (bits // 8 * channels)
            return WavLayout(dtype, channels, rate, samples.start, frames)
    raise DecodeError("The WAV header is damaged or cut.")


def plain_samples(data: bytes, layout: WavLayout) -> NumpyArray:
    """As stored, frames × channels."""
    samples = np.frombuffer(data, layout.dtype, layout.frames * layout.channels, layout.start)
    if layout.dtype == "V3":
        padded = np.zeros((len(samples), 4), np.uint8)
        padded[:, 1:] = samples.view(np.uint8).reshape(-1, 3)
        samples = padded.view("<i4")[:, 0] >> 8
    return samples.reshape(-1, layout.channels)
