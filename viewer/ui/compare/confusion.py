"""Two columns of classes against each other. A cell filters to its records."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from viewer.content.annotations.labels import Labels
from viewer.core.formatting import counted, printable
from viewer.dataset.discovery.file_names import natural_key
from viewer.dataset.roles import Role, role_of
from viewer.table.sql_columns import TEXT, SqlColumn, is_numeric
from viewer.tasks.compare.columns import MOST_CLASSES, confusion_counts
from viewer.tasks.query.conditions import literal
from viewer.ui.compare.side_panel import ChartPanel, fill
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tooltip

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_NONE = (2, "(none)")
_STRETCHED = 12  # classes that share the panel; more scroll


def _class_of(value: Any, ids: dict[str, int]) -> tuple[int, Any]:
    """The same for a class's number and its name. It sorts numbers first."""
    if value is None or value != value:
        return _NONE
    if isinstance(value, str):
        number = ids.get(value, int(value) if value.isdecimal() and len(value) < 19 else None)
        return (1, value) if number is None else (0, number)
    return 0, int(value) if float(value).is_integer() else value


class ConfusionModel(QAbstractTableModel):
    """Rows are the true classes. Both ways have the same order, so agreement is the diagonal."""

    def __init__(
        self, pairs: list[tuple[Any, Any, int]], sql: tuple[str, str], labels: Labels | None
    ) -> None:
        super().__init__()
        ids = {name: number for number, name in labels.names.items()} if labels else {}
        self._sql, self.counts, self._totals = sql, Counter[Any](), Counter[Any]()
        self._values: tuple[dict[Any, set[Any]], ...] = (defaultdict(set), defaultdict(set))
        for truth, guess, count in pairs:
            cell = _class_of(truth, ids), _class_of(guess, ids)
            self.counts[cell] += count
            self._totals[cell[0]] += count
            for held, kind, value in zip(self._values, cell, (truth, guess), strict=True):
                held[kind].add(value)
        known = (self._values[0].keys() | self._values[1].keys()) - {_NONE}
        self.shared = bool(self._values[0].keys() & self._values[1].keys() - {_NONE})
        order = sorted(known, key=lambda one: (one[0], natural_key(one[1]) if one[0] else one[1]))
        self.classes = [
            [one for one in [*order, _NONE] if one in held or (self.shared and one != _NONE)]
            for held in self._values
        ]
        self._names = labels.names if labels else {}

    @property
    def summary(self) -> str:
        both = {cell: count for cell, count in self.counts.items() if _NONE not in cell}
        total, same = sum(both.values()), sum(n for (a, b), n in both.items() if a == b)
        if not self.shared:
            return "These columns have no class in common."
        share = same / max(total, 1)
        return f"They agree in {same:,} of the {counted(total, 'record')} with both ({share:.1%})."

    def _title(self, kind: tuple[int, Any]) -> str:
        return printable(str(self._names.get(kind[1], kind[1]))[:60])

    def cell(self, index: Index) -> tuple[Any, Any]:
        return self.classes[0][index.row()], self.classes[1][index.column()]

    def condition(self, index: Index) -> str:
        def test(sql: str, values: set[Any]) -> str:
            tests = sorted(
                f"{sql} IS NULL" if v is None else f"{sql} = {literal(v)}" for v in values
            )
            return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

        sides = zip(self._sql, self._values, self.cell(index), strict=True)
        return " AND ".join(test(sql, held[kind]) for sql, held, kind in sides)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.classes[0])

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.classes[1])

    def headerData(self, section: int, way: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        title = self._title(self.classes[way == Qt.Orientation.Horizontal][section])
        return title if role == _Role.DisplayRole else tooltip(title)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        truth, guess = cell = self.cell(index)
        if not (count := self.counts[cell]):
            return None
        share = count / self._totals[truth]
        if role == _Role.DisplayRole:
            return f"{count:,}"
        if role == _Role.BackgroundRole:
            neutral = _NONE in cell or not self.shared
            shade = QColor(
                theme.colour("muted" if neutral else "good" if truth == guess else "error")
            )
            shade.setAlphaF(0.1 + 0.5 * share**0.5)
            return shade
        if role == _Role.ToolTipRole:
            pair = f"{self._title(truth)} taken for {self._title(guess)}"
            return tooltip(f"{pair}: {counted(count, 'record')}, {share:.1%} of the row")
        return Qt.AlignmentFlag.AlignCenter if role == _Role.TextAlignmentRole else None


def _choice_of(column: SqlColumn, most: int) -> tuple[str, str] | None:
    """A list of scores stands for the place of its highest."""
    if column.mixed or column.inner or not (is_numeric(column.types[0]) or TEXT in column.types):
        return None
    if not column.listed:
        return column.name, column.sql
    if column.types[0].startswith("float") and most <= MOST_CLASSES:
        return (
            f"highest of {column.name}",
            f"list_position({column.sql}, list_max({column.sql})) - 1",
        )
    return None


class Confusion(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.table, self.model = QTableView(), ConfusionModel([], ("", ""), None)
        self.table.setAccessibleName("Confusion matrix")
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.setCornerButtonEnabled(False)
        self.table.verticalHeader().setMaximumWidth(160)
        self.table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.table.clicked.connect(self._filter)
        self.table.activated.connect(lambda index: self._filter(index, again=False))
        self.panel = ChartPanel(session, shell, self.table)
        self.truth = self.panel.add_choice("Rows: true", self._choose)
        self.guess = self.panel.add_choice("Columns: predicted", self._choose)
        session.scope_changed.connect(self._count)

    def show(self) -> None:
        session, columns = self.session, self.session.finder.vocabulary.columns
        kinds = session.schema.features
        found = {name: _choice_of(one, kinds[name].max_count) for name, one in columns.items()}
        choices = {name: one for name, one in found.items() if one}

        def rank(name: str, joined: bool) -> tuple[bool, ...]:
            labelled = role_of(name) & (Role.LABEL | Role.CLASS_NAME) or "pred" in name.lower()
            measured = kinds[name].label.startswith("float")
            return (name in session.joined) != joined, measured, not labelled, columns[name].listed

        for box, joined in ((self.truth, False), (self.guess, True)):
            wishes = [
                choices[name][1] for name in sorted(choices, key=partial(rank, joined=joined))
            ]
            others = [one for one in wishes if not joined or one != self.truth.currentData()]
            fill(box, choices.values(), [*session.view.confused[joined : joined + 1], *others])
        self.panel.show()
        self._count()

    def _choose(self) -> None:
        self.session.change(confused=(self.truth.currentData(), self.guess.currentData()))
        self._count()

    def _count(self) -> None:
        if self.panel.isHidden():
            return
        self.table.setModel(None)
        if self.truth.count() < 2:
            self.panel.note.setText(
                "This needs two columns of classes. Join a table of predictions."
            )
            return
        sql = self.truth.currentData(), self.guess.currentData()
        self.panel.note.setText("Counting…")
        task = partial(confusion_counts, truth=sql[0], guess=sql[1])
        self.panel.start(self.runner, "Counting classes", task, partial(self._take, sql))

    def _take(self, sql: tuple[str, str], pairs: list[tuple[Any, Any, int]]) -> None:
        known = self.session.finder.vocabulary
        named = (
            known.classes[n]
            for n in known.classes
            if n in known.columns and known.columns[n].sql in sql
        )
        self.model = ConfusionModel(pairs, sql, next(named, None))
        self.table.setModel(self.model)
        modes = QHeaderView.ResizeMode
        headers = self.table.verticalHeader(), self.table.horizontalHeader()
        for header, classes, size in zip(headers, self.model.classes, (26, 56), strict=True):
            header.setDefaultSectionSize(size)
            header.setSectionResizeMode(
                modes.Stretch if len(classes) <= _STRETCHED else modes.Fixed
            )
        self.panel.note.setText(f"{self.model.summary} Click a cell to see its records.")

    def _filter(self, index: QModelIndex, again: bool = True) -> None:
        if self.model.counts[self.model.cell(index)]:
            condition = self.model.condition(index)
            adding = Qt.KeyboardModifier.ShiftModifier in QApplication.keyboardModifiers()
            if again or condition != self.session.view.condition:
                self.panel.filter_to(condition, adding)
