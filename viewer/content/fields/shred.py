"""Documents as columns: one for each path, with a level for each list on the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from viewer.content.fields.documents import key_text, spelled_out
from viewer.content.fields.selection import Named
from viewer.core.cancel import check_cancelled
from viewer.core.limits import MAX_NESTING
from viewer.core.nesting import flat_bounds
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import Flat, bounds_of, column_of, take_rows

_NULL = type(None)
_NOTHING: dict[Any, Any] = {}
_INT64 = range(-(1 << 63), 1 << 63)
_KINDS: dict[type, str] = {bool: "bool", int: "int64", float: "float64"}


@dataclass(frozen=True, slots=True)
class _Node:
    """The values at one path, None where there is none. `having` marks rows that have the path."""

    rows: Integers
    items: list[Any]
    levels: tuple[Integers, ...] = ()
    having: NumpyArray | None = None
    depth: int = 0

    def rows_with(self, marked: NumpyArray) -> NumpyArray:
        """Which rows hold any of the marked items."""
        return np.diff(bounds_of(marked)[flat_bounds(self.levels)]) > 0 if self.levels else marked


def shred(
    holder: str, rows: Integers, documents: list[Any], wanted: Named
) -> Iterator[tuple[str, Column]]:
    """A document for each of `rows`. A path comes once for each type that it has."""
    node, kinds = _unlisted(_Node(rows, documents))
    return _children(holder, node, kinds, wanted)


def _present(items: list[Any]) -> NumpyArray:
    return np.array([one is not None for one in items], bool)


def _unlisted(node: _Node) -> tuple[_Node, set[type]]:
    """Beside lists, a lone value is a list of one, and a null an empty one."""
    while list in (kinds := set(map(type, node.items))) and len(node.levels) < MAX_NESTING:
        lists = node.items
        if len(kinds) > 1:
            lists = [one if type(one) is list else [] if one is None else [one] for one in lists]
        levels = (*node.levels, bounds_of(map(len, lists)))
        items = list(chain.from_iterable(lists))
        node = replace(node, items=items, levels=levels)
    return node, kinds


def _children(
    path: str, node: _Node, kinds: set[type], wanted: Named
) -> Iterator[tuple[str, Column]]:
    if dict not in kinds or node.depth >= MAX_NESTING:
        return
    aligned = objects = node.items
    if len(kinds) > 1:
        aligned = [one if type(one) is dict else _NOTHING for one in objects]
        objects = [one for one in objects if type(one) is dict]
    for key in wanted.keys(path, objects):
        name = f"{path}/{key_text(key)}"
        given = wanted.gives(name)
        if given or wanted.enters(name):
            check_cancelled()
            items = list(map(dict.get, aligned, repeat(key)))
            having = node.rows_with(_present(items)) if None in items else None
            if having is None and node.levels:
                having = np.diff(flat_bounds(node.levels)) > 0
            child, held = _unlisted(_Node(node.rows, items, node.levels, having, node.depth + 1))
            yield from _children(name, child, held, wanted)
            if dict in held and not wanted.spells_out(name):
                scalars = [None if type(one) is dict else one for one in child.items]
                child = replace(child, items=scalars, having=child.rows_with(_present(scalars)))
                held -= {dict}
            elif not given and wanted.enters(name) and str in held:
                given = True  # its text may be a document in turn
            if given:
                yield from ((name, column) for column in _columns(child, held - {_NULL}))


def _kind_of(item: object, fractional: bool) -> str | None:
    if type(item) is int and item not in _INT64:
        return "uint64" if 0 < item < 1 << 64 else "bytes"
    if item is None:
        return None
    return "float64" if fractional and type(item) is int else _KINDS.get(type(item), "bytes")


def _as_bytes(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode(errors="backslashreplace")
    item = getattr(item, "data", item)  # of a msgpack extension
    return item if isinstance(item, bytes) else spelled_out(item).strip(b'"')


def _flat(items: list[Any], kind: str) -> Flat:
    return list(map(_as_bytes, items)) if kind == "bytes" else np.array(items, kind)


def _columns(node: _Node, kinds: set[type]) -> Iterator[Column]:
    items, having = (
        node.items,
        np.ones(len(node.rows), bool) if node.having is None else node.having,
    )
    if None not in items and (values := _alike(items, kinds)) is not None:
        if having.any():
            yield _column(node, values, None, having)
        return
    of_item = list(map(_kind_of, items, repeat(float in kinds)))
    bare = having & ~node.rows_with(_present(items))  # lists without a value
    for kind in sorted(set(filter(None, of_item))) or ["bytes"]:
        valid = np.array([one == kind for one in of_item], bool)
        filler = b"" if kind == "bytes" else 0
        own = [one if kept else filler for one, kept in zip(items, valid.tolist(), strict=True)]
        if (holding := node.rows_with(valid) | bare).any():
            yield _column(node, _flat(own, kind), valid, holding)
        bare = np.zeros_like(bare)


def _alike(items: list[Any], kinds: set[type]) -> Flat | None:
    """The quick way, for values of one type."""
    try:
        if kinds == {str}:
            return list(map(str.encode, items))
        if kinds in ({int}, {bool}):
            return np.array(items, _KINDS[min(kinds, key=id)])
        if kinds == {float} or (kinds == {int, float} and max(map(abs, items)) < _INT64.stop):
            return np.array(items, np.float64)
    except (OverflowError, UnicodeError):
        pass
    return None


def _column(node: _Node, values: Flat, valid: NumpyArray | None, holding: NumpyArray) -> Column:
    count = len(node.rows)
    bounds = flat_bounds(node.levels) if node.levels else np.arange(count + 1)
    column = replace(column_of(np.arange(count), bounds, values), levels=node.levels, valid=valid)
    kept = np.flatnonzero(holding)
    if len(kept) < count:
        column = take_rows(column, kept)
    whole = column.valid is None or column.valid.all()
    return replace(column, rows=node.rows[kept], valid=None if whole else column.valid)
