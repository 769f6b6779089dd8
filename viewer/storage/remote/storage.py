"""Storage behind a URL. Whatever goes wrong here is a ReadError, told without credentials."""

import re
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, RecordscopeError, UsageError
from viewer.core.extras import REMOTE
from viewer.core.limits import MAX_NESTING
from viewer.core.source import ByteSource
from viewer.storage.paths import (
    AccessError,
    Entry,
    NetworkError,
    is_ssh,
    is_web,
    name_of,
    public_path,
)
from viewer.storage.remote.fsspec_store import Store
from viewer.storage.remote.source import Fetched, RemoteSource
from viewer.storage.remote.ssh.files import Sftp

if TYPE_CHECKING:
    from viewer.storage.remote.hub import Hub
    from viewer.storage.remote.web.server import Web

T = TypeVar("T")
PAUSES = (0.05, 0.2, 0.6)  # seconds between attempts
_INVALID_NAME = 123  # what Windows says of a file:// URL with a wildcard
_PATIENCE = 3  # seconds; a slower failure was a time-out, or was retried by its library
_WILDCARD = re.compile(r"[*?\[]")
_SIGNING_IN = {
    "s3": "your AWS credentials.",
    **dict.fromkeys(("gs", "gcs"), "your login: run `gcloud auth application-default login`."),
    "hf": "your login: run `hf auth login`, or set HF_TOKEN. A gated dataset also needs its terms "
    "accepted on its page.",
}


class RemoteStorage:
    def __init__(self, url: str) -> None:
        self._service = _service_for(url)
        self._globbed: dict[str, Entry] = {}

    def stat(self, path: str) -> Entry | None:
        return self._globbed.get(path) or _attempt(path, lambda: self._service.stat(path))

    def list_folder(self, folder: str) -> list[Entry]:
        return _attempt(folder, lambda: self._service.list_folder(folder)) or []

    def glob(self, pattern: str) -> list[str]:
        shown = public_path(pattern)
        parts = shown.split("/")
        fixed = next((n for n in range(3, len(parts)) if _WILDCARD.search(parts[n])), None)
        if fixed is None:
            return []
        tail = "/" + "/".join(parts[fixed:])
        folder = pattern[: pattern.rindex(tail)]
        listing = self.list_folder(folder)
        if not listing and is_web(folder):
            raise UsageError(
                f"The server offers no listing of {public_path(folder)}/, which a wildcard needs. "
                "Name the files, or their set as name@N or name-{000..123}.tar."
            )
        found = self._matches(listing, [part for part in parts[fixed:] if part], 0)
        self._globbed = {entry.path: entry for entry in found}
        return list(self._globbed)

    def _matches(self, listing: list[Entry], parts: list[str], depth: int) -> Iterator[Entry]:
        first, *rest = parts
        if first == "**" and rest:
            yield from self._matches(listing, rest, depth)
        for entry in listing:
            name = name_of(entry.path)
            spellings = (name, unquote(name)) if is_web(entry.path) else (name,)
            if name.startswith(".") or not any(fnmatchcase(one, first) for one in spellings):
                continue
            if not rest:
                yield entry
            below = parts if first == "**" else rest
            if below and entry.is_folder and depth < MAX_NESTING:
                yield from self._matches(self.list_folder(entry.path), below, depth + 1)

    def open(self, entry: Entry) -> ByteSource:
        if not (entry.size or entry.version):  # listed, but not yet looked at
            entry = _present(entry, self.stat(entry.path))
        return RemoteSource(public_path(entry.path), entry.size, partial(self._fetch, entry))

    def _fetch(self, entry: Entry, start: int, end: int) -> Fetched:
        def whole_range() -> Fetched:
            data = self._service.fetch(entry, start, end)
            if len(data) != end - start:
                raise ConnectionError(f"{len(data):,} bytes came in place of {end - start:,}")
            return data

        return _present(entry, _attempt(entry.path, whole_range))


def real_ssh_folder(url: str) -> str:
    return _attempt(url, lambda: Sftp().real_folder(url)) or url


def _service_for(url: str) -> "Web | Hub | Sftp | Store":
    if is_web(url):
        return _web()
    if url.startswith("hf://"):
        return _hub()
    return Sftp() if is_ssh(url) else Store(url)


def _web() -> "Web":
    try:
        from viewer.storage.remote.web.server import Web
    except ImportError:
        raise UsageError(REMOTE.needed_for("A web address")) from None
    return Web()


def _hub() -> "Hub":
    try:
        from viewer.storage.remote.hub import Hub
    except ImportError:
        raise UsageError(REMOTE.needed_for("hf://")) from None
    return Hub()


def _present(entry: Entry, answer: T | None) -> T:
    if answer is None:
        raise ReadError(f"{public_path(entry.path)} is gone from the server.")
    return answer


def _attempt(url: str, request: Callable[[], T]) -> T | None:
    """Make a request, again if it fails quickly. None if there is no such path."""
    started, pauses = time.monotonic(), list(PAUSES)
    while True:
        check_cancelled()
        # The library's error is not chained, since it may quote the URL as it was given.
        try:
            return request()
        except RecordscopeError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError as error:
            advice = _SIGNING_IN.get(url.partition(":")[0], "your credentials.")
            raise AccessError(
                f"You have no access to {public_path(url)}: the request was refused "
                f"({reason_of(error, url)}). Check the address and {advice}"
            ) from None
        except Exception as error:
            if getattr(error, "winerror", None) == _INVALID_NAME:
                return None
            if not pauses or time.monotonic() - started > _PATIENCE:
                raise NetworkError(
                    f"{public_path(url)} could not be fetched ({reason_of(error, url)}). That says "
                    "nothing about its data: check the connection, and try again."
                ) from None
        time.sleep(pauses.pop(0))


def reason_of(error: Exception, url: str) -> str:
    """The first line of an error, without anything of the URL that `public_path` leaves out."""
    if isinstance(error, ConnectionRefusedError):  # asyncio's words for it are a bare number
        return "the server refused the connection"
    text = str(error).strip().partition("\n")[0] or type(error).__name__
    text = re.sub(r"\w+://[^\s\"']+", lambda found: public_path(found[0]), text)
    shown = public_path(url)
    hidden = {part for part in re.split(r"[/:@?&=#]", url) if len(part) > 3 and part not in shown}
    for secret in sorted(hidden | set(map(unquote, hidden)), key=len, reverse=True):
        text = text.replace(secret, "…")
    return text.rstrip(".:")[:300]
