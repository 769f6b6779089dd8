"""Spreads a Python-bound pass over processes, as plain functions of a work unit."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.dataset.indexer import usable_cores
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.record_table import RecordTable
from viewer.dataset.shard import Shard
from viewer.dataset.table import Block

T = TypeVar("T")
_UNIT_BLOCKS = 16
WORTH_PROCESSES_BYTES = 4 * MIB  # less is done before they have started


@dataclass(frozen=True, slots=True)
class WorkUnit:
    """A range of a plain file's batches, or a whole shard. It can be sent to another machine."""

    shard: int
    spec: ShardSpec
    options: Options
    rows: int
    position: int = 0
    first_row: int = 0
    block_count: int | None = None

    def blocks(self) -> Iterator[Block]:
        table = Shard(self.shard, self.spec, self.options).open()
        if self.block_count is not None and isinstance(table, RecordTable):
            return islice(table.read_from(self.position, self.first_row), self.block_count)
        return table.blocks()


def work_units(shard: Shard) -> Iterator[WorkUnit]:
    """The units of an indexed shard."""
    table = shard.table
    if shard.error or not table.rows:
        return
    options = Options(shard.options.verify, table.payload and table.payload.name)
    if shard.compression or not isinstance(table, RecordTable):
        yield WorkUnit(shard.number, shard.spec, options, table.rows)
        return
    for first in range(0, table.block_count, _UNIT_BLOCKS):
        count = min(_UNIT_BLOCKS, table.block_count - first)
        position, row = table.positions[first], table.first_rows[first]
        rows = table.first_rows[first + count] - row
        yield WorkUnit(shard.number, shard.spec, options, rows, position, row, count)


@contextmanager
def process_pool(workers: int | None = None) -> Iterator[Executor]:
    """Leaving the block ends the workers at once, whatever they are doing."""
    pool = ProcessPoolExecutor(
        workers or usable_cores(),
        multiprocessing.get_context("spawn"),
        signal.signal,
        (signal.SIGINT, signal.SIG_IGN),
    )
    try:
        yield pool
    finally:
        for process in list(pool._processes.values()):  # public only from Python 3.14
            process.kill()
        pool.shutdown(cancel_futures=True)


def run_units(
    function: Callable[[WorkUnit], T],
    units: Iterable[WorkUnit],
    executor: Executor | None,
    ahead: int = 64,
) -> Iterator[tuple[WorkUnit, T]]:
    """Results in the order of the units. Without an executor the work is done on this thread."""
    if executor is None:
        yield from ((unit, function(unit)) for unit in units)
        return
    waiting = iter(units)
    running: deque[tuple[WorkUnit, Future[T]]] = deque()
    try:
        while True:
            for unit in islice(waiting, ahead - len(running)):
                running.append((unit, executor.submit(function, unit)))
            if not running:
                return
            while not wait([running[0][1]], timeout=0.05).done:
                check_cancelled()
            unit, future = running.popleft()
            yield unit, future.result()
    except BrokenExecutor as error:
        raise ReadError("A worker process died, perhaps for lack of memory.") from error
    finally:
        for _, future in running:
            future.cancel()
