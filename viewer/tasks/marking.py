"""Marks the records that a condition or a range of numbers chooses."""

import numpy as np

from viewer.core.errors import ReadError, UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, picks
from viewer.table.marks.mark import Change
from viewer.table.marks.store import mark_records
from viewer.workers.events import Report, ignore


def mark_chosen(
    dataset: ShardSet,
    change: Change,
    where: str | None,
    records: tuple[int, int | None],
    report: Report = ignore,
) -> tuple[int, int]:
    """How many records were chosen, and how many of their marks changed."""
    if where is None:
        chosen = picks(dataset, Choice(records=records), report)
        parts = [rows + key_of(block.shard, block.first_row) for block, rows in chosen]
        keys = np.concatenate([np.empty(0, np.int64), *parts])
    else:
        from viewer.tasks.query.search import choose

        found = choose(dataset, where, records, report).keys
        assert found is not None
        keys = found.keys(0, len(found))
    if dataset.errors:  # the numbers of later records would be in doubt
        raise ReadError(f"Nothing was marked, as a file could not be read. {dataset.errors[0]}")
    if where is None and not len(keys) and records[0] != records[1]:
        raise UsageError(f"There is no record in that range: the dataset has {dataset.rows:,}.")
    return len(keys), len(mark_records(dataset, keys, change, report).keys)
