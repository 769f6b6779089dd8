"""Runs an export, and says how it went."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from viewer.core.errors import explain
from viewer.core.values import Integers
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import Rows
from viewer.tasks.export.outgoing import Exported
from viewer.tasks.output import OutputExistsError
from viewer.ui.export.dialog import SHUFFLED, VIEW_ORDER, ExportDialog
from viewer.ui.jobs.runner import Job
from viewer.ui.marks.controller import Marking
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.notices import Buttons

_TOPIC, _FOLDER = "export", "export_folder"


@dataclass(frozen=True, slots=True)
class _Order:
    target: str
    rows: Rows | None
    shards: Sequence[int] | None
    features: Sequence[str] | None
    force: bool
    sorting: str
    shard_count: int | None
    faulty: Integers | None
    edits: bool
    drop_rejected: bool


class Exporter(Controller):
    def ask(self) -> None:
        shell, session = self.shell, self.session
        if self.working:
            shell.say("An export is running: wait for it, or cancel it")
            return
        folder = shell.settings.get(_FOLDER, str(Path.home()))
        saver = shell.controller(Marking).saver
        dialog = ExportDialog(shell.widget, session, folder, saver.marked)
        saver.changed.connect(dialog.follow_marks)
        dialog.accepted.connect(lambda: self._accept(dialog))
        shell.session_changed.connect(dialog.reject)
        dialog.open()

    def _accept(self, dialog: ExportDialog) -> None:
        target = dialog.target
        some = dialog.columns.isEnabled() and dialog.columns.isChecked()
        count = dialog.count.value() if dialog.chosen_form.sharded else None
        faulty = dialog.forecast.faulty_keys if dialog.faulty.isChecked() else None
        shown = self.session.columns
        features = [one for one in shown.names if one in shown.every] if some else None
        chosen = (dialog.rows, dialog.shards, features, target == dialog.confirmed)
        marks = dialog.edits.isChecked(), dialog.rejected_ones.isChecked()
        self._start(_Order(target, *chosen, dialog.chosen_order, count, faulty, *marks))

    def _start(self, order: _Order) -> None:
        dataset = self.session.dataset

        def prepare() -> Callable[..., Any]:
            from viewer.tasks.export.run import export
            from viewer.tasks.export.targets import form_of

            form = form_of(order.target, dataset, order.shard_count is not None)
            choice = Choice(order.rows, order.shards)
            asked: dict[str, Any] = {"features": order.features, "force": order.force}
            asked |= {"shards": order.shard_count or 1, "faulty": order.faulty}
            asked |= {"edits": order.edits, "drop_rejected": order.drop_rejected}
            if order.sorting == SHUFFLED:
                asked["order"] = "hash(_record)"
            elif order.sorting == VIEW_ORDER and order.rows is not None:
                asked["order"] = order.rows.keys(0, len(order.rows))
            return partial(export, target=order.target, form=form, choice=choice, **asked)

        self.shell.dismiss(_TOPIC)
        work = self.session.pass_of(
            prepare, skips=order.shards is not None, spreads=order.shard_count is not None
        )
        job = Job("Exporting", work, self._finish, None, partial(self._fail, order), brief=True)
        job.on_cancel = lambda: self.shell.say("Export cancelled: nothing was written")
        self.runner.start(job)

    def _finish(self, done: Exported) -> None:
        self.shell.settings.set(_FOLDER, os.path.dirname(done.target.rstrip(os.sep + "/")))
        kind = "warning" if done.losses else "good"
        self.shell.notice(" ".join([done.summary, *done.remarks]), kind=kind, topic=_TOPIC)

    def _fail(self, order: _Order, error: Exception) -> None:
        again = ("Choose Again…", self.ask)
        if isinstance(error, OutputExistsError):
            folder = order.target.endswith((os.sep, "/"))
            forced = partial(self._start, replace(order, force=True))
            buttons: Buttons = [("Add to It" if folder else "Replace", forced), again]
            self.shell.notice(error.taken, buttons, "warning", _TOPIC)
        else:
            self.shell.notice(explain(error), [again], "error", _TOPIC)
