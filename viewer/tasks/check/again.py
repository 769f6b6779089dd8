"""Reads damaged places a second time, to tell a damaged file from a machine that misreads."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from viewer.core.errors import ReadError
from viewer.core.formatting import counted
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index import cache
from viewer.storage.backends import open_entry
from viewer.storage.paths import is_url
from viewer.storage.uncached import UncachedFile, can_read_uncached
from viewer.workers.events import Progress, Report, ignore

_Fault = tuple[int, int, str]  # offset, length, kind


@dataclass(slots=True)
class SecondReading:
    """Paths of files. `cached` are those that could only be read through the page cache."""

    same: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    cached: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        if self.moved:
            yield (
                f"Read again, the damage moved or was gone in {', '.join(self.moved)}. So the "
                "fault is most likely in this machine (its memory, disk or cables) or its network, "
                "and the file may be sound. Do not repair it here: check it on another machine."
            )
        if self.same:
            yield (
                f"Read again, the damage is in the same places in {counted(len(self.same), 'file')}"
                + ("." if self.cached else ": it is in the stored bytes.")
            )
        if self.cached:
            yield (
                f"This system gives no way around its page cache for {', '.join(self.cached)}, so "
                "faulty memory is not ruled out. Restart it, and check once more."
            )
        if not self.moved and not self.same:
            yield "No damaged place was found, so nothing was read again."


def check_again(dataset: ShardSet, report: Report = ignore) -> SecondReading:
    """For a dataset that is indexed."""
    reading = SecondReading()
    damaged = [one for one in dataset.shards if one.table.findings.errors and not one.error]
    for done, shard in enumerate(damaged):
        report(Progress(done / len(damaged)))
        parts = {part for part, _ in shard.table.findings_by_part()}
        paths = [shard.entry(part).path for part in parts]
        direct = not is_url(paths[0]) and all(map(can_read_uncached, paths))
        fresh = shard.read_through(UncachedFile if direct else open_entry)
        same = _faults(shard.table.findings) == _faults(shard.table.findings_again(fresh.open()))
        if not shard.unchanged():
            raise ReadError(f"{shard.path} changed since it was checked. Open it again.")
        (reading.same if same else reading.moved).append(shard.path)
        if not same:
            cache.forget(shard)
        elif not direct and not is_url(paths[0]):
            reading.cached.append(shard.path)
    return reading


def _faults(log: FindingLog) -> set[_Fault]:
    cells = log.table().tolist()
    return {(offset, length, log.wordings[wording][0]) for _, offset, length, wording in cells}
