"""Megatron's token files: a .bin of values, and an .idx that divides them into documents."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import BinaryIO, Self

import numpy as np

from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.formatting import byte_size, counted
from viewer.core.limits import MAX_INDEX_BYTES, MIB
from viewer.core.plugins.contracts import ArrayFile
from viewer.core.plugins.record_list import Holding, RecordList
from viewer.core.source import ByteSource, read_window
from viewer.core.values import Integers, LazyFeatures, NumpyArray, Value
from viewer.formats.numpy.stored_array import StoredArray

MAGIC = b"MMIDIDX\0\0"
_HEADER = struct.Struct("<9sQBQQ")  # magic, version, type, sequences, bounds of documents
_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 6: "<f8", 7: "<f4", 8: "<u2"}
_FEATURE, _MODES, _LENGTHS = "tokens", "modes", "lengths"
_LAZY_BYTES = 8 * MIB


def open_documents(source: ByteSource, index: ByteSource) -> ArrayFile:
    try:
        listed = DocumentList(source, index)
    except (DecodeError, UnsupportedError) as error:
        kind = "index" if isinstance(error, DecodeError) else "unsupported"
        message = (
            f"The .idx file cannot be used: {error}. Fetch it again, or read the values alone "
            "with --dtype."
        )
        return ArrayFile(findings=[Finding(kind, message)])
    file, size, end = ArrayFile(records=listed), source.size, int(listed.offsets[-1])
    if size < end:
        listed.whole_rows = row = int(listed.offsets.searchsorted(size, "right")) - 1
        message = (
            f"The file holds {row:,} of the {counted(len(listed.sizes), 'document')} that its .idx "
            "lists: an unfinished copy. Fetch it again, or repair it to keep those."
        )
        file.findings.append(Finding("truncated", message, size, row=row))
    elif size > end:
        message = (
            f"The .idx file lists nothing in the last {counted(size - end, 'byte')}: it may belong "
            "to another build. Fetch or generate both files again."
        )
        file.findings.append(Finding("index", message, end, size - end))
    return file


def _bounds(counts: NumpyArray) -> Integers:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])


class DocumentList(RecordList):
    """A document is a run of sequences, which are sentences where the writer split it.

    A multimodal index also gives each sequence a mode. Only its size tells it from a plain one.
    """

    def __init__(self, source: ByteSource, index: ByteSource) -> None:
        if index.size > MAX_INDEX_BYTES:
            raise UnsupportedError(f"it is past the limit of {byte_size(MAX_INDEX_BYTES)}")
        data = read_window(index, 0, index.size)
        if len(data) < _HEADER.size:
            raise DecodeError("it ends inside its header")
        _, version, self._code, count, documents = _HEADER.unpack_from(data)
        if version != 1 or self._code not in _TYPES:
            raise UnsupportedError(f"it is of version {version}, with type {self._code}")
        extra = len(data) - _HEADER.size - 12 * count - 8 * documents
        if extra < 0:
            raise DecodeError("it is shorter than its header says")
        if extra not in (0, count):
            raise DecodeError("its size fits neither a plain index nor a multimodal one")
        self._modes = np.frombuffer(data[-extra:], np.int8).copy() if extra else None
        self._source, self._dtype = source, np.dtype(_TYPES[self._code])
        self._lengths = np.frombuffer(data, "<i4", count, _HEADER.size).copy()
        pointers = np.frombuffer(data, "<i8", count, _HEADER.size + 4 * count)
        firsts = np.frombuffer(data, "<i8", documents, _HEADER.size + 12 * count)
        starts = _bounds(self._lengths) * self._dtype.itemsize
        if (self._lengths < 0).any() or not np.array_equal(starts[:-1], pointers):
            raise DecodeError("its lengths and its offsets disagree")
        inside = documents and not firsts[0] and 0 <= firsts.min() <= firsts.max() <= count
        if not inside or (np.diff(firsts) < 0).any():
            raise DecodeError("its documents are out of order")
        self._firsts = np.append(firsts, count) if firsts[-1] < count else firsts.copy()
        self.offsets = starts[self._firsts]
        self.sizes = np.diff(self.offsets)

    def record(self, row: int) -> Mapping[str, Value]:
        if self.whole_rows is not None and row >= self.whole_rows:
            return {}
        shape = (int(self.sizes[row]) // self._dtype.itemsize,)
        array = StoredArray(self._source, int(self.offsets[row]), shape, self._dtype, False)
        features: dict[str, Callable[[], Value]] = {
            _FEATURE: lambda: array if array.nbytes > _LAZY_BYTES else array[:]
        }
        if self._modes is not None:
            own = slice(*self._firsts[row : row + 2])
            features |= {_MODES: self._modes[own].copy, _LENGTHS: self._lengths[own].copy}
        return LazyFeatures(features)

    def holdings(self) -> Iterator[Holding]:
        if len(sizes := self.sizes[: self.whole_rows]):
            most = int(sizes.max()) // self._dtype.itemsize
            yield Holding(_FEATURE, self._dtype, len(sizes), most)
            if self._modes is not None:
                most = int(np.diff(self._firsts[: len(sizes) + 1]).max())
                yield Holding(_MODES, self._modes.dtype, len(sizes), most)
                yield Holding(_LENGTHS, self._lengths.dtype, len(sizes), most)

    def write(self, picked: Sequence[tuple[Self, Integers]], out: BinaryIO) -> bytes:
        parts, counts = [np.empty(0, "<i4")], [np.empty(0, np.int64)]
        modes = bytearray()
        for one, rows in picked:
            if (one._modes is None) != (self._modes is None):
                raise UsageError("Only some of these files are multimodal. Write one at a time.")
            if one._dtype != self._dtype:
                raise UsageError("These files hold tokens of different types. Write one at a time.")
            counts.append(one._firsts[rows + 1] - one._firsts[rows])
            for run in np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1):
                first, stop = int(run[0]), int(run[-1]) + 1
                own = slice(one._firsts[first], one._firsts[stop])
                parts.append(one._lengths[own])
                modes += b"" if one._modes is None else one._modes[own].tobytes()
                end = int(one.offsets[stop])
                for start in range(int(one.offsets[first]), end, _LAZY_BYTES):
                    out.write(one._source.read(start, min(_LAZY_BYTES, end - start)))
        lengths, firsts = np.concatenate(parts), _bounds(np.concatenate(counts))
        pointers = _bounds(lengths)[:-1] * self._dtype.itemsize
        header = _HEADER.pack(MAGIC, 1, self._code, len(lengths), len(firsts))
        places = np.append(pointers, firsts).astype("<i8")
        return b"".join([header, lengths.tobytes(), places.tobytes(), modes])
