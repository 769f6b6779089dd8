"""A record with its joined values, for whatever shows one record at a time."""

from collections import ChainMap
from dataclasses import replace
from typing import Any

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Array, Value
from viewer.dataset.columns import columns_from_rows, items_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.record_cache import SharedRecords
from viewer.table.chunks import Chunk
from viewer.table.joined.cells import fetched
from viewer.table.joined.columns import JoinedTable, joined_tables
from viewer.table.recipe import Recipe, family_of
from viewer.table.shard_pass import ShardPass
from viewer.table.sql_columns import EXTRAS


class RecordJoiner:
    """It holds the tables as they were when it was made."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset, self._tables = dataset, list(joined_tables(dataset))
        self.names = {name for _, names in self._tables for name in names}

    def joined(self, record: StoredRecord) -> StoredRecord:
        if not record.intact or record.error:
            return record
        values: dict[str, Value] = {}
        for table, names in self._tables:
            try:
                row = table.rows_for(self._dataset, self._key_of(record, table))
            except UsageError:  # which every query of its columns reports
                continue
            for name, column in names.items() if row[0] >= 0 else ():
                source = table.file.columns[column]
                if name not in record and len((found := fetched(source, row)).rows):
                    shape = source.shape[1:] if isinstance(source, Array) else (-1,)
                    numeric = found.byte_bounds is None
                    values[name] = found.values.reshape(shape) if numeric else items_of(found)
        stored: Any = record
        place = record.key, record.offset, record.size, record.findings
        return StoredRecord(*place, record.payload, record.decoder, ChainMap(values, stored))

    def _key_of(self, record: StoredRecord, table: JoinedTable) -> Chunk:
        key, chunk = (
            family_of(table.feature),
            Chunk(np.array([record.key]), np.array([record.size])),
        )
        if key in EXTRAS:
            return chunk
        if names := [name for name in record if family_of(name) == key]:
            columns = columns_from_rows([(0, record.readable(names)[0])])
            return replace(chunk, features={name: list(columns[name]) for name in columns})
        block, shard = self._dataset.block_of(record.key), self._dataset.shards[record.shard]
        pick = block, np.array([record.row - block.first_row])
        return ShardPass(Recipe(self._dataset, frozenset([key])), shard).chunk(pick)


class JoinedRecords(SharedRecords):
    def __init__(self, dataset: ShardSet) -> None:
        super().__init__(dataset)
        self._joiner = RecordJoiner(dataset)

    def get(self, key: int) -> StoredRecord:
        return self._joiner.joined(super().get(key))
