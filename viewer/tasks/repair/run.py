"""Copies what is intact in a damaged file to a new one."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from viewer.core.batch import Restorer
from viewer.core.causes import RETURNS_LIKELY_DROPPED
from viewer.core.errors import ReadError
from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import counted
from viewer.core.limits import MIB
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import stem_of
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block, Table
from viewer.storage.backends import open_entry
from viewer.storage.paths import folder_of, is_url, name_of, public_path
from viewer.storage.text_mode import WithoutReturns
from viewer.tasks.export.records import Pick, index_target, write_records
from viewer.tasks.output import check_target, output_file
from viewer.tasks.repair.arrays import salvage
from viewer.tasks.repair.restore import Restorable, find_restorable

Progress = Callable[[float], None]
_LISTED = 100


@dataclass(frozen=True, slots=True)
class FileToRepair:
    """One file of an indexed shard: the first, unless several arrays stand side by side."""

    shard: Shard
    part: int = 0
    first_number: int = 0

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
    def text_mode(self) -> bool:
        return any(one.text_mode for one in self.shard.identities[self.part : self.part + 1])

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
    cautions: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        index = f", and a fresh index to {self.index}" if self.index else ""
        yield f"Wrote {self.kept} to {self.target}{index}."
        if self.restored:
            yield f"Restored in {self.source}:"
            yield from (f"  {line}" for line in self.restored)
        yield f"Dropped from {self.source}:" if self.dropped else "Nothing was dropped."
        yield from (f"  {loss}" for loss in self.losses)
        if more := self.dropped - len(self.losses):
            yield f"  and {more:,} more"
        yield from self.cautions


@dataclass(slots=True)
class Hopeless:
    """A file of which nothing could be kept. No copy is written."""

    reason: str

    def lines(self) -> Iterator[str]:
        yield self.reason


Outcome = Repaired | Hopeless


def source_files(dataset: ShardSet) -> list[FileToRepair]:
    return [
        FileToRepair(shard, part, dataset.first_number(shard.number) or 0)
        for shard in dataset.shards
        for part in range(len(shard.spec.entries))
    ]


def needs_repair(file: FileToRepair, deep: bool = False) -> bool:
    """Whether it is a dataset file with errors. `deep` counts those of a deep check too."""
    shard, table = file.shard, file.shard.table
    if table.parts:
        return any(finding.severity == "error" for finding in file.findings)
    if table.container is None:
        return file.text_mode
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
    restore: bool = False,
) -> list[Outcome]:
    """Repair one file as the target, or each into that folder under its own name.

    With `deep`, records in which a deep check found an error are dropped as well. With
    `restore`, damage is undone where that can be proven.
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
        if restore and file.text_mode:
            outcome = _undo_text_mode(dataset, file, path, force, advance)
        elif table.parts:
            outcome = _repair_arrays(dataset, file, table, path, force, advance)
        else:
            outcome = _repair_records(dataset, file, path, force, deep, restore, advance)
        outcomes.append(outcome)
        done += file.size
    return outcomes


def _undo_text_mode(
    dataset: ShardSet, file: FileToRepair, path: Path, force: bool, progress: Progress
) -> Outcome:
    """The file without its added carriage returns, if it then passes a check."""
    stored = file.shard.spec.entries[file.part]
    source = WithoutReturns(open_entry(stored))
    shard = file.shard.read_through(lambda one: source if one == stored else open_entry(one))
    shard.open().index()
    undone, table = replace(file, shard=shard), shard.table
    if table.container and isinstance(table.container, Restorer):
        outcome = _repair_records(dataset, undone, path, force, False, True, progress)
    elif fault := next((one for one in undone.findings if _is_damage(one)), None):
        return Hopeless(
            f"{file.path} went through text mode, and undoing that does not give a sound file, so "
            f"its values may still be shifted. Copy it again in binary mode. {fault.message}"
        )
    else:
        with output_file(path, dataset, force) as out:
            for start in range(0, source.size, MIB):
                progress(start / source.size)
                out.write(source.read(start, MIB))
        outcome = Repaired(file.path, path, counted(table.rows, "record"), [], 0)
    if isinstance(outcome, Repaired):
        outcome.restored.insert(0, f"{counted(stored.size - source.size, 'line end')} undone")
        if outcome.dropped:
            outcome.cautions.append("Records are numbered as they are with the line ends undone.")
    return outcome


def _is_damage(finding: Finding) -> bool:
    return finding.severity == "error" and finding.kind != "index"


def _cautions(file: FileToRepair) -> list[str]:
    table = file.shard.table
    if table.parts:
        whole = [finding for finding in file.findings if finding.feature is None]
    else:
        rowless = np.flatnonzero(table.findings.table()[:, 0] < 0).tolist()
        whole = [table.findings[place] for place in rowless]
    if file.shard.format and any(one.kind in ("compression", "truncated") for one in whole):
        return [
            "The source is cut or does not decompress cleanly, so more may be lost than is "
            f"listed. {file.shard.format.guarantee}"
        ]
    if table.parts and any(one.kind == "truncated" for one in file.findings):
        return ["The missing bytes were taken to be the last ones: no checksum proves that."]
    return []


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
    findings = list(islice(file.findings, 2))
    shifted = [one for one in findings if one.message == RETURNS_LIKELY_DROPPED.message]
    reason = next((finding.message for finding in shifted + findings), "")
    return Hopeless(f"{file.path} has nothing intact to save. {reason}".strip())


def _repair_records(
    dataset: ShardSet,
    file: FileToRepair,
    path: Path,
    force: bool,
    deep: bool,
    restore: bool,
    progress: Progress,
) -> Outcome:
    shard, table = file.shard, file.shard.table
    logs = [table.findings, shard.content_findings] if deep else [table.findings]
    bad_content = _rows_with_content_errors(shard) if deep else np.empty(0, np.int64)
    mended = find_restorable(shard) if restore else Restorable(shard)
    if table.container is None or table.intact + len(mended.rows) <= len(bad_content):
        return _nothing_intact(file)
    mended_rows = np.array(list(mended.rows), np.int64)

    def picks() -> Iterator[Pick]:
        for block in table.blocks():
            progress(block.first_row / table.rows)
            rows = np.delete(np.arange(block.count), _within(bad_content, block))
            places = _within(mended_rows, block)
            first, *later = np.split(rows, np.searchsorted(rows, places))
            yield block, first
            for place, following in zip(places.tolist(), later, strict=True):
                yield mended.block(block.first_row + place), np.zeros(1, np.int64)
                yield block, following

    kept = write_records(dataset, picks(), path, force, shard.compression, shard)
    lost = (
        finding
        for log in logs
        for finding in log
        if finding.row is not None and finding.row not in mended.rows
        if log is table.findings or finding.severity == "error"
    )
    first_by_row = {finding.row: finding for finding in islice(lost, _LISTED)}
    first = file.first_number
    return Repaired(
        file.path,
        path,
        counted(kept, "record"),
        [_describe_loss(finding, first) for finding in first_by_row.values()],
        table.rows - kept,
        index_target(shard, path),
        [*_cautions(file), *mended.odds()],
        list(mended.lines(first)),
    )


def _within(rows: Integers, block: Block) -> Integers:
    """Those of some ascending rows that lie in a block, counted from its start."""
    ends = np.searchsorted(rows, [block.first_row, block.first_row + block.count])
    return rows[slice(*ends)] - block.first_row


def _rows_with_content_errors(shard: Shard) -> Integers:
    log = shard.content_findings
    cells = log.table()
    is_error = np.array([wording[1] == "error" for wording in log.wordings], bool)
    rows = cells[is_error[cells[:, 3]], 0]
    return np.unique(rows[rows >= 0])


def _describe_loss(finding: Finding, first_number: int) -> str:
    where = (
        f" ({counted(finding.length, 'byte')} at byte {finding.offset})" if finding.length else ""
    )
    return f"record {first_number + (finding.row or 0)}{where}: {kind_title(finding.kind).lower()}"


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
    return Repaired(file.path, path, kept, losses[:_LISTED], len(losses), None, _cautions(file))
