"""The decoded values of a block, by column and by row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.plugins.contracts import Payload
from viewer.core.values import Column, Integers, Value
from viewer.dataset.tables.base import Block
from viewer.tasks.check.notes import NO_ITEM


@dataclass(frozen=True, slots=True)
class Declared:
    """What is known of a shard beside its values: its sidecars, and its plugins' traits.

    `classes` are the ids in a label map that belongs to no one feature. `picked` has those of
    the label files that the user picked, by feature; "" stands for every label.
    """

    specs: Mapping[str, FeatureSpec]
    classes: Integers | None
    traits: frozenset[str]
    token_features: tuple[str, ...] = ()
    vocabulary: int = 0  # its size
    picked: Mapping[str, Integers] = field(default_factory=dict)
    class_counts: Mapping[str, int] = field(default_factory=dict)  # that the file itself names


class Picture(NamedTuple):
    row: int
    item: int
    data: memoryview
    format: str


class BlockRows:
    """`sound` marks the rows whose frame is whole and that decode.

    `pictures` has each feature's encoded images, and `image_sizes` the width and height for each
    row whose images are of one size. The rules that find them fill them in.
    """

    def __init__(
        self, block: Block, columns: Mapping[str, Sequence[Column]], declared: Declared
    ) -> None:
        self.block, self.columns, self.declared = block, columns, declared
        self.decoders: Mapping[str, Payload] = {}  # of the features that were given a schema
        self.pictures: dict[str, list[Picture]] = {}
        self.clips: dict[str, list[Picture]] = {}  # sound and video
        self.image_sizes: dict[int, tuple[int, int]] = {}
        self.sound = np.ones(block.count, bool)
        self.sound[block.damaged()] = False
        self._places: dict[str, dict[int, tuple[Column, int]]] = {}

    def holding(self, name: str) -> Integers:
        """The sound rows that have a feature, with or without values."""
        rows = np.concatenate(
            [np.empty(0, np.int64), *(c.rows for c in self.columns.get(name, ()))]
        )
        return np.sort(rows[self.sound[rows]])

    def value(self, name: str, row: int) -> Value:
        """A row's values, flat. A feature that it lacks has none."""
        place = self._places_of(name).get(row)
        if place is None:
            return []
        column, index = place
        start, stop = column.bounds[index : index + 2].tolist()
        if column.byte_bounds is None:
            return column.values[start:stop]
        ends = column.byte_bounds[start : stop + 1].tolist()
        return [column.values[begin:end].tobytes() for begin, end in pairwise(ends)]

    def has(self, name: str, row: int) -> bool:
        return row in self._places_of(name)

    def count(self, name: str, row: int) -> int:
        place = self._places_of(name).get(row)
        return int(place[0].bounds[place[1] + 1] - place[0].bounds[place[1]]) if place else 0

    def counts(self, name: str) -> Integers:
        """The number of values in each row; -1 where it lacks the feature, or is not sound."""
        counts = np.full(self.block.count, -1, np.int64)
        for column in self.columns.get(name, ()):
            counts[column.rows] = np.diff(column.bounds)
        counts[~self.sound] = -1
        return counts

    def locate(self, column: Column, places: Integers) -> tuple[Integers, Integers]:
        """The sound rows that some of a column's values lie in, and their list positions there."""
        index = np.searchsorted(column.bounds, places, "right") - 1
        rows, starts = column.rows[index], column.bounds[index]
        items = np.where(column.bounds[index + 1] - starts > 1, places - starts, NO_ITEM)
        return rows[self.sound[rows]], items[self.sound[rows]]

    def features(self, row: int) -> Mapping[str, Value]:
        """A row with every feature of the block."""
        return _CheckedFeatures(self, row)

    def blobs(self, name: str) -> Iterator[tuple[int, int, memoryview]]:
        """Each bytes value of a feature in the sound rows, with its row and list position."""
        for column in self.columns[name]:
            if column.byte_bounds is not None:
                kept = np.flatnonzero(np.repeat(self.sound[column.rows], np.diff(column.bounds)))
                data, ends = column.values.data, column.byte_bounds
                parts = (*self.locate(column, kept), ends[kept], ends[kept + 1])
                for row, item, start, end in zip(*(one.tolist() for one in parts), strict=True):
                    yield row, item, data[start:end]

    def _places_of(self, name: str) -> dict[int, tuple[Column, int]]:
        if name not in self._places:
            self._places[name] = {
                row: (column, index)
                for column in self.columns.get(name, ())
                for index, row in enumerate(column.rows.tolist())
            }
        return self._places[name]


class _CheckedFeatures(Mapping[str, Value]):
    """Making one costs nothing, however many features there are."""

    def __init__(self, rows: BlockRows, row: int) -> None:
        self._rows, self._row = rows, row

    def __getitem__(self, name: str) -> Value:
        if name not in self:
            raise KeyError(name)
        return self._rows.value(name, self._row)

    def __contains__(self, name: object) -> bool:
        return name in self._rows.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.columns)

    def __len__(self) -> int:
        return len(self._rows.columns)
