"""The features, nested at `/`. A tick makes one a column of the table."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QLineEdit, QTreeWidgetItem, QVBoxLayout, QWidget

from viewer.content.fields.selection import holders_of
from viewer.core.formatting import printable
from viewer.core.limits import MAX_NESTING
from viewer.ui.session.columns import Columns
from viewer.ui.session.session import Session
from viewer.ui.sidebar.feature_rows import NAME, FeatureRows
from viewer.ui.widgets.labels import SideTree, tooltip

_SEARCHED_FROM = 12  # features
_EXPANDED_UP_TO = 200
_TICKS = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class _Tree(SideTree):
    painted = Signal()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.emit()


class FeatureTree(QWidget):
    menu_requested = Signal(QPoint, str)

    def __init__(self) -> None:
        super().__init__()
        self._session: Session | None = None
        self._columns: Columns | None = None
        self.items: dict[str, QTreeWidgetItem] = {}
        self._ticked: dict[str, bool] = {}
        self._following = False
        self.search = QLineEdit(placeholderText="Find a feature", clearButtonEnabled=True)
        self.tree = _Tree("Features")
        self.rows = FeatureRows(self.tree)
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.setItemDelegate(self.rows)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.search)
        layout.addWidget(self.tree)
        # Ticking a group changes each of its features; the table hears of them together.
        self._tick_timer = QTimer(self, singleShot=True)
        self._tick_timer.timeout.connect(self._apply_ticks)
        self.search.textChanged.connect(self._filter)
        self.tree.painted.connect(self.rows.fetch)
        self.tree.itemChanged.connect(self._note_tick)
        self.tree.currentItemChanged.connect(self._choose)
        self.tree.itemClicked.connect(self._choose)
        self.tree.customContextMenuRequested.connect(self._ask_for_menu)

    def attach(self, session: Session) -> None:
        columns = session.columns
        self._session, self._columns = session, columns
        self._build([])
        self.rows.attach(session)
        self.search.clear()
        session.schema_changed.connect(self._fill)
        session.focus_changed.connect(self._follow)
        session.profiled.connect(self.set_distributions)
        columns.changed.connect(self._show_ticks)
        self._fill()

    def set_distributions(self, distributions: Mapping[str, Sequence[float]]) -> None:
        self.rows.distributions = distributions
        self.tree.viewport().update()

    def show_sql_names(self) -> None:
        """Features that SQL knows by another name are shown with it."""
        if self._session:
            self._session.finder.vocabulary.changed.connect(self._take_sql_names)
            self._take_sql_names()
        QTimer.singleShot(0, self.tree, lambda: self.tree.scrollTo(self.tree.currentIndex()))

    def _take_sql_names(self) -> None:
        columns = self._session.finder.vocabulary.columns if self._session else {}
        self.rows.sql_names = {feature: column.name for feature, column in columns.items()}
        self.tree.viewport().update()

    def _fill(self) -> None:
        names = self._columns.every if self._columns else []
        if names != list(self.items):
            self._build(names)
        self.search.setVisible(len(names) >= _SEARCHED_FROM)
        self._show_ticks()
        self._follow()

    def _build(self, names: list[str]) -> None:
        self.tree.blockSignals(True)
        self.tree.clear()
        self.items = {}
        root, line = QTreeWidgetItem(), self.fontMetrics().height()
        groups: dict[tuple[str, ...], QTreeWidgetItem] = {(): root}
        inner = self._session.fields.features if self._session else {}
        holders = {holder for name in inner for holder in holders_of(name)} - inner.keys()
        for name in names:
            parts = tuple(name.split("/", MAX_NESTING)) if all(name.split("/")) else (name,)
            for depth in range(1, len(parts)):
                if parts[:depth] not in groups:
                    group = QTreeWidgetItem(
                        groups[parts[: depth - 1]], [printable(parts[depth - 1])]
                    )
                    group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
                    group.setCheckState(0, _TICKS[False])
                    group.setSizeHint(0, QSize(0, line + 6))
                    groups[parts[:depth]] = group
            item = QTreeWidgetItem(groups[parts[:-1]], [printable(parts[-1]) or "(no name)"])
            item.setData(0, NAME, len(self.items))
            item.setSizeHint(0, QSize(0, 2 * line + 6))
            item.setToolTip(0, tooltip(f"{printable(name)}\nTick it to show it in the table."))
            item.setCheckState(0, _TICKS[False])
            self.items[name] = item
            if name in holders:
                groups[parts] = item
        self.rows.names = names
        self.tree.addTopLevelItems(root.takeChildren())
        self.tree.setRootIsDecorated(len(groups) > 1)
        if len(names) <= _EXPANDED_UP_TO:
            self.tree.expandAll()
        self.tree.blockSignals(False)
        self._filter(self.search.text())

    def _name_of(self, item: QTreeWidgetItem | None) -> str | None:
        place = item.data(0, NAME) if item else None
        return None if place is None else self.rows.names[place]

    def _show_ticks(self) -> None:
        shown = set(self._columns.names) if self._columns else set()
        self.tree.blockSignals(True)
        for name, item in self.items.items():
            item.setCheckState(0, _TICKS[name in shown])
        self.tree.blockSignals(False)

    def _note_tick(self, item: QTreeWidgetItem) -> None:
        if (name := self._name_of(item)) is not None:
            self._ticked[name] = item.checkState(0) == _TICKS[True]
            self._tick_timer.start()

    def _apply_ticks(self) -> None:
        ticked, self._ticked = self._ticked, {}
        if self._columns:
            self._columns.choose(ticked)
        if self._session and list(ticked.values()) == [True]:
            self._session.choose_feature(next(iter(ticked)))  # which scrolls to the new column

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        name = self._name_of(item)
        if self._session and name is not None and not self._following and not self._ticked:
            self._session.choose_feature(name, whole=True)

    def _follow(self) -> None:
        feature = self._session.feature if self._session else None
        item = None if feature is None else self.items.get(feature)
        if item and item is not self.tree.currentItem():
            self._following = True
            self.tree.setCurrentItem(item)
            self._following = False
        self.rows.follow()

    def _filter(self, text: str) -> None:
        def sift(item: QTreeWidgetItem) -> bool:
            name = self._name_of(item)
            below = [sift(one) for one in map(item.child, range(item.childCount())) if one]
            kept = any(below) or (name is not None and text.casefold() in name.casefold())
            if item.isHidden() == kept:
                item.setHidden(not kept)
            return kept

        sift(self.tree.invisibleRootItem())
        if text:
            self.tree.expandAll()

    def _ask_for_menu(self, point: QPoint) -> None:
        if (name := self._name_of(self.tree.itemAt(point))) is not None:
            self.menu_requested.emit(self.tree.viewport().mapToGlobal(point), name)
