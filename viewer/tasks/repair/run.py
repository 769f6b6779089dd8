"""Copies what is intact in a damaged file to a new one."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from viewer.core.batch import Restorer
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.storage.backends import open_entry
from viewer.storage.paths import folder_of, is_url, name_of, public_path
from viewer.storage.text_mode import WithoutReturns
from viewer.tasks.export.records import index_target
from viewer.tasks.output import check_target, output_file
from viewer.tasks.repair.arrays import repair_arrays, repair_list
from viewer.tasks.repair.files import FileToRepair, Repair
from viewer.tasks.repair.outcome import Hopeless, Outcome, Repaired, nothing_intact
from viewer.tasks.repair.records import repair_records

_WAYS = {"records": repair_records, "list": repair_list, "arrays": repair_arrays}


def repair_files(
    dataset: ShardSet,
    files: Sequence[FileToRepair],
    target: str,
    into_folder: bool,
    force: bool,
    deep: bool,
    progress: Callable[[float], None],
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
        if file.shard.error:
            raise ReadError(file.shard.error)
        repair = Repair(dataset, file, path, force, deep, restore, advance)
        if restore and file.text_mode:
            outcome = _undo_text_mode(repair)
        else:
            way = file.shard.table.written_as
            outcome = _WAYS[way](repair) if way else nothing_intact(file)
        if deep and isinstance(outcome, Repaired) and outcome.restored:
            outcome.cautions.append("What was restored has had no deep check: check the copy.")
        outcomes.append(outcome)
        done += file.size
    return outcomes


def _undo_text_mode(repair: Repair) -> Outcome:
    """The file without its added carriage returns, if it then passes a check."""
    file, path = repair.file, repair.path
    stored = file.shard.spec.entries[file.part]
    source = WithoutReturns(open_entry(stored))
    shard = file.shard.read_through(lambda one: source if one == stored else open_entry(one))
    shard.open().index()
    undone, table = replace(file, shard=shard), shard.table
    if table.container and isinstance(table.container, Restorer):
        outcome = repair_records(replace(repair, file=undone, deep=False))
    elif fault := next((one for one in undone.findings if _is_damage(one)), None):
        return Hopeless(
            f"{file.path} went through text mode, and is still damaged once that is undone, so "
            f"its values may be shifted. Copy it again in binary mode. {fault.message}"
        )
    else:
        with output_file(path, repair.dataset, repair.force) as out:
            for start in range(0, source.size, MIB):
                repair.progress(start / source.size)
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
