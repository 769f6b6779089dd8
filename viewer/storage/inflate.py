"""Decompression that reads on past damage, a step at a time."""

import copy
from typing import Any

from zlib_ng import zlib_ng

from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource

WINDOW_BITS = {"gzip": 31, "zlib": 15, "deflate": -15}
_INPUT_BYTES = 128 * KIB
_FIRST_OUTPUT_BYTES = 4 * KIB  # an archive may have thousands of members, opened for a header
_OUTPUT_BYTES = 384 * KIB
_GZIP_MAGIC = b"\x1f\x8b\x08"
_SWALLOWED_BYTES = 1 * MIB  # of the next member, by one that was cut, before it fails
_ZlibError: Any = zlib_ng.error  # its stub does not say that it is an exception


class Inflater:
    """A place in a compressed stream. Copies of it are the checkpoints of random access."""

    def __init__(self, packed: ByteSource, codec: str, faults: dict[int, Finding]) -> None:
        self._packed, self._codec, self._faults = packed, codec, faults
        self._zlib: Any = None
        self._member_start = 0
        self._step_bytes = _FIRST_OUTPUT_BYTES
        self.consumed = 0
        self.produced = 0
        self.ended = False

    def copy(self) -> "Inflater":
        twin = copy.copy(self)
        twin._zlib = self._zlib and self._zlib.copy()
        return twin

    def step(self) -> bytes:
        """Return the next output, which may be empty before the stream has `ended`."""
        # Steps depend on the place alone, so that every reader salvages the same bytes.
        wanted = self._step_bytes
        data = self._packed.read(self.consumed, min(wanted, _INPUT_BYTES))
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
        self._step_bytes = min(max(4 * len(output), _FIRST_OUTPUT_BYTES), _OUTPUT_BYTES)
        if self._zlib.eof:
            self.consumed += len(data) - len(self._zlib.unused_data)
            self._zlib = None
        elif data or output:
            self.consumed += len(data) - len(self._zlib.unconsumed_tail)
        elif (following := self._find_member(whole=True)) is not None:
            self._report_restart(following)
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
                except _ZlibError:
                    break
                decompressor, fed = trial, fed + size
        output = b"".join(pieces)
        self.produced += len(output)
        self.consumed += fed
        following = self._find_member()
        if following is not None and following < self.consumed:
            self._report_restart(following)
        else:
            self._describe_failure(data, complaint)
            self._zlib, self.ended = None, following is None
            self.consumed = following or self.consumed
        return output

    def _report_restart(self, following: int) -> None:
        self._report(
            "truncated",
            f"A gzip stream stops at byte {following:,} of the file, where another begins: a "
            "writer was restarted, or a cut file was joined to another. Repair keeps the whole "
            "records of both.",
        )
        self._zlib, self.consumed = None, following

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

    def _find_member(self, whole: bool = False) -> int | None:
        """Find the next gzip member. A cut one swallows the start of it, so look back too."""
        start = max(self._member_start + 1, self.consumed - _SWALLOWED_BYTES)
        while self._codec == "gzip":
            window = self._packed.read(start, MIB)
            place = window.find(_GZIP_MAGIC)
            while place >= 0:
                if self._starts_member(start + place, whole):
                    return start + place
                place = window.find(_GZIP_MAGIC, place + 1)
            if len(window) < MIB:
                break
            start += MIB - len(_GZIP_MAGIC) + 1
        return None

    def _starts_member(self, offset: int, whole: bool) -> bool:
        """A gzip file inside a payload is stored as it is, but no other member follows it."""
        trial, at, produced = zlib_ng.decompressobj(WINDOW_BITS["gzip"]), offset, 0
        while at <= offset + _SWALLOWED_BYTES and not trial.eof:
            data = self._packed.read(at, 4 * KIB)
            try:
                produced += len(trial.decompress(data))
            except _ZlibError as error:
                return "data check" in str(error)
            if not data or not produced:
                return bool(produced) and not whole
            at += len(data) - len(trial.unused_data)
        after_trailer = 0 <= offset - self.consumed <= 8
        return not trial.eof or after_trailer or self._packed.read(at, 3) in (_GZIP_MAGIC, b"")
