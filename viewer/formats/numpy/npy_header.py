"""The header of an NPY array.

NumPy has no public reader for version 3.0 and rejects long headers, so the literal is parsed here.
"""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_FEATURES, MAX_HEADER_BYTES, MAX_NESTING
from viewer.core.source import ByteSource
from viewer.formats.numpy.narrow_floats import NARROW_FLOATS, stored_descr

MAGIC = b"\x93NUMPY"
_MAX_AXES = 32
# A string need not end, so that no quote sets off a second pass over the rest.
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)"""
_STRING_OR_INTEGER = re.compile(
    rf"({_STRING})|(?<=[0-9])L\b|\b(?:np|numpy)\.u?int\w{{0,2}}\(([0-9]+)\)", re.S
)
_TOO_MANY_FIELDS = f"its header has more than the limit of {MAX_FEATURES:,} fields"
_MAX_TOKENS = 12 * MAX_FEATURES  # the parser takes about a kilobyte for each


class HeaderCut(DecodeError):
    pass


@dataclass(frozen=True, slots=True)
class NpyHeader:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran: bool
    narrow: str | None  # the descr, if it is that of a narrow float
    data_offset: int


def read_header(source: ByteSource, offset: int) -> NpyHeader:
    start = source.read(offset, 12)
    if len(start) < 10:
        raise HeaderCut
    if not start.startswith(MAGIC) or start[6] not in (1, 2, 3):
        raise DecodeError(f"it starts with the bytes {start[:8].hex(' ')}")
    width = 2 if start[6] == 1 else 4
    length = int.from_bytes(start[8 : 8 + width], "little")
    if length > MAX_HEADER_BYTES:
        raise DecodeError(
            f"it claims {byte_size(length)}; the limit is {byte_size(MAX_HEADER_BYTES)}"
        )
    text = source.read(offset + 8 + width, length)
    if len(text) < length:
        raise HeaderCut
    if text.endswith(b"\r") and source.read(offset + 8 + width + length, 1) == b"\n":
        raise DecodeError("it ends in CR LF, as after a copy in text mode")
    # The members of an archive, which may be thousands, mostly have the same short header.
    parse = _parse_again if length < 256 else _parse
    return NpyHeader(
        *parse(text, "utf-8" if start[6] == 3 else "latin-1"), offset + 8 + width + length
    )


def _literal(text: str) -> Any:
    outline = re.sub(_STRING, "'", text, count=_MAX_TOKENS, flags=re.S)
    # A string such as 'u1,u1' lists fields too.
    if len(outline) - outline.count(" ") > _MAX_TOKENS or text.count(",") > 5 * MAX_FEATURES:
        raise UnsupportedError(_TOO_MANY_FIELDS)
    if re.search(r"[fF][rR]?'", outline):  # the parser would look into it
        raise ValueError("an f-string is no literal")
    # For 3, Python 2 wrote 3L, and open_memmap writes np.int64(3) if it is given one.
    return ast.literal_eval(_STRING_OR_INTEGER.sub(r"\1\2", text).strip())


def _parse(text: bytes, encoding: str) -> tuple[tuple[int, ...], np.dtype[Any], bool, str | None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            fields = _literal(text.decode(encoding))
            shape, fortran = fields["shape"], fields["fortran_order"]
            dtype = _dtype_of(fields["descr"])
    except (ValueError, SyntaxError, TypeError, LookupError, ArithmeticError) as error:
        raise DecodeError("it does not give a dtype, an order and a shape") from error
    except (RecursionError, MemoryError) as error:
        raise DecodeError("it is nested too deeply") from error
    if not isinstance(shape, tuple) or not all(type(n) is int and n >= 0 for n in shape):
        raise DecodeError("its shape is not a tuple of sizes")
    if not isinstance(fortran, bool):
        raise DecodeError("its fortran_order is neither True nor False")
    while dtype.shape:
        shape, dtype = shape + dtype.shape, dtype.base
    if len(dtype.names or ()) > MAX_FEATURES:
        raise UnsupportedError(_TOO_MANY_FIELDS)
    depth = _depth(dtype)
    if len(shape) + depth > 2 * _MAX_AXES - 2 or depth > MAX_NESTING:
        raise UnsupportedError("its axes and fields are nested past the limit")
    if prod(max(n, 1) for n in shape) * max(dtype.itemsize, 1) >> 62:
        raise DecodeError("its shape is larger than any file")
    descr = fields["descr"]
    return (
        shape,
        dtype,
        fortran,
        descr if isinstance(descr, str) and descr in NARROW_FLOATS else None,
    )


_parse_again = lru_cache(256)(_parse)


def _dtype_of(descr: Any) -> np.dtype[Any]:
    # ml_dtypes saves float8_e5m2 as '<f1', which NumPy does not know: keep the raw bytes.
    dtype: np.dtype[Any] = np.dtype("V1") if descr == "<f1" else npy_format.descr_to_dtype(descr)
    return dtype


def _depth(dtype: np.dtype[Any]) -> int:
    """Levels of fields, and the axes that they add."""
    if dtype.shape:
        return len(dtype.shape) + _depth(dtype.base)
    return max((_depth(dtype[name]) + 1 for name in dtype.names or ()), default=0)


def format_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    descr = stored_descr(dtype) or npy_format.dtype_to_descr(dtype)
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    text = repr(fields)
    version = 3 if not text.isascii() else 2 if len(text) > 65_000 else 1
    width, body = 2 if version == 1 else 4, text.encode()
    body += b" " * (-(8 + width + len(body) + 1) % 64) + b"\n"
    return MAGIC + bytes([version, 0]) + len(body).to_bytes(width, "little") + body
