"""Writes each split as a set of shards in the source's format."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

from viewer.core.errors import UsageError
from viewer.core.formatting import counted, some_of
from viewer.core.limits import MAX_NUMBERED_SHARDS
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import is_named_like_shard, is_unrelated, telling_part
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, picks
from viewer.dataset.rows import KeySet, RunRows
from viewer.dataset.shard import Shard
from viewer.storage.paths import folder_of, name_of
from viewer.table.spread.errands import survey_on
from viewer.tasks.export.bucket import MARKER, Upload
from viewer.tasks.export.outgoing import Outgoing, keys_of
from viewer.tasks.export.shard_run import UNSAFE, ShardRun, changed
from viewer.tasks.export.sidecars import FolderSidecars
from viewer.tasks.export.spread import outgoing_keys, write_on_workers
from viewer.tasks.output import check_target, output_folder
from viewer.workers.events import Report, within


@dataclass(slots=True)
class _SplitPlan:
    name: str
    folder: str
    shards: list[Shard]


class ShardWriter:
    """`order` holds the chosen keys in the order to write them, or is None for file order.

    With an `upload`, each shard leaves this machine as soon as it is whole.
    """

    def __init__(
        self,
        outgoing: Outgoing,
        count: int,
        order: Integers | None,
        features: Sequence[str] | None,
        upload: Upload | None,
    ) -> None:
        if not 0 < count <= MAX_NUMBERED_SHARDS:
            raise UsageError(f"A split can have from 1 to {MAX_NUMBERED_SHARDS:,} shards.")
        self._outgoing, self._dataset, self._outcome = outgoing, outgoing.dataset, outgoing.outcome
        self._count, self._order, self._features, self._upload = count, order, features, upload

    def write(self, choice: Choice, force: bool, report: Report) -> None:
        dataset, outcome, upload = self._dataset, self._outcome, self._upload
        target = outcome.target
        with nullcontext(upload.root) if upload else output_folder(target, dataset, force) as root:
            if dataset.cluster:
                survey_on(dataset.cluster, dataset, within(report, 0, 0.2))
                report = within(report, 0.2, 0.8)
            choice = _by_keys(dataset, choice)
            splits = _splits(choice.shards_of(dataset))
            places = _places({split.folder for split in splits})
            total, done = sum(shard.size for split in splits for shard in split.shards) or 1, 0
            sidecars = {folder: FolderSidecars(dataset, folder) for folder in places}
            write_split = self._spread_split if dataset.cluster else self._write_split
            for split in splits:
                size = sum(shard.size for shard in split.shards)
                own = replace(choice, shards=[shard.number for shard in split.shards])
                share = within(report, done / total, size / total)
                write_split(split, own, root / places[split.folder], sidecars[split.folder], share)
                done += size
            if not outcome.records:
                raise UsageError("No intact record was chosen, so no folder was written.")
            for folder, place in places.items():
                outcome.remarks += sidecars[folder].write(root / place, self._order is not None)
            there = upload.existing().keys() - upload.names if upload else _left(root, Path(target))
            _refuse_strays(there, target)

    def _write_split(
        self,
        split: _SplitPlan,
        choice: Choice,
        folder: Path,
        sidecars: FolderSidecars,
        report: Report,
    ) -> None:
        count = self._outgoing.count(choice, within(report, 0, 0.3))
        chosen = self._outgoing.picks(choice, within(report, 0.3, 0.7))
        if run := self._plan(split, count, folder, sidecars):
            for shard in run.write(self._dataset, chosen, folder, self._outcome):
                sidecars.written.append(shard)
                if self._upload:
                    self._upload.send()
        elif next(chosen, None):
            raise changed(split.name)

    def _spread_split(
        self,
        split: _SplitPlan,
        choice: Choice,
        folder: Path,
        sidecars: FolderSidecars,
        report: Report,
    ) -> None:
        outgoing, outcome, upload = self._outgoing, self._outcome, self._upload
        keys = outgoing_keys(outgoing, choice, within(report, 0, 0.3))
        if not (run := self._plan(split, len(keys), folder, sidecars)):
            return
        notes: dict[str, None] = {}
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            if not upload:
                os.chmod(scratch, folder.stat().st_mode)  # the workers may be another user
                Path(scratch, MARKER).touch()
            hidden = upload.hidden if upload else scratch
            for done in write_on_workers(outgoing, run, keys, hidden, within(report, 0.3, 0.7)):
                sidecars.written += done.shards
                notes |= dict.fromkeys(done.outcome.notes)
                outcome.remarks += done.outcome.remarks
                for name, waiting in done.files.items():
                    if upload:
                        upload.take(folder / name, waiting)
                    else:
                        os.rename(waiting, check_target(folder / name, None))
        outcome.notes += notes

    def _plan(
        self, split: _SplitPlan, count: int, folder: Path, sidecars: FolderSidecars
    ) -> ShardRun | None:
        if not count:
            self._outcome.remarks.append(f"No record of {split.name} was written.")
            return None
        known = [shard for shard in split.shards if shard.format and shard.rows]
        like = next((shard for shard in known if shard.table.sidecar), known[0])
        parts = min(self._count, count)
        if parts < self._count:
            only = f"{counted(count, 'record')}, and so {counted(parts, 'shard')}"
            self._outcome.remarks.append(f"{split.name} has only {only}.")
        spans = pairwise(-(-count * part // parts) for part in range(parts + 1))
        sizes = [stop - start for start, stop in spans]
        folder.mkdir(parents=True, exist_ok=True)
        stem = sidecars.declared_stem(name_of(like.spec.entries[0].path))
        asked = self._order, self._features, len(known) > 1
        return ShardRun(split.name, like.number, stem, parts, 0, sizes, *asked)


def _by_keys(dataset: ShardSet, choice: Choice) -> Choice:
    """A range of numbers runs through the splits, and cannot be read a split at a time."""
    if choice.keys is not None or choice.records == (0, None):
        return choice
    if dataset.done:
        start, stop = choice.records[0], choice.records[1]
        end = dataset.rows if stop is None else stop
        spans = enumerate(pairwise(accumulate((one.rows for one in dataset.shards), initial=0)))
        runs = [
            [key_of(n, min(max(number, first), last) - first) for number in (start, end)]
            for n, (first, last) in spans
        ]
        return Choice(
            RunRows(*zip(*(one for one in runs if one[0] < one[1]), strict=True)), choice.shards
        )
    keys = KeySet()
    for pick in picks(dataset, choice):
        keys.add(keys_of(pick))
    return Choice(keys, choice.shards)


def _splits(shards: list[Shard]) -> list[_SplitPlan]:
    splits: dict[tuple[str, str], _SplitPlan] = {}
    for shard in shards:
        name, folder = shard.spec.split, folder_of(shard.spec.entries[0].path)
        splits.setdefault((folder, name), _SplitPlan(name, folder, [])).shards.append(shard)
    return list(splits.values())


def _places(folders: set[str]) -> dict[str, Path]:
    """Where each source folder's shards go. A folder with shards hides those below it."""
    if len(folders) == 1:
        return dict.fromkeys(folders, Path())
    places: dict[str, Path] = {}
    for folder in sorted(folders):
        levels = [one for one in telling_part(folder, folders).split("/") if one not in ("", ".")]
        place = Path(*(UNSAFE.sub("_", one) for one in levels or [name_of(folder) or "data"]))
        if set(places.values()) & set(place.parents):
            place = Path("-".join(place.parts))
        while place in places.values():
            place = place.with_name(f"{place.name}_")
        places[folder] = place
    return places


def _left(partial: Path, target: Path) -> Iterator[str]:
    """What lies already in the folders that get files, and is not replaced."""
    folders = {target / one.parent.relative_to(partial) for one in partial.rglob("*")}
    for folder in filter(os.path.isdir, folders):
        names = (one.relative_to(target) for one in folder.iterdir())
        yield from (str(name) for name in names if not (partial / name).exists())


def _refuse_strays(left: Iterable[str], target: str) -> None:
    """Shards of an earlier export would be read as part of this one."""
    strays = [
        one
        for one in sorted(left)
        if not is_unrelated(name_of(one)) and is_named_like_shard(name_of(one))
    ]
    if strays:
        raise UsageError(
            f"{target.rstrip('/' + os.sep)} holds other shards ({some_of(strays)}), which would be "
            "read along with the new ones. Remove them, or use another folder."
        )
