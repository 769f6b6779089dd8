"""The filter bar, sorting and sampling: each is a change to the view."""

import random
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from viewer.core.errors import explain
from viewer.table.sql_columns import EXTRAS, SqlColumn
from viewer.ui.filter.filter_bar import FilterBar
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.session.view_state import RandomSample, Sort
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.keys import key_text

SAMPLE_ROWS = 100
_TOPIC, _SAMPLE = "filter", "sample"
_SET_ASIDE = "The filter is set aside to show this record: {} brings it back"


class Filtering(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.bar, self._typed, self._refused = FilterBar(shell.settings), "", ""
        self._offering = False
        shell.add_panel(self.bar, "toolbar")
        self.bar.submitted.connect(self._submit)
        self.bar.left.connect(shell.focus_rows)
        self.bar.textEdited.connect(self._offer_names)
        finder = session.finder
        finder.began.connect(lambda: shell.dismiss(_TOPIC))
        finder.answered.connect(self.bar.remember)
        finder.remarked.connect(self._remark)
        finder.failed.connect(self._explain)
        session.schema_changed.connect(self._try_again, Qt.ConnectionType.QueuedConnection)
        session.rows_changed.connect(self._tell_of_sample)
        session.set_aside.connect(self._note_set_aside)
        session.watch(self._show_condition, "condition")
        self._show_condition()

    def begin_typing(self) -> None:
        self.bar.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.bar.selectAll()

    def show_history(self) -> None:
        self.bar.show_history()

    def narrow(self, condition: str) -> None:
        """Add a condition to the filter."""
        from viewer.tasks.query.conditions import both

        where = self.session.finder.vocabulary.sql_of(self.session.view.condition)
        self.session.change(condition=both(where or "", condition))

    def by_value(self, keep: bool, key: int | None = None, feature: str | None = None) -> None:
        """Keep or drop the records with the value of a cell, by default the current one."""
        from viewer.tasks.query.conditions import same_value

        session = self.session
        if key is None and session.position is not None:
            key, feature = session.key, session.column
        if key is None or feature is None:
            self.shell.say("Select a record and a feature first")
        elif sql := session.columns.sql_of(feature) or self._nested_sql(feature):
            known = session.schema

            def ask(_: object) -> str:
                from viewer.tasks.query.values import same_result

                return same_result(session.dataset, sql, key, known, keep)

            self.runner.start(Job(None, ask, self.narrow, None, lambda e: self._remark(explain(e))))
        elif column := self._column(feature):

            def work(_: object) -> str:
                return same_value(column, session.dataset.record(key).get(feature), keep)

            self.runner.start(
                Job(None, work, self.narrow, None, lambda e: self._remark(explain(e)))
            )

    def _nested_sql(self, feature: str) -> str | None:
        """The name of a column whose value SQL knows better than the stored record does."""
        known = self.session.schema.features.get(feature)
        nested = feature in self.session.fields.features or (known and known.depth > 1)
        column = self._column(feature) if nested else None
        return column.sql if column else None

    def lacking(self, feature: str | None = None) -> None:
        from viewer.tasks.query.conditions import lacking

        if column := self._column(self.session.feature if feature is None else feature):
            self.narrow(lacking(column))

    def sort(self, descending: bool, column: str | None = None) -> None:
        column = self.session.column if column is None else column
        if column is None:
            self.shell.say("Select a feature first")
        else:
            in_file_order = column == "_record" and not descending
            self.session.change(order=None if in_file_order else Sort(column, descending))

    def cycle_sort(self, column: str) -> None:
        """Ascending, descending, and back to file order."""
        order = self.session.view.order or Sort("_record")
        if order == Sort(column, True):
            self.session.change(order=None)
        else:
            self.sort(order.column == column, column)

    def sample(self) -> None:
        """Asking again draws another from the same rows."""
        before, count = self.session.view.sample, len(self.session.rows)
        if count:
            size = before.size if before else min(SAMPLE_ROWS, max(count // 2, 1))
            self.session.change(sample=RandomSample(size, random.randrange(1_000_000)))

    def clear(self) -> None:
        self.bar.clear()
        self.shell.dismiss(_TOPIC)
        self.session.change(condition="", order=None, sample=None)

    def fill_row_menu(self, menu: QMenu, key: int, feature: str | None) -> None:
        named = (*self.session.finder.vocabulary.columns, *self.session.columns.computed)
        if feature is not None and feature in named:
            menu.addAction("Keep This Value", partial(self.by_value, True, key, feature))
            menu.addAction("Drop This Value", partial(self.by_value, False, key, feature))
            self.fill_column_menu(menu, feature)

    def fill_column_menu(self, menu: QMenu, column: str) -> None:
        if column in self.session.schema.features:
            menu.addAction("Records without This Feature", partial(self.lacking, column))
            menu.addSeparator()
        menu.addAction("Sort Ascending", partial(self.sort, False, column))
        menu.addAction("Sort Descending", partial(self.sort, True, column))

    def _column(self, feature: str | None) -> SqlColumn | None:
        columns = self.session.finder.vocabulary.columns
        if feature is None or feature not in columns:
            self.shell.say("Select a feature that an intact record has")
            return None
        return columns[feature]

    def _submit(self, text: str) -> None:
        self._typed, self._refused = text, ""
        self.shell.dismiss(_TOPIC)
        self.shell.focus_rows()
        if text != self.session.view.condition:
            self.session.change(condition=text)
        elif text:
            self.session.finder.follow(again=True)

    def _show_condition(self) -> None:
        text = self.session.view.condition
        if text != self.bar.text().strip():
            self.bar.setText(text)
        self.bar.show_applied(text)

    def _offer_names(self) -> None:
        if not self._offering:
            self._offering = True
            self.session.finder.vocabulary.changed.connect(self._list_names)
            self._list_names()

    def _list_names(self) -> None:
        vocabulary, title_of = self.session.finder.vocabulary, self.session.columns.title_of
        offers = vocabulary.offers()
        calls = [sql for sql in offers if sql.endswith(")")]
        names = [*(column.name for column in vocabulary.columns.values()), *EXTRAS]
        self.bar.offer({*names, *(title_of(sql) for sql in offers if sql not in calls)}, calls)

    def _remark(self, text: str) -> None:
        if text:
            from viewer.tasks.query.json_calls import with_field_columns

            typed = self.session.view.condition
            mend = partial(self.session.change, condition=(better := with_field_columns(typed)))
            buttons = [("Use the column", mend)] * (better != typed)
            self.shell.notice(text, buttons, "warning", _TOPIC)
        else:
            self.shell.dismiss(_TOPIC)

    def _explain(self, error: Exception, text: str) -> None:
        self.shell.notice(explain(error), kind="error", topic=_TOPIC)
        if text != self.session.view.condition:
            self._refused = text
            self.bar.setText(text)
            self.bar.show_mistake()
            if text == self._typed:
                self.bar.setFocus()
            if place := getattr(error, "place", None):
                self.bar.point_at(*place)

    def _try_again(self) -> None:
        """What was refused may name a feature that was not known before."""
        if self._refused and self._refused == self.bar.text().strip():
            text, self._refused = self._refused, ""
            self.session.change(condition=text)

    def _note_set_aside(self, condition: str) -> None:
        if condition:
            self.bar.setText(condition)
        self.shell.say(_SET_ASIDE.format(key_text("Alt+Left")))

    def _tell_of_sample(self) -> None:
        session = self.session
        if session.view.sample is None:
            self.shell.dismiss(_SAMPLE)
            return
        text = f"A random sample of {len(session.rows):,} of {session.finder.drawn_from} records."
        buttons = [("Another", self.sample), ("Show All", lambda: session.change(sample=None))]
        self.shell.notice(text, buttons, topic=_SAMPLE)
