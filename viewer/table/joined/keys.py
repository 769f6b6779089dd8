"""Finds a table's row for each record, comparing keys in the type of the records' feature."""

from decimal import Decimal, InvalidOperation
from itertools import repeat
from typing import Any

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Column, Integers
from viewer.dataset.columns import items_of, type_name


def _items(column: Column) -> list[Any]:
    return column.values.tolist() if column.byte_bounds is None else items_of(column)


def _converted(item: Any, kind: str) -> Any:
    """None if no value of that type equals it."""
    if kind == "bytes":
        whole = isinstance(item, float) and item.is_integer()
        return item if isinstance(item, bytes) else str(int(item) if whole else item).encode()
    try:
        if not kind.startswith(("int", "uint", "bool")):
            with np.errstate(all="ignore"):
                return (
                    np.dtype(kind).type(item.decode() if isinstance(item, bytes) else item).item()
                )
        number = Decimal(item.decode() if isinstance(item, bytes) else item)
        return int(number) if abs(number) < 1 << 64 and number == int(number) else None
    except (InvalidOperation, ArithmeticError, ValueError, TypeError):
        return None


class KeyIndex:
    def __init__(self, table: str, name: str, column: Column) -> None:
        if (np.diff(column.bounds) != 1).any():
            raise UsageError(f"its key {name!r} holds lists, and not one value a row.")
        self._table, self._name, self._column = table, name, column
        self._by_type: dict[str, dict[Any, int]] = {}

    def rows_for(self, parts: list[Column], count: int) -> Integers:
        """For each of so many records, whose keys are in `parts`, its row or -1."""
        rows = np.full(count, -1, np.int64)
        for part in parts:
            counts = np.diff(part.bounds)
            if (counts > 1).any():
                raise UsageError(
                    f"{self._table} cannot be joined on {self._name!r}: a record has several "
                    "values for it."
                )
            found = map(self._index(type_name(part)).get, _items(part), repeat(-1))
            found_rows = np.fromiter(found, np.int64)
            if part.valid is not None:
                found_rows[~part.valid] = -1
            rows[part.rows[counts > 0]] = found_rows
        return rows

    def example(self, parts: list[Column]) -> str:
        """A key of each side, which shows how they are spelled."""
        sides = (next(iter(_items(one)), b"") for one in (self._column, parts[0]))
        ours, theirs = (
            one.decode(errors="replace") if isinstance(one, bytes) else one for one in sides
        )
        return f"Its keys look like {ours!r:.60}, and the records' like {theirs!r:.60}."

    def _index(self, kind: str) -> dict[Any, int]:
        if kind not in self._by_type:
            index: dict[Any, int] = {}
            items, same = _items(self._column), kind == type_name(self._column)
            for row, item in zip(self._column.rows.tolist(), items, strict=True):
                key = item if same else _converted(item, kind)
                if key is not None and index.setdefault(key, row) != row:
                    shown = item.decode(errors="replace") if isinstance(item, bytes) else item
                    raise UsageError(
                        f"{self._table} has {self._name} {shown!r} more than once, so it is "
                        "unclear which row goes with that record. Keep one row for each key."
                    )
            self._by_type[kind] = index
        return self._by_type[kind]
