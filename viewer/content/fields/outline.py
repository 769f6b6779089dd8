"""A document as a tree, and a list of objects in it as a table."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np

from viewer.content.fields.documents import key_text, parsed
from viewer.content.fields.record_fields import WithFields
from viewer.content.fields.selection import Every, holders_of
from viewer.content.fields.shred import shred
from viewer.content.images.headers import image_format
from viewer.content.model import JSON, MESSAGE
from viewer.content.record_content import Reading
from viewer.content.summaries import one_line, short_text
from viewer.core.formatting import byte_size, counted, printable
from viewer.core.values import Column, NumpyArray, Steps, Value
from viewer.dataset.record import StoredRecord

Place = tuple[Any, ...]  # keys and positions, from the root
_MOST_COLUMNS, _LISTED, _CHARACTERS = 100, 6, 120


@runtime_checkable
class Outlined(Protocol):
    """A payload that can give a message as dicts and lists."""

    def document(self, payload: bytes) -> Any: ...


def outlined_feature(reading: Reading, name: str) -> str | None:
    """The document that a feature is, or is a field of; "" for the record itself."""
    features = reading.features
    if not isinstance(features, WithFields):
        return None
    stored = features.stored
    for holder in [name] if name in stored else holders_of(name):
        if holder in stored and reading.content(holder).kind in (JSON, MESSAGE):
            return holder
    described = isinstance(stored, StoredRecord) and isinstance(stored.decoder, Outlined)
    return "" if described and isinstance(stored, StoredRecord) and not stored.error else None


def document_of(reading: Reading, holder: str) -> Any:
    """Of an `outlined_feature`. Raises DecodeError."""
    features = reading.features
    assert isinstance(features, WithFields)
    if not holder:
        record = features.stored
        assert isinstance(record, StoredRecord) and isinstance(record.decoder, Outlined)
        return record.decoder.document(record.payload or b"")
    content, decoder = reading.content(holder), features.decoders.get(holder)
    read = decoder.document if isinstance(decoder, Outlined) else parsed
    documents = list(map(read, content.strings))
    if content.fields and documents[:1] in ([], [None]):
        return {name: _plain(value) for name, value in content.fields().items()}
    return documents[0] if len(documents) == 1 else documents


def _plain(value: Value) -> Any:
    if isinstance(value, Steps):
        return list(map(_plain, value))
    if not isinstance(value, list | np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    items = value if isinstance(value, list) else value.tolist()
    return items[0] if isinstance(items, list) and len(items) == 1 else items


def is_table(node: Any) -> bool:
    return type(node) is list and bool(node) and type(node[0]) is dict


def node_at(document: Any, place: Place) -> tuple[Any, Place]:
    """As far as this document goes that way."""
    for depth, step in enumerate(place):
        try:
            if type(document) not in (dict, list):
                raise TypeError
            document = document[step]
        except (LookupError, TypeError):
            return document, place[:depth]
    return document, place


def place_of(document: Any, path: str) -> Place:
    """Of a field, in the first object of each list that has it."""
    place: list[Any] = []
    for name in path.split("/"):
        if is_table(document):
            having = (at for at, one in enumerate(document) if type(one) is dict and name in one)
            place.append(next(having, 0))
            document = document[place[-1]]
        if type(document) is not dict or name not in document:
            break
        place.append(name)
        document = document[name]
    return tuple(place)


def place_text(place: Place) -> str:
    steps = (f"[{one}]" if type(one) is int else f"/{key_text(one)}" for one in place)
    return printable("".join(steps).lstrip("/"))


def node_text(node: Any, brief: bool = False) -> str:
    """One line, however much it holds."""
    if type(node) is dict:
        pairs = () if brief else islice(node.items(), _LISTED)
        shown = (f"{printable(key_text(key))}: {node_text(one, True)}" for key, one in pairs)
        return ", ".join(shown)[:_CHARACTERS] or counted(len(node), "field")
    if type(node) is list:
        if brief or is_table(node):
            return counted(len(node), "item")
        return _listed([node_text(one, True) for one in node[:_LISTED]], len(node))
    if isinstance(node, bytes):
        with suppress(UnicodeDecodeError):
            if len(node) < _CHARACTERS and node.decode().isprintable():
                return node.decode()
        return f"{image_format(node) or 'bytes'}, {byte_size(len(node))}"
    if node is None or isinstance(node, bool):
        return "null" if node is None else str(node).lower()
    return printable(str(node)[: 4 * _CHARACTERS])


def _listed(texts: list[str], count: int) -> str:
    return f"[{', '.join(texts)}{f', …] ({count:,})' if count > len(texts) else ']'}"


@dataclass(slots=True)
class ObjectTable:
    """A row for each object of a list, and a column for each field."""

    rows: int
    columns: dict[str, list[Column]]

    @classmethod
    def of(cls, objects: list[Any]) -> "ObjectTable":
        columns: dict[str, list[Column]] = {}
        for path, column in shred("", np.arange(len(objects)), objects, Every()):
            if path[1:] in columns or len(columns) < _MOST_COLUMNS:
                columns.setdefault(path[1:], []).append(column)
        return cls(len(objects), columns)

    @property
    def numeric(self) -> list[str]:
        return [name for name, parts in self.columns.items() if self._numbers(parts)]

    def _numbers(self, parts: list[Column]) -> Column | None:
        return next((one for one in parts if one.byte_bounds is None), None)

    def text(self, row: int, name: str) -> str:
        for column in self.columns[name]:
            at = int(column.rows.searchsorted(row))
            if at < len(column.rows) and column.rows[at] == row:
                start, stop = column.bounds[at : at + 2].tolist()
                texts = [_item_text(column, one) for one in range(start, stop)[:_LISTED]]
                return _listed(texts, stop - start) if column.levels else texts[0]
        return ""

    def points(self, x: str | None, y: str) -> tuple[NumpyArray, NumpyArray, NumpyArray] | None:
        """x, y and the row of each. Without `x`, against the row or the position in its list.

        None if the two columns have not equally many values in each row.
        """
        columns = [self._numbers(self.columns[name]) for name in (y, x) if name is not None]
        counts = np.zeros((len(columns), self.rows), np.int64)
        for line, column in zip(counts, columns, strict=True):
            assert column
            line[column.rows] = np.diff(column.bounds)
        shared, values = np.asarray(counts.all(axis=0)), []
        if (counts[:, shared] != counts[0, shared]).any():
            return None
        for column in filter(None, columns):
            numbers = column.values.astype(np.float64)
            numbers = numbers if column.valid is None else np.where(column.valid, numbers, np.nan)
            values.append(numbers[np.repeat(shared[column.rows], np.diff(column.bounds))])
        rows = np.repeat(np.flatnonzero(shared), counts[0, shared])
        positions = np.arange(len(rows)) - rows.searchsorted(rows)
        along = positions if columns[0] and columns[0].levels else rows
        return (along.astype(np.float64) if x is None else values[1]), values[0], rows


def _item_text(column: Column, at: int) -> str:
    if column.valid is not None and not column.valid[at]:
        return "null"
    if column.byte_bounds is None:
        item = column.values[at]
        return node_text(bool(item)) if item.dtype.kind == "b" else short_text(item, 7)
    data = column.values[column.byte_bounds[at] : column.byte_bounds[at + 1]]
    kind = image_format(data[:32].tobytes())
    return f"{kind}, {byte_size(len(data))}" if kind else one_line(data[:1000].tobytes())
