"""Finds the samples of an archive that its names or its order split, repeat or merge."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from viewer.core.values import Integers
from viewer.dataset.shard import Shard
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Places, cells_of
from viewer.tasks.check.rules.samples import samples_of
from viewer.tasks.check.tally import RARE

_LISTED = 20  # past so many in a shard, it is a fault of the whole archive
_MANY_LONE_FIELDS = 8
_PARTS = "so the webdataset library yields it in parts, each without some fields."
_SCATTERED = (
    f"The members of a sample do not lie together, {_PARTS} Write the archive again, and sort it "
    "by name (tar --sort=name)."
)
_FOLDERS = (
    f"The members of a sample seem to lie in different folders, {_PARTS} The folder is part of the "
    "key: put them in one, and sort the archive by name."
)
_ACROSS = f"A sample begins in the shard before, {_PARTS} Cut shards between samples."
_REPEATED = (
    "A sample has the key of an earlier one in this shard. The webdataset library yields both, "
    "and unpacking keeps only the last. Give each its own key, or drop one."
)
_DOTTED = (
    "A sample's name seems to have a dot in it. The webdataset library ends the key at the first "
    "dot, so it yields the rest as part of a field's name, and merges samples that begin alike. "
    "Take the dots out of the names."
)


class Keyed(NamedTuple):
    key: str
    fields: frozenset[str]


def _take(rows: BlockRows) -> tuple[list[Keyed], Integers]:
    found, held = [], []
    shared: dict[frozenset[str], frozenset[str]] = {}
    for row, sample in samples_of(rows):
        fields = frozenset(sample) - {"__key__"}
        found.append(Keyed(sample.key, shared.setdefault(fields, fields)))
        held.append(row)
    return found, cells_of(rows.block, held)


class SampleKeys:
    """Keys are remembered for one shard at a time: shards often count from 0 each."""

    take = staticmethod(_take)

    def __init__(self) -> None:
        self._shard: Shard | None = None
        self._last: Keyed | None = None
        self._by_key: dict[str, frozenset[str]] = {}
        self._by_stem: dict[str, frozenset[str]] = {}
        self._samples = 0
        self._fields: Counter[str] = Counter()
        self._dotted: dict[str, list[tuple[Shard, list[int], frozenset[str]]]] = defaultdict(list)
        self._found: dict[tuple[Shard, str], list[list[int]]] = defaultdict(list)

    def keep(self, shard: Shard, taken: tuple[list[Keyed], Integers]) -> None:
        for sample, cells in zip(taken[0], taken[1].tolist(), strict=True):
            if message := self._judge(shard, sample):
                self._found[shard, message].append(cells)
            self._samples, self._last = self._samples + 1, sample
            self._fields.update(sample.fields)
            for field in sample.fields:
                if "." in field.removesuffix(".gz") and self._fields[field] <= _LISTED:
                    self._dotted[field].append((shard, cells, sample.fields))

    def _judge(self, shard: Shard, sample: Keyed) -> str | None:
        (key, fields), message = sample, None
        if shard is not self._shard:
            self._shard, self._by_key, self._by_stem = shard, {}, {}
            if self._last and self._last.key == key and fields.isdisjoint(self._last.fields):
                message = _ACROSS
        stem = key.rpartition("/")[2]
        if before := self._by_key.get(key):
            message = _SCATTERED if fields.isdisjoint(before) else _REPEATED
        elif (namesake := self._by_stem.get(stem)) and _complement(fields, namesake):
            message = _FOLDERS
        self._by_key[key] = fields | before if before else fields
        self._by_stem.setdefault(stem, fields)
        return message

    def _find_dotted(self) -> None:
        """A dotted field is that of a name if it stands in for a usual one, or many occur once."""
        lone = sum(self._fields[field] == 1 for field in self._dotted)
        widespread = lone >= _MANY_LONE_FIELDS and 2 * lone > len(self._dotted)
        for field, places in self._dotted.items():
            count, ending = self._fields[field], field.rpartition(".")[2]
            if count == 1 or count < RARE * self._samples:
                usual = 2 * self._fields[ending] > self._samples
                for shard, cells, fields in places:
                    if widespread or (usual and ending not in fields):
                        self._found[shard, _DOTTED].append(cells)

    def finish(self) -> Iterator[tuple[Shard, Places]]:
        self._find_dotted()
        for (shard, message), lines in self._found.items():
            cells = np.unique(np.array(lines, np.int64), axis=0)
            if len(cells) > _LISTED:
                message, cells = (
                    f"In this and {len(cells) - 1:,} later records: {message}",
                    cells[:1],
                )
            yield shard, {Fault("key", "warning", message, None): cells}


def _complement(fields: frozenset[str], others: frozenset[str]) -> bool:
    """`cats/1.jpg` and `dogs/1.jpeg` are two samples."""
    return {one.replace("jpeg", "jpg") for one in fields}.isdisjoint(
        one.replace("jpeg", "jpg") for one in others
    )
