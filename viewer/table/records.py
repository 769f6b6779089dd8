"""The table `records`: stored features, built-in columns, and the added ones that are named."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from viewer.core.errors import UnsupportedError
from viewer.core.limits import MAX_FEATURES
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice, Pick
from viewer.dataset.schema import Schema
from viewer.table.arrow import ArrowTable
from viewer.table.chunks import Chunk
from viewer.table.recipe import Recipe, family_of
from viewer.table.sql_columns import (
    SqlColumn,
    extra_columns,
    mixed_notes,
    sql_columns,
    sql_names,
)
from viewer.table.table_pass import TablePass
from viewer.workers.events import Report, ignore


class Widened(Exception):
    """A record does not fit the columns that the pass began with."""


class RecordsTable:
    """The columns in the `families` of a query's names, whoever gives them.

    With None it has every stored feature and built-in column, and the `added` families.
    `columns` start from what is known of the `over` records, and grow with what a pass meets, so
    that types are settled by the very pass that answers a query.
    """

    def __init__(
        self,
        dataset: ShardSet,
        families: frozenset[str] | None,
        over: Choice = EVERYTHING,
        report: Report = ignore,
        added: Iterable[str] = (),
    ) -> None:
        self.dataset, self._over, self._report = dataset, over, report
        self._recipe = Recipe(dataset, families, added)
        self.schema, self.columns = Schema(), list[SqlColumn]()
        self.settled = families is not None and not self._recipe.named
        self._pass = TablePass(self._recipe, over)
        self._shadowed: set[str] = set()
        self._known = Schema()
        self.warnings: list[str] = []  # of the query that it serves
        if not self.settled:
            self._start()
        self._fit()

    def _start(self) -> None:
        recipe, known, self.settled = self._recipe, Schema(), True
        (start, stop), passed = self._over.records, 0
        for shard in self._over.shards_of(self.dataset):
            if self.settled and stop is not None and passed >= stop:
                break  # files outside a range give it no columns
            if self.settled and shard.schema is None:
                self._pass.over(shard)  # which may find its schema saved
            passed += shard.rows
            if self.settled and shard.schema is not None and shard.counted and 0 < passed <= start:
                continue
            known.merge(shard.schema or Schema())
            self.settled &= shard.schema is not None or bool(shard.error)
        recipe.meet(known.features)
        self.schema.features = {n: one for n, one in known.features.items() if recipe.shows(n)}
        # An array's header does not say whether its strings are UTF-8.
        texts = any("bytes" in one.types for one in self.schema.features.values())
        arrays = any(
            one.table.arrays or one.table.listed for one in self._over.shards_of(self.dataset)
        )
        self.settled &= not known.overflowed and not (texts and arrays)
        self.settled &= all(one.typed for one in recipe.providers)
        if not self.settled:
            self.schema.add(self._pass.first().features)
        self._shadowed = set(recipe.shadowed)
        self.schema.widen(self._declared())

    def assume(self, known: Schema) -> None:
        """Take in what other records than those of this table are known to hold."""
        self._known = known
        self.schema.widen(self._declared())
        self._fit()

    def _declared(self) -> Schema:
        """What providers say of their columns, and what was assumed."""
        schema = Schema(
            {n: one for n, one in self._known.features.items() if self._recipe.shows(n)}
        )
        for provider in self._recipe.providers:
            given = provider.schema().features
            schema.features |= {n: given[n] for n in given if self._recipe.shows_added(n)}
        return schema

    def chunk(self, pick: Pick) -> Chunk:
        """The columns of rows that were read already."""
        return self._pass.chunk(pick)

    def _surveyed(self, seconds: float | None) -> Iterator[Chunk]:
        """One pass, which settles the schema if it is read to its end."""
        exact = Schema()
        for chunk in self._pass.chunks(seconds, self._report):
            if self._recipe.shadowed != self._shadowed:  # a stored feature takes a name over
                self.schema = Schema()
                self._start()
                self._fit()
                raise Widened("A feature took the name of an added column.")
            exact.add(chunk.features)
            self.schema.widen(exact)
            yield chunk
        if not self.settled:
            if self._over.keys is None:  # else the types of other records still count
                self.schema.features |= exact.features
            self.schema.widen(self._declared())
        self.settled = True

    def _fit(self) -> bool:
        """Bring the columns up to the schema. True if that changed them."""
        if self.schema.overflowed:
            raise UnsupportedError(
                f"These records have more than {MAX_FEATURES:,} different features, too many for "
                "one table. Name the ones that you need, or use JSON Lines."
            )
        extras = [one for one in extra_columns() if self._recipe.shows(one.name)]
        before, self.columns = (
            self.columns,
            [*map(self._unified, sql_columns(self.schema)), *extras],
        )
        return before != self.columns

    def _unified(self, column: SqlColumn) -> SqlColumn:
        if {"float64", "int64"} <= set(column.types) and self._recipe.shows_added(column.name):
            givers = (one for one in self._recipe.providers if family_of(column.name) in one.names)
            if any(one.one_number_type for one in givers):
                return replace(column, types=tuple(one for one in column.types if one != "int64"))
        return column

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
        while not self.settled and not self.schema.overflowed:
            with suppress(Widened):
                for _ in self._surveyed(None):
                    if self.schema.overflowed:
                        break
        self._fit()

    @property
    def feature_names(self) -> list[str]:
        """Of every feature met so far, wanted or not."""
        nearby = (name for one in self._recipe.providers for name in one.nearby())
        return list(self._recipe.met | dict.fromkeys([*self.schema.features, *nearby]))

    @property
    def added_names(self) -> list[str]:
        """Of the columns that providers give."""
        given = {name for one in self._recipe.providers for name in one.names}
        given -= self._recipe.shadowed
        return [one.name for one in self.columns if family_of(one.name) in given]

    def lacking(self) -> str | None:
        """A feature that a provider was asked to work from, and that no record has."""
        providers = self._recipe.providers
        if not providers:
            return None
        known = [*sql_names([*self._recipe.met, *self._known.features]).values()]
        known += [name for one in providers for name in one.schema().features]
        known += [name for one in providers for name in one.nearby()]
        filled = {family_of(name) for name, one in self.schema.features.items() if one.records}
        idle = (one for one in providers if not one.names <= filled)
        return next(filter(None, (one.lacking(known) for one in idle)), None)

    def notes(self) -> list[str]:
        """What a user should be told of the columns."""
        added = [note for provider in self._recipe.providers for note in provider.notes()]
        return self.warnings + mixed_notes(self.columns, self.schema) + added
