"""What a filter can speak of: the features' columns, and the names of their classes."""

from PySide6.QtCore import QObject, Signal

from viewer.content.annotations.labels import Labels
from viewer.table.sql_columns import SqlColumn, sql_columns
from viewer.tasks.query import conditions
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session


class Vocabulary(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: dict[str, SqlColumn] = {}
        self.classes: dict[str, Labels] = {}
        self._lane = Lane(self)

    @property
    def busy(self) -> bool:
        return self._lane.busy

    def attach(self, session: Session) -> None:
        self._session, self.classes = session, {}
        session.schema_changed.connect(self._take_schema)
        session.choices_changed.connect(self._fetch_classes)
        session.scope_changed.connect(self._fetch_classes)
        self._take_schema()

    def sql_of(self, text: str) -> str | None:
        """The condition for what was typed. Raises UsageError if words have nowhere to be."""
        columns = list(self.columns.values())
        if text and conditions.is_words(text, columns):
            return conditions.words_condition(text, columns, self.classes)
        return text or None

    def _take_schema(self) -> None:
        self.columns = {one.feature or "": one for one in sql_columns(self._session.schema)}
        self._fetch_classes()
        self.changed.emit()

    def _fetch_classes(self) -> None:
        session, features = self._session, list(self.columns)
        interpreter, shards = (
            session.interpreter,
            [session.dataset.shards[n] for n in session.scope[:1]],
        )

        def fetch() -> dict[str, Labels]:
            found = (
                (name, interpreter.labels(shard, name)) for shard in shards for name in features
            )
            return {name: labels for name, labels in found if labels}

        self._lane.submit(fetch, self._take_classes)

    def _take_classes(self, classes: dict[str, Labels]) -> None:
        self.classes = classes
        self.changed.emit()
