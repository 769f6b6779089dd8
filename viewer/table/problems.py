"""The column `_problems`: the kinds of each record's known findings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from viewer.core.values import Integers, NumpyArray
from viewer.dataset.columns import Columns, bounds_of, column_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record import key_of, split_key
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.shard import Shard
from viewer.table.chunks import Chunk
from viewer.table.provider import Provider
from viewer.table.saved.deep_findings import DeepFindings

NAME = "_problems"


class _RowsByKind:
    """Follows a log that may be growing, without going over its findings for each chunk."""

    def __init__(self, log: FindingLog) -> None:
        self.log, self._seen = log, 0
        self._parts: list[tuple[str, Integers]] = []

    def within(self, first: int, last: int) -> Iterator[tuple[str, Integers]]:
        if len(cells := self.log.table(self._seen)):
            self._seen += len(cells)
            kinds = np.array([wording[0] for wording in self.log.wordings])
            for kind in set(kinds.tolist()):
                if len(rows := np.unique(cells[(kinds == kind)[cells[:, 3]], 0])):
                    self._parts.append((kind, rows))
        for kind, rows in self._parts:
            yield kind, rows[rows.searchsorted(first) : rows.searchsorted(last, "right")]


class ProblemKinds(Provider):
    names = frozenset([NAME])

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset, self._deep = dataset, DeepFindings(dataset)
        self._shard: Shard | None = None
        self._logs: list[_RowsByKind] = []

    def schema(self) -> Schema:
        return Schema({NAME: FeatureType({"bytes": 0}, depth=1)})

    def _logs_of(self, shard: Shard) -> list[_RowsByKind]:
        if shard is not self._shard:
            deep = shard.content_findings or self._deep.saved(shard) or FindingLog()
            self._shard, self._logs = shard, [_RowsByKind(shard.table.findings), _RowsByKind(deep)]
        return self._logs

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        shard = self._dataset.shards[split_key(int(chunk.keys[0]))[0]]
        rows = chunk.keys - key_of(shard.number, 0)
        having: dict[str, NumpyArray] = defaultdict(lambda: np.zeros(len(rows), bool))
        frames, deep = self._logs_of(shard)
        unexplained = np.zeros(len(rows), bool)
        unexplained[chunk.damaged] = True
        for kind, found in frames.within(rows[0], rows[-1]):
            having[kind] |= np.isin(rows, found)
            unexplained &= ~having[kind]
        # One finding stands for all the rows that a bad array spoils, or that fail their checksum.
        if unexplained.any():
            errors = [one for one in shard.table.findings if one.severity == "error"]
            causes = [one for one in errors if one.row is not None or one.kind == "checksum"]
            for cause in causes:
                having[cause.kind] |= unexplained & (rows >= (cause.row or 0))
        for kind, found in deep.within(rows[0], rows[-1]):
            having[kind] |= np.isin(rows, found)
        kinds = sorted(having)
        grid = np.array([having[kind] for kind in kinds], bool).reshape(len(kinds), len(rows)).T
        texts = [kinds[place].encode() for place in np.nonzero(grid)[1].tolist()]
        return {NAME: [column_of(np.arange(len(rows)), bounds_of(grid.sum(axis=1)), texts)]}


def providers(dataset: ShardSet, names: frozenset[str]) -> list[Provider]:
    return [ProblemKinds(dataset)]
