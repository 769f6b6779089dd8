"""What `tofile` and `np.memmap` write: values alone, which the user or an index describes."""

import re
from collections.abc import Mapping
from math import prod
from typing import BinaryIO

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_AXES
from viewer.core.plugins.contracts import ArrayFile
from viewer.core.plugins.headerless import Headerless, RawLayout
from viewer.core.source import ByteSource
from viewer.core.values import Array
from viewer.formats.numpy.narrow_floats import NARROW_FLOATS, WidenedArray
from viewer.formats.numpy.npy import write_values
from viewer.formats.numpy.stored_array import StoredArray
from viewer.formats.raw.megatron import MAGIC, open_documents

_NARROW = {name: descr for descr, name in NARROW_FLOATS.items()}


class Raw(Headerless):
    name = "raw"
    title = "Raw array"
    single = True
    companions = ((".bin", ".idx", MAGIC),)
    guarantee = (
        "A raw array has no header and no checksums: only its length was held against the type and "
        "shape that were given, or against its index. Changed values cannot be known."
    )

    def check(self, layout: RawLayout) -> None:
        _dtype(layout.dtype), _shape(layout.shape)
        if layout.offset < 0:
            raise UsageError("The offset is a number of bytes, from 0.")

    def open_as(self, source: ByteSource, layout: RawLayout) -> ArrayFile:
        self.check(layout)
        dtype, sizes, file = _dtype(layout.dtype), _shape(layout.shape), ArrayFile()
        available = max(source.size - layout.offset, 0)
        unit = prod(filter(None, sizes)) * dtype.itemsize
        shape = tuple(size or available // unit for size in sizes)
        needed = prod(shape) * dtype.itemsize
        described = f"{layout.dtype}[{layout.shape}]"
        if needed > available or (source.size and not needed):
            message = (
                f"{described} takes {counted(needed or unit, 'byte')}, but the file has "
                f"{available:,} from its offset on. Give another type or shape, or fetch it again."
            )
            return ArrayFile(findings=[Finding("unsupported", message)])
        if needed < available:  # which is no evidence of damage, since the shape may be wrong
            message = (
                f"As {described}, the last {counted(available - needed, 'byte')} belong to no row, "
                "and are left out. The type, shape or offset may be another."
            )
            file.findings.append(Finding("unsupported", message, layout.offset + needed))
        array = StoredArray(source, layout.offset, shape, dtype, False)
        narrow = layout.dtype in _NARROW
        file.arrays["array"] = WidenedArray(array, layout.dtype) if narrow else array
        return file

    def open_with(self, source: ByteSource, companion: ByteSource) -> ArrayFile:
        return open_documents(source, companion)

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        for array in arrays.values():
            write_values(array, out)


def _dtype(text: str) -> np.dtype[np.generic]:
    if text in _NARROW:
        return np.dtype(f"V{_NARROW[text][2:]}")
    try:
        if re.fullmatch(r"[<>|=]?\w+", text) and (dtype := np.dtype(text)).kind in "biufc":
            return dtype
    except TypeError:
        pass
    raise UsageError(
        f"{text!r} is no type of number. Give one such as uint16, int32, float32, bfloat16, or "
        ">i2 for big-endian values."
    )


def _shape(text: str) -> list[int]:
    """0 stands for the length that the file's size gives."""
    words = re.split(r"\s*[,x×]\s*|\s+", text.strip(" ()[],"))
    if len(words) <= MAX_AXES and all(re.fullmatch(r"\?|-1|[1-9]\d{0,17}", one) for one in words):
        sizes = [int(one) if one.isdecimal() else 0 for one in words]
        if sizes.count(0) < 2:
            return sizes
    raise UsageError(f"{text!r} is no shape. Give one such as ?,64, with at most one ?.")
