"""Adds the fields inside JSON, msgpack and messages to the features of a session."""

from collections.abc import Callable
from functools import partial
from typing import Any

from viewer.content.fields.selection import holders_of
from viewer.core.formatting import printable
from viewer.dataset.dataset import ShardSet
from viewer.dataset.schema import Schema
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Job
from viewer.ui.session.indexing import UNASKED_REMOTE_BYTES
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell

_AWAITED_BYTES = 1 << 26  # a screenshot does not wait for a longer pass


class FieldFinder(Controller):
    """First from the first records, and once the features are settled, from all."""

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self._lane = Lane(self)
        session.scan.surveyed.connect(self._sample)
        session.scope_changed.connect(self._sample)
        self._sample()

    def _sample(self) -> None:
        session = self.session
        self.runner.stop()
        work = partial(_sampled, session.dataset, list(session.scope), session.schema)
        self._lane.submit(work, self._take_sample, lambda _: None)  # a read error is told elsewhere

    def _take_sample(self, found: tuple[Schema, bool, bool]) -> None:
        session, (fields, settled, more) = self.session, found
        dataset = session.dataset
        dear = dataset.remote and dataset.size > UNASKED_REMOTE_BYTES
        going_on = more and dataset.done and not (dear or session.scan.running)
        if not (going_on and session.fields.features):
            session.set_fields(fields)
        if settled and not more:
            self._drop_absent_order()
        if going_on:
            work = session.pass_of(
                partial(_survey_task, list(session.scope)), skips=True, spreads=True
            )
            job = Job("Listing inner fields", work, self._take_all, brief=True)
            job.background = dataset.size > _AWAITED_BYTES
            self.runner.start(job)

    def _take_all(self, fields: Schema) -> None:
        self.session.set_fields(fields)
        if fields.overflowed:
            count = len(fields.features)
            text = f"Only the first {count:,} inner fields are listed. A filter can name any."
            self.shell.notice(text, topic="fields")
        else:
            self._drop_absent_order()

    def _drop_absent_order(self) -> None:
        """Only when all fields are listed is it known that a name inside a feature is none."""
        session, order = self.session, self.session.view.order
        if not order or order.column in (*session.view.columns.added, *session.joined):
            return
        settled = session.dataset.settled_schema()
        known = {*(settled.features if settled else ()), *session.fields.features}
        if order.column not in known and not known.isdisjoint(holders_of(order.column)):
            text = f"Found no field “{printable(order.column)}” to sort by."
            self.shell.notice(text, kind="warning")
            session.change(order=None)


def _sampled(dataset: ShardSet, scope: list[int], seen: Schema) -> tuple[Schema, bool, bool]:
    """The fields of the first records, whether features are settled, and whether to go on."""
    shards = [dataset.shards[number] for number in scope]
    settled = dataset.settled_schema()
    known = (settled or seen).features
    texts = [name for name in known if "bytes" in known[name].types]
    first = next((one for one in shards if one.rows and not one.error), None)
    if not texts or first is None:
        return Schema(), bool(settled), False
    from viewer.table.field_survey import field_schema, sample_of

    sample, candidates = sample_of(dataset, first, texts)
    return field_schema([sample]), bool(settled), bool(settled and candidates)


def _survey_task(scope: list[int]) -> Callable[..., Any]:
    from viewer.table.field_survey import inner_schema

    return partial(inner_schema, shards=scope)
