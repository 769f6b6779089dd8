"""Holds token ids against the size of the vocabulary."""

from collections.abc import Sequence

import numpy as np

from viewer.content.arrays.memory import chunks
from viewer.content.fields.inner import inner_columns
from viewer.content.fields.selection import Named, holders_of
from viewer.content.tokens.features import id_column
from viewer.content.tokens.tokenizer import IGNORED, NO_ID
from viewer.core.values import Array, Column, Integers, NumpyArray
from viewer.dataset.tables.base import Block
from viewer.tasks.check.block_rows import BlockRows, Declared
from viewer.tasks.check.notes import Fault, Notes


def look(rows: BlockRows, notes: Notes) -> None:
    size = rows.declared.vocabulary
    for name in rows.declared.token_features:
        for stored in _columns(rows, name):
            if column := id_column(name, stored):
                found, items = rows.locate(column, _outside(column.values, column.bounds, size))
                notes.add(found, _fault(name, size), items)


def _columns(rows: BlockRows, name: str) -> Sequence[Column]:
    """Of a stored feature, or of a field inside one."""
    if name in rows.columns:
        return rows.columns[name]
    holder = next((one for one in holders_of(name) if one in rows.columns), None)
    if holder is None:
        return ()
    return inner_columns(holder, rows.columns[holder], Named([name]), rows.decoders).get(name, ())


def look_piecewise(block: Block, declared: Declared, notes: Notes) -> None:
    """For rows of arrays that are too large to load."""
    size = declared.vocabulary
    for row, record in enumerate(block.records() if declared.token_features else ()):
        for name, value in record.readable(declared.token_features)[0].items():
            if not isinstance(value, Array | np.ndarray) or value.dtype.kind not in "iu":
                continue
            notes.holders[name] += 1
            passed = 0
            for piece in chunks(value) if isinstance(value, Array) else [value]:
                if len(places := _outside(piece.reshape(-1), np.array([0, piece.size]), size)):
                    notes.add(row, _fault(name, size), passed + places[0])
                    break
                passed += piece.size


def _outside(ids: NumpyArray, bounds: Integers, size: int) -> Integers:
    """An id that fills the ends of rows is padding there, though the vocabulary lacks it."""
    wrong = (ids >= size) | ((ids < 0) & (ids != IGNORED))
    if wrong.any():
        filled = np.diff(bounds) > 0
        firsts, lasts = bounds[:-1][filled], bounds[1:][filled] - 1
        starts = np.append(True, ids[1:] != ids[:-1])
        starts[firsts] = True
        runs, ends = np.cumsum(starts), np.append(firsts, lasts)
        fillers = ids[ends[np.bincount(runs)[runs[ends]] > 1]]
        wrong &= ~(np.isin(runs, runs[ends]) & (np.isin(ids, fillers) | (ids == NO_ID)))
    return np.flatnonzero(wrong)


def _fault(name: str, size: int) -> Fault:
    """A warning, since a model may have more embeddings than its tokenizer's file has tokens."""
    message = (
        f"{name} has an id outside the vocabulary, whose ids run from 0 to {size - 1:,}: another "
        "tokenizer wrote it, tokens were added, or the id overflowed its type. Check the "
        "tokenizer, or tokenize the record again."
    )
    return Fault("token", "warning", message, name)
