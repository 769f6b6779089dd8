"""safetensors: a JSON header and raw tensors. A record is a tensor."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, BinaryIO, Self

import numpy as np

from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_AXES, MAX_TENSOR_HEADER_BYTES, MIB
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.plugins.record_list import TEXT, Holding, RecordList
from viewer.core.source import ByteSource
from viewer.core.values import Array, Integers, LazyFeatures, Value
from viewer.formats.numpy.narrow_floats import NARROW_FLOATS, WidenedArray, stored_descr
from viewer.formats.numpy.npy import write_values
from viewer.formats.numpy.stored_array import StoredArray

_PLAIN = {
    "BOOL": "|b1",
    "U8": "|u1",
    "I8": "|i1",
    "U16": "<u2",
    "I16": "<i2",
    "U32": "<u4",
    "I32": "<i4",
    "U64": "<u8",
    "I64": "<i8",
    "F16": "<f2",
    "F32": "<f4",
    "F64": "<f8",
    "C64": "<c8",
}
_NARROW = {
    "BF16": "bfloat16",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_METADATA = "__metadata__"
_PIECE = 1 << 21  # elements
_UNFINISHED = "an unfinished download, or a writer that was stopped"
_FIGURES = ("min", "max", "nan_count", "inf_count")


@dataclass(slots=True)
class StoredTensor:
    """`code` is the header's name for its type. One of an unknown type has no `array`."""

    name: str
    code: str
    shape: tuple[int, ...]
    start: int
    end: int
    array: Array | None = None


class Safetensors(ArrayFormat):
    name = "safetensors"
    extensions = (".safetensors",)
    gives_way = True
    first_shard = 1  # as Hugging Face numbers them
    guarantee = (
        "safetensors has no checksums: its header and the place of each tensor were checked, but "
        "changed values cannot be known."
    )

    def score(self, head: bytes) -> float:
        if not re.match(rb'\{\s*["}]', head[8:64]) or head[4:8] != bytes(4):
            return 0.45 if re.search(rb'"data_offsets" ?: ?\[', head[:400]) else 0.0
        return 0.95

    def open(self, source: ByteSource) -> ArrayFile:
        file, size = ArrayFile(), source.size
        base = 8 + int.from_bytes(source.read(0, 8), "little")
        if size < base <= MAX_TENSOR_HEADER_BYTES:
            message = f"The file ends inside its header: {_UNFINISHED}. Fetch it again."
            return ArrayFile(findings=[Finding("truncated", message, size)])
        try:
            tensors, metadata = _read_header(source, base)
        except DecodeError as error:
            message = f"The header is damaged: {error}. Fetch or write the file again."
            return ArrayFile(findings=[Finding("framing", message, 0)])
        file.records = listed = TensorList(source, tensors, metadata)
        if metadata:
            file.attributes[""] = {name: str(value) for name, value in metadata.items()}
        reach = base
        for row, tensor in enumerate(tensors):
            if tensor.end > size:
                listed.whole_rows = row
                message = (
                    f"The file ends at {tensor.name}, and so holds {row:,} of its "
                    f"{counted(len(tensors), 'tensor')}: {_UNFINISHED}. Fetch it again, or repair "
                    "it to keep those."
                )
                file.findings.append(Finding("truncated", message, size, row=row))
                return file
            try:
                if tensor.start != reach:
                    raise DecodeError("it does not start where the one before it ends")
                tensor.array = file.arrays[tensor.name] = _array(source, tensor)
            except DecodeError as error:
                message = f"The header is wrong about {tensor.name}: {error}. Fetch it again."
                file.findings.append(Finding("framing", message, tensor.start, row=row))
            except UnsupportedError as error:
                message = f"The values of {tensor.name} are not shown: {error}."
                file.findings.append(Finding("schema", message))
            reach = tensor.end
        if reach < size:
            message = (
                f"The tensors are followed by {counted(size - reach, 'byte')} that the header "
                "does not describe, so safetensors refuses the file. Repair drops them."
            )
            file.findings.append(Finding("framing", message, reach, size - reach))
        return file

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        codes = {descr: code for code, descr in (_PLAIN | _NARROW).items()}
        codes |= {descr: codes[name] for descr, name in NARROW_FLOATS.items()}
        entries = []
        for name, array in arrays.items():
            descr = stored_descr(array.dtype) or array.dtype.str
            if descr not in codes or (array.dtype.kind == "V"):
                raise UsageError(f"safetensors has no type for {name}, which is {array.dtype}.")
            entries.append((name, codes[descr], array.shape, array.size * int(descr[2:])))
        out.write(_header(entries, {}))
        for array in arrays.values():
            write_values(array, out)


def _read_header(source: ByteSource, base: int) -> tuple[list[StoredTensor], dict[str, Any]]:
    if base > MAX_TENSOR_HEADER_BYTES:
        raise DecodeError(f"it claims to be {base:,} bytes long")
    try:
        header = json.loads(source.read(8, base - 8).decode())
        metadata = dict(header.pop(_METADATA, None) or {})
        tensors = []
        for name, entry in header.items():
            (start, end), shape = entry["data_offsets"], tuple(entry["shape"])
            whole = all(type(one) is int and 0 <= one < 1 << 62 for one in (start, end, *shape))
            if not whole or start > end or len(shape) > MAX_AXES:
                raise DecodeError(f"{name} has an impossible shape or place")
            name.encode(), entry["dtype"].encode()  # JSON can spell half a character
            tensors.append(StoredTensor(name, entry["dtype"], shape, base + start, base + end))
    except DecodeError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise DecodeError("it is not the JSON that lists the tensors") from None
    return sorted(tensors, key=lambda one: (one.start, one.end)), metadata


def _array(source: ByteSource, tensor: StoredTensor) -> Array:
    descr = _PLAIN.get(tensor.code) or _NARROW.get(tensor.code)
    if descr is None:
        raise UnsupportedError(f"Recordscope does not read the type {tensor.code}")
    dtype = np.dtype(descr if tensor.code in _PLAIN else "V2" if tensor.code == "BF16" else "V1")
    if prod(tensor.shape) * dtype.itemsize != tensor.end - tensor.start:
        raise DecodeError("its shape and type do not fit its bytes")
    if prod(filter(None, tensor.shape)) >= 1 << 56:
        raise UnsupportedError("its shape is past what NumPy holds")
    array = StoredArray(source, tensor.start, tensor.shape, dtype, False)
    return array if tensor.code in _PLAIN else WidenedArray(array, descr)


def _header(
    entries: Iterable[tuple[str, str, tuple[int, ...], int]], metadata: dict[str, Any]
) -> bytes:
    header: dict[str, Any] = {_METADATA: metadata} if metadata else {}
    start = 0
    for name, code, shape, size in entries:
        if name in header:
            raise UsageError(f"Two of these tensors are called {name}, and a file holds one.")
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, start + size]}
        start += size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


class TensorList(RecordList):
    key, subject = "name", "tensor"

    def __init__(
        self, source: ByteSource, tensors: list[StoredTensor], metadata: dict[str, Any]
    ) -> None:
        self._source, self._tensors, self._metadata = source, tensors, metadata
        self.sizes = np.array([one.end - one.start for one in tensors], np.int64)
        self._figures: dict[int, tuple[float, float, int, int]] = {}

    def name_of(self, row: int) -> str:
        return self._tensors[row].name

    def record(self, row: int) -> Mapping[str, Value]:
        tensor = self._tensors[row]
        array = tensor.array
        features: dict[str, Any] = {
            "name": lambda: [tensor.name.encode()],
            "shape": lambda: [str(list(tensor.shape)).encode()],
            "dtype": lambda: [tensor.code.encode()],
        }
        if array is not None:
            features |= {one: partial(self._figure, row, n) for n, one in enumerate(_FIGURES)}
            features["tensor"] = lambda: array
        return LazyFeatures(features)

    def _figure(self, row: int, place: int) -> Value:
        if row not in self._figures:
            self._figures[row] = _measure(self._source, self._tensors[row])
        figure = self._figures[row][place]
        return np.array(figure) if np.isfinite(figure) else np.empty(0)

    def holdings(self) -> Iterator[Holding]:
        arrays = [one.array for one in self._tensors if one.array is not None]
        for name in ("name", "shape", "dtype") if self._tensors else ():
            yield Holding(name, TEXT, len(self._tensors), 1)
        for name, dtype in zip(_FIGURES, ("f8", "f8", "i8", "i8"), strict=True) if arrays else ():
            yield Holding(name, np.dtype(dtype), len(arrays), 1)
        for (kind, size), count in Counter((one.dtype, one.size) for one in arrays).items():
            yield Holding("tensor", kind, count, size)

    def write(self, picked: Sequence[tuple[Self, Integers]], out: BinaryIO) -> None:
        chosen = [(one._source, one._tensors[row]) for one, rows in picked for row in rows.tolist()]
        entries = ((one.name, one.code, one.shape, one.end - one.start) for _, one in chosen)
        out.write(_header(entries, self._metadata))
        for source, tensor in chosen:
            for start in range(tensor.start, tensor.end, 8 * MIB):
                out.write(source.read(start, min(8 * MIB, tensor.end - start)))


def _measure(source: ByteSource, tensor: StoredTensor) -> tuple[float, float, int, int]:
    """The range of the finite values, or of their magnitudes if complex; NaNs; infinities."""
    count = prod(tensor.shape)
    flat = _array(source, StoredTensor("", tensor.code, (count,), tensor.start, tensor.end))
    low, high, nans, infinities = np.inf, -np.inf, 0, 0
    for start in range(0, count, _PIECE):
        values = flat[start : start + _PIECE]
        if values.dtype.kind in "fc" and not (finite := np.isfinite(values)).all():
            here = int(np.isnan(values).sum())
            values = values[finite]
            nans, infinities = nans + here, infinities + len(finite) - len(values) - here
        if len(values):
            values = np.abs(values) if values.dtype.kind == "c" else values
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    return low, high, nans, infinities
