"""The window's work on a cluster. A child process talks to Dask, which would starve the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.schema import Schema
from viewer.dataset.tables.base import ScanResult
from viewer.table.spread.errands import survey_on, surveyed_pieces, unsurveyed
from viewer.tasks.runner import DatasetTask, run_apart, spreading
from viewer.workers.cluster import Cluster
from viewer.workers.events import Event, Report
from viewer.workers.pool import stream

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Scanned(Event):
    shard: int
    scanned: ScanResult | None
    schema: Schema | None
    error: str | None


def run_on_cluster(address: str, task: DatasetTask[T], dataset: ShardSet, report: Report) -> T:
    return run_apart(partial(_connected, address, task), dataset, report, with_index=True)


def _connected(address: str, task: DatasetTask[T], dataset: ShardSet, report: Report) -> T:
    with spreading(dataset, address, report):
        return task(dataset, report=report)


def count_workers(address: str, report: Report) -> int:
    """Raises unless one of them can take work."""
    return stream(partial(_try_out, address), report)


def _try_out(address: str, report: Report) -> int:
    with Cluster(address, report=report) as cluster:
        cluster.try_out()
        return max(cluster.workers, 1)


def scan_on_cluster(address: str, dataset: ShardSet, report: Report) -> None:
    """Give each shard its index and schema, as they arrive."""

    def take(event: Event) -> None:
        if not isinstance(event, _Scanned):
            report(event)
            return
        shard = dataset.shards[event.shard]
        if event.error:
            shard.fail(event.error)
        elif event.scanned:
            with shard.reading():
                if not shard.open().done:
                    shard.table.restore(event.scanned)
                shard.schema = shard.schema or event.schema

    if left := [shard.number for shard in unsurveyed(dataset)]:
        run_on_cluster(address, partial(_scan, left), dataset, take)


def _scan(numbers: Sequence[int], dataset: ShardSet, report: Report) -> None:
    assert dataset.cluster
    for piece in surveyed_pieces(dataset.cluster, dataset, [dataset.shards[n] for n in numbers]):
        for shard in piece:
            scanned = shard.table.scanned() if shard.table.done else None
            report(_Scanned(shard.number, scanned, shard.schema, shard.error))


def check_on_cluster(address: str, dataset: ShardSet, report: Report) -> list[str]:
    """Do what `DeepCheck.run` does, and return its remarks."""
    found, remarks = run_on_cluster(address, _check, dataset, report)
    for shard, (cells, wordings, error) in zip(dataset.shards, found, strict=True):
        shard.content_findings = FindingLog.restore(cells, wordings)
        if error and not shard.error:
            shard.fail(error)
    return remarks


def _check(
    dataset: ShardSet, report: Report
) -> tuple[list[tuple[Integers, list[Wording], str | None]], list[str]]:
    from viewer.tasks.check.run import DeepCheck

    assert dataset.cluster
    survey_on(dataset.cluster, dataset)
    (check := DeepCheck(dataset)).run(dataset.cluster, report)
    logs = ((shard.content_findings, shard.error) for shard in dataset.shards)
    return [(log.table(), log.wordings, error) for log, error in logs], check.remarks
