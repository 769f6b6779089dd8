"""Files on the Hugging Face hub.

Its own file system lists them and names their addresses. The ranges are fetched as from any web
server, since that file system pays a redirect for each and does not say which version it read.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import aiohttp
from huggingface_hub import HfFileSystem, errors, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from viewer.core.errors import ReadError, UsageError
from viewer.storage.paths import Entry, changed_on_server, join, public_path
from viewer.storage.remote.source import Fetched
from viewer.storage.remote.waiting import on_thread
from viewer.storage.remote.web.client import Destination
from viewer.storage.remote.web.server import Web

T = TypeVar("T")
_FRESH_SECONDS = 20  # the file system never forgets a listing, so it is made anew

_systems: dict[int, tuple[HfFileSystem, float]] = {}  # by process


class _HubServer(Web):
    def version(self, url: str, response: aiohttp.ClientResponse, target: Destination) -> str:
        """The hash that a listing gives too. A bucket's files have none."""
        etag = target.linked or response.headers.get("ETag", "")
        return "" if "/buckets/" in url.partition("/resolve/")[0] else etag.lstrip("W/").strip('"')


class Hub:
    def stat(self, url: str) -> Entry:
        return _entry(url, _ask(url, lambda system: system.info(url)))

    def list_folder(self, url: str) -> list[Entry]:
        listing: list[Any] = _ask(url, lambda system: system.ls(url, detail=True))
        return [_entry(join(url, one["name"].rpartition("/")[2]), one) for one in listing]

    def fetch(self, entry: Entry, start: int, end: int) -> Fetched:
        there = replace(entry, path=_address(entry.path))
        try:
            return _HubServer(build_hf_headers()).fetch(there, start, end)
        except ReadError as error:
            _systems.clear()
            if error.args == changed_on_server(there).args:
                raise changed_on_server(entry) from None
            raise


@lru_cache(maxsize=4096)
def _address(url: str) -> str:
    def address(system: HfFileSystem) -> str:
        found: Any = system.resolve_path(url)
        if not hasattr(found, "repo_id"):
            return system.url(url)
        where = {"repo_type": found.repo_type, "revision": found.revision}
        return hf_hub_url(found.repo_id, found.path_in_repo, endpoint=system.endpoint, **where)

    return _ask(url, address, fresh=False)


def _ask(url: str, question: Callable[[HfFileSystem], T], fresh: bool = True) -> T:
    system, made = _systems.get(os.getpid(), (None, 0))
    if system is None or (fresh and time.monotonic() - made > _FRESH_SECONDS):
        system = HfFileSystem(skip_instance_cache=True)
        _systems[os.getpid()] = system, time.monotonic()
    try:
        return on_thread(lambda: question(system))
    except Exception as error:
        if refusal := _refusal(url, error):
            _systems.clear()  # the user may log in, and try again
            raise refusal from None
        raise


def _refusal(url: str, error: Exception) -> Exception | None:
    cause = error.__cause__ if isinstance(error, FileNotFoundError) else error
    if isinstance(cause, errors.RevisionNotFoundError):
        return UsageError(f"{public_path(url)}: the hub has no such branch, tag or commit.")
    if isinstance(cause, errors.GatedRepoError):
        return PermissionError("it is gated")
    if isinstance(cause, errors.RepositoryNotFoundError):
        return PermissionError("it is private, or does not exist")
    if isinstance(cause, errors.HfHubHTTPError):
        status = cause.response.status_code
        return PermissionError(f"the hub answers {status}") if status in (401, 403) else None
    if type(cause) in (ValueError, NotImplementedError) or isinstance(cause, _BAD_ADDRESS):
        form = "hf://datasets/OWNER/NAME, with @REVISION or a path after it if you like"
        return UsageError(f"{public_path(url)} is no address on the hub. Write {form}.")
    return None


_BAD_ADDRESS = (errors.HFValidationError, getattr(errors, "HfUriError", errors.HFValidationError))


def _entry(url: str, facts: dict[str, Any]) -> Entry:
    if facts["type"] != "file":
        return Entry(url, True, 0, "")
    version = facts["lfs"].sha256 if facts.get("lfs") else facts.get("blob_id", "")
    return Entry(url, False, facts["size"], version)
