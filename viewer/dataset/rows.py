"""Which records a view shows, and in what order. A position counts rows of the view."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viewer.core.values import Integers

Runs = tuple[Integers, Integers]  # starts and stops, half open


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

    def key(self, position: int) -> int:
        return int(self.keys(position, position + 1)[0])


class RunRows(Rows):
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
        """How many rows have a lower key."""
        starts, stops, firsts = self._state
        if not len(starts):
            return np.zeros_like(keys)
        run = np.maximum(np.searchsorted(starts, keys, "right") - 1, 0)
        ranks: Integers = firsts[run] + np.clip(keys, starts[run], stops[run]) - starts[run]
        return ranks

    def position(self, key: int) -> int | None:
        before, after = self._rank(np.array([key, key + 1], np.int64)).tolist()
        return before if after > before else None

    def positions(self, runs: Runs) -> Runs:
        starts, stops = self._rank(runs[0]), self._rank(runs[1])
        return starts[starts < stops], stops[starts < stops]

    def take(self, ranges: Sequence[range]) -> "RunRows":
        starts, stops = self.runs
        begins, ends = [starts[:0]], [stops[:0]]
        for one in ranges:
            low, high = self.key(one.start), self.key(one.stop - 1) + 1
            begins.append(np.clip(starts, low, high))
            ends.append(np.clip(stops, low, high))
        return RunRows(np.concatenate(begins), np.concatenate(ends))


class ListedRows(Rows):
    """Keys in any order, as a filter, a sort or a sample gives them."""

    def __init__(self, keys: ArrayLike = ()) -> None:
        self._store = self.array = np.asarray(keys, np.int64)
        self._ascending = bool((self.array[1:] > self.array[:-1]).all())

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
        self.array = self._store[:total]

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

    def take(self, ranges: Sequence[range]) -> "ListedRows":
        parts = [self.array[one.start : one.stop] for one in ranges]
        return ListedRows(parts[0] if len(parts) == 1 else np.concatenate([self.array[:0], *parts]))
