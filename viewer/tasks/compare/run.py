"""Compares two datasets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viewer.core.errors import ReadError, UsageError
from viewer.core.formatting import counted
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.tasks.compare.arrays import ArrayChange, array_change, array_pairs
from viewer.tasks.compare.features import FeatureChange, feature_changes, of_unchanged_type
from viewer.tasks.compare.matching import changed_features, fingerprints, paired
from viewer.tasks.profile.run import profile
from viewer.workers.events import Event, Progress, Report, ignore

_STAGES = 7


@dataclass(slots=True)
class Difference:
    """Records go by their numbers: `changed` has rows of (a, b), and `unread` those of A and B."""

    same: int
    removed: Integers
    added: Integers
    changed: NumpyArray
    unread: tuple[Integers, Integers]
    reordered: bool
    feature_names: list[str] = field(default_factory=list)
    feature_places: NumpyArray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    features: list[FeatureChange] = field(default_factory=list)
    arrays: list[ArrayChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        """The order of records does not count. What could not be read is not known to be equal."""
        unequal = (self.removed, self.added, self.changed, *self.unread)
        return any(map(len, unequal)) or any(one.a != one.b for one in self.arrays)

    @property
    def summary(self) -> str:
        if not self.differs:
            order = ", in another order" * self.reordered
            return f"Both hold the same {counted(self.same, 'record')}{order}."
        counts = {"removed": self.removed, "added": self.added, "changed": self.changed}
        parts = [f"{len(some):,} {what}" for what, some in counts.items()]
        return f"{counted(self.same, 'record')} the same, {', '.join(parts)}."

    def features_of(self, pair: int) -> list[str]:
        """Those that differ in a row of `changed`."""
        start, stop = self.feature_places[:, 0].searchsorted([pair, pair + 1])
        return sorted(self.feature_names[n] for n in self.feature_places[start:stop, 1].tolist())

    def plain(self) -> dict[str, Any]:
        """The fields of `diff --json`."""
        return {
            "same": self.same,
            "removed": self.removed.tolist(),
            "added": self.added.tolist(),
            "changed": [
                {"a": a, "b": b, "features": self.features_of(pair)}
                for pair, (a, b) in enumerate(self.changed.tolist())
            ],
            "unread": {"a": self.unread[0].tolist(), "b": self.unread[1].tolist()},
            "reordered": self.reordered,
            "features": [
                {"name": one.name, "change": one.change, "a": one.a, "b": one.b}
                for one in self.features
            ],
            "arrays": list(map(_plain_array, self.arrays)),
        }


def _plain_array(change: ArrayChange) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        return value.item() if value.dtype.kind in "biuf" and value.itemsize <= 8 else str(value)

    fields = {name: getattr(change, name) for name in ("name", "a", "b", "compared", "differing")}
    largest = [
        {"index": list(e.index), "a": plain(e.a), "b": plain(e.b), "difference": e.difference}
        for e in change.largest
    ]
    return fields | {"mean": change.mean, "largest": largest}


def _stage(report: Report, number: int) -> Report:
    def scaled(event: Event) -> None:
        if isinstance(event, Progress):
            report(Progress((number + event.fraction) / _STAGES))

    return scaled


def _require_read(dataset: ShardSet) -> None:
    """Or a file that was not read would pass for one whose records are gone."""
    for error in dataset.errors:
        raise ReadError(error)
    for path, _, finding in dataset.findings() if not dataset.rows else ():
        if finding.kind != "empty":
            raise UsageError(f"{path}: {finding.message}")


def _others(count: int, *taken: Integers) -> Integers:
    free = np.ones(count, bool)
    for places in taken:
        free[places] = False
    return np.flatnonzero(free)


def compare(
    a: ShardSet, b: ShardSet, key: str | None = None, report: Report = ignore
) -> Difference:
    """Records pair by their content, and the rest by `key`."""
    if not key and (listed := a.shards[0].open().listed) and b.shards[0].open().listed:
        key = listed.key
    first, second = fingerprints(a, key, _stage(report, 0)), fingerprints(b, key, _stage(report, 1))
    for dataset in (a, b):
        _require_read(dataset)
    unread = np.flatnonzero(first.content == b""), np.flatnonzero(second.content == b"")
    left, right = paired(first.content, second.content)
    removed = _others(len(first.keys), left, unread[0])
    added = _others(len(second.keys), right, unread[1])
    changed, notes = np.empty((0, 2), np.int64), []
    if key:
        old, new = paired(first.names[removed], second.names[added])
        changed = np.column_stack([removed[old], added[new]])
        removed, added = np.delete(removed, old), np.delete(added, new)
    for side, prints, lost in zip("AB", (first, second), unread, strict=True):
        if len(lost):
            notes.append(
                f"{counted(len(lost), 'record')} of {side} could not be read and compared, so an "
                f"intact twin counts as {'added' if side == 'A' else 'removed'}."
            )
        names = np.sort(prints.names[prints.names != b""])
        if repeats := int((names[1:] == names[:-1]).sum()):
            notes.append(
                f"{key} repeats in {counted(repeats, 'record')} of {side}; they pair in order."
            )
        if key and (keyless := len(prints.names) - len(names) - len(lost)):
            notes.append(f"{key} is missing from {counted(keyless, 'record')} of {side}.")
    reordered = bool((np.diff(right) < 0).any())
    found = Difference(len(left), removed, added, changed, unread, reordered, notes=notes)
    if len(changed):
        found.feature_names, places = changed_features(
            [
                (a, first.keys[changed[:, 0]], _stage(report, 2)),
                (b, second.keys[changed[:, 1]], _stage(report, 3)),
            ]
        )
        found.feature_places = np.asfortranarray(places)  # its first column is searched
    if found.differs:
        whole, other = profile(a, report=_stage(report, 4)), profile(b, report=_stage(report, 5))
        alike = profile(b, report=_stage(report, 6), like=of_unchanged_type(whole, other))
        found.features = feature_changes(whole, other, alike)
    if found.differs or not found.same:
        changes = (array_change(name, *pair) for name, pair in array_pairs(a, b).items())
        found.arrays = list(filter(None, changes))
    return found


def open_other(like: ShardSet, paths: Sequence[str]) -> ShardSet:
    """Read in the same way, but without the tables that were joined to the first."""
    return ShardSet(paths, replace(like.options, joins=()))


def compare_with(
    dataset: ShardSet, paths: Sequence[str], key: str | None, report: Report = ignore
) -> Difference:
    return compare(open_other(dataset, dataset.paths), open_other(dataset, paths), key, report)
