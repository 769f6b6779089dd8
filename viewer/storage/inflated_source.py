"""Random access into compressed streams."""

import threading
import weakref
from bisect import bisect_right
from collections import deque
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from viewer.core.findings import Finding
from viewer.core.limits import KIB, MIB
from viewer.core.source import ByteSource
from viewer.storage.compression.codecs import CODECS
from viewer.storage.compression.stream import StreamReader

if TYPE_CHECKING:
    from viewer.storage.compression.spill import Spill

# The caps hold for the process, not for a source: a dataset may have thousands of shards.
_MAX_CHECKPOINTS = 1024  # 40 KiB each, and any input that was left over
_THIN_EVERY = 32
_MAX_IDLE_CURSORS = 12
_FIRST_SPACING = 512 * KIB
_REPEATED_BYTES = 8 * MIB  # decompressing more than this again starts a spill
_KEPT_BYTES = 1 * MIB  # scans step back to the start of a record that a batch left out

_lock = threading.Lock()
_made = count(1)
_idle: list[tuple["weakref.ref[InflatedSource]", "_Cursor"]] = []
_checkpointed: "weakref.WeakSet[InflatedSource]" = weakref.WeakSet()


class _Cursor:
    """A reader with its latest output."""

    def __init__(self, reader: StreamReader) -> None:
        self.reader = reader
        self.start = reader.produced
        self.pieces: deque[bytes] = deque()

    def advance(self) -> bytes:
        while self.pieces and (
            self.reader.produced - self.start - len(self.pieces[0]) >= _KEPT_BYTES
        ):
            self.start += len(self.pieces.popleft())
        if piece := self.reader.step():
            self.pieces.append(piece)
        return piece

    def copy_out(self, offset: int, buffer: memoryview) -> int:
        """Copy as much as is held from an offset on."""
        parts, end, wanted_end = [], self.reader.produced, offset + len(buffer)
        for piece in reversed(self.pieces):
            if end <= offset:
                break
            start = end - len(piece)
            if start < wanted_end:
                parts.append(memoryview(piece)[max(offset - start, 0) : wanted_end - start])
            end = start
        copied = 0
        for part in reversed(parts):
            # NumPy lets go of the GIL for a copy, so other shards inflate meanwhile.
            np.frombuffer(buffer, np.uint8, len(part), copied)[:] = np.frombuffer(part, np.uint8)
            copied += len(part)
        return copied


class InflatedSource(ByteSource):
    """The decompressed bytes of another source. `codec` is a key of CODECS.

    Raises UnsupportedError if the codec's library is not installed.
    """

    def __init__(self, packed: ByteSource, codec: str) -> None:
        self.path = packed.path
        self.packed_progress = 0  # how far into the compressed bytes any read has come
        self.stop: int | None = None  # what follows it is left out, with its faults
        self._codec = codec
        self._faults: dict[int, Finding] = {}
        self._checkpoints = [CODECS[codec].reader(packed, self._faults)]
        self._spill: Spill | None = None
        self._midway = False  # a checkpoint was due where none could be made
        self._spacing = _FIRST_SPACING
        self._reached = 0
        self._complete = False

    @property
    def findings(self) -> list[Finding]:
        """The faults of the stream itself, as far as it has been read."""
        found = (finding for _, finding in sorted(self._faults.items()))
        return [one for one in found if self.stop is None or (one.offset or 0) < self.stop]

    def continued(self, packed: ByteSource) -> "InflatedSource":
        """Over a deflate stream that was appended to. It goes on from this one's checkpoints."""
        fresh = InflatedSource(packed, self._codec)
        with _lock:
            points = [one for one in self._checkpoints if not one.ended]
            fresh._checkpoints = [one.moved_to(packed, fresh._faults) for one in points]
            fresh._spacing, fresh._reached = self._spacing, points[-1].produced
            for start, fault in self._faults.copy().items():
                if (fault.offset or 0) < self._reached:  # else it may be the end that was missing
                    fresh._faults[start] = fault
            _checkpointed.add(fresh)
        return fresh

    def extent(self, end: int) -> int:
        end = end if self.stop is None else min(end, self.stop)
        if end > self._reached and not self._complete:
            self.readinto(end - 1, memoryview(bytearray(1)))
        return min(end, self._reached)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        if self.stop is not None and not (buffer := buffer[: max(self.stop - offset, 0)]):
            return 0
        if self._complete and offset >= self._reached:
            return 0
        filled = self._spill.copy_out(offset, buffer) if self._spill else 0
        if filled and (
            filled == len(buffer) or (self._complete and offset + filled == self._reached)
        ):
            return filled
        cursor = self._take_cursor(offset + filled)
        if min(offset, self._reached) - cursor.reader.produced > _REPEATED_BYTES and self._midway:
            self._start_spill()
        filled += cursor.copy_out(offset + filled, buffer[filled:])
        while filled < len(buffer) and not cursor.reader.ended:
            if (piece := cursor.advance()) and self._spill:
                self._spill.keep(cursor.reader.produced - len(piece), piece)
            self._note_progress(cursor.reader)
            filled += cursor.copy_out(offset + filled, buffer[filled:])
        # A cursor that raised midway is not put back.
        with _lock:
            _idle.append((weakref.ref(self), cursor))
            del _idle[:-_MAX_IDLE_CURSORS]
        return filled

    def _start_spill(self) -> None:
        """Only once someone jumps about: a pass from start to end needs no disk."""
        from viewer.storage.compression.spill import Spill

        self._spill = self._spill or Spill()

    def _take_cursor(self, offset: int) -> _Cursor:
        with _lock:
            place = bisect_right(self._checkpoints, offset, key=lambda point: point.produced)
            checkpoint = self._checkpoints[place - 1]
            usable = [
                (cursor.reader.produced, place)
                for place, (owner, cursor) in enumerate(_idle)
                if owner() is self
                and cursor.start <= offset
                and cursor.reader.produced >= checkpoint.produced
            ]
            return _idle.pop(max(usable)[1])[1] if usable else _Cursor(checkpoint.copy())

    def _note_progress(self, reader: StreamReader) -> None:
        with _lock:
            self._reached = max(self._reached, reader.produced)
            self.packed_progress = max(self.packed_progress, reader.consumed)
            self._complete |= reader.ended
            due = reader.produced >= self._checkpoints[-1].produced + self._spacing
            self._midway |= due and not reader.copyable
            if due and reader.copyable:
                self._checkpoints.append(reader.copy())
                _checkpointed.add(self)
                if next(_made) % _THIN_EVERY == 0:
                    _thin_checkpoints()


def _thin_checkpoints() -> None:
    """Stay under the cap by halving the checkpoints of the sources where they lie closest."""
    sources = list(_checkpointed)
    excess = sum(len(source._checkpoints) - 1 for source in sources) - _MAX_CHECKPOINTS
    while excess > 0:
        densest = min(sources, key=lambda source: source._spacing)
        excess -= len(densest._checkpoints) // 2
        densest._checkpoints = densest._checkpoints[::2]
        densest._spacing *= 2
        if len(densest._checkpoints) == 1:
            _checkpointed.discard(densest)
            sources.remove(densest)
