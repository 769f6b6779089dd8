"""Copies what is intact in a damaged file to a new one."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from viewer.core.errors import ReadError
from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import stem_of
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Table
from viewer.storage.paths import folder_of, is_url, name_of, public_path
from viewer.tasks.export.records import Pick, index_target, write_records
from viewer.tasks.output import check_target, output_file
from viewer.tasks.repair.arrays import salvage

Progress = Callable[[float], None]
_LISTED = 100


@dataclass(frozen=True, slots=True)
class FileToRepair:
    """One file of an indexed shard: the first, unless several arrays stand side by side."""

    shard: Shard
    part: int = 0

    @property
    def path(self) -> str:
        return public_path(self.shard.spec.entries[self.part].path)

    @property
    def size(self) -> int:
        return self.shard.spec.entries[self.part].size

    @property
    def findings(self) -> Iterator[Finding]:
        logs = self.shard.table.findings_by_part()
        return (finding for part, log in logs if part == self.part for finding in log)

    @property
    def copy_name(self) -> str:
        """A name for the copy that keeps the endings."""
        name = name_of(self.path)
        stem = stem_of(name)
        return f"{stem}-repaired{name[len(stem) :]}"


@dataclass(slots=True)
class Repaired:
    """`losses` say what was dropped, a line each; `dropped` counts them all, listed or not."""

    source: str
    target: Path
    kept: str
    losses: list[str]
    dropped: int
    index: Path | None = None
    caution: str | None = None

    def lines(self) -> Iterator[str]:
        index = f", and a fresh index to {self.index}" if self.index else ""
        yield f"Wrote {self.kept} to {self.target}{index}."
        yield f"Dropped from {self.source}:" if self.dropped else "Nothing was dropped."
        yield from (f"  {loss}" for loss in self.losses)
        if more := self.dropped - len(self.losses):
            yield f"  and {more:,} more, which the JSON report of the source lists"
        if self.caution:
            yield self.caution


@dataclass(slots=True)
class Hopeless:
    """A file of which nothing could be kept. No copy is written."""

    reason: str

    def lines(self) -> Iterator[str]:
        yield self.reason


Outcome = Repaired | Hopeless


def source_files(dataset: ShardSet) -> list[FileToRepair]:
    return [
        FileToRepair(shard, part)
        for shard in dataset.shards
        for part in range(len(shard.spec.entries))
    ]


def needs_repair(file: FileToRepair, deep: bool = False) -> bool:
    """Whether it is a dataset file with errors. `deep` counts those of a deep check too."""
    shard, table = file.shard, file.shard.table
    if table.parts:
        return any(finding.severity == "error" for finding in file.findings)
    if table.container is None:
        return False
    kinds = {wording[0] for wording in table.findings.wordings if wording[1] == "error"}
    if table.sidecar is None:
        kinds.discard("index")  # records that dataset_info.json misses are in no copy either
    # Unverified, any record may have a wrong checksum, and repair writes right ones.
    return bool(kinds or (deep and shard.content_findings.errors) or not shard.options.verify)


def repair_files(
    dataset: ShardSet,
    files: Sequence[FileToRepair],
    target: str,
    into_folder: bool,
    force: bool,
    deep: bool,
    progress: Progress,
) -> list[Outcome]:
    """Repair one file as the target, or each into that folder under its own name.

    With `deep`, records in which a deep check found an error are dropped as well.
    """
    paths = (
        _paths_in(Path(target), files) if into_folder else [check_target(target, dataset, force)]
    )
    for file, path in zip(files, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        for name in filter(None, [path, index_target(file.shard, path)]):
            check_target(name, dataset, force)
    total, done = max(sum(file.size for file in files), 1), 0

    def advance(fraction: float) -> None:
        progress((done + fraction * file.size) / total)

    outcomes: list[Outcome] = []
    for file, path in zip(files, paths, strict=True):
        shard, table = file.shard, file.shard.table
        if shard.error:
            raise ReadError(shard.error)
        if table.parts:
            outcome = _repair_arrays(dataset, file, table, path, force, advance)
        else:
            outcome = _repair_records(dataset, file, path, force, deep, advance)
        if isinstance(outcome, Repaired) and shard.format and _stream_is_damaged(file):
            outcome.caution = (
                "The source is cut or does not decompress cleanly, so more may be lost than is "
                f"listed. {shard.format.guarantee}"
            )
        outcomes.append(outcome)
        done += file.size
    return outcomes


def _stream_is_damaged(file: FileToRepair) -> bool:
    table = file.shard.table
    if table.parts:
        whole = [finding for finding in file.findings if finding.feature is None]
    else:
        rowless = np.flatnonzero(table.findings.table()[:, 0] < 0).tolist()
        whole = [table.findings[place] for place in rowless]
    return any(finding.kind in ("compression", "truncated") for finding in whole)


def _paths_in(folder: Path, files: Sequence[FileToRepair]) -> list[Path]:
    """Files of different folders may share a name, so those folders are made again."""
    places = [_place_of(file.path) for file in files]
    shared = os.path.commonpath(places) if places else ""
    return [
        folder / os.path.relpath(place, shared) / name_of(file.path)
        for file, place in zip(files, places, strict=True)
    ]


def _place_of(path: str) -> str:
    """A file's folder as an absolute local path, a URL's too."""
    folder = folder_of(path)
    return os.path.abspath(os.sep + folder.partition("://")[2] if is_url(path) else folder)


def _nothing_intact(file: FileToRepair) -> Hopeless:
    reason = next((finding.message for finding in file.findings), "")
    return Hopeless(f"{file.path} has nothing intact to save. {reason}".strip())


def _repair_records(
    dataset: ShardSet, file: FileToRepair, path: Path, force: bool, deep: bool, progress: Progress
) -> Outcome:
    shard, table = file.shard, file.shard.table
    logs = [table.findings, shard.content_findings] if deep else [table.findings]
    bad_content = _rows_with_content_errors(shard) if deep else np.empty(0, np.int64)
    if table.container is None or table.intact <= len(bad_content):
        return _nothing_intact(file)

    def picks() -> Iterator[Pick]:
        for block in table.blocks():
            progress(block.first_row / table.rows)
            ends = np.searchsorted(bad_content, [block.first_row, block.first_row + block.count])
            left_out = bad_content[slice(*ends)] - block.first_row
            yield block, np.delete(np.arange(block.count), left_out)

    kept = write_records(dataset, picks(), path, force, shard.compression, shard)
    lost = (
        finding
        for log in logs
        for finding in log
        if finding.row is not None and (log is table.findings or finding.severity == "error")
    )
    first_by_row = {finding.row: finding for finding in islice(lost, _LISTED)}
    losses = [_describe_loss(finding) for finding in first_by_row.values()]
    index = index_target(shard, path)
    return Repaired(file.path, path, counted(kept, "record"), losses, table.rows - kept, index)


def _rows_with_content_errors(shard: Shard) -> Integers:
    log = shard.content_findings
    cells = log.table()
    is_error = np.array([wording[1] == "error" for wording in log.wordings], bool)
    rows = cells[is_error[cells[:, 3]], 0]
    return np.unique(rows[rows >= 0])


def _describe_loss(finding: Finding) -> str:
    where = (
        f" ({counted(finding.length, 'byte')} at byte {finding.offset})" if finding.length else ""
    )
    return f"record {finding.row}{where}: {kind_title(finding.kind).lower()}"


def _repair_arrays(
    dataset: ShardSet,
    file: FileToRepair,
    table: Table,
    path: Path,
    force: bool,
    progress: Progress,
) -> Outcome:
    part = table.parts[file.part]
    arrays, losses = salvage(part, file.findings, progress)
    if not arrays:
        return _nothing_intact(file)
    with output_file(path, dataset, force, part.identity.compression) as out:
        part.format.write(arrays, out, part.identity.source)
    only = next(iter(arrays.values()))
    one_table = len(arrays) == 1 and only.ndim
    kept = counted(only.shape[0], "row") if one_table else counted(len(arrays), "array")
    return Repaired(file.path, path, kept, losses[:_LISTED], len(losses))
