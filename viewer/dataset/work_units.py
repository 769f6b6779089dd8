"""Cuts shards into work units, over which `map_in_order` spreads a pass."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from viewer.core.limits import MIB
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block, Table
from viewer.storage.paths import Entry, is_url

_UNIT_BYTES = 16 * MIB


class _NoSidecars(Folders):
    """A unit's shard is checked already, and listing its folder can cost more than the unit."""

    def find(self, folder: str, name: str) -> Entry | None:
        return None

    def expect(self, folder: str, names: Iterable[str]) -> None:
        pass


@lru_cache(maxsize=1)
def _opened(number: int, spec: ShardSpec, options: Options) -> Table:
    """Kept for the next unit, which then need not decompress from the start."""
    return Shard(number, spec, options, _NoSidecars()).open()


@dataclass(frozen=True, slots=True)
class WorkUnit:
    """A range of a shard's blocks. It can be sent to another machine."""

    shard: int
    spec: ShardSpec
    options: Options
    rows: int
    position: int = 0
    first_row: int = 0
    block_count: int | None = None

    def table(self) -> Table:
        return _opened(self.shard, self.spec, self.options)

    def blocks(self) -> Iterator[Block]:
        return islice(self.table().read_from(self.position, self.first_row), self.block_count)


def absolute(spec: ShardSpec) -> ShardSpec:
    """A worker on another machine has another current folder."""

    def whole(entry: Entry) -> Entry:
        return entry if is_url(entry.path) else replace(entry, path=os.path.abspath(entry.path))

    companion = spec.companion and whole(spec.companion)
    return replace(spec, entries=tuple(map(whole, spec.entries)), companion=companion)


def work_units(
    shard: Shard, size: int = _UNIT_BYTES, split_packed: bool = False
) -> Iterator[WorkUnit]:
    """The units of an indexed shard, of about so many bytes each.

    A compressed file or an archive is one unit unless `split_packed`: each worker that takes
    a part must decompress or verify it for itself, which pays only if the work is far slower.
    """
    table = shard.table
    if shard.error or not table.rows:
        return
    options = replace(shard.options, payload=table.payload.name if table.payload else None)
    spec, total = absolute(shard.spec), table.block_count
    packed = shard.compression or not table.divisible
    length = max(shard.size, table.start_of(total)[0], 1)
    step = total if packed and not split_packed else max(size * total // length, 1)
    for first in range(0, total, step):
        stop = min(first + step, total)
        (position, row), end = table.start_of(first), table.start_of(stop)[1]
        yield WorkUnit(shard.number, spec, options, end - row, position, row, stop - first)
