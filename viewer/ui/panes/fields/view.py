"""The tree, and below it the list of objects that the chosen field is or lies in."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QFrame, QSplitter, QTableView, QVBoxLayout, QWidget

from viewer.content.fields.outline import (
    ObjectTable,
    Place,
    document_of,
    is_table,
    node_at,
    outlined_feature,
    place_of,
    place_text,
)
from viewer.content.record_content import Reading
from viewer.core.errors import DecodeError
from viewer.core.formatting import counted, printable
from viewer.ui.panes.base import BuiltInView, Picker, Readout, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.fields.tree import DocumentTree
from viewer.ui.widgets.labels import plain_label

if TYPE_CHECKING:
    from viewer.ui.panes.fields.plot import PairChart

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_POSITION = "position"


class _ObjectRows(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.table, self.names = ObjectTable(0, {}), list[str]()

    def show_table(self, table: ObjectTable) -> None:
        self.beginResetModel()
        self.table, self.names = table, list(table.columns)
        self.endResetModel()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return self.table.rows

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self.names)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole
        return self.table.text(index.row(), self.names[index.column()]) if shown else None

    def headerData(self, at: int, side: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return printable(self.names[at]) if side == Qt.Orientation.Horizontal else str(at)


@dataclass(slots=True)
class _Shown:
    feature: str | None
    document: Any
    place: Place
    title: str = ""
    table: ObjectTable | None = None
    x: str | None = None
    y: str | None = None
    points: Any = None


class FieldsView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self.shown = _Shown(None, None, ())
        self._picked: tuple[str | None, Place] | None = None  # while this feature is in view
        self._x: str | None = None
        self._y: str | None = None
        self._plotting = False
        self._document: tuple[Reading, str, Any] | None = None
        self._table: tuple[Any, ObjectTable] | None = None
        self.tree, self.grid, self.rows = DocumentTree(), QTableView(), _ObjectRows(self)
        self.chart: PairChart | None = None
        self.grid.setModel(self.rows)
        self.grid.setFrameShape(QFrame.Shape.NoFrame)
        self.grid.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.grid.setWordWrap(False)
        self.grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.title = Readout("")
        self.plot = tool("Plot", "Plot one column against another", self._toggle_plot, True)
        self.plot.setAutoRaise(False)
        self.ys = Picker("The column to plot", self._pick_y, 14)
        self.xs = Picker("The column to plot it against", self._pick_x, 14)
        self._axes = strip(self.ys, plain_label("against"), self.xs, None, top=0)
        self.below = QWidget()
        self._lower = QVBoxLayout(self.below)
        self._lower.setContentsMargins(0, 0, 0, 0)
        self._lower.setSpacing(0)
        self._lower.addWidget(strip(self.title, self.plot))
        self._lower.addWidget(self._axes)
        self._lower.addWidget(self.grid, 1)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.tree)
        splitter.addWidget(self.below)
        splitter.setSizes([400, 600])
        self.column.addWidget(splitter, 1)
        self.tree.picked.connect(self._pick_place)

    def prepare(self, subject: Subject) -> _Shown:
        reading, feature, picked = subject.focus.outer, subject.feature or "", self._picked
        subject.focus.steps = 0  # it shows them all
        holder = outlined_feature(reading, feature) or ""
        kept = self._document
        if kept is None or kept[0] is not reading or kept[1] != holder:
            kept = self._document = reading, holder, document_of(reading, holder)
        if (document := kept[2]) is None:
            raise DecodeError("This value does not parse. The Text pane shows it as it is.")
        if picked and picked[0] == subject.feature:
            place = node_at(document, picked[1])[1]
        else:
            place = place_of(document, feature.removeprefix(holder).lstrip("/"))
        shown = _Shown(subject.feature, document, place)
        ways = (place[:depth] for depth in range(len(place), -1, -1))
        way = next((one for one in ways if is_table(node_at(document, one)[0])), None)
        if way is not None and not subject.focus.compact:
            self._add_table(shown, way, holder)
        return shown

    def _add_table(self, shown: _Shown, way: Place, holder: str) -> None:
        objects, kept = node_at(shown.document, way)[0], self._table
        if kept is None or kept[0] is not objects:
            kept = self._table = objects, ObjectTable.of(objects)
        shown.table, numeric = kept[1], kept[1].numeric
        shown.title = f"{place_text(way) or printable(holder)}: {counted(len(objects), 'row')}"
        within = "/".join(one for one in shown.place[len(way) :] if isinstance(one, str))
        named = (one for one in numeric if f"/{shown.feature}".endswith(f"/{one}"))
        likely = (self._y, within, *named, *numeric)
        shown.y = next((one for one in likely if one in numeric), None)
        shown.x = self._x if self._x in numeric else None
        if self._plotting and shown.y is not None:
            import_module("viewer.ui.panes.fields.plot")  # here, so that the window does not pause
            shown.points = shown.table.points(shown.x, shown.y)

    def display(self, shown: _Shown) -> None:
        self.shown, table = shown, shown.table
        self.tree.show_document(shown.document, shown.place)
        self.below.setVisible(table is not None)
        if table is None:
            return
        self.title.say(shown.title)
        if table is not self.rows.table:
            self.rows.show_table(table)
            self._fit_columns(table)
        plotted, numeric = self._plotting and shown.y is not None, table.numeric
        self.plot.setEnabled(bool(numeric))
        self._axes.setVisible(plotted)
        self.grid.setVisible(not plotted)
        if plotted and shown.y is not None:
            names = list(map(printable, numeric))
            self.ys.offer(names, numeric.index(shown.y))
            self.xs.offer([_POSITION, *names], 0 if shown.x is None else numeric.index(shown.x) + 1)
            titles = printable(shown.x or _POSITION), printable(shown.y)
            self._built_chart().show_points(*titles, shown.points)
        if self.chart:
            self.chart.setVisible(plotted)

    def _fit_columns(self, table: ObjectTable) -> None:
        """By a few rows: Qt's own fitting asks Python for every cell in sight, several times."""
        metrics = self.fontMetrics()
        for at, name in enumerate(table.columns):
            texts = [name, *(table.text(row, name) for row in {0, table.rows // 2, table.rows - 1})]
            self.grid.setColumnWidth(at, min(max(map(metrics.horizontalAdvance, texts)) + 24, 240))

    def _built_chart(self) -> "PairChart":
        if self.chart is None:
            from viewer.ui.panes.fields.plot import PairChart

            self.chart = PairChart()
            self._lower.addWidget(self.chart, 1)
            self.commands |= self.chart.zoom_commands()
        return self.chart

    def _pick_place(self, place: Place) -> None:
        self._picked = self.shown.feature, place
        self.outdated.emit()

    def _toggle_plot(self) -> None:
        self._plotting = self.plot.isChecked()
        self.outdated.emit()

    def _pick_y(self, at: int) -> None:
        self._y = self.rows.table.numeric[at]
        self.outdated.emit()

    def _pick_x(self, at: int) -> None:
        self._x = self.rows.table.numeric[at - 1] if at else None
        self.outdated.emit()
