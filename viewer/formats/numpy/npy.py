"""NumPy's NPY: a header and raw data, possibly several times over."""

from collections.abc import Mapping
from math import prod
from typing import IO, BinaryIO

from viewer.core.contracts import ArrayFile, ArrayFormat
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_FEATURES, MIB
from viewer.core.source import ByteSource
from viewer.core.values import Array
from viewer.formats.numpy.npy_header import MAGIC, HeaderCut, format_header, read_header
from viewer.formats.numpy.stored_array import StoredArray

_UNFINISHED = "an unfinished download, or a writer that was stopped"


class Npy(ArrayFormat):
    name = "npy"
    title = "NPY"
    extensions = (".npy",)
    single = True
    guarantee = (
        "NPY has no checksums: its header and its length were checked, but changed values "
        "cannot be known."
    )

    def score(self, head: bytes) -> float:
        if head.startswith(MAGIC):
            return 1.0
        cut = len(head) > 1 and MAGIC.startswith(head)
        return 0.45 if cut or b"{'descr':" in head[10:21] else 0.0  # its magic is damaged

    def open(self, source: ByteSource) -> ArrayFile:
        file, offset, size = ArrayFile(), 0, source.size
        while len(file.arrays) < MAX_FEATURES:
            name = f"array_{len(file.arrays)}" if file.arrays else "array"
            array = add_array(file, name, source, offset, size)
            if array is None or (offset := array.offset + array.nbytes) >= size:
                return file
            if not MAGIC.startswith(source.read(offset, len(MAGIC))):
                message = (
                    f"The data is followed by {counted(size - offset, 'byte')} that no header "
                    "describes: rows were appended without updating it, or a longer file was "
                    "overwritten. NumPy ignores them, and repair drops them."
                )
                file.findings.append(Finding("framing", message, offset, size - offset))
                return file
        message = f"Only the first {MAX_FEATURES:,} arrays of this file are shown."
        file.findings.append(Finding("unsupported", message, offset))
        return file

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        for array in arrays.values():
            write_array(array, out)


def add_array(
    file: ArrayFile, name: str, source: ByteSource, offset: int, size: int, base: int = 0
) -> StoredArray | None:
    """Add the array at an offset, or the reason why not. `base` is where the source starts."""

    def report(kind: str, message: str, at: int = offset) -> None:
        file.findings.append(Finding(kind, message, base or at, feature=name))

    try:
        header = read_header(source, offset)
    except HeaderCut:
        report(
            "truncated",
            f"The data ends inside the header of {name}: {_UNFINISHED}. Fetch it again.",
        )
        return None
    except UnsupportedError as error:
        report("unsupported", f"{name} is not shown: {error}.")
        return None
    except DecodeError as error:
        report(
            "framing",
            f"The header of {name} is damaged: {error}. Without it the values cannot be read: "
            "fetch or write the file again.",
        )
        return None
    if header.dtype.hasobject:
        report(
            "unsupported",
            f"{name} is an array of Python objects with shape {header.shape}, stored as a pickle. "
            "It is never opened, because unpickling can run code. Save it as plain arrays to "
            "see it.",
        )
        return None
    array = StoredArray(source, header.data_offset, header.shape, header.dtype, header.fortran)
    rows, available = array.readable_rows, size - header.data_offset
    array.limit_to(available)
    if available < array.nbytes:
        whole_bytes = array.readable_rows * (array.nbytes // max(rows, 1)) * array.row_major
        report(
            "truncated",
            f"{name} has {available:,} of its {array.nbytes:,} bytes, which hold "
            f"{array.readable_rows:,} of {counted(rows, 'row')}: {_UNFINISHED}. Fetch it again, or "
            "repair it to keep the complete rows.",
            header.data_offset + whole_bytes,
        )
    file.arrays[name] = array
    return array


def write_array(array: Array, out: IO[bytes]) -> None:
    out.write(format_header(array.shape, array.dtype))
    if not array.ndim:
        out.write(array[()].tobytes())
        return
    row_bytes = prod(array.shape[1:]) * array.dtype.itemsize
    step = max(32 * MIB // max(row_bytes, 1), 1)
    for first in range(0, array.shape[0] if row_bytes else 0, step):
        out.write(array[first : first + step].tobytes())
