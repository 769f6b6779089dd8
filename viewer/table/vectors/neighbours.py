"""Repeated searches for the nearest vectors."""

import numpy as np

from viewer.core.errors import UnsupportedError, UsageError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_VECTOR_BYTES
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.table.recipe import family_of
from viewer.table.sql_columns import quoted
from viewer.table.vectors.matrices import matrices_of, unit_rows, vector_column
from viewer.workers.events import Report, ignore


class LoadedVectors:
    """All of a feature's vectors in memory, so that a search is one product.

    They are as long as its first, unless the `length` of one that is stored as numbers is given.
    """

    def __init__(
        self, dataset: ShardSet, feature: str, length: int = 0, report: Report = ignore
    ) -> None:
        dataset.index()
        name = family_of(feature)
        name, length = (name, length) if length else vector_column(dataset, name)
        if dataset.rows * length * 4 > MAX_VECTOR_BYTES:
            most = byte_size(MAX_VECTOR_BYTES)
            raise UnsupportedError(f"These vectors take over {most}. Sort by distance_to instead.")
        self._units = np.zeros((dataset.rows, length), np.float32)
        usable = np.zeros(dataset.rows, bool)
        for numbers, matrix in matrices_of(dataset, name, length, report):
            units = unit_rows(matrix)
            usable[numbers] = sound = np.isfinite(units).all(axis=1)
            units[~sound] = 0
            self._units[numbers] = units
        self._feature, self._unusable = feature, np.flatnonzero(~usable)

    def _cosines(self, number: int) -> NumpyArray:
        if not (0 <= number < len(self._units) and self._units[number].any()):
            raise UsageError(f"Record {number} has no vector in {quoted(self._feature)}.")
        return np.asarray(self._units @ self._units[number])

    def ranking(self, number: int) -> Integers:
        """Every record's number, in the order of `distance_to`."""
        distances = np.clip(1 - self._cosines(number), 0, 2)
        distances[self._unusable] = np.inf
        # Such floats order as their bits do. With the number below them, any sort is a stable one.
        packed = distances.view(np.int32).astype(np.int64) << 32 | np.arange(len(distances))
        packed.sort()
        return np.asarray(packed & 0xFFFFFFFF)

    def nearest(self, number: int, count: int) -> list[tuple[int, float]]:
        """Other records with their distances, the nearest first."""
        cosines = self._cosines(number)
        cosines[self._unusable] = cosines[number] = -np.inf
        if (count := min(count, len(cosines) - len(self._unusable) - 1)) <= 0:
            return []
        # The best of a sample bound the best of all, which spares sorting the rest.
        sample = cosines[:: max(len(cosines) // (count * 1024), 1)]
        places = np.flatnonzero(cosines >= np.partition(sample, -count)[-count])
        places = places[np.argsort(-cosines[places], kind="stable")[:count]]
        return list(zip(places.tolist(), np.clip(1 - cosines[places], 0, 2).tolist(), strict=True))
