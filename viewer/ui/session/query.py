"""Derives the rows from a view: scope, condition and order, then only problems, then a sample."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.core.errors import UsageError
from viewer.core.formatting import printable
from viewer.core.limits import ROW_BITS
from viewer.dataset.placement import has_fast_columns
from viewer.dataset.rows import ListedRows, Rows, RunRows, Runs, within
from viewer.tasks.query.updates import Doubt, Matches, Restart
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Job, Work
from viewer.ui.session.columns import Columns
from viewer.ui.session.dataset_state import DatasetState
from viewer.ui.session.problem_map import ProblemMap
from viewer.ui.session.view_state import RandomSample, ViewState
from viewer.ui.session.vocabulary import Vocabulary
from viewer.workers.events import Event, Report, thinned

if TYPE_CHECKING:
    from viewer.tasks.query.nearest import NearestFirst

_NO_WORDS = (
    "No record has all these words in its text or class names. "
    "For a condition, use an operator, as in label = 3."
)
_ACROSS_RECORDS = re.compile(r"\b(select|from|_record)\b", re.I)


@dataclass(frozen=True, slots=True)
class _Question:
    where: str | None
    order_by: str | None
    shards: tuple[int, ...]


class RowFinder(QObject):
    """`matches` meet the scope, condition and order. While `outdated`, the rows shown do not."""

    found = Signal(object, bool)  # rows, and whether they only bring the last ones up to date
    began = Signal()
    answered = Signal(str)  # a condition ran to its end
    remarked = Signal(str)  # what the user should know of the answer; empty takes it back
    failed = Signal(object, str)  # an exception, and the condition as typed

    def __init__(self, state: DatasetState, problems: ProblemMap, columns: Columns) -> None:
        super().__init__(state)
        self._state, self._problems, self._columns = state, problems, columns
        self.runner, self._lane = state.new_runner(), Lane(self)
        self.matches: Rows | None = None
        self.outdated, self.drawn_from = False, ""
        self._question: _Question | None = None
        self._last: tuple[_Question, Rows, bool] | None = None  # and whether it is whole
        self._nearest: NearestFirst | None = None
        self._sound = ViewState()  # the last view that had rows, to which a failure returns
        self._returning = self._provisional = False
        problems.changed.connect(self._note_problems)
        state.indexed.connect(self._note_problems)
        state.progressed.connect(self._note_count)
        state.grown.connect(self._take_in)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        made = Vocabulary(self._state, self._columns)
        made.changed.connect(self._note_vocabulary)
        return made

    def follow(self, again: bool = False) -> None:
        """Find the rows of the view. With `again`, no earlier answer is trusted."""
        self.outdated, view = True, self._state.view
        self._lane.cancel()
        if again:
            self._question = self._last = None
        if view.condition and not self.vocabulary.ready:
            self.runner.stop()
            self._question = self.matches = None
            return
        try:
            question = self._question_of(view)
        except UsageError as error:
            self._fail(error)
            return
        if question != self._question:
            self._ask(question)
        self._refine()

    def forget(self) -> None:
        """The next filter is run afresh, even if it is the last one again."""
        self._last = None

    def _question_of(self, view: ViewState) -> _Question:
        where = self.vocabulary.sql_of(view.condition) if view.condition else None
        order = self.vocabulary.order_by(view.order) if view.order else None
        return _Question(where, order, tuple(self._state.scope))

    def _ask(self, question: _Question) -> None:
        self.runner.stop()
        state, self._question, self.matches = self._state, question, None
        self.began.emit()
        if question.where is None and question.order_by is None:
            self.matches = state.scope_rows
        elif self._last and self._last[0] == question and (self._last[2] or self._returning):
            self.matches = self._last[1]
        else:
            from viewer.table.functions.derived import functions_in

            sql = f"{question.where} {question.order_by}"
            light = not (functions_in(sql) or ("/" in sql and state.fields.features))
            work = state.pass_of(partial(_search, question), light, state.narrowed)
            if question.where is None and "distance_to" in sql and not state.narrowed:
                work = partial(self._nearest_first, question.order_by or "", work)
            text = "Sorting" if question.order_by else "Filtering"
            ends = (self._fail, self._stop_short)
            self.runner.start(Job(text, work, self._finish, self._take, *ends, brief=True))

    def _nearest_first(self, order_by: str, otherwise: Work, report: Report) -> Any:
        """On the worker."""
        from viewer.tasks.query.nearest import NearestFirst

        dataset = self._state.dataset
        nearest = self._nearest = self._nearest or NearestFirst(dataset)
        native = has_fast_columns(dataset.shards, self._state.schema)
        return [] if native and nearest.sort(order_by, thinned(report)) else otherwise(report)

    def _take(self, event: Event) -> None:
        rows = self.matches
        if isinstance(event, Doubt):
            more = "The rest of the records are being read, in case they fit."
            self.remarked.emit(f"{event.message} {more}")
        elif isinstance(event, Restart):
            self.remarked.emit("")
            self.runner.rename("The types changed: starting again")
            self.matches, self.outdated = None, True
        elif isinstance(event, Matches) and rows is None:
            self._begin_matches(ListedRows(event.keys))
            self._refine()
        elif isinstance(event, Matches) and isinstance(rows, ListedRows) and len(event.keys):
            rows.append(event.keys)
            if not self._lane.busy:
                self._refine()

    def _begin_matches(self, rows: Rows) -> Rows:
        view = self._state.view
        words = ["match"] * bool(view.condition)
        if view.order:
            words.append(f"sorted by {printable(view.order.column)[:40]}")
        rows.growing, rows.description, self.matches = True, ", ".join(words), rows
        return rows

    def _finish(self, notes: list[str]) -> None:
        text, question = self._state.view.condition, self._question
        if question and question.where not in (None, text) and not self.matches:
            notes = [_NO_WORDS, *notes]
        self._end(self._begin_matches(ListedRows()) if self.matches is None else self.matches, True)
        self.answered.emit(text)
        if notes:
            self.remarked.emit("\n".join(notes))

    def _stop_short(self) -> None:
        self.remarked.emit("")
        if self.matches is None:
            self._give_up()
        else:
            self.matches.description += " in the part that was searched"
            self._end(self.matches, False)

    def _end(self, rows: Rows, whole: bool) -> None:
        assert self._question
        rows.growing, self._last = False, (self._question, rows, whole)
        self._refine()

    def _fail(self, error: Exception) -> None:
        text = self._state.view.condition
        self._give_up()
        self.failed.emit(error, text)

    def _give_up(self) -> None:
        """Return to the last condition and order that worked, or if these are they, to none."""
        state, sound = self._state, self._sound
        if not state.view.differs(sound, "condition", "order"):
            sound = self._sound = ViewState()
        view = replace(state.view, condition=sound.condition, order=sound.order)
        if state.history.back and not state.history.back[-1].differs(view, "condition", "order"):
            state.history.back.pop()
        self._question, self._returning = None, True
        state.show_view(view, step=False)
        self._returning = False

    def _refine(self) -> None:
        state, view, rows = self._state, self._state.view, self.matches
        searching = self.runner.job is not None
        if rows is None or (view.sample and searching):
            return
        if not searching:
            self._sound = view
        self._provisional = view.sample is not None and rows.growing
        if not (view.only_problems or view.sample):
            self._publish((rows, ""))
            return
        marked = self._problems.marks.either if view.only_problems else None
        growing = searching or (state.scan.running and not view.sample)
        work = partial(_refined, rows, marked, state.scope, view.sample, growing)
        self._lane.submit(work, self._publish)

    def _publish(self, result: tuple[Rows, str]) -> None:
        update, self.outdated, self.drawn_from = not self.outdated, False, result[1]
        self.found.emit(result[0], update)

    def _take_in(self, added: RunRows) -> None:
        """Where each record decides for itself, only the new ones are read."""
        state, before, asked = self._state, self.matches, self._question
        self._last = self._nearest = None
        if asked is None or before is None:
            return
        question = self._question = replace(asked, shards=tuple(state.scope))
        if not isinstance(before, ListedRows):
            return
        alone = not (question.order_by or _ACROSS_RECORDS.search(question.where or ""))
        kept = before.array[within(before.array, state.scope_rows.runs)]
        found = [kept[~within(kept, added.runs)] if alone else kept[:0]]

        def take(event: Event) -> None:
            if isinstance(event, Restart):
                del found[1:]
            elif isinstance(event, Matches):
                found.append(event.keys)

        def finish(_: object) -> None:
            keys = np.concatenate(found)
            rows = self.matches = ListedRows(np.sort(keys, kind="stable") if alone else keys)
            rows.description = before.description
            if not state.view.sample:  # which would be drawn anew
                self._refine()

        def search_added(report: Report) -> object:
            return _search(question, added)(state.dataset, report=report)

        work = search_added if alone else state.pass_of(partial(_search, question))
        self.runner.start(Job(None, work, finish, take, self._fail, brief=True))

    def _note_problems(self) -> None:
        if self._state.view.only_problems:
            self._refine()

    def _note_count(self) -> None:
        """A sample of the first records is drawn again when all are counted."""
        if self._provisional and not self._state.scope_rows.growing:
            self._refine()

    def _note_vocabulary(self) -> None:
        """Words may be in a text feature or a class name that was not known before."""
        view = self._state.view
        try:
            stale = (view.condition or view.order) and self._question_of(view) != self._question
        except UsageError:
            stale = self._question is None
        if stale:
            self.follow()


def _search(question: _Question, among: Rows | None = None) -> Callable[..., Any]:
    from viewer.dataset.row_set import Choice
    from viewer.tasks.query.search import search

    over = Choice(among, list(question.shards))
    return partial(search, where=question.where, order_by=question.order_by, over=over)


def _refined(
    matches: Rows, marked: Runs | None, scope: list[int], sample: RandomSample | None, growing: bool
) -> tuple[Rows, str]:
    """The rows, and for a sample how many it was drawn from."""
    rows, words, among = matches, [matches.description], ""
    if marked is not None:
        words.append("with problems")
        if isinstance(matches, ListedRows):
            keys = matches.array
            rows = ListedRows(keys[within(keys, marked)])
        else:
            inside = np.isin(marked[0] >> ROW_BITS, scope)
            rows = RunRows(marked[0][inside], marked[1][inside])
    if sample is not None:
        words.append("in a random sample")
        among = f"{'the first ' * rows.growing}{len(rows):,}"
        rows = _sampled(rows, sample)
    rows.growing, rows.description = growing, ", ".join(filter(None, words))
    return rows, among


def _sampled(rows: Rows, sample: RandomSample) -> Rows:
    """Drawn by rank in the files, so that sorting a sample keeps its records."""
    count = len(rows)
    drawn = random.Random(sample.seed).sample(range(count), max(min(sample.size, count), 0))
    ranks = np.sort(np.array(drawn, np.int64))
    if isinstance(rows, RunRows):
        return ListedRows(rows.keys_at(ranks))
    keys = rows.keys(0, count)
    return ListedRows(keys[np.isin(keys, np.sort(keys)[ranks])])
