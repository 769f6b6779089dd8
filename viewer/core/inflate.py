"""Decompression that reads on past damage, a step at a time."""

import copy
from typing import Any

from zlib_ng import zlib_ng

from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource

WINDOW_BITS = {"gzip": 31, "zlib": 15, "deflate": -15}
_INPUT_BYTES = 128 * KIB
_OUTPUT_BYTES = 1 * MIB
_GZIP_MAGIC = b"\x1f\x8b\x08"


class Inflater:
    """A place in a compressed stream. Copies of it are the checkpoints of random access."""

    def __init__(self, packed: ByteSource, codec: str, faults: dict[int, Finding]) -> None:
        self._packed, self._codec, self._faults = packed, codec, faults
        self._zlib: Any = None
        self._member_start = 0
        self.consumed = 0
        self.produced = 0
        self.ended = False

    def copy(self) -> "Inflater":
        twin = copy.copy(self)
        twin._zlib = self._zlib and self._zlib.copy()
        return twin

    def step(self) -> bytes:
        """Return the next output, which may be empty before the stream has `ended`."""
        data = self._packed.read(self.consumed, _INPUT_BYTES)
        if self._zlib is None:
            if self.consumed and (not data or self._codec == "deflate"):
                self.ended = True
                return b""
            self._zlib = zlib_ng.decompressobj(WINDOW_BITS[self._codec])
            self._member_start = self.consumed
        before = self._zlib.copy()
        try:
            output: bytes = self._zlib.decompress(data, _OUTPUT_BYTES)
        except zlib_ng.error as error:
            return self._salvage(before, data, str(error))
        self.produced += len(output)
        if self._zlib.eof:
            self.consumed += len(data) - len(self._zlib.unused_data)
            self._zlib = None
        elif data or output:
            self.consumed += len(data) - len(self._zlib.unconsumed_tail)
        else:
            self._report(
                "truncated",
                f"The {self._codec} stream stops at byte {self.consumed:,} of the file, before "
                "its end mark: an unfinished download, or a writer that was not closed. "
                "Fetch it again, or repair it to keep what came before.",
            )
            self.ended = True
        return output

    def _salvage(self, decompressor: Any, data: bytes, complaint: str) -> bytes:
        """A call that raises discards its output, so feed its input again in ever finer pieces."""
        pieces, fed = [], 0
        for size in (4096, 64, 1):
            while fed < len(data):
                trial = decompressor.copy()
                try:
                    pieces.append(trial.decompress(data[fed : fed + size]))
                except zlib_ng.error:
                    break
                decompressor, fed = trial, fed + size
        output = b"".join(pieces)
        self.produced += len(output)
        self.consumed += fed
        self._describe_failure(data, complaint)
        # A cut member swallows the start of the next before it fails, so look back for that.
        back = 0 if "check" in complaint else _INPUT_BYTES
        following = self._find_member(max(self._member_start + 1, self.consumed - back))
        self._zlib = None
        if following is None:
            self.ended = True
        else:
            self.consumed = following
        return output

    def _describe_failure(self, data: bytes, complaint: str) -> None:
        codec = self._codec
        if "data check" in complaint or "length check" in complaint:
            found = f"The {codec} checksum does not match what the stream holds"
        elif self._member_start and self.consumed - self._member_start < 4:
            filler = "stray" if data.strip(b"\0") else "zero"
            found = f"The {codec} stream is followed by {filler} bytes"
        else:
            found = f"The {codec} stream does not decompress ({complaint.rpartition(': ')[2]})"
        self._report(
            "compression",
            f"{found}, at byte {self.consumed:,} of the file: it was altered in storage or "
            "transfer. Fetch it again, or repair it to keep what could be read.",
        )

    def _report(self, kind: str, message: str) -> None:
        self._faults[self._member_start] = Finding(kind, message, offset=self.produced)

    def _find_member(self, start: int) -> int | None:
        """Find the next gzip member that really decompresses."""
        while self._codec == "gzip":
            window = self._packed.read(start, MIB)
            place = window.find(_GZIP_MAGIC)
            while place >= 0:
                if self._starts_member(start + place):
                    return start + place
                place = window.find(_GZIP_MAGIC, place + 1)
            if len(window) < MIB:
                break
            start += MIB - len(_GZIP_MAGIC) + 1
        return None

    def _starts_member(self, offset: int) -> bool:
        trial = zlib_ng.decompressobj(WINDOW_BITS["gzip"])
        try:
            return bool(trial.decompress(self._packed.read(offset, 4 * KIB), 64 * KIB))
        except zlib_ng.error:
            return False
