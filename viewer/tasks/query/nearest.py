"""Answers one Find Similar after another from vectors that stay in memory."""

import re

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.limits import GIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.table.functions.derived import DISTANCE
from viewer.table.functions.distance import Distances
from viewer.table.sql_columns import family
from viewer.table.vectors.neighbours import LoadedVectors
from viewer.tasks.query.updates import Matches
from viewer.workers.events import Report

_MOST_BYTES = 1 * GIB  # nobody asked for them to be held
_ORDER = re.compile(rf'\({DISTANCE}\((?:"((?:[^"]|"")+)"|(\w+)), *(\d+)\)\) ASC NULLS LAST')


class NearestFirst:
    """It holds the vectors of the feature that was asked for last."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset = dataset
        self._held: dict[tuple[str, int, int], LoadedVectors] = {}

    def sort(self, order_by: str, report: Report) -> bool:
        """Report all records in that order, as `search` would. False leaves the work to it."""
        dataset, found = self._dataset, _ORDER.fullmatch(order_by)
        if not found or not dataset.done or dataset.errors:
            return False
        feature, number = (found[1] or found[2]).replace('""', '"'), int(found[3])
        names = (name for shard in dataset.shards if shard.schema for name in shard.schema.features)
        if len({name for name in names if family(name) == family(feature)}) > 1:
            return False  # only SQL's names tell them apart
        try:
            length = Distances(dataset, DISTANCE, f"{family(feature)},{number}").vector_length
            if not 0 < 4 * length * dataset.rows <= _MOST_BYTES:
                return False
            numbers = self._loaded(feature, length, report).ranking(number)
        except UsageError:
            return False
        if dataset.errors:  # some were not read
            self._held = {}
            return False
        keys = [np.arange(one.rows) + key_of(one.number, 0) for one in dataset.shards]
        report(Matches(np.concatenate(keys)[numbers]))
        return True

    def _loaded(self, feature: str, length: int, report: Report) -> LoadedVectors:
        what = feature, length, self._dataset.rows
        if (vectors := self._held.get(what)) is None:
            self._held = {}  # before the next take their room
            vectors = LoadedVectors(self._dataset, feature, length, report)
            self._held = {what: vectors}
        return vectors
