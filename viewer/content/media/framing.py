"""Holds a file of sound or video against the lengths and checksums that it states.

Decoders end quietly where a file is cut, so only its framing shows that something is missing.
"""

import struct
import zlib
from collections.abc import Callable
from enum import Enum

from viewer.content.media import signatures
from viewer.content.media.signatures import after_tags, mp3_frame_size
from viewer.content.media.wav import STREAMED, data_chunk
from viewer.core.cancel import check_cancelled

_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"mfra", b"sidx")
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_HEADER_PAGES = 2
_TAG_SLACK = 128  # some writers count an ID3v1 tag, which a tag editor may have removed


class Flaw(Enum):
    """Each value follows a file's name in a sentence."""

    CUT = "ends early"
    UNFINISHED = "has no index (its moov box), so it was cut or never finished"
    DAMAGED = "is damaged"
    ABRUPT = "has no proper end, so it may have been cut"
    PATCHED = "has parts that a decoder skips or patches up"

    @property
    def certain(self) -> bool:
        """Recorded streams are often `ABRUPT` or `PATCHED`, and play well."""
        return self not in (Flaw.ABRUPT, Flaw.PATCHED)


def framing_flaw(data: bytes, format_name: str) -> Flaw | None:
    return _WALKS[format_name](data)


def _wav(data: bytes) -> Flaw | None:
    if data.startswith(b"RIFX"):
        return Flaw.CUT if len(data) + 1 < int.from_bytes(data[4:8], "big") < STREAMED else None
    if chunk := data_chunk(data):
        return Flaw.CUT if chunk.cut else None
    return Flaw.CUT if int.from_bytes(data[4:8], "little") + 8 > len(data) else None


def _flac(data: bytes) -> Flaw | None:
    """Its frames state no length: only decoding finds a cut among them."""
    at = after_tags(data) + 4
    while at + 4 <= len(data):
        last, at = data[at] & 0x80, at + 4 + int.from_bytes(data[at + 1 : at + 4], "big")
        if last and at <= len(data):
            return None
    return Flaw.CUT


def _ogg(data: bytes) -> Flaw | None:
    at, ended, pages = 0, False, dict[int, int]()
    while data.startswith(b"OggS", at):
        check_cancelled()
        if at + 27 > len(data):
            return Flaw.CUT
        flags, _, serial, number, checksum, count = struct.unpack_from("<BqIIIB", data, at + 5)
        end = at + 27 + count + sum(data[at + 27 : at + 27 + count])
        if end > len(data):
            return Flaw.CUT
        if checksum != _ogg_checksum(data[at : at + 22] + bytes(4) + data[at + 26 : end]):
            return Flaw.DAMAGED
        # A recording that joins a live stream skips pages once, after the headers.
        if not flags & 2 and _HEADER_PAGES < pages.get(serial, 0) != number - 1:
            return Flaw.DAMAGED
        at, ended, pages[serial] = end, bool(flags & 4), number
    if ended:
        return None
    if data.find(b"OggS\0", at) >= 0:
        return Flaw.DAMAGED
    return Flaw.CUT if 0 < len(data) - at < 4 else Flaw.ABRUPT


def _ogg_checksum(page: bytes) -> int:
    """It is zlib's CRC with the bits in the other order, and nothing inverted."""
    mirrored = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_REVERSED_BITS), "big")


def mp3_stated_bytes(data: bytes) -> int | None:
    """The length of all frames, if the first is a Xing header that gives it."""
    start = after_tags(data)
    for at in (start + 13, start + 21, start + 36):  # by version and channels
        if data[at : at + 4] in (b"Xing", b"Info") and at + 16 <= len(data):
            flags, _, size = struct.unpack_from(">III", data, at + 4)
            return int(size) if flags & 3 == 3 else None
    return None


def _mp3(data: bytes) -> Flaw | None:
    at = after_tags(data)
    # Writers differ on whether the tags count, so they count in the file's favour.
    if at >= len(data) or (mp3_stated_bytes(data) or 0) > len(data) + _TAG_SLACK:
        return Flaw.CUT
    while size := mp3_frame_size(data, at):
        at += size
    if at <= len(data):
        return None
    return Flaw.CUT if mp3_stated_bytes(data) else Flaw.ABRUPT


def _mp4(data: bytes) -> Flaw | None:
    at, seen = 0, set[bytes]()
    while at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        if size == 1:
            size = int.from_bytes(data[at + 8 : at + 16].ljust(8, b"\xff"), "big")
        if name in _BOXES:
            seen.add(name)
            if at + size > len(data):
                return Flaw.CUT
        if size < 8:  # 0 is "to the end"
            break
        at += size
    if b"moov" not in seen:
        return Flaw.UNFINISHED
    return None if b"mdat" in seen else Flaw.CUT


def _matroska(data: bytes) -> Flaw | None:
    """A live recording states no length for its segment and clusters, but does for each block."""
    at = 0
    while at < len(data):
        middle = at + 9 - data[at].bit_length()
        if middle >= len(data):
            return Flaw.CUT
        width = 9 - data[middle].bit_length()
        if middle - at > 4 or width > 8:
            return None  # no element: the decoder has to judge
        name, unknown = data[at:middle], (1 << 7 * width) - 1
        size, at = int.from_bytes(data[middle : middle + width], "big") & unknown, middle + width
        if size != unknown or name not in (_SEGMENT, _CLUSTER):
            at += size
            if name == _SEGMENT:
                break
    return Flaw.CUT if at > len(data) else None


_WALKS: dict[str, Callable[[bytes], Flaw | None]] = {
    signatures.WAV: _wav,
    signatures.FLAC: _flac,
    signatures.OGG: _ogg,
    signatures.MP3: _mp3,
    signatures.MP4: _mp4,
    signatures.WEBM: _matroska,
}
