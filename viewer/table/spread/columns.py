"""A pass whose columns a cluster's workers make, a work unit at a time, for the client to save."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from viewer.core.errors import ReadError
from viewer.dataset.rows import Rows
from viewer.dataset.shard import Shard
from viewer.dataset.work_units import WorkUnit, work_units
from viewer.table.chunks import Chunk
from viewer.table.in_workers import ColumnWork, Worked, work_on_unit
from viewer.table.recipe import Recipe
from viewer.table.shard_pass import ShardPass
from viewer.table.spread.errands import survey_on
from viewer.workers.events import Progress, Report, within
from viewer.workers.pool import map_in_order

if TYPE_CHECKING:
    from viewer.workers.cluster import Cluster

_FEW_SHARDS = 8  # too few to keep the workers busy with one compressed file each
_AHEAD_A_THREAD = 4  # answers wait in memory


def obstacle(recipe: Recipe) -> str | None:
    """Why only this machine can make these columns."""
    if recipe.families is None:
        return "The query names every column, so this machine reads the files for it."
    portable = recipe.portable(recipe.providers)
    for provider in recipe.providers:
        if provider.reads_records and provider not in portable:
            return (
                "A column needs whole records together with what only this machine has, so this "
                "machine reads the files for it."
            )
    return None


def spread_chunks(
    cluster: "Cluster", recipe: Recipe, shards: Sequence[Shard], keys: Rows | None, report: Report
) -> Iterator[Chunk]:
    """Whole shards are worked even for some `keys`, since only whole ones are saved."""
    survey_on(cluster, recipe.dataset, within(report, 0, 0.3))
    plan: list[tuple[Shard, ColumnWork | None, list[WorkUnit]]] = []
    for shard in (one for one in shards if one.rows and not one.error):
        work = ShardPass(recipe, shard).work_left(elsewhere=True)
        units = [*work_units(shard, split_packed=len(shards) < _FEW_SHARDS)] if work else []
        plan.append((shard, work, units))
    calls = ((work, unit) for _, work, units in plan if work for unit in units)
    ahead = _AHEAD_A_THREAD * max(cluster.threads, 4)
    done, total = 0, max(sum(shard.rows for shard, _, _ in plan), 1)
    with closing(map_in_order(columns, calls, cluster, ahead)) as answers:
        for shard, work, units in plan:
            own = (answer for _, answer in islice(answers, len(units)))
            reading = ShardPass(recipe, shard)
            for chunk in _kept(reading, shard, own) if work else reading.chunks():
                done += len(chunk)
                if keys is not None:
                    chosen = keys.between(int(chunk.keys[0]), int(chunk.keys[-1]) + 1)
                    chunk = chunk.take(np.searchsorted(chunk.keys, chosen))
                if len(chunk):
                    yield chunk
                report(Progress(0.3 + 0.7 * done / total))


def _kept(reading: ShardPass, shard: Shard, answers: Iterator[Worked | str]) -> Iterator[Chunk]:
    rows = 0
    try:
        for answer in answers:
            if isinstance(answer, str):
                shard.fail(f"On a worker of the cluster: {answer}")
            elif not shard.error:  # rows after a gap would be saved in the wrong place
                rows += len(answer.stored)
                yield reading.keep(answer)
    finally:
        reading.finish(rows == shard.rows and not shard.error)


def columns(call: tuple[ColumnWork, WorkUnit]) -> Worked | str:
    """Runs on the worker. The columns, or why the unit could not be read."""
    try:
        return work_on_unit(*call)
    except ReadError as error:
        return str(error)
