"""The deep check, run from the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from viewer.core.findings import Wording
from viewer.core.values import Integers
from viewer.dataset.finding_log import FindingLog
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.workers.events import Event, Progress

if TYPE_CHECKING:
    from viewer.tasks.check.run import DeepCheck

_CHECKED = "deep check"
_OUTDATED = (
    "An earlier deep check found problems here. They are not listed, since your choices, the "
    "files beside these or Recordscope's checks have changed."
)


class DeepRun(Controller):
    """`finished` says that the last run came to its end, now or when the data was last open."""

    changed = Signal()

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.finished = False
        self._check: DeepCheck | None = None
        self._spread: float | None = None  # the progress of a check on a cluster
        self._published = (0, False)
        self.runner.ended.connect(self._publish)
        self.recalling = Lane(self)
        session.indexed.connect(self._recall)
        session.grown.connect(self._note_growth)
        self._recall()
        if session.kept.get(_CHECKED):  # else a reload of changed files would turn them green
            self.run()

    def _recall(self) -> None:
        """Take up what an earlier check of the same files found."""

        def load() -> tuple[bool, bool]:
            from viewer.table.saved.deep_findings import DeepFindings

            saved = DeepFindings(self.session.dataset)
            return (checked := saved.load()), not checked and saved.outdated()

        def show(found: tuple[bool, bool]) -> None:
            checked, outdated = found
            if outdated:
                self.shell.notice(_OUTDATED, [("Check Now", self.run)], "warning", _CHECKED)
            self.finished = checked
            self.session.kept[_CHECKED] = checked
            self._publish()

        if self.session.dataset.done and self.progress is None:
            self.recalling.submit(load, show)

    def _note_growth(self) -> None:
        self.finished = False  # what it found stands, but the new records are not checked

    def adopt(self, findings: list[tuple[Integers, list[Wording]]]) -> None:
        """Take those of each shard from a check that ran to its end as part of other work."""
        self.recalling.cancel()
        for shard, log in zip(self.session.dataset.shards, findings, strict=True):
            shard.content_findings = FindingLog.restore(*log)
        self.finished = self.session.kept[_CHECKED] = True
        self._publish()

    @property
    def progress(self) -> float | None:
        """None before the first run."""
        known = self._check.progress if self._check else self._spread
        return 0.0 if known is None and self.working else known

    def run(self) -> None:
        self.shell.dismiss(_CHECKED)
        self.when_verified("The deep check", self._run)
        self.session.kept[_CHECKED] = True
        self._publish()

    def _run(self) -> None:
        self.recalling.cancel()
        self.finished, self._check, self._spread = False, None, None
        job = Job(
            "Deep check", self._work, self._conclude, on_cancel=self._publish, poll=self._poll
        )
        self.runner.start(job)
        self._publish()

    def _poll(self) -> float | None:
        self._publish()
        return self.progress

    def _work(self, _: object) -> list[str]:
        from viewer.dataset.placement import pool_for
        from viewer.tasks.check.run import DeepCheck

        if address := self.session.scan.scheduler:
            from viewer.tasks.on_cluster import check_on_cluster

            remarks = check_on_cluster(address, self.session.dataset, self._note_progress)
            self._spread = 1.0
            return remarks
        check = self._check = DeepCheck(self.session.dataset)
        with pool_for(self.session.dataset.shards) as pool:
            check.run(pool)
        return check.remarks

    def _note_progress(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._spread = event.fraction

    def _conclude(self, remarks: list[str]) -> None:
        self.finished = True
        self._publish()
        if not any(len(shard.content_findings) for shard in self.session.dataset.shards):
            self.shell.say("The deep check found nothing more")  # a list of damage looks as before
        for remark in remarks:
            self.shell.notice(remark, kind="warning")

    def _publish(self) -> None:
        count = sum(len(shard.content_findings) for shard in self.session.dataset.shards)
        if (count, self.working) != self._published:
            self._published = (count, self.working)
            self.session.findings_changed.emit()
        self.changed.emit()
