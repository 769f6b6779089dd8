"""Snappy as TensorFlow and Hadoop frame it. Neither has a magic, a checksum or an end mark.

TensorFlow writes blocks, each after its big-endian size. Hadoop writes groups of such blocks,
each after the size that the group has when it is decompressed.
"""

import re
from typing import Any

from viewer.core.findings import Finding
from viewer.core.limits import KIB, MAX_RECORD_BYTES, MIB
from viewer.core.source import ByteSource
from viewer.storage.compression.stream import StreamReader

_LENGTH = re.compile(rb"[\x80-\xff]{0,4}[\x00-\x7f]")
_BEST_RATIO = 22  # three bytes copy 64
_WRITTEN_BLOCK_BYTES = 128 * KIB  # both libraries read into buffers of 256 KiB
_SALVAGED_BYTES = 4 * MIB


def block_sizes(head: bytes) -> tuple[int, int] | None:
    """The stored and the plain size of the block that starts here, if they fit each other."""
    stored, length = int.from_bytes(head[:4]), _LENGTH.match(head, 4)
    if not length:
        return None
    plain = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(length[0]))
    fits = 0 < stored <= 32 + plain + plain // 6 and plain <= _BEST_RATIO * stored
    return (stored, plain) if fits and plain <= MAX_RECORD_BYTES + 16 else None


def starts_tensorflow(head: bytes) -> bool:
    return bool((sizes := block_sizes(head)) and sizes[1] and expand_start(head[4:], 1))


def starts_hadoop(head: bytes) -> bool:
    sizes = block_sizes(head[4:])
    return bool(sizes and sizes[1] <= int.from_bytes(head[:4]) and starts_tensorflow(head[4:]))


def expand_start(block: bytes, limit: int) -> bytes:
    """What a block holds before its first fault. The library gives all of a block or nothing."""
    length, out = _LENGTH.match(block), bytearray()
    place = length.end() if length else len(block)
    while len(out) < limit and place + 1 < len(block):
        tag, kind = block[place] >> 2, block[place] & 3
        width = (max(tag - 59, 0), 1, 2, 4)[kind]
        number = int.from_bytes(block[place + 1 : place + 1 + width], "little")
        place += 1 + width
        if kind == 0:
            count = (number if width else tag) + 1
            out += block[place : place + count]
            place += count
            continue
        distance, count = (
            (number | tag >> 3 << 8, (tag & 7) + 4) if kind == 1 else (number, tag + 1)
        )
        if place > len(block) or not 0 < distance <= len(out):
            break
        start = len(out) - distance
        out += (out[start : start + count] * -(-count // distance))[:count]
    return bytes(out[:limit])


class SnappyReader(StreamReader):
    def __init__(
        self, packed: ByteSource, title: str, faults: dict[int, Finding], grouped: bool
    ) -> None:
        import cramjam

        super().__init__(packed, title, faults)
        self._library: Any = cramjam
        self._grouped = grouped
        self._owed = 0  # by the current group

    def step(self) -> bytes:
        self._member_start = self.consumed
        head = self._packed.read(self.consumed, 16)
        if not head and not self._owed:
            self.ended = True
            return b""
        if self._grouped and not self._owed:
            if head[:4] == bytes(4) and len(head) == 4:  # Hadoop may close with an empty group
                self.ended = True
                return b""
            self._owed, self.consumed = int.from_bytes(head[:4]), self.consumed + len(head[:4])
            head = head[4:]
        sizes = block_sizes(head)
        if sizes and (not self._grouped or sizes[1] <= self._owed):
            return self._block(*sizes)
        if len(head) < 9 and (any(head) or len(head) < 4):
            self.consumed += len(head)
            self._report_cut()
        else:
            self.consumed = self._member_start
            self._report_failure(head, "the sizes of a block contradict each other")
            self.ended = True
        return b""

    def _block(self, stored: int, plain: int) -> bytes:
        block = self._packed.read(self.consumed + 4, stored)
        self.consumed += 4 + len(block)
        self._owed -= plain * self._grouped
        try:
            output, complaint = bytes(self._library.snappy.decompress_raw(block)), ""
        except self._library.DecompressionError:
            output, complaint = expand_start(block, min(plain, _SALVAGED_BYTES)), "a corrupt block"
        self.produced += len(output)
        if len(block) < stored:
            self._report_cut()
        elif complaint:
            self._report_failure(block, complaint)
        return output


class SnappyPacker:
    def __init__(self, grouped: bool) -> None:
        import cramjam

        self._library: Any = cramjam
        self._grouped = grouped

    def compress(self, data: bytes) -> bytes:
        parts, view = [], memoryview(data).cast("B")
        for at in range(0, len(view), _WRITTEN_BLOCK_BYTES):
            plain = bytes(view[at : at + _WRITTEN_BLOCK_BYTES])
            block = bytes(self._library.snappy.compress_raw(plain))
            parts += [len(plain).to_bytes(4) * self._grouped, len(block).to_bytes(4), block]
        return b"".join(parts)

    def flush(self) -> bytes:
        return b""
