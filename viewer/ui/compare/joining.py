"""Joins a table to the open dataset, and says how well it fits."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QMenu, QWidget

from viewer.core.errors import RecordscopeError, explain
from viewer.core.formatting import printable
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Join
from viewer.table.joined.cells import KeyUnclear
from viewer.table.joined.columns import joined_tables
from viewer.table.joined.matches import JoinReport, match_joins
from viewer.table.sql_columns import family
from viewer.ui.jobs.runner import Job
from viewer.ui.session.view_state import Sort
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.dialogs import ask_to_open
from viewer.ui.widgets.labels import menu_text, plain_label
from viewer.workers.events import Report

_TOPIC, _NEW = "join", "newly joined"
_TEXT_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson")
_DATASET_ENDINGS = (".npy", ".parquet")  # these may as well be meant to be opened
_KINDS = f"Tables ({' '.join(f'*{end}' for end in (*_TEXT_ENDINGS, *_DATASET_ENDINGS, '.npz'))})"
_NAMED = 6


class KeyDialog(QDialog):
    def __init__(self, parent: QWidget, path: str, doubt: KeyUnclear) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Join Table")
        self.column, self.feature = QComboBox(), QComboBox()
        for box, names in ((self.column, doubt.columns), (self.feature, doubt.features)):
            for name in names:
                box.addItem(printable(name[:80]), name)
        self._features = list(map(family, doubt.features))
        self.column.currentIndexChanged.connect(self._suggest)
        self._suggest()
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText("Join")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        name = printable(Path(path).name)
        form.addRow(plain_label(f"Which column of {name} says what record a row is about?"))
        form.addRow("&Column of the table:", self.column)
        form.addRow("Equals the &feature:", self.feature)
        form.addRow(buttons)

    def _suggest(self) -> None:
        if (name := family(self.column.currentData() or "")) in self._features:
            self.feature.setCurrentIndex(self._features.index(name))

    @property
    def key(self) -> str:
        column, feature = self.column.currentData(), self.feature.currentData()
        return str(column) if column == feature else f"{column}={feature}"


class Joining(Controller):
    """The tables are part of the view, and a change to them opens the dataset again."""

    def ask(self) -> None:
        ask_to_open(
            self.shell.widget, "Join Table", self.session.dataset.paths[0], self.join, _KINDS
        )

    def fill_removals(self, menu: QMenu) -> None:
        for join in self.session.view.joins:
            menu.addAction(menu_text(printable(Path(join.path).name)), partial(self.remove, join))

    def take_drop(self, paths: Sequence[str]) -> bool:
        if len(paths) != 1 or not os.path.isfile(path := paths[0]):
            return False
        if path.lower().endswith(_TEXT_ENDINGS):
            self.join(path)
        elif path.lower().endswith(_DATASET_ENDINGS):
            self.runner.start(Job(None, partial(self._fits, path), partial(self._offer, path)))
        return path.lower().endswith(_TEXT_ENDINGS + _DATASET_ENDINGS)

    def _trial(self, joins: tuple[Join, ...]) -> ShardSet:
        dataset = self.session.dataset
        return ShardSet(dataset.paths, replace(dataset.options, joins=joins))

    def _fits(self, path: str, _: Report) -> bool:
        """Whether it has a key, or a row for each record."""
        try:
            ((table, _names),) = joined_tables(self._trial((Join(path),)))
        except RecordscopeError as error:
            return isinstance(error, KeyUnclear) and error.ambiguous
        dataset = self.session.dataset
        return table.index is not None or not dataset.done or table.file.rows == dataset.rows

    def _offer(self, path: str, fits: bool) -> None:
        opening = partial(self.shell.open_paths, [path])
        if not fits:
            opening()
            return
        text = f"{printable(Path(path).name)} may hold columns for these records."
        buttons = [("Join It", partial(self.join, path)), ("Open It Instead", opening)]
        self.shell.notice(text, buttons, topic=_TOPIC)

    def join(self, path: str, on: str | None = None) -> None:
        """It is tried first, so that a table that does not fit changes nothing."""
        join = Join(os.path.abspath(path), on)
        joins = (*(one for one in self.session.view.joins if one.path != join.path), join)

        def work(report: Report) -> JoinReport:
            return match_joins(self._trial(joins), report)

        def take(_: JoinReport) -> None:
            self.session.kept[_NEW] = True
            self.shell.reopen(joins=joins)

        self.shell.dismiss(_TOPIC)
        text = f"Joining {printable(Path(path).name)}"
        self.runner.start(Job(text, work, take, on_error=partial(self._refuse, path)))

    def _refuse(self, path: str, error: Exception) -> None:
        if isinstance(error, KeyUnclear):
            dialog = KeyDialog(self.shell.widget, path, error)
            dialog.accepted.connect(lambda: self.join(path, dialog.key))
            dialog.open()
        else:
            self.shell.notice(explain(error), kind="error", topic=_TOPIC)

    def remove(self, join: Join) -> None:
        self.shell.reopen(joins=tuple(one for one in self.session.view.joins if one != join))

    def report(self) -> None:
        """Once the dataset is open. Tables that were joined before speak only of what is amiss."""
        work = self.session.pass_of(lambda: match_joins, light=True)
        failed = partial(self.shell.notice, kind="error", topic=_TOPIC)
        job = Job("Matching joined rows", work, self._tell, None, lambda e: failed(explain(e)))
        job.brief = True
        self.runner.start(job)

    def _tell(self, found: JoinReport) -> None:
        session, notes = self.session, [note for some in found.notes for note in some]
        lines, buttons = list(notes), list[tuple[str, Callable[[], object]]]()
        if session.kept.pop(_NEW, False):
            names, name = found.columns[-1], Path(session.view.joins[-1].path).name
            more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
            lines = [f"Joined {', '.join(names[:_NAMED])}{more} from {name}.", *found.notes[-1]]
            kinds = found.schema.features
            single = [one for one in names if kinds[one].max_count == 1]
            if scores := [one for one in single if kinds[one].label.startswith("float")]:
                buttons.append(
                    (menu_text(f"Highest {scores[0][:24]} First"), partial(self._sort, scores[0]))
                )
            if len(scores) < len(single):
                buttons.append(("Confusion Matrix", self.shell.action("confusion").trigger))
            if len(single) < len(names):
                buttons.append(("Map of Vectors", self.shell.action("map").trigger))
        if lines:
            text = printable(" ".join(lines))
            self.shell.notice(text, buttons, "warning" if notes else "good", _TOPIC)

    def _sort(self, column: str) -> None:
        self.session.change(order=Sort(column, True), place=None)
