"""Principal components, and the columns `map_x` and `map_y` that lie along them."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.limits import MIB
from viewer.core.values import NumpyArray
from viewer.dataset.columns import Columns
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import call_name
from viewer.table.provider import Provider
from viewer.table.sql_columns import quoted
from viewer.table.vectors.matrices import (
    columns_of,
    finite_column,
    matrices_of,
    matrix_of,
    vector_column,
)

_SAMPLE_BYTES = 32 * MIB
_EXACT_LENGTH = 512  # longer vectors get their axes by iteration
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True)
class Projection:
    """The two principal `axes` of the vectors in a column, and the `shares` of variance on them."""

    column: str
    mean: NumpyArray
    axes: NumpyArray
    shares: tuple[float, float]


_projections: "WeakKeyDictionary[ShardSet, dict[object, Projection]]" = WeakKeyDictionary()


def projection_of(dataset: ShardSet, feature: str) -> Projection:
    """From a sample of the whole dataset that is always the same, so a lasso keeps its sense."""
    known, key = (
        _projections.setdefault(dataset, {}),
        (feature, dataset.options, dataset.generation),
    )
    if key not in known:
        name, length = vector_column(dataset, feature)
        most = max(_SAMPLE_BYTES // (4 * length), 64)
        ranks, sample = np.empty(0, np.uint64), np.empty((0, length), np.float32)
        for numbers, matrix in matrices_of(dataset, name, length):
            drawn = numbers.astype(np.uint64) * _SPREAD
            taken = drawn <= ranks[-1] if len(ranks) == most else slice(None)
            ranks = np.concatenate([ranks, drawn[taken]])
            order = np.argsort(ranks)[:most]
            ranks, sample = ranks[order], np.concatenate([sample, matrix[taken]])[order]
        if not len(sample):
            raise UsageError(f"Every vector in {quoted(feature)} holds NaN or infinity.")
        known[key] = _fitted(name, sample.astype(float))
    return known[key]


def _fitted(name: str, sample: NumpyArray) -> Projection:
    mean = sample.mean(axis=0)
    sample -= mean
    basis = None
    if len(mean) > _EXACT_LENGTH:
        basis = np.random.default_rng(0).standard_normal((len(mean), 16))
        for _ in range(12):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    reduced = sample if basis is None else sample @ basis
    variances, vectors = np.linalg.eigh(reduced.T @ reduced)
    axes = (vectors if basis is None else basis @ vectors)[:, :-3:-1].T
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]
    first, second = (variances[:-3:-1] / (np.vdot(sample, sample) or 1)).tolist()
    return Projection(name, mean.astype(np.float32), axes.astype(np.float32), (first, second))


class MapAxis(Provider):
    def __init__(self, dataset: ShardSet, function: str, feature: str) -> None:
        self._projection, self._axis = projection_of(dataset, feature), int(function == "map_y")
        self._name = call_name(function, feature)
        self.names, self.needs = frozenset([self._name]), frozenset([self._projection.column])

    def schema(self) -> Schema:
        return Schema({self._name: FeatureType({"float64": 0})})

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        made, placed = self._projection, np.full(len(chunk), np.nan)
        for column in columns_of(chunk, made.column):
            rows, matrix = matrix_of(column, len(made.mean))
            with np.errstate(all="ignore"):
                placed[rows] = (matrix - made.mean) @ made.axes[self._axis]
        return {self._name: [finite_column(np.arange(len(chunk)), placed)]}
