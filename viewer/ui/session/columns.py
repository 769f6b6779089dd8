"""Which features are columns of the table, and in what order."""

from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from viewer.dataset.discovery.file_names import natural_key
from viewer.dataset.schema import Schema
from viewer.ui.session.session import Session

MAX_COLUMNS = 100


def feature_order(session: Session) -> list[str]:
    """Arrays keep their stored order. That of an Example's keys is an accident, so they sort."""
    names = list(session.schema.features)
    shards = session.dataset.shards
    stored = session.scope and shards[session.scope[0]].table.arrays
    return names if stored else sorted(names, key=natural_key)


def _commonest(schema: Schema, names: list[str]) -> set[str]:
    return set(sorted(names, key=lambda name: -schema.features[name].records)[:MAX_COLUMNS])


@dataclass(slots=True)
class Arrangement:
    """What the user did to the columns: shown or hidden, and dragged into an order."""

    shown: dict[str, bool] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)


class Columns(QObject):
    """The commonest features, up to a cap, unless the user has shown or hidden one.

    The most telling feature and the label come first and rare ones last: few are in sight.
    """

    changed = Signal()

    def __init__(self, session: Session, arrangement: Arrangement) -> None:
        super().__init__(session)
        self._session, self.arrangement = session, arrangement
        self.names: list[str] = []
        self.every: list[str] = []
        session.schema_changed.connect(self._arrange)
        self._arrange()

    def choose(self, choices: dict[str, bool]) -> None:
        self.arrangement.shown |= choices
        self._pick()

    def reset(self) -> None:
        self.arrangement, self.names = Arrangement(), []
        self._pick()

    def _arrange(self) -> None:
        self.every = feature_order(self._session)
        self._pick()

    def _pick(self) -> None:
        schema, telling = self._session.schema, self._session.telling
        leading = {schema.caption(telling): 1, telling: 0}
        usual = _commonest(schema, self.every) | leading.keys()
        shown = [name for name in self.every if self.arrangement.shown.get(name, name in usual)]
        most = max((kind.records for kind in schema.features.values()), default=0)
        rare = {name for name in shown if 3 * schema.features[name].records < most}
        names = sorted(shown, key=lambda name: leading.get(name, 2 + (name in rare)))
        dragged = {name: place for place, name in enumerate(self.arrangement.order)}
        names.sort(key=lambda name: dragged.get(name, len(dragged)))
        if names != self.names:
            self.names = names
            self.changed.emit()
