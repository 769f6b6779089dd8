"""Bytes of a remote file. While the reading is sequential, more is fetched in the background."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

import numpy as np

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled, current_token
from viewer.core.limits import KIB, MIB
from viewer.core.lru import LruCache
from viewer.core.source import ByteSource
from viewer.storage.ahead import reads_to_the_end

Fetched = bytes | bytearray | memoryview

_CHUNK = 128 * KIB  # every piece starts at a multiple
_SMALL = MIB  # costs about as much as a round trip
_HOP = 512 * KIB  # reading that skips less, as from header to header, is still sequential
_MAX_PIECE = 8 * MIB
_MAX_AHEAD = 64 * MIB  # for all files together, and half of what is kept


class _Piece:
    """The bytes of one request. The sequential reading that led to it began at `origin`."""

    def __init__(self, start: int, end: int, origin: int, ahead: bool) -> None:
        self.start, self.end, self.origin, self.ahead = start, end, origin, ahead
        self.reached = start
        self.data: np.ndarray | None = None
        self.error: Exception | None = None
        self.settled = threading.Event()
        self._process = os.getpid()

    @property
    def usable(self) -> bool:
        """A forked child does not have the threads that were fetching."""
        pending = not self.settled.is_set() and self._process == os.getpid()
        return pending or self.data is not None


# Only this holds on to a piece that has arrived.
_kept: LruCache[_Piece, None] = LruCache(2 * _MAX_AHEAD)
_streaming: deque[int] = deque(maxlen=16)  # the sources that last fetched ahead


class RemoteSource(ByteSource):
    """`fetch(start, end)` gives exactly those bytes, or raises ReadError. Threads call it."""

    def __init__(self, path: str, size: int, fetch: Callable[[int, int], Fetched]) -> None:
        self.path = path
        self._size, self._fetch = size, fetch
        self._pieces: WeakValueDictionary[int, _Piece] = WeakValueDictionary()  # by chunk
        self._lock = threading.Lock()

    def extent(self, end: int) -> int:
        return min(end, self._size)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        place, end = offset, min(offset + len(buffer), self._size)
        target = np.frombuffer(buffer, np.uint8)  # NumPy copies without the GIL
        while place < end:
            check_cancelled()
            piece = self._arrived(place, end)
            if piece.data is None:
                continue  # whoever asked for it was cancelled
            stop = min(end, piece.end)
            part = piece.data[place - piece.start : stop - piece.start]
            target[place - offset : stop - offset] = part
            if not piece.ahead:  # else what has been read would push out what is yet to be
                _kept.get(piece)
            if stop == end and (end > piece.reached or reads_to_the_end()):
                piece.reached = end
                self._look_ahead(piece, offset, end)
            place = stop
        return place - offset

    def _at(self, place: int) -> _Piece | None:
        piece = self._pieces.get(place // _CHUNK)
        return piece if piece and piece.usable else None

    def _arrived(self, place: int, end: int) -> _Piece:
        """The piece that holds a place. The rest of a long read is asked for meanwhile."""
        with self._lock:
            found = self._at(place)
            piece = found or self._demand(place, end)
        if end > piece.end:
            rest = min(end, place + _share())
            self._start(piece, rest, min(max(end - piece.end, _SMALL), _MAX_PIECE), 0)
        if not found:
            if reads_to_the_end():
                self._look_ahead(piece, place, end)
            self._load(piece)
        while piece.data is None and not piece.settled.wait(0.05):
            check_cancelled()
        if piece.error:
            raise piece.error
        return piece

    def _demand(self, place: int, end: int) -> _Piece:
        start = place - place % _CHUNK
        before = next(filter(None, map(self._at, range(start - 1, start - _HOP, -_CHUNK))), None)
        origin = before.origin if before else start
        least = _SMALL if self._size <= _SMALL else min(start - origin, _SMALL)
        return self._claim(start, min(max(end - start, least), _MAX_PIECE), origin, False)

    def _claim(self, start: int, length: int, origin: int, ahead: bool) -> _Piece:
        """A new piece, which ends early at one that there is."""
        starts = range(start, min(start + length, self._size), _CHUNK)
        end = next((one for one in starts[1:] if self._at(one)), starts[-1] + _CHUNK)
        piece = _Piece(start, min(end, self._size), origin, ahead)
        for one in range(start, end, _CHUNK):
            self._pieces[one // _CHUNK] = piece
        return piece

    def _look_ahead(self, piece: _Piece, offset: int, end: int) -> None:
        """The longer the reading has gone on, the more of it is likely to follow."""
        ahead = 8 * (end - piece.origin) if reads_to_the_end() else (offset - piece.origin) // 2
        if ahead >= 2 * _SMALL:
            ahead = min(ahead, _share())
            length = min(max(ahead // 2, _SMALL), _MAX_PIECE)
            if self._start(piece, end + ahead, length, length):
                _streaming.append(id(self))

    def _start(self, after: _Piece, stop: int, length: int, least: int) -> bool:
        """Fetch in the background what is missing up to `stop`, but for less than `least`."""
        place, new = after.end, []
        with self._lock:
            while place < min(stop, self._size):
                if not (piece := self._at(place)):
                    if stop < self._size and stop - place < least:
                        break
                    new.append(piece := self._claim(place, length, after.origin, True))
                place = piece.end
        for piece in new:
            arguments = (piece, current_token())
            threading.Thread(
                target=self._behind, args=arguments, name="remote", daemon=True
            ).start()
        return bool(new)

    def _behind(self, piece: _Piece, token: CancelToken) -> None:
        with token.active(), suppress(Cancelled):
            self._load(piece)

    def _load(self, piece: _Piece) -> None:
        """A failure reaches those who wait for it. A later read asks again."""
        try:
            piece.data = np.frombuffer(self._fetch(piece.start, piece.end), np.uint8)
            _kept.put(piece, None, len(piece.data) + 4 * KIB)
        except Exception as error:
            piece.error = error
        finally:
            piece.settled.set()


def _share() -> int:
    return _MAX_AHEAD // max(len(set(_streaming.copy())), 1)
