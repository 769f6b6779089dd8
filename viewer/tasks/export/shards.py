"""Writes each split as a set of shards in the source's format."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from viewer.core.errors import ReadError, UsageError
from viewer.core.formatting import counted
from viewer.core.limits import MAX_NUMBERED_SHARDS
from viewer.core.plugins.contracts import ArrayFormat, FileFormat
from viewer.core.plugins.headerless import Headerless
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import is_named_like_shard, is_unrelated, telling_part
from viewer.dataset.row_set import Choice, Pick, picks
from viewer.dataset.rows import KeySet
from viewer.dataset.shard import Shard
from viewer.storage.compression.codecs import CODECS
from viewer.storage.paths import folder_of, name_of
from viewer.tasks.export.arrays import ChosenArrays, array_format
from viewer.tasks.export.listed import listed_keys, unread_notes, write_listed
from viewer.tasks.export.outgoing import Outgoing, keys_of, some_of
from viewer.tasks.export.records import of_one_format, write_records
from viewer.tasks.export.reorder import Spool, reordered_frames
from viewer.tasks.export.sidecars import FolderSidecars, WrittenShard
from viewer.tasks.export.targets import plain_name, refuse_features
from viewer.tasks.output import compression_named, output_folder
from viewer.workers.events import Event, Progress, Report

_UNSAFE = re.compile(r'^[. ]+|[\x00-\x1f/\\:*?"<>|]')


@dataclass(slots=True)
class _SplitPlan:
    name: str
    folder: str
    shards: list[Shard]


class ShardWriter:
    """`order` holds the chosen keys in the order to write them, or is None for file order."""

    def __init__(
        self,
        outgoing: Outgoing,
        count: int,
        order: Integers | None,
        features: Sequence[str] | None,
    ) -> None:
        if not 0 < count <= MAX_NUMBERED_SHARDS:
            raise UsageError(f"A split can have from 1 to {MAX_NUMBERED_SHARDS:,} shards.")
        self._outgoing, self._dataset, self._outcome = outgoing, outgoing.dataset, outgoing.outcome
        self._count, self._order, self._features = count, order, features

    def write(self, choice: Choice, force: bool, report: Report) -> None:
        dataset, outcome = self._dataset, self._outcome
        choice = _by_keys(dataset, choice)
        splits = _splits(choice.shards_of(dataset))
        places = _places({split.folder for split in splits})
        total, done = sum(shard.size for split in splits for shard in split.shards) or 1, 0
        with output_folder(outcome.target, dataset, force) as root:
            sidecars = {folder: FolderSidecars(dataset, folder) for folder in places}
            for split in splits:
                size = sum(shard.size for shard in split.shards)
                own = replace(choice, shards=[shard.number for shard in split.shards])
                share = _within(report, done / total, size / total)
                self._write_split(
                    split, own, root / places[split.folder], sidecars[split.folder], share
                )
                done += size
            if not outcome.records:
                raise UsageError("No intact record was chosen, so no folder was written.")
            for folder, place in places.items():
                outcome.remarks += sidecars[folder].write(root / place, self._order is not None)
            _refuse_strays(root, Path(outcome.target))

    def _write_split(
        self,
        split: _SplitPlan,
        choice: Choice,
        folder: Path,
        sidecars: FolderSidecars,
        report: Report,
    ) -> None:
        dataset, outgoing = self._dataset, self._outgoing
        count = outgoing.count(choice, _within(report, 0, 0.3))
        chosen = outgoing.picks(choice, _within(report, 0.3, 0.7))
        if not count:
            if next(chosen, None):
                raise _changed(split)
            self._outcome.remarks.append(f"No record of {split.name} was written.")
            return
        known = [shard for shard in split.shards if shard.format and shard.rows]
        like = next((shard for shard in known if shard.table.sidecar), known[0])
        chosen = of_one_format(dataset, chosen, like)[1]
        parts = min(self._count, count)
        if parts < self._count:
            only = f"{counted(count, 'record')}, and so {counted(parts, 'shard')}"
            self._outcome.remarks.append(f"{split.name} has only {only}.")
        spans = list(pairwise(-(-count * part // parts) for part in range(parts + 1)))
        folder.mkdir(parents=True, exist_ok=True)

        def paths(plugin: FileFormat) -> list[Path]:
            names = (_shard_name(split, like, plugin, sidecars, n, parts) for n in range(parts))
            return [folder / _UNSAFE.sub("_", name) for name in names]

        if like.format and like.table.listed:
            refuse_features(self._features)
            keys = listed_keys(chosen, self._order)
            if len(keys) != count:
                raise _changed(split)
            for path, (start, stop) in zip(paths(like.format), spans, strict=True):
                write_listed(dataset, keys[start:stop], like, path, False, like.compression)
                sidecars.written.append(WrittenShard(path.name, stop - start))
            self._outcome.notes += unread_notes(dataset, keys)
            return
        if isinstance(like.format, ArrayFormat):
            arrays = ChosenArrays(dataset, chosen, like, self._features)
            if len(arrays.keys) != count:
                raise _changed(split)
            several = like.format.single and (like.spec.names or len(arrays.arrays) > 1)
            plugin = array_format("npz") if several else like.format
            with Spool(folder) as spool:
                if self._order is not None:
                    arrays.reorder(self._order, spool)
                for path, span in zip(paths(plugin), spans, strict=True):
                    arrays.write(
                        path, False, compression_named(path, like.compression), span, plugin
                    )
                    sidecars.written.append(WrittenShard(path.name, span[1] - span[0]))
            self._outcome.notes += arrays.notes
            self._outcome.remarks += arrays.remarks
            if plugin.single:
                self._outcome.remarks.append("Open these files with --stack to see their rows.")
            return
        assert like.format
        refuse_features(self._features)
        if self._order is not None:
            chosen = reordered_frames(chosen, self._order, folder, like.number)
        portions = _Portions(chosen)
        for path, (start, stop) in zip(paths(like.format), spans, strict=True):
            some = portions.take(stop - start)
            written = write_records(
                dataset, some, path, False, like.compression, like, renumber=len(known) > 1
            )
            if written != stop - start:
                raise _changed(split)
            sidecars.written.append(WrittenShard(path.name, written, portions.size))
        if next(portions.take(1), None):
            raise _changed(split)


class _Portions:
    """Deals out picks by the number of their rows. `size` is the last portion's payload bytes."""

    def __init__(self, chosen: Iterator[Pick]) -> None:
        self._chosen, self.size = chosen, 0
        self._rest: Pick | None = None

    def take(self, count: int) -> Iterator[Pick]:
        self.size = 0
        while count and (pick := self._rest or next(self._chosen, None)):
            block, rows = pick[0], pick[1][:count]
            self._rest = (block, pick[1][count:]) if len(pick[1]) > count else None
            self.size += int(block.payload_sizes()[rows].sum())
            count -= len(rows)
            yield block, rows


def _changed(split: _SplitPlan) -> ReadError:
    return ReadError(f"Nothing was written: the files of {split.name} changed while being read.")


def _within(report: Report, start: float, share: float) -> Report:
    def scaled(event: Event) -> object:
        return report(
            Progress(start + share * event.fraction) if isinstance(event, Progress) else event
        )

    return scaled


def _by_keys(dataset: ShardSet, choice: Choice) -> Choice:
    """A range of numbers runs through the splits, and cannot be read a split at a time."""
    if choice.keys is not None or choice.records == (0, None):
        return choice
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
        place = Path(*(_UNSAFE.sub("_", one) for one in levels or [name_of(folder) or "data"]))
        if set(places.values()) & set(place.parents):
            place = Path("-".join(place.parts))
        while place in places.values():
            place = place.with_name(f"{place.name}_")
        places[folder] = place
    return places


def _shard_name(
    split: _SplitPlan,
    like: Shard,
    plugin: FileFormat,
    sidecars: FolderSidecars,
    part: int,
    parts: int,
) -> str:
    stem, numbers = split.name.rpartition("/")[2], f"{part:05}-of-{parts:05}"
    source = name_of(like.spec.entries[0].path)
    packed = (
        CODECS[like.compression].endings[0] if like.compression and plugin is like.format else ""
    )
    if declared := sidecars.declared_stem(source):
        return f"{declared}-{numbers}{packed}"
    usual = [one for one in plugin.extensions if not compression_named(f"a{one}")]
    if isinstance(plugin, Headerless):  # any name but that of a format with a header
        usual = [".bin"]
    ending = next((one for one in usual if plain_name(source).endswith(one)), "".join(usual[:1]))
    return f"{stem}-{numbers}{ending}{packed}"


def _refuse_strays(partial: Path, target: Path) -> None:
    """Shards of an earlier export would be read as part of this one."""
    folders = {target / one.parent.relative_to(partial) for one in partial.rglob("*")}
    strays = [
        str(one.relative_to(target))
        for folder in sorted(filter(os.path.isdir, folders))
        for one in sorted(folder.iterdir())
        if not is_unrelated(one.name)
        and is_named_like_shard(one.name)
        and not (partial / one.relative_to(target)).exists()
    ]
    if strays:
        raise UsageError(
            f"{target} holds other shards ({some_of(strays)}), which would be read along with the "
            "new ones. Remove them, or use another folder."
        )
