"""Puts records into groups of copies, from their digests, hashes and sketches."""

from dataclasses import dataclass, field
from itertools import pairwise
from tempfile import SpooledTemporaryFile

import numpy as np

from viewer.content.images.sketch import SKETCH, mirrored
from viewer.core.cancel import check_cancelled
from viewer.core.limits import MIB
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.columns import bounds_of
from viewer.tasks.audit.candidates import close_pairs
from viewer.tasks.audit.confirm import are_copies, colours_agree, is_coloured

_BATCH = 256
_IN_MEMORY_BYTES = 64 * MIB


@dataclass(slots=True)
class CopyGroups:
    """Group i has the keys from `bounds[i]` to `bounds[i + 1]`. All is in file order."""

    keys: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    bounds: Integers = field(default_factory=lambda: np.zeros(1, np.int64))
    exact: NumpyArray = field(default_factory=lambda: np.empty(0, bool))

    def __len__(self) -> int:
        return len(self.exact)

    def of(self, group: int) -> Integers:
        return self.keys[self.bounds[group] : self.bounds[group + 1]]

    def spread(self, values: NumpyArray) -> NumpyArray:
        """One value a group as one a key."""
        return np.repeat(values, np.diff(self.bounds))

    def differ_in(self, values: NumpyArray) -> NumpyArray:
        """For each group, whether its keys have different values."""
        unlike = bounds_of(values != self.spread(values[self.bounds[:-1]]))
        return np.diff(unlike[self.bounds]) > 0


class Fingerprints:
    """Those of the records so far. Sketches go to a temporary file: a million take a gigabyte."""

    def __init__(self) -> None:
        self._records = [(np.empty(0, np.int64), np.empty((0, 2), np.uint64))]
        self._pictures = [(np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.uint64))]
        self._sketches = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (see `close`)

    def close(self) -> None:
        self._sketches.close()

    def add(self, keys: Integers, digests: NumpyArray) -> None:
        """The next records, with two uint64 each."""
        self._records.append((keys, digests))

    def add_pictures(
        self, keys: Integers, hashes: NumpyArray, sketches: NumpyArray, rest: NumpyArray
    ) -> None:
        """For some of those records. Only those with the same `rest` can be copies."""
        self._pictures.append((keys, hashes, rest))
        self._sketches.seek(0, 2)
        self._sketches.write(sketches.tobytes())

    def groups(self) -> CopyGroups:
        keys, digests = map(np.concatenate, zip(*self._records, strict=True))
        self._records = [(keys, digests)]
        originals = _first_equal(digests)
        leaders = self._leaders(keys, originals)[originals]
        places = np.flatnonzero(np.bincount(leaders, minlength=1)[leaders] > 1)
        places = places[np.argsort(leaders[places], kind="stable")]
        starts = np.flatnonzero(np.diff(leaders[places], prepend=-1))
        groups = CopyGroups(keys[places], np.append(starts, len(places)))
        groups.exact = ~groups.differ_in(originals[places])
        return groups

    def _leaders(self, keys: Integers, originals: Integers) -> Integers:
        """For each record that is no exact copy, the first that shows the same picture."""
        pictured, hashes, rest = map(np.concatenate, zip(*self._pictures, strict=True))
        places = keys.searchsorted(pictured)
        distinct = np.flatnonzero(originals[places] == places)
        later, earlier, turned = close_pairs((hashes ^ rest)[distinct])
        later, earlier, families = distinct[later], distinct[earlier], _Families()
        for start, stop in pairwise([*range(0, len(later), _BATCH), len(later)]):
            check_cancelled()
            ones, others, turn = later[start:stop], earlier[start:stop], turned[start:stop]
            apart = families.apart(ones, others) & (rest[ones] == rest[others])
            self._join_copies(families, ones[apart], others[apart], turn[apart])
        leaders = np.arange(len(keys))
        members = list(families.parents)
        leaders[places[members]] = places[list(map(families.root, members))]
        return leaders

    def _join_copies(
        self, families: "_Families", ones: Integers, others: Integers, turn: NumpyArray
    ) -> None:
        first, second = self._read(ones.tolist()), self._read(others.tolist())
        second[turn] = mirrored(second[turn])
        # A mirrored digit or mask is another one.
        drawn = (first["plain"] | second["plain"]) & ~(is_coloured(first) | is_coloured(second))
        same = are_copies(first, second) & ~(turn & drawn)
        for numbers, sketches in ((ones, first), (others, second)):
            for number in numbers[same & is_coloured(sketches)].tolist():
                families.coloured.setdefault(families.root(number), number)
        both = is_coloured(first) & is_coloured(second)
        for one, other, direct in np.c_[ones, others, both][same].tolist():
            roots = families.root(one), families.root(other)
            coloured = [families.coloured[root] for root in roots if root in families.coloured]
            # A grey copy must not tie a red picture to a blue one.
            if roots[0] != roots[1] and (direct or len(coloured) < 2 or self._one_hue(coloured)):
                families.join(*roots)

    def _one_hue(self, pair: list[int]) -> bool:
        one, other = self._read(pair[:1]), self._read(pair[1:])
        return bool(colours_agree(one, other)[0] or colours_agree(one, mirrored(other))[0])

    def _read(self, numbers: list[int]) -> NumpyArray:
        data = bytearray()
        for number in numbers:
            self._sketches.seek(number * SKETCH.itemsize)
            data += self._sketches.read(SKETCH.itemsize)
        return np.frombuffer(data, SKETCH)


def _first_equal(digests: NumpyArray) -> Integers:
    """For each digest, the place of the first that equals it."""
    firsts, halves = np.arange(len(digests)), np.sort(digests[:, 0])
    repeated = halves[1:][halves[1:] == halves[:-1]]
    places = np.flatnonzero(np.isin(digests[:, 0], repeated))
    whole = digests[places].view("V16")[:, 0]
    _, first, inverse = np.unique(whole, return_index=True, return_inverse=True)
    firsts[places] = places[first][inverse]
    return firsts


class _Families:
    """Disjoint sets, each led by its least member. `coloured` has a coloured member of a root."""

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}
        self.coloured: dict[int, int] = {}

    def root(self, member: int) -> int:
        root = member
        while root in self.parents:
            root = self.parents[root]
        while member != root:
            self.parents[member], member = root, self.parents[member]
        return root

    def apart(self, ones: Integers, others: Integers) -> NumpyArray:
        pairs = zip(ones.tolist(), others.tolist(), strict=True)
        return np.array([self.root(one) != self.root(other) for one, other in pairs], bool)

    def join(self, one: int, other: int) -> None:
        root, child = sorted((one, other))
        self.parents[child] = root
        if child in self.coloured:
            self.coloured.setdefault(root, self.coloured.pop(child))
