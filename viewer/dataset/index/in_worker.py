"""Has a child process scan a shard, and takes over what it finds."""

from functools import partial
from typing import TypeAlias

from viewer.core.errors import ReadError
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import IndexEntry, ScanResult, Table
from viewer.dataset.work_units import absolute
from viewer.workers.events import Event, Report
from viewer.workers.pool import stream

_Opening: TypeAlias = tuple[int, ShardSpec, Options, int | None]


def index_in_child(shard: Shard, table: Table) -> None:
    """The table grows as the child goes."""

    def extend(event: Event) -> None:
        if isinstance(event, IndexEntry):
            table.adopt(event)

    scanned = stream(partial(_scan, _opening(shard)), extend)
    if isinstance(scanned, str):
        raise ReadError(scanned)
    _adopt(shard, scanned)


def _opening(shard: Shard) -> _Opening:
    return shard.number, absolute(shard.spec), shard.options, shard.declared_rows


def _scan(opening: _Opening, report: Report) -> ScanResult | str:
    number, spec, options, declared_rows = opening
    try:
        table = Shard(number, spec, options, declared_rows=declared_rows).open()
        table.on_entry = report
        table.index()
    except ReadError as error:
        return str(error)
    return table.scanned()


def _adopt(shard: Shard, scanned: ScanResult) -> None:
    if bool(shard.table.container) != bool(scanned.positions):
        raise ReadError(f"{shard.path} changed while it was being opened. Open it again.")
    shard.table.restore(scanned)
