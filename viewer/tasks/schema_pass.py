"""Settles the schema: one pass over every record of each shard."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from itertools import islice

from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.placement import has_fast_columns, pool_for
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.dataset.work_units import WorkUnit, work_units
from viewer.workers.pool import map_in_order


def schema_of(blocks: Iterable[Block]) -> Schema:
    schema = Schema()
    for block in blocks:
        schema.add(block.columns())
    return schema


def _survey_unit(unit: WorkUnit) -> Schema | str:
    try:
        return schema_of(unit.blocks())
    except ReadError as error:
        return str(error)


def _pool(dataset: ShardSet, shards: list[Shard]) -> AbstractContextManager[Executor | None]:
    first = schema_of(islice(dataset.shard_blocks(shards[0]), 1)) if shards else Schema()
    return pool_for(shards, native=has_fast_columns(shards, first), workers=1)


def settle_schema(
    dataset: ShardSet, processes: bool = False, on_settled: Callable[[Shard], None] | None = None
) -> Schema:
    """Give each shard its `schema`, indexing first where that is still to do.

    With `processes`, a large pass runs in a child process, away from the window's GIL.
    """
    dataset.index()
    unsettled = [shard for shard in dataset.shards if shard.schema is None and not shard.error]
    with _pool(dataset, unsettled) if processes else nullcontext() as pool:
        for shard in unsettled:
            schema = Schema()
            for _, part in map_in_order(_survey_unit, work_units(shard), pool):
                if isinstance(part, str):
                    shard.fail(part)
                    break
                schema.merge(part)
            else:
                shard.schema = schema
                if on_settled:
                    on_settled(shard)
    return dataset.settled_schema() or Schema()
