"""Finds what was added to a dataset since it was opened: records at a file's end, and new shards.

A file is taken to end before its unfinished last record. So no reader, in whatever process, meets
that record until it is whole.
"""

import copy
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, UsageError
from viewer.core.plugins.contracts import title_of
from viewer.dataset.columns import take_rows
from viewer.dataset.dataset import Growth, ShardSet
from viewer.dataset.discovery.find_shards import Discovery
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import ShardSpec
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.storage.backends import open_entry
from viewer.storage.changes import changed
from viewer.storage.paths import Entry, LocalStorage, fingerprinted, is_url

_TO_BE_RENAMED = (".tmp", ".temp", ".part", ".partial", ".incomplete", ".crdownload")


def obstacle(shard: Shard) -> str | None:
    """Why records that are appended to an opened shard cannot be taken in."""
    container = shard.table.container
    if is_url(shard.path):
        return "it is remote"
    if shard.spec.listing:
        return "it is a folder with a file for each record"
    if shard.compression:
        return "it is compressed"
    if shard.format and (container is None or container.by_row):
        return f"{title_of(shard.format)} files are complete only once they are closed"
    return None


def unfollowed(dataset: ShardSet) -> str | None:
    """A sentence on what is not followed. Raises UsageError if that is everything."""
    stuck = [(shard, reason) for shard in dataset.shards if (reason := obstacle(shard))]
    if not stuck:
        return None
    (shard, reason), more = stuck[0], len(stuck) - 1
    said = f"{shard.name} cannot be followed: {reason}." + f" Nor can {more:,} more." * (more > 0)
    # A folder may still gain whole shards.
    gains = not shard.spec.listing and not all(map(os.path.isfile, dataset.paths))
    if dataset.remote or (len(stuck) == len(dataset.shards) and not gains):
        raise UsageError(f"{said} Open it again to see what is new.")
    return f"{said} New files of that kind are taken in once they are finished."


class GrowthFinder:
    """For an indexed dataset, which it leaves as it is: `ShardSet.take_in` changes that."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset = dataset
        self._waiting: dict[str, tuple[Entry, bool]] = {}  # new files, and whether each was tried

    def look(self, last: bool = False) -> Growth:
        """On the `last` look, an unfinished record is damage again.

        Raises ReadError if a file changed in another way than by growing.
        """
        dataset, growth = self._dataset, Growth()
        for shard in dataset.shards:
            check_cancelled()
            if not (shard.error or shard.spec.listing) and (fresh := _grown(shard, last)):
                known = shard.rows - (_unfinished_at(shard) is not None)
                growth.add(_surveyed(fresh, shard.schema, known), known)
        if not last and not all(map(os.path.isfile, dataset.paths)):
            found = Discovery(dataset.paths, dataset.options, folders := Folders())
            number = len(dataset.shards)
            for spec in self._new_ones(found):
                rows = found.declared_rows.get(spec.entries[0].path)
                if fresh := self._ready(Shard(number, spec, dataset.options, folders, rows)):
                    growth.add(_surveyed(fresh, None, 0), 0)
                    number += 1
            if found.findings != dataset.layout.findings:
                growth.findings = found.findings
        return growth

    def _new_ones(self, found: Discovery) -> Iterator[ShardSpec]:
        known = {entry.path for shard in self._dataset.shards for entry in shard.spec.entries}
        for spec in found.specs:
            path = spec.entries[0].path
            plain = not (spec.listing or spec.names or path.lower().endswith(_TO_BE_RENAMED))
            if plain and path not in known:
                yield spec

    def _ready(self, shard: Shard) -> Shard | None:
        """A new file that cannot be followed must have come to rest, and be whole."""
        entry = shard.spec.entries[0]
        before, tried = self._waiting.get(entry.path, (None, False))
        if before == entry and tried:
            return None
        self._waiting[entry.path] = entry, before == entry
        try:
            shard.take_fingerprints(just_listed=True)
            table = shard.open()
            if not shard.format or (obstacle(shard) and before != entry):
                return None
            table.index()
            if not obstacle(shard):
                return _without_unfinished(shard)
        except ReadError:  # it may have been renamed, or begun anew
            self._waiting.pop(entry.path)
            return None
        return None if any(one[0] == "truncated" for one in table.findings.wordings) else shard


def _grown(shard: Shard, last: bool) -> Shard | None:
    """The shard anew, if its file has grown or its last record is to be judged otherwise."""
    seen = shard.on_disk
    for entry in (seen, *shard.spec.entries[1:]):
        now = LocalStorage().stat(entry.path)
        if now is None:
            raise changed(entry.path, "it is no longer on disk")
        if now != entry:
            break
    else:
        if obstacle(shard):
            return None
        if last:
            return _read_on(shard, seen) if shard.being_written else None
        return None if (fresh := _without_unfinished(shard)) is shard else fresh
    now = fingerprinted(now, just_listed=True)
    open_entry(entry)  # which refuses a file that was rewritten
    if now.size == entry.size:
        return None
    if reason := obstacle(shard):
        raise changed(entry.path, f"it grew, and cannot be followed, as {reason}")
    fresh = _read_on(shard, now)
    if obstacle(fresh):  # it was too short to tell
        return None
    return fresh if last else _without_unfinished(fresh)


def _unfinished_at(shard: Shard) -> int | None:
    """Where the last record starts, if the file ends before it is known to be whole."""
    table = shard.table
    cuts = [number for number, one in enumerate(table.findings.wordings) if one[0] == "truncated"]
    if not (cuts and table.container and table.rows):
        return None
    cells = table.findings.table()
    # An archive that lacks its end may yet add members to its last sample.
    if not np.isin(cells[np.isin(cells[:, 3], cuts), 0], (-1, table.rows - 1)).any():
        return None
    places = table.block(table.block_of(table.rows - 1)).places()
    return int(places[0][-1]) if places else None


def _without_unfinished(shard: Shard) -> Shard:
    start = _unfinished_at(shard)
    if start is None:
        return shard
    whole = shard.on_disk
    part = fingerprinted(replace(whole, size=start, fingerprint=None), just_listed=True)
    fresh = _read_on(shard, part, open_ended=True)
    fresh.unfinished = whole
    if not fresh.rows:
        fresh.table.findings = FindingLog()  # it is not empty, but has only begun
    return fresh


def _read_on(shard: Shard, entry: Entry, open_ended: bool = False) -> Shard:
    """Of the old records only the last batch is read again, since more may join it."""
    start = _unfinished_at(shard)
    settled = min(shard.size if start is None else start, entry.size)
    fresh = shard.resized(entry, settled, open_ended)
    fresh.table.index()
    fresh.table.sidecar = shard.table.sidecar
    return fresh


def _surveyed(shard: Shard, old: Schema | None, known: int) -> Shard:
    """With a schema that has the rows from `known` on as well."""
    if shard.schema is not None or (known and old is None):
        return shard
    schema, table = copy.deepcopy(old) if old and known else Schema(), shard.table
    for block in table.blocks(table.block_of(known)) if known < table.rows else ():
        rows, columns = np.arange(max(known - block.first_row, 0), block.count), block.columns()
        schema.add({name: [take_rows(one, rows) for one in columns[name]] for name in columns})
    shard.schema = schema
    return shard
