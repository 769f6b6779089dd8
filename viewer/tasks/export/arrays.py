"""Writes chosen rows of array files as a new array file, row i of each array still record i."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.formatting import some_of
from viewer.core.limits import MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat
from viewer.core.source import MemorySource
from viewer.core.values import Array, Integers, MemoryArray, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.roles import split_in, split_twins
from viewer.dataset.row_set import Pick
from viewer.dataset.shard import Shard
from viewer.dataset.tables.arrays.array_block import ArrayBlock
from viewer.dataset.tables.arrays.array_parts import ArrayMember
from viewer.dataset.tables.arrays.array_views import field_view
from viewer.dataset.tables.base import Block
from viewer.dataset.tables.sample_files import SampleBlock
from viewer.tasks.export.listed import mixed_layouts
from viewer.tasks.export.outgoing import keys_of
from viewer.tasks.export.reorder import ReorderedRows, Spool, places_in
from viewer.tasks.export.targets import plain_name
from viewer.tasks.output import output_file
from viewer.tasks.query.errors import unknown_feature

_READ_BYTES = 4 * MIB
_OTHERWISE = "Leave it out by naming the others with --feature, or write JSON Lines."
Parts = list[tuple[ArrayMember, Integers]]


class PickedRows(Array):
    """Rows of members that agree in shape, one after another."""

    def __init__(self, parts: Parts, dtype: np.dtype[Any]) -> None:
        self._members = list(dict.fromkeys(member for member, _ in parts))
        places = {member: place for place, member in enumerate(self._members)}
        self._owners = np.repeat([places[one] for one, _ in parts], [len(r) for _, r in parts])
        self._rows = np.concatenate([rows for _, rows in parts])
        super().__init__((len(self._rows), *self._members[0].row_shape), dtype)

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        wanted, inner = slice(ranges[0].start, ranges[0].stop, ranges[0].step), ranges[1:]
        owners, rows = self._owners[wanted], self._rows[wanted]
        values = np.zeros([len(one) for one in ranges], self.dtype)
        stretches = rows // max(_READ_BYTES // max(prod(self.shape[1:]) * values.itemsize, 1), 1)
        order = np.lexsort((rows, owners))
        borders = np.flatnonzero(np.diff(owners[order]) | np.diff(stretches[order])) + 1
        for places in np.split(order, borders) if len(order) else ():
            member, near = self._members[owners[places[0]]], rows[places]
            if member.whole:
                values[places] = member.array.read(inner)
            elif member.bad_chunks:  # which may lie between these rows
                for run in np.split(places, np.flatnonzero(np.diff(near) != 1) + 1):
                    span = range(int(rows[run[0]]), int(rows[run[-1]]) + 1)
                    values[run] = member.array.read((span, *inner))
            else:
                span = range(int(near[0]), int(near[-1]) + 1)
                values[places] = member.array.read((span, *inner))[near - near[0]]
        return values


class _RowSpan(Array):
    def __init__(self, whole: Array, start: int, stop: int) -> None:
        self._whole, self._rows = whole, range(whole.shape[0])[start:stop]
        super().__init__((len(self._rows), *whole.shape[1:]), whole.dtype)

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        rows = self._rows[ranges[0].start : ranges[0].stop : ranges[0].step]
        return self._whole.read((rows, *ranges[1:]))


class ChosenArrays:
    """The picked rows as `arrays`, which stay in their files. `keys` are those of the rows."""

    def __init__(
        self,
        dataset: ShardSet,
        picks: Iterable[Pick],
        like: Shard,
        features: Sequence[str] | None = None,
    ) -> None:
        if like.spec.listing:
            faulty = {part for part, _ in like.table.findings_by_part()}
            like = like.file_at(next((n for n in range(like.file_count) if n not in faulty), 0))
        self._dataset, self._like = dataset, like
        held: dict[str, Parts] = {}
        spots: dict[str, list[Integers]] = {}  # the rows of the output that each name fills
        lone: dict[str, list[Array]] = {}
        keys, count = [np.empty(0, np.int64)], 0
        shards: dict[Shard, None] = {}
        for shard, block, rows, picked in _by_file(dataset, picks):
            if not isinstance(block, ArrayBlock):
                raise mixed_layouts(like, shard)
            numbers = rows + block.first_row
            for name, member in _named(shard, block.members, features).items():
                if member.array.ndim or shard.spec.whole:
                    there = np.flatnonzero(numbers < member.good_rows)
                    held.setdefault(name, []).append((member, numbers[there]))
                    spots.setdefault(name, []).append(there + count)
                elif member.good_rows and shard not in shards:
                    held.setdefault(name, [])
                    lone.setdefault(name, []).append(member.array)
            keys.append(picked)
            count += len(rows)
            shards[shard] = None
        self.keys = np.concatenate(keys)
        self.arrays: dict[str, Array] = {}
        if not shards:
            members = [one for part in like.table.parts for one in part.members.values()]
            for name, one in _named(like, members, features).items():
                plain = one.array.ndim or like.spec.whole
                self.arrays[name] = _joined(name, [(one, self.keys)]) if plain else one.array
        for name, parts in held.items():
            if name in lone:
                self.arrays[name] = _common(name, lone[name], bool(parts))
                continue
            # A file's shorter array may end early, since no record then takes another's row.
            filled = np.concatenate(spots[name])
            if len(filled) < count and (len(shards) > 1 or not _is_start(filled)):
                raise _misaligned(name, count - len(filled))
            self.arrays[name] = _joined(name, parts)
        for name in features or ():
            if name not in self.arrays:
                raise unknown_feature(name, "", list(like.table.arrays))
        unread = _unread(list(shards)) if features is None else []
        self.notes = [f"Left out {some_of(unread)}, which cannot be read."] if unread else []
        self.remarks = _shortened_splits(list(shards), self.arrays)

    def reorder(self, order: Integers, spool: Spool) -> None:
        places = places_in(self.keys, order)
        for name, array in self.arrays.items():
            if array.ndim:
                there = np.flatnonzero(places < array.shape[0])
                if not _is_start(there):
                    raise _misaligned(name, len(places) - len(there))
                if array.dtype.hasobject:  # which are in memory already, and have no bytes
                    self.arrays[name] = MemoryArray(array[()][places[there]])
                else:
                    self.arrays[name] = ReorderedRows(array, places[there], spool)

    def write(
        self,
        target: Path,
        force: bool,
        compression: str | None,
        span: tuple[int, int] | None = None,
        plugin: ArrayFormat | None = None,
    ) -> None:
        """All rows, or a `span` of them. Without a `plugin`, the target's ending picks one."""
        like, arrays = self._like, self.arrays
        plugin = plugin or _format_named(target, like)
        if plugin.single and len(arrays) > 1:
            raise UsageError(
                f"{target.name} can hold one array, but these records have {len(arrays):,}: "
                f"{some_of(list(arrays))}. Pick one with --feature, or end the name in .npz."
            )
        if span:
            arrays = {n: _RowSpan(one, *span) if one.ndim else one for n, one in arrays.items()}
        manner = like.identities[0].source if plugin is like.format else MemorySource(b"")
        with output_file(target, self._dataset, force, compression) as out:
            plugin.write(arrays, out, manner)


def _by_file(
    dataset: ShardSet, picks: Iterable[Pick]
) -> Iterator[tuple[Shard, Block, Integers, Integers]]:
    """Each pick with its shard and its keys. A file of a listing is a shard of its own here."""
    for block, rows in picks:
        shard, keys = dataset.shards[block.shard], keys_of((block, rows))
        if not isinstance(block, SampleBlock):
            yield shard, block, rows, keys
            continue
        for place, row in enumerate(rows.tolist()):
            own = shard.file_at(block.table.part_of(block.first_row + row))
            edited = block.with_edits(row, own.table.block(0))
            yield own, edited, np.zeros(1, np.int64), keys[place : place + 1]


def array_format(name: str) -> ArrayFormat:
    return registry.named(registry.plugins(registry.ARRAYS, ArrayFormat), name)


def _format_named(target: Path, like: Shard) -> ArrayFormat:
    """The source's own goes first and then NumPy's, whatever else claims the same ending."""
    assert isinstance(like.format, ArrayFormat)
    others = sorted(registry.plugins(registry.ARRAYS, ArrayFormat), key=lambda one: one.name)
    formats = [like.format, array_format("npy"), array_format("npz"), *others]
    name = plain_name(target)
    return next((one for one in formats if name.endswith(one.extensions)), like.format)


def _named(
    shard: Shard, members: Sequence[ArrayMember], features: Sequence[str] | None
) -> Mapping[str, ArrayMember]:
    """A shard's members by the names that they are written under. A field stands on its own."""
    names = [
        label + stored.removeprefix(next(iter(part.members))) if label else stored
        for part, label in zip(shard.table.parts, shard.spec.names or [""], strict=True)
        for stored in part.members
    ]
    named = dict(zip(names, members, strict=True))
    if features is None:
        return named
    for member in members:
        for name in member.features.keys() & set(features) - named.keys():
            if name not in shard.table.arrays:
                raise UsageError(f"The values of {name} form no array. Write JSON Lines instead.")
            plain = member.objects is None  # then the member may be an edited one
            array = field_view(member.array, member.features[name]) if plain else None
            named[name] = replace(member, array=array or shard.table.arrays[name], objects=None)
    return {name: named[name] for name in features if name in named}


def _shortened_splits(shards: list[Shard], written: Mapping[str, Array]) -> list[str]:
    """Whoever drops a row of `x_train` may not expect to lose that of `x_test` too."""
    counts = []
    for name in filter(split_in, written):
        stored = [one.table.arrays[name] for one in shards if name in one.table.arrays]
        rows = sum(array.shape[0] for array in stored if array.ndim)
        if rows and written[name].shape < (rows,) and split_twins(name, written):
            counts.append((name, f"{name} has {written[name].shape[0]:,} of {rows:,} rows"))
    if len({split_in(name) for name, _ in counts}) < 2:
        return []
    said = some_of([text for _, text in counts])
    return [f"A record that is left out takes its row from the arrays of every split: {said}."]


def _unread(shards: list[Shard]) -> list[str]:
    """The arrays that their files hold, but that could not be opened."""
    names = (
        finding.feature
        for shard in shards
        for part in shard.table.parts
        for finding in part.file.findings
        if finding.feature and finding.feature not in part.members
    )
    return list(dict.fromkeys(names))


def _is_start(rows: Integers) -> bool:
    return not len(rows) or rows[-1] == len(rows) - 1


def _misaligned(name: str, missing: int) -> UsageError:
    return UsageError(
        f"The array {name} has no row for {missing:,} of these records, so its rows would no "
        f"longer line up with theirs. {_OTHERWISE}"
    )


def _common(name: str, values: list[Array], has_rows: bool) -> Array:
    """A lone value describes its file, so it holds for the output only if all files agree."""
    if has_rows or len({(one.dtype, one[()].tobytes()) for one in values}) > 1:
        raise UsageError(
            f"{name} is one value for a whole file, and it differs from file to file, so no row "
            f"can hold it. Read each file as one record with --per-file. Or: {_OTHERWISE}"
        )
    return values[0]


def _joined(name: str, parts: Parts) -> Array:
    # Types that differ in their metadata, as bfloat16 does from float32, count as equal in NumPy.
    dtypes = (one.array.dtype for one, _ in parts)
    types = list({(one, repr(one.metadata)): one for one in dtypes}.values())
    strings = {one.kind for one in types} in ({"U"}, {"S"})  # a wider string is the same string
    if len({one.row_shape for one, _ in parts}) > 1 or (len(types) > 1 and not strings):
        raise UsageError(
            f"The rows of {name} differ in shape or type from file to file, so they cannot "
            f"form one array. {_OTHERWISE}"
        )
    return PickedRows(parts, max(types, key=lambda one: one.itemsize))
