"""Has a child process or a cluster's workers scan shards, and takes over what they find."""

from concurrent.futures import Executor
from functools import partial
from typing import TypeAlias

from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import IndexEntry, ScanResult, Table
from viewer.dataset.work_units import absolute
from viewer.storage.local import close_idle_files
from viewer.workers.events import Event, Report
from viewer.workers.pool import map_in_order, stream

_Opening: TypeAlias = tuple[int, ShardSpec, Options, int | None]
_AHEAD = 4096  # a cluster may be wide, and an answer is small


def index_in_child(shard: Shard, table: Table) -> None:
    """The table grows as the child goes."""

    def extend(event: Event) -> None:
        if isinstance(event, IndexEntry):
            table.adopt(event)

    scanned = stream(partial(_scan, _opening(shard)), extend)
    if isinstance(scanned, str):
        raise ReadError(scanned)
    _adopt(shard, scanned)


def index_on(executor: Executor, dataset: ShardSet) -> None:
    """Do what `ShardSet.index` does. Only the first bytes of each file are read here."""
    for opening, scanned in map_in_order(_scan, map(_opening, dataset.shards), executor, _AHEAD):
        shard = dataset.shards[opening[0]]
        with shard.reading():
            shard.open()
            if isinstance(scanned, str):
                raise ReadError(f"On a worker of the cluster, {scanned}")
            _adopt(shard, scanned)


def _opening(shard: Shard) -> _Opening:
    return shard.number, absolute(shard.spec), shard.options, shard.declared_rows


def _scan(opening: _Opening, report: Report | None = None) -> ScanResult | str:
    number, spec, options, declared_rows = opening
    try:
        table = Shard(number, spec, options, declared_rows=declared_rows).open()
        table.on_entry = report
        table.index()
    except ReadError as error:
        return str(error)
    finally:
        close_idle_files()  # a cluster's worker outlives the check
    return table.scanned()


def _adopt(shard: Shard, scanned: ScanResult) -> None:
    if bool(shard.table.container) != bool(scanned.positions):
        raise ReadError(f"{shard.path} changed while it was being opened. Open it again.")
    shard.table.restore(scanned)
