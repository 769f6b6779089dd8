"""bfloat16 and float8, as ml_dtypes saves them for JAX and others. They are read as float32."""

from typing import Any

import numpy as np

from viewer.core.errors import UnsupportedError
from viewer.core.values import Array, NumpyArray

# NumPy's own bytes have no order, so it writes '|V2': the '<' gives these away.
NARROW_FLOATS = {"<V2": "bfloat16", "<f1": "float8_e5m2", "<V1": "float8_e4m3fn"}
GUESSED = "<V1"  # every other one-byte type of ml_dtypes is saved alike


def _narrow(name: str) -> Any:
    import ml_dtypes

    return getattr(ml_dtypes, name)


class WidenedArray(Array):
    """Its dtype remembers the stored one, so that what is written from it is stored alike.

    `name` is that of ml_dtypes. A type that NPY cannot tell from others is written as float32.
    If it is `guessed`, the dtype also has a note for the preview.
    """

    def __init__(self, stored: Array, name: str, guessed: bool = False) -> None:
        descr = next((key for key, one in NARROW_FLOATS.items() if one == name), None)
        metadata = {"stored": descr} if descr else {}
        if guessed:
            metadata["note"] = f"Shown as {name}, which is a guess: the file only says {descr}."
        super().__init__(stored.shape, np.dtype(np.float32, metadata=metadata))
        self.row_major, self.readable_rows = stored.row_major, stored.readable_rows
        self._stored, self._name = stored, name

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        values: NumpyArray = self._stored.read(ranges).view(_narrow(self._name))
        with np.errstate(invalid="ignore"):
            return values.astype(np.float32)


def stored_descr(dtype: np.dtype[Any]) -> str | None:
    return dtype.metadata.get("stored") if dtype.metadata else None


def narrowed(values: NumpyArray, descr: str) -> NumpyArray:
    with np.errstate(invalid="ignore", over="ignore"):
        stored = values.astype(_narrow(NARROW_FLOATS[descr]))
        if not np.array_equal(stored.astype(np.float32), values, equal_nan=True):
            raise UnsupportedError(
                f"Only some of these files hold {NARROW_FLOATS[descr]}, so their rows cannot form "
                "one array. Write them one file at a time."
            )
    return stored
