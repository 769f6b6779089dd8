"""What a feature can hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

NumpyArray: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[np.int64]


class Array(ABC):
    """An array that stays in its file until a part of it is indexed.

    `readable_rows` is below `shape[0]` where the file was cut; a 0-d array has one row.
    """

    row_major: bool = True
    """False if a row is scattered over the file, so that rows are best read many at a time."""
    chunk_rows: int = 0
    """Where rows are stored in chunks: a finding with a `row` damages so many from there on."""
    stepped: bool = False
    """True if its first axis counts the steps of an episode."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape = shape
        self.dtype = dtype
        self.readable_rows = shape[0] if shape else 1

    @abstractmethod
    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        """Read one ascending range an axis. It may be called from several threads at once."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __getitem__(self, index: int | slice | tuple[int | slice, ...]) -> NumpyArray:
        """Index as NumPy does, with integers and forward slices."""
        parts = index if isinstance(index, tuple) else (index,)
        if len(parts) > self.ndim:
            raise IndexError(f"{len(parts)} indices for an array of {self.ndim} axes")
        parts += (slice(None),) * (self.ndim - len(parts))
        chosen = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        ranges = tuple(one if isinstance(one, range) else range(one, one + 1) for one in chosen)
        if any(one.step < 0 for one in ranges):
            raise IndexError("a stored array cannot be sliced backwards")
        return self.read(ranges).reshape([len(one) for one in chosen if isinstance(one, range)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        return np.asarray(self[()], dtype)


class MemoryArray(Array):
    def __init__(self, values: NumpyArray) -> None:
        super().__init__(values.shape, values.dtype)
        self.values = values

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        slices = (slice(one.start, one.stop, one.step) for one in ranges)
        index: Any = (*slices, ...)  # the ellipsis keeps a lone number an array
        return np.asarray(self.values[index])


class ObjectArray(MemoryArray):
    """Lists, tuples, dicts, numbers, text, bytes, None and arrays, stored in `nbytes`."""

    def __init__(self, values: NumpyArray, nbytes: int) -> None:
        super().__init__(values)
        self.nbytes = nbytes


class RaggedArray(Array):
    """Its items stay in the file, and are each bytes, or else a run of numbers of type `item`.

    `item_bytes` is a rough mean.
    """

    def __init__(self, shape: tuple[int, ...], item: np.dtype[Any], item_bytes: int) -> None:
        super().__init__(shape, np.dtype(object))
        self.item, self.item_bytes = item, item_bytes

    def value_of(self, items: NumpyArray) -> "Value":
        """Some items that were read, as a feature's value."""
        if self.item.kind in "SUV":
            return list(items.reshape(-1).tolist())
        return items.item() if not items.ndim else Steps("", list(items.reshape(-1)))


@dataclass(slots=True)
class Steps:
    """A feature with one value a step, as in a SequenceExample. `key` is its stored name."""

    key: str
    steps: list["Value"]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, step: int) -> "Value":
        return self.steps[step]

    def __iter__(self) -> Iterator["Value"]:
        return iter(self.steps)


# Numbers are NumPy arrays (0-d for a lone number); strings and blobs are lists of bytes.
Value: TypeAlias = NumpyArray | list[bytes] | Steps | Array


class LazyFeatures(Mapping[str, Value]):
    """Features that are each decoded when first asked for."""

    def __init__(self, decoders: dict[str, Callable[[], Value]]) -> None:
        self._decoders = decoders
        self._decoded: dict[str, Value] = {}

    def __getitem__(self, name: str) -> Value:
        if name not in self._decoded:
            self._decoded[name] = self._decoders[name]()
        return self._decoded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._decoders

    def __iter__(self) -> Iterator[str]:
        return iter(self._decoders)

    def __len__(self) -> int:
        return len(self._decoders)


@dataclass(slots=True)
class Column:
    """The values of one type that one feature has in a batch, laid out as Arrow would.

    Row `rows[i]` holds the values from `bounds[i]` to `bounds[i + 1]`; rows ascend, and a row
    without the feature is not listed. For bytes, value j is
    `values[byte_bounds[j]:byte_bounds[j + 1]]`.

    `levels` group those values into nested lists, outermost first: each holds the bounds of its
    lists among those of the next, and the last among the values. The first has a list for each
    of `rows`. Where `valid` is false, a value only holds the place of a null.
    """

    rows: Integers
    bounds: Integers
    values: NumpyArray
    byte_bounds: Integers | None = None
    levels: tuple[Integers, ...] = ()
    valid: NDArray[np.bool_] | None = None


class LazyColumns(Mapping[str, Sequence[Column]]):
    """Names known at once, columns built when asked for and not kept."""

    def __init__(self, names: Iterable[str], build: Callable[[str], Sequence[Column]]) -> None:
        self._names, self._build = dict.fromkeys(names), build

    def __getitem__(self, name: str) -> Sequence[Column]:
        if name not in self._names:
            raise KeyError(name)
        return self._build(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
