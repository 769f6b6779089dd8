"""Saves the report of a check."""

from functools import partial

from viewer.dataset.discovery.file_names import stem_of
from viewer.storage.paths import name_of
from viewer.tasks.check import report
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.dialogs import ask_for_file, beside


class ReportSaver(Controller):
    def ask(self, deep: bool) -> None:
        """`deep` says that a deep check has run to its end."""
        dataset = self.session.dataset
        first = dataset.shards[0]
        stem = stem_of(name_of(first.path)) if len(dataset.shards) == 1 else "dataset"
        title = "Save the report (as JSON if its name ends in .json)"
        ask_for_file(
            self.shell.widget,
            title,
            beside(first.path, f"{stem}-report.txt"),
            partial(self._save, deep),
        )

    def _save(self, deep: bool, path: str) -> None:
        dataset = self.session.dataset

        def write(_: object) -> None:
            from viewer.tasks.output import output_file

            form = report.as_json if path.lower().endswith(".json") else report.as_text
            with output_file(path, dataset, force=True) as out:
                for text in form(dataset, deep):
                    out.write(text.encode(errors="backslashreplace"))

        done = f"Saved the report as {path}."
        self.shell.run(Job("Saving the report", write, lambda _: self.shell.say(done)))
