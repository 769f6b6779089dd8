"""Saves the report of a check."""

from functools import partial
from typing import TYPE_CHECKING

from viewer.dataset.discovery.file_names import stem_of
from viewer.storage.paths import name_of
from viewer.tasks.check import report
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.dialogs import ask_for_file, beside

if TYPE_CHECKING:
    from viewer.tasks.audit.run import Audit


class ReportSaver(Controller):
    audit: "Audit | None" = None  # the last that ran to its end

    def ask(self, deep: bool) -> None:
        """`deep` says that a deep check has run to its end."""
        dataset = self.session.dataset
        first = dataset.shards[0]
        stem = stem_of(name_of(first.path)) if len(dataset.shards) == 1 else "dataset"
        title = "Save the report (as .html, .txt or .json)"
        ask_for_file(
            self.shell.widget,
            title,
            beside(first.path, f"{stem}-report.html"),
            partial(self._save, deep),
        )

    def _save(self, deep: bool, path: str) -> None:
        dataset, audit = self.session.dataset, self.audit

        def write_page(_: object) -> None:
            from viewer.tasks.audit.passages import passages
            from viewer.tasks.check.web_page import write_html

            write_html(path, dataset, True, deep, passages(dataset, audit) if audit else ())

        def write(_: object) -> None:
            from viewer.tasks.output import output_file

            form = report.as_json if path.lower().endswith(".json") else report.as_text
            with output_file(path, dataset, force=True) as out:
                for text in form(dataset, deep):
                    out.write(text.encode(errors="backslashreplace"))

        done = f"Saved the report as {path}."
        work = write_page if path.lower().endswith((".html", ".htm")) else write
        self.shell.run(Job("Saving the report", work, lambda _: self.shell.say(done)))
