"""Which features a dataset has, and of what types."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.core.limits import MAX_FEATURES
from viewer.core.values import Column
from viewer.dataset.columns import Columns, type_name
from viewer.dataset.roles import Role, label_twin, role_of


@dataclass(slots=True)
class FeatureType:
    """`types` counts, for each type, the records with at least one value of it."""

    types: dict[str, int] = field(default_factory=dict)
    records: int = 0  # that have the key, with or without values
    max_count: int = 0
    binary: bool = False  # some bytes are not UTF-8
    min_count: int = 0  # among records with values; 0 if that is not known
    depth: int = 0  # levels of lists; with 0 it is a list only if a record has several values

    @property
    def filled_types(self) -> list[str]:
        """An empty list contradicts no type, so its own counts only if there is nothing else."""
        return [name for name, count in self.types.items() if count] or sorted(self.types)[-1:]

    @property
    def label(self) -> str:
        text = "bytes" if self.binary else "text"
        return " | ".join(text if name == "bytes" else name for name in self.filled_types)

    def add(self, column: Column) -> None:
        counts = np.diff(column.bounds)
        name = type_name(column)
        self.types[name] = self.types.get(name, 0) + int(np.count_nonzero(counts))
        self.records += len(counts)
        self.max_count = max(self.max_count, int(counts.max(initial=0)))
        self.depth = max(self.depth, len(column.levels))
        least = counts.min(initial=self.max_count)  # several times quicker than with a mask
        self._note_least(int(least or counts.min(initial=self.max_count, where=counts > 0)))
        self.binary = self.binary or (name == "bytes" and not is_utf8(column))

    def merge(self, other: "FeatureType") -> None:
        for name, count in other.types.items():
            self.types[name] = self.types.get(name, 0) + count
        self.records += other.records
        self.max_count = max(self.max_count, other.max_count)
        self.depth = max(self.depth, other.depth)
        self._note_least(other.min_count)
        self.binary |= other.binary

    def _note_least(self, count: int) -> None:
        self.min_count = min(self.min_count or count, count or self.min_count)


def is_utf8(column: Column) -> bool:
    """Whether each value of a bytes column is UTF-8, without a loop over them."""
    data, bounds = column.values, column.byte_bounds
    if bounds is None or data.max(initial=0) < 0x80:
        return True
    try:
        str(data.data, "utf-8")
    except UnicodeDecodeError:
        return False
    # The whole is valid, so each part is unless it starts in the middle of a character.
    return not (data[bounds[bounds < len(data)]] & 0xC0 == 0x80).any()


@dataclass(slots=True)
class Schema:
    """`overflowed` says that names past the limit were left out."""

    features: dict[str, FeatureType] = field(default_factory=dict)
    overflowed: bool = False

    def with_role(self, role: Role) -> list[str]:
        """The features whose names suggest a role."""
        return [name for name in self.features if role in role_of(name)]

    def caption(self, pictured: str | None) -> str | None:
        """The feature to write under a picture: a label if there is one.

        For `x_test` that is `y_test`, not `y_train`.
        """
        twin = label_twin(pictured or "")
        labels = [name for name in self.features if name.lower() == twin]
        labels += self.with_role(Role.CLASS_NAME) + self.with_role(Role.LABEL)
        labels.sort(key=lambda name: self.features[name].max_count > 1)
        names = labels + self.with_role(Role.CAPTION)
        return next(
            (name for name in names if name != pictured and self.features[name].max_count), None
        )

    def has_room_for(self, name: str) -> bool:
        """A refusal is noted in `overflowed`."""
        room = name in self.features or len(self.features) < MAX_FEATURES
        self.overflowed |= not room
        return room

    def _feature(self, name: str) -> FeatureType | None:
        if name not in self.features:
            if not self.has_room_for(name):
                return None
            self.features[name] = FeatureType()
        return self.features[name]

    def add(self, columns: Columns) -> None:
        for name in columns:
            if feature := self._feature(name):
                for column in columns[name]:
                    feature.add(column)

    def merge(self, other: "Schema") -> None:
        self.overflowed |= other.overflowed
        for name, theirs in other.features.items():
            if feature := self._feature(name):
                feature.merge(theirs)

    def widen(self, other: "Schema") -> None:
        """Like `merge`, for a schema that may count the same records."""
        self.overflowed |= other.overflowed
        for name, theirs in other.features.items():
            if mine := self._feature(name):
                for kind, count in theirs.types.items():
                    mine.types[kind] = max(mine.types.get(kind, 0), count)
                mine.records = max(mine.records, theirs.records)
                mine.max_count = max(mine.max_count, theirs.max_count)
                mine.depth = max(mine.depth, theirs.depth)
                mine.binary |= theirs.binary

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        """The inverse of `dataclasses.asdict`."""
        features = {name: FeatureType(**fields) for name, fields in plain["features"].items()}
        return cls(features, plain["overflowed"])
