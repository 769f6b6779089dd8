"""Repair, from the window: ask, write in the background, and tell what came of it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QMessageBox, QPlainTextEdit, QVBoxLayout

from viewer.core.errors import explain
from viewer.core.formatting import counted, printable
from viewer.storage.paths import is_url, name_of
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.dialogs import ask_for_file, ask_for_folder, beside
from viewer.workers.events import Report

# Imported where they are used: most sessions never repair.
if TYPE_CHECKING:
    from viewer.tasks.repair.files import FileToRepair
    from viewer.tasks.repair.outcome import Outcome

_TOPIC = "repair"


@dataclass(frozen=True, slots=True)
class _Plan:
    files: "list[FileToRepair]"
    into_folder: bool
    deep: bool
    restore: bool = False
    target: str = ""
    force: bool = False


class Repairer(Controller):
    def ask(self, only_current: bool = False) -> None:
        """Repair every damaged file, or that of the current record."""
        self.when_verified("The repair", partial(self._ask_about_content, only_current))

    def _ask_about_content(self, only_current: bool) -> None:
        from viewer.tasks.repair.files import source_files

        dataset, then = self.session.dataset, partial(self._ask_about_files, only_current)
        if any(shard.spec.listing for shard in dataset.shards):  # its files must be opened
            self.runner.start(
                Job("Opening the damaged files", lambda _: source_files(dataset), then)
            )
        else:
            then(source_files(dataset))

    def _ask_about_files(self, only_current: bool, every_file: "list[FileToRepair]") -> None:
        from viewer.tasks.repair.files import needs_repair

        shard, record = self.session.shard, self.session.record
        own = shard and record and shard.table.entry(record.row)
        offered = [
            one
            for one in every_file
            if not only_current or one.shard is shard or own in one.shard.spec.entries
        ]
        framing, either = (
            [one for one in offered if needs_repair(one, deep)] for deep in (False, True)
        )
        plan = _Plan(framing, len(offered) > 1 or bool(own and not only_current), deep=False)
        if not either:
            self.shell.notice(
                "There is nothing here that a repair could mend: it copies the intact records "
                "of a damaged file. What is missing must be fetched again.",
                topic=_TOPIC,
            )
        elif any(
            one.shard.content_findings.errors and not one.shard.table.arrays for one in either
        ):
            self._offer_dropping(plan, replace(plan, files=either, deep=True))
        else:
            self._ask_about_restoring(plan)

    def _offer_dropping(self, keeping: _Plan, dropping: _Plan) -> None:
        self._offer(
            "The deep check found errors in records that are otherwise intact.",
            "Leave them out of the copy? Records with only warnings are kept.",
            [("Leave them out", dropping), *[("Keep them", keeping)] * bool(keeping.files)],
            self._ask_about_restoring,
        )

    def _ask_about_restoring(self, plan: _Plan) -> None:
        def look(_: Report) -> bool:
            from viewer.tasks.repair.restore import restore_would_help

            return restore_would_help(one.shard for one in plan.files)

        def ask(helps: bool) -> None:
            if not helps:
                self._ask_where(plan)
                return
            self._offer(
                "Some of this damage can be undone.",
                "A flipped bit, or a copy made in text mode, is put right in the new file where "
                "that can be proven. Each change is listed afterwards.",
                [("Restore", replace(plan, restore=True)), ("Only keep what is intact", plan)],
                self._ask_where,
            )

        self.runner.start(Job("Looking at the damage", look, ask, brief=True))

    def _offer(
        self, text: str, more: str, choices: list[tuple[str, _Plan]], then: Callable[[_Plan], None]
    ) -> None:
        box = QMessageBox(self.shell.widget)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setWindowTitle("Repair")
        box.setText(text)
        box.setInformativeText(more)
        for title, plan in choices:
            made = box.addButton(title, QMessageBox.ButtonRole.AcceptRole)
            made.clicked.connect(lambda _=False, plan=plan: then(plan))
        box.addButton(QMessageBox.StandardButton.Cancel)
        box.open()

    def _ask_where(self, plan: _Plan) -> None:
        first = plan.files[0]

        def write(path: str) -> None:
            # The dialog has asked about the file that it names, but not about any other.
            self._write(replace(plan, target=path, force=os.path.isfile(path)))

        if plan.into_folder:
            title = f"Choose a folder for copies of {counted(len(plan.files), 'damaged file')}"
            # The copies keep their names, so the sources' own folder would be refused.
            near = first.path if is_url(first.path) else os.path.dirname(first.path)
            ask_for_folder(self.shell.widget, title, beside(near, ""), write)
        else:
            title = "Save the intact records as a new file"
            ask_for_file(self.shell.widget, title, beside(first.path, first.copy_name), write)

    def _write(self, plan: _Plan) -> None:
        dataset = self.session.dataset

        def work(report: Report) -> "list[Outcome]":
            from viewer.tasks.repair.process import RepairTask
            from viewer.tasks.runner import run_apart

            files = [(one.shard.number, one.part, one.first_number) for one in plan.files]
            task = RepairTask(
                files, plan.into_folder, plan.deep, plan.restore, plan.target, plan.force
            )
            return run_apart(task, dataset, report)

        self.shell.dismiss(_TOPIC)
        tell, fail = partial(self._tell, plan), partial(self._fail, plan)
        self.runner.start(Job("Repairing", work, tell, None, fail, self.runner.ended.emit))
        for name in ("repair", "repair file"):
            self.shell.action(name).setEnabled(False)

    def _fail(self, plan: _Plan, error: Exception) -> None:
        from viewer.tasks.output import OutputExistsError

        text, buttons = explain(error), [("Choose another place…", partial(self._ask_where, plan))]
        if isinstance(error, OutputExistsError):
            text = f"Nothing was written: {error.taken}"
            buttons.insert(0, ("Replace", partial(self._write, replace(plan, force=True))))
        self.shell.notice(text, buttons, "error", _TOPIC)

    def _tell(self, plan: _Plan, outcomes: "list[Outcome]") -> None:
        from viewer.tasks.repair.outcome import Repaired

        written = [one for one in outcomes if isinstance(one, Repaired)]
        lines = [line for outcome in outcomes for line in outcome.lines()]

        def show_details() -> None:
            self._tell(plan, outcomes)  # any button closes its notice, and the others still serve
            self._show_details(lines)

        details = "What was restored…" if plan.restore else "What was dropped…"
        buttons: list[tuple[str, Callable[[], object]]] = [(details, show_details)]
        if not written:
            self.shell.notice(lines[0], buttons if len(lines) > 1 else [], "error", _TOPIC)
            return
        if plan.into_folder:
            hopeless = len(outcomes) - len(written)
            text = (
                f"Wrote repaired copies of {counted(len(written), 'file')} to {plan.target}. "
                + f"Nothing was intact in {counted(hopeless, 'other')}. " * bool(hopeless)
                + "Healthy files were not copied, and the originals are unchanged."
            )
        else:
            text = f"Wrote {written[0].kept} to {name_of(plan.target)}. The original is unchanged."
        paths = [str(one.target) for one in written]
        opening = "Open the copy" if len(paths) == 1 else "Open the copies"
        buttons.insert(0, (opening, partial(self.shell.open_paths, paths)))
        self.shell.notice(text, buttons, "good", _TOPIC)

    def _show_details(self, lines: list[str]) -> None:
        dialog = QDialog(self.shell.widget)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("What the repair kept and dropped")
        closing = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        closing.rejected.connect(dialog.reject)
        layout = QVBoxLayout(dialog)
        layout.addWidget(QPlainTextEdit("\n".join(map(printable, lines)), readOnly=True))
        layout.addWidget(closing)
        dialog.resize(680, 320)
        dialog.open()
