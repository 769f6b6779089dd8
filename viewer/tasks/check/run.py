"""The deep check: decodes every record, and looks at what it holds.

A first look at each unit finds the plain faults and counts traits. What is odd is known only
once all are counted, so a second look at the few units that have odd rows then finds them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from viewer.content.interpreter import Interpreter
from viewer.content.sidecars.reader import Sidecars
from viewer.content.tokens.files import load_tokenizer
from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.core.plugins import traits
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.shard import Shard
from viewer.dataset.tables.file_table import FileTable
from viewer.dataset.work_units import work_units
from viewer.storage.paths import folder_of
from viewer.table.saved.deep_findings import DeepFindings
from viewer.tasks.check.block_rows import BlockRows, Declared
from viewer.tasks.check.first_looks import FirstLooks
from viewer.tasks.check.inspect import RULES, Inspection, inspect
from viewer.tasks.check.listing import ListedFindings, everywhere, say_once
from viewer.tasks.check.notes import Fault, Notes, Places, Trait
from viewer.tasks.check.rules.features import MISSING, PRESENCE, PRESENT
from viewer.tasks.check.rules.keys import SampleKeys
from viewer.tasks.check.tally import Tally
from viewer.workers.events import Progress, Report, ignore
from viewer.workers.pool import map_in_order

_UNIT_BYTES = 4 * MIB
_FEW_SHARDS = 8  # too few to keep the cores busy with one compressed file each
_AHEAD = 1024


class Collector(Protocol):
    """Work that shares the deep check's read, and whose results outlive a block."""

    @property
    def take(self) -> Callable[[BlockRows], Any]:
        """Runs in a worker, once a block. The function and its result must pickle."""

    def keep(self, shard: Shard, taken: Any) -> None:
        """Gets each result, in the order of the records."""

    def finish(self) -> Iterable[tuple[Shard, Places]]:
        """The faults that the results together show."""


class _Split:
    """A split is judged by itself: that for testing may well lack labels."""

    def __init__(self, declared: Declared) -> None:
        self.tally = Tally(declared)
        self.listing = ListedFindings(self.tally)
        # For each unit, the traits that some of its records have, and those that all have.
        self._units: list[tuple[Inspection, NumpyArray, NumpyArray]] = []

    def add(self, shard: Shard, task: Inspection, notes: Notes) -> None:
        self.tally.add(notes)
        in_all = (trait for trait, count in notes.traits.items() if count == notes.holders[None])
        self._units.append((task, self._numbered(notes.traits), self._numbered(in_all)))
        self.listing.add(shard, notes.places())

    def _numbered(self, found: Iterable[Trait]) -> NumpyArray:
        numbers = self.tally.numbers
        return np.array([numbers[one] for one in found if one in numbers], np.int32)

    def second_looks(self) -> Iterator[Inspection]:
        faults = dict(pair for rule in RULES if rule.odd for pair in rule.odd(self.tally))
        numbers = self.tally.numbers
        for task, some, in_all in self._units if faults else ():
            had, always, odd = set(some.tolist()), set(in_all.tolist()), {}
            for trait, fault in faults.items():
                if (trait.aspect, trait.value) == (PRESENCE, MISSING):  # it cannot be counted
                    if numbers[trait._replace(value=PRESENT)] not in always:
                        odd[trait] = fault
                elif numbers[trait] in had:
                    odd[trait] = fault
            if odd:
                yield replace(task, takers=(), odd=odd)


class DeepCheck:
    """Fills the `content_findings` of an indexed dataset. Any thread may read `progress`.

    With `skippable` it can be resumed: of those shards, it does not read the ones that a stopped
    check had finished. For such a shard, the collectors get None once.
    """

    def __init__(
        self,
        dataset: ShardSet,
        collectors: Sequence[Collector] = (),
        skippable: Callable[[Shard], bool] | None = None,
    ) -> None:
        self._skippable = skippable
        self.progress = 0.0
        self.remarks: list[str] = []  # on sidecars that it had to do without
        self._dataset = dataset
        self._collectors: list[Collector] = [SampleKeys(), *collectors]
        self._splits: dict[str, _Split] = {}
        self._sidecars: dict[str, Sidecars] = {}
        self._picked: dict[str, Integers] = {}

    def run(self, executor: Executor | None, report: Report = ignore) -> None:
        """Without an executor the work is done on this thread."""
        shards, saved = self._dataset.shards, DeepFindings(self._dataset)
        version = saved.version()  # of what the check starts from
        for shard in shards:
            shard.content_findings = FindingLog()
        looks = FirstLooks(version) if self._skippable and len(shards) > 1 else None
        self._look(executor, looks, report)
        again = [task for split in self._splits.values() for task in split.second_looks()]
        for task, notes in map_in_order(inspect, again, executor, _AHEAD):
            shard = shards[task.unit.shard]
            if isinstance(notes, str):
                shard.fail(notes)
            else:
                self._splits[shard.spec.split].listing.add(shard, notes.places(), settled=True)
        for collector in self._collectors:
            for shard, places in collector.finish():
                self._splits[shard.spec.split].listing.add(shard, places, settled=True)
        self._finish_listings()
        saved.save(version)
        if looks:
            for shard in shards:
                looks.forget(shard)
        self.progress = 1.0

    def _look(self, executor: Executor | None, looks: FirstLooks | None, report: Report) -> None:
        shards, interpreter = self._dataset.shards, Interpreter(self._dataset)
        self._picked = interpreter.picked_ids()
        self.remarks += interpreter.notes
        takers = tuple(collector.take for collector in self._collectors)
        plan = []
        for shard in shards:
            units = work_units(shard, _UNIT_BYTES, split_packed=len(shards) < _FEW_SHARDS)
            tasks = [Inspection(unit, self._declared(shard), takers) for unit in units]
            skips = self._skippable and self._skippable(shard)
            known = looks.saved(shard) if looks and skips else []
            plan.append((shard, tasks, known if len(known) == len(tasks) else []))
        left = [task for _, tasks, known in plan if not known for task in tasks]
        results = (notes for _, notes in map_in_order(inspect, left, executor, _AHEAD))
        total, done = sum(len(tasks) for _, tasks, _ in plan), 0
        with closing(results):
            for shard, tasks, known in plan:
                for collector in self._collectors[1:] if known else ():
                    collector.keep(shard, None)
                for task, notes in zip(tasks, known or results, strict=False):
                    if isinstance(notes, str):
                        shard.fail(notes)
                    else:
                        self._take(shard, task, notes)
                        if looks and not known:
                            looks.add(shard, notes, len(tasks))
                    done += 1
                    self.progress = 0.98 * done / total
                    report(Progress(self.progress))

    def _take(self, shard: Shard, task: Inspection, notes: Notes) -> None:
        for row, reason in notes.lost:
            assert isinstance(shard.table, FileTable)
            shard.table.lose(row, ReadError(reason))
        if shard.spec.split not in self._splits:
            self._splits[shard.spec.split] = _Split(task.declared)
        self._splits[shard.spec.split].add(shard, task, notes)
        for number, taken in notes.taken:
            self._collectors[number].keep(shard, taken)

    def _declared(self, shard: Shard) -> Declared:
        folder = folder_of(shard.spec.entries[0].path)
        if folder not in self._sidecars:
            self._sidecars[folder] = Sidecars(self._dataset.folders, folder, self.remarks)
        sidecars, table = self._sidecars[folder], shard.table
        labels = None if table.parts or shard.spec.whole else sidecars.shared_labels
        tokens = self._dataset.options.tokenizer
        return Declared(
            sidecars.specs,
            labels.ids if labels else None,
            traits.of(shard.format, table.payload),
            self._dataset.options.token_features,
            load_tokenizer(tokens.path).size if tokens else 0,
            self._picked,
            {name: len(names) for name, names in table.class_names.items()},
        )

    def _finish_listings(self) -> None:
        """A warning that holds for a whole feature is said once: for the dataset, or a split."""
        whole: dict[Fault, dict[str, tuple[Shard, int]]] = defaultdict(dict)
        for name, split in self._splits.items():
            for fault, found in split.listing.finish().items():
                whole[fault][name] = found
        for fault, splits in whole.items():
            total = sum(count for _, count in splits.values())
            if total == sum(one.tally.holders[fault.feature] for one in self._splits.values()):
                records = sum(one.tally.holders[None] for one in self._splits.values())
                say_once(next(iter(splits.values()))[0], fault, everywhere(total, records, None))
            else:
                for name, (shard, count) in splits.items():
                    records = self._splits[name].tally.holders[None]
                    say_once(shard, fault, everywhere(count, records, name))
