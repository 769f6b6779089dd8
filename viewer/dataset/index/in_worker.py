"""Has a child process or a cluster's workers scan shards, and takes over what they find."""

from array import array
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from viewer.core.errors import ReadError
from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.array_table import ArrayTable
from viewer.dataset.tables.record_table import IndexEntry, RecordTable
from viewer.dataset.work_units import absolute
from viewer.storage.local import close_idle_files
from viewer.workers.events import Event, Report
from viewer.workers.pool import map_in_order, stream

_Opening: TypeAlias = tuple[int, ShardSpec, Options, int | None]
_AHEAD = 4096  # a cluster may be wide, and an answer is small


@dataclass(slots=True)
class _Scanned:
    """`index` is that of a container. `parts` say which file each finding of arrays is about."""

    findings: Integers
    wordings: list[Wording]
    intact: int
    index: "tuple[array[int], array[int]] | None"
    parts: list[int]


def index_in_child(shard: Shard, table: RecordTable) -> None:
    """The table grows as the child goes."""

    def extend(event: Event) -> None:
        if isinstance(event, IndexEntry):
            table.adopt(event)

    scanned = stream(partial(_scan, _opening(shard)), extend)
    if isinstance(scanned, str):
        raise ReadError(scanned)
    _adopt(shard, scanned)


def index_on(executor: Executor, dataset: ShardSet) -> None:
    """Do what `Dataset.index` does. Only the first bytes of each file are read here."""
    for opening, scanned in map_in_order(_scan, map(_opening, dataset.shards), executor, _AHEAD):
        shard = dataset.shards[opening[0]]
        try:
            shard.open()
            if isinstance(scanned, str):
                raise ReadError(f"On a worker of the cluster, {scanned}")
            _adopt(shard, scanned)
        except ReadError as error:
            shard.error = str(error)


def _opening(shard: Shard) -> _Opening:
    return shard.number, absolute(shard.spec), shard.options, shard.declared_rows


def _scan(opening: _Opening, report: Report | None = None) -> _Scanned | str:
    number, spec, options, declared_rows = opening
    try:
        table = Shard(number, spec, options, declared_rows=declared_rows).open()
        if isinstance(table, RecordTable):
            table.on_entry = report
        table.index()
    except ReadError as error:
        return str(error)
    finally:
        close_idle_files()  # a cluster's worker outlives the check
    index = (table.positions, table.first_rows) if isinstance(table, RecordTable) else None
    parts = table.part_of_finding if isinstance(table, ArrayTable) else []
    return _Scanned(table.findings.table(), table.findings.wordings, table.intact, index, parts)


def _adopt(shard: Shard, scanned: _Scanned) -> None:
    table, findings = shard.table, FindingLog.restore(scanned.findings, scanned.wordings)
    if isinstance(table, RecordTable) != bool(scanned.index):
        raise ReadError(f"{shard.path} changed while it was being opened. Open it again.")
    if isinstance(table, RecordTable) and scanned.index:
        table.restore(*scanned.index, scanned.intact, findings)
    elif isinstance(table, ArrayTable):
        for place in range(len(table.findings), len(findings)):  # the first came with the headers
            table.add_findings(scanned.parts[place], [findings[place]])
    table.done = True
