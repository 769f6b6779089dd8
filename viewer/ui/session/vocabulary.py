"""What a filter can speak of: the features' columns, and the names of their classes."""

from PySide6.QtCore import QObject, Signal

from viewer.content.annotations.labels import Labels
from viewer.table.sql_columns import SqlColumn, extra_columns, sql_columns
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.columns import Columns
from viewer.ui.session.dataset_state import DatasetState
from viewer.ui.session.view_state import Sort

_BUILT_IN = {
    "_problems": "the kinds of problem that were found",
    "_tags": "your tags, with kept and rejected",
    "_note": "your note",
    "_edited": "the features that you edited",
    "_file": "the record's file",
    "_split": "its split",
    "_size": "its size in bytes",
    "_status": "whether it is intact",
}
_MEASURES = {
    "image_sharpness": "low for a blurred picture",
    "image_brightness": "low for a dark picture",
    "image_width": "in pixels",
    "image_height": "in pixels",
    "image_pixels": "width times height",
    "image_aspect": "width over height",
    "image_format": "such as JPEG",
}


class Vocabulary(QObject):
    """It is `ready` once the class names are known."""

    changed = Signal()

    def __init__(self, session: DatasetState, shown: Columns) -> None:
        super().__init__(session)
        self.columns: dict[str, SqlColumn] = {}
        self.classes: dict[str, Labels] = {}
        self._session, self._lane, self.ready = session, Lane(self), False
        self._shown = shown
        session.schema_changed.connect(self._take_schema)
        session.choices_changed.connect(self._fetch_classes)
        session.scope_changed.connect(self._fetch_classes)
        self._take_schema()

    def sql_of(self, text: str) -> str | None:
        """The condition for what was typed. Raises UsageError if words have nowhere to be."""
        from viewer.tasks.query import conditions

        columns = list(self.columns.values())
        if text and conditions.is_words(text, columns):
            inner = self._session.fields.features
            # An inner field of mixed types would add a note to every search.
            columns = [one for one in columns if not (one.mixed and one.feature in inner)]
            tokens = self._session.dataset.options.token_features
            return conditions.words_condition(text, columns, self.classes, tokens)
        return conditions.with_class_numbers(text, columns, self.classes) or None

    def offers(self) -> dict[str, str]:
        """The SQL of columns that the table can be given, each with what it means."""
        telling, offers = self._session.telling, dict[str, str]()
        known = self._session.schema.features.get(telling or "")
        if known and known.binary and (column := self.columns.get(telling or "")):
            offers |= {f"{one}({column.sql})": _MEASURES[one] for one in _MEASURES}
        for name in self.columns.keys() & self._session.dataset.options.token_features:
            offers[f"decode_tokens({self.columns[name].sql})"] = "the text of its token ids"
        meanings = dict.fromkeys(self.columns.keys() - self._shown.names, "a hidden feature")
        meanings |= dict.fromkeys(self._session.fields.features, "a field inside a value")
        meanings |= dict.fromkeys(self._session.joined, "from a joined table")
        others = {one.sql: meanings[name] for name, one in self.columns.items() if name in meanings}
        return offers | _BUILT_IN | others

    def as_sql(self, text: str) -> str:
        """A name such as json/score, typed alone, is no division."""
        return self.columns[text].sql if text in self.columns else text

    def order_by(self, order: Sort) -> str | None:
        """Its SQL, or None while no record has the column."""
        from viewer.tasks.query import conditions

        if sql := self._shown.sql_of(order.column):
            return conditions.order_of(SqlColumn(sql, None, (), computed=True), order.descending)
        column = ({one.name: one for one in extra_columns()} | self.columns).get(order.column)
        return None if column is None else conditions.order_of(column, order.descending)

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

        self._lane.submit(fetch, self._take_classes, lambda _: self._take_classes({}))

    def _take_classes(self, classes: dict[str, Labels]) -> None:
        self.classes, self.ready = classes, True
        self.changed.emit()
