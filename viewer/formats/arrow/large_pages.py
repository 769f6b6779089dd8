"""Reads single values out of huge Parquet pages, which pyarrow would hold whole several times.

pyarrow puts 1,024 values in a page however large they are, so a page of pictures may have a
gigabyte. Whatever is unusual here raises DecodeError, and is then left to pyarrow.
"""

import zlib
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.limits import KIB, MIB
from viewer.core.plugins.table_contract import RowGroup
from viewer.core.source import ByteSource, SliceSource, read_window
from viewer.core.values import Integers
from viewer.formats.arrow.page_header import run_numbers, struct_at
from viewer.formats.arrow.unpacking import BufferCursor, PackedBuffer, SnappyPieces

_LARGE_PAGE_BYTES = 16 * MIB
_LARGE_VALUE_BYTES = 4 * KIB  # smaller ones are too many to visit one by one
_HEADER_BYTES = 16 * KIB
_MOST_STEPS_BACK = 16  # in a dictionary that must be unpacked anew for each
_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "ZSTD": "zstd", "GZIP": "gzip"}
_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_DETAILS = {_DATA: 5, _DICTIONARY: 7, _DATA_V2: 8}  # the field of the header that has them
_REQUIRED = {_DATA: 4, _DICTIONARY: 2, _DATA_V2: 6}  # how many numbers those start with
_PLAIN, _INDEXED = 0, (2, 8)
_RUNS = 3  # the usual encoding of the levels, which tell values from nulls


class ChecksumMismatch(DecodeError):
    """The one fault that needs no second opinion."""


@dataclass(frozen=True, slots=True)
class _Header:
    kind: int
    body: PackedBuffer
    checksum: int | None
    count: int
    encoding: int
    levels: int | None  # the size of those that lie unpacked before the body, in version 2


def _header_at(source: ByteSource, start: int, codec: str | None) -> _Header:
    fields, length = struct_at(source.read(start, _HEADER_BYTES))
    try:
        kind, start = fields[1], start + length
        own, levels = fields[_DETAILS[kind]], None
        if kind == _DATA_V2:
            levels, codec = own[5] + own[6], codec if own.get(7, True) else None
        body = PackedBuffer(
            start + (levels or 0), start + fields[3], fields[2] - (levels or 0), codec
        )
        checksum = fields[4] & 0xFFFFFFFF if 4 in fields else None
        header = _Header(kind, body, checksum, own[1], own[4 if kind == _DATA_V2 else 2], levels)
        usual = all(type(own[one]) is int for one in range(1, _REQUIRED[kind] + 1))
        usual &= kind != _DATA or own[3] == _RUNS
        if usual and start <= body.start <= body.end <= source.size and header.count > 0:
            return header
    except (KeyError, TypeError):
        pass
    raise DecodeError("a page has an unknown header")


class _DataPage:
    """Its values each follow their length, from `starts[0]` on."""

    def __init__(self, source: ByteSource, body: PackedBuffer) -> None:
        self._source, self.body, self.starts = source, body, [0]
        self._stored = SliceSource(source, body.start, body.end - body.start)
        self._snappy = SnappyPieces(self._stored, body.size) if body.codec == "snappy" else None
        self._cursor: BufferCursor | None = None

    @property
    def seeks(self) -> bool:
        return self.body.codec in (None, "snappy")

    def read(self, offset: int, length: int) -> bytearray:
        if not 0 <= length <= (self.body.size if self.body.codec else self._stored.size) - offset:
            raise DecodeError("a value lies outside its page")
        data = bytearray()
        while len(data) < length:  # in pieces, so that a wrong length allocates nothing
            piece = bytearray(min(length - len(data), MIB))
            self._reader(offset + len(data)).readinto(offset + len(data), memoryview(piece))
            data += piece
        return data

    def _reader(self, offset: int) -> ByteSource | SnappyPieces | BufferCursor:
        if self.seeks:
            return self._snappy or self._stored
        if self._cursor is None or self._cursor.start > offset:
            self._cursor = BufferCursor(self._source, self.body)
        return self._cursor

    def after(self, start: int) -> int:
        return start + 4 + int.from_bytes(self.read(start, 4), "little")

    def value(self, number: int) -> bytearray:
        while len(self.starts) <= number + 1:
            self.starts.append(self.after(self.starts[-1]))
        start, end = self.starts[number : number + 2]
        return self.read(start + 4, end - start - 4)


class LargePages:
    """A row group's column of large texts or blobs, outside any list. One thread at a time."""

    nbytes = 16 * MIB  # a guess at the most that it holds

    def __init__(self, source: ByteSource, chunk: Any, depth: int, verify: bool) -> None:
        self._source, self._depth, self._verify = source, depth, verify
        self._codec, self._rows = _CODECS[chunk.compression], chunk.num_values
        self._next = _start_of(chunk)
        self._end = self._next + chunk.total_compressed_size
        self._headers: list[_Header] = []
        self._firsts, self._sound = [0], set[_Header]()
        self._dictionary: tuple[_DataPage, int] | None = None
        self._latest: tuple[_Header, _DataPage, Integers] | None = None

    @staticmethod
    def fit_in(group: RowGroup) -> bool:
        return group.nbytes > _LARGE_PAGE_BYTES

    @staticmethod
    def suit(source: ByteSource, chunk: Any, column: Any) -> bool:
        return bool(
            chunk.physical_type == "BYTE_ARRAY"
            and chunk.total_uncompressed_size > _LARGE_PAGE_BYTES
            and chunk.total_uncompressed_size > _LARGE_VALUE_BYTES * chunk.num_values
            and chunk.compression in _CODECS
            and column.logical_type.type in ("NONE", "STRING")
            and not column.max_repetition_level
            and 0 < _start_of(chunk) < source.size
            and _header_at(source, _start_of(chunk), None).body.size > _LARGE_PAGE_BYTES
        )

    def take(self, rows: range) -> Any:
        """Built from buffers, since `pa.array` would import pandas."""
        values = [self.value(row) for row in rows]
        valid = np.packbits([one is not None for one in values], bitorder="little")
        ends = np.cumsum([0, *(len(one or b"") for one in values)], dtype=np.int64)
        buffers = map(pa.py_buffer, (valid, ends, b"".join(filter(None, values))))
        return pa.Array.from_buffers(pa.large_binary(), len(values), list(buffers))

    def verify(self) -> bool:
        for row in range(self._rows):
            self.value(row)
        return True

    def value(self, row: int) -> bytearray | None:
        check_cancelled()
        while self._firsts[-1] <= row:
            self._list_next()
        place = bisect_right(self._firsts, row) - 1
        if self._latest is None or self._latest[0] is not self._headers[place]:
            self._latest = self._headers[place], *self._numbered(self._headers[place])
        _, page, numbers = self._latest
        number = int(numbers[row - self._firsts[place]])
        return None if number < 0 else page.value(number)

    def _list_next(self) -> None:
        header = _header_at(self._source, self._next, self._codec)
        if header.body.end > self._end or self._firsts[-1] + header.count > self._rows:
            raise DecodeError("a page lies outside its column")
        if header.kind != _DICTIONARY:
            self._headers.append(header)
            self._firsts.append(self._firsts[-1] + header.count)
        elif self._dictionary or self._headers or header.encoding not in (_PLAIN, _INDEXED[0]):
            raise DecodeError("a dictionary is out of place")
        else:
            self._dictionary = self._opened(header), header.count
        self._next = header.body.end

    def _opened(self, header: _Header) -> _DataPage:
        if self._verify and header.checksum is not None and header not in self._sound:
            checksum, end = 0, header.body.end
            for start in range(header.body.start - (header.levels or 0), end, MIB):
                check_cancelled()
                piece = read_window(self._source, start, min(MIB, end - start))
                checksum = zlib.crc32(piece, checksum)
            if checksum != header.checksum:
                raise ChecksumMismatch("a page fails its CRC checksum")
            self._sound.add(header)
        return _DataPage(self._source, header.body)

    def _numbered(self, header: _Header) -> tuple[_DataPage, Integers]:
        """The page that has a data page's values, and the number in it of each row's, or -1."""
        page, present = self._opened(header), np.ones(header.count, bool)
        if self._depth:
            if header.levels is None:
                page.starts = [page.after(0)]
                levels = bytes(page.read(4, page.starts[0] - 4))
            else:
                levels = self._source.read(header.body.start - header.levels, header.levels)
            present = run_numbers(levels, self._depth.bit_length(), header.count) == self._depth
        numbers, count = np.full(header.count, -1, np.int64), int(present.sum())
        if header.encoding == _PLAIN or not count:
            numbers[present] = np.arange(count)
            return page, numbers
        if header.encoding not in _INDEXED or self._dictionary is None:
            raise DecodeError("a page has an unusual encoding")
        data = bytes(page.read(page.starts[0], max(header.body.size - page.starts[0], 1)))
        numbers[present] = indices = run_numbers(data[1:], data[0], count)
        page, size = self._dictionary
        steps_back = 0 if page.seeks else (np.diff(indices) < 0).sum()
        if indices.max() >= size or steps_back > _MOST_STEPS_BACK:
            raise DecodeError("a dictionary is not read in order")
        return page, numbers


def _start_of(chunk: Any) -> int:
    dictionary = chunk.has_dictionary_page and chunk.dictionary_page_offset
    return int(dictionary or chunk.data_page_offset)
