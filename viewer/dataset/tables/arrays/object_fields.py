"""The features that an array of Python objects makes.

A dict's keys are fields. A list is one value if its items are alike; a list of dicts has their
keys as fields, and any other list has its positions.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UnsupportedError
from viewer.core.limits import MAX_FEATURES
from viewer.core.values import ObjectArray, Steps, Value
from viewer.dataset.tables.arrays.array_views import FieldPath

ByRow: TypeAlias = dict[int, Value]

_EXACT_INTEGERS = 1 << 53
_NUMBERS = (int, float, complex, np.number, np.bool_)
_MIXABLE = {np.dtype(np.int64), np.dtype(np.float64)}
_EMPTY = np.empty(0, np.int64)  # an empty list, until its neighbours give it a type


def object_fields(array: ObjectArray, whole: bool) -> dict[FieldPath, ByRow]:
    """Each field's values by row, without None. `whole` takes the array as one row."""
    objects = array.values
    rows = [objects] if whole or not objects.ndim else list(objects)
    found: dict[FieldPath, ByRow] = defaultdict(dict)
    for path, values in _fields((), dict(enumerate(rows))):
        found[path] |= values
        if len(found) > MAX_FEATURES:
            raise UnsupportedError(f"it has more than the limit of {MAX_FEATURES:,} fields")
    return {path: _of_one_type(dict(sorted(one.items()))) for path, one in found.items()}


def _unwrapped(item: Any) -> Any:
    if isinstance(item, np.ndarray | np.void) and item.dtype.names:
        return {name: item[name] for name in item.dtype.names}
    if isinstance(item, np.ndarray) and item.dtype.kind == "O":
        return _unwrapped(item.tolist())
    if isinstance(item, dict) and len(item) > MAX_FEATURES:  # a vocabulary, rather than a record
        return {"keys": list(item), "values": list(item.values())}
    return item


def _fields(path: FieldPath, items: dict[int, Any]) -> Iterator[tuple[FieldPath, ByRow]]:
    check_cancelled()
    inner: dict[str, dict[int, Any]] = defaultdict(dict)
    items = {row: _unwrapped(item) for row, item in items.items()}
    lists = {row: item for row, item in items.items() if isinstance(item, list | tuple)}
    plain = {row: _value(item) for row, item in items.items()}
    if any(plain[row] is None for row in lists):
        for row, item in lists.items():
            plain[row], items[row] = None, _as_dict(item)
    for row, item in items.items():
        for key, part in item.items() if isinstance(item, dict) else ():
            name = key.decode(errors="backslashreplace") if isinstance(key, bytes) else str(key)
            while row in inner[name]:  # such as 1 and "1"
                name += "~"
            inner[name][row] = part
    if values := {row: value for row, value in plain.items() if value is not None}:
        yield path, values
    for name, parts in inner.items():
        yield from _fields((*path, name), parts)


def _as_dict(items: list[Any] | tuple[Any, ...]) -> dict[Any, Any]:
    parts = list(map(_unwrapped, items))
    if parts and all(isinstance(one, dict) and one.keys() == parts[0].keys() for one in parts):
        return {key: [one[key] for one in parts] for key in parts[0]}
    return dict(enumerate(parts))


def _text(item: str | bytes) -> bytes:
    return item.encode(errors="surrogatepass") if isinstance(item, str) else bytes(item)


def _value(item: Any) -> Value | None:
    """None for what is no single value."""
    if isinstance(item, list | tuple):
        return _list_value(item)
    if isinstance(item, bytes) or (isinstance(item, str) and item.endswith("\0")):
        return [_text(item)]  # NumPy would drop the zeros at its end
    if isinstance(item, np.ndarray | np.generic | str | int | float | complex):
        array = np.asarray(item)
        return np.asarray(str(item)) if array.dtype.hasobject else array  # a vast integer
    return None


def _list_value(items: list[Any] | tuple[Any, ...]) -> Value | None:
    kinds: set[Any] = set(map(type, items))
    if not kinds:
        return _EMPTY
    if all(issubclass(kind, str | bytes) for kind in kinds):
        return list(map(_text, items))
    if all(issubclass(kind, _NUMBERS) and kind is not np.timedelta64 for kind in kinds):
        array = np.array(items)
        rounded = (
            array.dtype.kind in "fc"
            and any(issubclass(kind, int | np.integer) for kind in kinds)
            and any(
                isinstance(n, int | np.integer) and abs(int(n)) > _EXACT_INTEGERS for n in items
            )
        )
        return None if rounded or array.dtype.hasobject else array
    if not all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        return None
    parts: ByRow = {}
    for place, item in enumerate(items):
        part = _value(_unwrapped(item))
        if part is None or isinstance(part, Steps):
            return None
        parts[place] = part
    steps = list(_of_one_type(parts).values())
    arrays = [one for one in steps if isinstance(one, np.ndarray)]
    if not arrays:
        return Steps("", steps)
    if len(arrays) < len(steps) or len({one.dtype for one in arrays}) > 1:
        return None
    if len({one.shape for one in arrays}) == 1 and arrays[0].ndim < 32:
        return np.stack(arrays)
    return Steps("", steps) if len({one.ndim for one in arrays if one.size}) == 1 else None


def _of_one_type(values: ByRow) -> ByRow:
    """Whole numbers among fractions are fractions, and an empty list is like its neighbours."""
    filled = [one for one in values.values() if one is not _EMPTY]
    arrays = [one for one in filled if isinstance(one, np.ndarray)]
    dtypes = {one.dtype for one in arrays}
    mixed = dtypes == _MIXABLE and all(
        one.min(initial=0) >= -_EXACT_INTEGERS and one.max(initial=0) <= _EXACT_INTEGERS
        for one in arrays
        if one.dtype.kind == "i"
    )
    empty: Value = np.empty(0, np.float64 if mixed else arrays[0].dtype) if arrays else _EMPTY
    if filled and not arrays:
        empty = []

    if stepped := any(isinstance(one, Steps) for one in filled):
        empty = Steps("", [])

    def matched(value: Value) -> Value:
        if value is _EMPTY:
            return empty
        if stepped and isinstance(value, np.ndarray) and value.ndim > 1:  # even only by chance
            return Steps("", list(value))
        return np.asarray(value, np.float64) if mixed and isinstance(value, np.ndarray) else value

    return {row: matched(value) for row, value in values.items()}
