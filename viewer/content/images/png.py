"""What Pillow does not give of a PNG: the rows before a fault, and all of 16 bits."""

import struct
import zlib
from contextlib import suppress

import numpy as np

from viewer.content.images.headers import ImageHeader
from viewer.core.values import NumpyArray

_DEPTH_AT, _COLOUR_AT, _INTERLACE_AT = 24, 25, 28
_PIECE = 1024  # of compressed bytes; a fault loses the piece that it is in
# By colour type. Read in the other byte order, a sample yields the half that Pillow dropped.
_LOW_HALVES = {2: ("RGB", "RGB;16L"), 4: ("RGBA", "RGBA"), 6: ("RGBA", "RGBA;16L")}


def _split(data: bytes) -> tuple[bytes, bytes]:
    """All that comes before the pixels, and the compressed pixels as far as they are there."""
    at, start, parts = 8, len(data), []
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IDAT":
            start = min(start, at)
            parts.append(data[at + 8 : at + 8 + length])
        at += 12 + length
    return data[:start], b"".join(parts)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def mended(data: bytes, header: ImageHeader) -> bytes:
    """A sound file with the rows that can be inflated. The others are zero."""
    (head, packed), inflater, rows = _split(data), zlib.decompressobj(), bytearray()
    row_bytes = header.width * header.channels * data[_DEPTH_AT] // 8
    enough = (row_bytes + 4) * header.height + 16  # with the filter bytes of interlaced rows
    with suppress(zlib.error):
        for at in range(0, len(packed), _PIECE):
            if len(rows) < enough:
                rows += inflater.decompress(packed[at : at + _PIECE])
    stream = zlib.compress(rows.ljust(enough, b"\0"), 0)
    return head + _chunk(b"IDAT", stream) + _chunk(b"IEND", b"")


def with_all_bits(data: bytes, pixels: NumpyArray) -> NumpyArray:
    """Pillow cuts samples of 16 bits to 8, unless they are plain grey."""
    from PIL import Image

    if data[_DEPTH_AT] != 16 or data[_COLOUR_AT] not in _LOW_HALVES:
        return pixels
    mode, layout = _LOW_HALVES[data[_COLOUR_AT]]
    image = Image.new(mode, (pixels.shape[1], pixels.shape[0]))
    with suppress(ValueError):  # the first decoding has told of the fault
        image.frombytes(_split(data)[1], "zip", layout, data[_INTERLACE_AT])
    low = np.asarray(image)
    if layout == "RGBA":  # grey and alpha, each as two bytes
        return low.view(">u2").astype(np.uint16)
    return np.asarray(pixels.astype(np.uint16) << 8 | low)
