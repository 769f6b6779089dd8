"""Which features are columns of the table, and in what order."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from viewer.dataset.discovery.file_names import natural_key
from viewer.dataset.schema import Schema
from viewer.ui.session.dataset_state import DatasetState
from viewer.ui.session.view_state import ColumnLayout

MAX_COLUMNS = 100
_FEW_FEATURES = 12


def feature_order(session: DatasetState) -> list[str]:
    """Arrays keep their stored order. That of an Example's keys is an accident, so they sort."""
    names = list(session.schema.features)
    shards = session.dataset.shards
    stored = session.scope and shards[session.scope[0]].table.arrays
    return names if stored else sorted(names, key=natural_key)


def _commonest(schema: Schema, names: list[str]) -> set[str]:
    return set(sorted(names, key=lambda name: -schema.features[name].records)[:MAX_COLUMNS])


class Columns(QObject):
    """The commonest features, up to a cap, unless the user has shown or hidden one.

    The most telling feature and the label come first and rare ones last: few are in sight.
    """

    changed = Signal()

    def __init__(self, session: DatasetState) -> None:
        super().__init__(session)
        self._session = session
        self.names: list[str] = []
        self.every: list[str] = []
        session.schema_changed.connect(self._arrange)
        session.watch(self._pick, "columns")
        self._arrange()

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
        leading = {schema.caption(telling): 1, telling: 0}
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
        dragged = {name: place for place, name in enumerate(self._session.view.columns.order)}
        names.sort(key=lambda name: dragged.get(name, len(dragged)))
        if names != self.names:
            self.names = names
            self.changed.emit()
