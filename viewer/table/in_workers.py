"""Runs costly providers on every core."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.dataset.shard import Shard
from viewer.dataset.work_units import WorkUnit, work_units
from viewer.table.chunks import Chunk, chunk_of, joined
from viewer.table.provider import Provider
from viewer.table.recipe import family_of
from viewer.workers.pool import ProcessPool, map_in_order

_UNIT_BYTES = 4 * MIB


@dataclass(slots=True)
class Worked:
    """The same rows with their `stored` features and with the `made` ones; and all names `met`."""

    stored: Chunk
    made: Chunk
    met: list[str]


def worked_units(
    shard: Shard, providers: Sequence[Provider], kept: frozenset[str]
) -> Iterator[Worked]:
    """In file order. Of the stored features, only the `kept` families come back."""
    with shard.reading():
        shard.table.index()
    work, units = partial(_work, providers, kept), work_units(shard, _UNIT_BYTES, split_packed=True)
    with ProcessPool() as pool, shard.reading():
        yield from (worked for _, worked in map_in_order(work, units, pool))


def _work(providers: Sequence[Provider], kept: frozenset[str], unit: WorkUnit) -> Worked:
    inputs, met = kept.union(*(one.needs for one in providers)), dict[str, None]()

    def wanted(name: str) -> bool:
        met[name] = None
        return family_of(name) in inputs

    stored, made = [], []
    for block in unit.blocks():
        pick = block, np.arange(block.count)
        chunk = chunk_of(pick, wanted)
        given = (one.columns(chunk, pick) for one in providers)
        made.append(replace(chunk, features={n: list(one[n]) for one in given for n in one}))
        features = {
            name: chunk.features[name] for name in chunk.features if family_of(name) in kept
        }
        stored.append(replace(chunk, features=features))
    if sum(map(len, stored)) != unit.rows:
        raise ReadError("A file changed after it was indexed. Open it again.")
    return Worked(joined(stored), joined(made), list(met))
