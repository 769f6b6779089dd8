"""Repairs in a child process: copying record by record would starve the window of the GIL."""

from collections.abc import Sequence
from dataclasses import dataclass

from viewer.core.errors import ReadError
from viewer.core.values import Integers
from viewer.dataset.dataset import Dataset
from viewer.dataset.finding_log import FindingLog, Wording
from viewer.dataset.options import Options
from viewer.tasks.pool import Progress, in_child
from viewer.tasks.repair import Outcome, SourceFile, repair_files, source_files

_VERIFYING_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class _Request:
    """`files` are those to repair, by path, each with the findings of its deep check."""

    paths: list[str]
    options: Options
    files: dict[str, tuple[Integers, list[Wording]]]
    target: str
    into_folder: bool
    force: bool
    deep: bool


def repair_in_child(
    dataset: Dataset,
    files: Sequence[SourceFile],
    target: str,
    into_folder: bool,
    force: bool,
    deep: bool,
    progress: Progress,
) -> list[Outcome]:
    """As `repair_files`. The files are verified anew, whatever a cache has said of them."""
    logs = {file.path: file.shard.content_findings for file in files}
    content = {path: (log.table(), log.wordings) for path, log in logs.items()}
    request = _Request(dataset.paths, dataset.options, content, target, into_folder, force, deep)
    return in_child(_repair, request, progress)


def _repair(request: _Request, progress: Progress) -> list[Outcome]:
    dataset = Dataset(request.paths, request.options)
    files = [file for file in source_files(dataset) if file.path in request.files]
    if len(files) != len(request.files):
        raise ReadError("Some of the files are gone since they were opened. Open them again.")
    for done, file in enumerate(files):
        progress(_VERIFYING_SHARE * done / len(files))
        file.shard.open().index()
        file.shard.content_findings = FindingLog.restore(*request.files[file.path])
    return repair_files(
        dataset,
        files,
        request.target,
        request.into_folder,
        request.force,
        request.deep,
        lambda fraction: progress(_VERIFYING_SHARE + (1 - _VERIFYING_SHARE) * fraction),
    )
