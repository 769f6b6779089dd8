"""Writes chosen records of files whose plugin lists them, in their own format."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.limits import ROW_BITS
from viewer.core.plugins.record_list import RecordList
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.shard import Shard
from viewer.tasks.export.outgoing import keys_of
from viewer.tasks.output import check_target, output_file


def listed_keys(picks: Iterable[Pick], order: Integers | None) -> Integers:
    keys = np.concatenate([np.empty(0, np.int64), *map(keys_of, picks)])
    return keys if order is None else order[np.isin(order, keys)]


def _picked(dataset: ShardSet, keys: Integers, like: Shard) -> list[tuple[RecordList, Integers]]:
    picked = []
    for run in np.split(keys, np.flatnonzero(np.diff(keys >> ROW_BITS)) + 1) if len(keys) else ():
        shard = dataset.shards[int(run[0]) >> ROW_BITS]
        if shard.table.listed is None:
            raise mixed_layouts(like, shard)
        picked.append((shard.table.listed, run & ((1 << ROW_BITS) - 1)))
    return picked


def write_listed(
    dataset: ShardSet, keys: Integers, like: Shard, path: Path, force: bool, compression: str | None
) -> Path | None:
    """Return the path of the companion that was written beside it."""
    assert like.table.listed is not None
    picked = _picked(dataset, keys, like)
    beside = None
    if like.spec.companion:
        beside = path.with_suffix(Path(like.spec.companion.path).suffix)
        if compression or beside == path:
            raise UsageError(f"End the name as {like.name} ends, so that its index fits it.")
        check_target(beside, dataset, force)
    with output_file(path, dataset, force, compression) as out:
        index = like.table.listed.write(picked, out)
        if beside and index is not None:
            with output_file(beside, dataset, force) as second:
                second.write(index)
    return beside


def listed_notes(dataset: ShardSet, keys: Integers, like: Shard) -> list[str]:
    """How a file of these records differs from their files, and what could not be read in those."""
    assert like.table.listed is not None
    logs = (dataset.shards[n].table.findings for n in np.unique(keys >> ROW_BITS).tolist())
    unread = (one[2] for log in logs for one in log.wordings if one[0] == "unsupported")
    return like.table.listed.write_notes(_picked(dataset, keys, like)) + [
        f"Copied unread if it is in a record, and else left out: {message}"
        for message in dict.fromkeys(unread)
    ]


def mixed_layouts(one: Shard, other: Shard) -> UsageError:
    return UsageError(
        f"{one.name} and {other.name} lay out their records differently, so these cannot share a "
        "file. Write them one at a time."
    )
