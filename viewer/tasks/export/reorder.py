"""Puts records in another order than their files', by way of a temporary file.

The source is read once, from its start. Reading it in the new order instead would cost a block
for each record, and in a compressed file far more. Memory holds a few numbers a record.
"""

import pickle
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from math import prod
from pathlib import Path

import numpy as np

from viewer.core.batch import Batch, Frame
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, UnsupportedError
from viewer.core.limits import MIB
from viewer.core.values import Array, Integers, NumpyArray
from viewer.dataset.row_set import Pick
from viewer.dataset.tables.record_block import RecordBlock
from viewer.tasks.export.outgoing import keys_of

_HELD_BYTES = 32 * MIB
_STEP = 4096


class Spool:
    """A nameless file in the output's folder, which is the place known to have room."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.SpooledTemporaryFile(_HELD_BYTES, dir=str(folder))  # noqa: SIM115
        self.size = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, data: bytes) -> None:
        self._file.seek(self.size)
        self.size += self._file.write(data)

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)


def places_in(keys: Integers, order: Integers) -> Integers:
    """For each key of `order` that is among the ascending `keys`, its place there."""
    if not len(keys):
        return keys
    places = np.minimum(keys.searchsorted(order), len(keys) - 1)
    found: Integers = places[keys[places] == order]
    if len(found) != len(keys):
        raise ReadError("Nothing was written: records were added while they were being sorted.")
    return found


def reordered(
    parts: Iterable[tuple[Integers, list[bytes]]], order: Integers, folder: Path
) -> Iterator[bytes]:
    """`parts` give ascending keys, with an item for each. Yields the items in the keys' `order`."""
    keys, ends = array("q"), array("q", [0])
    with Spool(folder) as spool:
        for some, items in parts:
            keys.frombytes(some.astype(np.int64).tobytes())
            sizes = np.fromiter(map(len, items), np.int64, len(some))
            ends.frombytes((spool.size + np.cumsum(sizes)).tobytes())
            spool.add(b"".join(items))
        places = places_in(np.frombuffer(keys, np.int64), order)
        for start in range(0, len(places), _STEP):
            for place in places[start : start + _STEP].tolist():
                check_cancelled()
                yield spool.read(ends[place], ends[place + 1] - ends[place])


def reordered_frames(
    picks: Iterable[Pick], order: Integers, folder: Path, shard: int
) -> Iterator[Pick]:
    """Blocks that pass for those of `shard`. They are only fit to be written by its container."""
    parts = (
        (keys_of(pick), [_packed(pick[0].frame(row)) for row in pick[1].tolist()]) for pick in picks
    )
    # These pickles were made just now, of frames. No file of a user's is unpickled.
    frames = (Frame(*pickle.loads(item)) for item in reordered(parts, order, folder))
    for batch in Batch.gather(frames):
        yield RecordBlock(shard, 0, batch, None), np.arange(len(batch))


def _packed(frame: Frame) -> bytes:
    try:
        return pickle.dumps((frame.offset, frame.size, frame.payload, frame.fields))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise UnsupportedError(
            "Records of this format can be written only in file order: the fields that its "
            "plugin gives cannot be set aside."
        ) from error


class ReorderedRows(Array):
    """The rows of an array at these `places`. Making one copies the array to the spool."""

    def __init__(self, rows: Array, places: Integers, spool: Spool) -> None:
        super().__init__((len(places), *rows.shape[1:]), rows.dtype)
        self._places, self._spool, self._start = places, spool, spool.size
        self._row_bytes = prod(rows.shape[1:]) * rows.dtype.itemsize
        step = max(_HELD_BYTES // max(self._row_bytes, 1), 1)
        for first in range(0, rows.shape[0], step):
            spool.add(rows[first : first + step].tobytes())

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        check_cancelled()
        rows, *inner = (slice(one.start, one.stop, one.step) for one in ranges)
        size, data = self._row_bytes, bytearray()
        for start in self._start + self._places[rows] * size:
            data += self._spool.read(start, size)
        values: NumpyArray = np.ndarray((len(ranges[0]), *self.shape[1:]), self.dtype, data)
        return values[(slice(None), *inner)]
