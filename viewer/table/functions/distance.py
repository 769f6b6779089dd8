"""`distance_to(feature, N)`: how unlike record N's each value is. Find Similar sorts by it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from viewer.content.arrays.memory import numbers_of
from viewer.content.arrays.slicing import is_picture
from viewer.content.images.sketch import SKETCH, distances_from, sketch_of
from viewer.content.interpreter import Interpreter
from viewer.content.model import Content
from viewer.core.errors import UsageError
from viewer.core.values import Column
from viewer.dataset.columns import Columns, column_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import call_name
from viewer.table.functions.pictures import sketch_name
from viewer.table.joined.records import RecordJoiner
from viewer.table.provider import Provider
from viewer.table.recipe import family_of
from viewer.table.sql_columns import quoted
from viewer.table.vectors.matrices import DECODED, distance_column

Comparison = Callable[[Column], Column]


def _comparison(feature: str, content: Content, encoded: bool) -> tuple[str, Comparison] | None:
    """For each kind of value: the column to compare, and what turns it into distances."""
    if is_picture(content) and (sketch := sketch_of(content)):
        return sketch_name(feature), partial(_from_picture, sketch)
    numbers = numbers_of(content.array)
    if numbers is not None and len(numbers) > 1 and numbers.any() and np.isfinite(numbers).all():
        column = call_name(DECODED, feature) if encoded else feature
        return column, partial(distance_column, numbers.astype(np.float32))
    return None


def _from_picture(sketch: bytes, column: Column) -> Column:
    distances = distances_from(np.frombuffer(sketch, SKETCH), column.values.view(SKETCH))
    return column_of(column.rows, column.bounds, distances.astype(np.float64))


class Distances(Provider):
    def __init__(self, dataset: ShardSet, function: str, arguments: str) -> None:
        feature, _, number = arguments.rpartition(",")
        record = dataset.record_number(int(number)) if number.isdecimal() else None
        if record is None:
            raise UsageError(f"There is no record {number} to compare with.")
        record = RecordJoiner(dataset).joined(record)
        name = min((name for name in record if family_of(name) == feature), default=feature)
        content = Interpreter(dataset).reading(record).content(name)
        found = _comparison(feature, content, isinstance(record.get(name), list))
        if found is None:
            raise UsageError(f"Record {number} has nothing in {quoted(name)} to compare with.")
        self._name, (self._compared, self._compare) = call_name(function, arguments), found
        self.names, self.needs = frozenset([self._name]), frozenset([self._compared])
        numbers = numbers_of(content.array) if self._compared == feature else None
        self.vector_length = 0 if numbers is None else len(numbers)  # of one stored as numbers

    def schema(self) -> Schema:
        return Schema({self._name: FeatureType({"float64": 0})})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        names = sorted(name for name in chunk.features if family_of(name) == self._compared)
        return {self._name: list(map(self._compare, chunk.features[names[0]]))} if names else {}
