"""The figures of the records seen so far. Those of consecutive records can be merged."""

from dataclasses import dataclass, field

from viewer.dataset.columns import as_doubles, without_nulls
from viewer.dataset.schema import Schema
from viewer.table.chunks import Chunk
from viewer.tasks.profile.feature import RunningFeature

_TALLIED = 1 << 21  # distinct values, over all features
_TALLIED_EACH = 1 << 16


@dataclass(slots=True)
class RunningProfile:
    schema: Schema = field(default_factory=Schema)
    features: dict[str, RunningFeature] = field(default_factory=dict)
    records: int = 0
    damaged: int = 0
    undecoded: int = 0

    @property
    def _room(self) -> int:
        return min(_TALLIED // max(len(self.schema.features), 1), _TALLIED_EACH)

    def add(self, chunk: Chunk, fields: Schema) -> None:
        self.records += len(chunk)
        self.damaged += len(chunk.damaged)
        self.undecoded += len(chunk.undecoded)
        for name in fields.features.keys() & chunk.features.keys():
            if "float64" in fields.features[name].types:
                chunk.features[name] = as_doubles(chunk.features[name])
        self.schema.add(chunk.features)
        features, room = self.features, self._room
        for name in chunk.features.keys() & self.schema.features.keys():
            feature = features.get(name) or features.setdefault(name, RunningFeature())
            for column in chunk.features[name]:
                feature.add(without_nulls(column), room)

    def merge(self, later: "RunningProfile") -> None:
        """`later` is used up."""
        self.records += later.records
        self.damaged += later.damaged
        self.undecoded += later.undecoded
        self.merge_features(later)

    def merge_features(self, other: "RunningProfile") -> None:
        self.schema.merge(other.schema)
        for name in other.features.keys() & self.schema.features.keys():
            if name in self.features:
                self.features[name].merge(other.features[name], self._room)
            else:
                self.features[name] = other.features[name]
