"""Reads values through h5py, from a byte source: the library never opens a path."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from math import prod
from typing import Any

import h5py
import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.lru import LruCache
from viewer.core.source import ByteSource, SourceFile
from viewer.core.values import NumpyArray
from viewer.formats.hdf5.model import UNFINISHED, DatasetFacts
from viewer.formats.hdf5.superblock import Superblock

_KEPT_OPEN = 12  # datasets, each with its cache of chunks
_BOX_BYTES = 8 * MIB
_LIBRARY_ERRORS = (
    OSError,
    RuntimeError,
    KeyError,
    ValueError,
    TypeError,
    OverflowError,
    MemoryError,
)


class PastTheCut(DecodeError):
    """What was asked for lies beyond the end of the file."""


class _DeclaredFile(SourceFile):
    """Seems as long as its superblock says, or the library would refuse all of a cut file.

    The library rewords what a read raises, so the first `failure` is kept.
    """

    def __init__(self, source: ByteSource, superblock: Superblock) -> None:
        super().__init__(source)
        self._length, self._superblock = max(source.size, superblock.size), superblock
        self.failure: BaseException | None = None

    def seek(self, offset: int, whence: int = 0) -> int:
        return super().seek(self._length + offset) if whence == 2 else super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start = self.tell() - self._superblock.place
        try:
            count = super().readinto(buffer)
            if count < len(buffer) and self.tell() < self._length:
                raise PastTheCut("it lies past the end of the file")
        except BaseException as error:
            self.failure = self.failure or error
            raise
        view = memoryview(buffer).cast("B")
        view[count:] = bytes(len(buffer) - count)
        if start >= 0 and (mended := self._superblock.mended[start : start + count]):
            view[: len(mended)] = mended
        return len(buffer)


def _close(file: h5py.File) -> None:
    with suppress(*_LIBRARY_ERRORS):
        file.close()


class OpenHdf5:
    def __init__(self, source: ByteSource) -> None:
        superblock = Superblock(source)
        self.size, self.declared_size = source.size, superblock.size
        self._stream = _DeclaredFile(source, superblock)
        self._source, self._lock = source, threading.RLock()
        self._file: h5py.File | None = None
        self._datasets: LruCache[bytes, h5py.Dataset] = LruCache(_KEPT_OPEN)

    @property
    def file(self) -> h5py.File:
        if self._file is None:
            self._file = h5py.File(self._stream, "r", rdcc_nbytes=8 * MIB)
            # Left open at exit, the library would call into an interpreter that is gone.
            weakref.finalize(self, _close, self._file)
        return self._file

    @contextmanager
    def reading(self) -> Iterator[None]:
        """What the library refuses is a DecodeError. A failure to fetch bytes stays itself."""
        with self._lock:  # so that `failure` is this thread's
            self._stream.failure = None
            self._source.extent(
                0
            )  # a sign of life, since what is cached or unwritten needs no read
            try:
                yield
            except BaseException as error:
                if self._stream.failure:
                    raise self._stream.failure from None
                if isinstance(error, _LIBRARY_ERRORS):
                    raise DecodeError(str(error).strip("'\"") or "it is too large") from None
                raise

    def _dataset(self, path: bytes) -> h5py.Dataset:
        if (dataset := self._datasets.get(path)) is None:
            self._datasets.put(path, dataset := self.file[path], 1)
        return dataset

    def read(self, facts: DatasetFacts, ranges: tuple[range, ...]) -> NumpyArray:
        slices = tuple(slice(one.start, one.stop, one.step) for one in ranges)
        with self.reading():
            dataset = self._dataset(facts.path)
            stored = dataset[slices[: dataset.ndim]]
        if facts.item is None:
            values = np.asarray(stored, facts.dtype)
            inner: Any = (..., *slices[dataset.ndim :])  # the axes of an array type
            return np.asarray(values[inner])
        items = np.empty(prod(map(len, ranges)), object)
        # h5py gives a lone run of numbers bare, and runs of one length may come as a matrix.
        ragged = ranges and stored.dtype.hasobject
        runs = (
            stored.reshape(-1) if ragged else stored.reshape(len(items), -1) if ranges else [stored]
        )
        for place, run in enumerate(runs):
            if facts.item.kind in "UV":
                run = bytes(run).rstrip(b"\0") if facts.padded else bytes(run)
            items[place] = run
        return items.reshape([len(one) for one in ranges])

    def verify(self, datasets: dict[str, DatasetFacts]) -> list[Finding]:
        """A finding for each run of `chunk_rows` rows that does not read."""
        findings = []
        for name, facts in datasets.items():
            failed: dict[int, DecodeError] = {}
            for box in _boxes(facts):
                if error := self._failure(facts, box):
                    step = facts.chunk_rows
                    for row in box[0][::step] if box else ():
                        rows = range(row, min(row + step, box[0].stop))
                        if again := self._failure(facts, (rows, *box[1:])):
                            failed.setdefault(row, again)
                    if not box:
                        failed[0] = error
            findings += [_chunk_finding(name, facts, *one) for one in sorted(failed.items())]
        return findings

    def _failure(self, facts: DatasetFacts, box: tuple[range, ...]) -> DecodeError | None:
        check_cancelled()
        try:
            self.read(facts, box)
        except DecodeError as error:
            return error.with_traceback(None)
        return None


def _boxes(facts: DatasetFacts) -> Iterator[tuple[range, ...]]:
    """Whole chunks, a few megabytes at a time."""
    if not prod(facts.shape):
        return iter(())
    sides = [*(facts.chunks or ()), *[1] * len(facts.shape)][: len(facts.shape)]
    for axis in reversed(range(len(sides))):
        room = _BOX_BYTES // max(prod(sides) * (facts.item_bytes or facts.dtype.itemsize), 1)
        sides[axis] *= max(min(room, -(-facts.shape[axis] // sides[axis])), 1)
    return product(
        *(
            [range(start, min(start + side, length)) for start in range(0, length, side)]
            for side, length in zip(sides, facts.shape, strict=True)
        )
    )


def _chunk_finding(name: str, facts: DatasetFacts, row: int, error: DecodeError) -> Finding:
    last = min(row + facts.chunk_rows, (facts.shape or (1,))[0]) - 1
    where = f"Row {row:,}" if last == row else f"Rows {row:,} to {last:,}"
    if isinstance(error, PastTheCut):
        kind, cause = "truncated", f"the file ends too soon, as after {UNFINISHED}"
    elif "filter" in str(error):
        kind, cause = "checksum", "the chunk fails its checksum or does not decompress"
    else:
        kind, cause = "framing", f"HDF5 says: {error}"
    message = f"{where} of {name} cannot be read: {cause}. Fetch the file again, or repair it."
    return Finding(kind, message, row=row, feature=name)
