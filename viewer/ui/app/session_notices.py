"""Tells the user what befalls an open dataset: changes on disk, read errors, failing plugins."""

import re

from viewer.content.fields.selection import holders_of
from viewer.core.formatting import byte_size, counted, printable
from viewer.core.limits import MAX_FEATURES
from viewer.core.plugins import registry, traits
from viewer.dataset.schema import Schema
from viewer.storage.questions import ask_again
from viewer.table.sql_columns import EXTRAS
from viewer.ui.session.file_watch import Watch
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.keys import key_text

_NUMBERED = re.compile(r"\d")


class SessionNotices(Controller):
    """Each message is shown once, so that one that was closed stays closed."""

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self._told: set[str] = set()
        self._asked_for = session.feature
        Watch(self, session.dataset).changed.connect(self._tell_of_change)
        for signal in (session.progressed, session.focus_changed, session.schema_changed):
            signal.connect(self._tell_news)
        session.scan.surveyed.connect(self._tell_of_absent_feature)
        if strays := [one for one in session.view.scope if one not in session.shard_paths]:
            shell.notice(
                f"The view names {strays[0]}, which is not in this dataset.", (), "warning"
            )
        if session.schema.features and all(map(_NUMBERED.match, session.schema.features)):
            self._offer_schema()
        if session.scan.withheld:
            dataset = session.dataset
            shell.notice(
                f"This dataset is remote: {byte_size(dataset.size)} in "
                f"{counted(len(dataset.shards), 'file')}. Only what you look at is fetched. "
                "Counting and verifying all records downloads all of it.",
                [(f"Scan {byte_size(dataset.size)}", session.scan.start)],
                topic="remote",
            )

    def _offer_schema(self) -> None:
        """Unless the numbers are the names of arrays or columns."""
        shell, payload = self.shell, self.session.dataset.shards[0].table.payload
        if traits.has(payload, traits.IRREGULAR):
            shell.notice(
                "These protobuf fields go by their numbers. Their .proto file gives them names.",
                [("Choose Schema…", lambda: shell.action("schema").trigger())],
            )

    def _tell_of_change(self, change: str) -> None:
        follow = [("Follow", self.shell.action("follow").trigger)] * (" has grown " in change)
        self.shell.notice(
            change,
            [(f"Reload ({key_text('F5')})", self.shell.reopen), *follow],
            "warning",
            "changed",
        )

    def _tell_of_absent_feature(self) -> None:
        session, name = self.session, self._asked_for
        schema, self._asked_for = session.dataset.settled_schema(), None
        if schema:
            schema.features |= session.joined
        order, added = session.view.order, session.view.columns.added
        stored = order and order.column not in (*added, *EXTRAS)
        if order and stored and schema and not _may_be_in(schema, order.column):
            self.shell.notice(f"No record has “{order.column}” to sort by.", kind="warning")
            session.change(order=None)
        if name is not None and schema and schema.features and not _may_be_in(schema, name):
            self.shell.notice(
                f"No record has a feature called “{printable(name)}”.", kind="warning"
            )
            if session.feature == name:
                session.choose_feature(session.telling)

    def _tell_news(self) -> None:
        shell, session = self.shell, self.session
        if not session.scan.withheld:
            shell.dismiss("remote")
        warnings = [*registry.failures(), *session.interpreter.notes]
        if session.schema.overflowed:
            warnings.append(f"Only the first {MAX_FEATURES:,} features are listed.")
        for message in warnings:
            if message not in self._told:
                self._told.add(message)
                shell.notice(message, kind="warning")
        errors = list(dict.fromkeys(filter(None, [*session.dataset.errors, session.failure])))
        if not self._told.issuperset(errors):
            self._told.update(errors)
            more = f" ({len(errors) - 1:,} more could not be read.)" if len(errors) > 1 else ""
            shell.notice(errors[0] + more, [("Try again", self._retry)], "error", "unreadable")

    def _retry(self) -> None:
        session = self.session
        if not session.dataset.remote:
            self.shell.reopen()  # the file may be another by now
            return
        self._told -= {*session.dataset.errors, session.failure or ""}
        session.failure = None
        ask_again()
        if session.scan.withheld:
            session.dataset.retry()
            session.read_on()
        else:
            session.scan.start()
        session.verdicts_changed.emit()


def _may_be_in(schema: Schema, name: str) -> bool:
    return not schema.features.keys().isdisjoint([name, *holders_of(name)])
