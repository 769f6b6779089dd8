"""The offsets of a few rows in each batch, so that one record is read without all its batch."""

from array import array
from bisect import bisect_left

import numpy as np

from viewer.core.batch import Batch
from viewer.core.limits import KIB

_SPACING = 32 * KIB  # so the index takes a 4,000th of the file


def _stride(count: int, size: int) -> int:
    return max(-(-_SPACING * count // max(size, 1)), 1)


def waypoints_of(batch: Batch) -> bytes:
    """None for a batch with damage, where a row is judged by what surrounds it."""
    if batch.findings or not len(batch):
        return b""
    stride = _stride(len(batch), batch.end - int(batch.offsets[0]))
    return batch.offsets[::stride].astype(np.int64, copy=False).tobytes()


def stretch_around(
    waypoints: "array[int]", start: int, end: int, count: int, row: int
) -> tuple[int, int, range] | None:
    """For a row of the batch from `start` to `end`: the offsets around it, and the rows between."""
    first = bisect_left(waypoints, start)
    if first == len(waypoints) or waypoints[first] >= end:
        return None
    stride = _stride(count, end - waypoints[first])
    passed = row // stride
    rows = range(passed * stride, min((passed + 1) * stride, count))
    stop = end if rows.stop == count else waypoints[first + passed + 1]
    return waypoints[first + passed], stop, rows
