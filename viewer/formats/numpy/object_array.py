"""Builds an array of Python objects from its pickle, knowing NumPy's few constructors by name.

NumPy's own `__setstate__` trusts what it is given, so only its checked constructors are used.
"""

import re
import sys
from math import prod
from typing import Any

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.formatting import byte_size
from viewer.core.limits import KIB, MAX_NESTING, MAX_PICKLE_BYTES, MAX_SHARING, MIB
from viewer.core.source import ByteSource
from viewer.core.values import NumpyArray
from viewer.formats.numpy.pickle_reader import Call, Pairs, PickleCut, PickledName, PickleReader

_NAMES = frozenset(
    PickledName(*path.rsplit(".", 1))
    for path in (
        *("numpy.ndarray", "numpy.dtype", "numpy._core.multiarray._reconstruct"),
        *("numpy._core.multiarray.scalar", "numpy._core._internal._convert_to_stringdtype_kwargs"),
        *("builtins.complex", "__builtin__.complex", "__builtin__.bytes", "_codecs.encode"),
    )
)
_TYPE_CODE = re.compile(r"[biufcSUVOMm][0-9]{1,9}")
_SMALL = {type(None), bool, int, float}
_BYTES_A_WEIGHT = 16
_MAX_INTEGER_BITS = 4096
_FIRST_READ_BYTES = 64 * KIB  # a file may hold thousands of arrays, and none states its length
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


def read_objects(source: ByteSource, offset: int) -> tuple[NumpyArray, int]:
    """The array, and the length of its pickle. Raises DecodeError or UnsupportedError."""
    length = _FIRST_READ_BYTES
    while True:
        data = source.read(offset, length)
        reader = PickleReader(data, _NAMES)
        try:
            tree = reader.read()
            break
        except PickleCut:
            if len(data) < length:
                raise
            if length >= MAX_PICKLE_BYTES:
                limit = byte_size(MAX_PICKLE_BYTES)
                raise UnsupportedError(f"it is larger than the limit of {limit}") from None
            length = min(length * 32 if length < MIB else MAX_PICKLE_BYTES, MAX_PICKLE_BYTES)
    try:
        array = _Builder(MIB + MAX_SHARING * reader.length).build(tree, 0)
    except _MALFORMED as error:
        raise DecodeError("an array in it contradicts its own type or shape") from error
    if not isinstance(array, np.ndarray):
        raise DecodeError("it holds no array")
    return array, reader.length


class _Builder:
    """What is shared is built once, but weighs each time, as it will when it is shown."""

    def __init__(self, budget: int) -> None:
        self._budget, self._weight, self._deepest = budget, 0, 0
        self._built: dict[int, tuple[Any, int, int]] = {}  # the value, its weight and its height

    def _spend(self, weight: int) -> None:
        self._weight += weight
        if self._weight > self._budget:
            raise UnsupportedError("it repeats shared objects past the limit")

    def _reach(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise UnsupportedError("it holds itself, or is nested past the limit")
        self._deepest = max(self._deepest, depth)

    def build(self, node: Any, depth: int) -> Any:
        kind = type(node)
        if kind is str or kind is bytes:
            self._spend(len(node) // _BYTES_A_WEIGHT)
            return node
        if kind is int and node.bit_length() > _MAX_INTEGER_BITS:
            raise UnsupportedError("it holds an integer past the limit")
        if kind in _SMALL:
            return node
        if id(node) in self._built:
            value, weight, height = self._built[id(node)]
            self._spend(weight)
            self._reach(depth + height)
            return value
        self._reach(depth)
        before, deepest, self._deepest = self._weight, self._deepest, depth
        value = self._new(node, depth + 1)
        if kind is Call and isinstance(value, np.dtype) and value.names is None:
            self._deepest = depth  # its parts are gone
        self._built[id(node)] = value, self._weight - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _items(self, nodes: Any, depth: int) -> list[Any]:
        self._spend(1 + len(nodes))
        if len(nodes) > 100:
            check_cancelled()
        kinds = set(map(type, nodes))
        if kinds == {float} or (kinds == {int} and max(nodes) < 1 << 64 and min(nodes) > -1 << 64):
            return list(nodes)
        return [self.build(one, depth) for one in nodes]

    def _new(self, node: Any, depth: int) -> Any:
        if isinstance(node, list | tuple):
            items = self._items(node, depth)
            return items if isinstance(node, list) else tuple(items)
        if isinstance(node, Pairs):
            items = self._items(node.items, depth)
            return dict(zip(items[::2], items[1::2], strict=True))
        if isinstance(node, PickledName):
            raise node.refusal()
        name = node.function.name
        if name == "_reconstruct" and node.arguments[0] == PickledName("numpy", "ndarray"):
            return self._array(*self._items(node.state[-4:], depth))
        if name == "_convert_to_stringdtype_kwargs":
            return np.dtype(object)
        arguments = self._items(node.arguments, depth)
        if name == "dtype":
            return _dtype(arguments[0], self._items(node.state, depth))
        if name == "scalar" and isinstance(arguments[1], str | bytes):
            return self._array((), arguments[0], False, arguments[1])[()]
        if name == "complex" and all(type(one) is float for one in arguments):
            return complex(*arguments)
        if name == "encode" and arguments[1] == "latin1":  # bytes, in protocol 2
            return str.encode(arguments[0], "latin-1")
        if name == "bytes" and not arguments:
            return b""
        raise node.function.refusal()

    def _array(self, shape: Any, dtype: Any, fortran: Any, data: Any) -> NumpyArray:
        sizes = isinstance(shape, tuple) and all(type(n) is int and n >= 0 for n in shape)
        if not (sizes and isinstance(dtype, np.dtype)) or dtype.shape or len(shape) > MAX_NESTING:
            raise TypeError
        count = prod(shape)
        # An array of no bytes still costs a list for each of its rows when it is printed.
        cells = prod(n or 1 for n in shape) if not count * dtype.itemsize else 0
        self._spend(cells + dtype.hasobject * count * dtype.itemsize // _BYTES_A_WEIGHT)
        if dtype.hasobject:
            if not isinstance(data, list) or len(data) != count:
                raise ValueError
            values = np.empty(count, dtype)
            for place, item in enumerate(data):  # always in row-major order
                values[place] = item
            values = values.reshape(shape)
        else:
            raw = data.encode("latin-1") if isinstance(data, str) else data
            if not isinstance(raw, bytes) or (
                dtype.itemsize and len(raw) != count * dtype.itemsize
            ):
                raise ValueError
            values = np.ndarray(shape, dtype, raw, order="F" if fortran is True else "C")
        _check_printable(values)
        return values


def _dtype(code: Any, state: list[Any]) -> np.dtype[Any]:
    _, order, subarray, names, fields, size = state[:6]
    if not _TYPE_CODE.fullmatch(code) or order not in ("<", ">", "|", "="):
        raise UnsupportedError("it holds an array of a type that NumPy itself lacks")
    if subarray is not None:
        if not isinstance(subarray[0], np.dtype):
            raise TypeError
        return np.dtype((subarray[0], subarray[1]))
    if names is not None:
        formats, offsets = ([fields[name][part] for name in names] for part in (0, 1))
        if not all(isinstance(one, np.dtype) for one in formats):
            raise TypeError
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if code[0] in "Mm":
        unit, multiple = state[8][1][:2]
        unit = unit.decode() if isinstance(unit, bytes) else unit
        if not (type(multiple) is int and multiple > 0 and str.isalpha(unit)):
            raise ValueError
        code += "" if unit == "generic" else f"[{multiple}{unit}]"
    return np.dtype(object) if code[0] == "O" else np.dtype(order + code)


def _check_printable(values: NumpyArray) -> None:
    """NumPy fails on characters beyond Unicode, and on dates without a unit."""
    dtype = values.dtype
    for name in dtype.names or ():
        _check_printable(values[name])
    if dtype.kind == "U" and values.nbytes:
        codes = np.ascontiguousarray(values).reshape(-1).view(f"{dtype.byteorder}u4")
        if codes.max() > sys.maxunicode:
            raise ValueError
    if dtype.kind == "M" and np.datetime_data(dtype)[0] == "generic" and not np.isnat(values).all():
        raise ValueError
