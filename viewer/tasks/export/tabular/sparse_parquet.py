"""A Parquet writer for which a run of empty cells costs no more than one cell.

It uses the least of the format: one gzip page a column and row group, plain values, and levels as
runs. The numbers are those of parquet.thrift. Every field is optional, as DuckDB writes them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UnsupportedError
from viewer.core.limits import MIB
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.columns import bounds_of
from viewer.table.arrow import stored_as
from viewer.table.sql_columns import BYTES, TEXT, SqlColumn

_GROUP_BYTES = 128 * MIB
_CELL_BYTES = 200  # what Python takes to hold one
_MAGIC = b"PAR1"
_BOOLEAN, _INT32, _INT64, _FLOAT, _DOUBLE, _BYTE_ARRAY = 0, 1, 2, 4, 5, 6
_UTF8, _LIST, _DATE, _UINT_8, _INT_8 = 0, 3, 6, 11, 15
_OPTIONAL, _REPEATED = 1, 2
_PLAIN, _RLE, _GZIP, _DATA_PAGE = 0, 3, 2, 0
_RUN = re.compile(rb"(.)\1*+", re.DOTALL)

# A cell's share of a page: how many levels, repetition levels, definition levels, and values.
Piece = tuple[int, bytes, bytes, bytes]
Struct = dict[int, Any]


class _Long(int):
    """Thrift's i64. Any other int is an i32."""


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _thrift(value: Any) -> tuple[int, bytes]:
    """Its type and its bytes in the compact protocol. A dict is a struct, by field number."""
    if isinstance(value, bool):
        return 2 - value, b""
    if isinstance(value, int):
        return 5 + isinstance(value, _Long), _varint(2 * value)
    if isinstance(value, str):
        return 8, _varint(len(text := value.encode())) + text
    if isinstance(value, tuple):  # encoded already
        return value
    if isinstance(value, list):
        items = list(map(_thrift, value))
        head = bytes([min(len(items), 15) << 4 | (items[0][0] if items else 12)])
        head += _varint(len(items)) if len(items) >= 15 else b""
        return 9, b"".join([head, *(body for _, body in items)])
    fields, last = [], 0
    for number in sorted(value):
        kind, body = _thrift(value[number])
        fields += [bytes([number - last << 4 | kind]), body]
        last = number
    return 12, b"".join([*fields, b"\0"])


@lru_cache(64)
def _leaf_type(kind: str) -> Struct:
    """The fields of a SchemaElement that give its type."""
    if kind in (TEXT, BYTES):
        return {1: _BYTE_ARRAY, 6: _UTF8} if kind == TEXT else {1: _BYTE_ARRAY}
    dtype = stored_as(kind)
    if dtype.kind == "M":
        if (unit := np.datetime_data(dtype)[0]) == "D":
            return {1: _INT32, 6: _DATE}
        return {1: _INT64, 10: {8: {1: False, 2: {2 if unit == "us" else 3: {}}}}}
    if dtype.kind in "iu":
        converted = (_INT_8 if dtype.kind == "i" else _UINT_8) + dtype.itemsize.bit_length() - 1
        return {1: _INT64 if dtype.itemsize == 8 else _INT32, 6: converted}
    return {1: {"bool": _BOOLEAN, "float32": _FLOAT, "float64": _DOUBLE}[dtype.name]}


def _elements(name: str, types: tuple[str, ...], depth: int) -> Iterator[Struct]:
    field = {3: _OPTIONAL, 4: name}
    if len(types) > 1:
        yield field | {5: len(types)}
        for kind in types:
            yield from _elements(kind, (kind,), depth)
    elif depth:
        yield from (field | {5: 1, 6: _LIST}, {3: _REPEATED, 4: "list", 5: 1})
        yield from _elements("element", types, depth - 1)
    else:
        yield field | _leaf_type(types[0])


def _bits(buffer: Any) -> NumpyArray:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")


def _present(array: Any, places: Integers) -> Integers:
    """Places in an Arrow array, with -1 where it has NULL."""
    if not array.buffer(0).size_bytes:
        return places
    return np.where(_bits(array.buffer(0))[places], places, -1)


def _plain(array: Any, kind: str, places: Integers) -> tuple[bytes, Integers]:
    """Some values end to end, and their bounds. A boolean takes a byte until its page is made."""
    if kind in (TEXT, BYTES):
        offsets, data = np.frombuffer(array.buffer(1), np.int64), bytes(array.buffer(2))
        starts, sizes = offsets[places], np.diff(offsets)[places]
        pairs = zip(starts.tolist(), sizes.tolist(), strict=True)
        plain = b"".join(size.to_bytes(4, "little") + data[at : at + size] for at, size in pairs)
        return plain, bounds_of(sizes + 4)
    dtype = stored_as(kind)
    if dtype.kind == "b":
        values = _bits(array.buffer(1))[places]
    else:
        values = np.frombuffer(array.buffer(1), np.int32 if dtype == "M8[D]" else dtype)[places]
        values = values.astype(np.int32) if values.itemsize < 4 else values
    return values.tobytes(), np.arange(len(places) + 1) * values.itemsize


def _runs(levels: bytes) -> bytes:
    return b"".join(_run(run.end() - run.start(), run[1]) for run in _RUN.finditer(levels))


@lru_cache(1 << 12)
def _run(count: int, level: bytes = b"\0") -> bytes:
    return _varint(2 * count) + level if count else b""


def _pieces(array: Any, kind: str, depth: int, places: Integers, mixed: bool) -> list[Piece]:
    repeats, defined = np.zeros(len(places), np.uint8), ((places >= 0) & mixed).astype(np.uint8)
    for level in range(1, depth + 1):
        places, offsets = _present(array, places), np.frombuffer(array.buffer(1), np.int64)
        lengths = np.where(places >= 0, np.append(np.diff(offsets), 0)[places], 0)
        counts = np.maximum(lengths, 1)  # an empty or missing list keeps one entry
        within = np.arange(counts.sum()) - np.repeat(bounds_of(counts)[:-1], counts)
        defined = np.repeat(defined + (places >= 0) + (lengths > 0), counts)
        repeats = np.where(within, level, np.repeat(repeats, counts))
        places = np.repeat(np.where(lengths, offsets[places], -1), counts) + within
        array = array.child(0)
    held = (places := _present(array, places)) >= 0
    plain, ends = _plain(array, kind, places[held])
    bounds = np.append(np.flatnonzero(repeats == 0), len(places))
    spans = pairwise(ends[bounds_of(held.astype(np.int64))[bounds]].tolist())
    repeat, define, runs = repeats.tobytes(), (defined + held).tobytes(), lru_cache(256)(_runs)
    return [
        (stop - start, runs(repeat[start:stop]), runs(define[start:stop]), plain[first:last])
        for (start, stop), (first, last) in zip(pairwise(bounds.tolist()), spans, strict=True)
    ]


def encoded_cells(column: SqlColumn, array: Any) -> list[tuple[Piece, ...]]:
    """Each cell of an Arrow array, as a piece for each of the column's types."""
    view = array.view()
    places = _present(view, np.arange(view.length))
    fields = view.children if column.mixed else [view]
    leaves = (
        _pieces(field, kind, column.depth, places, column.mixed)
        for field, kind in zip(fields, column.types, strict=True)
    )
    return list(zip(*leaves, strict=True))


class _Leaf(NamedTuple):
    path: list[str]
    physical: int
    listed: bool


def _page(leaf: _Leaf, pieces: list[tuple[int, Piece]], rows: int) -> tuple[int, bytes]:
    """How many levels it has, and its bytes."""
    repeats, defined, count, due = [], [], rows, 0
    for row, (levels, repeat, define, _) in [*pieces, (rows, (1, b"", b"", b""))]:
        repeats += [gap := _run(row - due), repeat]
        defined += [gap, define]
        count, due = count + levels - 1, row + 1
    values = b"".join(piece[3] for _, piece in pieces)
    if leaf.physical == _BOOLEAN:
        values = np.packbits(np.frombuffer(values, np.uint8), bitorder="little").tobytes()
    runs = map(b"".join, [repeats, defined] if leaf.listed else [defined])
    return count, b"".join([*(len(one).to_bytes(4, "little") + one for one in runs), values])


class SparseParquet:
    def __init__(self, out: BinaryIO, columns: Sequence[SqlColumn]) -> None:
        self._out, self._columns, self._size = out, columns, 0
        self._groups: list[Struct] = []

    def write(self, records: Iterable[list[tuple[int, tuple[Piece, ...]]]]) -> None:
        """A record is its filled cells, each with the place of its column."""
        self._put(_MAGIC)
        held: dict[int, list[tuple[int, tuple[Piece, ...]]]] = {}
        rows = size = 0
        for record in records:
            for place, cell in record:
                held.setdefault(place, []).append((rows, cell))
                size += sum(_CELL_BYTES + len(piece[3]) for piece in cell)
            rows += 1
            if size >= _GROUP_BYTES:
                self._put_group(held, rows)
                held, rows, size = {}, 0, 0
        if rows:
            self._put_group(held, rows)
        schema = [{4: "schema", 5: len(self._columns)}]
        for one in self._columns:
            schema += _elements(one.name, one.types, one.depth)
        total = _Long(sum(group[3] for group in self._groups))
        footer = _thrift({1: 1, 2: schema, 3: total, 4: self._groups, 6: "Recordscope"})[1]
        self._put(footer + len(footer).to_bytes(4, "little") + _MAGIC)

    def _put(self, data: bytes) -> None:
        self._out.write(data)
        self._size += len(data)

    def _put_group(self, held: dict[int, list[tuple[int, tuple[Piece, ...]]]], rows: int) -> None:
        chunks, total = [], 0
        for place, column in enumerate(self._columns):
            check_cancelled()
            for number, kind in enumerate(column.types):
                path = [column.name, *[kind] * column.mixed, *["list", "element"] * column.depth]
                leaf = _Leaf(path, _leaf_type(kind)[1], column.depth > 0)
                pieces = [(row, cell[number]) for row, cell in held.get(place, ())]
                about = self._put_page(leaf, *_page(leaf, pieces, rows))
                chunks.append(_thrift({2: _Long(0), 3: about}))
                total += about[6]
        self._groups.append({1: _thrift(chunks), 2: _Long(total), 3: _Long(rows)})

    def _put_page(self, leaf: _Leaf, count: int, page: bytes) -> Struct:
        """Gives the ColumnMetaData."""
        packed, start = zlib_ng.compress(page, 2, 31), self._size
        if max(len(page), len(packed), count) >= 1 << 31:
            raise UnsupportedError(f"A value of {leaf.path[0]} is too large for Parquet.")
        kinds = {1: count, 2: _PLAIN, 3: _RLE, 4: _RLE}
        header = _thrift({1: _DATA_PAGE, 2: len(page), 3: len(packed), 5: kinds})[1]
        self._put(header + packed)
        sizes = {5: count, 6: len(header) + len(page), 7: self._size - start, 9: start}
        about = {1: leaf.physical, 2: [_PLAIN, _RLE], 3: leaf.path, 4: _GZIP}
        return about | {number: _Long(size) for number, size in sizes.items()}
