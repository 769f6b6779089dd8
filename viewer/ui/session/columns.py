"""Which features and expressions are columns of the table, and in what order."""

import re
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from viewer.dataset.discovery.file_names import natural_key
from viewer.dataset.schema import Schema
from viewer.ui.session.dataset_state import DatasetState
from viewer.ui.session.view_state import ColumnLayout

MAX_COLUMNS = 100
FILE_NAME = "parse_filename(_file)"
_FEW_FEATURES = 12
_JOINED_FIRST = 8
_CHANGING = re.compile(r"\b_(tags|note|edited|problems)\b", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def may_change(sql: str) -> bool:
    """Whether its values follow the marks or the findings."""
    return _CHANGING.search(sql) is not None


def feature_order(session: DatasetState) -> list[str]:
    """Arrays and columns keep their stored order. An Example's is an accident, so its keys sort."""
    names = list(session.schema.features)
    shards = session.dataset.shards
    table = shards[session.scope[0]].table if session.scope else None
    stored = table is not None and (table.arrays or table.columnar or table.listed)
    return names if stored else sorted(names, key=natural_key)


def _commonest(schema: Schema, names: list[str]) -> set[str]:
    return set(sorted(names, key=lambda name: -schema.features[name].records)[:MAX_COLUMNS])


class Columns(QObject):
    """The commonest features, up to a cap, unless the user has shown or hidden one.

    The most telling feature and the label come first and rare ones last: few are in sight.
    `every` has the features, and `computed` the SQL of the added columns, which is their name.
    """

    changed = Signal()

    def __init__(self, session: DatasetState) -> None:
        super().__init__(session)
        self._session = session
        self.names: list[str] = []
        self.every: list[str] = []
        self.computed: list[str] = []
        session.schema_changed.connect(self._arrange)
        session.watch(self._pick, "columns")
        self._arrange()

    def sql_of(self, name: str | None) -> str | None:
        """None for a feature."""
        if name is None or name in self._session.schema.features:
            return None
        return name if name in self._session.view.columns.added else None

    def title_of(self, name: str) -> str:
        """SQL that is only a name loses its quotes."""
        if name == FILE_NAME:
            return "file name"
        bare = None if name in self._session.schema.features else _QUOTED.fullmatch(name)
        return bare[1].replace('""', '"') if bare else name

    def add(self, sql: str) -> str:
        """Returns the column's name. One that the table has already is only shown."""
        name, layout = self.title_of(sql), self._session.view.columns
        if name in self.every:
            self.choose({name: True})
            return name
        added = tuple(dict.fromkeys([*layout.added, sql]))
        self._session.change(columns=replace(layout, added=added))
        return sql

    def remove(self, sql: str) -> None:
        view = self._session.view
        self._session.change(
            columns=replace(view.columns, added=tuple(n for n in view.columns.added if n != sql)),
            order=None if view.order and view.order.column == sql else view.order,
            caption=None if view.caption == sql else view.caption,
        )

    def choose(self, choices: dict[str, bool]) -> None:
        layout = self._session.view.columns
        wishes = self._wishes() | choices
        shown = tuple(name for name, wish in wishes.items() if wish)
        hidden = tuple(name for name, wish in wishes.items() if not wish)
        self._session.change(columns=replace(layout, shown=shown, hidden=hidden))

    def reorder(self, names: list[str]) -> None:
        self._session.change(columns=replace(self._session.view.columns, order=tuple(names)))

    def reset(self) -> None:
        self._session.change(columns=ColumnLayout(added=self._session.view.columns.added))

    def _wishes(self) -> dict[str, bool]:
        layout = self._session.view.columns
        return dict.fromkeys(layout.shown, True) | dict.fromkeys(layout.hidden, False)

    def _arrange(self) -> None:
        self.every = feature_order(self._session)
        self._pick()

    def _pick(self) -> None:
        schema, telling = self._session.schema, self._session.telling
        joined = list(self._session.joined)[:_JOINED_FIRST]
        leading: dict[str | None, float] = dict.fromkeys(joined, 1.5)
        leading |= {schema.caption(telling): 1, telling: 0}
        scope, shards = self._session.scope, self._session.dataset.shards
        if scope and (listed := shards[scope[0]].table.listed) and listed.key:
            leading[listed.key] = -1  # a tensor is known by its name
        inner = self._session.fields.features
        stored = [name for name in self.every if name not in inner]
        if len(stored) > _FEW_FEATURES:  # data fills little of a large protobuf schema
            stored = [name for name in stored if schema.features[name].max_count]
        usual = _commonest(schema, stored) | (leading.keys() - inner.keys())
        wishes = self._wishes()
        shown = [name for name in self.every if wishes.get(name, name in usual)]
        most = max((kind.records for kind in schema.features.values()), default=0)
        rare = {name for name in shown if 3 * schema.features[name].records < most}
        names = sorted(shown, key=lambda name: leading.get(name, 2 + (name in rare)))
        added = self._session.view.columns.added
        computed = [name for name in added if name not in schema.features]
        # Beside the picture and its label, where they are in sight.
        after = sum(name in leading for name in names)
        names[after:after] = computed
        dragged = {name: place for place, name in enumerate(self._session.view.columns.order)}
        names.sort(key=lambda name: dragged.get(name, len(dragged)))
        if (names, computed) != (self.names, self.computed):
            self.names, self.computed = names, computed
            self.changed.emit()
