"""Looks at the pictures and clips inside nested messages as at any others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from viewer.content.detect import nested
from viewer.content.fields.inner import inner_columns, message_columns, samples_of
from viewer.content.fields.selection import Every
from viewer.core.errors import DecodeError
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Payload
from viewer.core.values import Column
from viewer.dataset.columns import without_nulls
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes
from viewer.tasks.check.rules import contents, media, pictures
from viewer.tasks.check.tally import Odd, Tally


def look(rows: BlockRows, notes: Notes) -> None:
    """After the contents of the outer values are known."""
    found: dict[str, list[Column]] = {}
    for name, parts in rows.columns.items():
        if name not in rows.pictures:
            found |= _inside(name, parts, rows.decoders)
    columns = {
        name: list(map(without_nulls, parts))
        for name, parts in found.items()
        if name not in rows.columns
    }
    if columns:
        own = rows.declared.traits.union([traits.SCHEMA] if rows.decoders else [])
        inner = BlockRows(rows.block, columns, replace(rows.declared, traits=own))
        inner.sound = rows.sound
        for name in columns:
            notes.holders[name] += int(np.count_nonzero(inner.counts(name) > 0))
        contents.look(inner, notes)
        if notes.first_look:
            pictures.look(inner, notes)
            media.look(inner, notes)
    for name in rows.decoders.keys() & rows.columns.keys() if notes.first_look else ():
        _parse_each(rows, name, notes)


def _parse_each(rows: BlockRows, name: str, notes: Notes) -> None:
    """Columns pass over a value that does not parse."""
    for row, item, data in rows.blobs(name):
        try:
            rows.decoders[name].decode(bytes(data))
        except DecodeError as error:
            message = f"{name} is spoiled, or of another kind: {error}. Write it again, or drop it."
            notes.add(row, Fault("payload", "error", message, name), item)


def odd(_: Tally) -> Odd:
    """The rule for contents judges its traits, and so it takes the second look too."""
    yield from ()


def _inside(
    name: str, parts: Sequence[Column], decoders: Mapping[str, Payload]
) -> dict[str, list[Column]]:
    for holder in parts:
        if holder.byte_bounds is None or not len(holder.values):
            continue
        samples = samples_of(holder, np.flatnonzero(np.diff(holder.byte_bounds)))
        if name not in decoders and all(map(nested.is_text, samples)):
            continue
        if found := inner_columns(name, [holder], Every(), decoders):
            return found
        if any(map(nested.holds_media, samples)) and (plugin := nested.message_payload(samples)):
            for path, column in message_columns(name, holder, plugin, Every()):
                found.setdefault(path, []).append(column)
            return found
    return {}
