"""Lists the members of a ZIP, even one that has lost its directory."""

import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.core.source import ByteSource, SliceSource, SourceFile
from viewer.storage.compression.inflate import Inflater

LOCAL_MAGIC = b"PK\x03\x04"
_ENTRY_MAGIC = b"PK\x01\x02"
_DESCRIPTOR_MAGIC = b"PK\x07\x08"
_MAGICS = (LOCAL_MAGIC, _ENTRY_MAGIC)
_LOCAL = struct.Struct("<4sHHHHHIIIHH")
_WRAP = 1 << 32
_END_REACH = 22 + 20 + 0xFFFF  # the end record, the Zip64 locator and a comment
_ZIP64_LOCATOR = b"PK\x06\x07"
_ENCRYPTED, _HAS_DESCRIPTOR, _UTF8_NAME = 0x1, 0x8, 0x800


@dataclass(slots=True)
class ZipMember:
    """`start` is where its data begins, or None if its local header is damaged.

    `size` and `crc` are None where the writer never came back to fill them in.
    """

    name: str
    header_offset: int
    start: int | None
    method: int
    encrypted: bool
    packed_size: int
    size: int | None
    crc: int | None
    wrapped: bool = False  # a size or its place lost the bits above 32


def from_directory(source: ByteSource) -> list[ZipMember] | None:
    """None if the archive has no usable central directory."""
    try:
        with zipfile.ZipFile(SourceFile(source)) as archive:
            listed, directory = archive.infolist(), archive.start_dir
    except ReadError:
        raise
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError, struct.error):
        return None
    # A damaged length in one entry makes zipfile pass over the next without a word.
    if any(_ENTRY_MAGIC in one.orig_filename.encode() + one.extra + one.comment for one in listed):
        return None
    wrapped = directory >= _WRAP and _unwrap(source, listed, directory)
    members = []
    for info in listed:
        local = _local_member(source, info.header_offset) if info.header_offset >= 0 else None
        encrypted = bool(info.flag_bits & _ENCRYPTED)
        listed_as = (info.orig_filename, info.compress_type, encrypted)
        agrees = local is not None and (local.name, local.method, local.encrypted) == listed_as
        members.append(
            ZipMember(
                info.filename,
                max(info.header_offset, 0),
                local.start if local and agrees else None,
                info.compress_type,
                encrypted,
                info.compress_size,
                info.file_size,
                info.CRC,
                wrapped,
            )
        )
    # Where the directory's own place is stated wrongly, every member's is.
    lost = all(one.start is None for one in members) and all(one.header_offset for one in listed)
    return None if lost and _local_member(source, 0) else members


def _unwrap(source: ByteSource, listed: list[zipfile.ZipInfo], directory: int) -> bool:
    """Mend places and sizes that a writer without Zip64 cut to 32 bits. True if it was one.

    Each member ends where the next begins, and begins where its own header is found.
    """
    if _ZIP64_LOCATOR in source.read(source.size - _END_REACH, _END_REACH):
        return False
    end = directory
    for info in reversed(listed):
        latest = end - _LOCAL.size - info.compress_size
        for at in range(latest - (latest - info.header_offset) % _WRAP, -1, -_WRAP):
            local = _local_member(source, at)
            if local and local.start and local.name == info.orig_filename:
                lost = max(end - local.start - info.compress_size, 0) // _WRAP * _WRAP
                info.header_offset, end = at, at
                info.compress_size += lost
                info.file_size += lost * (info.compress_type == zipfile.ZIP_STORED)
                break
    return True


def from_local_headers(source: ByteSource) -> Iterator[ZipMember]:
    at: int | None = 0
    while at is not None:
        member = _local_member(source, at)
        if member is None or member.start is None:
            at = _search(source, LOCAL_MAGIC, at + 1)
            continue
        if member.size is None:
            _measure(source, member, member.start)
        yield member
        at = member.start + member.packed_size


def _local_member(source: ByteSource, at: int) -> ZipMember | None:
    fixed = source.read(at, _LOCAL.size) if at < source.size else b""
    if len(fixed) < _LOCAL.size or not fixed.startswith(LOCAL_MAGIC):
        return None
    _, _, flags, method, _, _, crc, packed, size, name_length, extra_length = _LOCAL.unpack(fixed)
    rest = source.read(at + _LOCAL.size, name_length + extra_length)
    name = rest[:name_length].decode("utf-8" if flags & _UTF8_NAME else "cp437", "replace")
    extra = rest[name_length:]
    while len(extra) >= 20:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == 1 and length >= 16:  # zip64
            size, packed = struct.unpack_from("<QQ", extra, 4)
        extra = extra[4 + length :]
    start = at + _LOCAL.size + name_length + extra_length
    # A size of 0 is either true, or was never filled in.
    known = not flags & _HAS_DESCRIPTOR and (packed > 0 or source.read(start, 4) in _MAGICS)
    stated = (size, crc) if known else (None, None)
    return ZipMember(name, at, start, method, bool(flags & _ENCRYPTED), packed, *stated)


def _measure(source: ByteSource, member: ZipMember, start: int) -> None:
    """Find the end of a member that was streamed, or that its writer never finished."""
    rest = max(source.size - start, 0)
    if member.method == zipfile.ZIP_DEFLATED:
        inflater = Inflater(SliceSource(source, start, rest), "deflate", {})
        while not inflater.ended:
            inflater.step()
        member.packed_size = inflater.consumed
    else:
        end = _search(source, _DESCRIPTOR_MAGIC, start)
        while end is not None and source.read(end + 8, 4) != struct.pack(
            "<I", (end - start) % 2**32
        ):
            end = _search(source, _DESCRIPTOR_MAGIC, end + 1)
        member.packed_size = rest if end is None else end - start
    descriptor = source.read(start + member.packed_size, 8)
    if len(descriptor) == 8 and descriptor.startswith(_DESCRIPTOR_MAGIC):
        member.crc = int.from_bytes(descriptor[4:], "little")


def _search(source: ByteSource, magic: bytes, at: int) -> int | None:
    length = 4096  # what is sought is usually near
    while at < source.size:
        if (place := source.read(at, length + len(magic)).find(magic)) >= 0:
            return at + place
        at, length = at + length, min(4 * length, MIB)
    return None
