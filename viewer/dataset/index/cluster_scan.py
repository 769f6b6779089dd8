"""Verifies shards on an executor's workers, and takes over what they find."""

from array import array
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeAlias

from viewer.core.errors import ReadError
from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.shard import Shard
from viewer.dataset.tables.array_table import ArrayTable
from viewer.dataset.tables.record_table import RecordTable
from viewer.dataset.work_units import absolute, run_units
from viewer.storage.local import close_idle_files

_Request: TypeAlias = tuple[int, ShardSpec, Options, int | None]
_AHEAD = 4096  # a cluster may be wide, and an answer is small


@dataclass(slots=True)
class _Scanned:
    """`index` is that of a container. `parts` say which file each finding of arrays is about."""

    findings: Integers
    wordings: list[Wording]
    intact: int
    index: "tuple[array[int], array[int]] | None"
    parts: list[int]


def index_on(executor: Executor, dataset: ShardSet) -> None:
    """Do what `ShardSet.index` does. Only the first bytes of each file are read here."""
    requests = [
        (shard.number, absolute(shard.spec), shard.options, shard.declared_rows)
        for shard in dataset.shards
    ]
    for request, scanned in run_units(_scan, requests, executor, _AHEAD):
        shard = dataset.shards[request[0]]
        try:
            shard.open()
            if isinstance(scanned, str):
                raise ReadError(f"On a worker of the cluster, {scanned}")
            _adopt(shard, scanned)
        except ReadError as error:
            shard.error = str(error)


def _scan(request: _Request) -> _Scanned | str:
    number, spec, options, declared_rows = request
    try:
        table = Shard(number, spec, options, declared_rows=declared_rows).open()
        table.index()
    except ReadError as error:
        return str(error)
    finally:
        close_idle_files()  # the worker outlives the check
    index = (table.positions, table.first_rows) if isinstance(table, RecordTable) else None
    parts = table.part_of_finding if isinstance(table, ArrayTable) else []
    return _Scanned(table.findings.table(), table.findings.wordings, table.intact, index, parts)


def _adopt(shard: Shard, scanned: _Scanned) -> None:
    table, findings = shard.table, FindingLog.restore(scanned.findings, scanned.wordings)
    if isinstance(table, RecordTable) and scanned.index:
        table.restore(*scanned.index, scanned.intact, findings)
    elif isinstance(table, ArrayTable):
        for place in range(len(table.findings), len(findings)):  # the first came with the headers
            table.add_findings(scanned.parts[place], [findings[place]])
    table.done = True
