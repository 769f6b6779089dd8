"""Copies what is intact in a damaged file to a new one."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewer.core.batch import Restorer
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.tables.base import Table
from viewer.storage.backends import open_entry
from viewer.storage.paths import folder_of, is_url, name_of, public_path
from viewer.storage.text_mode import WithoutReturns
from viewer.tasks.export.listed import unread_notes, write_listed
from viewer.tasks.export.records import index_target
from viewer.tasks.output import check_target, output_file
from viewer.tasks.repair.arrays import salvage
from viewer.tasks.repair.files import FileToRepair
from viewer.tasks.repair.outcome import (
    LISTED,
    Hopeless,
    Outcome,
    Repaired,
    cautions_of,
    nothing_intact,
)
from viewer.tasks.repair.records import (
    Progress,
    repair_records,
)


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
        elif table.listed:
            outcome = _repair_listed(dataset, file, path, force)
        elif table.parts:
            outcome = _repair_arrays(dataset, file, table, path, force, advance)
        else:
            outcome = repair_records(dataset, file, path, force, deep, restore, advance)
        if deep and isinstance(outcome, Repaired) and outcome.restored:
            outcome.cautions.append("What was restored has had no deep check: check the copy.")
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
        outcome = repair_records(dataset, undone, path, force, False, True, progress)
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


def _paths_in(folder: Path, files: Sequence[FileToRepair]) -> list[Path]:
    """Files of different folders may share a name, so those folders are made again."""
    places = [_place_of(file.path) for file in files]
    shared = os.path.commonpath(places) if places else ""
    return [
        folder / os.path.relpath(place, shared) / name_of(file.path)
        for file, place in zip(files, places, strict=True)
    ]


def _place_of(path: str) -> str:
    """A file's folder as a path from one root, under which servers and drives are folders."""
    folder = folder_of(public_path(path))
    place = folder.partition("://")[2] if is_url(path) else os.path.abspath(folder)
    if os.name == "nt":
        place = re.sub(r'[<>:"|?*]', "_", place)
    return os.path.normpath(os.sep + place.lstrip("/" + os.sep))


def _repair_listed(dataset: ShardSet, file: FileToRepair, path: Path, force: bool) -> Outcome:
    shard = file.shard
    faults = [one for one in file.findings if one.severity == "error"]
    rows = np.setdiff1d(np.arange(shard.rows), [one.row for one in faults if one.row is not None])
    if not len(rows):
        return nothing_intact(file)
    keys = rows.astype(np.int64) + key_of(shard.number, 0)
    index = write_listed(dataset, keys, shard, path, force, shard.compression)
    losses, kept = [one.message for one in faults], counted(len(rows), "record")
    return Repaired(
        file.path, path, kept, losses[:LISTED], len(losses), index, unread_notes(dataset, keys)
    )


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
        return nothing_intact(file)
    with output_file(path, dataset, force, part.identity.compression) as out:
        part.format.write(arrays, out, part.identity.source)
    only = next(iter(arrays.values()))
    one_table = len(arrays) == 1 and only.ndim
    kept = counted(only.shape[0], "row") if one_table else counted(len(arrays), "array")
    return Repaired(file.path, path, kept, losses[:LISTED], len(losses), None, cautions_of(file))
