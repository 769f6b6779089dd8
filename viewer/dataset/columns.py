"""Columns by the general way: from decoded values. It is the oracle for a plugin's fast way."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import Any, TypeAlias

import numpy as np

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.values import Column, Integers, LazyColumns, NumpyArray, Steps, Value

Columns: TypeAlias = Mapping[str, Sequence[Column]]
Flat: TypeAlias = NumpyArray | list[bytes]


def type_name(column: Column) -> str:
    return "bytes" if column.byte_bounds is not None else _name_of(column.values.dtype)


@lru_cache(64)
def _name_of(dtype: np.dtype[Any]) -> str:
    """NumPy works it out in Python each time."""
    return dtype.name


def bounds_of(counts: Iterable[int] | Integers) -> Integers:
    sizes = counts if isinstance(counts, np.ndarray) else np.fromiter(counts, np.int64)
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def flatten(value: Value) -> Flat:
    """All of a value's items in order: native numbers, or bytes for strings and blobs."""
    if isinstance(value, list):
        return value
    if isinstance(value, Steps):
        return _joined([flatten(step) for step in value])
    items = np.asarray(value).reshape(-1)
    if items.dtype.kind == "U":
        return [text.encode(errors="surrogatepass") for text in items.tolist()]
    if items.dtype.kind in "SO":
        return list(items.tolist())
    if items.dtype.kind == "V":
        return [item.tobytes() for item in items]
    return items.astype(items.dtype.newbyteorder("="), copy=False)


def _joined(parts: list[Flat]) -> Flat:
    filled = [part for part in parts if len(part)] or parts[:1]
    if len({_flat_type(part) for part in filled}) > 1:
        raise DecodeError("its steps are of different types")
    if filled and isinstance(filled[0], np.ndarray):
        return np.concatenate(filled)
    return [item for part in filled for item in part]


def _flat_type(items: Flat) -> str:
    return "bytes" if isinstance(items, list) else items.dtype.name


def column_of(rows: Integers, bounds: Integers, items: Flat) -> Column:
    if isinstance(items, list):
        data = np.frombuffer(b"".join(items), np.uint8)
        return Column(rows, bounds, data, bounds_of(map(len, items)))
    return Column(rows, bounds, items)


def column_of_array(array: NumpyArray) -> Column:
    """A row for each item of the first axis. Further axes are its levels."""
    rows, inner = len(array), array.shape[1:]
    lists = accumulate(inner, mul, initial=rows)
    levels = (np.arange(count + 1) * length for count, length in zip(lists, inner, strict=False))
    column = column_of(np.arange(rows), np.arange(rows + 1) * prod(inner), flatten(array))
    return replace(column, levels=tuple(levels))


def items_of(column: Column) -> list[bytes]:
    """The values of a bytes column."""
    assert column.byte_bounds is not None
    data = column.values.tobytes()
    return [data[start:end] for start, end in pairwise(column.byte_bounds.tolist())]


def values_by_row(column: Column) -> Iterator[tuple[int, Flat]]:
    items = column.values if column.byte_bounds is None else items_of(column)
    spans = pairwise(column.bounds.tolist())
    return zip(column.rows.tolist(), (items[start:end] for start, end in spans), strict=True)


def levels_of(column: Column, depth: int) -> tuple[Integers, ...]:
    """At least so many levels: a shallower row becomes the one item of each outer list."""
    levels = column.levels or (column.bounds,)
    return (np.arange(len(column.rows) + 1),) * (depth - len(levels)) + levels if depth else ()


def join_columns(parts: Sequence[tuple[int, Column]]) -> Column:
    """Columns of one type end to end, each with the number that its row 0 takes."""
    columns = [column for _, column in parts]
    if len(parts) == 1 and not parts[0][0]:
        return columns[0]
    byte_bounds = [one.byte_bounds for one in columns if one.byte_bounds is not None]
    depth, valid = max(len(one.levels) for one in columns), None
    if any(one.valid is not None for one in columns):
        masks = [np.ones(c.bounds[-1], bool) if c.valid is None else c.valid for c in columns]
        valid = np.concatenate(masks)
    return Column(
        np.concatenate([column.rows + first for first, column in parts]),
        _joined_bounds([one.bounds for one in columns]),
        np.concatenate([one.values for one in columns]),
        _joined_bounds(byte_bounds) if byte_bounds else None,
        tuple(map(_joined_bounds, zip(*(levels_of(one, depth) for one in columns), strict=True))),
        valid,
    )


def merge_columns(columns: Sequence[Column]) -> Column:
    """Columns of one type that have no row in common, as one."""

    def taken(bounds: Integers, order: Integers) -> tuple[Integers, Integers]:
        """The bounds of some lists in a new order, and the old places of their items."""
        counts = np.diff(bounds)[order]
        new = bounds_of(counts)
        return new, np.repeat(bounds[order] - new[:-1], counts) + np.arange(new[-1])

    whole = join_columns([(0, one) for one in columns])
    order = lists = np.argsort(whole.rows)
    bounds, items = taken(whole.bounds, order)
    levels = []
    for level in whole.levels:
        level, lists = taken(level, lists)
        levels.append(level)
    sizes, places = (None, items) if whole.byte_bounds is None else taken(whole.byte_bounds, items)
    valid = None if whole.valid is None else whole.valid[items]
    return Column(whole.rows[order], bounds, whole.values[places], sizes, tuple(levels), valid)


def as_doubles(parts: Sequence[Column]) -> list[Column]:
    """With whole numbers among the fractional ones. No row may have both."""
    numbers = [one for one in parts if type_name(one) in ("int64", "float64")]
    if all(type_name(one) == "float64" for one in numbers):
        return list(parts)
    merged = merge_columns([replace(one, values=one.values.astype(float)) for one in numbers])
    return [merged, *(one for one in parts if type_name(one) not in ("int64", "float64"))]


def _joined_bounds(parts: Sequence[Integers]) -> Integers:
    firsts = accumulate((int(part[-1]) for part in parts), initial=0)
    shifted = (part[1:] + first for part, first in zip(parts, firsts, strict=False))
    return np.concatenate([np.zeros(1, np.int64), *shifted])


def slice_rows(column: Column, start: int, stop: int) -> Column:
    """Like `take_rows` for a range, without a copy of the values."""
    first, last = np.searchsorted(column.rows, [start, stop]).tolist()
    rows, bounds = column.rows[first:last] - start, column.bounds[first : last + 1]
    levels = []
    for level in column.levels:
        levels.append(level[first : last + 1] - level[first])
        first, last = level[first], level[last]
    items = slice(bounds[0], bounds[-1])
    valid = None if column.valid is None else column.valid[items]
    if column.byte_bounds is None:
        return Column(rows, bounds - bounds[0], column.values[items], None, tuple(levels), valid)
    ends = column.byte_bounds[bounds[0] : bounds[-1] + 1]
    values = column.values[ends[0] : ends[-1]]
    return Column(rows, bounds - bounds[0], values, ends - ends[0], tuple(levels), valid)


def take_rows(column: Column, rows: Integers) -> Column:
    """Only these ascending rows, numbered anew from 0."""
    kept, counts = np.isin(column.rows, rows), np.diff(column.bounds)
    places, bounds = np.searchsorted(rows, column.rows[kept]), bounds_of(counts[kept])
    items, levels = np.repeat(kept, counts), []
    for lengths in map(np.diff, column.levels):
        levels.append(bounds_of(lengths[kept]))
        kept = np.repeat(kept, lengths)
    valid = None if column.valid is None else column.valid[items]
    if column.byte_bounds is None:
        return Column(places, bounds, column.values[items], None, tuple(levels), valid)
    sizes = np.diff(column.byte_bounds)
    values = column.values[np.repeat(items, sizes)]
    return Column(places, bounds, values, bounds_of(sizes[items]), tuple(levels), valid)


def without_nulls(column: Column) -> Column:
    """The values that there are, in one flat list a row."""
    if column.valid is None:
        return column
    bounds = bounds_of(column.valid.astype(np.int64))[column.bounds]
    if column.byte_bounds is None:
        return Column(column.rows, bounds, column.values[column.valid])
    sizes = np.diff(column.byte_bounds)
    values = column.values[np.repeat(column.valid, sizes)]
    return Column(column.rows, bounds, values, bounds_of(sizes[column.valid]))


def columns_from_rows(rows: Iterable[tuple[int, Mapping[str, Value]]]) -> Columns:
    holders: dict[str, list[tuple[int, Mapping[str, Value]]]] = defaultdict(list)
    for row in rows:
        for name in row[1]:
            holders[name].append(row)

    def build(name: str) -> list[Column]:
        by_type: dict[str, dict[int, Flat]] = defaultdict(dict)
        size = 0
        for row, features in holders[name]:
            try:
                items = flatten(features[name])
            except DecodeError:
                continue
            by_type[_flat_type(items)][row] = items
            # A tensor of a few bytes may declare that one value fills a gigabyte.
            size += 0 if isinstance(items, list) else items.nbytes
            if size > MAX_RECORD_BYTES:
                raise UnsupportedError(
                    f"{name!r} expands to over {byte_size(MAX_RECORD_BYTES)} in one batch of "
                    "records, which is too much for a column."
                )
        return [
            column_of(
                np.fromiter(held, np.int64),
                bounds_of(map(len, held.values())),
                _joined(list(held.values())),
            )
            for held in by_type.values()
        ]

    return LazyColumns(holders, build)
