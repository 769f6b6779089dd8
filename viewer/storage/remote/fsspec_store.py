"""Files in a bucket, or in any other of fsspec's file systems."""

import errno
import os
import re
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

import fsspec

from viewer.core.errors import UsageError
from viewer.core.extras import REMOTE
from viewer.storage.paths import Entry, changed_on_server, join, public_path
from viewer.storage.remote.buckets import (
    google_refusal,
    read_from_google,
    read_from_s3,
    stop_retrying_refusals,
)
from viewer.storage.remote.waiting import on_loop, on_thread

_VERSION_KEYS = ("generation", "ETag", "etag", "mtime", "LastModified", "created")
_GOOGLE = ("gs", "gcs")
SIGN_IN_SECONDS = 20

_Method = str | Callable[..., Coroutine[Any, Any, Any]]
_VERSIONED_READS: dict[str, _Method] = {
    **dict.fromkeys(("s3", "s3a"), read_from_s3),
    **dict.fromkeys(_GOOGLE, read_from_google),
}


class _Connection:
    def __init__(self, system: Any) -> None:
        self.system, self.made = system, time.monotonic()
        self.turn = threading.Lock()  # a blocking client, such as FTP's, serves one at a time


# By process and host: a forked child, such as a data loader's, cannot use its parent's.
_connections: dict[tuple[int, str], _Connection] = {}
_connecting = threading.Lock()


class Store:
    """Connects on first use, with the provider's usual credentials."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._scheme = scheme = url.partition("://")[0]
        if re.search(r"::[a-z0-9]+://", url):
            raise UsageError("A chained URL (one with ::) cannot be opened. Name the file itself.")
        try:
            fsspec.get_filesystem_class(scheme)
        except ValueError:
            known = "Try s3://, gs://, hf://, https:// or sftp://."
            raise UsageError(f"{public_path(url)} is no kind of URL known here. {known}") from None
        except ImportError as error:
            if scheme in ("s3", "gs", "gcs"):
                raise UsageError(REMOTE.needed_for(f"{scheme}://")) from None
            raise UsageError(f"{scheme}:// needs another package: {error}") from None

    def stat(self, url: str) -> Entry:
        return _entry(url, self.call("info", url))

    def list_folder(self, url: str) -> list[Entry]:
        entries = []
        here = fsspec.core.strip_protocol(url).rstrip("/")
        for facts in self.call("ls", url, detail=True):
            name = facts["name"].rstrip("/")
            if name != here:  # a bucket may list a folder's own marker
                entries.append(_entry(join(url, name.rpartition("/")[2]), facts))
        return entries

    def fetch(self, entry: Entry, start: int, end: int) -> bytes:
        try:
            if read := _VERSIONED_READS.get(self._scheme):
                data, proven = self.call(read, entry.path, start=start, end=end, of=entry.version)
            else:
                data, proven = self.call("cat_file", entry.path, start=start, end=end), False
        except OSError as error:
            # The range may lie past a new, shorter file, or the version may be gone.
            if error.errno == errno.EINVAL or isinstance(error, FileNotFoundError):
                self._require_unchanged(entry)
            raise
        if not proven:
            self._require_unchanged(entry)
        return bytes(data)

    def _require_unchanged(self, entry: Entry) -> None:
        """Ranges of two versions would join into bytes that look damaged."""
        if self.stat(entry.path) != entry:
            raise changed_on_server(entry)

    def call(self, method: _Method, url: str, **options: Any) -> Any:
        """A file system's method by its name, or a coroutine that takes the file system."""
        request = (method, fsspec.core.strip_protocol(url), options)
        known = _connections.get(self._key)
        connection = known or self._connect(None)
        try:
            return self._send(connection, *request)
        except PermissionError:
            # The user may have signed in since. Absent sidecars are refused too, so not every time.
            if known is None or time.monotonic() - known.made < SIGN_IN_SECONDS:
                raise
        return self._send(self._connect(connection), *request)

    def _send(self, connection: _Connection, method: _Method, path: str, options: Any) -> Any:
        system = connection.system

        def blocking() -> Any:
            with connection.turn:
                return getattr(system, str(method))(path, **options)

        try:
            if callable(method):
                return on_loop(method(system, path, **options))
            if system.async_impl:
                return on_loop(getattr(system, f"_{method}")(path, **options))
            return on_thread(blocking)
        except (FileNotFoundError, PermissionError):
            raise
        except Exception as error:
            if refusal := google_refusal(error):
                raise refusal from None
            if type(error).__name__ != "NoCredentialsError" or getattr(system, "anon", True):
                _connections.pop(self._key, None)  # it may be broken for good
                raise
        # A public bucket needs no credentials, but S3's client must be told to send none.
        return self._send(self._connect(connection, anon=True), method, path, options)

    @property
    def _key(self) -> tuple[int, str]:
        return os.getpid(), "/".join(self._url.split("/")[:3])

    def _connect(self, outdated: _Connection | None, **settings: Any) -> _Connection:
        settings |= {"use_listings_cache": False}

        def connect() -> _Connection:
            with _connecting:
                connection = _connections.get(self._key)
                if connection is None or connection is outdated:
                    system, _ = fsspec.url_to_fs(self._url, skip_instance_cache=True, **settings)
                    if self._scheme in _GOOGLE:
                        stop_retrying_refusals(system)
                    connection = _connections[self._key] = _Connection(system)
                return connection

        return on_thread(connect)


def _entry(url: str, facts: dict[str, Any]) -> Entry:
    if facts["type"] != "file":  # the size of a link is not its target's: opening it finds out
        return Entry(url, facts["type"] == "directory", 0, "")
    version = next((str(facts[key]) for key in _VERSION_KEYS if facts.get(key)), "")
    return Entry(url, False, int(facts["size"]), version)
