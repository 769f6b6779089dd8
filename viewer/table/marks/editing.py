"""Turns the JSON of an edit into a value of its feature's type, and applies it to records."""

import base64
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.limits import ROW_BITS
from viewer.core.values import Integers, NumpyArray, Steps, Value
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Choice, first_number, picks
from viewer.dataset.rows import ListedRows
from viewer.dataset.tables.base import Block
from viewer.table.marks.declared import hold_to_declared
from viewer.table.marks.mark import Change, json_text
from viewer.workers.events import Report

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_STEPS = "it is a sequence of steps, and only a context can be edited"
_LOOKED_AT = 1000  # records, for the type of a feature that the edited ones lack


def json_of(value: Any) -> str:
    """Of numbers, texts, bytes, arrays and lists of them."""

    def plain(item: Any) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return plain(item.tolist())
        if isinstance(item, list | tuple):
            return list(map(plain, item))
        if isinstance(item, bytes):
            try:
                return item.decode()
            except UnicodeDecodeError:
                return {"base64": base64.b64encode(item).decode()}
        if isinstance(item, int | float | str):
            return item
        raise UsageError(f"A feature cannot be set to a {type(item).__name__}.")

    return json_text(plain(value))


def edited_block(dataset: ShardSet, block: Block, edits: Mapping[int, Mapping[str, str]]) -> Block:
    """`edits` give, for rows of the block, the JSON of features. Raises UsageError."""
    container = dataset.shards[block.shard].table.container
    values: dict[int, dict[str, Value]] = {}
    for row, own in edits.items():
        check_cancelled()
        record, values[row] = block.record(row), {}
        for name, text in own.items():
            try:
                values[row][name] = _value_for(record, name, json.loads(text))
            except (ValueError, UnsupportedError) as error:
                number = first_number(dataset, block.shard) + block.first_row + row
                raise UsageError(f"{name} of record {number} cannot be set: {error}.") from None
    try:
        return block.edited(values, container)
    except (DecodeError, UnsupportedError) as error:
        raise UsageError(f"That cannot be set: {error}.") from None


def checked_change(dataset: ShardSet, keys: Integers, change: Change, report: Report) -> Change:
    """Try the edits on every record. Their JSON comes back in a form that tells its type."""
    edits = {name: text for name, text in change.edits if text is not None}
    if not edits or not len(keys):
        return change
    edits = {name: _typed_json(dataset, keys, name, text) for name, text in edits.items()}
    hold_to_declared(dataset, np.unique(keys >> ROW_BITS).tolist(), edits)
    for block, rows in picks(dataset, Choice(ListedRows(keys)), report):
        edited_block(dataset, block, dict.fromkeys(rows.tolist(), edits))
    return replace(change, edits=tuple((dict(change.edits) | edits).items()))


def _typed_json(dataset: ShardSet, keys: Integers, name: str, text: str) -> str:
    """A record that lacks the feature gets it in the type that others have."""
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        raise UsageError(
            f'The value for {name} is not JSON. Write a number as 3, a text as "cat" with its '
            "quotes, and a list as [1, 2]."
        ) from None
    seen: dict[str, None] = {}
    for record in _examples(dataset, keys):
        seen.update(dict.fromkeys(record))
        for like in record.readable([name])[0].values():
            if record.payload is None:
                return json_text(given)
            if isinstance(like, Steps):
                raise UsageError(f"{name} cannot be set: {_STEPS}.")
            if isinstance(like, list) and not like:
                continue  # which tells no type
            try:
                value = _flat(given, like)
            except ValueError as error:
                raise UsageError(f"{name} cannot be set: {error}.") from None
            if isinstance(value, list):
                return json_text(given)
            numbers = list(map(float if value.dtype.kind == "f" else int, _leaves(given)))
            return json_text(numbers if isinstance(given, list) else numbers[0])
    if name in seen:
        return json_text(given)
    near = get_close_matches(name, seen, 1)
    advice = f" Did you mean {near[0]!r}?" if near else ""
    raise UsageError(f"There is no feature called {name!r} to set.{advice}")


def _examples(dataset: ShardSet, keys: Integers) -> Iterator[StoredRecord]:
    for block, rows in picks(dataset, Choice(ListedRows(keys[:_LOOKED_AT]))):
        yield from map(block.record, rows.tolist())
    yield from (record for _, record in dataset.records(0, _LOOKED_AT))


def _value_for(record: StoredRecord, name: str, given: Any) -> Value:
    if not record.intact or record.error:
        raise ValueError("the record is damaged")
    like = record.get(name)
    if isinstance(like, Steps):
        raise ValueError(_STEPS)
    if isinstance(like, list) and record.keeps_nesting:
        return _flat(given, like)
    if record.payload is not None or (record.named_by and isinstance(like, list)):
        untyped = like is None or (isinstance(like, list) and not like)
        return _flat(given, _like(given) if untyped or like is None else like)
    if like is None or isinstance(like, list):
        raise ValueError("no array of numbers or texts has a row for it")
    if like.dtype.metadata:
        raise ValueError("it is stored in fewer bits than it is shown with")
    values = _array(_leaves(given), like.dtype)
    boxed = np.array(given, object)
    shape = boxed.shape
    if any(isinstance(one, list) for one in boxed.flat) or (
        shape != like.shape and not values.size == like.size == 1
    ):
        wanted = f"has the shape {list(like.shape)}" if like.shape else "is a single value"
        raise ValueError(f"a row of this array {wanted}")
    return values.reshape(like.shape)


def _like(given: Any) -> Value:
    """An empty value of the type that the JSON itself suggests."""
    items = _leaves(given)
    if any(isinstance(one, float) for one in items):
        return np.empty(0, np.float32)
    return np.empty(0, np.int64) if any(isinstance(one, int) for one in items) else []


def _flat(given: Any, like: Value) -> NumpyArray | list[bytes]:
    """A record's feature is a flat list, of any length."""
    items = given if isinstance(given, list) else [given]
    if isinstance(like, list | Steps):
        return [_bytes(one) for one in items]
    return _array(items, like.dtype)


def _leaves(given: Any) -> list[Any]:
    return [leaf for one in given for leaf in _leaves(one)] if isinstance(given, list) else [given]


def _bytes(item: Any) -> bytes:
    match item:
        case str():
            return item.encode()
        case {"base64": str(text)}:
            return base64.b64decode(text, validate=True)
    raise ValueError(f"it holds text, not {_shown(item)}; text stands in double quotes")


def _array(items: list[Any], dtype: np.dtype[Any]) -> NumpyArray:
    return np.array([_item(one, dtype) for one in items], dtype)


def _item(item: Any, dtype: np.dtype[Any]) -> object:
    kind, number = dtype.kind, isinstance(item, int | float) and not isinstance(item, bool)
    if kind in "iu":
        if not number or (isinstance(item, float) and not item.is_integer()):
            raise ValueError(f"it holds whole numbers, not {_shown(item)}")
        if isinstance(item, float) and abs(item) > 2**53:
            raise ValueError(f"{_shown(item)} is not exact; write all its digits")
        limits = np.iinfo(dtype)
        if not limits.min <= item <= limits.max:
            raise ValueError(
                f"{_shown(item)} does not fit {dtype.name} ({limits.min} to {limits.max})"
            )
        return int(item)
    if kind == "f":
        if item in _NOT_FINITE or (isinstance(item, float) and not math.isfinite(item)):
            return float(item)
        if not number:
            raise ValueError(f"it holds numbers, not {_shown(item)}")
        if abs(item) > float(np.finfo(dtype).max) or (item and not dtype.type(item)):
            raise ValueError(f"{_shown(item)} does not fit {dtype.name}")
        return item
    if kind == "b":
        if not isinstance(item, bool):
            raise ValueError(f"it holds true or false, not {_shown(item)}")
        return item
    if kind not in "SU":
        raise ValueError(f"values of the type {dtype.name} cannot be edited")
    text = _bytes(item) if kind == "S" else _bytes(item).decode()
    room, unit = (dtype.itemsize, "bytes") if kind == "S" else (dtype.itemsize // 4, "characters")
    if len(text) > room or _bytes(item).endswith(b"\0"):
        raise ValueError(f"{_shown(item)} does not fit the array's {room} {unit}")
    return text


def _shown(item: Any) -> str:
    text = json_text(item)
    return text if len(text) <= 40 else f"{text[:39]}…"
