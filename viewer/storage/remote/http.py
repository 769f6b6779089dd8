"""Files on a web server, through fsspec's session and settings but with requests of our own.

fsspec's own calls report a failed connection as a missing file, take a whole file for the range
that was asked for, and use HEAD, which a signed URL does not allow.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from html.parser import HTMLParser
from urllib.parse import quote, unquote, urljoin, urlsplit

import aiohttp
import fsspec
from yarl import URL

from viewer.core.errors import ReadError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_SIDECAR_BYTES, MAX_UNRANGED_BYTES, MIB
from viewer.storage.paths import Entry, changed_on_server, join, public_path
from viewer.storage.remote.waiting import on_loop

TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)
_PARALLEL_STATS = 16
_SIDECAR = re.compile(r"\.(idx|index|tfindex|lst|json|txt|pbtxt)$")


class Web:
    def stat(self, url: str) -> Entry:
        return on_loop(self._stat(url))

    def list_folder(self, url: str) -> list[Entry]:
        return on_loop(self._list_folder(url))

    def fetch(self, entry: Entry, start: int, end: int) -> bytes:
        return on_loop(self._fetch(entry, start, end))

    @asynccontextmanager
    async def _get(self, url: str, span: str = "") -> AsyncIterator[aiohttp.ClientResponse]:
        system = fsspec.filesystem("http", client_kwargs={"trust_env": True})  # one a process
        session = await system.set_session()
        settings = {"timeout": TIMEOUT, **system.kwargs, "auto_decompress": False}
        headers = {**settings.pop("headers", {}), "Accept-Encoding": "identity"}
        if span:
            headers["Range"] = f"bytes={span}"
        # A signature covers the URL as it was spelled, so its escapes must stay as they are.
        exact = URL(quote(url, safe="%/:?#[]@!$&'()*+,;="), encoded=True)
        async with session.get(exact, headers=headers, **settings) as response:
            answer = f"the server answers {response.status} {response.reason}"
            if response.status in (404, 410):
                raise FileNotFoundError(answer)
            if response.status in (408, 429) or response.status >= 500:
                raise ConnectionError(answer)
            if response.status not in (200, 206, 416):
                raise PermissionError(answer)
            yield response

    async def _stat(self, url: str) -> Entry:
        async with self._get(url, "0-0") as response:
            if response.content_type == "text/html":
                if response.url.path.endswith("/"):
                    return Entry(url, True, 0, "")
                if _SIDECAR.search(url):  # some sites answer any address with a page
                    raise FileNotFoundError
            size = _stated_size(response)
            if response.status == 206:
                await _body(response, 0, 1)  # so that the connection can be used again
            elif size is None:
                size = len(await _body(response, 0, MAX_UNRANGED_BYTES + 1))
            if size is None:
                raise ReadError(f"{public_path(url)}: the server does not say how large it is.")
            return Entry(url, False, size, _version(url, response))

    async def _list_folder(self, url: str) -> list[Entry]:
        async with self._get(join(url, "")) as response:
            if response.content_type != "text/html":
                return []
            links = _Links(str(response.url))
            links.feed((await _body(response, 0, MAX_SIDECAR_BYTES)).decode(errors="replace"))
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

    async def _fetch(self, entry: Entry, start: int, end: int) -> bytes:
        async with self._get(entry.path, f"{start}-{end - 1}") as response:
            same_size = _stated_size(response) in (None, entry.size)
            if not same_size or _version(entry.path, response) != entry.version:
                raise changed_on_server(entry)
            if response.status == 206:
                if not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                    raise ConnectionError("the server sent another range than was asked for")
                return await _body(response, 0, end - start)
            if entry.size > MAX_UNRANGED_BYTES:
                raise ReadError(
                    f"{public_path(entry.path)} is on a server that ignores range requests, and "
                    f"is over the {byte_size(MAX_UNRANGED_BYTES)} that can be read without them. "
                    "Download it first."
                )
            return await _body(response, start, end)


def _stated_size(response: aiohttp.ClientResponse) -> int | None:
    if response.status == 200:
        return response.content_length
    total = re.search(r"/([0-9]{1,18})$", response.headers.get("Content-Range", ""))
    return int(total[1]) if total else 0 if response.status == 416 else None


def _version(url: str, response: aiohttp.ClientResponse) -> str:
    # A query may choose among files of one size and date, and the cache never sees a query.
    dated = "" if "?" in url else response.headers.get("Last-Modified", "")
    return response.headers.get("ETag", dated)


async def _body(response: aiohttp.ClientResponse, start: int, end: int) -> bytes:
    """A part of the body, or less if that ends first."""
    parts, place = [], 0
    while place < end and (part := await response.content.read(min(end - place, MIB))):
        parts.append(part[max(start - place, 0) :])
        place += len(part)
    return b"".join(parts)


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
