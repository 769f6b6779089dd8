"""Requests through fsspec's sessions and settings, with redirects followed by hand.

aiohttp would spell a signed target anew, and would send it the caller's headers and cookies.
"""

import asyncio
import base64
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urljoin

import aiohttp
from aiohttp.helpers import get_env_proxy_for_url, netrc_from_env
from fsspec.implementations.http import HTTPFileSystem
from yarl import URL

from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.storage.paths import public_path

_DEFAULTS = {
    "timeout": aiohttp.ClientTimeout(sock_connect=10, sock_read=30),
    "read_bufsize": MIB,  # with less, the socket is paused and resumed for each part
}
_MAX_REDIRECTS = 20
_PERSONAL = ("headers", "auth", "cookies", "params")  # of fsspec's settings

Origin = tuple[str, str | None, int | None]


@dataclass(frozen=True, slots=True)
class Destination:
    """Where redirects led. One of them may have named the version, in `X-Linked-Etag`."""

    url: URL
    linked: str = ""
    redirected: bool = False


class _Site:
    """One scheme, host and port, with connections and cookies of its own."""

    def __init__(self, url: URL) -> None:
        self.system = HTTPFileSystem(skip_instance_cache=True, client_kwargs={})
        self.proxy = asyncio.ensure_future(asyncio.to_thread(_proxy_for, url))


# By process too: a forked child, such as a data loader's, cannot use its parent's.
_sites: dict[tuple[int, Origin], _Site] = {}


def origin_of(url: str | URL) -> Origin:
    url = _exact(url) if isinstance(url, str) else url
    return url.scheme, url.host, url.port


@asynccontextmanager
async def request(
    url: str,
    login: Mapping[str, str],
    span: str = "",
    method: str = "GET",
    known: Destination | None = None,
) -> AsyncIterator[tuple[aiohttp.ClientResponse, Destination]]:
    """The headers in `login` go to the URL's own site alone. `known` saves its redirects."""
    home = _exact(url)
    target = known or Destination(home)
    for _ in range(_MAX_REDIRECTS):
        async with await _send(method, home, target.url, login, span) as response:
            location = response.headers.get("Location")
            if not (location and response.status in (301, 302, 303, 307, 308)):
                _require_success(response)
                yield response, target
                return
            if response.content_length is not None and response.content_length < 1 << 16:
                await response.read()  # so that the connection can be used again
            following = _exact(urljoin(str(target.url), location))
            target = Destination(
                following, response.headers.get("X-Linked-Etag", target.linked), True
            )
        if following.scheme not in ("http", "https"):
            raise ReadError(f"{public_path(url)} redirects to something that is no web address.")
    raise ReadError(f"{public_path(url)} redirects more than {_MAX_REDIRECTS} times.")


def _exact(url: str) -> URL:
    """A signature covers the URL as it was spelled, so its escapes must stay as they are."""
    printable = "".join(map(chr, range(33, 127)))
    return URL(quote(url, safe=printable, errors="surrogateescape"), encoded=True)


async def _send(
    method: str, home: URL, url: URL, login: Mapping[str, str], span: str
) -> aiohttp.ClientResponse:
    key = (os.getpid(), origin_of(url))
    site = _sites.get(key) or _sites.setdefault(key, _Site(url))
    settings = {**_DEFAULTS, **await asyncio.shield(site.proxy), **site.system.kwargs}
    own = origin_of(url) == origin_of(home) or _is_upgrade(home, url)
    if not own:
        settings = {name: value for name, value in settings.items() if name not in _PERSONAL}
    headers = {**settings.pop("headers", {}), **(login if own else {})}
    signed_in = "auth" in settings or any(name.lower() == "authorization" for name in headers)
    if not signed_in and (user := _user_for(home, url, own)):
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(user).encode()).decode()
    headers |= {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span}"} if span else {})
    settings |= {"headers": headers, "auto_decompress": False, "allow_redirects": False}
    session: aiohttp.ClientSession = await site.system.set_session()
    return await session.request(method, url.with_user(None), **settings)


def _is_upgrade(home: URL, url: URL) -> bool:
    return (origin_of(home), origin_of(url)) == (("http", home.host, 80), ("https", home.host, 443))


def _user_for(home: URL, url: URL, own: bool) -> tuple[str, str] | None:
    for one in (url, home) if own else (url,):
        if one.user or one.password:
            return one.user or "", one.password or ""
    if not (logins := netrc_from_env()):
        return None
    found = None
    if own:
        found = logins.authenticators(url.host or "")
    elif url.host != home.host and (url.scheme == "https" or home.scheme == "http"):
        found = logins.hosts.get(url.host or "")  # a sign-in host's own entry, never the default
    return (found[0] or found[1] or "", found[2] or "") if found else None


def _proxy_for(url: URL) -> dict[str, Any]:
    with suppress(LookupError):
        return dict(zip(("proxy", "proxy_auth"), get_env_proxy_for_url(url), strict=True))
    return {}


def _require_success(response: aiohttp.ClientResponse) -> None:
    answer = f"the server answers {response.status} {response.reason}"
    if response.status in (404, 410):
        raise FileNotFoundError(answer)
    if response.status in (408, 429) or response.status >= 500:
        raise ConnectionError(answer)
    if response.status not in (200, 206, 413, 416):
        raise PermissionError(answer)
