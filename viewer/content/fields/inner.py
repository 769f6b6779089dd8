"""The columns inside a column of bytes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from viewer.content.detect import nested
from viewer.content.fields.documents import may_be_documents, parsed
from viewer.content.fields.selection import Named
from viewer.content.fields.shred import shred
from viewer.core.batch import Batch
from viewer.core.nesting import nested as nested_lists
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Payload
from viewer.core.values import Column, Integers
from viewer.dataset.columns import bounds_of, merge_columns, slice_rows, take_rows, type_name
from viewer.dataset.tables.record_block import RecordBlock

Decoders = Mapping[str, Payload]
"""The payload that the user chose for a feature's bytes, by the feature's name."""

_EXAMPLE_STARTS = (0x0A, 0x12)  # the tags of its features and of its feature lists
_SAMPLES = 5


def inner_columns(
    name: str, parts: Sequence[Column], wanted: Named, decoders: Decoders, depth: int = 0
) -> dict[str, list[Column]]:
    """By their whole names. A value that holds no fields, or does not parse, gives none."""
    found: dict[str, list[Column]] = defaultdict(list)
    for holder in parts:
        if holder.byte_bounds is not None and len(holder.values):
            for path, column in _fields(name, holder, wanted, decoders.get(name)):
                _add(found[path], column)
    for path in [one for one in found if wanted.opens(one, depth + 1)]:
        for inner, columns in inner_columns(path, found[path], wanted, decoders, depth + 1).items():
            found.setdefault(inner, columns)
    return {path: columns for path, columns in found.items() if wanted.gives(path)}


def _add(columns: list[Column], column: Column) -> None:
    """The key "a/b" has the path of "b" in "a". Where a record has both, the first counts."""
    for place, other in enumerate(columns):
        if type_name(other) == type_name(column):
            new = np.setdiff1d(column.rows, other.rows)
            columns[place] = merge_columns([other, replace(take_rows(column, new), rows=new)])
            return
    columns.append(column)


def _fields(
    name: str, holder: Column, wanted: Named, decoder: Payload | None
) -> Iterator[tuple[str, Column]]:
    assert holder.byte_bounds is not None
    filled = np.flatnonzero(np.diff(holder.byte_bounds))
    firsts = holder.values[holder.byte_bounds[filled]]
    if not decoder:
        tagged = filled[np.isin(firsts, _EXAMPLE_STARTS)]
        decoder = _example_payload(holder, tagged) if len(tagged) else None
    if decoder:
        yield from message_columns(name, holder, decoder, wanted)
    elif len(places := filled[may_be_documents(firsts)]):
        documents = list(map(parsed, views_of(holder, places)))
        whole = len(documents) - documents.count(None)
        # A PNG starts as msgpack may, so without a whole one only a brace is evidence.
        if whole < len(filled) and (whole or ord("{") in firsts):
            bad = np.setdiff1d(filled, places[[one is not None for one in documents]])
            wanted.unparsed[name] = np.unique(
                holder.rows[holder.bounds.searchsorted(bad, "right") - 1]
            )
        yield from shred(name, holder.rows, _by_row(holder, places, documents), wanted)


def views_of(holder: Column, places: Integers) -> list[memoryview]:
    assert holder.byte_bounds is not None
    data, bounds = holder.values.data, holder.byte_bounds
    spans = zip(bounds[places].tolist(), bounds[places + 1].tolist(), strict=True)
    return [data[start:end] for start, end in spans]


def _is_single(holder: Column) -> bool:
    return not holder.levels and bool((np.diff(holder.bounds) == 1).all())


def _by_row(holder: Column, places: Integers, documents: list[object]) -> list[object]:
    """One for each row. Several values are a list of documents."""
    if len(places) < holder.bounds[-1]:
        by_place = dict(zip(places.tolist(), documents, strict=True))
        documents = list(map(by_place.get, range(holder.bounds[-1])))
    if _is_single(holder):
        return documents
    rows, bounds = [], holder.bounds.tolist()
    for row, start, stop in zip(holder.rows.tolist(), bounds, bounds[1:], strict=False):
        own = documents[start:stop]
        if holder.levels:
            rows.append(nested_lists(slice_rows(holder, row, row + 1), own))
        else:
            rows.append(own[0] if len(own) == 1 else own)
    return rows


def samples_of(holder: Column, places: Integers) -> list[bytes]:
    return list(map(bytes, views_of(holder, places[:: len(places) // _SAMPLES + 1])))


def _example_payload(holder: Column, places: Integers) -> Payload | None:
    """A protobuf of unknown schema is only a guess, and a guess makes no columns."""
    samples = samples_of(holder, places)
    plugins = map(nested.payload_named, ("example-list", "sequence-example", "example"))
    return next((one for one in plugins if one.score(samples)), None)


def message_columns(
    name: str, holder: Column, decoder: Payload, wanted: Named
) -> Iterator[tuple[str, Column]]:
    """Each value is read as a record would be."""
    assert holder.byte_bounds is not None
    starts, lengths = holder.byte_bounds[:-1], np.diff(holder.byte_bounds)
    batch = Batch(holder.values.data, starts, lengths, starts, lengths, len(holder.values))
    columns, single = RecordBlock(0, 0, batch, decoder).columns(), _is_single(holder)
    aligned = traits.has(decoder, traits.SCHEMA)
    for field in columns:
        path = f"{name}/{field}"
        if wanted.gives(path) or wanted.enters(path):
            for column in columns[field]:
                if single:
                    yield path, replace(column, rows=holder.rows[column.rows])
                else:
                    yield path, _regrouped(column, holder, aligned)


def _regrouped(column: Column, holder: Column, aligned: bool) -> Column:
    """From a row for each of the holder's values, to the holder's own rows."""

    def spread(bounds: Integers) -> Integers:
        counts = np.zeros(holder.bounds[-1], np.int64)
        counts[column.rows] = np.diff(bounds)
        return bounds_of(counts)

    bounds, levels = spread(column.bounds)[holder.bounds], tuple[Integers, ...]()
    if aligned and column.levels:
        levels = (holder.bounds, spread(column.levels[0]), *column.levels[1:])
    return replace(column, rows=holder.rows, bounds=bounds, levels=levels)
