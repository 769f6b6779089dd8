"""Check Again: damaged places from the disk itself, or else everything anew."""

from functools import partial

from viewer.tasks.check.again import SecondReading, check_again
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller


class CheckAgain(Controller):
    def run(self) -> None:
        dataset = self.session.dataset
        if not any(shard.table.findings.errors for shard in dataset.shards):
            self.shell.rescan()
            return
        job = Job("Reading the damage again", partial(check_again, dataset), self._tell)
        self.when_verified("The second check", partial(self.runner.start, job))

    def _tell(self, reading: SecondReading) -> None:
        kind = "warning" if reading.moved else "info"
        buttons = [("Read everything anew", self.shell.rescan)]
        self.shell.notice(" ".join(reading.lines()), buttons, kind, "check again")
