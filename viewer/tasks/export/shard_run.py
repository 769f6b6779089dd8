"""Writes consecutive shards of one split, on this machine or on a cluster's worker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from viewer.core.errors import ReadError
from viewer.core.plugins.contracts import ArrayFormat, FileFormat
from viewer.core.plugins.headerless import Headerless
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.shard import Shard
from viewer.storage.compression.codecs import CODECS
from viewer.storage.paths import name_of
from viewer.tasks.export.arrays import ChosenArrays, array_format
from viewer.tasks.export.listed import listed_keys, listed_notes, write_listed
from viewer.tasks.export.outgoing import Exported
from viewer.tasks.export.records import of_one_format, write_records
from viewer.tasks.export.reorder import Spool, reordered_frames
from viewer.tasks.export.sidecars import WrittenShard
from viewer.tasks.export.targets import plain_name, refuse_features
from viewer.tasks.output import compression_named

UNSAFE = re.compile(r'^[. ]+|[\x00-\x1f/\\:*?"<>|]')


@dataclass(frozen=True, slots=True)
class ShardRun:
    """Of a split's `parts` shards, those from `first` on, with `sizes` records each.

    They have the format of the source shard number `like`. `order` holds keys in the order to
    write them, or is None for file order.
    """

    split: str
    like: int
    declared_stem: str | None
    parts: int
    first: int
    sizes: Sequence[int]
    order: Integers | None
    features: Sequence[str] | None
    renumber: bool

    def write(
        self, dataset: ShardSet, chosen: Iterator[Pick], folder: Path, outcome: Exported
    ) -> Iterator[WrittenShard]:
        """Yields each shard when it is whole. `outcome` gets what the user should be told."""
        like = dataset.shards[self.like]
        assert like.format
        chosen = of_one_format(dataset, chosen, like)[1]
        if isinstance(like.format, ArrayFormat) and not like.table.listed:
            yield from self._arrays(dataset, chosen, like, folder, outcome)
            return
        refuse_features(self.features)
        paths = self._paths(folder, like, like.format)
        if like.table.listed:
            keys = listed_keys(chosen, self.order)
            if len(keys) != sum(self.sizes):
                raise changed(self.split)
            for path, (start, stop) in zip(paths, self._spans(), strict=True):
                write_listed(dataset, keys[start:stop], like, path, False, like.compression)
                notes = listed_notes(dataset, keys[start:stop], like)
                outcome.notes += [one for one in notes if one not in outcome.notes]
                yield WrittenShard(path.name, stop - start)
            return
        if self.order is not None:
            chosen = reordered_frames(chosen, self.order, folder, like.number)
        portions = _Portions(chosen)
        for path, size in zip(paths, self.sizes, strict=True):
            some, packing = portions.take(size), like.compression
            if write_records(dataset, some, path, False, packing, like, self.renumber) != size:
                raise changed(self.split)
            yield WrittenShard(path.name, size, portions.size)
        if next(portions.take(1), None):
            raise changed(self.split)

    def _arrays(
        self,
        dataset: ShardSet,
        chosen: Iterator[Pick],
        like: Shard,
        folder: Path,
        outcome: Exported,
    ) -> Iterator[WrittenShard]:
        assert isinstance(like.format, ArrayFormat)
        arrays = ChosenArrays(dataset, chosen, like, self.features)
        if len(arrays.keys) != sum(self.sizes):
            raise changed(self.split)
        several = like.format.single and (like.spec.names or len(arrays.arrays) > 1)
        plugin = array_format("npz") if several else like.format
        with Spool(folder) as spool:
            if self.order is not None:
                arrays.reorder(self.order, spool)
            for path, span in zip(self._paths(folder, like, plugin), self._spans(), strict=True):
                arrays.write(path, False, compression_named(path, like.compression), span, plugin)
                yield WrittenShard(path.name, span[1] - span[0])
        outcome.notes += arrays.notes
        outcome.remarks += arrays.remarks
        if plugin.single:
            outcome.remarks.append("Open these files with --stack to see their rows.")

    def _spans(self) -> Iterator[tuple[int, int]]:
        return pairwise(accumulate(self.sizes, initial=0))

    def _paths(self, folder: Path, like: Shard, plugin: FileFormat) -> list[Path]:
        same = like.compression and plugin is like.format
        packed = CODECS[like.compression].endings[0] if like.compression and same else ""
        if self.declared_stem:
            stem, ending = self.declared_stem, ""
        else:
            usual = [one for one in plugin.extensions if not compression_named(f"a{one}")]
            if isinstance(plugin, Headerless):  # any name but that of a format with a header
                usual = [".bin"]
            source = plain_name(name_of(like.spec.entries[0].path))
            stem = self.split.rpartition("/")[2]
            ending = next(filter(source.endswith, usual), "".join(usual[:1]))
        numbers = range(self.first, self.first + len(self.sizes))
        names = (f"{stem}-{n:05}-of-{self.parts:05}{ending}{packed}" for n in numbers)
        return [folder / UNSAFE.sub("_", name) for name in names]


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


def changed(split: str) -> ReadError:
    return ReadError(f"Nothing was written: the files of {split} changed while being read.")
