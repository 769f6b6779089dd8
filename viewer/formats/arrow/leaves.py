"""Arrow's nested types as features: one for each leaf, with the lists above it as levels."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types

from viewer.core.errors import UnsupportedError
from viewer.core.limits import MAX_NESTING
from viewer.core.nesting import flat_bounds
from viewer.core.values import Column, Integers, NumpyArray

_EXACT_DIGITS = 15  # any decimal of so many reads back from a float64
_INT64_DIGITS = 18
_OFFSETS_INTO_BYTES = {one().id for one in (pa.string, pa.binary, pa.large_string, pa.large_binary)}
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


@dataclass(frozen=True, slots=True)
class ArrowLeaf:
    """A field of the schema, and the member to take of each struct on the way down."""

    field: int
    path: tuple[int, ...]
    shown: bool


def leaves_of(schema: pa.Schema) -> dict[str, ArrowLeaf]:
    leaves: dict[str, ArrowLeaf] = {}
    for place, field in enumerate(schema):
        for name, path, kind in _leaves(field.type, field.name, (), 0):
            while name in leaves:
                name += "~"
            leaves[name] = ArrowLeaf(
                place, path, not (types.is_union(kind) or types.is_interval(kind))
            )
    return leaves


def _leaves(
    kind: Any, name: str, path: tuple[int, ...], depth: int
) -> Iterator[tuple[str, tuple[int, ...], Any]]:
    if depth > MAX_NESTING:
        raise UnsupportedError(f"Its columns nest deeper than the limit of {MAX_NESTING}.")
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(kind.storage_type, name, path, depth + 1)
    elif types.is_map(kind):
        yield from _leaves(_entries(kind), name, path, depth + 1)
    elif isinstance(kind, (*LISTS, pa.DictionaryType, pa.RunEndEncodedType)):
        yield from _leaves(kind.value_type, name, path, depth + 1)
    elif types.is_struct(kind):
        is_file = sorted(one.name for one in kind) == ["bytes", "path"]  # as Hugging Face has it
        for place, member in enumerate(kind):
            if not (is_file and types.is_null(member.type)):
                own = name if is_file and member.name == "bytes" else f"{name}/{member.name}"
                yield from _leaves(member.type, own, (*path, place), depth + 1)
    else:
        yield name, path, kind


def _entries(kind: pa.MapType) -> pa.StructType:
    return pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")])


def column_of_leaf(array: Any, path: tuple[int, ...]) -> Column:
    members, rows = iter(path), np.arange(len(array))
    levels: list[Integers] = []
    while True:
        kind = array.type
        if types.is_dictionary(kind):
            array = array.dictionary.cast(without_views(kind.value_type)).take(array.indices)
            continue
        if types.is_run_end_encoded(kind):
            array = _compute().run_end_decode(array)
            continue
        if array.null_count and not levels:
            rows, array = rows[_valid(array)], array.drop_null()
        if isinstance(kind, pa.FixedShapeTensorType) and _in_order(kind):
            count, array = len(array), array.storage
            for axis, length in enumerate(kind.shape):
                sizes = np.full(count, length) * (1 if axis else _valid(array))
                levels.append(_bounds(sizes))
                count = levels[-1][-1]
            array = array.flatten()
        elif isinstance(kind, pa.UuidType):
            texts = [one and str(UUID(bytes=one)) for one in array.storage.to_pylist()]
            array = pa.array(texts, pa.string())
        elif isinstance(kind, pa.BaseExtensionType):
            array = array.storage
        elif types.is_map(kind):
            array = array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        elif isinstance(kind, LISTS):
            sizes = _numbers(_compute().list_value_length(array))
            levels.append(_bounds(sizes * _valid(array)))
            array = array.flatten()
        elif types.is_struct(kind):
            array = array.flatten()[next(members)]
        else:
            break
    bounds = flat_bounds(levels) if levels else np.arange(len(rows) + 1)
    valid = _valid(array) if array.null_count else None
    return Column(rows, bounds, *_values(array), tuple(levels), valid)


def _compute() -> Any:
    import pyarrow.compute  # which takes longer than reading a plain column

    return pyarrow.compute


def _in_order(tensor: pa.FixedShapeTensorType) -> bool:
    order = tensor.permutation or []
    return bool(tensor.shape) and order == sorted(order)


def without_views(kind: Any) -> Any:
    """Few of pyarrow's functions take views, and a slice of one keeps all its neighbours' bytes."""
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return pa.large_string() if types.is_string_view(kind) else pa.large_binary()
    if types.is_struct(kind):
        return pa.struct([one.with_type(without_views(one.type)) for one in kind])
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = kind.value_field.with_type(without_views(kind.value_type))
        if types.is_large_list(kind):
            return pa.large_list(item)
        return pa.list_(item, getattr(kind, "list_size", -1))
    return kind


def _bounds(sizes: NumpyArray) -> Integers:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes, dtype=np.int64)])


def _bits(array: Any, buffer: Any) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(buffer or b"", np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _valid(array: Any) -> NDArray[np.bool_]:
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _bits(array, array.buffers()[0])


def _numbers(array: Any, dtype: str | None = None, more: int = 0) -> NumpyArray:
    """Straight from the buffer: `to_numpy` would import pandas, and turn nulls into NaN."""
    kind = array.type
    letter = "f" if types.is_floating(kind) else "u" if types.is_unsigned_integer(kind) else "i"
    item = np.dtype(dtype or f"{letter}{kind.byte_width}")
    if not len(array):
        return np.zeros(more, item)
    return np.frombuffer(array.buffers()[1], item, len(array) + more, array.offset * item.itemsize)


def offsets_of(array: Any) -> Integers:
    """Those of an array of strings, blobs or lists."""
    return _numbers(array, "i8" if has_large_offsets(array.type) else "i4", 1).astype(np.int64)


def has_large_offsets(kind: Any) -> bool:
    return kind in (pa.large_binary(), pa.large_string()) or isinstance(kind, pa.LargeListType)


def has_offsets_into_bytes(kind: Any) -> bool:
    return kind.id in _OFFSETS_INTO_BYTES


def _values(array: Any) -> tuple[NumpyArray, Integers | None]:
    kind = array.type
    if has_offsets_into_bytes(kind):
        ends = offsets_of(array)
        data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
        return data[ends[0] : ends[-1]], ends - ends[0]
    if types.is_null(kind):
        return np.empty(0, np.uint8), np.zeros(len(array) + 1, np.int64)
    if types.is_boolean(kind):
        return _bits(array, array.buffers()[1]), None
    if types.is_integer(kind) or types.is_floating(kind):
        return _numbers(array), None
    if types.is_timestamp(kind) or types.is_duration(kind):
        return _numbers(array, f"{'M' if types.is_timestamp(kind) else 'm'}8[{kind.unit}]"), None
    if types.is_date(kind):
        days = _numbers(array) // (1 if types.is_date32(kind) else 86_400_000)
        return days.astype("M8[D]"), None
    if types.is_decimal(kind) or types.is_time(kind):
        text = array.cast(pa.large_string())
        if types.is_decimal(kind) and not kind.scale and kind.precision <= _INT64_DIGITS:
            return _values(text.cast(pa.int64()))
        if types.is_decimal(kind) and kind.precision <= _EXACT_DIGITS:
            return _values(text.cast(pa.float64()))  # the direct cast does not round correctly
        return _values(text)
    return _values(array.cast(pa.large_binary()))


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """From Hugging Face's description of the features. The data is shown without a faulty one."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return dict(_class_names(features, ()))
    except (KeyError, ValueError, TypeError, RecursionError):
        return {}


def _class_names(node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    if isinstance(node, list):
        for item in node:
            yield from _class_names(item, path)
    elif isinstance(node, dict):
        if not isinstance(kind := node.get("_type"), str):
            for name, member in node.items():
                yield from _class_names(member, (*path, name))
        elif kind == "ClassLabel" and isinstance(node.get("names"), list):
            yield "/".join(path), [str(name) for name in node["names"]]
        else:
            yield from _class_names(node.get("feature"), path)
