"""A column as a matrix with a row a record, and cosine distances within it."""

from collections.abc import Iterator

import numpy as np

from viewer.content.arrays.memory import numbers_of
from viewer.content.interpreter import Interpreter
from viewer.core.errors import UsageError
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import Columns, bounds_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import call_name
from viewer.table.provider import Provider
from viewer.table.recipe import Recipe, family_of
from viewer.table.sql_columns import quoted
from viewer.table.table_pass import TablePass
from viewer.workers.events import Report, ignore

DECODED = "_vector"  # the function that decodes tensors from bytes


def columns_of(chunk: Chunk, family: str) -> list[Column]:
    return chunk.features.get(
        min((n for n in chunk.features if family_of(n) == family), default=""), []
    )


def matrix_of(column: Column, length: int) -> tuple[Integers, NumpyArray]:
    """The rows that hold so many real numbers, and those as float32."""
    counts = np.diff(column.bounds)
    fitting = (counts == length) & (
        column.byte_bounds is None and column.values.dtype.kind in "biuf"
    )
    if not fitting.any():
        return column.rows[:0], np.empty((0, length), np.float32)
    values = column.values if fitting.all() else column.values[np.repeat(fitting, counts)]
    with np.errstate(all="ignore"):
        return column.rows[fitting], values.astype(np.float32, copy=False).reshape(-1, length)


def unit_rows(matrix: NumpyArray) -> NumpyArray:
    """A vector without a direction, such as all zeros, becomes NaN."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=float))
        return np.asarray(matrix * (1 / lengths).astype(np.float32)[:, None])


def distance_column(query: NumpyArray, column: Column) -> Column:
    """One less the cosine, from 0 to 2, for the rows that can be compared."""
    rows, matrix = matrix_of(column, len(query))
    return finite_column(rows, np.clip(1 - unit_rows(matrix) @ unit_rows(query[None])[0], 0, 2))


def finite_column(rows: Integers, values: NumpyArray) -> Column:
    kept = np.isfinite(values)
    return Column(rows[kept], np.arange(kept.sum() + 1), values[kept].astype(float))


class DecodedVectors(Provider):
    """The numbers of a tensor that is stored as bytes."""

    reads_records = True

    def __init__(self, dataset: ShardSet, function: str, feature: str) -> None:
        self._interpreter, self._feature = Interpreter(dataset), feature
        self._name = call_name(function, feature)
        self.names = frozenset([self._name])

    def schema(self) -> Schema:
        return Schema({self._name: FeatureType({"float32": 0}, depth=1)})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        assert pick
        found = {}
        for place, record in enumerate(map(pick[0].record, pick[1].tolist())):
            name = min((one for one in record if family_of(one) == self._feature), default="")
            numbers = numbers_of(self._interpreter.reading(record).content(name).array)
            if record.intact and numbers is not None:
                found[place] = numbers.astype(np.float32)
        values = np.concatenate([np.empty(0, np.float32), *found.values()])
        rows = np.fromiter(found, np.int64)
        return {self._name: [Column(rows, bounds_of(map(len, found.values())), values)]}


def vector_column(dataset: ShardSet, feature: str) -> tuple[str, int]:
    """The column that has a feature's numbers, and how many its first record has."""
    for name in (feature, call_name(DECODED, feature)):
        chunks = TablePass(Recipe(dataset, frozenset([name])), EVERYTHING).chunks(0, ignore)
        first = next((c for one in chunks for c in columns_of(one, name) if c.bounds[-1]), None)
        if first is None:
            break
        if first.byte_bounds is None:
            counts = np.diff(first.bounds)
            if (length := int(counts[counts > 0][0])) > 1 and len(matrix_of(first, length)[0]):
                return name, length
            break
    raise UsageError(
        f"{quoted(feature)} is no feature that holds a vector of numbers. To use vectors that you "
        "computed elsewhere, join an NPY file with a row for each record."
    )


def matrices_of(
    dataset: ShardSet, name: str, length: int, report: Report = ignore
) -> Iterator[tuple[Integers, NumpyArray]]:
    """Records' numbers with their vectors, where those are finite."""
    for chunk in TablePass(Recipe(dataset, frozenset([name])), EVERYTHING).chunks(None, report):
        for column in columns_of(chunk, name):
            rows, matrix = matrix_of(column, length)
            finite = np.isfinite(matrix).all(axis=1)
            yield chunk.numbers(dataset)[rows[finite]], matrix if finite.all() else matrix[finite]
