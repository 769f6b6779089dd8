"""What every decompressor shares: its place, and the words for what can befall a stream."""

import copy
from abc import ABC, abstractmethod
from typing import Self

from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource

INPUT_BYTES = 128 * KIB
OUTPUT_BYTES = 384 * KIB
SWALLOWED_BYTES = 1 * MIB  # of the next member, by one that was cut, before it fails


class StreamReader(ABC):
    """A place in a compressed stream. Copies of it are the checkpoints of random access.

    A stream is a run of members, which other formats call frames or blocks.
    """

    def __init__(self, packed: ByteSource, title: str, faults: dict[int, Finding]) -> None:
        self._packed, self._title, self._faults = packed, title, faults
        self._member_start = 0
        self.consumed = 0
        self.produced = 0
        self.ended = False

    @property
    def copyable(self) -> bool:
        """Whether a checkpoint can be made here."""
        return True

    def copy(self) -> Self:
        return copy.copy(self)

    def moved_to(self, packed: ByteSource, faults: dict[int, Finding]) -> Self:
        """This place in a longer version of the stream."""
        twin = self.copy()
        twin._packed, twin._faults = packed, faults
        return twin

    @abstractmethod
    def step(self) -> bytes:
        """Return the next output, which may be empty before the stream has `ended`.

        Steps depend on the place alone, so that every reader salvages the same bytes.
        """

    def _report_cut(self) -> None:
        self._report(
            "truncated",
            f"The {self._title} stream stops at byte {self.consumed:,} of the file, before "
            "its end mark: an unfinished download, or a writer that was not closed. "
            "Fetch it again, or repair it to keep what came before.",
        )
        self.ended = True

    def _report_restart(self, following: int) -> None:
        self._report(
            "truncated",
            f"A {self._title} stream stops at byte {following:,} of the file, where another "
            "begins: a writer was restarted, or a cut file was joined to another. Repair keeps the "
            "whole records of both.",
        )
        self.consumed = following

    def _report_failure(self, data: bytes, complaint: str) -> None:
        title = self._title
        if any(word in complaint for word in ("data check", "length check", "checksum")):
            found = f"The {title} checksum does not match what the stream holds"
        elif self._member_start and self.consumed - self._member_start < 4:
            filler = "stray" if data.strip(b"\0") else "zero"
            found = f"The {title} stream is followed by {filler} bytes"
        else:
            found = f"The {title} stream does not decompress ({complaint.rpartition(': ')[2]})"
        self._report(
            "compression",
            f"{found}, at byte {self.consumed:,} of the file: it was altered in storage or "
            "transfer. Fetch it again, or repair it to keep what could be read.",
        )

    def _report(self, kind: str, message: str) -> None:
        self._faults[self._member_start] = Finding(kind, message, offset=self.produced)

    def _find_member(self, magic: bytes, whole: bool = False) -> int | None:
        """Find the next member. A cut one swallows the start of it, so look back too."""
        start = max(self._member_start + 1, self.consumed - SWALLOWED_BYTES)
        while magic:
            window = self._packed.read(start, MIB)
            place = window.find(magic)
            while place >= 0:
                if self._starts_member(start + place, whole):
                    return start + place
                place = window.find(magic, place + 1)
            if len(window) < MIB:
                break
            start += MIB - len(magic) + 1
        return None

    def _starts_member(self, offset: int, whole: bool) -> bool:
        """A compressed file inside a payload is stored as it is, but no other member follows it."""
        return False
