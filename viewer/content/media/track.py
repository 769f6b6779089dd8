"""Samples as a sound to draw and to play. They are read in pieces, so they may stay in a file."""

from math import ceil, log2

import numpy as np

from viewer.content.arrays.memory import CHUNK_ELEMENTS
from viewer.core.cancel import check_cancelled
from viewer.core.values import Array, NumpyArray

DECIBELS = 80  # the range of a spectrogram, down from its loudest point
_FULL_SCALES = (1.0, 2.0**15, 2.0**23, 2.0**31)
_WINDOW_SECONDS, _WINDOWS_A_COLUMN = 0.025, 4


class Track:
    """Making one reads all the samples, for their `peak`. `rate` is 0 if it is not known."""

    def __init__(self, array: Array, rate: float, channels_last: bool = True) -> None:
        self._array, self.rate = array, rate
        self._turned = array.ndim == 2 and not channels_last and array.shape[0] < array.shape[1]
        self.length = array.shape[self._turned]
        self.channels = array.shape[not self._turned] if array.ndim == 2 else 1
        self._silence = 2.0 ** (8 * array.dtype.itemsize - 1) if array.dtype.kind == "u" else 0.0
        self.peak = float(np.abs(self.envelope(range(self.length), 1)).max(initial=0))
        # An Example stores 16-bit samples as int64 or as floats, so the dtype tells little.
        fitting = (one for one in _FULL_SCALES if self.peak <= one or self.peak < 2)
        full = 2.0**7 if array.dtype.itemsize == 1 else next(fitting, self.peak)
        self.full_scale = max(full, 2.0**15) if array.dtype.kind != "f" and full == 1 else full

    @property
    def seconds(self) -> float:
        return self.length / self.rate if self.rate else 0.0

    def read(self, start: int, stop: int) -> NumpyArray:
        """Samples × channels around 0, as float32. What is not finite is silence."""
        values = self._array[:, start:stop].T if self._turned else self._array[start:stop]
        with np.errstate(all="ignore"):
            floats = values.reshape(-1, self.channels).astype(np.float32) - self._silence
        return np.asarray(np.nan_to_num(floats, copy=False, posinf=0, neginf=0))

    def playable(self, start: int, count: int) -> NumpyArray:
        """Within ±1. More channels than two are mixed to one."""
        values = self.read(start, start + count) / np.float32(self.full_scale)
        mixed = values.mean(axis=1, keepdims=True) if self.channels > 2 else values
        return np.ascontiguousarray(mixed.clip(-1, 1))

    def envelope(self, part: range, columns: int) -> NumpyArray:
        """2 × columns × channels: the lows and the highs. There may be fewer columns."""
        columns = min(columns, len(part))
        edges = part.start + np.arange(columns + 1) * len(part) // max(columns, 1)
        found = np.full((2, columns, self.channels), np.inf, np.float32)
        found[1] = -np.inf
        step = max(CHUNK_ELEMENTS // self.channels, 1)
        for start in range(part.start, part.stop, step):
            check_cancelled()
            values = self.read(start, min(start + step, part.stop))
            first = int(np.searchsorted(edges, start, "right")) - 1
            last = int(np.searchsorted(edges, start + len(values)))
            places, into = (edges[first:last] - start).clip(0), found[:, first:last]
            np.minimum(into[0], np.minimum.reduceat(values, places), out=into[0])
            np.maximum(into[1], np.maximum.reduceat(values, places), out=into[1])
        return found

    def spectrogram(self, part: range, columns: int) -> NumpyArray:
        """Decibels of full scale, frequencies × columns, from 0 up to half the rate.

        The channels' powers are averaged. A column that spans many windows samples a few.
        """
        size = min(max(1 << ceil(log2((self.rate or 16000) * _WINDOW_SECONDS)), 64), 2048)
        columns = max(min(columns, len(part) * 8 // size), 1)
        each = min(ceil(len(part) / columns / size), _WINDOWS_A_COLUMN)
        centres = part.start + (np.arange(columns * each) + 0.5) * len(part) / (columns * each)
        taper = np.hanning(size)[:, None] / (self.full_scale * size / 4)
        power = np.empty((len(centres), size // 2 + 1))
        for at, centre in enumerate(centres.tolist()):
            check_cancelled()
            start = max(min(int(centre) - size // 2, self.length - size), 0)
            values = self.read(start, start + size)
            spectrum = np.fft.rfft(values * taper[: len(values)], size, axis=0)
            power[at] = (np.abs(spectrum) ** 2).mean(axis=1)
        loudest = power.reshape(columns, each, -1).max(axis=1)
        return np.asarray(10 * np.log10(loudest.T + 1e-16), np.float32)
