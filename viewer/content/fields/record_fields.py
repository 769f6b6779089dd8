"""One record's features, with the fields inside them reached by name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from viewer.content.fields.documents import spelled_out
from viewer.content.fields.inner import Decoders, inner_columns
from viewer.content.fields.selection import Every, Named, holders_of
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.nesting import flat_items, nested, row_value
from viewer.core.values import Column, Steps, Value
from viewer.dataset.columns import column_of, flatten


def holder_column(features: Mapping[str, Value], name: str) -> list[Column]:
    """A feature's bytes as a column of one row; none if it holds anything else."""
    with suppress(DecodeError, UnsupportedError):
        value = features[name]
        if isinstance(value, list | Steps) or (value.dtype.kind in "SU" and value.ndim < 2):
            items = flatten(value)
            if isinstance(items, list):
                return [column_of(np.zeros(1, np.int64), np.array([0, len(items)]), items)]
    return []


def field_columns(features: Mapping[str, Value], name: str, decoders: Decoders) -> list[Column]:
    """One row, in a column for each type."""
    for holder in holders_of(name):
        if holder in features:
            found = inner_columns(holder, holder_column(features, holder), Named([name]), decoders)
            if name in found:
                return found[name]
    return []


def plain_row(parts: list[Column], plain: Callable[[Any], Any]) -> Any:
    """As nested lists, with None for a null. `plain` makes a list of a column's flat values."""
    items: list[object] = [None] * int(parts[0].bounds[-1])
    for part in parts:
        for place, item in enumerate(plain(flat_items(part))):
            if part.valid is None or part.valid[place]:
                items[place] = item
    return nested(parts[0], items)


def _readable(items: Any) -> Any:
    if isinstance(items, list):
        return [one.decode(errors="backslashreplace") for one in items]
    return items.tolist()


def _value(name: str, parts: list[Column]) -> Value:
    return [spelled_out(plain_row(parts, _readable))] if parts[1:] else row_value(name, parts[0])


class WithFields(Mapping[str, Value]):
    """It lists only the `stored` features. Asking for any other name may parse one of them."""

    def __init__(self, stored: Mapping[str, Value], decoders: Decoders) -> None:
        self.stored, self.decoders = stored, decoders
        self._fields: dict[str, Value | None] = {}

    def _field(self, name: str) -> Value | None:
        if name not in self._fields:
            parts = field_columns(self.stored, name, self.decoders)
            self._fields[name] = _value(name, parts) if parts else None
        return self._fields[name]

    def fields_of(self, holder: str) -> dict[str, Value]:
        """Every field inside a feature, by its whole name."""
        found = inner_columns(holder, holder_column(self, holder), Every(), self.decoders)
        return {name: _value(name, parts) for name, parts in found.items()}

    def __getitem__(self, name: str) -> Value:
        value = self.stored[name] if name in self.stored else self._field(name)
        if value is None:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self.stored or (isinstance(name, str) and self._field(name) is not None)

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)
