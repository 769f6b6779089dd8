"""What is saved of one shard's columns, and what a pass adds to that."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from viewer.core.limits import MAX_FEATURES
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import take_rows, type_name
from viewer.dataset.index import cache
from viewer.dataset.shard import Shard
from viewer.table.recipe import family_of
from viewer.table.saved import store
from viewer.table.saved.column_file import ColumnFile, ColumnWriter, Name, Unsound, packed

STORED, ROWS = "stored", "rows"  # who gives features, and what is known of any row
SIZE, DAMAGED, UNDECODED = "size", "damaged", "undecoded"
SMALL_BYTES = 256  # a row, on average
MOST_FEATURES = 256
_SPARE_BYTES = 4096  # so that a few long values do not condemn a column
_SAVED_FROM_BYTES = 1 << 18


class SavedColumns:
    """Those of an opened shard. It holds nothing if the file has changed, or if `unused`."""

    def __init__(self, shard: Shard, unused: bool = False) -> None:
        # One small record is read sooner than a file of its columns is, and there may be thousands.
        trifle = shard.spec.whole and shard.size < _SAVED_FROM_BYTES
        self.shard, self.folder = shard, None if trifle or unused else store.folder_for(shard)
        self.files: list[ColumnFile] = []
        with suppress(OSError):
            for path in sorted(self.folder.glob("*.npz")) if self.folder else ():
                with suppress(Unsound):
                    self.files.append(ColumnFile(path))
        if self.folder and self.files:
            store.note_use(self.folder)
        # Opening a shard of one batch reads it to its end, but does not finish its index.
        idle = not shard.rows or shard.counted or shard.table.progress >= 1
        unscanned = idle and not shard.table.done
        if self.files and unscanned and not shard.checks_afresh:
            cache.restore(shard)

    def forget(self) -> None:
        for file in self.files:
            file.delete()
        self.files = []

    def drop_spare_files(self) -> None:
        """Delete those that hold nothing beyond another, as after two passes that did not meet."""
        for file in self.files.copy():
            for other in self.files:
                holds_all = other.rows >= file.rows and other.covered >= file.covered
                if other is not file and holds_all and file.features in (None, other.features):
                    self.files.remove(file)
                    file.delete()
                    break

    @property
    def features(self) -> list[str] | None:
        """The names of all that the shard has, if they are known."""
        return next((one.features for one in self.files if one.features is not None), None)

    def file_of(self, name: Name, rows: int) -> ColumnFile | None:
        """One that holds a family for at least so many rows."""
        return next((one for one in self.files if name in one.covered and one.rows >= rows), None)

    def has(self, giver: str, families: Iterable[str], rows: int | None = None) -> bool:
        """For so many rows, or for all."""
        if rows is None and not self.shard.table.done:
            return False
        return all(self.file_of((giver, one), rows or self.shard.rows) for one in families)

    def rows_of(self, giver: str | None, families: Iterable[str]) -> int:
        """For how many rows, from the first on, all these families are saved."""
        return min(
            max((file.rows for file in self.files if (giver, one) in file.covered), default=0)
            for one in families
        )

    def read(self, giver: str, families: Iterable[str], rows: Integers) -> dict[str, list[Column]]:
        """For some ascending rows, which are numbered anew. Raises Unsound."""
        start, stop, found = int(rows[0]), int(rows[-1]) + 1, {}
        wanted: dict[ColumnFile, set[str]] = {}
        for family in families:
            if not (file := self.file_of((giver, family), stop)):
                raise Unsound
            wanted.setdefault(file, set()).add(family)
        for file, held in wanted.items():
            for name in file.columns:
                if name[0] == giver and family_of(name[1]) in held:
                    columns = file.read(name, start, stop)
                    if len(rows) < stop - start:
                        columns = [take_rows(one, rows - start) for one in columns]
                    if columns := [one for one in columns if len(one.rows)]:
                        found[name[1]] = columns
        return found


class Saver:
    """Saves what a pass from a shard's first row to its last makes, if it is not saved already.

    A stored feature is given up once it takes more than `row_bytes` a row.
    """

    def __init__(self, saved: SavedColumns, row_bytes: float) -> None:
        assert saved.folder
        self._saved, self._row_bytes = saved, row_bytes
        self._writer = ColumnWriter(saved.folder)
        self._page: dict[Name, dict[str, dict[str, NumpyArray]]] = {}
        self._sizes: dict[Name, int] = {}
        self._rows_given: dict[Name, int] = {}
        self._large: set[str] = set()
        self._given_sizes: dict[Name, int] = {}
        self._dropped: set[Name] = set()
        self._features: dict[str, None] = {}
        self._all_met = True

    def meet(self, features: Iterable[str] | None) -> None:
        """The names that the next rows have, or None if they are not looked at."""
        if features is None or len(self._features) > MAX_FEATURES:
            self._all_met = False
        else:
            self._features.update(dict.fromkeys(features))

    def keep_only(self, kept: Callable[[str], bool]) -> None:
        for feature in self._features:
            if not kept(feature):
                self.give_up(feature)

    def takes(self, feature: str) -> bool:
        return family_of(feature) not in self._large

    def give_up(self, feature: str) -> None:
        self._large.add(family_of(feature))

    def note(
        self,
        giver: str,
        families: Collection[str],
        columns: Mapping[str, Sequence[Column]],
        count: int,
        only_small: bool = False,
    ) -> None:
        """Columns of the next `count` rows. For stored features, no families need be named."""
        for given in families:
            self._rows_given[giver, given] = self._rows_given.get((giver, given), 0) + count
        for name, parts in columns.items():
            family = (giver, family_of(name))
            if self._saved.has(giver, [family[1]]) or (giver == STORED and not self.takes(name)):
                continue
            if family in self._dropped:
                continue
            by_type = {type_name(one): packed(one, count) for one in parts}
            size = sum(part.nbytes for one in by_type.values() for part in one.values())
            if only_small:
                size = self._given_sizes[family] = self._given_sizes.get(family, 0) + size
                if size > SMALL_BYTES * (self._writer.rows + count) + _SPARE_BYTES:
                    self._dropped.add(family)
                    continue
            elif giver == STORED:
                size = self._sizes[family] = self._sizes.get(family, 0) + size
                room = self._row_bytes * (self._writer.rows + count) + _SPARE_BYTES
                if size > room or len(self._sizes) > MOST_FEATURES:
                    self.give_up(name)
                    continue
            self._page[giver, name] = by_type

    def end_page(self, count: int) -> None:
        self._writer.add(count, self._page)
        self._page = {}

    def finish(self, whole: bool) -> None:
        """Of a pass that was cut short only added columns are kept, for the next to go on from."""
        saved, rows = self._saved, self._writer.rows
        covered = {name for name, given in self._rows_given.items() if given >= rows}
        features = None
        if whole:
            covered |= {name for name in self._sizes if name[1] not in self._large}
            if self._all_met and self._features and saved.features is None:
                features = list(self._features)
        else:
            covered = {name for name in covered if name[0] != ROWS}
        covered = {name for name in covered - self._dropped if not saved.file_of(name, rows)}
        if not (rows and (covered or features) and store.folder_for(saved.shard)):
            self._writer.discard()
        elif self._writer.commit(covered, features):
            for file in saved.files:
                if file.features is None and file.covered <= covered:
                    file.delete()


def marked(rows: Integers) -> Column:
    """A column that only lists some rows."""
    return Column(rows, np.arange(len(rows) + 1), np.ones(len(rows), bool))
