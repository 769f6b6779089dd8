"""A dataset's findings at one moment, grouped by kind. It is gathered off the UI thread."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.findings import KIND_TITLES, Finding, kind_title
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.finding_sources import Source, finding_sources
from viewer.dataset.record import key_of, split_key

UNREADABLE = "unreadable"
NO_KEY = -1
_KIND_RANKS = {kind: rank for rank, kind in enumerate([UNREADABLE, *KIND_TITLES])}


@dataclass(frozen=True, slots=True)
class Problem:
    source: Source
    finding: Finding

    @property
    def key(self) -> int | None:
        shard, row = self.source.shard, self.finding.row
        return None if shard is None or row is None else key_of(shard.number, row)

    @property
    def of_whole_feature(self) -> bool:
        shard = self.source.shard
        deep = shard is not None and self.source.deep
        return deep and self.finding.row is None and self.finding.feature is not None

    @property
    def shown_key(self) -> int | None:
        """The record in which to show it: its own, or the first of those that it holds for."""
        shard = self.source.shard
        return key_of(shard.number, 0) if shard and self.of_whole_feature else self.key


@dataclass(slots=True)
class Group:
    """`keys` ascend, with NO_KEY for what is about a whole file. `references` run beside them."""

    severity: str
    kind: str
    keys: Integers
    references: Integers  # a source's number and a place in its log, packed as keys are

    @property
    def name(self) -> tuple[str, str]:
        return self.severity, self.kind

    @property
    def title(self) -> str:
        return "Could not be read" if self.kind == UNREADABLE else kind_title(self.kind)


@dataclass(slots=True)
class Catalogue:
    sources: list[Source] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def count(self, severity: str) -> int:
        """A file that could not be read is no finding."""
        found = (one for one in self.groups if one.severity == severity and one.kind != UNREADABLE)
        return sum(len(group.keys) for group in found)

    def problem(self, group: Group, place: int) -> Problem:
        number, line = split_key(int(group.references[place]))
        return Problem(self.sources[number], self.sources[number].log[line])

    def neighbour(self, key: int, forwards: bool) -> int | None:
        """The nearest key with a finding, after or before a key."""
        near = []
        for group in self.groups:
            place = int(np.searchsorted(group.keys, key + forwards)) - (not forwards)
            if 0 <= place < len(group.keys) and group.keys[place] != NO_KEY:
                near.append(int(group.keys[place]))
        return min(near, default=None) if forwards else max(near, default=None)


def gather(dataset: ShardSet) -> Catalogue:
    sources = [
        Source(shard.path, FindingLog([Finding(UNREADABLE, shard.error)]))
        for shard in dataset.shards
        if shard.error
    ]
    sources += finding_sources(dataset)
    parts: dict[tuple[str, str], list[tuple[Integers, Integers]]] = defaultdict(list)
    for number, source in enumerate(sources):
        check_cancelled()
        for name, keys, references in _sorted_out(source, number):
            parts[name].append((keys, references))
    names = sorted(parts, key=lambda name: (name[0], _KIND_RANKS.get(name[1], len(_KIND_RANKS))))
    return Catalogue(sources, [_group(name, parts.pop(name)) for name in names])


def _sorted_out(
    source: Source, number: int
) -> Iterator[tuple[tuple[str, str], Integers, Integers]]:
    """In place where it can be: each copy of a million findings is 8 MB more."""
    cells = source.log.table()
    names: dict[tuple[str, str], int] = {}
    named = [names.setdefault((one[1], one[0]), len(names)) for one in list(source.log.wordings)]
    owners = np.array(named, np.int16)[cells[:, 3]]
    for name, owner in names.items():
        if len(lines := np.flatnonzero(owners == owner)):
            keys = cells[:, 0][lines]
            keys |= key_of(source.shard.number if source.shard else 0, 0)  # NO_KEY has all bits
            lines |= key_of(number, 0)
            yield name, keys, lines


def _group(name: tuple[str, str], parts: list[tuple[Integers, Integers]]) -> Group:
    keys, references = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        keys, references = keys[order], references[order]
    return Group(*name, keys, references)
