"""WAV files as samples. The standard library reads neither floats nor cut files."""

import struct
from dataclasses import dataclass

import numpy as np

from viewer.content.arrays.memory import MemoryArray
from viewer.content.model import Item
from viewer.core.errors import DecodeError, UnsupportedError

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DTYPES = {(_PCM, 8): "u1", (_PCM, 16): "<i2", (_PCM, 32): "<i4", (_FLOAT, 32): "<f4"}
_DTYPES |= {(_FLOAT, 64): "<f8", (_PCM, 24): "V3"}
_CHUNKS_TRIED = 100
_STREAMED = 0x7FFF0000  # writers to a pipe leave a huge length, or none


@dataclass(frozen=True, slots=True)
class WavHeader:
    dtype: str
    channels: int
    rate: int
    start: int
    frames: int
    cut: bool

    @property
    def label(self) -> str:
        layout = {1: "", 2: ", stereo"}.get(self.channels, f", {self.channels} channels")
        return f"WAV {self.frames / self.rate:,.2f} s, {self.rate / 1000:g} kHz{layout}"


def is_wav(data: bytes) -> bool:
    return data.startswith(b"RIFF") and data[8:12] == b"WAVE"


def read_wav_header(data: bytes) -> WavHeader:
    at, layout = 12, None
    for _ in range(_CHUNKS_TRIED):
        if at + 8 > len(data):
            break
        name, size = struct.unpack_from("<4sI", data, at)
        at += 8
        if name == b"fmt " and size >= 16 and at + size <= len(data):
            code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", data, at)
            if code == _EXTENSIBLE and size >= 26:
                code = struct.unpack_from("<H", data, at + 24)[0]
            if (code, bits) not in _DTYPES:
                raise UnsupportedError(f"WAV of encoding {code} with {bits} bits is not decoded.")
            layout = (_DTYPES[code, bits], channels, rate) if channels and rate else None
        elif name == b"data" and layout:
            there = len(data) - at
            frames = min(size or there, there) // (np.dtype(layout[0]).itemsize * layout[1])
            return WavHeader(*layout, at, frames, there < size < _STREAMED)
        at += size + size % 2
    raise DecodeError("The WAV header is damaged or cut.")


def decode_wav(data: bytes) -> Item:
    """Samples as stored, frames × channels; one channel has no axis of its own."""
    header = read_wav_header(data)
    samples = np.frombuffer(data, header.dtype, header.frames * header.channels, header.start)
    if header.dtype == "V3":
        padded = np.zeros((len(samples), 4), np.uint8)
        padded[:, 1:] = samples.view(np.uint8).reshape(-1, 3)
        samples = padded.view("<i4")[:, 0] >> 8
    array = MemoryArray(samples.reshape(-1, header.channels) if header.channels > 1 else samples)
    fault = "The WAV file ends early; the part that is there is shown." if header.cut else None
    return Item(array, rate=header.rate, fault=fault)
