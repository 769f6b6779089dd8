"""One shard's part of a pass: from saved columns where they suffice, and else from its file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UnsupportedError
from viewer.core.limits import KIB, MIB
from viewer.core.plugins import traits
from viewer.core.values import Column, Integers
from viewer.dataset.index import cache
from viewer.dataset.record import key_of
from viewer.dataset.row_set import Choice, Pick, picks, picks_for
from viewer.dataset.rows import Rows
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.table import second_core
from viewer.table.chunks import Chunk, chunk_of, gathered, one_a_row, undecoded_rows
from viewer.table.provider import Provider
from viewer.table.recipe import Recipe, family_of
from viewer.table.saved import store
from viewer.table.saved.column_file import Unsound
from viewer.table.saved.columns import (
    DAMAGED,
    MOST_FEATURES,
    ROWS,
    SIZE,
    SMALL_BYTES,
    STORED,
    UNDECODED,
    SavedColumns,
    Saver,
    marked,
)

if TYPE_CHECKING:
    from viewer.table.in_workers import ColumnWork, Worked

_LARGE_RECORD_BYTES = 4 * KIB  # beside reading these, making every column costs little
_SMALL_DATASET_BYTES = 128 * MIB
_LARGEST_SHARE = 0.25  # a copy of more of each record is little quicker to read than the file
_FRAMING_BYTES = 64  # what reading a record costs, however short it is


class ShardPass:
    """The shard must be open. A pass over all its rows saves the small columns that it reads.

    It is a *survey*, which also saves the other small features and settles the shard's schema,
    where that costs little more, or where an earlier pass had to read the file too.
    """

    def __init__(self, recipe: Recipe, shard: Shard, unsaved: bool = False) -> None:
        self._recipe, self._shard, self._saved = recipe, shard, SavedColumns(shard, unsaved)
        self._saver: Saver | None = None
        self._survey: Schema | None = None
        self._surveying = False
        self._made: dict[Provider, dict[str, list[Column]]] = {}  # by workers, for the next chunk
        recipe.meet(self._saved.features or ())

    def chunks(
        self, keys: Rows | None = None, seconds: float | None = None, looking: bool = False
    ) -> Iterator[Chunk]:
        """`seconds` is as for `gathered`. A pass that is only `looking` saves nothing."""
        row = 0
        while True:
            try:
                for chunk in self._from_row(
                    row, keys, seconds, not (looking or row) and keys is None
                ):
                    row = int(self._rows_of(chunk)[-1]) + 1
                    yield chunk
                return
            except Unsound:
                continue  # without that file

    def survey(self) -> None:
        """Settle the shard's schema, unless that was saved."""
        self._surveying = True
        if self._shard.checks_afresh:  # its bytes, or a plugin's reading of them, may differ
            self._saved.forget()
        for _ in self.chunks() if self._shard.schema is None else ():
            pass

    def chunk(self, pick: Pick) -> Chunk:
        """The columns of rows that were read already."""
        while True:
            try:
                return self._completed(self._read(pick, self._inputs()), pick)
            except Unsound:
                continue

    def _from_row(
        self, row: int, keys: Rows | None, seconds: float | None, saving: bool
    ) -> Iterator[Chunk]:
        inputs, whole = self._inputs(), False
        self._saver = self._survey = None
        self._made = {}
        saving &= self._needs_health(inputs)
        parts: Iterable[tuple[Chunk, Pick | None]]
        if (stored := self._saved_families(inputs)) is not None:
            parts = ((chunk, None) for chunk in self._saved_chunks(stored, row, keys))
            if saving and self._saved.folder:
                self._saver = Saver(self._saved, 0)
        elif saving and inputs is not None and (costly := self._recipe.for_workers(self._to_run())):
            parts = ((chunk, None) for chunk in self._worked_chunks(costly))
        else:
            if any(one.reads_records for one in self._to_run()):
                chosen = self._picks(row, keys, saving, None)
                parts = ((self._read(pick, inputs), pick) for pick in chosen)
            else:
                read = self._read_all(self._picks(row, keys, saving, inputs), inputs)
                parts = ((chunk, None) for chunk in gathered(read, seconds))
        try:
            for chunk, pick in parts:
                yield self._completed(chunk, pick)
            whole = self._shard.table.done and not self._shard.error
        finally:
            self.finish(whole)

    def finish(self, whole: bool) -> None:
        """`whole` says that the pass reached the end of the shard."""
        shard, saver, survey = self._shard, self._saver, self._survey
        self._saver = self._survey = None
        settles = whole and survey is not None and shard.schema is None
        if settles:
            shard.schema = survey
        if saver:
            saver.finish(whole)
        if whole and (settles or (saver and not shard.from_cache)) and shard.unchanged():
            cache.save(shard)  # saved columns answer only beside the saved findings

    def _rows_of(self, chunk: Chunk) -> Integers:
        return chunk.keys - key_of(self._shard.number, 0)

    def _to_run(self) -> list[Provider]:
        """The providers whose columns are needed, and not saved for every row."""
        recipe, running = self._recipe, list[Provider]()
        for provider in recipe.providers:
            version = recipe.version_of(provider)
            if not (version and self._saved.has(version, provider.names)):
                running.append(provider)
        return running

    def _inputs(self) -> frozenset[str] | None:
        """The families of the stored features to read, or None for all."""
        if self._recipe.families is None:
            return None
        return self._recipe.named.union(*(one.needs for one in self._to_run()))

    def _needs_health(self, inputs: frozenset[str] | None) -> bool:
        """Columns that a file gives one by one are read without verifying all the others."""
        table = self._shard.table
        if table.done or not table.columnar or self._surveying or self._recipe.providers:
            return True
        return inputs is None or family_of("_status") in inputs

    def _saved_families(self, inputs: frozenset[str] | None) -> set[str] | None:
        """Those of the inputs that the shard has, or None if the file must be read."""
        saved = self._saved
        facts = [SIZE, DAMAGED] + [UNDECODED] * (inputs is None)
        if self._surveying or not saved.has(ROWS, facts):
            return None
        if any(one.reads_records for one in self._to_run()):
            return None
        if saved.features is None:
            return set() if inputs == frozenset() else None
        held = set(map(family_of, saved.features))
        held = held if inputs is None else held & inputs
        return held if saved.has(STORED, held) else None

    def _saved_chunks(self, stored: set[str], row: int, keys: Rows | None) -> Iterator[Chunk]:
        saved, first = self._saved, key_of(self._shard.number, 0)
        facts = [SIZE, DAMAGED] + [UNDECODED] * (self._recipe.families is None)
        order = {name: place for place, name in enumerate(saved.features or ())}
        file = saved.file_of((ROWS, SIZE), self._shard.rows)
        assert file
        for start, stop in pairwise(file.starts):
            check_cancelled()
            ends = first + max(start, row), first + stop
            chosen = np.arange(*ends) if keys is None else keys.between(*ends)
            if len(chosen):
                rows = chosen - first
                known = {name: parts[0] for name, parts in saved.read(ROWS, facts, rows).items()}
                features = saved.read(STORED, stored, rows)
                features = {
                    name: features[name] for name in sorted(features, key=order.__getitem__)
                }
                chunk = Chunk(chosen, known[SIZE].values, features=features)
                chunk.damaged = known[DAMAGED].rows if DAMAGED in known else chunk.damaged
                chunk.undecoded = known[UNDECODED].rows if UNDECODED in known else chunk.undecoded
                yield chunk

    def _worked_chunks(self, costly: list[Provider]) -> Iterator[Chunk]:
        from viewer.table.in_workers import worked_units

        return map(self._adopted, worked_units(self._shard, self._work_for(costly)))

    def _work_for(self, costly: list[Provider]) -> "ColumnWork":
        from viewer.table.in_workers import ColumnWork

        recipe, others = self._recipe, (one.needs for one in self._to_run() if one not in costly)
        saved = [(one, self._saved.rows_of(recipe.version_of(one), one.names)) for one in costly]
        return ColumnWork(saved, recipe.named.union(*others))

    def _adopted(self, worked: "Worked") -> Chunk:
        if not self._saver:
            self._begin_saving(float(worked.stored.sizes.mean()))
            self._survey = None
        self._recipe.meet(worked.met)
        if self._saver:
            self._saver.meet(worked.met)
        made = worked.made.features
        self._made = {
            one: {name: made[name] for name in made if family_of(name) in one.names}
            for one in self._recipe.providers
            if one.names <= worked.given
        }
        return worked.stored

    def is_saved(self) -> bool:
        """Whether its chunks can be had without reading the file."""
        return self._saved_families(self._inputs()) is not None

    def work_left(self, elsewhere: bool = False) -> "ColumnWork | None":
        """For another pass to do as it reads the shard, and `keep`. None if all is saved."""
        running = self._recipe.portable(self._to_run()) if elsewhere else self._to_run()
        return None if self.is_saved() else self._work_for(running)

    def keep(self, worked: "Worked") -> Chunk:
        """Save the next rows of the `work_left`. Call `finish` after the last."""
        return self._completed(self._adopted(worked), None)

    def _picks(
        self, row: int, keys: Rows | None, saving: bool, inputs: frozenset[str] | None
    ) -> Iterator[Pick]:
        shard = self._shard
        chosen = picks(self._recipe.dataset, Choice(keys, [shard.number]))
        narrow = inputs is not None and keys is None and not self._surveying
        if shard.table.columnar and narrow and (shard.table.done or not self._needs_health(inputs)):
            chosen = picks_for(shard, lambda name: family_of(name) in (inputs or ()))
        for block, rows in chosen:
            if saving and block.count:
                self._begin_saving(float(block.payload_sizes().mean()))
                saving = False
            if block.first_row < row:
                rows = rows[rows >= row - block.first_row]
            if len(rows):
                yield block, rows

    def _begin_saving(self, record_bytes: float) -> None:
        recipe, saved, size = self._recipe, self._saved, self._recipe.dataset.size
        cheap = record_bytes >= _LARGE_RECORD_BYTES or size <= _SMALL_DATASET_BYTES
        pays = (cheap or saved.files) and not saved.has(ROWS, [UNDECODED])
        pays = pays and not self._shard.table.columnar
        pays = pays and not traits.has(self._shard.table.payload, traits.SCHEMA)
        if self._surveying or recipe.families is None or (pays and not self._shard.table.arrays):
            self._survey = Schema()
        if saved.folder:
            # One column of a huge dataset must leave room for others.
            share = min(store.MAX_BYTES / 8 / max(size, 1), _LARGEST_SHARE)
            framing = 0 if self._shard.table.arrays else _FRAMING_BYTES
            self._saver = Saver(saved, min(SMALL_BYTES, share * (record_bytes + framing)))

    def _read_all(self, chosen: Iterator[Pick], inputs: frozenset[str] | None) -> Iterator[Chunk]:
        """A long pass for a few features goes on with a second core."""
        for count, pick in enumerate(chosen, 1):
            yield self._read(pick, inputs)
            if inputs and self._survey is None and second_core.pays(self._shard, count, pick):
                for chunk, names in second_core.chunks(chosen, inputs):
                    self._meet(names)
                    yield chunk

    def _meet(self, names: list[str]) -> None:
        self._recipe.meet(names)
        if self._saver:
            self._saver.meet(names)

    def _read(self, pick: Pick, inputs: frozenset[str] | None) -> Chunk:
        """With the inputs, and in a survey with the other features that are being saved."""
        if inputs == frozenset() and self._survey is None:
            if self._saver:
                self._saver.meet(None)
            return chunk_of(pick, None, self._needs_health(inputs))
        optional = self._survey is not None and inputs is not None and not self._surveying
        names: list[str] = []

        def is_input(name: str) -> bool:
            return inputs is None or family_of(name) in inputs

        def wanted(name: str) -> bool:
            names.append(name)
            if optional and len(names) > MOST_FEATURES:
                raise UnsupportedError("too many features to survey in passing")
            return self._survey is not None or is_input(name)

        try:
            chunk = chunk_of(pick, wanted, self._needs_health(inputs))
        except UnsupportedError:
            if not optional:
                raise
            self._survey = None  # features that nobody asked for must not hold up a query
            if self._saver:
                self._saver.keep_only(is_input)
            return self._read(pick, inputs)
        self._meet(names)
        saver = self._saver
        if self._survey is not None or inputs is None:
            chunk.undecoded = undecoded_rows(pick, chunk)
        if self._survey is not None:
            self._survey.add(chunk.features)
        for name in [one for one in chunk.features if not is_input(one)]:
            size = sum(one.values.nbytes for one in chunk.features[name])
            if saver and (size > 8 * SMALL_BYTES * len(chunk) or len(names) > MOST_FEATURES):
                saver.give_up(name)
            if not (saver and saver.takes(name)):
                del chunk.features[name]
        return chunk

    def _completed(self, chunk: Chunk, pick: Pick | None) -> Chunk:
        """With the added columns, and without the features that nobody is shown."""
        recipe, saver, count = self._recipe, self._saver, len(chunk)
        shown = {name: parts for name, parts in chunk.features.items() if recipe.shows(name)}
        if saver:
            facts = {SIZE: [one_a_row(chunk.sizes)], DAMAGED: [marked(chunk.damaged)]}
            if self._survey is not None:
                facts[UNDECODED] = [marked(chunk.undecoded)]
            saver.note(ROWS, facts, facts, count)
            saver.note(STORED, (), chunk.features, count)
        for provider in recipe.providers if count else ():
            version, rows = recipe.version_of(provider), self._rows_of(chunk)
            if provider in self._made:
                given = self._made[provider]
            elif version and self._saved.has(version, provider.names, int(rows[-1]) + 1):
                given = self._saved.read(version, provider.names, rows)
            else:
                given = {name: list(parts) for name, parts in provider.columns(chunk, pick).items()}
            provider.observe(given)
            if version and saver:
                saver.note(version, provider.names, given, count, provider.may_be_large)
            chunk.features |= {n: given[n] for n in given if family_of(n) not in recipe.shadowed}
            shown |= {name: given[name] for name in given if recipe.shows_added(name)}
        if saver:
            saver.end_page(count)
        return replace(chunk, features=shown)
