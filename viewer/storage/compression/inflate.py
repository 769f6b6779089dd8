"""gzip, zlib and deflate, read on past damage. Their decompressor can be copied anywhere."""

from typing import Any, Self

from zlib_ng import zlib_ng

from viewer.core.findings import Finding
from viewer.core.limits import KIB
from viewer.core.source import ByteSource
from viewer.storage.compression.stream import (
    INPUT_BYTES,
    OUTPUT_BYTES,
    SWALLOWED_BYTES,
    StreamReader,
)

WINDOW_BITS = {"gzip": 31, "zlib": 15, "deflate": -15}
GZIP_MAGIC = b"\x1f\x8b\x08"
_FIRST_OUTPUT_BYTES = 4 * KIB  # an archive may have thousands of members, opened for a header
_ZlibError: Any = zlib_ng.error  # its stub does not say that it is an exception


class Inflater(StreamReader):
    def __init__(self, packed: ByteSource, codec: str, faults: dict[int, Finding]) -> None:
        super().__init__(packed, codec, faults)
        self._codec, self._magic = codec, GZIP_MAGIC if codec == "gzip" else b""
        self._zlib: Any = None
        self._step_bytes = _FIRST_OUTPUT_BYTES

    def copy(self) -> Self:
        twin = super().copy()
        twin._zlib = self._zlib and self._zlib.copy()
        return twin

    def step(self) -> bytes:
        wanted = self._step_bytes
        data = self._packed.read(self.consumed, min(wanted, INPUT_BYTES))
        if self._zlib is None:
            if self.consumed and (not data or self._codec == "deflate"):
                self.ended = True
                return b""
            self._zlib = zlib_ng.decompressobj(WINDOW_BITS[self._codec])
            self._member_start = self.consumed
        before = self._zlib.copy()
        try:
            output: bytes = self._zlib.decompress(data, wanted)
        except _ZlibError as error:
            return self._salvage(before, data, str(error))
        self.produced += len(output)
        # Some writers make a member of each record, and then a large read is mostly wasted.
        self._step_bytes = min(max(4 * len(output), _FIRST_OUTPUT_BYTES), OUTPUT_BYTES)
        if self._zlib.eof:
            self.consumed += len(data) - len(self._zlib.unused_data)
            self._zlib = None
        elif data or output:
            self.consumed += len(data) - len(self._zlib.unconsumed_tail)
        elif (following := self._find_member(self._magic, whole=True)) is not None:
            self._zlib = None
            self._report_restart(following)
        else:
            self._report_cut()
        return output

    def _salvage(self, decompressor: Any, data: bytes, complaint: str) -> bytes:
        """A call that raises discards its output, so feed its input again in ever finer pieces."""
        pieces, fed = [], 0
        for size in (4096, 64, 1):
            while fed < len(data):
                trial = decompressor.copy()
                try:
                    pieces.append(trial.decompress(data[fed : fed + size]))
                except _ZlibError:
                    break
                decompressor, fed = trial, fed + size
        output = b"".join(pieces)
        self.produced += len(output)
        self.consumed += fed
        following = self._find_member(self._magic)
        if following is not None and following < self.consumed:
            self._zlib = None
            self._report_restart(following)
        else:
            self._report_failure(data, complaint)
            self._zlib, self.ended = None, following is None
            self.consumed = following or self.consumed
        return output

    def _starts_member(self, offset: int, whole: bool) -> bool:
        trial, at, produced = zlib_ng.decompressobj(WINDOW_BITS["gzip"]), offset, 0
        while at <= offset + SWALLOWED_BYTES and not trial.eof:
            data = self._packed.read(at, 4 * KIB)
            try:
                produced += len(trial.decompress(data))
            except _ZlibError as error:
                return "data check" in str(error)
            if not data or not produced:
                return bool(produced) and not whole
            at += len(data) - len(trial.unused_data)
        after_trailer = 0 <= offset - self.consumed <= 8
        return not trial.eof or after_trailer or self._packed.read(at, 3) in (GZIP_MAGIC, b"")
