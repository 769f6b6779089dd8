"""A line of an audit's summary, and the lines for findings and duplicates."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.tasks.audit.duplicates import Duplicates
from viewer.tasks.check.catalogue import NO_KEY, gather
from viewer.tasks.query.conditions import text_literal

PROBLEMS, LEAKS, DUPLICATES = "problems", "leaks", "duplicates"
LEVELS = ERROR, WARNING, FINE = "error", "warning", "ok"
NAMED = 10  # records, in a line


@dataclass(slots=True)
class Line:
    """`where` and `order` are SQL that shows its records, and `records` the worst of them."""

    kind: str
    level: str
    text: str
    count: int = 0
    records: list[int] = field(default_factory=list)
    where: str | None = None
    order: str | None = None
    parts: list["Line"] = field(default_factory=list)
    picture: str | None = None  # the feature that shows what it is about

    def plain(self) -> dict[str, Any]:
        names = ("kind", "level", "text", "count", "records", "where", "order")
        return {name: getattr(self, name) for name in names} | {
            "parts": [part.plain() for part in self.parts]
        }


def numbers_of(dataset: ShardSet, keys: Integers) -> list[int]:
    """Of the first few."""
    return [n for key in keys[:NAMED].tolist() if (n := dataset.number_of(key)) is not None]


def problem_lines(dataset: ShardSet) -> Iterator[Line]:
    """One for each kind, as `_problems` tells them apart, and one for each that has no record."""
    catalogue, by_kind = gather(dataset), defaultdict(list)
    for group in catalogue.groups:
        if len(keys := group.keys[group.keys != NO_KEY]):
            by_kind[group.kind].append((group, keys))
        if others := len(group.keys) - len(keys):
            first = catalogue.problem(group, 0).finding.message
            more = f" And {others - 1:,} more." if others > 1 else ""
            yield Line(PROBLEMS, group.severity, f"{group.title}: {first}{more}", others)
    for kind, found in by_kind.items():
        keys = np.concatenate([keys for _, keys in found])  # errors come first
        keys, (group, _) = keys[np.sort(np.unique(keys, return_index=True)[1])], found[0]
        text = f"{group.title}: {counted(len(keys), 'record')}"
        where = f"list_contains(_problems, {text_literal(kind)})"
        yield Line(PROBLEMS, group.severity, text, len(keys), numbers_of(dataset, keys), where)
    if not catalogue.groups:
        yield Line(PROBLEMS, FINE, "The deep check found no problems")


def duplicate_lines(found: Duplicates) -> Iterator[Line]:
    """Their records are in the groups, and no condition names them."""
    order, bounds = found.worst_first(), found.groups.bounds
    across, several = found.leaks[order], len(found.split_names) > 1
    for kind, groups, level, place in (
        (LEAKS, order[across], ERROR, " across splits"),
        (DUPLICATES, order[~across], WARNING, " within a split" * several),
    ):
        if len(groups):
            count = int(np.diff(bounds)[groups].sum())
            members = (found.numbers[bounds[one] : bounds[one + 1]] for one in groups[:NAMED])
            text = f"Duplicates{place}: {count:,} records in {counted(len(groups), 'group')}"
            yield Line(kind, level, text, count, np.concatenate([*members])[:NAMED].tolist())
        elif several or kind == DUPLICATES:
            yield Line(kind, FINE, f"No duplicates{place}")
