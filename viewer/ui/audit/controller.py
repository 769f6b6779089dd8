"""Runs the audit and the search for duplicates, and acts on what they find."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtWidgets import QMenu

from viewer.core.errors import ClusterError, explain
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.table.marks.mark import KEEP
from viewer.ui.audit.similar import sorted_by
from viewer.ui.jobs.runner import Job
from viewer.ui.marks.controller import Marking
from viewer.ui.problems.controller import Problems
from viewer.ui.problems.deep_check import DeepRun
from viewer.ui.problems.save_report import ReportSaver
from viewer.ui.session.view_state import ALL_ROWS
from viewer.ui.shell.controller import Controller

if TYPE_CHECKING:
    from viewer.tasks.audit.duplicates import Duplicates
    from viewer.tasks.audit.lines import Line
    from viewer.tasks.audit.run import Audit
    from viewer.ui.audit.panel import AuditPanel

_SUMMARY, _GROUPS = 0, 1
_FAILED = "audit failed"
_MOST_LISTED = 2000  # records of one group, in a condition


class Auditing(Controller):
    """A right click builds it, so the panel and the passes are imported only when they are run."""

    _again: Callable[[], object] | None = None
    _features: tuple[str, ...] = ()
    _audited: "Audit | None" = None

    @cached_property
    def panel(self) -> "AuditPanel":
        from viewer.ui.audit.panel import AuditPanel

        panel = AuditPanel(self.session)
        panel.summary.chosen.connect(self._follow)
        panel.groups.group_chosen.connect(self._show_group)
        panel.groups.keep_asked.connect(self._keep_only)
        panel.keep_one.clicked.connect(self._keep_one_of_each)
        panel.reject_leaks.clicked.connect(self._reject_leaks)
        panel.near.clicked.connect(lambda near: self.find_duplicates(self._features, near))
        panel.resume.clicked.connect(lambda: self._again and self._again())
        panel.closing.clicked.connect(self._close)
        self.shell.add_panel(panel, "bottom")
        return panel

    def audit(self) -> None:
        self.panel.setTabVisible(_SUMMARY, True)
        self.panel.summary.show_lines([], [])
        self._features, self._audited = (), None
        self.shell.controller(DeepRun).runner.cancel()  # the audit does its work
        self._start("The audit", _SUMMARY, _audit, self._show_audit)

    def find_duplicates(self, features: tuple[str, ...] = (), near: bool = True) -> None:
        self._features = features
        self.panel.near.setChecked(near)
        self._start("The comparison", _GROUPS, partial(_search, features, near), self._show_groups)

    def fill_column_menu(self, menu: QMenu, column: str) -> None:
        if column in self.session.schema.features:
            menu.addAction("Find Duplicates", partial(self.find_duplicates, (column,)))

    def _start(
        self, text: str, tab: int, prepare: Callable[[], Any], show: Callable[[Any, bool], None]
    ) -> None:
        panel = self.panel
        self.runner.cancel()
        again = self._again = partial(self._start, text, tab, prepare, show)
        panel.show_groups(None, False)
        if tab == _SUMMARY:
            panel.status.setText("Auditing…")
        self.shell.dismiss(_FAILED)
        panel.resume.hide()
        panel.setCurrentIndex(tab)
        panel.show()
        self.shell.controller(Problems).open_panel(False)  # two lists leave the rows no room

        def stop(error: Exception | None = None) -> None:
            said = f"{text} was stopped before it had read everything."
            # The panel's one line would cut off the cause. A cluster's failure has its own notice.
            if error and not isinstance(error, ClusterError):
                self.shell.notice(explain(error), [("Try again", again)], "error", _FAILED)
            for label in (panel.sentence, panel.status)[: 2 if tab == _SUMMARY else 1]:
                label.setText(said)
            panel.resume.show()

        work = self.session.pass_of(prepare, skips=True, spreads=True)
        title = "Auditing" if tab == _SUMMARY else "Finding duplicates"
        job = Job(
            title, work, lambda one: show(one, True), lambda one: show(one, False), stop, stop
        )
        self.when_verified(text, partial(self.runner.start, job))

    def _close(self) -> None:
        self._stop_waiting()
        self.runner.stop()
        self.shell.dismiss(_FAILED)
        self.panel.hide()
        self.shell.focus_rows()

    def _show_audit(self, audit: "Audit", finished: bool) -> None:
        self._audited, records = audit, counted(audit.duplicates.records, "record")
        done = f"Audited {records}. Click a line to see its records."
        self.panel.status.setText(done if finished else f"Auditing… So far, among {records}:")
        self.panel.summary.show_lines(audit.lines, audit.notes)
        self._show_groups(audit.duplicates, finished)
        if finished:
            self.shell.controller(DeepRun).adopt(audit.findings)
            self.shell.controller(ReportSaver).audit = audit

    def _show_groups(self, found: "Duplicates", finished: bool) -> None:
        self.panel.near.setChecked(found.subject.picture is not None)
        self.panel.show_groups(found, finished)

    def _follow(self, line: "Line") -> None:
        from viewer.tasks.audit.lines import DUPLICATES, LEAKS, PROBLEMS

        audit = self._audited
        if audit and line.kind in (LEAKS, DUPLICATES):
            self._features = ()
            self._show_groups(audit.duplicates, bool(audit.findings))
            self.panel.setCurrentIndex(_GROUPS)
            self.panel.groups.scroll_past(int(audit.duplicates.leaks.sum()) * (line.kind != LEAKS))
        elif line.where or line.order:
            view = replace(replace(self.session.view, **ALL_ROWS), condition=line.where or "")
            if line.order:
                expression = line.order.removesuffix(" DESC")
                view = sorted_by(view, expression, expression != line.order)
                view = replace(view, gallery=True, pictured=line.picture, feature=line.picture)
            self.session.show_view(replace(view, place=None))
        elif line.kind == PROBLEMS and line.count:
            self.shell.controller(Problems).open_panel(True)

    def _show_group(self, group: int) -> None:
        if found := self.panel.groups.found:
            numbers = found.numbers[found.groups.bounds[group] : found.groups.bounds[group + 1]]
            condition = f"_record IN ({', '.join(map(str, numbers[:_MOST_LISTED].tolist()))})"
            self.session.change(**ALL_ROWS | {"condition": condition, "place": None})
            if len(numbers) > _MOST_LISTED:
                self.shell.say(f"These are the first {_MOST_LISTED:,} of {len(numbers):,}")

    def _keep_only(self, group: int, key: int) -> None:
        if found := self.panel.groups.found:
            keys, marking = found.groups.of(group), self.shell.controller(Marking)
            if key in marking.marked.rejected:  # else none of the group would be left
                marking.mark(keys[keys == key], KEEP)
            self._reject(keys[keys != key])

    def _keep_one_of_each(self) -> None:
        """A record that is rejected already is not the one to keep, or none would be left."""
        found, dataset = self.panel.groups.found, self.session.dataset

        def spare(_: object) -> Integers:
            from viewer.table.marks.store import read_marks
            from viewer.tasks.export.outgoing import faulty_keys

            assert found
            unfit = read_marks(dataset).rejected, faulty_keys(dataset.shards)
            return found.spare(*(np.isin(found.groups.keys, keys) for keys in unfit))

        self.shell.run(Job(None, spare, self._reject))

    def _reject_leaks(self) -> None:
        if found := self.panel.groups.found:
            self._reject(found.leaked())

    def _reject(self, keys: Integers) -> None:
        self.shell.controller(Marking).reject(keys)


def _audit() -> Callable[..., Any]:
    from viewer.tasks.audit.run import audit

    return partial(audit, early=True)


def _search(features: tuple[str, ...], near: bool) -> Callable[..., Any]:
    from viewer.tasks.audit.duplicates import find_duplicates

    return partial(find_duplicates, features=features, near=near, early=True)
