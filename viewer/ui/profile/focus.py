"""The profile of the column in focus, for the rows that the filter leaves."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from viewer.core.errors import explain
from viewer.dataset.rows import Rows
from viewer.ui.jobs.pending import Delay
from viewer.ui.jobs.runner import Job
from viewer.ui.profile.profiler import Profiler
from viewer.ui.session.columns import may_change
from viewer.ui.session.session import Session

if TYPE_CHECKING:
    from viewer.tasks.profile.summary import Profile


class FocusProfile(QObject):
    """`whole` is of the scope. `part` is of the rows, in the bars of `whole` if that is complete.

    Features share one profile; an expression, named by its `sql`, has its own.
    """

    changed = Signal()

    def __init__(self, session: Session, profiler: Profiler) -> None:
        super().__init__(session)
        self._session, self._profiler, self.runner = session, profiler, session.new_runner()
        self._wholes: dict[str, Profile] = {}
        self._parts: dict[str | None, Profile] = {}
        self._failures: dict[str | None, str] = {}
        self._rows: Rows | None = None  # that the parts are of
        self._base: Profile | None = None
        self._running: tuple[str | None, Rows | None] | None = None
        self._in_full: set[str | None] = set()
        self._soon = Delay(self, self._work_on)
        session.watch(self.follow, "column")
        session.finder.found.connect(self.follow)
        profiler.changed.connect(self.follow)
        session.scope_changed.connect(partial(self._forget, lambda _: True))
        session.grown.connect(lambda _: self._forget(lambda sql: sql is not None))
        for signal in (session.badges.changed, session.problems.changed):
            signal.connect(partial(self._forget, may_change))

    @property
    def sql(self) -> str | None:
        return self._session.columns.sql_of(self._session.column)

    @property
    def filtered(self) -> bool:
        view = self._session.view
        return bool(view.condition or view.only_problems or view.sample)

    @property
    def whole(self) -> "Profile | None":
        return self._profiler.profile if self.sql is None else self._wholes.get(self.sql)

    @property
    def part(self) -> "Profile | None":
        current = self.filtered and self._rows is self._session.rows
        return self._parts.get(self.sql) if current else None

    @property
    def failure(self) -> str | None:
        return self._failures.get(self.sql) or (None if self.sql else self._profiler.failure)

    @property
    def working(self) -> bool:
        return bool(self.runner.job or self._profiler.runner.job)

    def follow(self) -> None:
        self._soon.start()
        self.changed.emit()

    def profile_all(self) -> None:
        sql, whole = self.sql, self.whole
        self._in_full.add(sql)
        self._failures.pop(sql, None)
        self._parts.pop(sql, None)
        if whole and whole.complete:
            self.follow()
        elif sql is None:
            self._profiler.profile_all()
        else:
            self._start(sql, None)

    def _forget(self, stale: Callable[[str], bool]) -> None:
        if gone := [sql for sql in self._wholes if stale(sql)]:
            self._stop()
            for sql in gone:
                del self._wholes[sql]
                self._parts.pop(sql, None)
            self.follow()

    def _stop(self) -> None:
        self.runner.stop()
        self._running = None

    def _work_on(self) -> None:
        session, profiler, sql = self._session, self._profiler, self.sql
        settled = self.filtered and not (session.finder.outdated or session.rows.growing)
        rows = session.rows if settled else None
        if rows is not self._rows or profiler.profile is not self._base:
            self._rows, self._base, self._parts, self._failures = rows, profiler.profile, {}, {}
            if self._running and self._running[1] is not None:
                self._stop()
        if not profiler.automatic or not profiler.begun or sql in self._failures:
            return
        awaited = sql is None and profiler.runner.job
        if sql is not None and sql not in self._wholes:
            self._start(sql, None)
        elif rows is not None and self.whole and sql not in self._parts and not awaited:
            self._start(sql, rows)

    def _start(self, sql: str | None, rows: Rows | None) -> None:
        if self._running and self._running[0] == sql and self._running[1] is rows:
            return
        whole, in_full = self.whole, sql in self._in_full
        like = whole if rows is not None and whole and whole.complete else None
        # What was read for the whole may be read again for a part of it.
        work = self._profiler.work(in_full or like is not None, rows, like=like, expression=sql)

        def take(profile: "Profile") -> None:
            if rows is None:
                self._wholes[sql or ""] = profile
            else:
                self._parts[sql] = profile
            end()

        def fail(text: str) -> None:
            self._failures[sql] = text
            end()

        def end() -> None:
            self._running = None
            self.follow()

        job = Job("Profiling", work, take, None, lambda error: fail(explain(error)), brief=True)
        job.on_cancel = partial(fail, "The profile was cancelled.")
        job.background = self._profiler.lengthy
        self.runner.start(job)
        self._running = (sql, rows)
        self.changed.emit()
