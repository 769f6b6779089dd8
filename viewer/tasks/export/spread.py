"""Has a cluster's workers write the shards of a split.

They first tell which records go out, so that each shard's records are settled here. Every try at
a run of shards writes to a folder of its own, and only the files of the try that answered are
taken. So a worker that dies, or that was only thought dead, leaves no part and no double.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from viewer.core.errors import ClusterError
from viewer.core.limits import ROW_BITS
from viewer.core.plugins.contracts import ArrayFormat
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import ListedRows
from viewer.storage.backends import storage_for
from viewer.storage.paths import is_url, join
from viewer.table.spread.errands import Errand, pieces_of, run_errands
from viewer.table.spread.replica import Replica
from viewer.tasks.export.bucket import MARKER, files_in, send_files
from viewer.tasks.export.outgoing import Counts, Exported, Outgoing, keys_of
from viewer.tasks.export.reorder import places_in
from viewer.tasks.export.shard_run import ShardRun
from viewer.tasks.export.sidecars import WrittenShard
from viewer.tasks.output import naming_failures
from viewer.workers.cluster_call import this_worker
from viewer.workers.events import Report

_RUNS_A_THREAD = 4  # so that a death costs little, and a slow worker holds nobody up
_Sieve = Callable[[ShardSet], Outgoing]


@dataclass(slots=True)
class Delivered:
    """`files` give the path or URL where each waits, by its name."""

    outcome: Exported
    shards: list[WrittenShard] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)


def outgoing_keys(outgoing: Outgoing, choice: Choice, report: Report) -> Integers:
    """Those of `outgoing.picks`, which are counted likewise."""
    dataset, errands = outgoing.dataset, []
    assert dataset.cluster
    outgoing.require_readable(choice)
    for piece in pieces_of(choice.shards_of(dataset)):
        own = Choice(shards=[shard.number for shard in piece])
        bounds = key_of(piece[0].number, 0), key_of(piece[-1].number + 1, 0)
        if choice.keys is not None:
            own = replace(own, keys=ListedRows(choice.keys.between(*bounds)))
        errands.append(Errand(piece, partial(_sift, outgoing.portable(*bounds), own)))
    found = [np.empty(0, np.int64)]
    for keys, counts in run_errands(dataset, dataset.cluster, errands, report, saving=False):
        found.append(keys)
        outgoing.count_in(counts)
    return np.concatenate(found)


def _sift(sieve: _Sieve, choice: Choice, replica: Replica) -> tuple[Integers, Counts]:
    outgoing = sieve(replica)
    keys = np.concatenate([np.empty(0, np.int64), *map(keys_of, outgoing.picks(choice))])
    return keys, outgoing.counts


def write_on_workers(
    outgoing: Outgoing, whole: ShardRun, keys: Integers, hidden: str, report: Report
) -> Iterator[Delivered]:
    """`keys` ascend. The files are left under `hidden`, a folder or URL that holds MARKER."""
    dataset, errands = outgoing.dataset, []
    assert dataset.cluster
    target = outgoing.outcome.target
    like, runs = dataset.shards[whole.like], max(dataset.cluster.threads, 2)
    if isinstance(like.format, ArrayFormat) and not like.table.listed:
        runs = 1  # all the rows together settle the types and shapes
    elif whole.order is None:  # in another order, each run may have to read every file
        runs *= _RUNS_A_THREAD
    if whole.order is not None:
        keys = keys[places_in(keys, whole.order)]
    starts, runs = [*accumulate(whole.sizes, initial=0)], min(runs, whole.parts)
    for first, stop in pairwise(whole.parts * run // runs for run in range(runs + 1)):
        own = keys[starts[first] : starts[stop]]
        run = replace(whole, first=first, sizes=whole.sizes[first:stop])
        if whole.order is not None:
            run = replace(run, order=own)
        own = np.sort(own)
        numbers = sorted({whole.like, *np.unique(own >> ROW_BITS).tolist()})
        sieve = outgoing.portable(int(own[0]), int(own[-1]) + 1)
        task = partial(_write, sieve, Choice(ListedRows(own), numbers), run, hidden, target)
        errands.append(Errand([dataset.shards[number] for number in numbers], task))
    return run_errands(dataset, dataset.cluster, errands, report, saving=False)


def _write(
    sieve: _Sieve, choice: Choice, run: ShardRun, hidden: str, target: str, replica: Replica
) -> Delivered:
    if storage_for(hidden).stat(join(hidden, MARKER)) is None:
        raise ClusterError(
            f"{this_worker()} cannot see {target}. Write to a disk or a bucket that every worker "
            "shares with this machine."
        )
    own, done = join(hidden, os.urandom(8).hex()), Delivered(Exported(target))
    chosen = sieve(replica).picks(choice)
    with naming_failures(target):
        if is_url(own):
            with tempfile.TemporaryDirectory(prefix="recordscope-") as scratch:
                for shard in run.write(replica, chosen, Path(scratch), done.outcome):
                    done.shards.append(shard)
                    done.files |= send_files(Path(scratch), own)
        else:
            os.mkdir(own)
            done.shards += run.write(replica, chosen, Path(own), done.outcome)
            done.files = {name: join(own, name) for name in files_in(Path(own))}
    return done
