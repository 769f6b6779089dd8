"""Finds the files that have joined a folder in which each file is a record."""

from collections.abc import Iterator

from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.loose import ListedFile, files_of, with_files
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.file_table import FileTable
from viewer.dataset.tables.sample_files import SampleTable
from viewer.storage.changes import changed
from viewer.storage.paths import LocalStorage, join

_Kind = tuple[str, str, str]


class NewFiles:
    """A file is taken once it is not empty and two looks have seen it the same."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset = dataset
        self._unsettled: dict[str, ListedFile] = {}
        self._quiet: object = None  # the listings at the last look, if it left nothing to do
        self._listed: set[str] = set()

    def holds(self, path: str) -> bool:
        """Whether it was a row of a listing at the last look."""
        return path in self._listed

    def among(self, found: list[ShardSpec]) -> list[tuple[Shard, int]]:
        """Indexed shards, each with its first new row. Raises ReadError at a rewritten file."""
        shards, specs = self._dataset.shards, [spec for spec in found if spec.listing]
        state = ([spec.entries for spec in specs], self._dataset.generation)
        if state == self._quiet:
            return []
        now = {path: file for spec in specs for path, file in _files(spec)}
        self._listed = {path for shard in shards for path, _ in _files(shard.spec)}
        known = self._listed | {entry.path for shard in shards for entry in shard.spec.entries}
        before, self._unsettled = self._unsettled, {}

        def at_rest(path: str, file: ListedFile) -> bool:
            self._unsettled[path] = file
            return bool(file[1]) and before.get(path) == file

        added: dict[_Kind, tuple[ShardSpec, list[ListedFile]]] = {}
        for spec in specs:
            for path, file in _files(spec):
                if path not in known and at_rest(path, file) and _is_whole(spec, file):
                    added.setdefault(_kind(spec), (spec, []))[1].append(file)
        grown, number = [], len(shards)
        for shard in reversed([one for one in shards if one.spec.listing and not one.error]):
            files, redone = [], []
            for part, (path, file) in enumerate(_files(shard.spec)):
                if (later := _grown(path, file, now.get(path))) and at_rest(path, later):
                    redone.append(part)
                    file = later
                files.append(file)
            more = added.pop(_kind(shard.spec))[1] if _kind(shard.spec) in added else []
            if more or redone:
                grown.append(_extended(shard, files, more, redone))
        grown.reverse()
        for spec, files in added.values():
            fresh = Shard(number, with_files(spec, files), self._dataset.options)
            fresh.open().index()
            grown.append((fresh, 0))
            number += 1
        self._quiet = state if self._unsettled == before and not grown else None
        return grown


def _files(spec: ShardSpec) -> Iterator[tuple[str, ListedFile]]:
    start = join(spec.entries[0].path, "")
    return ((start + file[0], file) for file in (files_of(spec.listing) if spec.listing else ()))


def _kind(spec: ShardSpec) -> _Kind:
    assert spec.listing
    return spec.entries[0].path, spec.split, spec.listing.format


def _is_whole(spec: ShardSpec, file: ListedFile) -> bool:
    """An array file says how long it is to be. A picture is not decoded to find out."""
    if not spec.whole:
        return True
    try:
        (table := Shard(0, with_files(spec, [file]), Options()).open()).index()
    except ReadError:
        return False
    return not any(one[0] in ("truncated", "unreadable-file") for one in table.findings.wordings)


def _grown(path: str, file: ListedFile, now: ListedFile | None) -> ListedFile | None:
    """A known file as it is now, if it was listed while it was still being written."""
    if now is None:
        if file[2] and LocalStorage().stat(path) is None:
            raise changed(path, "it is no longer on disk")
        return None
    if now[1:] == file[1:]:
        return None
    if now[1] < file[1] or (now[1] == file[1] and file[1]):
        raise changed(path, "it was rewritten")
    return file[0], *now[1:]


def _extended(
    shard: Shard, files: list[ListedFile], more: list[ListedFile], redone: list[int]
) -> tuple[Shard, int]:
    fresh, old = shard.anew(with_files(shard.spec, files + more)), shard.table
    table, known = fresh.open(), shard.rows
    assert isinstance(old, FileTable) and isinstance(table, FileTable)
    for part in redone:
        if isinstance(old, SampleTable) and not old.has_row(part):
            if old.rows and part < old.part_of(old.rows - 1):  # the rows after it would move
                raise changed(old.file(part).path, "it was finished after later files")
        elif part == old.part_of(old.rows - 1):
            known -= 1
    table.go_on_from(old, min(redone, default=len(files)))
    table.index()
    return fresh, known
