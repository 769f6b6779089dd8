"""A file from a server without range requests, kept in the cache folder as it arrives.

One download serves every thread and process. Whoever holds a file's lock writes it, and pauses
a little past the furthest place that any reader has asked for. Only fsspec's loop runs this.
"""

import asyncio
import atexit
import hashlib
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from itertools import count
from pathlib import Path

import aiohttp
from filelock import FileLock, Timeout

from viewer.core.app_dirs import cache_folder
from viewer.core.errors import ReadError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_UNRANGED_BYTES, MIB
from viewer.storage.paths import Entry, public_path

Download = tuple[aiohttp.ClientResponse, AsyncExitStack]  # an answer, and what closes it

_PAUSE_SECONDS = 300
_MAX_PAUSED = 32  # each holds a connection
_STALE_SECONDS = 24 * 3600
_SPARE_BYTES = 256 * MIB  # of the disk

_writers: dict[tuple[int, Path], "asyncio.Task[None]"] = {}  # by process
_made: dict[Path, int] = {}  # and by which process
_mebibytes = count()


class KeptDownload:
    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        name = hashlib.sha256(ascii((entry.path, entry.size, entry.version)).encode()).hexdigest()
        self._path = cache_folder() / "downloads" / name[:32]
        self._wanted = self._path.with_suffix(".wanted")  # has a byte for each MiB that is
        self._key = (os.getpid(), self._path)

    @property
    def begun(self) -> bool:
        return self._path.exists()

    async def discard(self) -> None:
        if writer := _writers.get(self._key):
            writer.cancel()
            await asyncio.wait([writer])
        _remove(self._path)

    def adopt(self, response: aiohttp.ClientResponse, closing: AsyncExitStack) -> None:
        """Go on with an answer that holds the whole file, unless another is being read."""
        if lock := self._lock():
            self._start(lock, (response, closing.pop_all()))

    async def read(self, start: int, end: int, again: Callable[[], Awaitable[Download]]) -> bytes:
        """`again` asks the server anew, if the download has broken off."""
        if end > MAX_UNRANGED_BYTES:
            raise self._too_large()
        while True:
            with suppress(FileNotFoundError), self._path.open("rb") as file:
                file.seek(start)
                if _size(self._path) >= end and len(data := file.read(end - start)) == end - start:
                    return data
            self._want(end)
            if self._key not in _writers and (lock := self._lock()):
                self._start(lock, again)
            if writer := _writers.get(self._key):
                await asyncio.wait([writer], timeout=0.005)
                if writer.done() and not writer.cancelled() and _size(self._path) < end:
                    writer.result()
            else:
                await asyncio.sleep(0.02)

    @staticmethod
    async def measure(url: str, version: str, response: aiohttp.ClientResponse) -> int:
        """Only the end of an answer without a length tells the size."""
        draft = KeptDownload(Entry(url, False, -1, os.urandom(8).hex()))
        try:
            draft._create()
            while part := await response.content.readany():
                draft._append(part)
            final = KeptDownload(Entry(url, False, _size(draft._path), version))
            await final.discard()
            with suppress(OSError):  # Windows, while another process reads the same
                draft._path.replace(final._path)
                _made[final._path] = os.getpid()
            return final._entry.size
        finally:
            _remove(draft._path)

    def _lock(self) -> FileLock | None:
        lock = FileLock(self._path.with_suffix(".lock"), timeout=0)
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            return None
        except OSError as error:
            raise self._unwritable(error) from None
        return lock

    def _start(self, lock: FileLock, source: Download | Callable[[], Awaitable[Download]]) -> None:
        def ended(writer: "asyncio.Task[None]") -> None:
            del _writers[self._key]
            lock.release()
            if not writer.cancelled():
                writer.exception()  # which nobody may be waiting for

        self._create()
        _writers[self._key] = asyncio.ensure_future(self._write(source))
        _writers[self._key].add_done_callback(ended)

    async def _write(self, source: Download | Callable[[], Awaitable[Download]]) -> None:
        response, closing = source if isinstance(source, tuple) else await source()
        async with closing:
            place, written = 0, _size(self._path)
            while written < self._entry.size:
                if not await self._is_wanted(written):
                    return
                if not (part := await response.content.readany()):
                    raise ConnectionError(f"it ended after {place:,} bytes")
                if _size(self._path) != written:  # it was removed, to make room
                    return
                place += len(part)
                if place > written:
                    self._append(part[written - place :])
                    written = place

    async def _is_wanted(self, place: int) -> bool:
        until = time.monotonic() + _PAUSE_SECONDS
        while place > (_size(self._wanted) + 1) * MIB:
            if time.monotonic() > until or len(_writers) > _MAX_PAUSED:
                return False
            await asyncio.sleep(0.02)
        return True

    def _want(self, end: int) -> None:
        if (more := -(-end // MIB) - _size(self._wanted)) > 0:
            try:
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with self._wanted.open("ab") as file:
                    file.write(bytes(more))
            except OSError as error:
                raise self._unwritable(error) from None

    def _create(self) -> None:
        if not _made:
            _make_room(self._path)
        _made[self._path] = os.getpid()
        self._append(b"")

    def _append(self, part: bytes) -> None:
        before = _size(self._path)
        if before + len(part) > MAX_UNRANGED_BYTES + 2 * MIB * (self._entry.size > 0):
            raise self._too_large()
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            new_mebibyte = not before or (before + len(part)) // MIB > before // MIB
            if part and new_mebibyte and next(_mebibytes) % 128 == 0:
                _make_room(self._path)
                if shutil.disk_usage(self._path.parent).free < _SPARE_BYTES:
                    raise OSError(0, "the disk is nearly full")
            with self._path.open("ab") as file:
                file.write(part)
        except OSError as error:
            raise self._unwritable(error) from None

    def _too_large(self) -> ReadError:
        limit = byte_size(MAX_UNRANGED_BYTES)
        return self._error(f"is over the {limit} that can be read without them")

    def _unwritable(self, error: OSError) -> ReadError:
        return self._error(f"cannot be kept in {self._path.parent} ({error.strerror})")

    def _error(self, why: str) -> ReadError:
        return ReadError(
            f"{public_path(self._entry.path)} is on a server that ignores range requests, and "
            f"{why}. Download it first."
        )


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _remove(path: Path) -> None:
    for ending in ("", ".wanted"):
        with suppress(OSError):
            path.with_suffix(ending).unlink()
    with suppress(OSError), FileLock(lock := path.with_suffix(".lock"), timeout=0):
        lock.unlink()


def _make_room(own: Path) -> None:
    """The oldest files go first, and with them what a killed process left behind."""
    with suppress(OSError):
        found = {path: path.stat() for path in own.parent.iterdir() if not path.suffix}
        used = sum(one.st_size for one in found.values())
        allowed = min(MAX_UNRANGED_BYTES, (used + shutil.disk_usage(own.parent).free) // 4)
        for path in sorted(found.keys() - {own}, key=lambda path: found[path].st_mtime):
            if used > allowed or found[path].st_mtime < time.time() - _STALE_SECONDS:
                _remove(path)
                used -= found[path].st_size


@atexit.register
def _clear_up() -> None:
    async def stop(writers: "list[asyncio.Task[None]]") -> None:
        for writer in writers:
            writer.cancel()
        await asyncio.wait(writers)

    if writers := [one for (process, _), one in _writers.copy().items() if process == os.getpid()]:
        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(stop(writers), writers[0].get_loop()).result(1)
    for path, process in _made.copy().items():
        if process == os.getpid():
            _remove(path)
