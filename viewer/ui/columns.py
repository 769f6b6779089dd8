"""Which features are columns of the table, and in what order."""

from PySide6.QtCore import QObject, Signal

from viewer.dataset.names import natural_key
from viewer.dataset.schema import Schema
from viewer.ui.session import Session

MAX_COLUMNS = 100


def feature_order(session: Session) -> list[str]:
    """Arrays keep their stored order. That of an Example's keys is an accident, so they sort."""
    names = list(session.schema.features)
    shards = session.dataset.shards
    stored = session.scope and shards[session.scope[0]].table.arrays
    return names if stored else sorted(names, key=natural_key)


def _commonest(schema: Schema, names: list[str]) -> set[str]:
    return set(sorted(names, key=lambda name: -schema.features[name].records)[:MAX_COLUMNS])


class Columns(QObject):
    """The commonest features, up to a cap, unless the user has shown or hidden one."""

    changed = Signal()

    def __init__(self, session: Session, choices: dict[str, bool]) -> None:
        super().__init__(session)
        self._session, self.choices = session, choices
        self.names: list[str] = []
        self.every: list[str] = []
        session.schema_changed.connect(self._arrange)
        self._arrange()

    def choose(self, choices: dict[str, bool]) -> None:
        self.choices |= choices
        self._pick()

    def reset(self) -> None:
        self.choices = {}
        self._pick()

    def _arrange(self) -> None:
        self.every = feature_order(self._session)
        self._pick()

    def _pick(self) -> None:
        schema, telling = self._session.schema, self._session.telling
        usual = _commonest(schema, self.every) | {telling}
        shown = [name for name in self.every if self.choices.get(name, name in usual)]
        names = sorted(shown, key=lambda name: name != telling)
        if names != self.names:
            self.names = names
            self.changed.emit()
