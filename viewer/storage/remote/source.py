"""Bytes of a remote file, fetched in ranges that grow while the reading is sequential."""

from collections.abc import Callable

from viewer.core.cancel import check_cancelled
from viewer.core.limits import KIB, MIB
from viewer.core.lru import LruCache
from viewer.core.source import ByteSource

_CHUNK = 128 * KIB
_MAX_AHEAD = 8 * MIB // _CHUNK
_MAX_FETCH = 32 * MIB // _CHUNK

# For all remote files together. With each chunk goes how far its request had read ahead.
_chunks: LruCache[tuple[object, int], tuple[bytes, int]] = LruCache(128 * MIB)


class RemoteSource(ByteSource):
    """`fetch(start, end)` gives exactly those bytes, or raises ReadError."""

    def __init__(self, path: str, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self.path = path
        self._size, self._fetch = size, fetch
        self._name = object()

    def extent(self, end: int) -> int:
        return min(end, self._size)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        place, end = offset, min(offset + len(buffer), self._size)
        while place < end:
            check_cancelled()
            number, skip = divmod(place, _CHUNK)
            cached = _chunks.get((self._name, number))
            data = cached[0] if cached else self._load(number, -(-end // _CHUNK) - number)
            part = memoryview(data)[skip : skip + end - place]
            buffer[place - offset : place - offset + len(part)] = part
            place += len(part)
        return place - offset

    def _load(self, first: int, needed: int) -> bytes:
        before = _chunks.get((self._name, first - 1))
        ahead = min(2 * before[1], _MAX_AHEAD) if before else 1
        count = min(max(needed, ahead), _MAX_FETCH)
        data = self._fetch(first * _CHUNK, min((first + count) * _CHUNK, self._size))
        for number, start in enumerate(range(0, len(data), _CHUNK), first):
            chunk = data[start : start + _CHUNK]
            _chunks.put((self._name, number), (chunk, ahead), len(chunk))
        return data
