"""Findings as a flat list with headings. A tree would lay out a million children at once."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from viewer.core.formatting import printable
from viewer.dataset.dataset import ShardSet
from viewer.storage.paths import name_of
from viewer.tasks.check.catalogue import Catalogue, Group, Problem
from viewer.ui.widgets.labels import tooltip

Index = QModelIndex | QPersistentModelIndex
Mark = tuple[
    tuple[str, str], int | None, int
]  # a group, a key or its heading, a place among equals
LISTED = 2_000_000  # of one kind: a view spends memory on every row
_OPEN_UNASKED = 50  # a longer group would push the next heading out of reach
_ROOT = QModelIndex()


class ProblemModel(QAbstractListModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.catalogue = Catalogue()
        self.dataset: ShardSet | None = None
        self.opened: dict[tuple[str, str], bool] = {}
        self._headings = [0]  # the row of each, then the number of rows

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._headings[-1]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return "  ".join(self.texts(index.row()))
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip("\n".join(self.texts(index.row())))
        return None

    def show(self, catalogue: Catalogue) -> None:
        self.beginResetModel()
        self.catalogue = catalogue
        sizes = (1 + min(len(one.keys), LISTED) * self.is_open(one) for one in catalogue.groups)
        self._headings = list(accumulate(sizes, initial=0))
        self.endResetModel()

    def is_open(self, group: Group) -> bool:
        usual = len(group.keys) <= _OPEN_UNASKED or group is self.catalogue.groups[-1]
        return self.opened.get(group.name, usual)

    def at(self, row: int) -> tuple[Group, Problem | None]:
        """A heading has no problem."""
        number = bisect_right(self._headings, row) - 1
        group, place = self.catalogue.groups[number], row - self._headings[number] - 1
        return group, self.catalogue.problem(group, place) if place >= 0 else None

    def texts(self, row: int) -> tuple[str, str]:
        """What stands out, and what follows it."""
        group, problem = self.at(row)
        if problem is not None:
            return self.place_of(problem, brief=True), printable(problem.finding.message)
        count = len(group.keys)
        return group.title, f"{count:,}" + f", the first {LISTED:,} listed" * (count > LISTED)

    def place_of(self, problem: Problem, brief: bool = False) -> str:
        finding, key, dataset = problem.finding, problem.key, self.dataset
        number = dataset.number_of(key) if dataset and key is not None else None
        name = printable(name_of(problem.source.path))
        if problem.of_whole_feature:
            parts = [printable(str(finding.feature))]
        elif number is None:
            parts = [name if key is None else f"{name}, row {finding.row:,}"]
        else:
            parts = [f"Record {number:,}"]
            if dataset and len(dataset.shards) > 1 and not brief:
                parts.append(f"in {name}")
        if finding.item is not None:
            parts.append(f"(item {finding.item:,})")
        if finding.offset is not None and (not brief or key is not None):
            parts.append(f"at byte {finding.offset:,}")
        return " ".join(parts)

    def mark(self, row: int) -> Mark | None:
        """Names a row in a way that outlasts new findings."""
        if not 0 <= row < self.rowCount():
            return None
        number = bisect_right(self._headings, row) - 1
        group, place = self.catalogue.groups[number], row - self._headings[number] - 1
        if place < 0:
            return group.name, None, 0
        key = int(group.keys[place])
        return group.name, key, place - int(np.searchsorted(group.keys, key))

    def row_of(self, mark: Mark | None) -> int | None:
        """That of the heading if the group is closed."""
        for group, heading in zip(self.catalogue.groups, self._headings, strict=False):
            if mark and group.name == mark[0]:
                if mark[1] is None or not self.is_open(group):
                    return heading
                place = int(np.searchsorted(group.keys, mark[1])) + mark[2]
                return heading + 1 + min(place, len(group.keys) - 1, LISTED - 1)
        return None

    def mark_of_key(self, key: int) -> Mark | None:
        """That of a record's first finding."""
        for group in self.catalogue.groups:
            place = int(np.searchsorted(group.keys, key))
            if place < min(len(group.keys), LISTED) and group.keys[place] == key:
                return group.name, key, 0
        return None
