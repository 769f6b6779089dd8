"""Runs a pass over a dataset where it cannot starve the window, and hands on its events."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from viewer.core.errors import ReadError
from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import Layout, ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index import cache
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.placement import needs_process
from viewer.dataset.schema import Schema
from viewer.workers.events import Report, thinned
from viewer.workers.pool import stream

if TYPE_CHECKING:
    from viewer.workers.cluster import Cluster

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")


class DatasetTask(Protocol[T_co]):
    """It must pickle, as a `partial` of a module's function does."""

    def __call__(self, dataset: ShardSet, /, *, report: Report) -> T_co: ...


def run_task(
    task: DatasetTask[T],
    dataset: ShardSet,
    report: Report,
    native: bool = False,
    with_index: bool = False,
) -> T:
    """On this thread or in a child, as `needs_process` says. Cancel this thread to stop it."""
    if needs_process(dataset.shards, native):
        return run_apart(task, dataset, report, with_index)
    return task(dataset, report=thinned(report))


def run_apart(
    task: DatasetTask[T], dataset: ShardSet, report: Report, with_index: bool = False
) -> T:
    """In a child, which opens the files anew. A task that skips records wants the saved index."""
    shards = dataset.shards
    reopening = _Reopening(
        task,
        dataset.paths,
        dataset.options,
        [shard.spec for shard in shards],
        [shard.schema for shard in shards],
        [shard.number for shard in shards if with_index and shard.table.done],
        {
            one.number: (log.table(), log.wordings)
            for one in shards
            if (log := one.content_findings)
        },
        # Files that grew would be found otherwise, and a listing takes long to make again.
        dataset.layout if dataset.generation or any(one.spec.listing for one in shards) else None,
    )
    return stream(reopening, report)


@contextmanager
def spreading(
    dataset: ShardSet, address: str, report: Report, patient: bool = False
) -> Iterator["Cluster"]:
    """Until the block ends, the passes over this dataset use the workers of a Dask scheduler."""
    from viewer.table.spread.errands import shared_paths
    from viewer.workers.cluster import Cluster

    with Cluster(address, shared_paths(dataset), report, patient) as cluster:
        dataset.cluster = cluster
        try:
            yield cluster
        finally:
            dataset.cluster = None


@dataclass(slots=True)
class _Reopening(Generic[T]):
    task: DatasetTask[T]
    paths: list[str]
    options: Options
    specs: list[ShardSpec]
    schemas: list[Schema | None]
    indexed: list[int]
    deep_findings: dict[int, tuple[Integers, list[Wording]]]
    layout: Layout | None

    def __call__(self, report: Report) -> T:
        dataset = ShardSet(self.paths, self.options, self.layout)
        if [shard.spec for shard in dataset.shards] != self.specs:
            raise ReadError("The files changed after they were opened. Reload them.")
        for number in self.indexed:
            dataset.shards[number].open()
            cache.restore(dataset.shards[number])
        for shard, schema in zip(dataset.shards, self.schemas, strict=True):
            shard.schema = schema
        for number, log in self.deep_findings.items():
            dataset.shards[number].content_findings = FindingLog.restore(*log)
        return self.task(dataset, report=report)
