"""How many records each class has in each split, and the classes that a split lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from viewer.content.interpreter import Interpreter
from viewer.core.formatting import counted
from viewer.core.limits import ROW_BITS
from viewer.core.values import Column
from viewer.dataset.columns import items_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.roles import split_in
from viewer.dataset.schema import Schema
from viewer.table.chunks import Chunk
from viewer.table.sql_columns import SqlColumn, sql_columns
from viewer.tasks.audit.lines import FINE, WARNING, Line
from viewer.tasks.query.conditions import has_item, text_literal

CLASSES, LACKING = "classes", "lacking"
_MOST_CLASSES = 30_000
_NAMED, _FILTERED = 5, 200


class Balance:
    """Takes the chunks of a pass that has the label. A record counts once for each class.

    Several `labels` are the arrays of one split each, such as `y_train` and `y_test`.
    """

    def __init__(self, dataset: ShardSet, labels: Sequence[str]) -> None:
        self._dataset, self._labels, self._schema = dataset, labels, Schema()
        self._label = labels[0]
        self._own = {split_in(one) or one: one for one in labels} if len(labels) > 1 else {}
        self._interpreter = Interpreter(dataset)
        self._counts: dict[str, Counter[Any]] = defaultdict(Counter)
        self._labelled = 0  # a shard that has classes, and so their names

    @property
    def _too_many(self) -> bool:
        return any(len(counts) > _MOST_CLASSES for counts in self._counts.values())

    def add(self, chunk: Chunk) -> None:
        shards = chunk.keys >> ROW_BITS
        for shard in np.unique(shards).tolist():
            labels = self._own or {self._dataset.shards[shard].spec.split: self._label}
            for split, label in labels.items():
                counts = self._counts[split]
                for column in () if self._too_many else chunk.features.get(label, ()):
                    rows = np.repeat(column.rows, np.diff(column.bounds))
                    inside = (shards[rows] == shard).tolist()
                    held = zip(rows.tolist(), _items(column), inside, strict=True)
                    counts.update(item for _, item, here in set(held) if here and item == item)
                    self._labelled = shard if counts else self._labelled
        self._schema.add({n: parts for n, parts in chunk.features.items() if n in self._labels})

    def obstacle(self) -> str | None:
        """Why the classes were not counted."""
        if self._too_many:
            return f"{self._label} has over {_MOST_CLASSES:,} values, so they were not counted."
        if any(column.mixed for column in sql_columns(self._schema)):
            return f"{self._label} is of mixed types, so its classes were not counted."
        return None

    def lines(self) -> Iterator[Line]:
        everywhere = sum(self._counts.values(), Counter[Any]())
        if not everywhere or self.obstacle():
            return
        columns = {column.name: column for column in sql_columns(self._schema)}
        for split, counts in self._counts.items():
            label = self._own.get(split, self._label)
            within = self._within(split)
            if not counts:
                where = None if self._own else within
                yield Line(LACKING, WARNING, f"{split} has no {label}", where=where)
                continue
            column = columns[label]
            within = f"{column.sql} IS NOT NULL" if self._own else within
            parts = [
                Line(CLASSES, FINE, self._name(item), count, where=self._having(column, item))
                for item, count in sorted(counts.items(), key=lambda pair: (pair[1], pair[0]))
            ]
            for part in () if self._own else parts:
                part.where = f"{within} AND {part.where}"
            least, most = parts[0], parts[-1]
            spread = f"{counted(least.count, 'record')} each"
            if least.count != most.count:
                spread = f"from {counted(least.count, 'record')} of “{least.text}” "
                spread += f"to {most.count:,} of “{most.text}”"
            text = f"{split}: {_classes(len(parts))} of {label}, {spread}"
            yield Line(CLASSES, FINE, text, len(parts), where=within, parts=parts)
            if lacking := [item for item, _ in everywhere.most_common() if item not in counts]:
                elsewhere = {item: everywhere[item] for item in lacking}
                yield self._lacking(split, list(columns.values()), elsewhere)

    def _within(self, split: str) -> str:
        """Files whose names share little are counted by their folder."""
        for shard in self._dataset.shards:
            if shard.mixes_splits and shard.spec.split == split:
                return f"starts_with(_file, {text_literal(shard.path)})"
        return f"_split = {text_literal(split)}"

    def _lacking(self, split: str, columns: list[SqlColumn], elsewhere: dict[Any, int]) -> Line:
        """It leads to their records in the other splits."""
        parts = []
        for item, count in elsewhere.items():
            having = " OR ".join(self._having(column, item) for column in columns)
            parts.append(Line(LACKING, WARNING, self._name(item), count, where=having))
        names = ", ".join(part.text for part in parts[:_NAMED]) + ", …" * (len(parts) > _NAMED)
        where = " OR ".join(part.where or "" for part in parts[:_FILTERED])
        text = f"{split} lacks {_classes(len(parts))}: {names}"
        return Line(LACKING, WARNING, text, len(parts), where=where, parts=parts)

    def _having(self, column: SqlColumn, item: Any) -> str:
        text = isinstance(item, bytes) and column.types == ("text",)
        return has_item(column, item.decode() if text else item)

    def _name(self, item: Any) -> str:
        if isinstance(item, bytes):
            return item.decode(errors="backslashreplace")
        named = self._interpreter.class_name(
            self._dataset.shards[self._labelled], self._label, item
        )
        return named or str(item).removesuffix(".0")


def _items(column: Column) -> list[Any]:
    return list(column.values.tolist()) if column.byte_bounds is None else items_of(column)


def _classes(count: int) -> str:
    return f"{count:,} classes" if count != 1 else counted(count, "class")
