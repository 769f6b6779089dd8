"""NumPy's NPY: a header and raw data, possibly several times over."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import IO, BinaryIO

from viewer.core.causes import RETURNS_LIKELY_DROPPED
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_FEATURES, MIB
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource
from viewer.core.values import Array, NumpyArray, ObjectArray
from viewer.formats.numpy.narrow_floats import (
    GUESSED,
    NARROW_FLOATS,
    WidenedArray,
    narrowed,
    stored_descr,
)
from viewer.formats.numpy.npy_header import MAGIC, HeaderCut, NpyHeader, format_header, read_header
from viewer.formats.numpy.stored_array import StoredArray

_UNFINISHED = "an unfinished download, or a writer that was stopped"


class Npy(ArrayFormat):
    name = "npy"
    title = "NPY"
    extensions = (".npy",)
    holds_samples = True  # a folder of many is one table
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
            end = add_array(file, name, source, offset, size)
            if end is None or (offset := end) >= size:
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

    def verify(self, source: ByteSource, file: ArrayFile) -> Iterator[Finding]:
        cut = any(one.kind == "truncated" for one in file.findings)
        if cut and list(file.arrays) == ["array"] and _lacks_returns(source):
            yield replace(RETURNS_LIKELY_DROPPED, feature="array")

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        for array in arrays.values():
            write_array(array, out)


def _lacks_returns(source: ByteSource) -> bool:
    """Whether a short array lacks about as many bytes as it should have had CR LF, and has none."""
    header, size = read_header(source, 0), source.size
    missing = header.data_offset + prod(header.shape) * header.dtype.itemsize - size
    if missing > size // 1000:
        return False
    returns = feeds = 0
    for start in range(header.data_offset, size, MIB):
        data = source.read(start, MIB + 1)
        if b"\r\n" in data:
            return False
        returns, feeds = returns + data.count(b"\r"), feeds + data.count(b"\n")
    expected = returns * feeds / size
    return expected >= 0.5 and missing <= 4 * expected + 4


def add_array(
    file: ArrayFile, name: str, source: ByteSource, offset: int, size: int, base: int = 0
) -> int | None:
    """Add the array at an offset and say where it ends, or add the reason why not.

    `base` is where the source starts.
    """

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
        return _add_objects(file, name, source, header, report)
    array = StoredArray(source, header.data_offset, header.shape, header.dtype, header.fortran)
    rows, available = array.readable_rows, size - header.data_offset
    array.limit_to(available)
    if available < array.nbytes:
        whole_bytes = array.readable_rows * (array.nbytes // max(rows, 1)) * array.row_major
        keep = ", or repair it to keep the complete rows" * bool(array.readable_rows)
        report(
            "truncated",
            f"{name} has {available:,} of its {array.nbytes:,} bytes, which hold "
            f"{array.readable_rows:,} of {counted(rows, 'row')}: {_UNFINISHED}. "
            f"Fetch it again{keep}.",
            header.data_offset + whole_bytes,
        )
    file.arrays[name] = array
    if header.narrow:
        file.arrays[name] = WidenedArray(array, NARROW_FLOATS[header.narrow], "V" in header.narrow)
    if header.narrow == GUESSED:
        report(
            "schema",
            f"{name} is shown as {NARROW_FLOATS[GUESSED]}, which is a guess: ml_dtypes saves its "
            "other one-byte types, such as int4, alike. Save it as float32 to keep its meaning.",
        )
    return array.offset + array.nbytes


def _add_objects(
    file: ArrayFile,
    name: str,
    source: ByteSource,
    header: NpyHeader,
    report: Callable[[str, str], None],
) -> int | None:
    from viewer.formats.numpy.object_array import read_objects
    from viewer.formats.numpy.pickle_reader import PickleCut

    subject = f"{name} is an array of Python objects, stored as a pickle"
    try:
        values, length = read_objects(source, header.data_offset)
        if values.shape != header.shape:
            raise DecodeError("it has another shape than the header")
    except PickleCut:
        report("truncated", f"{subject} that ends early: {_UNFINISHED}. Fetch it again.")
    except DecodeError as error:
        report("framing", f"{subject} that is damaged: {error}. Fetch or write the file again.")
    except UnsupportedError as error:
        report(
            "unsupported",
            f"{subject}, and is not shown: {error}. Nothing in it was run. Save it as plain "
            "arrays to see it.",
        )
    else:
        file.arrays[name] = ObjectArray(values, length)
        return header.data_offset + length
    return None


def write_array(array: Array, out: IO[bytes]) -> None:
    out.write(format_header(array.shape, array.dtype))
    if array.dtype.hasobject:  # as NumPy stores them; they are plain data, having been read here
        import pickle

        pickle.dump(array.read(tuple(map(range, array.shape))), out, protocol=4)
    else:
        write_values(array, out)


def write_values(array: Array, out: IO[bytes]) -> None:
    narrow = stored_descr(array.dtype)

    def write(values: NumpyArray) -> None:
        out.write((narrowed(values, narrow) if narrow else values).tobytes())

    if not array.ndim:
        write(array[()])
        return
    row_bytes = prod(array.shape[1:]) * array.dtype.itemsize
    step = max(32 * MIB // max(row_bytes, 1), 1)
    for first in range(0, array.shape[0] if row_bytes else 0, step):
        write(array[first : first + step])
