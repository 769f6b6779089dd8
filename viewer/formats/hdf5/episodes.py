"""Numbered sibling groups as records, which is how robots store episodes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, Self

import numpy as np

from viewer.core.formatting import some_of
from viewer.core.plugins.record_list import TEXT, Holding, RecordList
from viewer.core.source import ByteSource
from viewer.core.values import Array, Integers, LazyFeatures, RaggedArray, Steps, Value
from viewer.formats.hdf5.model import Contents
from viewer.formats.hdf5.writing import keeps_names, write_groups

_NUMBERED = re.compile(r"(.*?)([0-9]{1,30})([^0-9]*)", re.S)
_OF_A_STEP = re.compile(r"(^|/)(actions?|rewards?|dones?|obs\w*|states?|qpos|timestamps?)(/|$)")
_ATTRIBUTES = "attrs/"


@dataclass(slots=True)
class Episode:
    """`path` is the group's own, and `arrays` are named from it down."""

    name: str
    path: bytes
    attributes: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)


def numbered_groups(contents: Contents) -> list[str]:
    """The outermost family in which most groups hold the same names, in natural order.

    Groups such as `camera_0` and `camera_1` are parts of a record if most datasets lie outside
    them, or if the steps' actions do.
    """
    held: dict[str, set[str]] = defaultdict(set)
    for name in contents.datasets:
        for slash in re.finditer("/", name):
            held[name[: slash.start()]].add(name[slash.end() :])
    families: dict[tuple[str, str, str], list[tuple[int, str]]] = defaultdict(list)
    for name in contents.groups:
        parent, _, own = name.rpartition("/")
        if match := _NUMBERED.fullmatch(own):
            families[parent, match[1], match[3]].append((int(match[2]), name))
    lost = {one.feature for one in contents.findings if one.severity == "error"}
    chosen: dict[str, list[str]] = defaultdict(list)
    for (parent, start, end), members in sorted(families.items()):
        names = [name for _, name in sorted(members)]
        usual, count = Counter(frozenset(held[name]) for name in names).most_common(1)[0]
        shared = set.intersection(*(held[name] for name in names))
        alone = len(names) == 1 and not re.search(r"demo|ep|traj|trial", start + end, re.I)
        alike = shared or (usual and 2 * count > len(names)) or (lost and any(map(held.get, names)))
        if alike and not alone:
            chosen[parent] += names
    if not chosen:
        return []
    depth = {parent: parent.count("/") + bool(parent) for parent in chosen}
    outermost = min(depth.values())
    names = [name for parent in chosen if depth[parent] == outermost for name in chosen[parent]]
    inside = {f"{name}/{inner}" for name in names for inner in held[name]}
    outside = contents.datasets.keys() - inside
    acts = any(re.fullmatch("actions?", name) for name in outside)
    return [] if acts or len(outside) > 4 * len(inside) else names


def _steps_in(arrays: dict[str, Array]) -> int | None:
    """The length of an episode, going by what can only be a run of steps."""
    lengths = Counter(
        one.shape[0]
        for name, one in arrays.items()
        if one.ndim == 4
        or (one.ndim and _OF_A_STEP.search(name))
        or (one.ndim and isinstance(one, RaggedArray) and one.item.kind == "V")
    )
    return lengths.most_common(1)[0][0] if lengths else None


def _value(name: str, array: Array, steps: int | None) -> Value:
    stepped = array.shape[:1] == (steps,)
    if isinstance(array, RaggedArray) or array.dtype.kind == "S":
        items = array[()]
        read = array.value_of if isinstance(array, RaggedArray) else _strings
        if stepped:
            return Steps(name, [read(items[step, ...]) for step in range(len(items))])
        return read(items)
    if not stepped:
        return array if array.ndim else array[()]
    array = copy(array)  # the file's table of rows may share it
    array.stepped = True
    return array


def _strings(items: Any) -> Value:
    return list(items.reshape(-1).tolist())


def _attribute(value: Any) -> Value:
    return [value.encode()] if isinstance(value, str) else value.copy()


def _size(array: Array) -> int:
    each = array.item_bytes if isinstance(array, RaggedArray) else array.dtype.itemsize
    return min(array.size * each, 1 << 48)


class EpisodeList(RecordList):
    """`beside` names the datasets that belong to no episode."""

    def __init__(
        self, source: ByteSource, episodes: list[Episode], beside: Sequence[str] = ()
    ) -> None:
        self._source, self._episodes, self._beside = source, episodes, beside
        self._paths = [one.path for one in episodes]
        sizes = (sum(map(_size, one.arrays.values())) for one in episodes)
        self.sizes = np.fromiter(sizes, np.int64)

    def name_of(self, row: int) -> str:
        return self._episodes[row].name

    def record(self, row: int) -> Mapping[str, Value]:
        episode = self._episodes[row]
        steps = _steps_in(episode.arrays)
        features: dict[str, Any] = {
            name: partial(_value, name, array, steps)
            for name, array in episode.arrays.items()
            if array.readable_rows >= (array.shape or (1,))[0]
        }
        for name, value in episode.attributes.items():
            features.setdefault(_ATTRIBUTES + name, partial(_attribute, value))
        return LazyFeatures(features)

    def holdings(self) -> Iterator[Holding]:
        sizes: dict[tuple[str, np.dtype[Any]], list[int]] = defaultdict(list)
        for episode in self._episodes:
            for name, array in episode.arrays.items():
                dtype = array.item if isinstance(array, RaggedArray) else array.dtype
                runs = isinstance(array, RaggedArray) and dtype.kind not in "SUV"
                sizes[name, dtype].append(array.size * (1 + runs))
            for name, value in episode.attributes.items():
                dtype, size = (TEXT, 1) if isinstance(value, str) else (value.dtype, value.size)
                sizes[_ATTRIBUTES + name, dtype].append(size)
        return (Holding(*key, len(each), max(each)) for key, each in sizes.items())

    def write_notes(self, picked: Sequence[tuple[Self, Integers]]) -> list[str]:
        lists = [self, *(one for one, _ in picked)]
        beside = list(dict.fromkeys(name for one in lists for name in one._beside))
        if not keeps_names(_groups(picked), self._source, self._paths):
            lost = [f"Left out {some_of(beside)}, which may use the old names."] if beside else []
            return [] if self._paths == [b"/"] else ["The episodes are numbered anew.", *lost]
        if beside and sum(len(rows) for _, rows in picked) < len(self._paths):
            return [f"Copied {some_of(beside)} unchanged, which may list episodes that are gone."]
        return []

    def write(self, picked: Sequence[tuple[Self, Integers]], out: BinaryIO) -> None:
        write_groups(_groups(picked), self._source, self._paths, out)


def _groups(picked: Sequence[tuple[EpisodeList, Integers]]) -> list[tuple[ByteSource, list[bytes]]]:
    return [(one._source, [one._paths[row] for row in rows.tolist()]) for one, rows in picked]
