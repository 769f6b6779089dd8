"""Finds the records that are copies of each other, and those of them that leak across splits."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.content.images.sketch import SKETCH, has_contrast
from viewer.core.errors import UsageError
from viewer.core.formatting import counted
from viewer.core.limits import ROW_BITS
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.roles import is_training, split_in
from viewer.dataset.row_set import EVERYTHING, first_number
from viewer.table.chunks import Chunk
from viewer.table.recipe import Recipe, family_of
from viewer.table.spread.errands import survey_on
from viewer.table.table_pass import TablePass
from viewer.tasks.audit.groups import CopyGroups, Fingerprints
from viewer.tasks.audit.subject import Compared, FirstRecords
from viewer.workers.events import Event, Report, ignore

CHUNK_SECONDS = 0.5
_PATIENCE = 8  # early results may take an eighth of the time
_WHOLE_ROWS = (
    "A record is a row of every array, so rejecting it rejects that row in each split. "
    "Export one split's arrays at a time."
)


@dataclass(slots=True)
class Duplicates(Event):
    """As an event, those among the `records` read so far. `notes` say what was not compared.

    `numbers` and `splits` run beside the groups' keys; a split is a place in `split_names`.
    Where the subject's features are `apart`, they are the splits, and a key may come twice.
    """

    subject: Compared
    groups: CopyGroups
    numbers: Integers
    splits: Integers
    split_names: list[str]
    records: int
    notes: list[str] = field(default_factory=list)

    @property
    def leaks(self) -> NumpyArray:
        """For each group, whether it spans splits."""
        return self.groups.differ_in(self.splits)

    def worst_first(self) -> Integers:
        """Groups across splits, and then the largest."""
        return np.lexsort((-np.diff(self.groups.bounds), ~self.leaks))

    def splits_of(self, group: int) -> list[str]:
        held = self.splits[self.groups.bounds[group] : self.groups.bounds[group + 1]]
        return [self.split_names[split] for split in np.unique(held).tolist()]

    def feature_at(self, place: int) -> str | None:
        """The one that a member of a group is in, where that varies."""
        return self.subject.features[self.splits[place]] if self.subject.apart else None

    def _in_training(self) -> NumpyArray:
        training: NumpyArray = np.array(list(map(is_training, self.split_names)), bool)[self.splits]
        return training

    def spare(self, gone: NumpyArray | None = None, faulty: NumpyArray | None = None) -> Integers:
        """The keys of all but one of each group: the first outside training, or else the first.

        That leaves the sets for testing as they were. One that is `gone` already is not the one,
        nor one that is `faulty`, since an export would leave none of the group.
        """
        groups = self.groups
        rank = self._in_training() + (0 if gone is None else 4 * gone)
        rank = rank + (0 if faulty is None else 2 * faulty)
        order = np.lexsort((rank, groups.spread(np.arange(len(groups)))))
        return np.setdiff1d(groups.keys, groups.keys[order[groups.bounds[:-1]]])

    def leaked(self) -> Integers:
        """The keys in training that have a copy outside it."""
        training = self._in_training()
        return np.unique(
            self.groups.keys[training & self.groups.spread(self.groups.differ_in(training))]
        )

    def plain_groups(self) -> Iterator[dict[str, Any]]:
        bounds = self.groups.bounds.tolist()
        for group, exact in enumerate(self.groups.exact.tolist()):
            records = self.numbers[bounds[group] : bounds[group + 1]].tolist()
            plain = {"records": records, "splits": self.splits_of(group), "exact": exact}
            if self.subject.apart:
                plain["features"] = list(map(self.feature_at, range(*bounds[group : group + 2])))
            yield plain

    def plain(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "records": self.records,
            "features": list(self.subject.features),
            "groups": list(self.plain_groups()),
            "notes": self.notes,
        }

    @property
    def sentence(self) -> str:
        among = f"among {counted(self.records, 'record')}, comparing {self.subject.text}"
        if not len(self.groups):
            return f"No {'' if self.subject.picture else 'exact '}duplicates {among}."
        leaks = int(self.leaks.sum())
        across = f", {leaks:,} across splits," if leaks else ""
        return f"{counted(len(self.groups), 'group')} of duplicates{across} {among}."


class DuplicateSearch:
    """Takes the chunks of a pass that has the subject's columns. Close it afterwards."""

    def __init__(self, dataset: ShardSet, subject: Compared) -> None:
        self._dataset, self._subject, self._prints = dataset, subject, Fingerprints()
        self._records = self._damaged = self._digested = self._sketched = self._flat = 0
        self._sides, self._absent = subject.sides, 0
        self._due = time.monotonic() + CHUNK_SECONDS

    def close(self) -> None:
        self._prints.close()

    def add(self, chunk: Chunk) -> None:
        """Each side of a record goes in under a number of its own, in the order of the keys."""
        self._records += len(chunk)
        self._damaged += len(chunk.damaged)
        numbers, halves, present = [], [], np.zeros(len(chunk), bool)
        for place, side in enumerate(self._sides):
            own = chunk.keys * len(self._sides) + place
            for digests in chunk.features.get(side.digest, ()):
                self._digested += len(digests.rows)
                present[digests.rows] = True
                numbers.append(own[digests.rows])
                halves.append(_halves(digests.values))
                if side.looks and side.looks[0] in chunk.features:
                    self._add_pictures(chunk, side, own, digests.rows)
        self._absent += len(chunk) - len(chunk.damaged) - int(present.sum())
        if numbers:
            order = np.argsort(np.concatenate(numbers), kind="stable")
            self._prints.add(np.concatenate(numbers)[order], np.concatenate(halves)[order])

    def _add_pictures(
        self, chunk: Chunk, side: Compared, own: Integers, digested: Integers
    ) -> None:
        (hashes,), (column,) = (chunk.features[name] for name in side.looks)
        rest, sketches = np.zeros(len(chunk), np.uint64), column.values.view(SKETCH)
        for digests in chunk.features.get(side.rest or "", ()):
            rest[digests.rows] = _halves(digests.values)[:, 0]
        known = np.isin(hashes.rows, digested)
        kept = known & has_contrast(sketches)
        self._sketched += int(known.sum())
        self._flat += int(known.sum() - kept.sum())
        rows = hashes.rows[kept]
        self._prints.add_pictures(own[rows], hashes.values[kept], sketches[kept], rest[rows])

    def result_at_times(self) -> Duplicates | None:
        if (began := time.monotonic()) < self._due:
            return None
        found = self.result()
        self._due = began + max(_PATIENCE * (time.monotonic() - began), 2 * CHUNK_SECONDS)
        return found

    def result(self) -> Duplicates:
        groups, dataset = self._prints.groups(), self._dataset
        groups.keys, sides = np.divmod(groups.keys, len(self._sides))
        names = list(dict.fromkeys(shard.spec.split for shard in dataset.shards))
        places = {name: place for place, name in enumerate(names)}
        shards, of_key = np.unique(groups.keys >> ROW_BITS, return_inverse=True)
        shifts = [first_number(dataset, one) - key_of(one, 0) for one in shards.tolist()]
        splits = [places[dataset.shards[one].spec.split] for one in shards.tolist()]
        numbers = groups.keys + np.array(shifts, np.int64)[of_key]
        of_split, notes = np.array(splits, np.int64)[of_key], list(self._notes())
        if self._subject.apart:
            of_split, names = sides, [split_in(one) or one for one in self._subject.features]
            notes += [_WHOLE_ROWS] * bool(len(groups))
        return Duplicates(self._subject, groups, numbers, of_split, names, self._records, notes)

    def _notes(self) -> Iterator[str]:
        subject = self._subject
        unsketched = self._digested - self._sketched if subject.picture else 0
        for count, how, why in (
            (self._damaged, "Not compared", "with damage"),
            (self._absent, "Not compared", f"without a readable value for {subject.text}"),
            (unsketched, "Compared only exactly", "with several pictures, or none that decodes"),
            (self._flat, "Compared only exactly", "with a picture that is almost blank"),
        ):
            if count:
                yield f"{how}: {counted(count, 'record')} {why}."
        if subject.passed_over:
            yield f"Not compared: the pictures in {', '.join(subject.passed_over[:10])}."
        if unread := len(self._dataset.errors):
            yield f"Not compared: {counted(unread, 'file')} that could not be read to the end."


def _halves(digests: NumpyArray) -> NumpyArray:
    return digests.copy().view(np.uint64).reshape(-1, 2)


def find_duplicates(
    dataset: ShardSet,
    features: Sequence[str] = (),
    near: bool = False,
    early: bool = False,
    report: Report = ignore,
) -> Duplicates:
    """With `early`, what is found so far is reported now and then."""
    if dataset.cluster:  # else a look at the first records of an array file would verify it here
        survey_on(dataset.cluster, dataset, report)
    subject = FirstRecords(dataset).subject(features, near)
    recipe = Recipe(dataset, subject.columns)
    chunks = TablePass(recipe, EVERYTHING).chunks(CHUNK_SECONDS, report)
    with closing(DuplicateSearch(dataset, subject)) as search:
        for chunk in chunks:
            search.add(chunk)
            if early and (so_far := search.result_at_times()):
                report(so_far)
        found = search.result()
    added = {name for provider in recipe.providers for name in provider.names}
    for name in features if found.records else ():
        if name not in recipe.met and family_of(name) not in added:
            known = ", ".join(sorted(recipe.met)[:20])
            raise UsageError(f"No record has a feature {name!r}. There are: {known}.")
    if near and not subject.picture:
        found.notes.append("There is no picture to compare, so only exact copies were sought.")
    return found
