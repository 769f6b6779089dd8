"""Saved columns of one shard, from its first row on, as an NPZ file that NumPy reads.

A member is called `PAGE/COLUMN/TYPE/PART.npy`. `facts.json` gives the rows at which pages start,
and the name of each column. The archive's checksums cover the members, and the facts their names.
"""

import hashlib
import io
import json
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from viewer.core.atomic import replacing
from viewer.core.values import Column, NumpyArray
from viewer.dataset.columns import bounds_of, join_columns, slice_rows, type_name
from viewer.table.saved import store

Name = tuple[str, str]  # who gives a column, and what it is called
_FACTS = "facts.json"


class Unsound(Exception):
    """A file of saved columns is damaged. It has been deleted."""


def _digest(names: object) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32]


def _narrow(values: NumpyArray) -> NumpyArray:
    if values.dtype.kind not in "iu" or values.itemsize == 1 or not len(values):
        return values
    low, high = int(values.min()), int(values.max())
    least = np.min_scalar_type(high if low >= 0 else min(low, -high - 1))
    return values.astype(least, copy=False)


def packed(column: Column, count: int) -> dict[str, NumpyArray]:
    """Without the parts that go without saying: a value in each of the `count` rows."""
    parts = {"values": _narrow(column.values)}
    if len(column.rows) != count:
        parts["rows"] = _narrow(column.rows)
    if not ((counts := np.diff(column.bounds)) == 1).all():
        parts["counts"] = _narrow(counts)
    if column.byte_bounds is not None:
        parts["sizes"] = _narrow(np.diff(column.byte_bounds))
    if column.valid is not None:
        parts["valid"] = column.valid
    return parts | {f"level{n}": _narrow(np.diff(one)) for n, one in enumerate(column.levels)}


def _unpacked(kind: str, parts: Mapping[str, NumpyArray], count: int) -> Column:
    rows = parts["rows"].astype(np.int64) if "rows" in parts else np.arange(count)
    depth = sum(name.startswith("level") for name in parts)
    return Column(
        rows,
        bounds_of(parts["counts"]) if "counts" in parts else np.arange(len(rows) + 1),
        parts["values"] if kind == "bytes" else parts["values"].astype(kind, copy=False),
        bounds_of(parts["sizes"]) if kind == "bytes" else None,
        tuple(bounds_of(parts[f"level{n}"]) for n in range(depth)),
        parts.get("valid"),
    )


class ColumnWriter:
    """A failure to write leaves nothing, and raises nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._closing = folder, ExitStack()
        self._zip: ZipFile | None = None
        self._numbers: dict[Name, int] = {}
        self._starts = [0]
        self._failed = False

    @property
    def rows(self) -> int:
        return self._starts[-1]

    def add(self, count: int, page: Mapping[Name, Mapping[str, Mapping[str, NumpyArray]]]) -> None:
        """The next `count` rows: for each name and type, a `packed` column."""
        try:
            for name, by_type in () if self._failed else page.items():
                number = self._numbers.setdefault(name, len(self._numbers))
                for kind, parts in by_type.items():
                    for part, values in parts.items():
                        np.save(data := io.BytesIO(), values, allow_pickle=False)
                        member = f"{len(self._starts) - 1}/{number}/{kind}/{part}.npy"
                        self._opened().writestr(member, data.getbuffer())
        except OSError:
            self.discard()
        self._starts.append(self.rows + count)

    def _opened(self) -> ZipFile:
        if self._zip is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._target = self._folder / f"{os.urandom(8).hex()}.npz"
            partial = self._closing.enter_context(replacing(self._target, durable=False))
            self._zip = self._closing.enter_context(ZipFile(partial, "w"))
        return self._zip

    def commit(self, covered: Collection[Name], features: Sequence[str] | None) -> bool:
        """`covered` are the families that it holds whole, and `features` all that the shard has."""
        if self._failed:
            return False
        try:
            with self._closing:
                archive = self._opened()
                facts = {
                    "starts": self._starts,
                    "columns": list(self._numbers),
                    "covered": list(covered),
                    "features": features,
                    "members": _digest(archive.namelist()),
                }
                archive.writestr(_FACTS, json.dumps(facts))
            store.note_written(self._target.stat().st_size)
        except OSError:
            return False
        return True

    def discard(self) -> None:
        self._failed = True
        with suppress(OSError, Unsound), self._closing:
            raise Unsound  # so that the file does not take its name


class ColumnFile:
    """Making one or reading from it raises Unsound for any damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._members: dict[tuple[int, int], list[str]] = defaultdict(list)
        self._latest: dict[int, tuple[int, list[Column]]] = {}
        try:
            self._zip = ZipFile(path)
            facts, members = json.loads(self._zip.read(_FACTS)), self._zip.namelist()[:-1]
        except Exception as error:  # zipfile has no one kind of error for damage
            raise self.delete() from error
        if facts["members"] != _digest(members):
            raise self.delete()
        self.starts: list[int] = facts["starts"]
        self.columns: dict[Name, int] = {(a, b): n for n, (a, b) in enumerate(facts["columns"])}
        self.covered: set[Name] = {(a, b) for a, b in facts["covered"]}
        self.features: list[str] | None = facts["features"]
        for member in members:
            page, number, _ = member.split("/", 2)
            self._members[int(page), int(number)].append(member)

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def delete(self) -> Unsound:
        self.covered = set()
        if os.name == "nt" and hasattr(self, "_zip"):  # an open file cannot be deleted there
            self._zip.close()
        with suppress(OSError):
            self.path.unlink()
        return Unsound()

    def read(self, name: Name, start: int, stop: int) -> list[Column]:
        """Rows count from `start`."""
        by_type: dict[str, list[tuple[int, Column]]] = defaultdict(list)
        for page in range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, stop)):
            first, end = self.starts[page : page + 2]
            for column in self._page(page, self.columns[name]):
                if start > first or stop < end:
                    column = slice_rows(column, max(start - first, 0), stop - first)
                if len(column.rows):
                    by_type[type_name(column)].append((max(first - start, 0), column))
        return list(map(join_columns, by_type.values()))

    def _page(self, page: int, number: int) -> list[Column]:
        if self._latest.get(number, (None,))[0] != page:
            by_type: dict[str, dict[str, NumpyArray]] = defaultdict(dict)
            for member in self._members.get((page, number), ()):
                kind, part = member.removesuffix(".npy").split("/")[2:]
                try:
                    by_type[kind][part] = np.load(io.BytesIO(self._zip.read(member)))
                except Exception as error:
                    raise self.delete() from error
            count = self.starts[page + 1] - self.starts[page]
            self._latest[number] = page, [_unpacked(*one, count) for one in by_type.items()]
        return self._latest[number][1]
