"""Chooses what serves a path: the local disk, or whatever a URL names."""

import os
from typing import Protocol

from viewer.core.errors import UsageError
from viewer.core.extras import REMOTE
from viewer.core.source import ByteSource
from viewer.storage.paths import Entry, LocalStorage, is_ssh, is_url, public_path


class Storage(Protocol):
    """Failures other than absence are raised as ReadError."""

    def stat(self, path: str) -> Entry | None:
        """None if there is no such path."""

    def list_folder(self, folder: str) -> list[Entry]: ...

    def glob(self, pattern: str) -> list[str]: ...

    def open(self, entry: Entry) -> ByteSource: ...


def storage_for(path: str) -> Storage:
    if is_url(path):
        if not REMOTE.installed:
            raise UsageError(REMOTE.needed_for(f"The URL {public_path(path)}"))
        from viewer.storage.remote.storage import RemoteStorage

        return RemoteStorage(path)
    return LocalStorage()


def real_folder(folder: str) -> str:
    """A name that is the same by whichever links the folder was reached."""
    if is_ssh(folder):
        from viewer.storage.remote.storage import real_ssh_folder

        return real_ssh_folder(folder)
    return folder if is_url(folder) else os.path.realpath(folder)


def open_entry(entry: Entry) -> ByteSource:
    return storage_for(entry.path).open(entry)
