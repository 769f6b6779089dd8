"""The provider of a joined table's columns."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from viewer.core.errors import UsageError, explain
from viewer.core.values import Array, Column, Integers
from viewer.dataset.columns import Columns
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Join
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.joined.cells import JoinedFile, KeyUnclear, fetched
from viewer.table.joined.files import read_table
from viewer.table.joined.keys import KeyIndex
from viewer.table.provider import Provider
from viewer.table.sql_columns import EXTRAS, family

_SHARDS_ASKED = 4
_NAMES_SHOWN = 12
_features: "WeakKeyDictionary[ShardSet, tuple[str, ...]]" = WeakKeyDictionary()


@dataclass(slots=True)
class JoinedTable:
    """`feature` is the records' side of the key. A table without an `index` joins by position."""

    name: str
    file: JoinedFile
    feature: str
    index: KeyIndex | None
    types: dict[str, FeatureType]

    def rows_for(self, dataset: ShardSet, chunk: Chunk) -> Integers:
        """Its row for each record, or -1."""
        if self.index is None:
            numbers = chunk.numbers(dataset)
            return np.where(numbers < self.file.rows, numbers, -1)
        if (key := family(self.feature)) in EXTRAS:
            return self.index.rows_for([chunk.extra(dataset, key)], len(chunk))
        names = [name for name in chunk.features if family(name) == key]
        name = self.feature if self.feature in names or not names else names[0]
        return self.index.rows_for(chunk.features.get(name, []), len(chunk))


def _first_features(dataset: ShardSet) -> tuple[str, ...]:
    """Those of the first records, so that every process and every pass names columns alike."""
    if dataset not in _features:
        firsts = {shard.spec.split: shard for shard in reversed(dataset.shards)}
        shards = sorted(firsts.values(), key=lambda shard: shard.number)[:_SHARDS_ASKED]
        blocks = (one for shard in shards for one in islice(dataset.shard_blocks(shard), 1))
        _features[dataset] = tuple(sorted({name for one in blocks for name in one.columns()}))
    return _features[dataset]


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in islice(names, _NAMES_SHOWN + 1)]
    return ", ".join(shown[:_NAMES_SHOWN] + ["…"] * (len(shown) > _NAMES_SHOWN)) or "nothing"


def _type_of(source: Column | Array) -> FeatureType:
    kind = FeatureType()
    text = isinstance(source, Array) and source.dtype.kind in "SV"
    if isinstance(source, Array):
        source = fetched(source, np.arange(source.shape[0] if text else 1))
    kind.add(source)
    return kind


@lru_cache(maxsize=8)
def _loaded(join: Join, features: tuple[str, ...], _stamp: object) -> JoinedTable:
    name, known = Path(join.path).name, {family(one): one for one in (*features, "_record")}
    column, _, feature = (join.on or "").partition("=")
    wanted = {family(column)} if column else set(known)
    try:
        file = read_table(join.path, wanted)
        if file.positional and join.on:
            raise UsageError("an array joins by position, so it takes no key.")
        index = None
        if not file.positional:
            keys = [one for one in file.columns if family(one) in wanted]
            keys = [one for one in keys if family(one) == "_record"] or keys
            if len(keys) != 1:
                error = KeyUnclear()
                error.columns = keys + [one for one in file.columns if one not in keys]
                raise error
            column, key = keys[0], file.columns.pop(keys[0])
            assert isinstance(key, Column)
            index = KeyIndex(name, column, file.texts.get(column, key))
            file.texts.clear()
        if not file.columns:
            raise UsageError("it has no column besides its key.")
    except KeyUnclear as error:
        alike = [one for one in error.columns if family(one) in known]
        if join.on:
            cause = f"has no column {column!r}."
        elif alike:
            cause = f"could be joined on any of {_listed(alike)}. Choose one with --on."
        else:
            cause = (
                "has no column called _record or named as a feature is. Give it such a header, or "
                f"pair them with --on COLUMN=FEATURE. The records have {_listed(features)}."
            )
        error.args = (f"{name} {cause} Its columns are {_listed(error.columns)}.",)
        error.features, error.ambiguous = [*features, "_record"], bool(alike)
        raise
    except UsageError as error:
        raise UsageError(f"{name} cannot be joined: {error}") from None
    types = {one: _type_of(source) for one, source in file.columns.items()}
    return JoinedTable(name, file, feature or column or "_record", index, types)


def joined_tables(dataset: ShardSet) -> Iterator[tuple[JoinedTable, dict[str, str]]]:
    """Each with its columns by their names in SQL. One whose name is taken is FILE/COLUMN."""
    features = _first_features(dataset) if dataset.options.joins else ()
    taken = set(map(family, [*features, *EXTRAS]))
    for join in dataset.options.joins:
        try:
            stat = os.stat(join.path)
            table = _loaded(join, features, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        except OSError as error:
            raise UsageError(f"The table to join cannot be read. {explain(error)}.") from None
        names, path = {}, Path(join.path)
        for column in table.file.columns:
            name, prefixes = column, iter([path.stem, path.parent.name])
            while family(name) in taken:
                name = f"{next(prefixes, 'joined')}/{name}"
            taken.add(family(name))
            names[name] = column
        yield table, names


def joined_schema(dataset: ShardSet) -> Schema:
    """It reads the tables, and raises UsageError for one that cannot be joined."""
    tables = joined_tables(dataset)
    return Schema({name: table.types[names[name]] for table, names in tables for name in names})


def joined_families(dataset: ShardSet) -> list[str]:
    return list(map(family, joined_schema(dataset).features))


class JoinedColumns(Provider):
    def __init__(self, dataset: ShardSet, table: JoinedTable, names: dict[str, str]) -> None:
        self._dataset, self._table, self._columns = dataset, table, names
        self.names = frozenset(map(family, names))
        self.needs = frozenset([family(table.feature)]).difference(EXTRAS)

    def schema(self) -> Schema:
        schema = Schema()  # a copy, since the table outlives the pass that widens this
        schema.merge(Schema({n: self._table.types[one] for n, one in self._columns.items()}))
        return schema

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        rows, sources = self._table.rows_for(self._dataset, chunk), self._table.file.columns
        return {name: [fetched(sources[one], rows)] for name, one in self._columns.items()}


def providers(dataset: ShardSet, names: frozenset[str]) -> Iterator[Provider]:
    for table, columns in joined_tables(dataset):
        if named := {name: one for name, one in columns.items() if family(name) in names}:
            yield JoinedColumns(dataset, table, named)
