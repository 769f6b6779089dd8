"""Which records a view shows or a pass reads, and in what order. A position counts those rows."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viewer.core.cancel import check_cancelled
from viewer.core.values import Integers

Runs = tuple[Integers, Integers]  # starts and stops, half open
_PAGE = 1 << 16


def merged_runs(starts: ArrayLike, stops: ArrayLike) -> Runs:
    """Ascending runs that neither overlap nor touch, from any."""
    begins, ends = np.asarray(starts, np.int64), np.asarray(stops, np.int64)
    if (begins < ends).all() and (begins[1:] > ends[:-1]).all():
        return begins, ends  # a million runs are not copied for nothing
    filled = np.flatnonzero(begins < ends)
    if not len(filled):
        return begins[:0], ends[:0]
    order = filled[np.argsort(begins[filled], kind="stable")]
    begins, ends = begins[order], np.maximum.accumulate(ends[order])
    apart = begins[1:] > ends[:-1]
    return begins[np.r_[True, apart]], ends[np.r_[apart, True]]


def within(keys: Integers, runs: Runs) -> NDArray[np.bool_]:
    """Which keys lie in merged runs."""
    started: Integers = np.searchsorted(runs[0], keys, "right")
    return started > np.searchsorted(runs[1], keys, "right")


class Rows(ABC):
    """`growing` says that more may come. `description` completes "12 records …" in the status."""

    growing = False
    description = ""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def keys(self, start: int, stop: int) -> Integers:
        """The keys at a range of positions, cut to those that exist."""

    @abstractmethod
    def position(self, key: int) -> int | None: ...

    @abstractmethod
    def positions(self, runs: Runs) -> Runs:
        """The positions of the rows whose keys lie in merged runs."""

    @abstractmethod
    def take(self, ranges: Sequence[range]) -> "Rows":
        """The rows at ascending ranges of positions."""

    @abstractmethod
    def between(self, start: int, stop: int) -> Integers:
        """The keys in a range, ascending."""

    @abstractmethod
    def first_from(self, key: int) -> int | None:
        """The lowest key that is not below this one."""

    def key(self, position: int) -> int:
        return int(self.keys(position, position + 1)[0])


class _AscendingRows(Rows):
    """Rows in file order, where a key's position is its rank."""

    @abstractmethod
    def _rank(self, keys: Integers) -> Integers:
        """How many rows have a lower key."""

    def position(self, key: int) -> int | None:
        before, after = self._rank(np.array([key, key + 1], np.int64)).tolist()
        return before if after > before else None

    def positions(self, runs: Runs) -> Runs:
        starts, stops = self._rank(runs[0]), self._rank(runs[1])
        return starts[starts < stops], stops[starts < stops]

    def between(self, start: int, stop: int) -> Integers:
        return self.keys(*self._rank(np.array([start, stop], np.int64)).tolist())

    def first_from(self, key: int) -> int | None:
        position = int(self._rank(np.array([key], np.int64))[0])
        return self.key(position) if position < len(self) else None


class RunRows(_AscendingRows):
    """Runs of keys in file order: all of 100M records cost two numbers."""

    def __init__(self, starts: ArrayLike = (), stops: ArrayLike = ()) -> None:
        self.set(starts, stops)

    def set(self, starts: ArrayLike, stops: ArrayLike) -> None:
        begins, ends = merged_runs(starts, stops)
        # One attribute, so that a worker never sees half of a change.
        self._state = (begins, ends, np.r_[0, np.cumsum(ends - begins)].astype(np.int64))

    @property
    def runs(self) -> Runs:
        return self._state[:2]

    def __len__(self) -> int:
        return int(self._state[2][-1])

    def keys(self, start: int, stop: int) -> Integers:
        return self.keys_at(np.arange(start, min(stop, len(self)), dtype=np.int64))

    def keys_at(self, positions: Integers) -> Integers:
        starts, _, firsts = self._state
        run = np.searchsorted(firsts, positions, "right") - 1
        keys: Integers = starts[run] + positions - firsts[run]
        return keys

    def _rank(self, keys: Integers) -> Integers:
        starts, stops, firsts = self._state
        if not len(starts):
            return np.zeros_like(keys)
        run = np.maximum(np.searchsorted(starts, keys, "right") - 1, 0)
        ranks: Integers = firsts[run] + np.clip(keys, starts[run], stops[run]) - starts[run]
        return ranks

    def take(self, ranges: Sequence[range]) -> "RunRows":
        starts, stops = self.runs
        begins, ends = [starts[:0]], [stops[:0]]
        for one in ranges:
            low, high = self.key(one.start), self.key(one.stop - 1) + 1
            begins.append(np.clip(starts, low, high))
            ends.append(np.clip(stops, low, high))
        return RunRows(np.concatenate(begins), np.concatenate(ends))


class KeySet(_AscendingRows):
    """Keys in file order, at no more than a bit a record, as a filter gives them."""

    def __init__(self) -> None:
        self._pages: dict[int, tuple[NDArray[np.uint8], int]] = {}  # bits, and how many are set
        self._index: tuple[list[int], list[int]] | None = None

    def add(self, keys: Integers) -> None:
        keys = np.sort(keys)
        for part in np.split(keys, np.flatnonzero(np.diff(keys // _PAGE)) + 1) if len(keys) else ():
            page = int(part[0]) // _PAGE
            places = np.concatenate([self._places(page), part % _PAGE])
            bits = np.zeros(places.max() + 1, bool)
            bits[places] = True
            self._pages[page] = np.packbits(bits), int(np.count_nonzero(bits))
        self._index = None

    def _places(self, page: int) -> Integers:
        packed = self._pages[page][0] if page in self._pages else np.empty(0, np.uint8)
        return np.flatnonzero(np.unpackbits(packed).view(bool))

    def _numbered(self) -> tuple[list[int], list[int]]:
        """The pages in order, and the position at which each starts."""
        if (index := self._index) is None:
            pages = sorted(self._pages)
            firsts = accumulate((self._pages[page][1] for page in pages), initial=0)
            index = self._index = pages, list(firsts)
        return index

    def __len__(self) -> int:
        return self._numbered()[1][-1]

    def keys(self, start: int, stop: int) -> Integers:
        pages, firsts = self._numbered()
        first = bisect_right(firsts, start) - 1
        held = [self._places(one) + one * _PAGE for one in pages[first : bisect_left(firsts, stop)]]
        keys = np.concatenate([np.empty(0, np.int64), *held])
        return keys[start - firsts[first] : max(stop - firsts[first], 0)]

    def _rank(self, keys: Integers) -> Integers:
        pages, firsts = self._numbered()
        order = np.argsort(keys, kind="stable")
        ranks = np.empty(len(keys), np.int64)
        cuts = np.flatnonzero(np.diff(keys[order] // _PAGE)) + 1
        for part in np.split(order, cuts) if len(keys) else ():
            page = int(keys[part[0]]) // _PAGE
            within_page = self._places(page).searchsorted(keys[part] % _PAGE)
            ranks[part] = firsts[bisect_left(pages, page)] + within_page
        return ranks

    def take(self, ranges: Sequence[range]) -> "KeySet":
        taken = KeySet()
        for one in ranges:
            for start in range(one.start, one.stop, 16 * _PAGE):
                taken.add(self.keys(start, min(start + 16 * _PAGE, one.stop)))
        return taken


class ListedRows(Rows):
    """Keys in any order, as a filter, a sort or a sample gives them."""

    def __init__(self, keys: ArrayLike = ()) -> None:
        self._store = self.array = np.asarray(keys, np.int64)
        self._ascending = bool((self.array[1:] > self.array[:-1]).all())
        self._sorted: KeySet | None = None

    def append(self, keys: ArrayLike) -> None:
        """Call `Session.rows_grew` afterwards if these rows are shown."""
        added, count = np.asarray(keys, np.int64), len(self.array)
        total = count + len(added)
        if total > len(self._store):
            self._store = np.empty(max(total, count + count // 2), np.int64)
            self._store[:count] = self.array
        self._store[count:total] = added
        tail = self._store[max(count - 1, 0) : total]
        self._ascending = self._ascending and bool((tail[1:] > tail[:-1]).all())
        self.array, self._sorted = self._store[:total], None

    def __len__(self) -> int:
        return len(self.array)

    def keys(self, start: int, stop: int) -> Integers:
        return self.array[start:stop]

    def position(self, key: int) -> int | None:
        keys = self.array
        place = int(np.searchsorted(keys, key) if self._ascending else np.argmax(keys == key))
        return place if place < len(keys) and keys[place] == key else None

    def positions(self, runs: Runs) -> Runs:
        keys = self.array
        if self._ascending or not len(runs[0]):
            starts, stops = np.searchsorted(keys, runs[0]), np.searchsorted(keys, runs[1])
            return starts[starts < stops], stops[starts < stops]
        found = np.flatnonzero(within(keys, runs))
        return found, found + 1

    def _in_file_order(self) -> KeySet:
        if (keys := self._sorted) is None:
            keys = KeySet()
            for start in range(0, len(self), 16 * _PAGE):
                check_cancelled()
                keys.add(self.keys(start, start + 16 * _PAGE))
            self._sorted = keys
        return keys

    def between(self, start: int, stop: int) -> Integers:
        return self._in_file_order().between(start, stop)

    def first_from(self, key: int) -> int | None:
        return self._in_file_order().first_from(key)

    def take(self, ranges: Sequence[range]) -> "ListedRows":
        parts = [self.array[one.start : one.stop] for one in ranges]
        return ListedRows(parts[0] if len(parts) == 1 else np.concatenate([self.array[:0], *parts]))
