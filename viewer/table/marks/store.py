"""Reads and changes the marks of a dataset. Every call may read files: none suits the UI thread."""

import hashlib
import os
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from viewer.core.app_dirs import data_folder
from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError, explain
from viewer.core.limits import ROW_BITS
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.storage.paths import folder_of, name_of
from viewer.table.marks.digests import places_of
from viewer.table.marks.editing import checked_change
from viewer.table.marks.file import ENTRY, MarksFile, Origin
from viewer.table.marks.following import LOST, Follower, latest_change
from viewer.table.marks.mark import Change, RecordMark, mark_numbered, number_of
from viewer.table.marks.marked import Marked
from viewer.workers.events import Report, ignore

_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class MarkStep:
    """What one change did, for `undo`: the records that it altered, and their marks' numbers."""

    keys: Integers
    before: Integers
    after: Integers


@dataclass(slots=True)
class _Section:
    """Stored entries, with the keys of their records."""

    file: MarksFile
    origin: Origin
    entries: NumpyArray
    keys: Integers
    expected: bool
    unsought: bool


def read_marks(dataset: ShardSet) -> Marked:
    """As they are stored at this moment. It is the same object until they change."""
    store = _store_of(dataset)
    with store.held():
        return store.refresh(dataset)


def mark_records(
    dataset: ShardSet, keys: Integers, change: Change, report: Report = ignore
) -> MarkStep:
    """Saved by the time it returns. An edit that does not fit raises UsageError, and saves none."""
    keys, store = np.unique(keys), _store_of(dataset)
    change.check()
    change = checked_change(dataset, keys, change, report)
    return store.apply(dataset, keys, np.zeros(len(keys), np.int64), [change], report)


def undo(dataset: ShardSet, step: MarkStep, report: Report = ignore) -> MarkStep:
    """Undoing the step that this returns redoes the first."""
    pairs, kinds = np.unique(step.after << 32 | step.before, return_inverse=True)
    ends = (map(mark_numbered, divmod(pair, 1 << 32)) for pair in pairs.tolist())
    changes = [Change.between(*both) for both in ends]
    return _store_of(dataset).apply(dataset, step.keys, kinds, changes, report)


def forget_lost(dataset: ShardSet) -> int:
    """Delete the marks that are reported as lost, and count them."""
    store = _store_of(dataset)
    with store.held(), _one_writer():
        count = sum(store.refresh(dataset).lost.values())
        _save(store.removals(lambda one: (one.keys == LOST) & one.expected))
    return count


def find_moved(dataset: ShardSet, report: Report = ignore) -> int:
    """Read every record, to look for the marks of shards that have left. Counts those it finds."""
    before, store = len(read_marks(dataset).keys), _store_of(dataset)
    with store.held():
        return len(store.search(dataset, report).keys) - before


def copy_marks(dataset: ShardSet, path: str) -> None:
    """Add the marks of these records to another marks file."""
    marked, other = read_marks(dataset), _MarkStore(dataset, path)
    numbers, kinds = np.unique(marked.numbers, return_inverse=True)
    changes = [Change.between(RecordMark(), mark_numbered(number)) for number in numbers.tolist()]
    other.apply(dataset, marked.keys, kinds, changes, ignore)


def marks_paths(dataset: ShardSet) -> list[Path]:
    """The files that new marks go to."""
    return [file.path for file in _store_of(dataset).homes()]


Additions = dict[MarksFile, list[tuple[Origin, NumpyArray]]]


class _MarkStore:
    """It holds no reference to its dataset, which it would keep alive."""

    def __init__(self, dataset: ShardSet, named: str | None) -> None:
        self.generation = dataset.generation
        self._follower, self._lock = Follower(dataset), threading.Lock()
        self._named = MarksFile(Path(os.path.realpath(named)), relative=True) if named else None
        self._own: dict[Path, MarksFile] = {}
        self._versions: object = None
        self._sections: list[_Section] = []
        self._marked = Marked()

    @contextmanager
    def held(self) -> Iterator[None]:
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            check_cancelled()
        try:
            yield
        finally:
            self._lock.release()

    def _own_file(self, path: Path) -> MarksFile:
        return self._own.setdefault(path, MarksFile(path, relative=False))

    def _home(self, folder: str) -> MarksFile:
        """In the user's data folder there is a file for each folder of shards."""
        label = re.sub(r"[^A-Za-z0-9]+", "-", name_of(folder))[:40].strip("-") or "root"
        digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        return self._named or self._own_file(data_folder() / "marks" / f"{label}-{digest}.jsonl")

    def homes(self) -> list[MarksFile]:
        return list(dict.fromkeys(map(self._home, sorted(self._follower.folders))))

    def refresh(self, dataset: ShardSet) -> Marked:
        homes, follower, named = self.homes(), self._follower, self._named is not None
        paths = [] if named else sorted((data_folder() / "marks").glob("*.jsonl"))
        files = list(dict.fromkeys([*homes, *map(self._own_file, paths)]))
        if (versions := [(one.path, one.version()) for one in files]) == self._versions:
            return self._marked
        known = {id(one.entries): one for one in self._sections}
        sections = []
        for file in files:
            if file in homes or any(follower.concerns(one, named) for one in file.origins()):
                for origin, entries in _sections_of(file, file in homes):
                    if id(entries) in known:
                        sections.append(known[id(entries)])
                    elif follower.concerns(origin, named):
                        found = follower.find(dataset, origin, entries, named)
                        state = found.keys, found.expected, found.unsought
                        sections.append(_Section(file, origin, entries, *state))
        self._sections, self._marked, self._versions = sections, _gathered(sections), versions
        return self._marked

    def search(self, dataset: ShardSet, report: Report) -> Marked:
        self._follower.read_all(dataset, report)
        self._sections, self._versions = [one for one in self._sections if not one.unsought], None
        return self.refresh(dataset)

    def removals(self, chosen: Callable[[_Section], NumpyArray]) -> Additions:
        additions: Additions = defaultdict(list)
        for section in self._sections:
            if len(gone := section.entries[chosen(section)]):
                gone["mark"] = 0
                additions[section.file].append((section.origin, gone))
        return additions

    def apply(
        self,
        dataset: ShardSet,
        keys: Integers,
        kinds: Integers,
        changes: list[Change],
        report: Report,
    ) -> MarkStep:
        """Record `keys[i]` takes `changes[kinds[i]]`."""
        with self.held():
            # All the reading is done before other processes are made to wait.
            self.refresh(dataset)
            named = self._named_records(dataset, keys, report)
            with _one_writer():
                before = self.refresh(dataset).numbers_at(keys)
                pairs, places = np.unique(kinds << 32 | before, return_inverse=True)
                cases = (divmod(pair, 1 << 32) for pair in pairs.tolist())
                results = [number_of(changes[kind].of(mark_numbered(old))) for kind, old in cases]
                after = np.array(results, np.int64)[places]
                differs = before != after
                step = MarkStep(keys[differs], before[differs], after[differs])
                check_cancelled()
                _save(self._additions(dataset, step, named[differs]))
            return step

    def _named_records(self, dataset: ShardSet, keys: Integers, report: Report) -> NumpyArray:
        parts = [np.empty(0, ENTRY)]
        for shard, span in _by_shard(keys):
            rows = keys[span] - key_of(shard, 0)
            parts.append(self._follower.entries(dataset, dataset.shards[shard], rows, report))
        entries = np.concatenate(parts)
        if not entries["digest"].all():
            raise UsageError("Some of these records are not in the dataset. Nothing was marked.")
        if len(keys):
            entries["copies"] = self._follower.copies(dataset, entries["digest"], report)
        return entries

    def _additions(self, dataset: ShardSet, step: MarkStep, entries: NumpyArray) -> Additions:
        """A mark that had followed its record is stored anew, under the shard that it is in."""
        entries["mark"], since = step.after, cache(latest_change)
        removals = self.removals(lambda one: places_of(one.keys, step.keys) >= 0)
        additions: Additions = defaultdict(list)
        for shard, span in _by_shard(step.keys):
            path = self._follower.paths[shard]
            origin = Origin(path, dataset.shards[shard].size, since(folder_of(path)))
            additions[self._home(folder_of(path))].append((origin, entries[span]))
        # New entries are saved first, so that a kill between two files loses nothing.
        return {file: removals[file] + additions[file] for file in [*additions, *removals]}


def _sections_of(file: MarksFile, is_home: bool) -> list[tuple[Origin, NumpyArray]]:
    """Damage to the marks of some other folder must not stop work on this one."""
    try:
        return list(file.sections().items())
    except OSError as error:
        if is_home:
            raise UsageError(f"The marks cannot be read. {explain(error)}.") from error
    except UsageError:
        if is_home:
            raise
    return []


def _by_shard(keys: Integers) -> Iterator[tuple[int, slice]]:
    shards, starts = np.unique(keys >> ROW_BITS, return_index=True)
    ends = [*starts.tolist(), len(keys)]
    return zip(shards.tolist(), map(slice, ends, ends[1:]), strict=True)


def _gathered(sections: list[_Section]) -> Marked:
    """Where two entries lead to one record, as after a merge, it has all that they say."""
    if not sections:
        return Marked()
    lost, unsought = Counter[str](), Counter[str]()
    for one in sections:
        unsought[one.origin.path] += len(one.keys) * one.unsought
        lost[name_of(one.origin.path)] += int(np.count_nonzero(one.keys == LOST)) * one.expected
    keys = np.concatenate([one.keys for one in sections])
    order = np.argsort(keys, kind="stable")[np.count_nonzero(keys == LOST) :]
    keys, numbers = keys[order], np.concatenate([one.entries["mark"] for one in sections])[order]
    repeated = np.flatnonzero(keys[1:] == keys[:-1])
    for place in repeated.tolist():
        old, new = (mark_numbered(int(number)) for number in numbers[place : place + 2])
        numbers[place + 1] = number_of(Change.between(RecordMark(), new).of(old))
    keys, numbers = np.delete(keys, repeated), np.delete(numbers, repeated)
    return Marked(keys, numbers, dict(+lost), dict(+unsought))


def _save(additions: Additions) -> None:
    for file, changes in additions.items():
        try:
            file.add(changes)
        except OSError as error:
            reason = error.strerror or error
            raise UsageError(f"The marks were not saved in {file.path}: {reason}.") from error


@contextmanager
def _one_writer() -> Iterator[None]:
    """Among this user's processes. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout

    folder = data_folder() / "marks"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    while not lock.is_locked:
        try:
            lock.acquire(_POLL_SECONDS)
        except Timeout:
            check_cancelled()
    try:
        yield
    finally:
        lock.release()


_stores: WeakKeyDictionary[ShardSet, _MarkStore] = WeakKeyDictionary()


def _store_of(dataset: ShardSet) -> _MarkStore:
    if (known := _stores.get(dataset)) and known.generation != dataset.generation:
        _stores.pop(dataset, None)
    return _stores.get(dataset) or _stores.setdefault(
        dataset, _MarkStore(dataset, dataset.options.marks)
    )
