"""Writes chosen rows of array files as a new array file."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np

from viewer.core import registry
from viewer.core.contracts import ArrayFormat
from viewer.core.errors import UsageError
from viewer.core.limits import MIB
from viewer.core.source import MemorySource
from viewer.core.values import Array, Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.shard import Shard
from viewer.dataset.tables.array_parts import ArrayMember
from viewer.tasks.output import output_file

_READ_BYTES = 4 * MIB


class _PickedRows(Array):
    """Rows of members that agree in shape and type, one after another."""

    def __init__(self, parts: list[tuple[ArrayMember, Integers]]) -> None:
        self._members = list(dict.fromkeys(member for member, _ in parts))
        places = {member: place for place, member in enumerate(self._members)}
        self._owners = np.repeat([places[one] for one, _ in parts], [len(r) for _, r in parts])
        self._rows = np.concatenate([rows for _, rows in parts])
        first = self._members[0]
        super().__init__((len(self._rows), *first.row_shape), first.array.dtype)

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
            else:
                span = range(int(near[0]), int(near[-1]) + 1)
                values[places] = member.array.read((span, *inner))[near - near[0]]
        return values


def write_rows(
    dataset: ShardSet,
    picks: Sequence[tuple[int, Integers]],
    like: Shard,
    target: Path,
    force: bool,
    compression: str | None,
) -> int:
    """`picks` are shard numbers, each with rows. The target's ending may name another format."""
    held: dict[str, list[tuple[ArrayMember, Integers]]] = {}
    for number, rows in picks or [(like.number, np.empty(0, np.int64))]:
        for name, member in _members(dataset.shards[number]).items():
            held.setdefault(name, []).append((member, rows[rows < member.good_rows]))
    arrays = {name: _joined(name, parts) for name, parts in held.items()}
    formats = (one for one in registry.file_formats() if isinstance(one, ArrayFormat))
    named = (one for one in formats if target.name.lower().endswith(one.extensions))
    plugin = next(named, like.format)
    assert isinstance(plugin, ArrayFormat)
    manner = like.identities[0].source if plugin is like.format else MemorySource(b"")
    with output_file(target, dataset, force, compression) as out:
        plugin.write(arrays, out, manner)
    return sum(len(rows) for _, rows in picks)


def _members(shard: Shard) -> dict[str, ArrayMember]:
    table = shard.table
    return {
        label + stored.removeprefix(next(iter(part.members))) if label else stored: member
        for part, label in zip(table.parts, shard.spec.names or [""], strict=True)
        for stored, member in part.members.items()
    }


def _joined(name: str, parts: list[tuple[ArrayMember, Integers]]) -> Array:
    first = parts[0][0]
    if not first.array.ndim and first.good_rows and all(one is first for one, _ in parts):
        return first.array  # a lone value describes the file rather than its first row
    if any(
        (one.row_shape, one.array.dtype) != (first.row_shape, first.array.dtype) for one, _ in parts
    ):
        raise UsageError(
            f"The rows of {name} differ in shape or type from file to file, so they cannot "
            "form one array. Write them one file at a time, or as JSON Lines."
        )
    return _PickedRows(parts)
