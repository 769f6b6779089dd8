"""Makes and saves columns from the blocks that the deep check reads."""

from collections.abc import Callable, Mapping
from functools import partial

from viewer.dataset.shard import Shard
from viewer.table.chunks import Chunk
from viewer.table.in_workers import ColumnWork, Worked
from viewer.table.recipe import Recipe
from viewer.table.shard_pass import ShardPass
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Places

_Works = Mapping[int, ColumnWork | None]


def _take(usual: ColumnWork | None, others: _Works, rows: BlockRows) -> Worked | None:
    block = rows.block
    work = others.get(block.shard, usual)
    return work.on([block], block.first_row + block.count) if work and block.count else None


class SharedRead:
    """A collector for the deep check, which hands `consume` the chunks of a whole pass.

    What an earlier pass saved is not made again. Close it, so that a cancelled one saves too.
    """

    def __init__(self, recipe: Recipe, consume: Callable[[Chunk], object]) -> None:
        self._recipe, self._consume = recipe, consume
        shards = [one for one in recipe.dataset.shards if one.rows and not one.error]
        self._works = {one.number: ShardPass(recipe, one).work_left() for one in shards}
        # This goes to a worker with each unit, so it must not grow with the number of shards.
        usual = self._works[shards[-1].number] if shards else None
        others = {number: work for number, work in self._works.items() if work != usual}
        self.take: Callable[[BlockRows], Worked | None] = partial(_take, usual, others)
        self._open: tuple[Shard, ShardPass] | None = None
        self._rows = 0

    def is_saved(self, shard: Shard) -> bool:
        """Whether its chunks can be had without its blocks."""
        return shard.number in self._works and not self._works[shard.number]

    def keep(self, shard: Shard, taken: Worked | None) -> None:
        if not self._open or self._open[0] is not shard:
            self.close()
            self._open = shard, ShardPass(self._recipe, shard)
            for chunk in () if self._works[shard.number] else self._open[1].chunks():
                self._consume(chunk)
        if taken and not shard.error:  # rows after a gap would be saved in the wrong place
            chunk = self._open[1].keep(taken)
            self._rows += len(chunk)
            self._consume(chunk)

    def finish(self) -> list[tuple[Shard, Places]]:
        self.close()
        return []

    def close(self) -> None:
        if self._open:
            shard, saving = self._open
            saving.finish(self._rows == shard.rows and not shard.error)
        self._open, self._rows = None, 0
