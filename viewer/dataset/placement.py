"""Whether a pass runs on a thread or in child processes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from viewer.core.limits import MIB
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Container, Payload
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard

if TYPE_CHECKING:
    from concurrent.futures import Executor

_FEW_BYTES = 4 * MIB
_FEW_ROWS = 4000
_USUAL_COMPRESSION = 8
_MANY_FEATURES = 100


def needs_process(shards: Sequence[Shard], native: bool = False) -> bool:
    """Plain Python starves the window of the GIL and uses one core, so it goes to a process.

    `native` work runs outside the GIL, and a little work is over before a process has started.
    """
    if native:
        return False
    size = sum(one.size * (_USUAL_COMPRESSION if one.compression else 1) for one in shards)
    return size > _FEW_BYTES or sum(one.rows for one in shards) > _FEW_ROWS


def pool_for(
    shards: Sequence[Shard],
    native: bool = False,
    workers: int | None = None,
    cluster: "Executor | None" = None,
) -> "AbstractContextManager[Executor | None]":
    """The executor for `map_in_order` over these shards."""
    from viewer.workers.pool import ProcessPool

    if cluster:
        return nullcontext(cluster)
    return ProcessPool(workers) if needs_process(shards, native) else nullcontext()


def has_fast_columns(shards: Sequence[Shard], schema: Schema) -> bool:
    """Whether reading columns is native work, going by the shards opened so far."""

    def fast(shard: Shard) -> bool:
        if shard.spec.listing:
            return False
        if not isinstance(shard.format, Container):
            if shard.table.listed:
                return False
            arrays = (one for part in shard.table.parts for one in part.file.arrays.values())
            if any(array.dtype.hasobject for array in arrays):
                return False
            return all(array.dtype.kind not in "SUV" for array in shard.table.arrays.values())
        payload = shard.table.payload
        has_kernel = payload is not None and type(payload).columns is not Payload.columns
        has_kernel &= not traits.has(payload, traits.SCHEMA)
        return shard.format.releases_gil and (has_kernel or not shard.rows)

    return len(schema.features) <= _MANY_FEATURES and all(map(fast, shards))
