"""Files in a bucket, on an SSH host, or in any other of fsspec's file systems."""

import errno
import re
import threading
from typing import Any

import fsspec

from viewer.core.errors import UsageError
from viewer.core.extras import REMOTE
from viewer.core.remote_calls import on_loop, on_thread
from viewer.core.storage import Entry, changed_on_server, join, public_path

_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "created")
_SSH = ("sftp", "ssh")

# By scheme and host. One that fails is dropped, so that a retry connects and signs in afresh.
_systems: dict[str, Any] = {}
_connecting = threading.Lock()
_blocking = threading.Lock()  # an SSH connection serves one request at a time


class Store:
    """Connects on first use, with the provider's usual credentials."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._host = "/".join(url.split("/")[:3])
        self._scheme = scheme = url.partition("://")[0]
        if re.search(r"::[a-z0-9]+://", url):
            raise UsageError("A chained URL (one with ::) cannot be opened. Name the file itself.")
        try:
            fsspec.get_filesystem_class(scheme)
        except ValueError:
            known = "Try s3://, gs://, https:// or sftp://."
            raise UsageError(f"{public_path(url)} is no kind of URL known here. {known}") from None
        except ImportError as error:
            if scheme in ("s3", "gs", "gcs", *_SSH):
                raise UsageError(REMOTE.needed_for(f"{scheme}://")) from None
            raise UsageError(f"{scheme}:// needs another package: {error}") from None

    def stat(self, url: str) -> Entry:
        return _entry(url, self._call("info", url))

    def list_folder(self, url: str) -> list[Entry]:
        entries = []
        here = fsspec.core.strip_protocol(url).rstrip("/")
        for facts in self._call("ls", url, detail=True):
            name = facts["name"].rstrip("/")
            if name != here:  # a bucket may list a folder's own marker
                entries.append(_entry(join(url, name.rpartition("/")[2]), facts))
        return entries

    def fetch(self, entry: Entry, start: int, end: int) -> bytes:
        try:
            data: bytes = self._call("cat_file", entry.path, start=start, end=end)
        except OSError as error:
            if error.errno == errno.EINVAL:  # the range may lie past a new, shorter file
                self._require_unchanged(entry)
            raise
        self._require_unchanged(entry)
        return data

    def _require_unchanged(self, entry: Entry) -> None:
        """Ranges of two versions would join into bytes that look damaged."""
        if self.stat(entry.path) != entry:
            raise changed_on_server(entry)

    def _call(self, method: str, url: str, **options: Any) -> Any:
        system = _systems.get(self._host) or on_thread(self._connect)
        path = fsspec.core.strip_protocol(url)

        def blocking() -> Any:
            with _blocking:
                return getattr(system, method)(path, **options)

        try:
            if system.async_impl:
                return on_loop(getattr(system, f"_{method}")(path, **options))
            return on_thread(blocking)
        except FileNotFoundError:
            raise
        except Exception as error:
            _systems.pop(self._host, None)
            if type(error).__name__ != "NoCredentialsError" or getattr(system, "anon", True):
                raise
        # A public bucket needs no credentials, but S3's client must be told to send none.
        on_thread(lambda: self._connect(anon=True))
        return self._call(method, url, **options)

    def _connect(self, **settings: Any) -> Any:
        # SSH hands every setting on to its client, and has no cache of listings to turn off.
        settings |= {"timeout": 10} if self._scheme in _SSH else {"use_listings_cache": False}
        with _connecting:
            system = None if "anon" in settings else _systems.get(self._host)
            if system is None:
                system = fsspec.url_to_fs(self._url, skip_instance_cache=True, **settings)[0]
                _systems[self._host] = system
            return system


def _entry(url: str, facts: dict[str, Any]) -> Entry:
    if facts["type"] != "file":  # the size of a link is not its target's: opening it finds out
        return Entry(url, facts["type"] == "directory", 0, "")
    version = next((str(facts[key]) for key in _VERSION_KEYS if facts.get(key)), "")
    return Entry(url, False, int(facts["size"]), version)
