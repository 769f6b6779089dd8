"""A numeric feature against record number, thinned so that any dataset can be drawn."""

import time
from dataclasses import dataclass

import numpy as np

from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import without_nulls
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice
from viewer.table.recipe import Recipe
from viewer.table.sql_columns import family
from viewer.table.table_pass import TablePass
from viewer.workers.events import Event, Report

_MOST_POINTS = 12_000
_INTERVAL_SECONDS = 0.5


@dataclass(slots=True)
class Trend(Event):
    """Of each `stride` records there remain the first, the lowest and the highest.

    A list counts as the mean of its finite values, and `averaged` says that there was one.
    """

    keys: Integers
    numbers: Integers
    values: NumpyArray
    stride: int = 1
    averaged: bool = False
    complete: bool = False


def _means(column: Column) -> tuple[Integers, NumpyArray]:
    """The rows that have a finite value, and their means."""
    filled = np.diff(column.bounds) > 0
    starts, finite = column.bounds[:-1][filled], np.isfinite(column.values)
    with np.errstate(all="ignore"):
        totals = np.add.reduceat(np.where(finite, column.values, 0), starts, dtype=np.float64)
        means = totals / np.add.reduceat(finite, starts, dtype=np.int64)
    return column.rows[filled][np.isfinite(means)], means[np.isfinite(means)]


def _kept(numbers: Integers, values: NumpyArray, stride: int) -> Integers:
    begins = np.diff(numbers // stride, prepend=-1) > 0
    starts, group = np.flatnonzero(begins), np.cumsum(begins) - 1
    kept = [starts]
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == extreme.reduceat(values, starts)[group])
        kept.append(hits[np.diff(group[hits], prepend=-1) > 0])
    return np.unique(np.concatenate(kept))


def trend(dataset: ShardSet, feature: str, over: Choice, report: Report) -> Trend:
    """Reports the Trend so far as it goes."""
    keys = numbers = np.empty(0, np.int64)
    values, stride, averaged, due = np.empty(0), 1, False, 0.0
    reading = TablePass(Recipe(dataset, frozenset([family(feature)])), over)
    for chunk in reading.chunks(_INTERVAL_SECONDS, report):
        means = np.full(len(chunk), np.nan)
        for column in map(without_nulls, chunk.features.get(feature, ())):
            if column.byte_bounds is None and column.values.dtype.kind in "biuf":
                averaged |= bool((np.diff(column.bounds) > 1).any())
                rows, found = _means(column)
                means[rows] = found
        rows = np.flatnonzero(~np.isnan(means))
        keys = np.concatenate([keys, chunk.keys[rows]])
        numbers = np.concatenate([numbers, chunk.numbers(dataset)[rows]])
        values = np.concatenate([values, means[rows]])
        while True:
            kept = _kept(numbers, values, stride)
            keys, numbers, values = keys[kept], numbers[kept], values[kept]
            if len(keys) <= _MOST_POINTS:
                break
            stride *= 2
        if time.monotonic() >= due:
            report(Trend(keys, numbers, values, stride, averaged))
            due = time.monotonic() + _INTERVAL_SECONDS
    complete = not any(shard.error for shard in over.shards_of(dataset))
    return Trend(keys, numbers, values, stride, averaged, complete)
