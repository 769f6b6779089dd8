"""Marking a million records, against hashing them: each mark is stored with a digest."""

import hashlib
import os
import tempfile
from unittest.mock import patch

from tests.benchmarks.files import small_payloads, small_records
from tests.benchmarks.harness import Row, best_of, duration, in_child

RECORDS = 1_000_000


def mark_all(path):
    """Seconds to mark every record, to change one mark of those, and to open them again."""
    import numpy as np

    from viewer.dataset.dataset import ShardSet
    from viewer.table.marks.mark import KEEP, REJECT
    from viewer.table.marks.store import mark_records, read_marks
    from viewer.tasks.marking import mark_chosen

    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, XDG_CACHE_HOME=home, XDG_DATA_HOME=home),
    ):
        dataset = ShardSet([path])
        works = (
            lambda: mark_chosen(dataset, REJECT, None, (0, None)) and read_marks(dataset),
            lambda: mark_records(dataset, np.array([5]), KEEP) and read_marks(dataset),
            lambda: read_marks(ShardSet([path])),
        )
        return [best_of(work, repeat=1) for work in works]


def run():
    (whole, one, again), peak = in_child(mark_all, small_records(RECORDS))
    payloads = small_payloads(10_000)
    hashing = best_of(lambda: [hashlib.blake2b(one).digest() for one in payloads])
    floor = hashing * RECORDS / len(payloads)
    measured = f"{whole / floor:.1f}× hashing them ({duration(whole)})"
    yield Row(f"mark {RECORDS:,} records", "reported", measured, peak=peak)
    for work, seconds in (("change one of those marks", one), ("open those marks again", again)):
        yield Row(work, "reported", f"{seconds / whole:.2f}× marking them ({duration(seconds)})")
