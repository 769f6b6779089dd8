"""Files and folders on a web server.

fsspec's own calls report a failed connection as a missing file, take a whole file for the range
that was asked for, and use HEAD, which a signed URL does not allow.
"""

import asyncio
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import aiohttp
import numpy as np

from viewer.core.errors import ReadError
from viewer.core.limits import KIB, MAX_SIDECAR_BYTES
from viewer.core.lru import LruCache
from viewer.storage.paths import Entry, changed_on_server, join, public_path
from viewer.storage.remote.source import Fetched
from viewer.storage.remote.waiting import on_loop
from viewer.storage.remote.web.client import Destination, Origin, origin_of, request
from viewer.storage.remote.web.spool import Download, KeptDownload

_PARALLEL_STATS = 32
_LEAST_CAP = 64 * KIB
_SIDECAR = re.compile(r"\.(idx|index|tfindex|lst|json|txt|pbtxt)$")


@dataclass(slots=True)
class _Shortcut:
    """Where a URL last led. `misses` counts the targets in a row that served only once."""

    target: Destination | None = None
    served: bool = False
    misses: int = 0


_shortcuts: LruCache[str, _Shortcut] = LruCache(4096)
_unranged: set[Origin] = set()
_caps: dict[Origin, int] = {}  # of servers that refuse a longer range


class Web:
    """`login` are headers for the server itself, never for where it redirects to."""

    def __init__(self, login: Mapping[str, str] | None = None) -> None:
        self._login = login or {}

    def stat(self, url: str) -> Entry:
        return on_loop(self._stat(url))

    def list_folder(self, url: str) -> list[Entry]:
        return on_loop(self._list_folder(url))

    def fetch(self, entry: Entry, start: int, end: int) -> Fetched:
        return on_loop(self._fetch(entry, start, end))

    def version(self, url: str, response: aiohttp.ClientResponse, target: Destination) -> str:
        # A query may choose among files of one size and date, and the cache never sees a query.
        dated = "" if "?" in url else response.headers.get("Last-Modified", "")
        return response.headers.get("ETag", dated)

    async def _stat(self, url: str) -> Entry:
        if origin_of(url) in _unranged and (found := await self._stat_without_body(url)):
            return found
        async with AsyncExitStack() as closing:
            response, target = await closing.enter_async_context(request(url, self._login, "0-0"))
            if response.content_type == "text/html":
                if response.url.path.endswith("/"):
                    return Entry(url, True, 0, "")
                if _SIDECAR.search(url):  # some sites answer any address with a page
                    raise FileNotFoundError
            size, version = _stated_size(response), self.version(url, response, target)
            _remember(url, target)
            if response.status == 206:
                await _fill(response, np.empty(1, np.uint8).data)  # so that the connection lasts
            elif response.status == 416:
                size = size or 0
            elif response.status == 200 and size is None:
                size = await KeptDownload.measure(url, version, response)
            elif response.status == 200 and size:
                spool = await _spool_for(Entry(url, False, size, version))
                spool.adopt(response, closing)
                _unranged.add(origin_of(url))
            if size is None:
                raise ReadError(f"{public_path(url)}: the server does not say how large it is.")
            return Entry(url, False, size, version)

    async def _stat_without_body(self, url: str) -> Entry | None:
        """None where only GET can tell."""
        with suppress(OSError):
            async with request(url, self._login, method="HEAD") as (response, target):
                if response.content_length and response.content_type != "text/html":
                    version = self.version(url, response, target)
                    await _spool_for(entry := Entry(url, False, response.content_length, version))
                    return entry
        return None

    async def _list_folder(self, url: str) -> list[Entry]:
        async with request(join(url, ""), self._login) as (response, _):
            if response.content_type != "text/html":
                return []
            links, page = _Links(str(response.url)), np.empty(MAX_SIDECAR_BYTES, np.uint8).data
            links.feed(str(page[: await _fill(response, page)], "utf-8", "replace"))
        turn = asyncio.Semaphore(_PARALLEL_STATS)

        async def linked(name: str) -> Entry | None:
            path = join(url, name.rstrip("/"))
            if name.endswith("/"):
                return Entry(path, True, 0, "")
            async with turn:
                try:
                    return await self._stat(path)
                except FileNotFoundError:
                    return None
                except PermissionError:  # it stays listed: if it is a shard, opening says why not
                    return Entry(path, False, 0, "")

        return [one for one in await asyncio.gather(*map(linked, links.names)) if one]

    async def _fetch(self, entry: Entry, start: int, end: int) -> Fetched:
        spool, site = KeptDownload(entry), origin_of(entry.path)
        data, place = np.empty(end - start, np.uint8).data, start
        while place < end:  # a server may send less than was asked for
            if spool.begun:
                return await spool.read(start, end, partial(self._get, entry, ""))
            length = min(end - place, _caps.get(site, end))
            response, closing = await self._get(entry, f"{place}-{place + length - 1}")
            async with closing:
                if response.status == 200:
                    spool.adopt(response, closing)
                elif response.status == 206:
                    part = data[place - start :][: _sent_length(response, place, length)]
                    if (count := await _fill(response, part)) < len(part):
                        raise ConnectionError(f"{count:,} bytes came in place of {len(part):,}")
                    place += count
                elif length > _LEAST_CAP:
                    _caps[site] = min(1 << (length - 1).bit_length() - 1, _caps.get(site, end))
                else:
                    raise changed_on_server(entry)
        return data

    async def _get(self, entry: Entry, span: str) -> Download:
        """An answer about this very version, from where the URL last led if that still serves."""
        shortcut = _shortcuts.get(entry.path)
        if shortcut and (known := shortcut.target):
            try:
                download = await self._ask(entry, span, known)
            except Exception as error:
                if shortcut.target is known:
                    shortcut.target = None
                    shortcut.misses = 0 if shortcut.served else shortcut.misses + 1
                if not isinstance(error, PermissionError | FileNotFoundError | ReadError):
                    raise
            else:
                shortcut.served |= shortcut.target is known
                return download
        return await self._ask(entry, span, None)

    async def _ask(self, entry: Entry, span: str, known: Destination | None) -> Download:
        async with AsyncExitStack() as closing:
            asked = request(entry.path, self._login, span, known=known)
            response, target = await closing.enter_async_context(asked)
            if _stated_size(response) not in (None, entry.size):
                raise changed_on_server(entry)
            if response.ok and self.version(entry.path, response, target) != entry.version:
                raise changed_on_server(entry)
            if not span and response.status != 200:
                raise ConnectionError("the server sent a part in place of the whole file")
            if not known:
                _remember(entry.path, target)
            return response, closing.pop_all()


def _remember(url: str, target: Destination) -> None:
    shortcut = _shortcuts.get(url) or _Shortcut()
    shortcut.target = target if target.redirected and shortcut.misses < 2 else None
    shortcut.served = False
    if target.redirected:
        _shortcuts.put(url, shortcut, 1)


async def _spool_for(entry: Entry) -> KeptDownload:
    """Without a version, what was kept earlier may be another file of the same size."""
    spool = KeptDownload(entry)
    if not entry.version:
        await spool.discard()
    return spool


def _stated_size(response: aiohttp.ClientResponse) -> int | None:
    if response.status == 200:
        return response.content_length
    total = re.search(r"/([0-9]{1,18})$", response.headers.get("Content-Range", ""))
    return int(total[1]) if total else None


def _sent_length(response: aiohttp.ClientResponse, start: int, asked: int) -> int:
    span = re.match(rf"bytes {start}-([0-9]{{1,18}})", response.headers.get("Content-Range", ""))
    if not span or int(span[1]) < start:
        raise ConnectionError("the server sent another range than was asked for")
    return min(int(span[1]) + 1 - start, asked)


async def _fill(response: aiohttp.ClientResponse, buffer: memoryview) -> int:
    """Take the body's parts as they came, since joining them first would copy them twice."""
    place = 0
    async for part, _ in response.content.iter_chunks():
        count = min(len(part), len(buffer) - place)
        buffer[place : place + count] = memoryview(part)[:count]
        place += count
        if count < len(part):
            break
    return place


class _Links(HTMLParser):
    """The names that a folder's page links to, within that folder."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.names: dict[str, None] = {}
        self._page = urlsplit(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            with suppress(ValueError):  # a link that is no URL
                link = urlsplit(urljoin(self._page.geturl(), href))
                folder, _, name = link.path.removesuffix("/").rpartition("/")
                here = unquote(folder) + "/" == unquote(self._page.path)
                if name and here and link.hostname == self._page.hostname:
                    self.names[name + "/" * link.path.endswith("/")] = None
