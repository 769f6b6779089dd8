"""Settles the schema: one pass over every record of each shard, which saves its small columns."""

from dataclasses import dataclass
from itertools import islice

from viewer.dataset.dataset import ShardSet
from viewer.dataset.placement import has_fast_columns, needs_process
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.table.recipe import Recipe
from viewer.table.shard_pass import ShardPass
from viewer.tasks.runner import run_apart
from viewer.workers.events import Event, Report, ignore


@dataclass(frozen=True, slots=True)
class _Surveyed(Event):
    shard: int
    schema: Schema | None
    error: str | None


def _unsettled(dataset: ShardSet) -> list[Shard]:
    return [shard for shard in dataset.shards if shard.schema is None and not shard.error]


def _survey(dataset: ShardSet, report: Report) -> None:
    for shard in _unsettled(dataset):
        with shard.reading():
            shard.open()
            ShardPass(Recipe(dataset, frozenset()), shard).survey()
        report(_Surveyed(shard.number, shard.schema, shard.error))


def _is_python_bound(dataset: ShardSet, shards: list[Shard]) -> bool:
    first = Schema()
    for block in islice(dataset.shard_blocks(shards[0]), 1):
        first.add(block.columns())
    return needs_process(shards, native=has_fast_columns(shards, first))


def settle_schema(dataset: ShardSet, processes: bool = False) -> Schema:
    """Give each shard its `schema`, indexing first where that is still to do.

    With `processes`, a large pass runs in a child process, away from the window's GIL.
    """

    def take(event: Event) -> None:
        if isinstance(event, _Surveyed):
            dataset.shards[event.shard].schema = event.schema
            if event.error:
                dataset.shards[event.shard].fail(event.error)

    dataset.index()
    if processes and (unsettled := _unsettled(dataset)) and _is_python_bound(dataset, unsettled):
        run_apart(_survey, dataset, take, with_index=True)
    else:
        _survey(dataset, ignore)
    return dataset.settled_schema() or Schema()
