"""A pass over the chosen records of a dataset, with each value in the type that it has."""

from collections.abc import Generator, Iterator
from contextlib import closing

from viewer.dataset.record import key_of, split_key
from viewer.dataset.row_set import Choice, Pick, picks
from viewer.dataset.shard import Shard
from viewer.table.chunks import Chunk, gathered
from viewer.table.recipe import Recipe
from viewer.table.shard_pass import ShardPass
from viewer.workers.events import Progress, Report, ignore


class TablePass:
    def __init__(self, recipe: Recipe, choice: Choice) -> None:
        self._recipe, self._choice, self._dataset = recipe, choice, recipe.dataset
        self._latest: tuple[Shard, ShardPass] | None = None
        # What is saved tells of whole files: their types and their damage. A range has its own.
        self._ranged = choice.keys is None and choice.records != (0, None)

    def chunks(self, seconds: float | None, report: Report) -> Iterator[Chunk]:
        """`seconds` is as for `gathered`."""
        return gathered(self._parts(seconds, report), seconds)

    def first(self) -> Chunk:
        """A look at the first few records, which saves nothing."""
        with closing(self._parts(0, ignore, looking=True)) as parts:
            return next(parts, Chunk())

    def chunk(self, pick: Pick) -> Chunk:
        """The columns of rows that were read already."""
        shard = self._dataset.shards[pick[0].shard]
        if not self._latest or self._latest[0] is not shard:
            self._latest = shard, ShardPass(self._recipe, shard, self._ranged)
        return self._latest[1].chunk(pick)

    def over(self, shard: Shard) -> ShardPass | None:
        """None for a shard that cannot be read."""
        with shard.reading():
            if not shard.error:
                shard.open()
        return None if shard.error else ShardPass(self._recipe, shard, self._ranged)

    def _parts(
        self, seconds: float | None, report: Report, looking: bool = False
    ) -> Generator[Chunk, None, None]:
        choice = self._choice
        if not looking and (spread := self._spread(report)):
            yield from spread
            return
        if choice.most_bytes is not None or self._ranged:
            yield from map(self.chunk, picks(self._dataset, choice, report))
            return
        shards = choice.shards_of(self._dataset)
        before, total = 0, max(sum(shard.size for shard in shards), 1)
        for shard in shards:
            reading = self.over(shard) if self._has_chosen(shard) else None
            for chunk in reading.chunks(choice.keys, seconds, looking) if reading else ():
                yield chunk
                passed = (split_key(int(chunk.keys[-1]))[1] + 1) / max(shard.rows, 1)
                share = passed if shard.counted else passed * shard.table.progress
                report(Progress((before + share * shard.size) / total))
            before += shard.size

    def _spread(self, report: Report) -> Iterator[Chunk] | None:
        """The chunks by way of the dataset's cluster, unless this machine must make them."""
        cluster, choice = self._dataset.cluster, self._choice
        if not cluster or choice.most_bytes is not None or self._ranged or self.is_saved():
            return None
        from viewer.table.spread.columns import obstacle, spread_chunks

        if reason := obstacle(self._recipe):
            cluster.say(reason)
            return None
        shards = list(filter(self._has_chosen, choice.shards_of(self._dataset)))
        return spread_chunks(cluster, self._recipe, shards, choice.keys, report)

    def is_saved(self) -> bool:
        """Whether no file need be read beyond its first bytes."""
        shards = filter(self._has_chosen, self._choice.shards_of(self._dataset))
        return all(one is None or one.is_saved() for one in map(self.over, shards))

    def _has_chosen(self, shard: Shard) -> bool:
        if self._choice.keys is None:
            return True
        first = self._choice.keys.first_from(key_of(shard.number, 0))
        return first is not None and split_key(first)[0] == shard.number
