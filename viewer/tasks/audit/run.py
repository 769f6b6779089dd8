"""The audit: the deep check, picture measures, duplicates and class balance, in a single read."""

from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from viewer.core.cancel import check_cancelled
from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.indexer import Indexer
from viewer.dataset.placement import pool_for
from viewer.dataset.row_set import EVERYTHING
from viewer.table.chunks import Chunk
from viewer.table.recipe import Recipe, family_of
from viewer.table.saved.column_file import Unsound
from viewer.table.saved.deep_findings import DeepFindings
from viewer.table.spread.errands import survey_on
from viewer.table.table_pass import TablePass
from viewer.tasks.audit.balance import Balance
from viewer.tasks.audit.duplicates import CHUNK_SECONDS, Duplicates, DuplicateSearch
from viewer.tasks.audit.lines import FINE, LEVELS, Line, duplicate_lines, problem_lines
from viewer.tasks.audit.outliers import Outliers
from viewer.tasks.audit.shared_read import SharedRead
from viewer.tasks.audit.subject import FirstRecords
from viewer.tasks.check.run import DeepCheck
from viewer.workers.events import Event, Progress, Report, ignore


@dataclass(slots=True)
class Audit(Event):
    """`lines` are worst first. As an event, it has only what is wrong among the records so far."""

    lines: list[Line]
    duplicates: Duplicates
    notes: list[str]
    # At the end, the deep findings of each shard, since the audit may have run in a child.
    findings: list[tuple[Integers, list[Wording]]] = field(default_factory=list)

    def plain(self) -> dict[str, Any]:
        """What `--json` prints."""
        lines = [line.plain() for line in self.lines]
        return self.duplicates.plain() | {"lines": lines, "notes": self.notes}


class _Auditor:
    def __init__(self, dataset: ShardSet, early: bool, report: Report) -> None:
        self._dataset, self._early, self._report = dataset, early, report
        first = FirstRecords(dataset)
        subject = first.subject((), near=True)
        label = first.label(subject.picture)
        self._search = DuplicateSearch(dataset, subject)
        pictures = filter(None, (side.picture for side in subject.sides))
        self._outliers = [Outliers(picture, subject.apart) for picture in pictures]
        labels = first.twins(label) or (label,) if label else ()
        self._balance = Balance(dataset, labels) if labels else None
        measures = (one.columns for one in self._outliers)
        self._recipe = Recipe(dataset, subject.columns.union(*measures, map(family_of, labels)))

    def close(self) -> None:
        self._search.close()

    def run(self) -> Audit:
        dataset, remarks = self._dataset, []
        if DeepFindings(dataset).load():
            for chunk in TablePass(self._recipe, EVERYTHING).chunks(CHUNK_SECONDS, self._report):
                self._add(chunk)
        else:
            remarks = self._check()
        found = self._search.result()
        lines = [*problem_lines(dataset), *self._lines(found)]
        if self._balance:
            lines += self._balance.lines()
            remarks += filter(None, [self._balance.obstacle()])
        summary = self._summary(lines, found, [*found.notes, *remarks])
        logs = (shard.content_findings for shard in dataset.shards)
        summary.findings = [(log.table(), log.wordings) for log in logs]
        return summary

    def _check(self) -> list[str]:
        def consume(chunk: Chunk) -> None:
            self._report(Progress(check.progress))
            self._add(chunk)

        shared = SharedRead(self._recipe, consume)
        check = DeepCheck(self._dataset, [shared], shared.is_saved)
        with closing(shared), pool_for(self._dataset.shards, cluster=self._dataset.cluster) as pool:
            check.run(pool)
        return check.remarks

    def _add(self, chunk: Chunk) -> None:
        for part in (self._search, self._balance, *self._outliers):
            if part:
                part.add(chunk)
        if self._early and (found := self._search.result_at_times()):
            lines = [*problem_lines(self._dataset), *self._lines(found)]
            self._report(self._summary([one for one in lines if one.level != FINE], found, []))

    def _lines(self, found: Duplicates) -> list[Line]:
        measured = (line for one in self._outliers for line in one.lines(self._dataset))
        lines = [*duplicate_lines(found), *measured]
        unread = self._dataset.errors  # what such a file holds is unknown, so nothing is "ok"
        return [line for line in lines if not (unread and line.level == FINE)]

    def _summary(self, lines: list[Line], found: Duplicates, notes: list[str]) -> Audit:
        lines.sort(key=lambda line: LEVELS.index(line.level))
        return Audit(lines, found, notes)


def audit(dataset: ShardSet, early: bool = False, report: Report = ignore) -> Audit:
    """Fills the shards' `content_findings`. With `early`, it reports what it has now and then."""
    _index(dataset, report)
    while True:
        try:
            with closing(_Auditor(dataset, early, report)) as auditor:
                return auditor.run()
        except Unsound:
            continue  # without that file of saved columns


def _index(dataset: ShardSet, report: Report) -> None:
    if dataset.cluster:
        survey_on(dataset.cluster, dataset, report)
    indexer = Indexer(dataset, read_cache=True, write_cache=True)
    try:
        while not indexer.wait(0.1):
            check_cancelled()
            report(Progress(dataset.progress))
    finally:
        indexer.cancel()
        indexer.wait()
