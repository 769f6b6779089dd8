"""Walks the members of a tar archive, past damage.

The walk of `tarfile` cannot start midway, remembers every member, and takes a damaged header for
the end of the archive.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from viewer import Finding
from viewer.core.limits import KIB, MAX_HEADER_BYTES, MIB

BLOCK = 512
MAGIC, MAGIC_AT = b"ustar", 257
Read: TypeAlias = Callable[[int, int], bytes]  # offset, length
Header: TypeAlias = tuple[str, int, bytes]  # name, size, type

_BUFFER, _KEPT = 32 * KIB, 2 * MIB
_WINDOW = 256 * KIB
_MAX_END_PADDING = 2 * MIB  # tar's largest usual record
_PAX, _LONG_NAME = (b"x", b"X"), b"L"
_PREFIXES = (*_PAX, _LONG_NAME, b"g", b"K")  # the others: global pax, and a long link
_WITHOUT_DATA = (b"1", b"2", b"3", b"4", b"5", b"6")  # links, devices, folders and pipes
_FILES = (b"0", b"\0", b"7")
# A file or a pax header, with plain octal numbers and no folder before its name.
_USUAL_HEADER = re.compile(rb"(.{100}).{24}([0-7]{11})[ \0].{12}([0-7]{6})\0 ([0x]).{188}\0", re.S)
_PAX_ENTRY = re.compile(rb"([0-9]{1,9}) ([^=]{1,999})=")
_REFETCH = "Fetch it again, or repair it to keep the whole samples."


@dataclass(slots=True)
class Member:
    """An entry of the archive or, with a finding, a stretch that is none."""

    start: int
    end: int
    name: str = ""
    data_start: int = 0
    size: int = 0
    is_file: bool = False
    finding: Finding | None = None
    kind: bytes = b""


def parse_header(block: bytes) -> Header | None:
    """`tarfile` takes ten times as long, so it gets only the unusual headers."""
    if len(block) == BLOCK and (usual := _USUAL_HEADER.match(block)):
        name, size, checksum, kind = usual.groups()
        # Adler-32 holds one more than the sum of the bytes, in which the checksum counts as spaces.
        total = (zlib.adler32(block) & 0xFFFF) - 1 - sum(block[148:156]) + 8 * ord(" ")
        if total == int(checksum, 8):
            return _text(name), int(size, 8), kind
    return parse_any_header(block)


def parse_any_header(block: bytes) -> Header | None:
    if not re.fullmatch(rb" *[0-7]+[ \0]*", block[148:156]):
        return None
    import tarfile  # not at every launch: each format is asked about each file

    try:
        header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return None
    return (header.name, header.size, header.type) if header.size >= 0 else None


def buffered(read: Read) -> Read:
    """Serve the many small reads of a walk from one larger one."""
    window, first = b"", 0

    def read_buffered(offset: int, length: int) -> bytes:
        nonlocal window, first
        if not first <= offset <= offset + length <= first + len(window):
            if length > _KEPT:
                return read(offset, length)
            # A compressed source pays dearly for a step back, so what was read is not read again.
            kept = window[offset - first :] if offset >= first else b""
            window, first = (
                kept + read(offset + len(kept), max(length, _BUFFER) - len(kept)),
                offset,
            )
        return window[offset - first : offset - first + length]

    return read_buffered


def members(read: Read, position: int) -> Iterator[Member]:
    """Every member from a position on. It reads no data, so a member may overrun the file.

    An archive without its end marker closes with a `truncated` stretch, which may be empty.
    """
    if not read(position, 1):
        return
    while member := _member_at(read, position):
        yield member
        if member.finding and not read(member.end, 1):
            return
        position = member.end


def _member_at(read: Read, start: int) -> Member | None:
    place, name, size = start, None, None
    while header := parse_header(block := read(place, BLOCK)):
        place += BLOCK
        own_name, own_size, kind = header
        if kind not in _PREFIXES:
            size = 0 if kind in _WITHOUT_DATA else own_size if size is None else size
            end = place + _padded(size)
            return Member(start, end, name or own_name, place, size, kind in _FILES, kind=kind)
        if own_size > MAX_HEADER_BYTES:
            return _stretch(read, start, place - BLOCK, "")
        if kind == _LONG_NAME:
            name = _text(read(place, own_size))
        elif kind in _PAX:
            entries = _pax_entries(read(place, own_size))
            name = _text(entries[b"path"]) if b"path" in entries else name
            if b"size" in entries and re.fullmatch(rb"[0-9]{1,18}", entries[b"size"]):
                size = int(entries[b"size"])
        place += _padded(own_size)
    name = name or _text(block[:100])
    if len(block) < BLOCK and (place > start or not block or any(block)):
        found = (
            "The archive ends without its end marker, so its last sample may lack members: an "
            "unfinished download, or a writer that was not closed."
        )
        cut = Finding("truncated", f"{found} {_REFETCH}")
        return Member(start, start + len(read(start, place - start + BLOCK)), name, finding=cut)
    return _stretch(read, start, place, name)


def _stretch(read: Read, start: int, bad_header: int, name: str) -> Member | None:
    """What lies between a block that is no header and the next one. None for the archive's end."""
    end, found, zeros = next_header(read, bad_header)
    if zeros and not found and end - start <= _MAX_END_PADDING:
        return None
    if zeros and found:
        what = (
            "zero bytes in place of a header: archives were joined with cat, or space was never "
            "written. Most readers stop here without a word"
        )
    elif zeros:
        what = "zero bytes at the end: space that was reserved but never written"
    else:
        what = "bytes without a valid tar header: it was overwritten, or other output was mixed in"
    message = f"{end - start:,} {what}. A sample beside them may lack members. Repair drops them."
    return Member(start, end, name, finding=Finding("framing", message))


def next_header(read: Read, bad_header: int) -> tuple[int, bool, bool]:
    """Where the next header or the file's end is, which of them, and if all before is zero."""
    start, zeros = bad_header, True
    while True:
        window = read(start, _WINDOW + BLOCK)
        at = window.find(MAGIC, MAGIC_AT + (start == bad_header))
        while at >= 0 and not parse_header(window[at - MAGIC_AT : at - MAGIC_AT + BLOCK]):
            at = window.find(MAGIC, at + 1)
        at_end = len(window) < _WINDOW + BLOCK
        passed = at - MAGIC_AT if at >= 0 else len(window) if at_end else _WINDOW
        zeros = zeros and window.count(0, 0, passed) == passed
        start += passed
        if at >= 0 or at_end:
            return start, at >= 0, zeros


def _pax_entries(data: bytes) -> dict[bytes, bytes]:
    entries, place = {}, 0
    while (entry := _PAX_ENTRY.match(data, place)) and int(entry[1]) > len(entry[0]):
        place += int(entry[1])
        entries[entry[2]] = data[entry.end() : place - 1]
    return entries


def _text(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="surrogateescape")


def _padded(size: int) -> int:
    return size + -size % BLOCK
