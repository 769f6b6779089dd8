"""The table `records`, whose types are settled by the very pass that answers a query."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from viewer.core.errors import UnsupportedError
from viewer.core.limits import MAX_FEATURES
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice, Pick, picks
from viewer.dataset.schema import Schema
from viewer.table.arrow import ArrowTable
from viewer.table.chunks import Chunk, chunk_of, gathered
from viewer.table.sql_columns import (
    SqlColumn,
    extra_columns,
    family,
    sql_columns,
    sql_names,
)
from viewer.tasks.query.errors import EngineError, QueryError, explained, mixed_notes
from viewer.tasks.query.updates import Doubt, Restart
from viewer.workers.events import Report, ignore

T = TypeVar("T")


class Widened(Exception):
    """A record does not fit the columns that the pass began with."""


class RecordsTable:
    """The features in the `families` of a query's names, or with None all, and the extra columns.

    `columns` start from what is known of the `over` records, and grow with what a pass meets.
    """

    def __init__(
        self,
        dataset: ShardSet,
        families: frozenset[str] | None,
        over: Choice = EVERYTHING,
        report: Report = ignore,
    ) -> None:
        self.dataset, self._families, self._over, self._report = dataset, families, over, report
        self.schema, self.columns = Schema(), list[SqlColumn]()
        self.settled = families is not None and not families
        self._names: dict[str, None] = {}  # of every feature met, for suggestions
        self._wants = cache(lambda name: families is None or family(name) in families)
        if not self.settled:
            self._start()
        self._fit()

    def _start(self) -> None:
        shards = [shard for shard in self._over.shards_of(self.dataset) if not shard.error]
        known = Schema()
        for shard in shards:
            known.merge(shard.schema or Schema())
        self.schema.features = {n: one for n, one in known.features.items() if self.wanted(n)}
        # An array's header does not say whether its strings are UTF-8.
        texts = any("bytes" in one.types for one in self.schema.features.values())
        self.settled = not known.overflowed and all(
            shard.schema is not None and not (texts and shard.table.arrays) for shard in shards
        )
        if not self.settled and (first := next(picks(self.dataset, self._over), None)):
            self.schema.add(chunk_of(first, self.wanted).features)

    def wanted(self, feature: str) -> bool:
        if len(self._names) >= MAX_FEATURES:  # remember no more
            return self._families is None or family(feature) in self._families
        self._names[feature] = None
        return self._wants(feature)

    def _fit(self) -> bool:
        """Bring the columns up to the schema. True if that changed them."""
        if self.schema.overflowed:
            raise UnsupportedError(
                f"These records have more than {MAX_FEATURES:,} different features, too many for "
                "one table. Name the ones that you need, or use JSON Lines."
            )
        extras = [one for one in extra_columns() if self._wants(one.name)]
        before, self.columns = self.columns, sql_columns(self.schema) + extras
        return before != self.columns

    def chunk(self, pick: Pick) -> Chunk:
        decodes = self._families is None or self._families
        return chunk_of(pick, self.wanted if decodes else None)

    def _surveyed(self, seconds: float | None) -> Iterator[Chunk]:
        """One pass, which settles the schema if it is read to its end."""
        exact = Schema()
        parts = map(self.chunk, picks(self.dataset, self._over, self._report))
        for chunk in gathered(parts, seconds):
            exact.add(chunk.features)
            self.schema.widen(exact)
            yield chunk
        if not self.settled:
            self.schema.features |= exact.features
        self.settled = True

    def chunks(self, seconds: float | None = None) -> Iterator[Chunk]:
        """A fresh pass. Raises Widened in place of a chunk that does not fit the columns."""
        for chunk in self._surveyed(seconds):
            if self._fit():
                raise Widened("The records changed after their types were settled.")
            yield chunk

    def arrow(self) -> ArrowTable:
        # A table needs a column, even to be counted.
        return ArrowTable(self.dataset, self.columns or extra_columns()[:1], self.chunks)

    def settle(self) -> None:
        """Make the types final, by a pass if need be."""
        for _ in () if self.settled else self._surveyed(None):
            if self.schema.overflowed:
                break
        self._fit()

    def answer(self, attempt: Callable[[], T], text: str, report: Report = ignore) -> T:
        """Make attempts at the SQL `text` until one has run on the settled types."""
        while True:
            columns = self.columns
            try:
                result = attempt()
                self.settle()
                if self.columns == columns:
                    return result
            except Widened:
                pass
            except EngineError as error:
                if not self.settled:
                    report(Doubt(str(self.mistake(error, text))))
                self.settle()
                if self.columns == columns:
                    raise self.mistake(error, text) from None
            report(Restart())

    @property
    def feature_names(self) -> list[str]:
        """Of every feature met so far, wanted or not."""
        return list(self._names | dict.fromkeys(self.schema.features))

    def mistake(self, error: EngineError, text: str) -> QueryError:
        names = sql_names(self.feature_names).values()
        return explained(error, text, list(names), self.columns, self.notes())

    def notes(self) -> list[str]:
        return mixed_notes(self.columns, self.schema)
