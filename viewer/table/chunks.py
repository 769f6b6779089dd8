"""Runs of blocks as columns, so that what DuckDB and NumPy cost a call is spread thin."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from viewer.core.limits import MIB, ROW_BITS
from viewer.core.values import Column, Integers
from viewer.dataset.columns import column_of, join_columns, slice_rows, take_rows, type_name
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of, split_key
from viewer.dataset.row_set import Pick, first_number
from viewer.storage.paths import public_path
from viewer.table.sql_columns import KEY

_ROWS = 1 << 16
_BYTES = 16 * MIB
_CELLS = 1 << 22  # rows times features: a feature costs each row something, present or not


def _none() -> Integers:
    return np.empty(0, np.int64)


@dataclass(slots=True)
class Chunk:
    """Rows in file order. `damaged` lists rows, and so does `undecoded` if every feature is read.

    `features` are stored ones and those of providers. `added` holds a query's own columns.
    """

    keys: Integers = field(default_factory=_none)
    sizes: Integers = field(default_factory=_none)
    damaged: Integers = field(default_factory=_none)
    features: dict[str, list[Column]] = field(default_factory=dict)
    added: dict[str, Column] = field(default_factory=dict)
    undecoded: Integers = field(default_factory=_none)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def nbytes(self) -> int:
        """Of its values."""
        stored = sum(one.values.nbytes for columns in self.features.values() for one in columns)
        return stored + sum(one.values.nbytes for one in self.added.values())

    def pieces(self, columns: int) -> Iterator["Chunk"]:
        """Few enough rows at a time to spread so many columns over, however rare they are."""
        step = max(2 * _CELLS // max(columns, 1), 1)
        if len(self) <= step:
            yield self
            return
        for start in range(0, len(self), step):
            stop = start + step
            yield Chunk(
                self.keys[start:stop],
                self.sizes[start:stop],
                self.damaged[(start <= self.damaged) & (self.damaged < stop)] - start,
                {
                    name: [slice_rows(one, start, stop) for one in parts]
                    for name, parts in self.features.items()
                },
                {name: slice_rows(one, start, stop) for name, one in self.added.items()},
            )

    def take(self, rows: Integers) -> "Chunk":
        """Some ascending rows, without a query's own columns."""
        if len(rows) == len(self):
            return self
        damaged, undecoded = (
            np.flatnonzero(np.isin(rows, some)) for some in (self.damaged, self.undecoded)
        )
        features = _taken(self.features, rows)
        return Chunk(self.keys[rows], self.sizes[rows], damaged, features, {}, undecoded)

    def numbers(self, dataset: ShardSet) -> Integers:
        shards, places = self._shards()
        shifts = [first_number(dataset, shard) - key_of(shard, 0) for shard in shards]
        return self.keys + np.array(shifts, np.int64)[places]

    def _shards(self) -> tuple[list[int], Integers]:
        """The shards here, and each row's place among them."""
        of_row = self.keys >> ROW_BITS
        starts = np.diff(of_row, prepend=-1) > 0
        return of_row[starts].tolist(), np.cumsum(starts) - 1

    def extra(self, dataset: ShardSet, name: str) -> Column:
        if name in self.added:
            return self.added[name]
        if name in ("_file", "_split"):
            numbers, places = self._shards()
            shards = [dataset.shards[number] for number in numbers]
            texts = [one.path if name == "_file" else one.spec.split for one in shards]
            if any(one.spec.listing if name == "_file" else one.mixes_splits for one in shards):
                texts = [_file_of(dataset, key) for key in self.keys.tolist()]
                if name == "_split":
                    texts = list(map(dataset.split_of, (shards[n] for n in places), texts))
                places = np.arange(len(self))
        elif name == "_status":
            texts, places = ["ok", "damaged"], np.zeros(len(self), np.int64)
            places[self.damaged] = 1
        else:
            values = {KEY: self.keys, "_size": self.sizes}.get(name)
            return one_a_row(self.numbers(dataset) if values is None else values)
        encoded = np.array([text.encode(errors="backslashreplace") for text in texts], object)
        return one_a_row(encoded[places].tolist())


def _file_of(dataset: ShardSet, key: int) -> str:
    shard, row = split_key(key)
    entry = dataset.shards[shard].open().entry(row)
    return public_path(entry.path) if entry else dataset.shards[shard].path


def one_a_row(values: Integers | list[bytes]) -> Column:
    bounds = np.arange(len(values) + 1)
    return column_of(bounds[:-1], bounds, values)


def chunk_of(pick: Pick, wanted: Callable[[str], bool] | None, health: bool = True) -> Chunk:
    """With `wanted` None, no record is decoded. Without `health`, none counts as damaged."""
    block, rows = pick
    columns = block.columns() if wanted else {}
    features = {name: list(columns[name]) for name in columns if wanted and wanted(name)}
    features = {name: parts for name, parts in features.items() if parts}
    sizes, damaged = block.payload_sizes(), block.damaged() if health else _none()
    if len(rows) < block.count:
        sizes, damaged = sizes[rows], np.flatnonzero(np.isin(rows, damaged))
        features = _taken(features, rows)
    return Chunk(rows + key_of(block.shard, block.first_row), sizes, damaged, features)


def _taken(features: dict[str, list[Column]], rows: Integers) -> dict[str, list[Column]]:
    taken = {name: [take_rows(one, rows) for one in features[name]] for name in features}
    filled = {name: [one for one in taken[name] if len(one.rows)] for name in taken}
    return {name: parts for name, parts in filled.items() if parts}


def undecoded_rows(pick: Pick, chunk: Chunk) -> Integers:
    """The intact records of a chunk that do not decode at all."""
    block, rows = pick
    bare = np.ones(len(chunk), bool)
    bare[chunk.damaged] = False
    for columns in chunk.features.values():
        for column in columns:
            bare[column.rows] = False
    places = np.flatnonzero(bare)
    return places[[block.record(row).error is not None for row in rows[places].tolist()]]


def gathered(parts: Iterable[Chunk], seconds: float | None = None) -> Iterator[Chunk]:
    """Join small chunks. With `seconds`, the first goes at once and none waits longer than that."""
    held: list[Chunk] = []
    names: set[str] = set()
    rows = size = 0
    due = 0.0
    for part in parts:
        if len(part) >= _ROWS and held:  # it is full as it is, and joining would copy it
            yield joined(held)
            held, names, rows, size = [], set(), 0, 0
        held.append(part)
        names.update(part.features)
        rows += len(part)
        size += part.nbytes
        full = rows >= _ROWS or size >= _BYTES or rows * len(names) >= _CELLS
        if full or (seconds is not None and time.monotonic() >= due):
            yield joined(held)
            held, names, rows, size = [], set(), 0, 0
            due = time.monotonic() + (seconds or 0)
    if held:
        yield joined(held)


def joined(parts: list[Chunk]) -> Chunk:
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *map(len, parts[:-1])]).tolist()
    placed = list(zip(firsts, parts, strict=True))
    by_type: dict[str, dict[str, list[tuple[int, Column]]]] = {}
    for first, part in placed:
        for name, columns in part.features.items():
            alike = by_type.setdefault(name, defaultdict(list))
            for column in columns:
                alike[type_name(column)].append((first, column))
    return Chunk(
        np.concatenate([part.keys for part in parts]),
        np.concatenate([part.sizes for part in parts]),
        np.concatenate([part.damaged + first for first, part in placed]),
        {name: list(map(join_columns, alike.values())) for name, alike in by_type.items()},
        {
            name: join_columns([(first, part.added[name]) for first, part in placed])
            for name in parts[0].added
        },
        np.concatenate([part.undecoded + first for first, part in placed]),
    )
