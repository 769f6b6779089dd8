"""The requests on one SFTP connection. Those that do not depend on each other go out together."""

import asyncio
import posixpath
import stat
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import asyncssh
from asyncssh import SFTPAttrs, SFTPClientFile, SFTPError, SFTPName
from asyncssh.sftp import SFTPClientHandler

from viewer.core.errors import ReadError
from viewer.core.limits import KIB
from viewer.storage.paths import Entry, changed_on_server, join, public_path

_OPEN_FILES = 64
_IDLE_SECONDS = 10  # an open file keeps its space on the host, even if it is deleted
_SFTP_VERSION = 3
_LEAST_READ = 32 * KIB  # for a server that names no limit
_FIRST_PAGES, _MOST_PAGES = 16, 256  # of a listing; OpenSSH puts 100 names on each


async def start_session(connection: asyncssh.SSHClientConnection) -> "SftpSession":
    """As asyncssh's `start_sftp_client`, which would wait a round trip for the server's limits."""
    writer, reader, _ = await connection.open_session(subsystem="sftp", encoding=None)
    loop = asyncio.get_running_loop()
    requests = SFTPClientHandler(loop, "replace", reader, writer, _SFTP_VERSION)
    await requests.start()
    connection.create_task(requests.recv_packets())
    return SftpSession(connection, requests)


class SftpSession:
    """It lives on the event loop. A `path` is the server's name for a URL."""

    def __init__(
        self, connection: asyncssh.SSHClientConnection, requests: SFTPClientHandler
    ) -> None:
        self._connection, self._requests = connection, requests
        self._sftp = asyncssh.SFTPClient(requests, "utf-8", "surrogateescape")
        self._files: dict[Entry, asyncio.Future[SFTPClientFile]] = {}  # the last used is last
        self._readers: Counter[Entry] = Counter()
        self._real: dict[str, str] = {}  # of the folders seen so far
        self._chores: set[asyncio.Future[Any]] = set()
        self._closed = False
        self._idle: asyncio.TimerHandle | None = None
        self._next_listing: tuple[str, bytes] | None = None  # a folder, and its unread handle
        self._unawaited(requests.request_limits())

    @property
    def alive(self) -> bool:
        return not (self._closed or self._connection.is_closed())

    async def close(self) -> None:
        self._closed = True
        self._connection.abort()

    async def stat(self, url: str, path: str) -> Entry:
        """It also opens what it finds, which saves the listing or the first read a round trip."""
        facts, _ = await asyncio.gather(self._follow(path), self._prepare_listing(path))
        entry = _entry(url, facts)
        if entry.version:
            self._opening(entry, path)
        elif not entry.is_folder:  # to open a pipe would hold up every other request
            raise ReadError(f"{public_path(url)} is a pipe or a device, not a file.")
        return entry

    async def _prepare_listing(self, path: str) -> None:
        with suppress(asyncssh.Error, OSError):  # it is no folder, or the listing will say why not
            handle = await self._requests.opendir(self._sftp.encode(path))
            unused, self._next_listing = self._next_listing, (path, handle)
            if unused:
                self._unawaited(self._requests.close(unused[1]))

    async def real_path(self, path: str) -> str:
        if (known := self._real.get(posixpath.normpath(path))) is None:
            with suppress(asyncssh.SFTPNoSuchFile, asyncssh.SFTPPermissionDenied):
                known = await self._sftp.realpath(path)
        return known or path

    async def _follow(self, path: str) -> SFTPAttrs:
        facts, real = await asyncio.gather(
            self._sftp.stat(path), self._sftp.realpath(path), return_exceptions=True
        )
        if isinstance(facts, BaseException):
            raise facts
        if isinstance(real, str) and stat.S_ISDIR(facts.permissions or 0):
            self._real[posixpath.normpath(path)] = real
        return facts

    async def list_folder(self, url: str, path: str) -> list[Entry]:
        found, real = await asyncio.gather(self._names(path), self.real_path(path))
        names = {str(self._sftp.decode(bytes(one.filename))): one.attrs for one in found}
        # A name with a slash would lead out of the folder.
        names = {name: names[name] for name in names if name not in (".", "..") and "/" not in name}
        links = []
        for name, facts in names.items():
            if stat.S_ISLNK(facts.permissions or 0):
                links.append(name)
            elif stat.S_ISDIR(facts.permissions or 0):
                self._real[posixpath.normpath(posixpath.join(path, name))] = posixpath.join(
                    real, name
                )

        async def follow(name: str) -> None:
            # A link to nothing stays listed: if it is named like a shard, opening it says why not.
            try:
                names[name] = await self._follow(posixpath.join(path, name))
            except SFTPError as error:
                if is_broken(error):
                    raise

        await asyncio.gather(*map(follow, links))
        return [_entry(join(url, name), facts) for name, facts in names.items()]

    async def _names(self, path: str) -> list[SFTPName[bytes]]:
        """asyncssh's own listing waits a round trip for each page."""
        requests = self._requests
        if self._next_listing and self._next_listing[0] == path:
            handle, self._next_listing = self._next_listing[1], None
        else:
            handle = await requests.opendir(self._sftp.encode(path))
        names: list[SFTPName[bytes]] = []
        try:
            count = _FIRST_PAGES
            while True:
                pages = (requests.readdir(handle) for _ in range(count))
                answers = await asyncio.gather(*pages, return_exceptions=True)
                errors = [one for one in answers if isinstance(one, BaseException)]
                names += [name for one in answers if isinstance(one, tuple) for name in one[0]]
                if errors and isinstance(errors[0], asyncssh.SFTPEOFError):
                    return names
                if errors:
                    raise errors[0]
                count = min(4 * count, _MOST_PAGES)
        finally:
            self._unawaited(requests.close(handle))

    async def fetch(self, entry: Entry, path: str, start: int, end: int) -> bytes:
        self._readers[entry] += 1
        try:
            file = await asyncio.shield(self._opening(entry, path))  # others may wait for it
            step = max(self._requests.limits.max_read_len, _LEAST_READ)
            reads = [_read(file, at, min(at + step, end)) for at in range(start, end, step)]
            # Ranges of two versions would join into bytes that look damaged. The question goes
            # out right behind the reads, so it costs no round trip.
            answers: list[Any] = await asyncio.gather(*reads, self._sftp.stat(path))
        finally:
            self._readers[entry] -= 1
            if not self._readers[entry]:
                del self._readers[entry]
        if _entry(entry.path, answers.pop()) != entry:
            raise changed_on_server(entry)
        return b"".join(answers)

    def _opening(self, entry: Entry, path: str) -> asyncio.Future[SFTPClientFile]:
        async def open_file() -> SFTPClientFile:
            try:
                return await self._sftp.open(path, "rb", block_size=0)
            except BaseException:
                self._files.pop(entry, None)
                raise

        opening = self._files.pop(entry) if entry in self._files else self._unawaited(open_file())
        self._files[entry] = opening
        self._close_files(list(self._files)[:-_OPEN_FILES])
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(
            _IDLE_SECONDS, lambda: self._close_files(list(self._files))
        )
        return opening

    def _close_files(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry not in self._readers and self._files[entry].done():
                self._unawaited(self._files.pop(entry).result().close())

    def _unawaited(self, request: Coroutine[Any, Any, Any]) -> asyncio.Future[Any]:
        def end(chore: asyncio.Future[Any]) -> None:
            self._chores.discard(chore)
            if not chore.cancelled():
                chore.exception()  # or else asyncio would print it

        self._chores.add(chore := asyncio.ensure_future(request))
        chore.add_done_callback(end)
        return chore


def is_broken(error: asyncssh.Error) -> bool:
    """Whether the connection failed, and not just the request."""
    lost = (asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection, asyncssh.SFTPBadMessage)
    return isinstance(error, lost) or not isinstance(error, SFTPError)


async def _read(file: SFTPClientFile, start: int, end: int) -> bytes:
    """A server may send less than was asked for."""
    data = b""
    while (at := start + len(data)) < end:
        part: bytes = await file.read(end - at, at)
        if not part:
            break
        data += part
    return data


def _entry(url: str, facts: SFTPAttrs) -> Entry:
    mode = facts.permissions or 0
    if stat.S_IFMT(mode) not in (stat.S_IFREG, 0):
        return Entry(url, stat.S_ISDIR(mode), 0, "")
    return Entry(url, False, facts.size or 0, str(datetime.fromtimestamp(facts.mtime or 0, UTC)))
