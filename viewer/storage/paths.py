"""Paths and URLs, and the files of the local disk."""

import errno
import glob
import os
import platform
import re
import stat
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from viewer.core.errors import ReadError
from viewer.core.source import ByteSource
from viewer.storage.changes import ChangeGuard, changed, fingerprint_of, modified_at, version_of
from viewer.storage.local import FileSource

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# A secret key may hold a slash, so "name:" without a port after it starts credentials as well.
_CREDENTIALS = re.compile(r"(?:[^/:\[@]*:(?![0-9]*(?:[/?]|$))[^@]*@)?(?:[^/?]*@)?")
_ALWAYS_GROWING, _MAX_GROWING = 8, 512
_GROWING_SECONDS = 600
_NAMES_KEPT = 1 << 14  # each step of finding shards asks for the parts of every path


class NetworkError(ReadError):
    """No answer, or a broken one. Unlike a refusal, it never means that a file is absent."""


class AccessError(ReadError):
    """The server refused. A bucket that may not be listed says so of an absent file too."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A file or folder. `version` changes whenever the content may have; "" if it is unknown.

    A local file's `version` holds on its `machine` alone. Its `fingerprint` tells an append from
    a rewrite.
    """

    path: str
    is_folder: bool
    size: int
    version: str
    machine: str = field(default="", compare=False)
    fingerprint: int | None = field(default=None, compare=False)


def changed_on_server(entry: Entry) -> ReadError:
    return ReadError(
        f"{public_path(entry.path)} changed on the server while it was open. "
        "Open it again to see what it holds now."
    )


class LocalStorage:
    def stat(self, path: str) -> Entry | None:
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            if error.errno == errno.EINVAL:  # on Windows no file has a name like `*.npy`
                return None
            raise ReadError(f"{path} cannot be read: {error.strerror}.") from error
        is_folder = stat.S_ISDIR(status.st_mode)
        if not (is_folder or stat.S_ISREG(status.st_mode)):
            raise ReadError(f"{path} is a pipe or a device. Save its bytes to a file first.")
        return Entry(path, is_folder, status.st_size, version_of(status), platform.node())

    def list_folder(self, folder: str) -> list[Entry]:
        try:
            names = os.listdir(folder or ".")
        except OSError as error:
            raise ReadError(f"{folder} cannot be listed: {error.strerror}.") from error
        return [self.listed(os.path.join(folder, name)) for name in names]

    def listed(self, path: str) -> Entry:
        # A dangling link stays in the list: if it is named like a shard, opening it says why not.
        try:
            return self.stat(path) or Entry(path, False, 0, "")
        except ReadError:
            return Entry(path, False, 0, "")

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern, recursive=True)

    def open(self, entry: Entry) -> ByteSource:
        current = self.stat(entry.path)
        if current is None:
            raise ReadError(f"{entry.path} is gone, or is a link to nothing.")
        size = entry.size if entry.version else current.size
        version = entry.version if entry.machine == current.machine else current.version
        guard = ChangeGuard(entry.path, size, version, entry.fingerprint)
        guard.check()  # an empty file is never read
        return FileSource(entry.path, size, guard)


def fingerprinted(entry: Entry, just_listed: bool = False) -> Entry:
    """Raises ReadError if the file grew before there was a fingerprint to prove an append."""
    if entry.fingerprint is not None or entry.machine != platform.node():
        return entry
    fingerprint = fingerprint_of(entry.path, entry.size)
    now = None if just_listed else LocalStorage().stat(entry.path)
    if now and now.size > entry.size:
        raise changed(entry.path, "it grew, and may have been rewritten")
    return replace(entry, fingerprint=fingerprint)


def likely_to_grow(entries: Iterable[Entry]) -> set[Entry]:
    """The local files worth a fingerprint at once. Older ones may each cost a disk's seek."""
    local = (entry for entry in entries if entry.machine)
    newest = sorted(local, key=lambda entry: -modified_at(entry.version))[:_MAX_GROWING]
    since = time.time() - _GROWING_SECONDS
    return {*newest[:_ALWAYS_GROWING], *(one for one in newest if modified_at(one.version) > since)}


def is_url(path: str) -> bool:
    return "://" in path and bool(_URL.match(path))


def public_path(path: str) -> str:
    """A path as it may be shown or stored: a URL loses its password and its query."""
    if not is_url(path):
        return path
    scheme, rest = path.split("://", 1)
    credentials, bare = split_credentials(rest)
    user = credentials.partition(":")[0]
    login = f"{user}@" if user and is_ssh(path) else ""  # elsewhere a token
    return _without_query(f"{scheme}://{login}{bare}")


def split_credentials(rest: str) -> tuple[str, str]:
    """What follows a URL's scheme, as `user:password` (or "") and the remainder."""
    bare = _CREDENTIALS.sub("", rest, count=1)
    return rest.removesuffix(bare).removesuffix("@"), bare


def is_ssh(path: str) -> bool:
    return path.lower().startswith(("sftp://", "ssh://"))


def is_web(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def _without_query(url: str) -> str:
    """Outside the web a question mark may be a glob's, so only name=value counts as a query."""
    bare = split_credentials(url.partition("://")[2])[1]
    query = r"[?#].*" if is_web(url) else r"\?[\w-]+=.*"
    return url.removesuffix(bare) + re.sub(query, "", bare, flags=re.S)


@lru_cache(_NAMES_KEPT)
def name_of(path: str) -> str:
    return os.path.basename(public_path(path).rstrip("/" + os.sep))


@lru_cache(_NAMES_KEPT)
def folder_of(path: str) -> str:
    if not is_url(path):
        return os.path.dirname(path)
    scheme, rest = _without_query(path).split("://", 1)
    return f"{scheme}://{rest.rpartition('/')[0]}"


def join(folder: str, name: str) -> str:
    if not is_url(folder):
        return os.path.join(folder, name.replace("/", os.sep))
    return f"{_without_query(folder).removesuffix('/')}/{name}"


def lasting_paths(paths: Sequence[str]) -> list[str]:
    """The same from any working folder. A URL is kept without its credentials."""
    return [public_path(path) if is_url(path) else os.path.abspath(path) for path in paths]
