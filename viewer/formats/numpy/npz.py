"""NumPy's NPZ: a ZIP of NPY members. Members are read in place, never extracted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from zlib_ng import zlib_ng

from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_INFLATED_BYTES, MIB
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource, SliceSource, read_window
from viewer.core.values import Array
from viewer.formats.numpy.npy import add_array, write_array
from viewer.formats.numpy.npy_header import MAGIC, read_header
from viewer.formats.numpy.stored_array import StoredArray
from viewer.storage.inflated_source import InflatedSource

if TYPE_CHECKING:
    from viewer.formats.numpy.zip_members import ZipMember

_STORED, _DEFLATED = 0, 8
_START_MAGIC, _END_MAGIC = b"PK\x03\x04", b"PK\x05\x06"
_END_BYTES = 22
_WRAP = 1 << 32
_BEST_DEFLATE_RATIO = 1032
_ALTERED = "Fetch the archive again, or repair it to keep the other members."


class _RawMember(StoredArray):
    """A member that is no array: one blob, as numpy.load gives it."""


@dataclass(slots=True)
class _Archive(ArrayFile):
    to_verify: list[tuple[str, "ZipMember", ByteSource]] = field(default_factory=list)


class Npz(ArrayFormat):
    name = "npz"
    title = "NPZ"
    extensions = (".npz",)
    holds_samples = True  # a folder of many may be one table
    guarantee = (
        "NPZ: the checksum of every member was verified. A failed one cannot say which of the "
        "member's values changed."
    )

    def score(self, head: bytes) -> float:
        if head.startswith(_END_MAGIC):
            return 0.8
        if head.startswith(_START_MAGIC):
            cut = len(head) < 30 + int.from_bytes(head[26:28], "little")  # before its first name
            return 0.9 if cut or MAGIC in head or b".npy" in head.lower() else 0.1
        damaged = b".npy" in head[30:300] and (
            sum(map(int.__eq__, head, _START_MAGIC)) == 3
            or MAGIC in head[:400]
            or _END_MAGIC in head
        )
        return 0.1 if damaged or head == _START_MAGIC[:3] else 0.0

    def open(self, source: ByteSource) -> ArrayFile:
        from viewer.formats.numpy import zip_members

        archive = _Archive()
        members = zip_members.from_directory(source)
        if members is None:
            members = list(zip_members.from_local_headers(source))
            archive.findings.append(_lost_directory(source))
        last = {member.name: member for member in members if not member.name.endswith("/")}
        for member in last.values():
            _add_member(archive, source, member)
        for name, count in Counter(member.name for member in members).items():
            if count > 1 and name in last:
                message = (
                    f"The archive has {count:,} members called {name}, as after appending to it. "
                    "Only the last is shown, which is the one that NumPy loads."
                )
                archive.findings.append(Finding("unsupported", message))
        if any(member.wrapped for member in members):
            message = (
                "The archive was written without Zip64, so its sizes and places wrapped at 4 GiB. "
                "They were worked out and nothing is lost, but NumPy cannot load it: export it to "
                "a new NPZ file."
            )
            archive.findings.append(Finding("framing", message, severity="warning"))
        return archive

    def verify(self, source: ByteSource, file: ArrayFile) -> Iterator[Finding]:
        for name, member, data in file.to_verify if isinstance(file, _Archive) else ():
            crc = size = 0
            while window := read_window(data, size, MIB):
                crc, size = zlib_ng.crc32(window, crc), size + len(window)
            if isinstance(data, InflatedSource) and data.findings:
                kind, found = "compression", "does not decompress to its end"
            elif crc != member.crc or member.size not in (None, size):
                kind = "checksum"
                found = f"fails its checksum (stored {member.crc:08x}, computed {crc:08x})"
            else:
                continue
            message = f"The member {name} {found}: bits changed in storage or transfer. {_ALTERED}"
            yield Finding(kind, message, member.header_offset, member.packed_size, feature=name)

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        import zipfile

        from viewer.formats.numpy import zip_members

        members = zip_members.from_directory(like) or zip_members.from_local_headers(like)
        deflated = any(member.method == _DEFLATED for member in members)
        with zipfile.ZipFile(out, "w", _DEFLATED if deflated else _STORED) as archive:
            for name, array in arrays.items():
                raw = isinstance(array, _RawMember)
                with archive.open(name if raw else f"{name}.npy", "w", force_zip64=True) as entry:
                    if raw:
                        entry.write(array[()].tobytes())
                    else:
                        write_array(array, entry)


def _lost_directory(source: ByteSource) -> Finding:
    rest = "Its members were read from their own headers"
    advice = "Fetch it again, or repair it to keep them."
    if source.read(max(source.size - _END_BYTES, 0), 4) == _END_MAGIC:
        found = "The archive's directory is damaged: bits changed in storage or transfer."
        return Finding("framing", f"{found} {rest}. {advice}")
    found = (
        "The archive has no directory at its end: an unfinished download, or a writer that was "
        "not closed."
    )
    return Finding("truncated", f"{found} {rest}; later ones may be lost. {advice}", source.size)


def _unwrap_size(member: "ZipMember", data: ByteSource) -> None:
    """A deflated array's own header tells whether its size lost its upper bits."""
    if member.size is not None and member.packed_size * _BEST_DEFLATE_RATIO >= _WRAP:
        with suppress(DecodeError, UnsupportedError):
            header = read_header(data, 0)
            size = header.data_offset + prod(header.shape) * header.dtype.itemsize
            if size > member.size and size % _WRAP == member.size:
                member.size, member.wrapped = size, True


def _add_member(archive: _Archive, source: ByteSource, member: "ZipMember") -> None:
    is_array = member.name.lower().endswith(".npy")
    name = member.name[:-4] if is_array else member.name
    if name in archive.arrays:  # such as x.npy and x
        name = f"{name}~{len(archive.arrays)}"

    def report(kind: str, what: str) -> None:
        message = f"The member {name} {what}"
        archive.findings.append(Finding(kind, message, member.header_offset, feature=name))

    if member.start is None:
        report("framing", f"has a header that the archive's directory contradicts. {_ALTERED}")
        return
    if member.encrypted or member.method not in (_STORED, _DEFLATED):
        report("unsupported", "is encrypted, or compressed in a way that NumPy never writes.")
        return
    complete = member.start + member.packed_size <= source.size
    data: ByteSource = SliceSource(source, member.start, member.packed_size)
    if member.method == _DEFLATED:
        data = InflatedSource(data, "deflate")
    trusted = complete and member.method == _DEFLATED and member.size is not None
    if trusted:
        _unwrap_size(member, data)
    size = member.size or 0 if trusted else data.size
    if complete and member.crc is not None:
        archive.to_verify.append((name, member, data))
    if is_array or data.read(0, len(MAGIC)) == MAGIC:
        add_array(archive, name, data, 0, size, member.start)
    elif not complete:
        report("truncated", f"is cut short. {_ALTERED}")
    elif size > MAX_INFLATED_BYTES:
        report("unsupported", "is no array, and too large to show as bytes.")
    else:
        archive.arrays[name] = _RawMember(data, 0, (), np.dtype(f"V{size}"), False)
