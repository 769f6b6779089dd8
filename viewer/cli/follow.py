"""Prints a dataset's records, and then those that are added to it."""

import sys
import time
from functools import partial

import numpy as np

from viewer.cli.common import index_with_progress, interruptibly
from viewer.cli.main import say
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.growth import GrowthFinder, unfollowed
from viewer.dataset.row_set import Choice, first_number, picks
from viewer.dataset.rows import KeySet, Rows
from viewer.tasks.export.json_lines import RowPrinter
from viewer.workers.events import Event

_POLL_SECONDS = 0.25
_IDLE_SHARE = 4  # it rests so many times as long as a look takes that finds nothing


def follow(
    dataset: ShardSet, printer: RowPrinter, where: str | None, records: tuple[int, int | None]
) -> None:
    """Until the end of the range of `records`, or Ctrl-C. Raises ReadError at a rewritten file."""
    if not dataset.remote:
        index_with_progress(dataset)
    if remark := unfollowed(dataset):
        say(remark)
    finder, (start, stop) = GrowthFinder(dataset), records
    dataset.take_in(finder.look())
    added: Rows | None = None  # at first, all
    while True:
        if where is not None and dataset.rows:
            added = interruptibly(partial(_matching, dataset, where, added))
        for block, rows in picks(dataset, Choice(added)):
            numbers = rows + first_number(dataset, block.shard) + block.first_row
            if len(rows := rows[(numbers >= start) & (stop is None or numbers < stop)]):
                sys.stdout.buffer.writelines(printer.lines(dataset, (block, rows)))
        sys.stdout.flush()
        if dataset.errors:
            raise ReadError(dataset.errors[0])
        if stop is not None and dataset.rows >= stop:
            return
        growth, pause = None, _POLL_SECONDS
        while not growth:
            _rest(pause)
            began = time.monotonic()
            growth = finder.look()
            pause = max(_POLL_SECONDS, _IDLE_SHARE * (time.monotonic() - began))
        added = dataset.take_in(growth)


def _rest(seconds: float) -> None:
    time.sleep(seconds)


def _matching(dataset: ShardSet, where: str, among: Rows | None) -> Rows:
    from viewer.tasks.query.search import search
    from viewer.tasks.query.updates import Matches, Restart

    found = KeySet()

    def take(event: Event) -> None:
        nonlocal found
        if isinstance(event, Restart):
            found = KeySet()
        elif isinstance(event, Matches):
            found.add(np.sort(event.keys))

    search(dataset, where, None, Choice(among), take)
    return found
