"""Makes the columns of small Examples on a second thread, while the first reads and verifies.

Blocks go over in runs and come back joined, since each handover is a wait for the GIL.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from viewer.core.cancel import CancelToken
from viewer.core.limits import MIB
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Container
from viewer.dataset.row_set import Pick
from viewer.dataset.shard import Shard
from viewer.storage.paths import is_url
from viewer.table.chunks import Chunk, chunk_of, joined
from viewer.table.recipe import family_of
from viewer.workers.cores import usable_cores
from viewer.workers.pool import map_in_order

_FIRST_BLOCKS = 4  # a short pass needs no thread, and first results must not wait for a run
_MANY_ROWS = 256  # with fewer in a block, reading it is all the work
_BLOCK_BYTES = 2 * MIB
_RUN_BLOCKS = 3  # with more, the allocator gives their pages back and must fetch them again
_RUNS_AHEAD = 2
_JOINED_BLOCKS, _JOINED_BYTES = 21, 8 * MIB


def pays(shard: Shard, blocks_read: int, latest: Pick) -> bool:
    container, (block, rows) = shard.format, latest
    return (
        blocks_read >= _FIRST_BLOCKS
        and len(rows) >= _MANY_ROWS
        and block.nbytes <= _BLOCK_BYTES
        and isinstance(container, Container)
        and container.releases_gil
        and traits.has(shard.table.payload, traits.TF_EXAMPLE)
        and not is_url(shard.path)
        and usable_cores() > 1
    )


def chunks(picks: Iterator[Pick], families: frozenset[str]) -> Iterator[tuple[Chunk, list[str]]]:
    """Each with the names of all the features met. A large block is the last that it takes."""
    token, thread = CancelToken(), ThreadPoolExecutor(1, "columns")
    names: dict[str, None] = {}
    held: list[Chunk] = []

    def wanted(name: str) -> bool:
        names[name] = None
        return family_of(name) in families

    def hand_over() -> tuple[Chunk, list[str]]:
        made = joined(held), list(names)
        held.clear()
        names.clear()
        return made

    def make(run: list[Pick]) -> tuple[Chunk, list[str]] | None:
        with token.active():
            while run:  # a block is let go as soon as it is done, so that its buffer is used again
                held.append(chunk_of(run.pop(0), wanted))
        full = len(held) >= _JOINED_BLOCKS or sum(one.nbytes for one in held) >= _JOINED_BYTES
        return hand_over() if full else None

    try:
        for _, made in map_in_order(make, _runs(picks), thread, _RUNS_AHEAD):
            if made:
                yield made
        if held:
            yield hand_over()
    finally:
        token.cancel()
        thread.shutdown(wait=False)


def _runs(picks: Iterator[Pick]) -> Iterator[list[Pick]]:
    run: list[Pick] = []
    for pick in picks:
        run.append(pick)
        if pick[0].nbytes > _BLOCK_BYTES:  # several huge records must not be held at once
            break
        if len(run) == _RUN_BLOCKS:
            yield run
            run = []
    if run:
        yield run
