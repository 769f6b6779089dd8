"""Runs costly providers on every core."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.dataset.work_units import WorkUnit, work_units
from viewer.table.chunks import Chunk, chunk_of, joined
from viewer.table.provider import Provider
from viewer.table.recipe import family_of
from viewer.workers.pool import ProcessPool, map_in_order

_UNIT_BYTES = 4 * MIB


@dataclass(slots=True)
class Worked:
    """The same rows with their `stored` features and with the `made` ones; and all names `met`.

    `given` are the families of the providers that ran.
    """

    stored: Chunk
    made: Chunk
    met: list[str]
    given: frozenset[str]


@dataclass(frozen=True, slots=True)
class ColumnWork:
    """Providers, each with the rows that an earlier pass saved, and the stored families to keep."""

    providers: Sequence[tuple[Provider, int]]
    kept: frozenset[str]

    def on(self, blocks: Iterable[Block], end: int) -> Worked:
        """Of consecutive blocks, which stop before row `end`."""
        providers = [one for one, saved in self.providers if saved < end]
        inputs, met = self.kept.union(*(one.needs for one in providers)), dict[str, None]()

        def wanted(name: str) -> bool:
            met[name] = None
            return family_of(name) in inputs

        stored, made = [], []
        for block in blocks:
            pick = block, np.arange(block.count)
            chunk = chunk_of(pick, wanted)
            given = (one.columns(chunk, pick) for one in providers)
            made.append(replace(chunk, features={n: list(one[n]) for one in given for n in one}))
            kept = {n: parts for n, parts in chunk.features.items() if family_of(n) in self.kept}
            stored.append(replace(chunk, features=kept))
        names = frozenset(name for one in providers for name in one.names)
        return Worked(joined(stored), joined(made), list(met), names)


def worked_units(shard: Shard, work: ColumnWork) -> Iterator[Worked]:
    """In file order."""
    with shard.reading():
        shard.table.index()
    units = work_units(shard, _UNIT_BYTES, split_packed=True)
    with ProcessPool() as pool, shard.reading():
        yield from (worked for _, worked in map_in_order(partial(work_on_unit, work), units, pool))


def work_on_unit(work: ColumnWork, unit: WorkUnit) -> Worked:
    worked = work.on(unit.blocks(), unit.first_row + unit.rows)
    if len(worked.stored) != unit.rows:
        raise ReadError("A file changed after it was indexed. Open it again.")
    return worked
