"""Keeps the rows in view in step with the filter and the order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.core.errors import UsageError, explain
from viewer.core.formatting import printable
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import ListedRows, Rows
from viewer.table.derived import functions_in
from viewer.table.sql_columns import extra_columns
from viewer.tasks.query import conditions
from viewer.tasks.query.updates import Doubt, Matches, Restart
from viewer.ui.filter.filter_bar import FilterBar
from viewer.ui.jobs.work import Job, Work
from viewer.ui.session.session import Session
from viewer.ui.session.vocabulary import Vocabulary

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

_TOPIC = "filter"
_SET_ASIDE = "The filter and order are set aside: Enter in the filter bar brings them back"
_NO_WORDS = (
    "No record has all these words in its text or class names. "
    "For a condition, use an operator, as in label = 3."
)


@dataclass(frozen=True, slots=True)
class Question:
    """`text` is as typed, and `where` is its SQL. `order` is a feature, or "_record"."""

    text: str = ""
    where: str | None = None
    order: str | None = None
    descending: bool = False


@dataclass(slots=True)
class _Run:
    question: Question
    earlier_rows: Rows
    earlier_question: Question
    resuming: bool  # the user has been here before, and expects the same record
    sought: int | None = None
    rows: ListedRows | None = None  # until the first answer, the earlier rows stay in view


class Searcher(QObject):
    """`shown` is the question that the rows in view answer."""

    changed = Signal()

    def __init__(self, window: "Window", bar: FilterBar, vocabulary: Vocabulary) -> None:
        super().__init__(window)
        self._window, self._bar, self.work = window, bar, Work(window)
        self.shown = Question()
        self._vocabulary, self._unplaced_words = vocabulary, ""
        self._run: _Run | None = None
        self._rows: Rows | None = None
        self._displaced: Question | None = None  # in this turn of the event loop
        self._set_aside: Question | None = None
        self._paths: list[str] = []
        bar.submitted.connect(self.filter)
        vocabulary.changed.connect(self._note_vocabulary)

    @property
    def _session(self) -> Session:
        assert self._window.session
        return self._window.session

    @property
    def asked(self) -> Question:
        return self._run.question if self._run else self.shown

    def attach(self, session: Session) -> None:
        """A reload keeps the question."""
        question = self.asked if session.dataset.paths == self._paths else Question()
        self._paths, self._run, self._rows = session.dataset.paths, None, session.rows
        self._unplaced_words, self._set_aside = "", None
        self._show(Question())
        session.rows_released.connect(self._resume)
        session.rows_changed.connect(self._note_rows)
        session.scope_changed.connect(self._note_scope)
        self._vocabulary.attach(session)
        text = self._window.initial_filter or question.text
        self._bar.setText(text)
        if text or question.order:
            self.filter(text, question)

    def filter(self, text: str, resumed: Question | None = None) -> None:
        base = resumed or self._set_aside or self.asked
        try:
            self._ask(replace(base, text=text, where=self._vocabulary.sql_of(text)), bool(resumed))
        except UsageError as error:
            self._unplaced_words = text
            self._explain(error)

    def narrow(self, condition: str) -> None:
        """Add a condition to the filter."""
        self._bar.submit(conditions.both(self.asked.where or "", condition))

    def sort(self, feature: str | None, descending: bool = False) -> None:
        order = None if feature == "_record" and not descending else feature
        self._ask(replace(self.asked, order=order, descending=descending and order is not None))

    def cycle_sort(self, feature: str) -> None:
        """Ascending, descending, and back to file order."""
        asked = self.asked
        if asked.order == feature and asked.descending:
            self.sort(None)
        else:
            self.sort(feature, asked.order == feature or (feature == "_record" and not asked.order))

    def clear(self) -> None:
        self._bar.clear()
        self._ask(Question())

    def show_part(self, rows: Rows) -> None:
        """Show other rows that answer the same question, such as a sample of them."""
        self._rows = rows
        self._session.show_rows(rows)

    def _ask(self, question: Question, resuming: bool = False) -> None:
        session, running = self._session, self._run
        self._unplaced_words, self._set_aside = "", None
        self._window.notices.remove(_TOPIC)
        if running and running.rows is not None:
            self._stop_short()
        self.work.stop()
        self._run = None
        column = None if question.order is None else self._vocabulary.columns.get(question.order)
        if question.order == "_record":
            column = extra_columns()[0]
        order = None if column is None else conditions.order_of(column, question.descending)
        if question.where is None and order is None:
            self.show_part(session.scope_rows)
            self._show(Question())
            return
        over = Choice(shards=list(session.scope))

        def prepare() -> Callable[..., Any]:
            from viewer.tasks.query.search import search

            return partial(search, where=question.where, order_by=order, over=over)

        self._run = _Run(question, session.rows, self.shown, resuming)
        job = Job("Sorting" if order else "Filtering", prepare, self._finish, self._update)
        job.on_error, job.on_cancel = self._fail, self._stop_short
        job.light, job.skips = not functions_in(question.where or ""), session.narrowed
        self.work.start(job)

    def _update(self, update: object) -> None:
        run = self._run
        if run is None:
            return
        if isinstance(update, Doubt):
            text = f"{update.message} The rest of the records are being read, in case they fit."
            self._window.notice(text, kind="warning", topic=_TOPIC)
        elif isinstance(update, Restart):
            self._window.notices.remove(_TOPIC)
            self.work.rename("The types changed: starting again")
            if run.rows is not None:
                self._begin_rows(run, Matches(run.rows.array[:0]))
        elif isinstance(update, Matches) and run.rows is None:
            self._begin_rows(run, update)
        elif isinstance(update, Matches) and run.rows is not None and len(update.keys):
            run.rows.append(update.keys)
            self._session.rows_grew()
            self._seek(run, update)

    def _begin_rows(self, run: _Run, first: Matches) -> None:
        question, rows = run.question, ListedRows(first.keys)
        words = ["match"] * bool(question.where)
        if question.order is not None:
            words.append(f"sorted by {printable(question.order)[:40]}")
        rows.growing, rows.description, run.rows = True, ", ".join(words), rows
        if run.resuming and run.sought is None:
            run.sought = self._session.claim_place()
        self.show_part(rows)
        self._show(question)
        elsewhere = run.sought not in (None, self._session.key)
        if elsewhere or (question.order is not None and not run.resuming):
            self._session.move_to(0)
        self._seek(run, first)

    def _seek(self, run: _Run, latest: Matches) -> None:
        """Return to the record when it turns up, unless the user has moved on meanwhile."""
        session, key = self._session, run.sought
        if key is not None and session.position == 0 and session.key != key and key in latest.keys:
            whole = session.whole
            session.go_to(key)
            session.whole = whole

    def _finish(self, notes: list[str]) -> None:
        if self._run:
            question = self._run.question
            self._bar.remember(question.text)
            if question.where not in (None, question.text) and not self._run.rows:
                notes = [_NO_WORDS, *notes]
        self._end_rows()
        if notes:
            self._window.notice("\n".join(notes), kind="warning", topic=_TOPIC)

    def _stop_short(self) -> None:
        self._window.notices.remove(_TOPIC)
        if self._run and self._run.rows is not None:
            self._run.rows.description += " in the part that was searched"
        self._end_rows()

    def _end_rows(self) -> None:
        run, self._run = self._run, None
        if run and run.rows is not None:
            run.rows.growing = False
            self._session.rows_grew()
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        run, self._run = self._run, None
        if run and run.rows is not None:
            self.show_part(run.earlier_rows)
            self._show(run.earlier_question)
        self._explain(error)

    def _explain(self, error: Exception) -> None:
        self._window.notice(explain(error), kind="error", topic=_TOPIC)
        if self._bar.text().strip() != self.shown.text:
            self._bar.show_mistake()
            if place := getattr(error, "place", None):
                self._bar.point_at(*place)

    def _show(self, question: Question) -> None:
        self.shown = question
        self._bar.show_applied(question.text)
        self._window.set_sort_indicator(question.order, question.descending)
        self.changed.emit()

    def _note_vocabulary(self) -> None:
        """Words may be in a text feature or a class name that was not known before."""
        asked = self.asked
        if self._unplaced_words and self._bar.text().strip() == self._unplaced_words:
            self.filter(self._unplaced_words)
        elif asked.where not in (None, asked.text):
            with suppress(UsageError):
                if self._vocabulary.sql_of(asked.text) != asked.where:
                    self.filter(asked.text)

    def _note_rows(self) -> None:
        """Something else took the view: Go to, another shard, the problems. The text stays."""
        if self._session.rows is not self._rows:
            self._rows, self._displaced = self._session.rows, self.asked
            if self.asked != Question():
                self._set_aside = self.asked
            self.work.stop()
            self._run = None
            self._show(Question())
            QTimer.singleShot(0, self, self._note_displacement)

    def _note_displacement(self) -> None:
        if self._set_aside and self._set_aside is self._displaced:
            self._window.say(_SET_ASIDE)
        self._displaced = None

    def _resume(self) -> None:
        if self._set_aside and self._set_aside.text == self._bar.text().strip():
            self._ask(self._set_aside, resuming=True)

    def _note_scope(self) -> None:
        question = self._displaced or self.asked
        if question != Question():
            self._ask(question)
