"""Finds and reads the small files that lie beside shards."""

from viewer.core.errors import DecodeError, ReadError
from viewer.core.limits import MAX_SIDECAR_BYTES
from viewer.core.storage import Entry, join, name_of, open_entry, storage_for
from viewer.core.wording import byte_size


class Folders:
    """Folder listings, each fetched once, searched without regard to letter case."""

    def __init__(self) -> None:
        self._listings: dict[str, list[Entry]] = {}
        self._by_name: dict[str, dict[str, Entry]] = {}
        self._asked: dict[str, Entry | None] = {}

    def listing(self, folder: str) -> list[Entry]:
        if folder not in self._listings:
            self._listings[folder] = storage_for(folder).list_folder(folder)
        return self._listings[folder]

    def files(self, folder: str) -> dict[str, Entry]:
        """Files by their names in lower case; none where the folder cannot be listed."""
        if folder not in self._by_name:
            try:
                entries = self.listing(folder)
            except ReadError:
                entries = []
            self._by_name[folder] = {
                name_of(entry.path).lower(): entry for entry in entries if not entry.is_folder
            }
        return self._by_name[folder]

    def find(self, folder: str, name: str) -> Entry | None:
        if files := self.files(folder):
            return files.get(name.lower())
        # Web servers often serve files but no listing.
        path = join(folder, name)
        if path not in self._asked:
            try:
                self._asked[path] = storage_for(path).stat(path)
            except ReadError:
                self._asked[path] = None
        return self._asked[path]


def read_sidecar(entry: Entry, limit: int = MAX_SIDECAR_BYTES) -> bytes:
    if entry.size > limit:
        raise DecodeError(f"it has {byte_size(entry.size)}, and the limit is {byte_size(limit)}")
    return open_entry(entry).read(0, entry.size)
