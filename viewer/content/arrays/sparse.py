"""SciPy's sparse archives: where the non-zeros lie. No matrix is ever made dense."""

from collections.abc import Iterator, Mapping

import numpy as np

from viewer.content.arrays.memory import CHUNK_ELEMENTS
from viewer.content.arrays.slicing import Plane
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_ELEMENTS
from viewer.core.values import Array, NumpyArray

_MEMBERS = {
    "csr": ("indices", "indptr"),
    "csc": ("indices", "indptr"),
    "bsr": ("indices", "indptr"),
    "coo": ("row", "col"),
    "dia": ("offsets",),
}


def is_sparse(arrays: Mapping[str, Array]) -> bool:
    """By the members' names and headers alone."""
    if not arrays.keys() >= {"format", "shape", "data"} or arrays["format"].dtype.kind not in "SU":
        return False
    return not arrays["format"].ndim and bool(
        arrays.keys() & {"indptr", "row", "coords", "offsets"}
    )


class SparseMatrix:
    """Making one reads two small members. Raises DecodeError if they do not agree."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays
        stored = arrays["format"][()].item()
        self.format = stored.decode(errors="replace") if isinstance(stored, bytes) else stored
        shape = arrays["shape"]
        if self.format not in _MEMBERS or shape.dtype.kind not in "iu" or not 0 < shape.size <= 64:
            raise DecodeError(f"The sparse format {self.format[:20]!r}, or its shape, is unknown.")
        self.shape = tuple(shape[()].reshape(-1).tolist())
        self.dtype, self.stored = arrays["data"].dtype, arrays["data"].size
        # One axis is drawn as a row; of more than two, the last two are.
        self.height, self.width = (1, *self.shape)[-2:]
        names = ("coords",) if "coords" in arrays else _MEMBERS[self.format]
        for name in names:
            if name not in arrays or arrays[name].dtype.kind not in "iu":
                raise DecodeError(f"The {self.format} archive has no integer member {name}.")
        if min(self.shape) < 0 or max(self.shape) >= 1 << 63:
            raise DecodeError("The sparse matrix declares an impossible shape.")

    def pattern(self, rows: range, columns: range, side: int) -> Plane:
        """Count the non-zeros of a region in at most `side` × `side` cells, in one pass."""
        rows, columns = (one[:: -(-len(one) // side) or 1] for one in (rows, columns))
        counts = np.zeros(len(rows) * len(columns), np.int64)
        try:
            for row, column in self._places():
                check_cancelled()
                y, x = (row - rows.start) // rows.step, (column - columns.start) // columns.step
                inside = (y >= 0) & (y < len(rows)) & (x >= 0) & (x < len(columns))
                counts += np.bincount(y[inside] * len(columns) + x[inside], minlength=len(counts))
        except DecodeError:
            raise
        except (ValueError, IndexError) as error:
            raise DecodeError("The members of the sparse archive disagree in size.") from error
        return Plane(counts.reshape(len(rows), len(columns)), rows, columns)

    def _integers(self, name: str, *index: int | slice) -> NumpyArray:
        return self._arrays[name][index].astype(np.int64)

    def _places(self) -> Iterator[tuple[NumpyArray, NumpyArray]]:
        data = self._arrays["data"]
        if self.format == "dia":
            yield from self._diagonals(data)
            return
        pointers = None
        if self.format != "coo":
            if self._arrays["indptr"].size > MAX_ELEMENTS:
                raise UnsupportedError(f"The matrix has over {MAX_ELEMENTS:,} rows of pointers.")
            pointers = self._arrays["indptr"][()]
        step = max(CHUNK_ELEMENTS * data.shape[0] // max(data.size, 1), 1)
        for start in range(0, data.shape[0], step):
            part = slice(start, start + step)
            at, *within = np.nonzero(data[part])
            if pointers is None:
                row, column = self._coordinates(part)
                yield row[at], column[at]
                continue
            major = np.searchsorted(pointers, (at + start).astype(pointers.dtype), "right") - 1
            minor = self._integers("indices", part)[at]
            if self.format == "bsr":
                yield major * data.shape[1] + within[0], minor * data.shape[2] + within[1]
            else:
                yield (minor, major) if self.format == "csc" else (major, minor)

    def _coordinates(self, part: slice) -> tuple[NumpyArray, NumpyArray]:
        if "coords" not in self._arrays:
            return self._integers("row", part), self._integers("col", part)
        columns = self._integers("coords", -1, part)
        return self._integers("coords", -2, part) if len(self.shape) > 1 else 0 * columns, columns

    def _diagonals(self, data: Array) -> Iterator[tuple[NumpyArray, NumpyArray]]:
        for number, offset in enumerate(self._integers("offsets").tolist()):
            for start in range(0, data.shape[1], CHUNK_ELEMENTS):
                columns = np.flatnonzero(data[number, start : start + CHUNK_ELEMENTS]) + start
                columns = columns[(columns < self.width) & (columns - offset < self.height)]
                yield columns - offset, columns
