"""Settles the schema: one pass over every record of each shard."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext

from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.dataset.work_units import (
    WORTH_PROCESSES_BYTES,
    WorkUnit,
    process_pool,
    run_units,
    work_units,
)
from viewer.tasks.runner import has_fast_columns, is_small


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


def settle_schema(
    dataset: ShardSet, processes: bool = False, on_settled: Callable[[Shard], None] | None = None
) -> Schema:
    """Give each shard its `schema`, indexing first where that is still to do.

    With `processes`, a large pass runs in a child process, away from the window's GIL.
    """
    dataset.index()
    unsettled = [shard for shard in dataset.shards if shard.schema is None and not shard.error]
    size = sum(shard.size * (8 if shard.compression else 1) for shard in unsettled)
    brief = is_small(dataset) or has_fast_columns(dataset, Schema())
    large = size > WORTH_PROCESSES_BYTES or not brief
    with process_pool(1) if processes and large else nullcontext() as pool:
        for shard in unsettled:
            schema = Schema()
            for _, part in run_units(_survey_unit, work_units(shard), pool):
                if isinstance(part, str):
                    shard.error = part
                    break
                schema.merge(part)
            else:
                shard.schema = schema
                if on_settled:
                    on_settled(shard)
    return dataset.settled_schema() or Schema()
