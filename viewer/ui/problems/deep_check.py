"""The deep check, run from the window."""

from typing import TYPE_CHECKING

from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.task_runner import Chore
from viewer.ui.session.session import Session

if TYPE_CHECKING:
    from viewer.tasks.check.run import DeepCheck
    from viewer.ui.app.window import Window


class DeepRun(Chore):
    """`finished` says that the last run came to its end, now or when the data was last open."""

    def __init__(self, window: "Window", session: Session) -> None:
        super().__init__(window, session)
        self.finished = False
        self._check: DeepCheck | None = None
        self._published = (0, False)
        self.ticked.connect(self._publish)
        self.recalling = Lane(self)
        session.indexed.connect(self._recall)
        self._recall()

    def _recall(self) -> None:
        """Take up what an earlier check of the same files found."""

        def load() -> bool:
            from viewer.table.saved.deep_findings import DeepFindings

            return DeepFindings(self._session.dataset).load()

        def show(checked: bool) -> None:
            self.finished = checked
            self.ticked.emit()

        if self._session.dataset.done and self.progress is None:
            self.recalling.submit(load, show)

    @property
    def progress(self) -> float | None:
        """None before the first run."""
        return self._check.progress if self._check else 0.0 if self.busy else None

    def run(self) -> None:
        self.when_verified("The deep check", self._run)

    def _run(self) -> None:
        self.recalling.cancel()
        self.finished, self._check = False, None
        self.start("Deep check", self._work, lambda: self.progress, self._conclude)

    def _work(self) -> list[str]:
        from viewer.dataset.placement import pool_for
        from viewer.tasks.check.run import DeepCheck

        check = self._check = DeepCheck(self._session.dataset)
        with pool_for(self._session.dataset.shards) as pool:
            check.run(pool)
        return check.remarks

    def _conclude(self, remarks: list[str]) -> None:
        self.finished = True
        for remark in remarks:
            self._window.notice(remark, kind="warning")

    def _publish(self) -> None:
        count = sum(len(shard.content_findings) for shard in self._session.dataset.shards)
        if (count, self.busy) != self._published:
            self._published = (count, self.busy)
            self._session.findings_changed.emit()
