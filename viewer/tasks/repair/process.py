"""Repairs in a child process: copying record by record would starve the window of the GIL."""

from collections.abc import Sequence
from dataclasses import dataclass

from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.tasks.repair.run import FileToRepair, Outcome, repair_files
from viewer.workers.events import Progress, Report

_VERIFYING_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class RepairTask:
    """For `run_apart`. The files are verified anew, whatever a cache has said of them.

    `files` hold a shard's number, a part of it, and the findings of its deep check.
    """

    files: list[tuple[int, int, Integers, list[Wording]]]
    target: str
    into_folder: bool
    force: bool
    deep: bool

    @classmethod
    def of(
        cls, files: Sequence[FileToRepair], target: str, into_folder: bool, force: bool, deep: bool
    ) -> "RepairTask":
        logs = ((file, file.shard.content_findings) for file in files)
        plain = [(file.shard.number, file.part, log.table(), log.wordings) for file, log in logs]
        return cls(plain, target, into_folder, force, deep)

    def __call__(self, dataset: ShardSet, /, *, report: Report) -> list[Outcome]:
        files = []
        for done, (number, part, cells, wordings) in enumerate(self.files):
            report(Progress(_VERIFYING_SHARE * done / len(self.files)))
            shard = dataset.shards[number]
            shard.open().index()
            shard.content_findings = FindingLog.restore(cells, wordings)
            files.append(FileToRepair(shard, part))

        def progress(fraction: float) -> None:
            report(Progress(_VERIFYING_SHARE + (1 - _VERIFYING_SHARE) * fraction))

        how = (self.into_folder, self.force, self.deep)
        return repair_files(dataset, files, self.target, *how, progress)
