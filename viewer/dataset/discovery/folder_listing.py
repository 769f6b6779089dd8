"""Finds and reads the small files that lie beside shards."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from viewer.core.errors import DecodeError, ReadError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_SIDECAR_BYTES
from viewer.storage.ahead import at_once
from viewer.storage.backends import open_entry, storage_for
from viewer.storage.paths import Entry, NetworkError, folder_of, is_url, join, name_of

_ASKED_BEFORE_LISTING = 16  # a bucket may hold a million keys, and one shard needs a few


class Folders:
    """Folder listings, each fetched once, searched without regard to letter case."""

    def __init__(self) -> None:
        self._listings: dict[str, list[Entry]] = {}
        self._by_name: dict[str, dict[str, Entry]] = {}
        self._asked: dict[str, Entry | None] = {}
        self._questions: Counter[str] = Counter()
        self._spellings: dict[str, dict[str, list[str]]] = {}

    def listing(self, folder: str) -> list[Entry]:
        if folder not in self._listings:
            self._listings[folder] = storage_for(folder).list_folder(folder)
            if is_url(folder):  # its files name it without a slash at the end
                self._listings[folder_of(join(folder, "_"))] = self._listings[folder]
        return self._listings[folder]

    def files(self, folder: str) -> dict[str, Entry]:
        """Files by their names in lower case; none where the folder cannot be listed."""
        if folder not in self._by_name:
            try:
                entries = self.listing(folder)
            except NetworkError:
                raise
            except ReadError:
                entries = []
            self._by_name[folder] = {
                name_of(entry.path).lower(): entry for entry in entries if not entry.is_folder
            }
        return self._by_name[folder]

    def find(self, folder: str, name: str) -> Entry | None:
        if not is_url(folder):
            spellings = self._local_spellings(folder).get(name.lower(), [])
            if not spellings:
                return None
            return self._stat(join(folder, name if name in spellings else spellings[0]))
        self._questions[folder] += join(folder, name) not in self._asked
        if self._is_listed(folder):
            return self.files(folder).get(name.lower())
        return self._stat(join(folder, name))

    def expect(self, folder: str, names: Iterable[str]) -> None:
        """Ask a remote folder for all of these at once, so that `find` need not wait for each."""
        if not is_url(folder) or self._is_listed(folder):
            return
        paths = [path for name in names if (path := join(folder, name)) not in self._asked]
        self._questions[folder] += bool(paths)
        with suppress(NetworkError):  # `find` meets it again, if the file matters
            at_once(self._stat, list(dict.fromkeys(paths)))

    def expect_listings(self, folders: Iterable[str]) -> None:
        """The same for `listing`."""

        def fetch(folder: str) -> None:
            try:
                self.listing(folder)
            except NetworkError:
                raise
            except ReadError:
                pass

        at_once(fetch, [one for one in folders if is_url(one) and one not in self._listings])

    def _is_listed(self, folder: str) -> bool:
        worth_it = folder in self._listings or self._questions[folder] > _ASKED_BEFORE_LISTING
        return worth_it and bool(self.files(folder))  # web servers often serve no listing

    def cheap_names(self, folder: str) -> Iterable[str]:
        """The names in a folder, in lower case. A remote one has none until it has been listed."""
        if not is_url(folder):
            return self._local_spellings(folder)
        return self.files(folder) if folder in self._listings else ()

    def know(self, folder: str, names: Iterable[str]) -> None:
        """Take a local folder's names from whoever listed it, who may leave out the records."""
        spellings: dict[str, list[str]] = {}
        for name in names:
            spellings.setdefault(name.lower(), []).append(name)
        self._spellings[folder] = spellings

    def _local_spellings(self, folder: str) -> dict[str, list[str]]:
        """Names alone, which in a large folder cost far less than its entries."""
        if folder not in self._spellings:
            try:
                self.know(folder, os.listdir(folder or "."))
            except OSError:
                self.know(folder, ())
        return self._spellings[folder]

    def _stat(self, path: str) -> Entry | None:
        if path not in self._asked:
            try:
                entry = storage_for(path).stat(path)
            except NetworkError:
                raise
            except ReadError:
                entry = None
            self._asked[path] = None if entry is None or entry.is_folder else entry
        return self._asked[path]


def read_sidecar(entry: Entry, limit: int = MAX_SIDECAR_BYTES) -> bytes:
    if entry.size > limit:
        raise DecodeError(f"it has {byte_size(entry.size)}, and the limit is {byte_size(limit)}")
    return open_entry(entry).read(0, entry.size)
