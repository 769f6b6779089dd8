"""Holds a sidecar index against the records that a scan finds."""

import numpy as np

from viewer.core.batch import Batch, damaged_rows
from viewer.core.errors import DecodeError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_INDEX_BYTES
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import Container, SidecarIndex
from viewer.core.values import Integers
from viewer.dataset.discovery.file_names import strip_ending
from viewer.dataset.discovery.folder_listing import Folders, read_sidecar
from viewer.storage.paths import Entry, folder_of, name_of

_PAST_THE_END = "{} past the end of the data"


def find_index(container: Container, path: str, folders: Folders) -> Entry | None:
    name, folder = name_of(path), folder_of(path)
    stems = dict.fromkeys([name, strip_ending(name, container.extensions)])
    folders.expect(folder, (stem + end for stem in stems for end in container.index_extensions))
    for stem in stems:
        for ending in container.index_extensions:
            entry = folders.find(folder, stem + ending)
            if entry is None or entry.path == path:
                continue
            rivals = (
                stem + extension
                for other in registry.plugins(registry.CONTAINERS, Container)
                if other is not container and ending in other.index_extensions and stem != name
                for extension in other.extensions
            )
            if not any(folders.find(folder, one) for one in rivals) or _fits(container, entry):
                return entry
    return None


def _fits(container: Container, entry: Entry) -> bool:
    """Where train.rec and train.tfrecord lie together, tell which of them train.idx is for."""
    try:
        index = read_index(container, entry)
    except DecodeError:
        return False
    return 0 in index.offsets and (index.sizes is None or 0 not in index.sizes)


def read_index(container: Container, entry: Entry) -> SidecarIndex:
    return container.parse_index(read_sidecar(entry, MAX_INDEX_BYTES))


class IndexCheck:
    """Sees each batch once, in order. Entries that point into damage are not blamed again."""

    def __init__(self, container: Container, entry: Entry) -> None:
        self._name = name_of(entry.path)
        self._unreadable = ""
        try:
            index = read_index(container, entry)
        except DecodeError as error:
            self._unreadable, index = str(error), SidecarIndex(np.empty(0, np.int64))
        ascending = (index.offsets[1:] >= index.offsets[:-1]).all()
        order = slice(None) if ascending else np.argsort(index.offsets, kind="stable")
        self._offsets = np.ascontiguousarray(index.offsets[order])
        self._sizes = None if index.sizes is None else index.sizes[order]
        self._seen = 0
        self._faults: dict[str, tuple[int, int]] = {}  # what is wrong -> how often, first offset

    def see(self, batch: Batch) -> None:
        span = slice(self._seen, int(np.searchsorted(self._offsets, batch.end)))
        self._seen = span.stop
        listed = self._offsets[span]
        if not len(batch) or (self._sizes is None and np.array_equal(listed, batch.offsets)):
            return
        intact = np.ones(len(batch), bool)
        intact[damaged_rows(batch.findings)] = False
        rows = np.maximum(np.searchsorted(batch.offsets, listed, "right") - 1, 0)
        exact = batch.offsets[rows] == listed
        self._count("{} where no record starts", listed[intact[rows] & ~exact])
        if self._sizes is not None:
            resized = intact[rows] & exact & (batch.sizes[rows] != self._sizes[span])
            self._count("{} of the wrong size", listed[resized])
        intact[rows[exact]] = False
        self._count("no line for {}", batch.offsets[intact])

    def _count(self, fault: str, offsets: Integers) -> None:
        if len(offsets):
            count, first = self._faults.get(fault, (0, int(offsets[0])))
            self._faults[fault] = (count + len(offsets), first)

    def findings(self) -> list[Finding]:
        """Call once, after the last batch."""
        advice = "Readers that seek by it will go wrong: write it again, or repair the file."
        if self._unreadable:
            return [Finding("index", f"{self._name} is no index: {self._unreadable}. {advice}")]
        self._count(_PAST_THE_END, self._offsets[self._seen :])
        if not self._faults:
            return []
        faults = ", and ".join(
            fault.format(counted(count, "record" if fault.startswith("no") else "line"))
            for fault, (count, _) in self._faults.items()
        )
        first = min(offset for _, offset in self._faults.values())
        cause = "It was made for another version of this file."
        if self._faults.keys() == {_PAST_THE_END}:
            cause = "This file was cut, or the index was made for a longer one."
        return [Finding("index", f"{self._name} has {faults}. {cause} {advice}", max(first, 0))]
