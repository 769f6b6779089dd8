"""Shards as one run of numbered records."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, islice
from typing import TYPE_CHECKING

from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.lru import LruCache
from viewer.dataset.discovery.file_names import split_names
from viewer.dataset.discovery.find_shards import Discovery
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.record import StoredRecord, key_of, split_key
from viewer.dataset.rows import RunRows
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block, Table
from viewer.storage.ahead import reading_to_the_end
from viewer.storage.local import close_idle_files
from viewer.storage.paths import is_url, likely_to_grow, public_path

if TYPE_CHECKING:
    from viewer.workers.cluster import Cluster

_CACHED_BLOCK_BYTES = 64 * MIB
_REBUILT_SHARDS = 16
_VISITS_KEPT = 8  # few, so that random access does not pass for reading on


@dataclass(slots=True)
class Layout:
    """What discovery found. Another process opens the very same dataset from it."""

    specs: list[ShardSpec]
    declared_rows: dict[str, int]
    findings: list[tuple[str, Finding]]
    skipped: dict[str, str]


@dataclass(slots=True)
class Growth:
    """Indexed shards that replace or follow a dataset's own, each with its first new row."""

    shards: list[tuple[Shard, int]] = field(default_factory=list)
    findings: list[tuple[str, Finding]] | None = None  # of the set, if they have changed

    def add(self, shard: Shard, known: int) -> None:
        self.shards.append((shard, min(known, shard.rows)))

    def __bool__(self) -> bool:
        return bool(self.shards) or self.findings is not None


class ShardSet:
    """Making one lists files, and samples only those that may be growing. Thread-safe.

    A record's lasting name is its key (see `key_of`). Its number is derived, and is unknown
    while an earlier shard is still being counted. Methods that take numbers index as far as
    they must. A shard that cannot be read gets an `error`, and the others go on.
    """

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        options: Options | None = None,
        layout: Layout | None = None,
    ) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.options = options or Options()
        self.folders = Folders()
        self.followed = False
        self.cluster: Cluster | None = None  # whose workers read it, in the passes that can spread
        self.generation = 0  # how often it has taken in growth
        found = layout or Discovery(self.paths, self.options, self.folders)
        self.layout = Layout(found.specs, found.declared_rows, found.findings, found.skipped)
        self.set_findings = [(public_path(path), finding) for path, finding in found.findings]
        self.skipped = {public_path(path): what for path, what in found.skipped.items()}
        self.shards = [
            Shard(
                number,
                spec,
                self.options,
                self.folders,
                found.declared_rows.get(spec.entries[0].path),
            )
            for number, spec in enumerate(found.specs)
        ]
        growing = likely_to_grow(shard.spec.entries[0] for shard in self.shards)
        for shard in self.shards:
            if shard.spec.entries[0] in growing:
                shard.take_fingerprints(just_listed=True)
        self.size = sum(shard.size for shard in self.shards)
        self.remote = any(map(is_url, self.paths))
        self._blocks: LruCache[tuple[Table, int], Block] = LruCache(_CACHED_BLOCK_BYTES)
        self._visited: LruCache[tuple[Table, int], int] = LruCache(_VISITS_KEPT)
        self._first_numbers = [0]

    @property
    def rows(self) -> int:
        """As many as are indexed so far."""
        return sum(shard.rows for shard in self.shards)

    @property
    def intact(self) -> int:
        return sum(shard.table.intact for shard in self.shards)

    @property
    def done(self) -> bool:
        return all(shard.table.done or shard.error for shard in self.shards)

    @property
    def progress(self) -> float:
        return sum(shard.size * shard.table.progress for shard in self.shards) / max(self.size, 1)

    @property
    def errors(self) -> list[str]:
        return [shard.error for shard in self.shards if shard.error]

    def findings(self) -> Iterator[tuple[str, int | None, Finding]]:
        """Every finding so far, with its file and its record's number where that is known."""
        for path, finding in self.set_findings:
            yield path, None, finding
        for shard in self.shards:
            first = self.first_number(shard.number)
            for path, finding in shard.findings():
                known = first is not None and finding.row is not None
                yield path, (first or 0) + (finding.row or 0) if known else None, finding

    def split_of(self, shard: Shard, path: str) -> str:
        """The split that the name of one of a shard's files gives."""
        return self._splits_by_file[path] if shard.mixes_splits else shard.spec.split

    @cached_property
    def _splits_by_file(self) -> dict[str, str]:
        paths = []
        for shard in self.shards:
            names = shard.spec.listing.names.split("\0") if shard.spec.listing else [""]
            paths += [shard.path + name for name in names]
        return dict(zip(paths, split_names(paths, {}), strict=True))

    def first_number(self, shard: int) -> int | None:
        firsts = self._first_numbers
        waiting = len(firsts) - 1  # the first shard whose rows are not yet added
        if shard > waiting and waiting < len(self.shards) and self.shards[waiting].counted:
            counts = []
            for earlier in self.shards[waiting:]:
                if not earlier.counted:
                    break
                counts.append(earlier.rows)
            firsts = self._first_numbers = firsts[:-1] + list(
                accumulate(counts, initial=firsts[-1])
            )
        return firsts[shard] if shard < len(firsts) else None

    def number_of(self, key: int) -> int | None:
        shard, row = split_key(key)
        first = self.first_number(shard)
        return None if first is None else first + row

    def key_at(self, number: int) -> int | None:
        """The key of a record that is indexed already. It reads nothing."""
        self.first_number(len(self.shards))
        shard = bisect_right(self._first_numbers, number) - 1
        if not 0 <= shard < len(self.shards):
            return None
        row = number - self._first_numbers[shard]
        return key_of(shard, row) if row < self.shards[shard].rows else None

    def take_in(self, growth: Growth) -> RunRows:
        """Returns the new rows. Keys stay as they are, so new shards go last."""
        shards, layout = self.shards.copy(), self.layout
        for fresh, _ in growth.shards:
            if fresh.number < len(shards):
                shards[fresh.number].become(fresh)
            else:
                shards.append(fresh)
                if fresh.declared_rows is not None:
                    layout.declared_rows[fresh.spec.entries[0].path] = fresh.declared_rows
            self.skipped.pop(fresh.path, None)
        if growth.findings is not None:
            layout.findings = growth.findings
            self.set_findings = [(public_path(path), one) for path, one in growth.findings]
        self.shards, layout.specs = shards, [shard.spec for shard in shards]
        self.size, self._first_numbers = sum(shard.size for shard in shards), [0]
        self.generation += 1
        self._blocks.clear()
        vars(self).pop("_splits_by_file", None)
        return RunRows(
            [key_of(shard.number, first) for shard, first in growth.shards],
            [key_of(shard.number, shard.rows) for shard, _ in growth.shards],
        )

    def retry(self) -> None:
        """Forget read errors, so that the next pass tries those shards again."""
        for shard in self.shards:
            shard.retry()
        self._first_numbers = [0]

    def block_of(self, key: int) -> Block:
        """The block of an indexed record, from the cache if it is there. Raises ReadError."""
        shard, row = split_key(key)
        table = self.shards[shard].table
        place = (table, table.block_of(row))
        block = self._blocks.get(place)
        if block is None:
            block = table.block(place[1])
            self._blocks.put(place, block, block.nbytes)
        return block

    def record(self, key: int) -> StoredRecord:
        """An indexed record. Its whole block is read only once a second row of it is wanted."""
        shard, row = split_key(key)
        table = self.shards[shard].table
        place = (table, table.block_of(row))
        block = self._blocks.get(place)
        if block is None and self._visited.get(place) in (None, row):
            self._visited.put(place, row, 1)
            block = table.block_around(row)
        block = block or self.block_of(key)
        return block.record(row - block.first_row)

    def shard_blocks(self, shard: Shard, row: int = 0) -> Iterator[Block]:
        """A shard's blocks from the one that holds a row, or from the last indexed before it."""
        if shard.error:
            return
        with shard.reading():
            table = shard.open()
            yield from table.blocks(table.block_of(min(row, table.rows - 1)) if table.rows else 0)

    def index(self) -> None:
        """Verify what is left, on this thread. An Indexer does it on several."""
        for shard in self.shards:
            if not shard.error:
                with shard.reading():
                    table = shard.open()
                    with reading_to_the_end():
                        table.index()

    def blocks(self, start: int = 0) -> Iterator[tuple[int, Block]]:
        """One pass from the block that holds record `start`; each with its first number."""
        first = 0
        for shard in self.shards:
            if not (shard.table.done and first + shard.rows <= start):
                for block in self.shard_blocks(shard, max(start - first, 0)):
                    if first + block.first_row + block.count > start:
                        yield first + block.first_row, block
            first += shard.rows

    def records(
        self, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, StoredRecord]]:
        """Numbered records, reading no further than the last."""
        if stop is not None and stop <= start:
            return
        for first, block in self.blocks(start):
            end = block.count if stop is None else min(block.count, stop - first)
            for row in range(max(start - first, 0), end):
                yield first + row, block.record(row)
            if stop is not None and first + block.count >= stop:
                return

    def record_number(self, number: int) -> StoredRecord | None:
        key = self.key_at(number)
        if key is not None:
            table = self.shards[split_key(key)[0]].table
            # An array's rows are known before its checksums are.
            if table.done or table.verifies_blocks:
                return self.record(key)
        return next((record for _, record in self.records(number, number + 1)), None)

    def rebuild_checkpoints(self, shards: Iterable[int]) -> None:
        """Read through compressed shards whose index came from the cache, in this order.

        Their decompressors' checkpoints could not be saved, and without them a far row costs
        all that lies before it. Past a few shards they would only thin each other out.
        """
        cached = (self.shards[number] for number in shards if self.shards[number].from_cache)
        for shard in islice((one for one in cached if one.compression), _REBUILT_SHARDS):
            with suppress(ReadError):  # whoever asks for a row is told
                shard.identities[0].source.extent(1 << 62)

    def settled_schema(self) -> Schema | None:
        """None until every shard's is settled."""
        schema = Schema()
        for shard in self.shards:
            if shard.schema is not None:
                schema.merge(shard.schema)
            elif not shard.error:
                return None
        return schema

    def close(self) -> None:
        """Free caches and files. The dataset stays usable."""
        self._blocks.clear()
        self._visited.clear()
        close_idle_files()
