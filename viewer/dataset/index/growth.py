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
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import title_of
from viewer.dataset.columns import take_rows
from viewer.dataset.dataset import Growth, ShardSet
from viewer.dataset.discovery.find_shards import Discovery
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index.new_files import NewFiles
from viewer.dataset.options import ShardSpec
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.group_table import GroupTable
from viewer.storage.backends import open_entry
from viewer.storage.changes import changed
from viewer.storage.paths import Entry, LocalStorage, fingerprinted, is_url

_TO_BE_RENAMED = (".tmp", ".temp", ".part", ".partial", ".incomplete", ".crdownload")
_RESUMABLE = ("gzip", "zlib")  # their decompressor can be copied, to go on from where it was


def obstacle(shard: Shard) -> str | None:
    """Why records that are appended to an opened shard cannot be taken in."""
    table = shard.table
    if is_url(shard.path):
        return "it is remote"
    if shard.compression and (table.columnar or shard.compression not in _RESUMABLE):
        return f"it is compressed with {shard.compression}"
    if shard.spec.listing or isinstance(table, GroupTable):
        return None
    if shard.format and (table.container is None or table.container.by_row):
        return f"{title_of(shard.format)} files are complete only once they are closed"
    return None


def unfollowed(dataset: ShardSet) -> str | None:
    """A sentence on what is not followed. Raises UsageError if that is everything."""
    stuck = [(shard, reason) for shard in dataset.shards if (reason := obstacle(shard))]
    if not stuck:
        return None
    (shard, reason), more = stuck[0], len(stuck) - 1
    said = f"{shard.name} cannot be followed: {reason}." + f" Nor can {more:,} more." * (more > 0)
    gains = not all(map(os.path.isfile, dataset.paths))  # a folder may still gain whole shards
    if dataset.remote or (len(stuck) == len(dataset.shards) and not gains):
        raise UsageError(f"{said} Open it again to see what is new.")
    return f"{said} New files of that kind are taken in once they are finished."


class GrowthFinder:
    """For an indexed dataset, which it leaves as it is: `ShardSet.take_in` changes that."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset, self._loose = dataset, NewFiles(dataset)
        self._waiting: dict[str, tuple[Entry, bool]] = {}  # new files, and whether each was tried

    def look(self, last: bool = False) -> Growth:
        """On the `last` look, an unfinished record is damage again.

        Raises ReadError if a file changed in another way than by growing.
        """
        dataset, growth = self._dataset, Growth()
        for shard in dataset.shards:
            check_cancelled()
            if shard.error or shard.spec.listing:
                continue
            if fresh := _grown(shard, last) if shard.rows else self._begun(shard, last):
                known = cut[1] if (cut := _cut_of(shard)) else shard.rows
                growth.add(_surveyed(fresh, shard.schema, known), known)
        if not last and not all(map(os.path.isfile, dataset.paths)):
            found = Discovery(dataset.paths, dataset.options, folders := Folders())
            number = len(dataset.shards)
            for fresh, known in self._loose.among(found.specs):
                old = dataset.shards[fresh.number].schema if known else None
                growth.add(_surveyed(fresh, old, known), known)
                number = max(number, fresh.number + 1)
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
            if plain and path not in known and not self._loose.holds(path):
                yield spec

    def _begun(self, shard: Shard, last: bool) -> Shard | None:
        """A file that has given no record is like a new one: it may yet be begun anew or moved."""
        seen = shard.on_disk
        now = LocalStorage().stat(seen.path)
        if now is None:
            return _read_on(shard, replace(seen, size=0)) if shard.being_written else None
        if now == seen or len(shard.spec.entries) > 1:
            return _grown(shard, last)
        if last:
            return _read_on(shard, fingerprinted(now, just_listed=True))
        fresh = self._ready(shard.anew(_over(shard, now)))
        alike = fresh and not fresh.rows and fresh.being_written and shard.being_written
        return None if alike else fresh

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
            if obstacle(shard) and _lacks_end(shard):
                return None
            shard = _without_unfinished(shard)
        except ReadError:  # it may have been renamed, or begun anew
            self._waiting.pop(entry.path)
            return None
        self._waiting[entry.path] = entry, False  # the window may put it off, and ask again
        return shard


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
    return fresh if last else _without_unfinished(fresh)


def _lacks_end(shard: Shard) -> bool:
    return any(one[0] == "truncated" for one in shard.table.findings.wordings)


def _cut_of(shard: Shard) -> tuple[int, int] | None:
    """Where the records that are known to be whole end, and how many they are, if more follows."""
    table = shard.table
    if not (table.container and _lacks_end(shard)):
        return None
    cuts = [number for number, one in enumerate(table.findings.wordings) if one[0] == "truncated"]
    cells = table.findings.table()
    rows, offsets = cells[np.isin(cells[:, 3], cuts), :2].T
    end, unended = table.start_of(table.block_count)[0], rows == -1
    if shard.compression:  # a stream that was begun anew further up stays damage
        unended &= offsets >= end
    if not table.rows or table.rows - 1 not in rows:
        if not unended.any():
            return None
        # An archive that lacks its end may yet add members to its last sample.
        if not table.rows or traits.has(table.container, traits.SELF_CONTAINED):
            return end, table.rows
    places = table.block(table.block_of(table.rows - 1)).places()
    return (int(places[0][-1]), table.rows - 1) if places else None


def _without_unfinished(shard: Shard) -> Shard:
    whole, table = shard.on_disk, shard.table
    if shard.being_written or not _lacks_end(shard):
        return shard
    if isinstance(table, GroupTable):  # it lists only whole groups
        fresh = shard.anew(_over(shard, whole, open_ended=True))
        fresh.identities, fresh.table = shard.identities, table.open_ended()
    elif not (cut := _cut_of(shard)) and table.rows:
        return shard
    elif cut and shard.compression:
        fresh = _read_on(shard, whole, open_ended=True, inflated_stop=cut[0])
    else:
        part = replace(whole, size=cut[0] if cut else 0, fingerprint=None)
        fresh = _read_on(shard, fingerprinted(part, just_listed=True), open_ended=True)
    fresh.unfinished = whole
    if not fresh.rows:
        fresh.table.findings = FindingLog()  # it is not empty, but has only begun
    return fresh


def _over(
    shard: Shard, entry: Entry, open_ended: bool = False, inflated_stop: int | None = None
) -> ShardSpec:
    return replace(shard.spec, entries=(entry,), open_ended=open_ended, inflated_stop=inflated_stop)


def _read_on(
    shard: Shard, entry: Entry, open_ended: bool = False, inflated_stop: int | None = None
) -> Shard:
    """Of the old records only the last batch is read again, since more may join it."""
    old, cut = shard.table, _cut_of(shard)
    settled = cut[0] if cut else old.start_of(old.block_count)[0]
    fresh = shard.resized(_over(shard, entry, open_ended, inflated_stop), settled)
    table = fresh.table
    grouped = old if isinstance(old, GroupTable) and old.rows else None
    if grouped and not (isinstance(table, GroupTable) and table.go_on_from(grouped)):
        raise changed(entry.path, "it was rewritten, not only added to")
    table.index()
    table.sidecar = old.sidecar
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
