"""A repair as a task for a child process, where copying cannot starve the window of the GIL."""

from dataclasses import dataclass

from viewer.dataset.dataset import ShardSet
from viewer.tasks.repair.files import FileToRepair
from viewer.tasks.repair.outcome import Outcome
from viewer.tasks.repair.run import repair_files
from viewer.workers.events import Progress, Report

_VERIFYING_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class RepairTask:
    """The files are verified anew, whatever a cache has said of them.

    `files` hold a shard's number, a part of it, and the number of its first record.
    """

    files: list[tuple[int, int, int]]
    into_folder: bool
    deep: bool = False
    restore: bool = False
    target: str = ""
    force: bool = False

    def __call__(self, dataset: ShardSet, /, *, report: Report) -> list[Outcome]:
        files = []
        for done, (number, part, first_number) in enumerate(self.files):
            report(Progress(_VERIFYING_SHARE * done / len(self.files)))
            dataset.shards[number].open().index()
            files.append(FileToRepair(dataset.shards[number], part, first_number))

        def progress(fraction: float) -> None:
            report(Progress(_VERIFYING_SHARE + (1 - _VERIFYING_SHARE) * fraction))

        how = (self.into_folder, self.force, self.deep, progress, self.restore)
        return repair_files(dataset, files, self.target, *how)
