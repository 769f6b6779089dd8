"""Reads any slice of an array that lies in a byte source, and little else."""

from math import prod
from typing import Any

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Array, NumpyArray

_SPAN_BYTES = 4 * MIB  # the most that is read at once and then thinned
_GAP_BYTES = 32 * KIB  # skipping less than this costs more than reading it


class StoredArray(Array):
    def __init__(
        self,
        source: ByteSource,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        fortran: bool,
    ) -> None:
        super().__init__(shape, dtype)
        self.row_major = not fortran or len(shape) < 2
        self.source, self.offset = source, offset
        self.nbytes = self.size * dtype.itemsize

    def limit_to(self, available: int) -> None:
        """Note that only so many bytes of the data are there."""
        if available >= self.nbytes:
            return
        rows, items = self.readable_rows, max(available, 0) // self.dtype.itemsize
        if self.row_major:
            self.readable_rows = items // (self.size // rows)
        else:  # a row is complete only once the last column reaches it
            self.readable_rows = max(items - (self.size - rows), 0)

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        counts = [len(one) for one in ranges]
        if not prod(counts) * self.dtype.itemsize:
            return np.zeros(counts, self.dtype)
        if (ranges[0][-1] if ranges else 0) >= self.readable_rows:
            raise DecodeError(
                f"The array is cut: only its first {self.readable_rows:,} rows are there."
            )
        order = slice(None, None, 1 if self.row_major else -1)
        shape, ranges = self.shape[order], ranges[order]
        strides = [self.dtype.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
        start = sum(one.start * stride for one, stride in zip(ranges, strides, strict=True))
        steps = [
            one.step * stride if len(one) > 1 else 0
            for one, stride in zip(ranges, strides, strict=True)
        ]
        values = np.zeros(counts[order], self.dtype)
        self._gather(values, self.offset + start, steps)
        return values if self.row_major else values.T

    def _span(self, shape: tuple[int, ...], steps: list[int]) -> int:
        reach = sum((count - 1) * step for count, step in zip(shape, steps, strict=True))
        return reach + self.dtype.itemsize

    def _gather(self, out: NumpyArray, offset: int, steps: list[int]) -> None:
        span = self._span(out.shape, steps)
        if span == out.nbytes:
            self._check(self.source.readinto(offset, out.reshape(-1).view(np.uint8).data), span)
            return
        inner = self._span(out.shape[1:], steps[1:])
        sparse = len(out) == 1 or steps[0] - inner > _GAP_BYTES
        if sparse or inner > min(_SPAN_BYTES, max(64 * out[0, ...].nbytes, _GAP_BYTES) * 8):
            for place in range(len(out)):
                self._gather(out[place, ...], offset + place * steps[0], steps[1:])
            return
        together = max(_SPAN_BYTES // steps[0], 1)
        for first in range(0, len(out), together):
            part = out[first : first + together]
            span = self._span(part.shape, steps)
            window = read_window(self.source, offset + first * steps[0], span)
            self._check(len(window), span)
            part[...] = np.ndarray(part.shape, self.dtype, window, strides=steps)

    def _check(self, count: int, wanted: int) -> None:
        if count < wanted:
            raise DecodeError("The array's data ends before its header says that it does.")
