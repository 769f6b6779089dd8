"""Columns as Arrow arrays, and a pass as an Arrow stream."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import nanoarrow as na
import numpy as np
from nanoarrow.c_array_stream import CArrayStream
from nanoarrow.ipc import InputStream, StreamWriter
from numpy.typing import NDArray

from viewer.core.errors import ReadError, explain
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import (
    Flat,
    as_doubles,
    bounds_of,
    column_of,
    levels_of,
    type_name,
)
from viewer.dataset.dataset import ShardSet
from viewer.table.chunks import Chunk
from viewer.table.sql_columns import BYTES, TEXT, SqlColumn

Mask = NDArray[np.bool_]


def stored_as(kind: str) -> np.dtype[Any]:
    """The nearest type that both Arrow and DuckDB have."""
    dtype = np.dtype(kind)
    if dtype.kind in "Mm":
        unit = np.datetime_data(dtype)[0]
        if dtype.kind == "M" and unit in ("Y", "M", "W", "D"):
            return np.dtype("M8[D]")
        return np.dtype(f"{dtype.kind}8[{'ns' if unit in ('ns', 'ps', 'fs', 'as') else 'us'}]")
    if dtype.kind in "fc":
        return np.dtype("f4" if dtype.itemsize <= (4 if dtype.kind == "f" else 8) else "f8")
    return dtype


@lru_cache(64)
def _item_type(kind: str) -> Any:
    if kind in (TEXT, BYTES):
        return na.c_schema(na.large_string() if kind == TEXT else na.large_binary())
    dtype = stored_as(kind)
    if dtype.kind in "Mm":
        unit = np.datetime_data(dtype)[0]
        timed = na.timestamp if dtype.kind == "M" else na.duration
        return na.c_schema(na.date32() if unit == "D" else timed(unit))
    return na.c_schema(getattr(na, "bool_" if dtype.kind == "b" else dtype.name)())


@lru_cache(256)
def _column_type(types: tuple[str, ...], depth: int) -> Any:
    if len(types) > 1:
        return na.c_schema(na.struct({kind: _column_type((kind,), depth) for kind in types}))
    if not depth:
        return _item_type(types[0])
    return na.c_schema(na.large_list(_column_type(types, depth - 1)))


def _bits(mask: Mask | None) -> NumpyArray | None:
    return None if mask is None or mask.all() else np.packbits(mask, bitorder="little")


def _spread(values: NumpyArray, rows: Integers, count: int) -> NumpyArray:
    if len(rows) == count:
        return values
    spread = np.zeros(count, values.dtype)
    spread[rows] = values
    return spread


def _offsets(bounds: Integers, rows: Integers, count: int) -> Integers:
    return bounds if len(rows) == count else bounds_of(_spread(np.diff(bounds), rows, count))


def _items(kind: str, column: Column, rows: Integers | None = None, count: int = 0) -> Any:
    """A column's values as they are, or spread over some of `count` rows with NULL between."""
    valid = column.valid
    if rows is not None:
        valid = _spread(np.ones(len(rows), bool) if valid is None else valid, rows, count)
    if column.byte_bounds is not None:
        bounds = column.byte_bounds if rows is None else _offsets(column.byte_bounds, rows, count)
        buffers = [_bits(valid), bounds, column.values]
        return na.c_array_from_buffers(_item_type(kind), len(bounds) - 1, buffers)
    values = column.values if rows is None else _spread(column.values, rows, count)
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1).reshape(-1)
        valid = None if valid is None else np.repeat(valid, 2)
    with np.errstate(all="ignore"):
        values = np.ascontiguousarray(values, stored_as(kind))
    length = len(values)
    if values.dtype.kind in "Mm":
        valid = ~np.isnat(values) & (True if valid is None else valid)
        values = values.view(np.int64).astype(np.int32 if values.dtype == "M8[D]" else np.int64)
    elif values.dtype.kind == "b":
        values = np.packbits(values, bitorder="little")
    return na.c_array_from_buffers(_item_type(kind), length, [_bits(valid), values])


def _array(types: tuple[str, ...], depth: int, parts: Sequence[Column], count: int) -> Any:
    if "float64" in types and "int64" not in types:
        parts = as_doubles(parts)
    if not depth and len(types) == len(parts) == 1 and parts[0].bounds[-1] == count > 0:
        return _items(types[0], parts[0])  # one value in every row, as is usual
    present = np.zeros(count, bool)
    for part in parts:
        present[part.rows if depth else part.rows[np.diff(part.bounds) > 0]] = True
    own = {kind: [one for one in parts if _is_of(one, kind)] for kind in types}
    if len(types) > 1:
        fields = [_array((kind,), depth, own[kind], count) for kind in types]
        schema = _column_type(types, depth)
        return na.c_array_from_buffers(schema, count, [_bits(present)], children=fields)
    kind, none = types[0], np.empty(0, np.int64)
    empty: Flat = [] if kind in (TEXT, BYTES) else np.empty(0, kind)
    column = own[kind][0] if own[kind] else column_of(none, bounds_of(none), empty)
    if not depth:
        return _items(kind, column, column.rows[np.diff(column.bounds) > 0], count)
    array, (outer, *inner) = _items(kind, column), levels_of(column, depth)
    for level, bounds in enumerate(reversed([_offsets(outer, column.rows, count), *inner]), 1):
        offsets = bounds * 2 if level == 1 and "complex" in kind else bounds
        buffers = [_bits(present) if level == depth else None, offsets]
        schema = _column_type(types, level)
        array = na.c_array_from_buffers(schema, len(bounds) - 1, buffers, children=[array])
    return array


def _is_of(column: Column, kind: str) -> bool:
    return type_name(column) == (BYTES if kind == TEXT else kind)


class ArrowTable:
    """Offers the Arrow stream interface. Each request starts a fresh, lazy pass of `chunks`.

    Arrow carries only the text of an error, so `failure` keeps what a pass raised.
    """

    def __init__(
        self,
        dataset: ShardSet,
        columns: Sequence[SqlColumn],
        chunks: Callable[[], Iterable[Chunk]] = tuple,
    ) -> None:
        self._dataset, self._columns, self._chunks = dataset, columns, chunks
        types = {one.name: _column_type(one.types, one.depth) for one in columns}
        self._schema = na.c_schema(na.struct(types, nullable=False))
        self.failure: BaseException | None = None

    def batch(self, chunk: Chunk) -> Any:
        arrays = [
            _array(one.types, one.depth, self._parts(chunk, one), len(chunk))
            for one in self._columns
        ]
        return na.c_array_from_buffers(self._schema, len(chunk), [None], children=arrays)

    def _parts(self, chunk: Chunk, column: SqlColumn) -> Sequence[Column]:
        if column.feature is None:
            return [chunk.extra(self._dataset, column.name)] if len(chunk) else []
        return chunk.features.get(column.feature, [])

    def _messages(self) -> Iterator[io.BytesIO]:
        """nanoarrow streams from a file-like object, but not from a generator."""
        sink = io.BytesIO()
        writer = StreamWriter.from_writable(sink)

        def written(batches: list[Any]) -> io.BytesIO:
            sink.seek(0)
            writer.write_stream(CArrayStream.from_c_arrays(batches, self._schema))
            sink.truncate()
            sink.seek(0)
            return sink

        try:
            yield written([])
            for chunk in self._chunks():
                for piece in chunk.pieces(len(self._columns)):
                    yield written([self.batch(piece)])
        except GeneratorExit:
            raise
        except BaseException as error:
            self.failure = error
            raise ReadError(explain(error)) from error
        finally:
            writer.release()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return InputStream.from_readable(_Reader(self._messages())).__arrow_c_stream__()


class OneBatch:
    """A table of one chunk, which needs no copy through a stream."""

    def __init__(self, batch: Any) -> None:
        self._batch = batch

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return na.c_array_stream(self._batch).__arrow_c_stream__()


class _Reader:
    def __init__(self, messages: Iterator[io.BytesIO]) -> None:
        self._messages, self._current = messages, io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        """No read spans two messages."""
        count = self._current.readinto(buffer)
        if not count and len(memoryview(buffer)):
            self._current = next(self._messages, io.BytesIO())
            count = self._current.readinto(buffer)
        return count
