"""Which records a pass reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.limits import ROW_BITS
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord, key_of, split_key
from viewer.dataset.rows import Rows
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.workers.events import Progress, Report, ignore

Pick = tuple[Block, Integers]  # rows count from the block's start
_ROW_BYTES = 16  # counted for each row, since empty ones take time too


@dataclass(frozen=True, slots=True)
class Choice:
    """Some keys, or some shards, or a range of record numbers. By default, everything."""

    keys: Rows | None = None
    shards: Sequence[int] | None = None
    records: tuple[int, int | None] = (0, None)
    most_bytes: int | None = None  # of payload; the pass stops short of it

    def shards_of(self, dataset: ShardSet) -> list[Shard]:
        return dataset.shards if self.shards is None else [dataset.shards[n] for n in self.shards]


EVERYTHING = Choice()


def first_number(dataset: ShardSet, shard: int) -> int:
    """The number of a shard's first record, counting earlier shards where that is still to do."""
    while (first := dataset.first_number(shard)) is None:
        earlier = next(one for one in dataset.shards if not one.counted)
        for _ in dataset.shard_blocks(earlier, earlier.rows):
            pass
    return first


def index_through(dataset: ShardSet, keys: Integers) -> None:
    """Make sure that records which another process found can be fetched in this one."""
    if dataset.done:
        return
    lasts = np.full(len(dataset.shards), -1)
    np.maximum.at(lasts, keys >> ROW_BITS, keys)
    for number, last in map(split_key, lasts[lasts >= 0].tolist()):
        shard = dataset.shards[number]
        for _ in dataset.shard_blocks(shard, shard.rows) if last >= shard.rows else ():
            if last < shard.rows:
                break


def numbered_records(dataset: ShardSet, pick: Pick) -> Iterator[tuple[int, StoredRecord]]:
    block, rows = pick
    first = first_number(dataset, block.shard) + block.first_row
    return ((first + row, block.record(row)) for row in rows.tolist())


def picks(dataset: ShardSet, choice: Choice, report: Report = ignore) -> Iterator[Pick]:
    """The chosen rows in file order, reading as few other blocks as the index allows."""
    shards = choice.shards_of(dataset)
    sizes = list(accumulate((shard.size for shard in shards), initial=0))
    before = {shard.number: size for shard, size in zip(shards, sizes, strict=False)}
    chosen: Iterator[Pick]
    if choice.keys is not None:
        chosen = (pick for shard in shards for pick in _with_keys(dataset, shard, choice.keys))
    elif choice.records != (0, None):
        chosen = _in_range(dataset, *choice.records)
    else:
        blocks = (block for shard in shards for block in dataset.shard_blocks(shard))
        chosen = ((block, np.arange(block.count)) for block in blocks)
    if choice.most_bytes is not None:
        chosen = _first_bytes(chosen, choice.most_bytes)
    for block, rows in chosen:
        check_cancelled()
        shard = dataset.shards[block.shard]
        passed = (block.first_row + block.count) / max(shard.rows, 1)
        share = passed if shard.counted else passed * shard.table.progress
        yield block, rows
        report(Progress((before[block.shard] + share * shard.size) / max(sizes[-1], 1)))


def picks_for(shard: Shard, wanted: Callable[[str], bool]) -> Iterator[Pick]:
    """All the rows of an open shard, of which only some features will be read."""
    with shard.reading():
        for block in shard.table.blocks_for(wanted):
            check_cancelled()
            yield block, np.arange(block.count)


def _first_bytes(chosen: Iterator[Pick], left: int) -> Iterator[Pick]:
    for block, rows in chosen:
        left -= int(block.payload_sizes().sum()) + _ROW_BYTES * block.count
        if left < 0:
            return
        yield block, rows


def _in_range(dataset: ShardSet, start: int, stop: int | None) -> Iterator[Pick]:
    for first, block in dataset.blocks(start) if stop is None or stop > start else ():
        end = block.count if stop is None else min(block.count, stop - first)
        yield block, np.arange(max(start - first, 0), end)
        if stop is not None and first + block.count >= stop:
            return


def _with_keys(dataset: ShardSet, shard: Shard, keys: Rows) -> Iterator[Pick]:
    def next_row(row: int) -> int | None:
        key = keys.first_from(key_of(shard.number, row))
        return None if key is None or split_key(key)[0] != shard.number else split_key(key)[1]

    row = next_row(0)
    while row is not None:
        for block in dataset.shard_blocks(shard, row):
            first, end = key_of(shard.number, block.first_row), block.first_row + block.count
            if end <= row:
                continue
            yield block, keys.between(first, first + block.count) - first
            row, table = next_row(end), shard.table
            if row is None or table.block_of(min(row, table.rows - 1)) > table.block_of(end):
                break
        else:
            return
