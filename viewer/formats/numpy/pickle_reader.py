"""Reads a pickle as a tree of plain values. Nothing that it names is imported or called.

A call in the pickle only becomes a `Call`, which `object_array.py` makes sense of or refuses.
"""

import io
import pickletools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_PICKLE_STEPS

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
    *("BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
}
_OLD_STRINGS = {"STRING", "BINSTRING", "SHORT_BINSTRING"}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_INTEGER = re.compile(rb"K.|M..|J....", re.S)
_INTEGERS = re.compile(rb"(?:K.|M..|J....){8,1000}+", re.S)
_FLOATS = re.compile(rb"(?:G.{8}){8,1000}+", re.S)
_STORED_FLOAT = np.dtype([("opcode", "u1"), ("value", ">f8")])


class PickleCut(DecodeError):
    pass


@dataclass(frozen=True, slots=True)
class PickledName:
    module: str
    name: str

    def refusal(self) -> UnsupportedError:
        named = f"{self.module}.{self.name}"[:100]
        return UnsupportedError(f"it holds more than plain data, namely {named!r}")


@dataclass(slots=True, eq=False)
class Call:
    function: PickledName
    arguments: Any
    state: Any = None


@dataclass(slots=True, eq=False)
class Pairs:
    """A dict's keys and values in turn. Hashing a key waits until its size is known."""

    items: list[Any] = field(default_factory=list)


class _SmallIntegers(dict[bytes, int]):
    def __missing__(self, stored: bytes) -> int:
        number = int.from_bytes(stored[1:], "little", signed=len(stored) == 5)
        if len(self) < 1 << 18:
            self[stored] = number
        return number


class PickleReader:
    """`allowed` are the names that may occur. After `read`, `length` is the pickle's."""

    def __init__(self, data: bytes, allowed: frozenset[PickledName]) -> None:
        self._data, self._file, self._allowed = data, io.BytesIO(data), allowed
        self._stack: list[Any] = []
        self._outer: list[list[Any]] = []  # the stacks below each open mark
        self._memo: dict[int, Any] = {}
        self._integers = _SmallIntegers()
        self.length = 0

    def read(self) -> Any:
        try:
            for count, (opcode, argument, _) in enumerate(pickletools.genops(self._file)):
                if not count & 0xFFF:
                    check_cancelled()
                    if count >= MAX_PICKLE_STEPS:
                        raise UnsupportedError("it has more objects than the limit")
                if opcode.name in _LITERALS:
                    self._stack.append(argument)
                elif opcode.name != "STOP":
                    self._run(opcode.name, argument)
            self.length = self._file.tell()
            return self._stack.pop()
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            if self._file.tell() >= len(self._data) and not self.length:
                raise PickleCut from error
            raise DecodeError(f"it makes no sense at its byte {self._file.tell():,}") from error

    def _run(self, name: str, argument: Any) -> None:
        stack = self._stack
        if name == "MEMOIZE":
            self._memo[len(self._memo)] = stack[-1]
        elif name in ("BINPUT", "LONG_BINPUT", "PUT"):
            self._memo[argument] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(self._memo[argument])
        elif name == "MARK":
            self._outer.append(stack)
            self._stack = self._numbers()
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _TUPLES:
            stack.append(tuple([stack.pop() for _ in range(_TUPLES[name])][::-1]))
        elif name in _OLD_STRINGS:  # Python 2's, which may be text or bytes
            stack.append(argument if argument.isascii() else argument.encode("latin-1"))
        elif name not in ("PROTO", "FRAME"):
            self._build(name, argument)

    def _build(self, name: str, argument: Any) -> None:
        stack = self._stack
        if name in ("EMPTY_LIST", "EMPTY_DICT"):
            stack.append([] if name == "EMPTY_LIST" else Pairs())
        elif name in ("TUPLE", "LIST", "DICT"):
            self._stack = self._outer.pop()
            self._stack.append({"TUPLE": tuple, "LIST": list, "DICT": Pairs}[name](stack))
        elif name in ("APPENDS", "SETITEMS"):
            self._stack = self._outer.pop()
            self._top(list if name == "APPENDS" else Pairs, stack)
        elif name == "APPEND":
            self._top(list, [stack.pop()])
        elif name == "SETITEM":
            self._top(Pairs, [stack.pop(-2), stack.pop()])
        elif name == "GLOBAL":
            stack.append(self._name(*argument.split(" ", 1)))
        elif name == "STACK_GLOBAL":
            stack.append(self._name(stack.pop(-2), stack.pop()))
        elif name == "REDUCE" and isinstance(stack[-2], PickledName):
            stack.append(Call(stack.pop(-2), stack.pop()))
        elif name == "BUILD" and isinstance(stack[-2], Call):
            state = stack.pop()
            stack[-1].state = state
        elif name == "EMPTY_SET" or name == "FROZENSET":
            raise PickledName("builtins", "set").refusal()
        else:
            raise UnsupportedError(f"it holds more than plain data (the pickle step {name})")

    def _top(self, kind: type, items: list[Any]) -> None:
        if not isinstance(self._stack[-1], kind):
            raise TypeError
        top: Any = self._stack[-1]
        held: list[Any] = top.items if kind is Pairs else top
        held.extend(items)

    def _name(self, module: Any, name: Any) -> PickledName:
        if not (isinstance(module, str) and isinstance(name, str)):
            raise TypeError
        known = PickledName(module.replace("numpy.core", "numpy._core"), name)
        if known not in self._allowed:
            raise PickledName(module, name).refusal()
        return known

    def _numbers(self) -> list[Any]:
        """Take a run of numbers at once: ragged lists are little else, and a step each is slow."""
        numbers: list[Any] = []
        if run := _INTEGERS.match(self._data, self._file.tell()):
            numbers = list(map(self._integers.__getitem__, _INTEGER.findall(run[0])))
        elif run := _FLOATS.match(self._data, self._file.tell()):
            numbers = np.frombuffer(run[0], _STORED_FLOAT)["value"].tolist()
        if run:
            self._file.seek(run.end())
        return numbers
