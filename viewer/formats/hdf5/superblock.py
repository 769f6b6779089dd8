"""The start of an HDF5 file, which says how long the file is."""

import struct

from viewer.core.source import ByteSource
from viewer.formats.hdf5.model import SUPERBLOCK_PLACES, superblock_place

_SWMR_WRITER = 4  # among the flags of a superblock of version 3
_WORD = 0xFFFFFFFF


class Superblock:
    """`size` is the length to expect. The library is to read `mended` at `place`.

    A writer in SWMR mode notes the length only when it closes the file. The library allows for
    that only in files that it opens by path, so it is shown the real length instead.
    """

    def __init__(self, source: ByteSource) -> None:
        head = source.read(0, SUPERBLOCK_PLACES[-1] + 128)
        self.place, self.mended, self.size = superblock_place(head) or 0, b"", len(head) + 48
        if len(block := head[self.place :]) < 48:
            return
        width, first = (block[13], 24 + 4 * block[8]) if block[8] < 2 else (block[9], 12)
        start, stop, end = (first + addresses * width for addresses in (2, 3, 4))
        self.size = int.from_bytes(block[start:stop], "little") % (1 << 62)
        stale = block[8] == 3 and block[11] & _SWMR_WRITER and width == 8
        if stale and self.size < source.size and _lookup3(block[:end]) == block[end : end + 4]:
            self.size = source.size
            body = block[:start] + self.size.to_bytes(width, "little") + block[stop:end]
            self.mended = body + _lookup3(body)


def _lookup3(data: bytes) -> bytes:
    """Bob Jenkins's hash, which is the checksum of HDF5's metadata."""

    def turned(word: int, bits: int) -> int:
        return (word << bits | word >> 32 - bits) & _WORD

    a = b = c = 0xDEADBEEF + len(data)
    triples = list(struct.iter_unpack("<3I", data + bytes(-len(data) % 12)))
    for place, (x, y, z) in enumerate(triples, 1):
        a, b, c = a + x & _WORD, b + y & _WORD, c + z & _WORD
        for bits in (4, 6, 8, 16, 19, 4) if place < len(triples) else ():
            a, b, c = b, c + b & _WORD, (a - c & _WORD) ^ turned(c, bits)
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, (c ^ b) - turned(b, bits) & _WORD, a
    return b.to_bytes(4, "little")
