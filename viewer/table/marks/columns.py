"""The columns `_tags`, `_note` and `_edited`."""

from collections.abc import Callable, Sequence

import numpy as np

from viewer.core.values import Column, Integers
from viewer.dataset.columns import Columns, bounds_of, column_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.marks.mark import RecordMark, mark_numbered
from viewer.table.marks.marked import Marked
from viewer.table.marks.store import read_marks
from viewer.table.provider import Provider

_TEXTS: dict[str, Callable[[RecordMark], Sequence[str]]] = {
    "_tags": lambda mark: mark.tags,
    "_note": lambda mark: [mark.note] if mark.note else [],
    "_edited": lambda mark: [feature for feature, _ in mark.edits],
}


class MarkColumns(Provider):
    """A query sees the marks as they were when it first needed them."""

    def __init__(self, dataset: ShardSet, names: frozenset[str]) -> None:
        self._dataset, self.names = dataset, names
        self._marked: Marked | None = None

    def schema(self) -> Schema:
        types = {name: FeatureType({"bytes": 0}, depth=int(name != "_note")) for name in self.names}
        return Schema(types)

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        self._marked = self._marked or read_marks(self._dataset)
        numbers, kinds = np.unique(self._marked.numbers_at(chunk.keys), return_inverse=True)
        marks = list(map(mark_numbered, numbers.tolist()))
        return {name: [_column(name, marks, kinds)] for name in self.names}

    def notes(self) -> list[str]:
        return self._marked.notes if self._marked else []


def _column(name: str, marks: list[RecordMark], kinds: Integers) -> Column:
    texts = [[text.encode(errors="replace") for text in _TEXTS[name](mark)] for mark in marks]
    counts = np.array([len(one) for one in texts], np.int64)[kinds]
    rows = np.flatnonzero(counts) if name == "_note" else np.arange(len(kinds))
    items = [text for kind in kinds[counts > 0].tolist() for text in texts[kind]]
    return column_of(rows, bounds_of(counts[rows]), items)


def providers(dataset: ShardSet, names: frozenset[str]) -> list[Provider]:
    return [MarkColumns(dataset, names)]
