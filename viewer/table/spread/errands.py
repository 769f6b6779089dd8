"""Errands: a worker runs an ordinary task on some whole shards, and brings back what it learnt.

That is each shard's index and schema, and the columns that the task saved. The worker saves them
in a folder that lasts for the errand, and the client puts them in its own cache.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from viewer.core.app_dirs import caching_in
from viewer.core.atomic import replacing
from viewer.core.errors import ClusterError, ReadError, UnsupportedError
from viewer.core.limits import KIB, MIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import ScanResult
from viewer.storage.paths import is_url
from viewer.table.recipe import Recipe
from viewer.table.saved import store
from viewer.table.saved.columns import SavedColumns
from viewer.table.shard_pass import ShardPass
from viewer.table.spread.replica import Excerpt, Replica
from viewer.workers.events import Progress, Report, ignore
from viewer.workers.pool import map_in_order

T = TypeVar("T")
PIECE_BYTES = 32 * MIB
_OPENING_BYTES = 64 * KIB  # what a shard costs, however small it is
_AHEAD = 1024  # a cluster may be wide
_FOLDERS_CHECKED = 8


@dataclass(frozen=True, slots=True)
class Errand(Generic[T]):
    """`task` must pickle."""

    shards: Sequence[Shard]
    task: Callable[[Replica], T]


@dataclass(slots=True)
class _Learnt:
    """Of one shard. `reading` tells whether both ends take the file for the same thing."""

    error: str | None
    reading: tuple[object, ...]
    scanned: ScanResult | None
    schema: Schema | None
    saved: dict[str, bytes]


def pieces_of(shards: Iterable[Shard]) -> list[list[Shard]]:
    """Runs of shards that are worth an errand. They do not depend on the cluster."""
    pieces, size = list[list[Shard]](), PIECE_BYTES
    for shard in shards:
        if size >= PIECE_BYTES:
            pieces.append([])
            size = 0
        pieces[-1].append(shard)
        size += shard.size + _OPENING_BYTES
    return pieces


def shared_paths(dataset: ShardSet) -> list[str]:
    """A file from each of the first folders, for every worker to look for."""
    entries = (shard.spec.entries[0] for shard in reversed(dataset.shards))
    local = (one.path for one in entries if one.version and not is_url(one.path))
    firsts = {os.path.dirname(path): path for path in local}
    return [os.path.abspath(path) for path in firsts.values()][-_FOLDERS_CHECKED:]


def run_errands(
    dataset: ShardSet,
    cluster: Executor,
    errands: Sequence[Errand[T]],
    report: Report = ignore,
    saving: bool = True,
) -> Iterator[T]:
    """Each result in turn. Of the files, only the first bytes are read here."""
    calls = ((Excerpt.of(dataset, one.shards), one.task) for one in errands)
    sizes = [sum(shard.size for shard in one.shards) + 1 for one in errands]
    done, total = 0, sum(sizes)
    with closing(map_in_order(errand, calls, cluster, _AHEAD)) as answers:
        for one, size, (_, (result, learnt)) in zip(errands, sizes, answers, strict=True):
            for shard, found in zip(one.shards, learnt, strict=True):
                with shard.reading():
                    _adopt(shard, found, saving)
            report(Progress((done := done + size) / total))
            yield result


def errand(call: tuple[Excerpt, Callable[[Replica], Any]]) -> tuple[Any, list[_Learnt]]:
    """Runs on the worker."""
    excerpt, task = call
    scratch = tempfile.TemporaryDirectory(prefix="recordscope-", ignore_cleanup_errors=True)
    with scratch as folder, caching_in(Path(folder)):
        replica = Replica(excerpt)
        result, learnt = task(replica), []
        for shard, original in zip(replica.own, excerpt.originals, strict=True):
            scanned = shard.table.scanned() if shard.table.done and not original.scanned else None
            saved = store.folder_for(shard)
            files = {one.name: one.read_bytes() for one in (saved.glob("*") if saved else ())}
            learnt.append(_Learnt(shard.error, _reading(shard), scanned, shard.schema, files))
    return result, learnt


def _reading(shard: Shard) -> tuple[object, ...]:
    table = shard.table
    plugins = [one and one.name for one in (shard.format, table.payload)]
    return (*plugins, None if table.container else table.rows) if shard.opened else ()


def _adopt(shard: Shard, learnt: _Learnt, saving: bool) -> None:
    shard.open()
    if learnt.error:
        raise ReadError(f"On a worker of the cluster: {learnt.error}")
    if learnt.reading and learnt.reading != _reading(shard):
        raise ClusterError(
            f"A worker of the cluster reads {shard.path} otherwise than this machine does. Give "
            "every worker the same extras and plugins; `recordscope plugins` lists them."
        )
    settles = learnt.schema is not None and shard.schema is None
    if learnt.scanned and not shard.table.done:
        shard.table.restore(learnt.scanned)
    if settles:
        shard.schema = learnt.schema
    if saving and (folder := store.folder_for(shard)):
        for name, data in learnt.saved.items():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name, durable=False) as partial:
                    partial.write_bytes(data)
                store.note_written(len(data))
        if learnt.saved:
            SavedColumns(shard).drop_spare_files()
        if settles or not shard.from_cache:
            cache.save(shard)


def _index(replica: Replica) -> None:
    for shard in replica.own:
        with shard.reading():
            shard.open().index()


def _survey(replica: Replica) -> None:
    for shard in replica.own:
        with shard.reading(), suppress(UnsupportedError):  # what needs those columns will say so
            shard.open()
            ShardPass(Recipe(replica, frozenset()), shard).survey()
    _index(replica)


def verify_on(cluster: Executor, dataset: ShardSet, report: Report = ignore) -> None:
    """Do what `ShardSet.index` does: read every file, and save nothing."""
    left = [shard for shard in dataset.shards if not (shard.table.done or shard.error)]
    errands = [Errand(piece, _index) for piece in pieces_of(left)]
    list(run_errands(dataset, cluster, errands, report, saving=False))


def survey_on(cluster: Executor, dataset: ShardSet, report: Report = ignore) -> None:
    """Save what the window needs to open: each shard's index, schema and small columns."""
    list(surveyed_pieces(cluster, dataset, unsurveyed(dataset), report))


def unsurveyed(dataset: ShardSet) -> list[Shard]:
    """The others have taken up what was saved of them."""

    def is_known(shard: Shard) -> bool:
        with shard.reading():
            if not (shard.error or shard.open().done or shard.checks_afresh):
                cache.restore(shard)
        return bool(shard.error) or (shard.table.done and shard.schema is not None)

    return [shard for shard in dataset.shards if not is_known(shard)]


def surveyed_pieces(
    cluster: Executor, dataset: ShardSet, shards: Sequence[Shard], report: Report = ignore
) -> Iterator[Sequence[Shard]]:
    errands = [Errand(piece, _survey) for piece in pieces_of(shards)]
    for one, _ in zip(errands, run_errands(dataset, cluster, errands, report), strict=True):
        yield one.shards
