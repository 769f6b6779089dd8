"""The deep check: decodes every record, and looks at what it holds.

A first look at each unit finds the plain faults and counts traits. What is odd is known only
once all are counted, so a second look at the few units that have odd rows then finds them.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace

from viewer.content.sidecars.reader import Sidecars
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.shard import Shard
from viewer.dataset.work_units import work_units
from viewer.storage.paths import folder_of
from viewer.table.saved.deep_findings import DeepFindings
from viewer.tasks.check.inspect import Inspection, inspect
from viewer.tasks.check.notes import Notes, Wording, findings_at
from viewer.tasks.check.tally import Tally
from viewer.workers.pool import map_in_order

LISTED_WARNINGS = 100_000  # of one wording in one shard: NaN may well be in every row by design
_UNIT_BYTES = 4 * MIB
_FEW_SHARDS = 8  # too few to keep the cores busy with one compressed file each
_AHEAD = 1024


class DeepCheck:
    """Fills the `content_findings` of an indexed dataset. Any thread may read `progress`."""

    def __init__(self, dataset: ShardSet) -> None:
        self.progress = 0.0
        self.remarks: list[str] = []  # on sidecars that it had to do without
        self._dataset = dataset
        self._tallies: dict[str, Tally] = defaultdict(Tally)  # a test split may well lack labels
        self._specs: dict[str, Mapping[str, FeatureSpec]] = {}
        self._warnings: Counter[tuple[int, Wording]] = Counter()

    def run(self, executor: Executor | None) -> None:
        """Without an executor the work is done on this thread."""
        shards, saved = self._dataset.shards, DeepFindings(self._dataset)
        version = saved.version()  # of what the check starts from
        for shard in shards:
            shard.content_findings = FindingLog()
        tasks = [
            Inspection(unit, self._specs_of(shard))
            for shard in shards
            for unit in work_units(shard, _UNIT_BYTES, split_packed=len(shards) < _FEW_SHARDS)
        ]
        held_back: list[tuple[Shard, dict[Wording, Integers]]] = []
        for done, (task, notes) in enumerate(map_in_order(inspect, tasks, executor, _AHEAD), 1):
            shard = shards[task.unit.shard]
            if isinstance(notes, Notes):
                self._tallies[shard.spec.split].add(task, notes)
            if doubtful := self._publish(shard, notes):
                held_back.append((shard, doubtful))
            self.progress = 0.98 * done / len(tasks)
        for shard, places in held_back:
            self._publish_places(shard, places)
        again = [
            replace(task, odd=odd) for tally in self._tallies.values() for task, odd in tally.odd()
        ]
        for task, notes in map_in_order(inspect, again, executor, _AHEAD):
            self._publish(shards[task.unit.shard], notes)
        self._note_unlisted()
        saved.save(version)
        self.progress = 1.0

    def _specs_of(self, shard: Shard) -> Mapping[str, FeatureSpec]:
        folder = folder_of(shard.spec.entries[0].path)
        if folder not in self._specs:
            self._specs[folder] = Sidecars(self._dataset.folders, folder, self.remarks).specs
        return self._specs[folder]

    def _publish(self, shard: Shard, notes: Notes | str) -> dict[Wording, Integers]:
        if isinstance(notes, str):
            shard.fail(notes)
            return {}
        return self._publish_places(shard, notes.merged_places())

    def _publish_places(
        self, shard: Shard, places: dict[Wording, Integers]
    ) -> dict[Wording, Integers]:
        """Returns the faults of "images" in features that so far hold mostly other things."""
        tally = self._tallies[shard.spec.split]
        listed, doubtful = {}, {}
        for wording, cells in places.items():
            kind, severity, _, feature = wording
            if kind == "image" and not tally.mostly_images(feature or ""):
                doubtful[wording] = cells
            elif severity == "error":
                listed[wording] = cells
            else:
                room = LISTED_WARNINGS - self._warnings[shard.number, wording]
                listed[wording] = cells[: max(room, 0)]
                self._warnings[shard.number, wording] += len(cells)
        shard.content_findings.extend(findings_at(listed))
        return doubtful

    def _note_unlisted(self) -> None:
        for (number, (kind, severity, message, feature)), count in self._warnings.items():
            if count > LISTED_WARNINGS:
                more = f"In {count - LISTED_WARNINGS:,} later records, which are not listed: "
                finding = Finding(kind, more + message, feature=feature, severity=severity)
                self._dataset.shards[number].content_findings.extend([finding])
