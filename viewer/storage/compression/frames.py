"""Zstandard, xz and bzip2, whose decompressors stream but cannot be copied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from viewer.core.findings import Finding
from viewer.core.formatting import byte_size
from viewer.core.limits import KIB, MAX_WINDOW_BYTES
from viewer.core.source import ByteSource
from viewer.storage.compression.stream import (
    INPUT_BYTES,
    OUTPUT_BYTES,
    SWALLOWED_BYTES,
    StreamReader,
)

_FIRST_INPUT_BYTES = 4 * KIB  # some writers make a frame of each record
_TRIAL_STEPS = 64


@dataclass(frozen=True, slots=True)
class FrameFormat:
    """`start` makes a decompressor like the standard library's, which raises `error`."""

    magic: bytes
    start: Callable[[], Any]
    error: type[Exception]
    padded: bool = False  # zeros may follow a frame, in fours
    # What was saved of each damaged frame, and where it failed: finding that takes a second pass.
    salvaged: dict[int, tuple[bytes, int]] = field(default_factory=dict)


class FrameReader(StreamReader):
    def __init__(
        self, packed: ByteSource, title: str, faults: dict[int, Finding], kind: FrameFormat
    ) -> None:
        super().__init__(packed, title, faults)
        self._kind = kind
        self._frame: Any = None
        self._first_output = self._last_input = 0

    @property
    def copyable(self) -> bool:
        return self._frame is None

    def step(self) -> bytes:
        if self._frame is None and not self._start_frame():
            return b""
        data, hungry = b"", self._frame.needs_input
        if hungry:
            length = min(max(self.consumed - self._member_start, _FIRST_INPUT_BYTES), INPUT_BYTES)
            data = self._packed.read(self.consumed, length)
            self._last_input = self.consumed if data else self._last_input
            self.consumed += len(data)
        try:
            output: bytes = self._frame.decompress(data, OUTPUT_BYTES)
        except self._kind.error as error:
            return self._fail(str(error))
        self.produced += len(output)
        if self._frame.eof:
            self.consumed -= len(self._frame.unused_data)
            self._frame = None
        elif hungry and not data and not output:
            self._frame = None
            if (following := self._find_member(self._kind.magic, whole=True)) is None:
                self._report_cut()
            else:
                self._report_restart(following)
        return output

    def _start_frame(self) -> bool:
        head = self._packed.read(self.consumed, _FIRST_INPUT_BYTES)
        if not head:
            self.ended = True
        elif self._kind.padded and head.startswith(bytes(4)):
            self.consumed += (len(head) - len(head.lstrip(b"\0"))) // 4 * 4
        else:
            self._frame = self._kind.start()
            self._member_start, self._first_output = self.consumed, self.produced
        return self._frame is not None

    def _fail(self, complaint: str) -> bytes:
        self._frame, start = None, self._member_start
        if "memory" in complaint.lower():
            self._report(
                "unsupported",
                f"The {self._title} stream needs a window of over {byte_size(MAX_WINDOW_BYTES)}, "
                "which is the limit. Decompress the file first.",
            )
            self.ended = True
            return b""
        output, self.consumed = self._kind.salvaged.get(start) or self._salvage()
        self._kind.salvaged.clear()  # the latest is the one that is asked for again
        self._kind.salvaged[start] = output, self.consumed
        self.produced += len(output)
        head = self._packed.read(start, 4 * KIB)
        if start and not head.startswith(self._kind.magic) and self.produced == self._first_output:
            self.consumed = start
        following = self._find_member(self._kind.magic)
        if following is not None and following < self.consumed:
            self._report_restart(following)
        else:
            self._report_failure(head, complaint)
            self.ended, self.consumed = following is None, following or self.consumed
        return output

    def _salvage(self) -> tuple[bytes, int]:
        """A call that raises discards its output, so go there again and take a byte at a time."""
        frame, at = self._kind.start(), self._member_start
        known, output = self.produced - self._first_output, bytearray()
        inputs = self._inputs_again()
        try:
            while not frame.eof and len(output) <= OUTPUT_BYTES:
                hungry = frame.needs_input
                data = next(inputs, b"") if hungry else b""
                at += len(data)
                piece = frame.decompress(data, min(known, OUTPUT_BYTES) or 1)
                if hungry and not data and not piece:
                    break
                if known:
                    known -= len(piece)
                else:
                    output += piece
        except self._kind.error:
            pass
        return bytes(output), at

    def _inputs_again(self) -> Iterator[bytes]:
        for at in range(self._member_start, self._last_input, INPUT_BYTES):
            yield self._packed.read(at, min(INPUT_BYTES, self._last_input - at))
        last = self._packed.read(self._last_input, self.consumed - self._last_input)
        yield from (last[at : at + 1] for at in range(len(last)))

    def _starts_member(self, offset: int, whole: bool) -> bool:
        trial, data = self._kind.start(), self._packed.read(offset, SWALLOWED_BYTES)
        try:
            produced = len(trial.decompress(data, OUTPUT_BYTES))
            for _ in range(_TRIAL_STEPS):
                if not (trial.eof or trial.needs_input):
                    trial.decompress(b"", OUTPUT_BYTES)
        except self._kind.error:
            return False
        if not trial.eof:
            cut = trial.needs_input and len(data) < SWALLOWED_BYTES
            return bool(produced) and not (whole and cut)
        end, magic = offset + len(data) - len(trial.unused_data), self._kind.magic
        return self._packed.read(end, len(magic)) in (magic, b"")
