"""A dataset's findings as a few compact logs, so that millions need no Python object each."""

from collections.abc import Iterator
from dataclasses import dataclass

from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.shard import Shard
from viewer.storage.paths import public_path


@dataclass(frozen=True, slots=True)
class Source:
    """Findings about one file: the `part` of a shard, or with no shard, the set."""

    path: str
    log: FindingLog
    shard: Shard | None = None
    part: int = 0
    deep: bool = False


def finding_sources(dataset: ShardSet) -> Iterator[Source]:
    """In the order of `ShardSet.findings`, and none without findings."""
    for path, finding in dataset.set_findings:
        yield Source(path, FindingLog([finding]))
    for shard in dataset.shards:
        for part, log in shard.table.findings_by_part():
            yield Source(public_path(shard.entry(part).path), log, shard, part)
        if shard.spec.listing:
            for row, log in shard.content_by_file():
                own = None if row is None else shard.table.entry(row)
                path = public_path(own.path) if own else shard.path
                yield Source(path, log, shard, deep=True)
        elif len(shard.content_findings):
            yield Source(shard.path, shard.content_findings, shard, deep=True)
