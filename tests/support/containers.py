"""TFRecord and RecordIO files, written from their specifications."""

import gzip
import struct
import zlib
from itertools import accumulate
from pathlib import Path

from crc32c import crc32c

MAGIC = struct.pack("<I", 0xCED7230A)
_COMPRESSORS = {None: bytes, "gzip": lambda data: gzip.compress(data, 1), "zlib": zlib.compress}


def masked_crc(data):
    crc = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def tfrecord_frame(payload):
    length = struct.pack("<Q", len(payload))
    checksums = [struct.pack("<I", masked_crc(part)) for part in (length, payload)]
    return length + checksums[0] + payload + checksums[1]


def tfrecord(payloads):
    return b"".join(map(tfrecord_frame, payloads))


def recordio_frame(payload):
    """One record as dmlc writes it: split wherever the magic lies on the four-byte grid."""
    parts = [payload]
    if MAGIC in payload:
        cuts = [at for at in range(0, len(payload), 4) if payload[at : at + 4] == MAGIC]
        starts = [0, *(cut + 4 for cut in cuts)]
        parts = [payload[a:b] for a, b in zip(starts, [*cuts, len(payload)], strict=True)]
    flags = [0] if len(parts) == 1 else [1] + [2] * (len(parts) - 2) + [3]
    return b"".join(
        MAGIC + struct.pack("<I", flag << 29 | len(part)) + part + bytes(-len(part) % 4)
        for flag, part in zip(flags, parts, strict=True)
    )


def recordio(payloads):
    return b"".join(map(recordio_frame, payloads))


def flipped(data, offset, mask=0x01):
    """A copy of the bytes with the masked bits of one inverted."""
    copy = bytearray(data)
    copy[offset] ^= mask
    return bytes(copy)


def write_tfrecord(path, payloads, compression=None, damaged=()):
    """`compression` is gzip or zlib. The records numbered in `damaged` get a wrong checksum."""
    frames = [tfrecord_frame(payload) for payload in payloads]
    for number in damaged:
        frames[number] = flipped(frames[number], -1)
    return _write(path, _COMPRESSORS[compression](b"".join(frames)))


def write_recordio(path, payloads, index=False):
    """With `index`, an .idx is written beside it, its keys counting from 0."""
    frames = [recordio_frame(payload) for payload in payloads]
    if index:
        offsets = list(accumulate(map(len, frames), initial=0))[:-1]
        lines = "".join(f"{key}\t{offset}\n" for key, offset in enumerate(offsets))
        _write(Path(path).with_suffix(".idx"), lines.encode())
    return _write(path, b"".join(frames))


def _write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
