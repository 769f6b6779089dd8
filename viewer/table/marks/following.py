"""Finds the records that stored marks were made on. In doubt, a mark is lost."""

import os
import stat
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewer.core.limits import MIB, ROW_BITS
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.shard import Shard
from viewer.storage.paths import folder_of, is_url, name_of
from viewer.storage.system_files import changed_at
from viewer.table.lasting_name import lasting_path
from viewer.table.marks.digests import ShardDigests, shortened
from viewer.table.marks.file import ENTRY, Origin
from viewer.workers.events import Progress, Report, ignore

LOST = -1
COUNTED_BYTES = 128 * MIB  # a larger dataset is not read whole for the sake of one mark
_COUNTED_ROWS = 1 << 21
_SEARCHED_BYTES = 32 * MIB  # nor one larger than this, unasked, for marks that may be another's
_MOST_COPIES = 64  # among more identical records, a neighbour could match by chance


@dataclass(frozen=True, slots=True)
class Followed:
    """The key of each entry's record, or LOST.

    If `expected`, those that were not found are lost. If `unsought`, nobody has looked yet.
    """

    keys: Integers
    expected: bool
    unsought: bool = False


@dataclass(slots=True)
class _Census:
    """Every record, in the order of the digests."""

    digests: NumpyArray
    keys: Integers
    before: NumpyArray
    after: NumpyArray

    def spans(self, digests: NumpyArray) -> tuple[Integers, Integers]:
        """Where the records with each digest start, and how many they are."""
        starts = self.digests.searchsorted(digests)
        return starts, self.digests.searchsorted(digests, "right") - starts


class Follower:
    """Names a dataset's records for storing, and finds them again. It keeps what it has read."""

    def __init__(self, dataset: ShardSet) -> None:
        self._remote, self._size = dataset.remote, dataset.size
        self.paths = [lasting_path(shard) for shard in dataset.shards]
        self._by_path: dict[str, list[int]] = defaultdict(list)
        self._by_size: dict[int, list[int]] = defaultdict(list)
        self._namesakes: dict[tuple[str, int], list[int]] = defaultdict(list)
        for shard in dataset.shards:
            self._namesakes[name_of(self.paths[shard.number]), shard.size].append(shard.number)
            self._by_path[self.paths[shard.number]].append(shard.number)
            self._by_size[shard.size].append(shard.number)
        self._digests: dict[int, ShardDigests] = defaultdict(ShardDigests)
        self._census: tuple[list[int], _Census] | None = None
        self._known_homes: dict[tuple[str, int], NumpyArray] = {}

    @cached_property
    def folders(self) -> set[str]:
        return set(map(folder_of, self.paths))

    def entries(
        self, dataset: ShardSet, shard: Shard, rows: Integers, report: Report
    ) -> NumpyArray:
        """Without marks and counts."""
        near = np.concatenate([rows, rows - 1, rows + 1])
        own, before, after = np.split(
            self._digests[shard.number].at(dataset, shard, near, report), 3
        )
        entries = np.zeros(len(rows), ENTRY)
        entries["row"], entries["digest"] = rows, own
        entries["before"], entries["after"] = shortened(before), shortened(after)
        return entries

    def copies(self, dataset: ShardSet, digests: NumpyArray, report: Report) -> Integers:
        """How many records have each digest, or zeros if it would take long to tell."""
        known = all(self._digests[shard.number].whole for shard in dataset.shards)
        if known or self._is_small(dataset, COUNTED_BYTES):
            return self._counted(dataset, list(range(len(self.paths))), report).spans(digests)[1]
        return np.zeros(len(digests), np.int64)

    def _is_small(self, dataset: ShardSet, size: int) -> bool:
        if self._remote or self._size > size:
            return False
        dataset.index()
        return dataset.rows <= _COUNTED_ROWS and not dataset.errors

    def _counted(self, dataset: ShardSet, shards: list[int], report: Report = ignore) -> _Census:
        if self._census is None or self._census[0] != shards:
            parts = [self._digests[n].all(dataset, dataset.shards[n], report) for n in shards]
            keys = [
                np.arange(len(one)) + key_of(n, 0) for n, one in zip(shards, parts, strict=True)
            ]
            padded = [np.pad(shortened(one), 1) for one in parts]
            columns = parts, keys, [one[:-2] for one in padded], [one[2:] for one in padded]
            order = np.argsort(np.concatenate(parts), kind="stable")
            self._census = shards, _Census(*(np.concatenate(one)[order] for one in columns))
        return self._census[1]

    def concerns(self, origin: Origin, named: bool) -> bool:
        """Whether its marks may be on these records. `named` is for a file that the user chose."""
        if origin.path in self._by_path:
            return True
        alike = origin.size in self._by_size
        if not self._has_left(origin):
            return named and alike and folder_of(origin.path) not in self.folders  # a copy
        return alike or self._may_hold(origin) or self._expects(origin, named)

    def _may_hold(self, origin: Origin) -> bool:
        """Whether these files could be a shard that has left, written anew."""
        if self._remote or self._size < origin.size // 2 or not self._has_left(origin):
            return False
        small = self._size <= _SEARCHED_BYTES
        return small or any(_changed_after(one, origin.since) for one in self.paths)

    def read_all(self, dataset: ShardSet, report: Report) -> None:
        """Afterwards any mark is cheap to look for, here and in later processes."""
        for done, shard in enumerate(dataset.shards):
            report(Progress(done / len(dataset.shards)))
            self._digests[shard.number].all(dataset, shard)

    def _can_search(self, dataset: ShardSet) -> bool:
        saved = (self._digests[one.number].is_saved_whole(one) for one in dataset.shards)
        return self._is_small(dataset, _SEARCHED_BYTES) or (not self._remote and all(saved))

    def _expects(self, origin: Origin, named: bool) -> bool:
        """Whether a mark that is not found is to be reported."""
        near = named or folder_of(origin.path) in self.folders
        return origin.path in self._by_path or (near and self._has_left(origin))

    def find(self, dataset: ShardSet, origin: Origin, entries: NumpyArray, named: bool) -> Followed:
        """A shard is expected here too if some of its marks are."""
        keys, expected = np.full(len(entries), LOST), self._expects(origin, named)
        own = self._by_path.get(origin.path, [])[:1]
        if own and (shard := dataset.shards[own[0]]).size >= origin.size:
            # In a file of another size, a twin may have taken the row of a record that has some.
            sure = (entries["copies"] < 2) | (shard.size == origin.size)
            keys = np.where(sure, self._in_place(dataset, shard, entries), LOST)
        if (keys != LOST).all():
            return Followed(keys, True)
        homes = self._homes(origin).copy()
        homes[own] = True
        if (keys == LOST).all() and (
            moved := self._moved(dataset, origin, entries, homes)
        ) is not None:
            return Followed(moved, expected or self._has_left(origin))
        if not homes.any():
            return Followed(keys, expected)
        if not (expected or self._can_search(dataset)):
            return Followed(keys, False, self._may_hold(origin))
        rest, home = keys == LOST, own[0] if own else None
        keys[rest], seen = self._search(dataset, entries[rest], homes, home, expected)
        return Followed(keys, expected or (seen and self._has_left(origin)))

    def _homes(self, origin: Origin) -> NumpyArray:
        """Which shards may have taken in its records.

        A sibling that has not changed since the marking can hold a twin, but not the record.
        """
        folder = folder_of(origin.path)
        if (folder, origin.since) not in self._known_homes:
            self._known_homes[folder, origin.since] = np.array(
                [
                    folder_of(one) != folder or _changed_after(one, origin.since)
                    for one in self.paths
                ]
            )
        return self._known_homes[folder, origin.since]

    def _moved(
        self, dataset: ShardSet, origin: Origin, entries: NumpyArray, homes: NumpyArray
    ) -> Integers | None:
        """The keys in the one other file of that size which has every record in its place."""
        alike = self._namesakes.get((name_of(origin.path), origin.size), [])
        alike = [one for one in alike if self.paths[one] != origin.path]
        shards = (
            dataset.shards[n] for n in alike or self._by_size.get(origin.size, []) if homes[n]
        )
        tried = (self._in_place(dataset, shard, entries) for shard in shards)
        if len(whole := [keys for keys in tried if (keys != LOST).all()]) != 1:
            return None
        if entries["copies"].max() < 2:
            return whole[0]
        # It may be a duplicate of a file that was deleted, and not that file moved.
        copies = self.copies(dataset, entries["digest"], ignore)
        return np.where((copies == 0) | (copies >= entries["copies"]), whole[0], LOST)

    def _in_place(self, dataset: ShardSet, shard: Shard, entries: NumpyArray) -> Integers:
        """A record with the same row, digest and neighbours. One may have been appended."""
        now = self.entries(dataset, shard, entries["row"], ignore)
        same = (now["digest"] == entries["digest"]) & (now["before"] == entries["before"])
        same &= (now["after"] == entries["after"]) | (entries["after"] == 0)
        return np.where(same, entries["row"] + key_of(shard.number, 0), LOST)

    def _search(
        self, dataset: ShardSet, entries: NumpyArray, homes: NumpyArray, own: int | None, near: bool
    ) -> tuple[Integers, bool]:
        """By digest alone for a record that had no twin, and else by its neighbours too.

        It also says whether these records seem to be the marked ones. One equal record may be
        chance, but not together with its former neighbours, wherever a shuffle has put them.
        """
        twinned = entries["copies"].max() > 1  # then its twins are counted, wherever they are
        census = self._counted(dataset, np.flatnonzero(homes | twinned).tolist())
        starts, counts = census.spans(entries["digest"])
        here = np.append(shortened(census.digests), np.uint32(0))
        akin = np.isin(entries["before"], here) & np.isin(entries["after"], here)
        akin &= (counts == 1) & ((entries["before"] | entries["after"]) != 0)
        # If a twin has gone, it may be the marked one.
        counts[(counts < entries["copies"]) | (counts > _MOST_COPIES)] = 0
        owners = np.repeat(np.arange(len(entries)), counts)
        places = np.arange(len(owners)) + np.repeat(starts - np.cumsum(counts) + counts, counts)
        held = homes[census.keys[places] >> ROW_BITS]
        owners, places = owners[held], places[held]
        was, keys = entries[owners], census.keys[places]
        twin = shortened(was["digest"])
        scores, other = np.zeros(len(owners), np.int64), np.zeros(len(owners), bool)
        for side, now in (("before", census.before), ("after", census.after)):
            both = (was[side] != 0) & (now[places] != 0)
            scores += 2 * (both & (was[side] == now[places]))
            other |= both & (was[side] != now[places])
        beside_twin = (was["before"] == twin) | (was["after"] == twin)
        scores[beside_twin & (was["copies"] == 0) & (scores < 4)] = 0
        scores[other & (was["copies"] > 1)] = 0
        if own is not None:
            scores += (scores > 0) & (keys == was["row"] + key_of(own, 0))
        alone = np.bincount(owners, minlength=len(entries))[owners] == 1
        scores += (near or bool(akin.any())) & alone & (was["copies"] == 1)
        best = np.zeros(len(entries), np.int64)
        np.maximum.at(best, owners, scores)
        winning = (scores == best[owners]) & (scores > 0)
        winning &= np.bincount(owners[winning], minlength=len(entries))[owners] == 1
        found = np.full(len(entries), LOST)
        found[owners[winning]] = keys[winning]
        return found, bool(akin.any() or winning.any())

    def _has_left(self, origin: Origin) -> bool:
        """Whether the shard is gone, or another has its name. A server is not asked."""
        if is_url(origin.path):
            return False
        try:
            status = os.stat(origin.path)
        except OSError:
            return True
        if not stat.S_ISDIR(status.st_mode):
            return status.st_size != origin.size
        # A folder's size says nothing of its loose files. They may be among these if one folder
        # lies in the other.
        marked = os.path.join(origin.path, "")
        mine = (os.path.join(one, "") for one in self.paths)
        return any(one.startswith(marked) or marked.startswith(one) for one in mine)


def _changed_after(path: str, since: int) -> bool:
    """A server's files are not read on such a chance."""
    try:
        return not is_url(path) and changed_at(path) > since
    except OSError:
        return False


def latest_change(folder: str) -> int:
    """When a file of the folder was last written or renamed, by the clock of its disk."""
    try:
        with os.scandir(folder) as files:
            return max(map(_last_change, files))
    except (OSError, ValueError):
        return 0


def _last_change(found: os.DirEntry[str]) -> int:
    try:
        return changed_at(found.path)
    except OSError:  # a link to nothing, or a file of the system
        return 0
