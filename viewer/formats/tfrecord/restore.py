"""Undoes the damage to one frame that its checksums can prove."""

import re
import struct
from itertools import combinations
from math import comb

from viewer.core.batch import Restored
from viewer.core.limits import MIB
from viewer.formats.tfrecord.checksum import flipped_bit, masked_crc

_CHECKSUMS = 1 << 32
_SEARCHED_BYTES = 256 * MIB  # over all the ways to put carriage returns back in one record
_SEARCHED_WAYS = 20_000


def restore_frame(frame: bytes) -> Restored | None:
    if len(frame) < 16:
        return None
    payload, stored = frame[12:-4], int.from_bytes(frame[-4:], "little")
    header_flips = _number(frame[:12]) ^ _number(_header(len(payload)))
    checksum_flips = stored ^ masked_crc(payload)
    if header_flips.bit_count() + checksum_flips.bit_count() == 1:
        # The payload stays as it is, and one of its checksums vouches for it.
        flips = header_flips or checksum_flips << 8 * (len(frame) - 4)
        return Restored(payload, 32 / _CHECKSUMS, flips.bit_length() - 1)
    if not header_flips:
        return _flip_back(payload, stored)
    length = _number(frame[:8])
    if length > len(payload) and frame[:12] == _header(length):
        return _put_returns_back(frame[12:], length - len(payload))
    return None


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", masked_crc(packed))


def _flip_back(payload: bytes, stored: int) -> Restored:
    chance = 8 * len(payload) / _CHECKSUMS
    if (bit := flipped_bit(payload, stored)) is None:
        return Restored(None, chance)
    mended = bytearray(payload)
    mended[bit // 8] ^= 1 << bit % 8
    return Restored(bytes(mended), chance, 8 * 12 + bit)


def _put_returns_back(body: bytes, missing: int) -> Restored | None:
    """A text-mode transfer turns CR LF into LF. The length says how often, the checksum where."""
    feeds = body.count(b"\n")
    if missing > min(feeds, 8):
        return None
    ways = comb(feeds, missing)
    if ways > _SEARCHED_WAYS or ways * len(body) > _SEARCHED_BYTES:
        return None
    view, chance = memoryview(body), ways / _CHECKSUMS
    for places in combinations([one.start() for one in re.finditer(b"\n", body)], missing):
        pieces = [view[a:b] for a, b in zip((0, *places), (*places, len(body)), strict=True)]
        whole = b"\r".join(pieces)
        if masked_crc(memoryview(whole)[:-4]) == _number(whole[-4:]):
            return Restored(whole[:-4], chance)
    return Restored(None, chance)
