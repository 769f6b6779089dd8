"""Repeated searches for the nearest vectors."""

import numpy as np

from viewer.core.errors import UnsupportedError, UsageError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_VECTOR_BYTES
from viewer.dataset.dataset import ShardSet
from viewer.table.recipe import family_of
from viewer.table.sql_columns import quoted
from viewer.table.vectors.matrices import matrices_of, unit_rows, vector_column


class LoadedVectors:
    """All of a feature's vectors in memory, so that a search is one product."""

    def __init__(self, dataset: ShardSet, feature: str) -> None:
        dataset.index()
        name, length = vector_column(dataset, family_of(feature))
        if dataset.rows * length * 4 > MAX_VECTOR_BYTES:
            most = byte_size(MAX_VECTOR_BYTES)
            raise UnsupportedError(f"These vectors take over {most}. Sort by distance_to instead.")
        self._units = np.zeros((dataset.rows, length), np.float32)
        usable = np.zeros(dataset.rows, bool)
        for numbers, matrix in matrices_of(dataset, name, length):
            self._units[numbers], usable[numbers] = (
                np.nan_to_num(unit_rows(matrix)),
                matrix.any(axis=1),
            )
        self._feature, self._unusable = feature, np.flatnonzero(~usable)

    def nearest(self, number: int, count: int) -> list[tuple[int, float]]:
        """Other records with their distances, the nearest first."""
        if not (0 <= number < len(self._units) and self._units[number].any()):
            raise UsageError(f"Record {number} has no vector in {quoted(self._feature)}.")
        cosines = self._units @ self._units[number]
        cosines[self._unusable] = cosines[number] = -np.inf
        if (count := min(count, len(cosines) - len(self._unusable) - 1)) <= 0:
            return []
        # The best of a sample bound the best of all, which spares sorting the rest.
        sample = cosines[:: max(len(cosines) // (count * 1024), 1)]
        places = np.flatnonzero(cosines >= np.partition(sample, -count)[-count])
        places = places[np.argsort(-cosines[places], kind="stable")[:count]]
        return list(zip(places.tolist(), np.clip(1 - cosines[places], 0, 2).tolist(), strict=True))
