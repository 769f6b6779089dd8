"""The pass that profiles every feature.

Whole shards are profiled a piece at a time, and the pieces merged. The figures are then the same
whether this machine or a cluster read the pieces.
"""

import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.table.chunks import Chunk
from viewer.table.joined.columns import joined_families
from viewer.table.recipe import Recipe
from viewer.table.spread.errands import Errand, pieces_of, run_errands
from viewer.table.spread.replica import Replica
from viewer.table.sql_columns import family, sql_columns
from viewer.table.table_pass import TablePass
from viewer.tasks.profile.feature import RunningFeature
from viewer.tasks.profile.running import RunningProfile
from viewer.tasks.profile.summary import Profile
from viewer.tasks.query.values import computed_chunks
from viewer.workers.events import Report, ignore, within


class _Profiling:
    def __init__(
        self,
        dataset: ShardSet,
        over: Choice,
        interval: float | None,
        report: Report,
        like: Profile | None,
        expression: str | None,
        fields: Schema,
    ) -> None:
        self._dataset, self._over, self._interval, self._report = dataset, over, interval, report
        self._like, self._expression, self._fields = like, expression, fields
        self._total = RunningProfile()
        self._due = time.monotonic() + (interval or 0) / 4

    def run(self) -> Profile:
        dataset, over, interval, report = self._dataset, self._over, self._interval, self._report
        if self._expression is not None:
            self._take(computed_chunks(dataset, self._expression, over, interval, report))
            return self._summary(self._total)
        joined, inner = joined_families(dataset), list(map(family, self._fields.features))
        if over != Choice(shards=over.shards):
            recipe = Recipe(dataset, None, [*joined, *inner])
            self._take(TablePass(recipe, over).chunks(interval, report))
        elif dataset.cluster:
            self._spread(Recipe(dataset, None, inner), joined)
        else:
            self._read_pieces(Recipe(dataset, None, [*joined, *inner]))
        return self._summary(self._total)

    def _read_pieces(self, recipe: Recipe) -> None:
        shards = self._over.shards_of(self._dataset)
        done, total = 0, sum(shard.size for shard in shards) or 1
        for piece in pieces_of(shards):
            size = sum(shard.size for shard in piece)
            share = within(self._report, done / total, size / total)
            self._take(_pass_over(recipe, piece).chunks(self._interval, share))
            done += size

    def _spread(self, recipe: Recipe, joined: list[str]) -> None:
        dataset, over = self._dataset, self._over
        assert dataset.cluster
        pieces = pieces_of(over.shards_of(dataset))
        saved = [_pass_over(recipe, piece).is_saved() for piece in pieces]
        task = partial(_profile_piece, self._fields)
        errands = [Errand(one, task) for one, known in zip(pieces, saved, strict=True) if not known]
        answers = run_errands(dataset, dataset.cluster, errands, self._report)
        for piece, known in zip(pieces, saved, strict=True):
            if known:
                self._take(_pass_over(recipe, piece).chunks(None, ignore))
            else:
                self._total.merge(next(answers))
                self._report_at_times(RunningProfile())
        if joined:  # only this machine has the tables, so the workers give just their keys
            columns, recipe = RunningProfile(), Recipe(dataset, frozenset(joined))
            for piece in pieces:
                part = RunningProfile()
                for chunk in _pass_over(recipe, piece).chunks(None, ignore):
                    own = chunk.features.keys() - self._total.features.keys()
                    chunk.features = {n: one for n, one in chunk.features.items() if n in own}
                    part.add(chunk, self._fields)
                columns.merge(part)
            self._total.merge_features(columns)

    def _take(self, chunks: Iterator[Chunk]) -> None:
        piece = RunningProfile()
        for chunk in chunks:
            piece.add(chunk, self._fields)
            self._report_at_times(piece)
        self._total.merge(piece)

    def _report_at_times(self, piece: RunningProfile) -> None:
        if self._interval and (began := time.monotonic()) >= self._due:
            so_far = piece if piece.records else self._total
            if piece.records and self._total.records:
                (so_far := deepcopy(self._total)).merge(piece)
            self._report(self._summary(so_far))
            self._due = time.monotonic() + max(self._interval, 10 * (time.monotonic() - began))

    def _summary(self, seen: RunningProfile) -> Profile:
        schema, features, records = seen.schema, seen.features, seen.records
        columns = dict(zip(schema.features, sql_columns(schema), strict=True))
        if self._expression is not None:
            columns = {n: replace(one, name=n, computed=True) for n, one in columns.items()}
        # An expression has a value for a damaged record too.
        intact = records - seen.damaged * (self._expression is None)
        found = {
            name: features[name].profile(column, schema.features[name], intact)
            for name, column in columns.items()
        }
        if self._like:
            found = {
                name: features.get(name, RunningFeature()).like(whole, found.get(name), intact)
                for name, whole in self._like.features.items()
            }
        shards, chosen = self._over.shards_of(self._dataset), self._over.keys
        complete = not any(shard.error for shard in shards)
        if chosen is None:
            complete &= all(shard.table.done for shard in shards)
        complete &= records == (sum(one.rows for one in shards) if chosen is None else len(chosen))
        undecoded = 0 if schema.overflowed else seen.undecoded
        return Profile(records, seen.damaged, undecoded, complete, schema.overflowed, found)


def _pass_over(recipe: Recipe, shards: Sequence[Shard]) -> TablePass:
    return TablePass(recipe, Choice(shards=[shard.number for shard in shards]))


def _profile_piece(fields: Schema, replica: Replica) -> RunningProfile:
    piece, recipe = RunningProfile(), Recipe(replica, None, map(family, fields.features))
    for chunk in _pass_over(recipe, replica.own).chunks(None, ignore):
        piece.add(chunk, fields)
    return piece


def profile(
    dataset: ShardSet,
    over: Choice = EVERYTHING,
    interval: float | None = None,
    report: Report = ignore,
    like: Profile | None = None,
    expression: str | None = None,
    fields: Schema | None = None,
) -> Profile:
    """Of every stored or joined feature, or of one SQL `expression`, which is then its name.

    `fields` are inner fields to profile beside the features. With `like`,
     the profile of more records, each feature has the bars that it has there.
    A partial Profile is reported every `interval` seconds.
    """
    return _Profiling(dataset, over, interval, report, like, expression, fields or Schema()).run()
