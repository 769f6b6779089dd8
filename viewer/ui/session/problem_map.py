"""Which rows have findings, gathered off the UI thread for the views and the health strips."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.core.findings import Finding
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of, split_key
from viewer.dataset.rows import Runs, merged_runs, within
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.dataset_state import DatasetState

_NONE: Runs = (np.zeros(0, np.int64), np.zeros(0, np.int64))


@dataclass(frozen=True, slots=True)
class ProblemRuns:
    """Merged runs of keys."""

    errors: Runs = _NONE
    warnings: Runs = _NONE
    either: Runs = _NONE


class ProblemMap(QObject):
    changed = Signal()

    def __init__(self, session: DatasetState) -> None:
        super().__init__(session)
        self.marks = ProblemRuns()
        self._dataset, self._lane, self._stale = session.dataset, Lane(self), False
        session.findings_changed.connect(self._gather)

    def severities(self, keys: Integers) -> list[str | None]:
        errors, warnings = within(keys, self.marks.errors), within(keys, self.marks.warnings)
        return [
            "error" if error else "warning" if warning else None
            for error, warning in zip(errors.tolist(), warnings.tolist(), strict=True)
        ]

    def content_findings(self, key: int) -> list[Finding]:
        shard, row = split_key(key)
        log = self._dataset.shards[shard].content_findings
        return [log[place] for place in np.flatnonzero(log.table()[:, 0] == row)[:8].tolist()]

    def _gather(self) -> None:
        # Findings can come faster than they are gathered, so a running pass is left to finish.
        self._stale = self._lane.busy
        if not self._stale:
            self._lane.submit(lambda: _marks_of(self._dataset), self._take)

    def _take(self, marks: ProblemRuns) -> None:
        self.marks = marks
        self.changed.emit()
        if self._stale:
            self._gather()


def _marks_of(dataset: ShardSet) -> ProblemRuns:
    errors, warnings = [_NONE], [_NONE]
    for shard in dataset.shards:
        base, log = key_of(shard.number, 0), shard.content_findings
        if len(shard.table.findings):
            starts, stops = shard.table.problem_runs()
            if shard.every_checksum_fails:
                starts, stops = np.array([0]), np.array([shard.rows])
            errors.append((starts + base, stops + base))
        if len(log):
            table = log.table()
            table = table[table[:, 0] >= 0]
            grave = np.array([wording[1] == "error" for wording in log.wordings])[table[:, 3]]
            for runs, keys in ((errors, table[grave, 0]), (warnings, table[~grave, 0])):
                runs.append((keys + base, keys + base + 1))
    return ProblemRuns(_joined(errors), _joined(warnings), _joined(errors + warnings))


def _joined(parts: list[Runs]) -> Runs:
    return merged_runs(*(np.concatenate(ends) for ends in zip(*parts, strict=True)))
