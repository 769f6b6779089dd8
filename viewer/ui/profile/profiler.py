"""Profiles the records in scope: a first part unasked, and the rest on request."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from viewer.core.errors import explain
from viewer.core.limits import MIB
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import Rows
from viewer.ui.jobs.runner import Job, Work
from viewer.ui.session.indexing import UNASKED_REMOTE_BYTES
from viewer.ui.session.session import Session

if TYPE_CHECKING:
    from viewer.tasks.profile.summary import Profile

UNASKED_BYTES = 512 * MIB
UNASKED_BYTES_WITHOUT_KERNEL = 64 * MIB
_PARTIAL_SECONDS = 0.5
_AWAITED_BYTES = 64 * MIB  # a screenshot does not wait for a longer profile


class Profiler(QObject):
    """`automatic` is off while the user has the profile hidden."""

    changed = Signal()

    def __init__(self, session: Session, automatic: bool) -> None:
        super().__init__(session)
        self._session, self.runner, self.automatic = session, session.new_runner(), automatic
        self.profile: Profile | None = None
        self.failure: str | None = None
        self.begun = self._whole = False
        session.scope_changed.connect(self._reset)
        session.indexed.connect(self.begin)
        session.grown.connect(self._note_growth)
        session.fields_changed.connect(self._take_fields)
        self._reset()

    def _reset(self) -> None:
        self.runner.stop()
        self.begun = False
        self._take(None)
        self.begin()

    def _note_growth(self, added: Rows) -> None:
        """It is not made again unasked, since that reads the old records too."""
        if self.profile and self.profile.complete and len(added):
            self._take(replace(self.profile, complete=False))

    def _take_fields(self) -> None:
        if self.begun:
            self._start(self._whole)

    def begin(self) -> None:
        """Start unasked, once the scan no longer needs the disk and the processor."""
        session = self._session
        if self.begun or not self.automatic:
            return
        dataset, scan = session.dataset, session.scan
        dear = dataset.remote and dataset.size > UNASKED_REMOTE_BYTES
        if dataset.done and not (dear or scan.running):
            self._start(whole=False)

    def profile_all(self) -> None:
        self._start(whole=True)

    @property
    def lengthy(self) -> bool:
        return self._session.dataset.size > _AWAITED_BYTES

    def work(self, whole: bool, rows: Rows | None = None, **how: Any) -> Work:
        """Profiles the scope, or some `rows` of it. `how` is for `profile`."""
        session = self._session
        dataset, schema, shards = session.dataset, session.schema, list(session.scope)
        fields = session.fields

        def prepare() -> Callable[..., Any]:
            from viewer.dataset.placement import has_fast_columns
            from viewer.tasks.profile.run import profile

            fast = has_fast_columns(dataset.shards, schema) and not fields.features
            most = None if whole else UNASKED_BYTES if fast else UNASKED_BYTES_WITHOUT_KERNEL
            return partial(
                profile, over=Choice(rows, shards, most_bytes=most), fields=fields, **how
            )

        return session.pass_of(
            prepare,
            skips=rows is not None,
            spreads=whole and rows is None and "expression" not in how,
        )

    def _start(self, whole: bool) -> None:
        work = self.work(whole, interval=_PARTIAL_SECONDS)
        self.begun, self._whole, self.failure = True, whole, None
        job = Job("Profiling" if whole else None, work, self._take, brief=True)
        job.on_event, job.on_error, job.on_cancel = self._update, self._fail, self.changed.emit
        job.background = self.lengthy
        self.runner.start(job)
        self.changed.emit()

    def _update(self, update: Any) -> None:
        if update.records > getattr(self.profile, "records", 0):
            self._take(update)

    def _take(self, profile: "Profile | None") -> None:
        self.profile, self.failure = profile, None
        firsts = {
            name: feature.distributions[0].counts
            for name, feature in (profile.features if profile else {}).items()
            if feature.distributions
        }
        self._session.profiled.emit({n: c for n, c in firsts.items() if len(c) > 1})
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.failure = explain(error)
        self.changed.emit()
