"""Some shards of a dataset, opened anew on a cluster's worker."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace

from viewer.core.errors import ClusterError
from viewer.dataset.dataset import Layout, ShardSet
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import ScanResult
from viewer.dataset.work_units import absolute
from viewer.storage.changes import fingerprint_of
from viewer.storage.paths import Entry, LocalStorage
from viewer.workers.cluster_call import this_worker, unseen


@dataclass(frozen=True, slots=True)
class _Original:
    number: int
    spec: ShardSpec
    declared_rows: int | None
    first_number: int | None
    scanned: ScanResult | None
    schema: Schema | None


@dataclass(frozen=True, slots=True)
class Excerpt:
    """What a worker is told of a dataset. It does not grow with the shards that are left out."""

    options: Options
    size: int
    shard_count: int
    originals: list[_Original]

    @classmethod
    def of(cls, dataset: ShardSet, shards: Sequence[Shard]) -> "Excerpt":
        originals = []
        for shard in shards:
            with shard.reading():
                shard.take_fingerprints()
            known = shard.table.scanned() if shard.table.done else None
            first = dataset.first_number(shard.number)
            spec = absolute(shard.spec)
            originals.append(
                _Original(shard.number, spec, shard.declared_rows, first, known, shard.schema)
            )
        # These name files that only the client has.
        options = replace(dataset.options, joins=(), marks=None, tokenizer=None)
        return cls(options, dataset.size, len(dataset.shards), originals)


class Replica(ShardSet):
    """Its `own` shards keep their numbers, and so their keys. The others cannot be read."""

    def __init__(self, excerpt: Excerpt) -> None:
        super().__init__([], excerpt.options, Layout([], {}, [], {}))
        absent = Shard(0, ShardSpec((Entry("", False, 0, ""),), ""), self.options)
        absent.fail("This file was not given to this worker.")
        self.shards, self.size = [absent] * excerpt.shard_count, excerpt.size
        self.own: list[Shard] = []
        self._firsts = {one.number: one.first_number for one in excerpt.originals}
        for one in excerpt.originals:
            spec = one.spec
            if not spec.listing:
                companion = spec.companion and _seen_here(spec.companion)
                spec = replace(spec, entries=tuple(map(_seen_here, spec.entries)))
                spec = replace(spec, companion=companion)
            elif spec.listing.machine and not LocalStorage().stat(spec.entries[0].path):
                raise unseen(spec.entries[0].path)
            shard = Shard(one.number, spec, self.options, self.folders, one.declared_rows)
            self.shards[one.number] = shard
            self.own.append(shard)
            if one.scanned:
                with shard.reading():
                    shard.open().restore(one.scanned)
                    shard.schema = one.schema

    def first_number(self, shard: int) -> int | None:
        return self._firsts.get(shard) or 0


def _seen_here(entry: Entry) -> Entry:
    """A local file has another version on each machine, so its content must show it the same."""
    if not (entry.machine and entry.version) or entry.machine == platform.node():
        return entry
    if (here := LocalStorage().stat(entry.path)) is None:
        raise unseen(entry.path)
    alike = entry.fingerprint in (None, fingerprint_of(entry.path, entry.size))
    if here.size < entry.size or not alike:
        raise ClusterError(
            f"{this_worker()} finds another file at {entry.path} than this machine does."
        )
    return replace(here, fingerprint=entry.fingerprint) if here.size == entry.size else entry
