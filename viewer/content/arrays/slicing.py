"""Which axes of an array are shown, and the plane that results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from viewer.content.arrays.memory import is_numeric
from viewer.content.model import AUDIO, IMAGE, Content, Item
from viewer.content.overrides import Look
from viewer.core.values import NumpyArray

_PICTURE_SIDE = 8
_PICTURE_ASPECT = 24
_MOST_BANDS = 16  # a last axis this short, under a picture's two, holds channels


@dataclass(frozen=True, slots=True)
class Slicing:
    """The axes shown, each None if there is none, and an index on each of the others."""

    shape: tuple[int, ...]
    rows: int | None
    columns: int | None
    colour: int | None
    index: tuple[int, ...]

    @property
    def shown(self) -> tuple[int, ...]:
        return tuple(axis for axis in (self.rows, self.columns, self.colour) if axis is not None)

    @property
    def sliding(self) -> list[int]:
        return [axis for axis, size in enumerate(self.shape) if axis not in self.shown and size > 1]

    @property
    def height(self) -> int:
        return 1 if self.rows is None else self.shape[self.rows]

    @property
    def width(self) -> int:
        return 1 if self.columns is None else self.shape[self.columns]

    @property
    def label(self) -> str:
        """As NumPy would index it: `[3, :, :]`."""
        parts = (":" if axis in self.shown else str(at) for axis, at in enumerate(self.index))
        return f"[{', '.join(parts)}]"

    def by_colour(self) -> list["Slicing"]:
        """A slicing for each colour; itself, if it has none."""
        if (axis := self.colour) is None:
            return [self]
        grey, index = replace(self, colour=None), dict(enumerate(self.index))
        return [grey.at(index | {axis: channel}) for channel in range(self.shape[axis])]

    def axes_with(self, role: int, axis: int) -> tuple[int, ...]:
        """Rows, columns and colour (-1: none), once one of the three is given another axis."""
        axes = [-1 if one is None else one for one in (self.rows, self.columns, self.colour)]
        if role == 2 and axis >= 0:
            others = [one for one, size in enumerate(self.shape) if size > 1 and one != axis]
            return (*axes[:2], axis) if set(axes[:2]) <= set(others) else (*others[-2:], axis)
        if axis >= 0 and axis in axes:
            other = axes.index(axis)
            axes[other] = -1 if other == 2 else axes[role]
        axes[role] = axis
        if axes[0] < 0:
            axes[0] = next(one for one, size in enumerate(self.shape) if size > 1 and one != axis)
        return axes[0], axes[1], axes[2] if axes[1] >= 0 and axes[2] != axes[0] else -1

    def frame_count(self, items: int) -> int:
        """The pictures that follow each other: the items, or else along the first axis."""
        leading = 0 in self.sliding and self.rows is not None and self.shape[0] > 4
        return self.shape[0] if items == 1 and leading else items

    def at(self, index: Mapping[int, int]) -> "Slicing":
        sizes = enumerate(self.shape)
        return replace(self, index=tuple(max(min(index.get(a, 0), n - 1), 0) for a, n in sizes))

    def ranges(self, rows: range | None = None, columns: range | None = None) -> tuple[range, ...]:
        given = {self.rows: rows, self.columns: columns}
        return tuple(
            (range(size) if (part := given.get(axis)) is None else part)
            if axis in self.shown
            else range(at, min(at + 1, size))
            for axis, (size, at) in enumerate(zip(self.shape, self.index, strict=True))
        )

    def arranged(self, values: NumpyArray) -> NumpyArray:
        """What `ranges` read, as rows × columns, or rows × columns × colours."""
        moved = np.moveaxis(values, self.shown, range(len(self.shown)))
        return moved.reshape((*moved.shape[: len(self.shown)], 1, 1)[: max(len(self.shown), 2)])


def default_axes(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> tuple[int | None, ...]:
    """Rows, columns and colour. Axes of one element are passed over."""
    long = [axis for axis, size in enumerate(shape) if size != 1]
    if len(long) < 2:
        return (long[0] if long else 0 if shape else None), None, None
    if len(long) > 2:
        first, second, last = long[-3:]
        colours = (3, 4) if dtype.kind == "u" else (3,) if dtype.kind in "if" else ()
        if shape[last] <= _MOST_BANDS and min(shape[first], shape[second]) > shape[last]:
            if shape[last] <= 4 or min(shape[first], shape[second]) >= 4 * shape[last]:
                return first, second, last if shape[last] in colours else None
        elif shape[first] == 3 and colours and min(shape[second], shape[last]) >= _PICTURE_SIDE:
            return second, last, first
    return long[-2], long[-1], None


def slicing_for(content: Content, item: Item, look: Look) -> Slicing:
    shape = item.array.shape
    axes = default_axes(shape, item.array.dtype)
    if content.kind == IMAGE:
        axes = (0, 1, 2 if len(shape) > 2 and shape[2] > 1 else None)
    elif item.lengths is not None or (len(shape) == 2 and shape[0] == 1 < shape[1]):
        axes = (0, 1, None)  # a table of one row is still a table
    elif look.ndim == len(shape) and len(look.axes) == 3 and max(look.axes) < len(shape):
        chosen = tuple(None if axis < 0 else axis for axis in look.axes)
        used = [axis for axis in chosen if axis is not None]
        coloured = chosen[2] is None or (shape[chosen[2]] in (3, 4) and len(used) == 3)
        if chosen[0] is not None and len(set(used)) == len(used) and coloured:
            axes = chosen
    return Slicing(shape, axes[0], axes[1], axes[2], (0,) * len(shape))


def is_picture(content: Content) -> bool:
    """Whether it is best seen as an image. It decodes nothing."""
    array = content.array
    if array is None or content.kind == AUDIO or not is_numeric(array) or not array.size:
        return content.kind == IMAGE
    rows, columns, colour = default_axes(array.shape, array.dtype)
    if rows is None or columns is None or (content.stepped and rows == 0):
        return False
    short, long = sorted((array.shape[rows], array.shape[columns]))
    return short >= (4 if colour is not None else _PICTURE_SIDE) and long <= short * _PICTURE_ASPECT


@dataclass(slots=True)
class Plane:
    """Some rows and columns of a slice: `values` is H×W, or H×W×C with a colour axis."""

    values: NumpyArray
    rows: range
    columns: range

    @property
    def reduced(self) -> bool:
        return self.rows.step > 1 or self.columns.step > 1

    def value_at(self, row: int, column: int) -> tuple[int, int, NumpyArray] | None:
        """The sample that is drawn at a place, with the row and column that it is from."""
        y = (row - self.rows.start) // self.rows.step
        x = (column - self.columns.start) // self.columns.step
        if not (0 <= y < len(self.rows) and 0 <= x < len(self.columns)):
            return None
        return self.rows[y], self.columns[x], self.values[y, x]


def read_plane(
    item: Item,
    slicing: Slicing,
    side: int,
    rows: range | None = None,
    columns: range | None = None,
    evenly: bool = True,
) -> Plane:
    """Read a slice, or a region of it, skipping so that about `side` × `side` values remain.

    `evenly` skips alike on both axes, as far as that leaves a long, thin slice visible.
    """
    rows = range(slicing.height) if rows is None else rows
    columns = range(slicing.width) if columns is None else columns
    steps = [-(-len(one) // side) or 1 for one in (rows, columns)]
    if evenly:
        step = max(isqrt(max(len(rows) * len(columns) - 1, 0) // side**2) + 1, 1)
        steps = [
            max(step if len(one) > step else 1, -(-len(one) // (4 * side)))
            for one in (rows, columns)
        ]
    rows, columns = rows[:: steps[0]], columns[:: steps[1]]
    values = slicing.arranged(item.array.read(slicing.ranges(rows, columns)))
    if item.lengths is not None:
        padding = np.asarray(columns) >= item.lengths[np.asarray(rows, np.int64), None]
        values = np.where(padding, np.nan, values)
    return Plane(values, rows, columns)
