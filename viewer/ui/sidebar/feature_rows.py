"""Paints a feature in two lines: name and type, then the current value and its distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPalette
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget

from viewer.core.formatting import printable
from viewer.ui.browser.cells import Cell, Cells, cell_loader
from viewer.ui.jobs.loader import Failure
from viewer.ui.jobs.pending import Delay
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme

NAME = Qt.ItemDataRole.UserRole  # a place in `names`: Qt's strings cannot hold every Python one
_BARS_WIDTH = 54
_FOLLOW_MS = 40
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class FeatureRows(QStyledItemDelegate):
    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree
        self._session: Session | None = None
        self._cells: Cells | None = None
        self._soon = Delay(self, tree.viewport().update, _FOLLOW_MS)
        self._last: dict[str, Cell] = {}
        self.names: list[str] = []
        self.distributions: Mapping[str, Sequence[float]] = {}
        self.sql_names: Mapping[str, str] = {}

    def attach(self, session: Session) -> None:
        self._session, self._cells = session, cell_loader(session, session)
        self._cells.arrived.connect(lambda _: self._tree.viewport().update())
        self._last, self.distributions, self.sql_names = {}, {}, {}

    def follow(self) -> None:
        """Show the current record's values, but let its picture be drawn first."""
        self._soon.start()

    def fetch(self) -> None:
        if self._cells:
            self._cells.fetch()

    def describe(self, name: str) -> tuple[str, str]:
        """The type with its length, and the value in the current record."""
        session, cell = self._session, self._cell(name)
        if session is None or name not in session.schema.features:
            return "", ""
        shard, shape = session.shard, cell.shape
        if shard and name in shard.table.arrays:
            shape = shard.table.arrays[name].shape
        kind = session.schema.features[name].label or "empty"
        if shape and shape != (1,):
            kind += f"[{'×'.join(map(str, shape))}]"
        absent = "not in this record" if session.record and name in self._last else ""
        return kind, absent if cell.shape is None and not cell.text else cell.text

    def _cell(self, name: str) -> Cell:
        """The last record's value stands until the new one is there, so that nothing flickers."""
        record = self._session.record if self._session else None
        if record is None or self._cells is None:
            return Cell()
        if cell := self._cells.get(record.key, name):
            self._last[name] = Cell(cell.reason) if isinstance(cell, Failure) else cell
        return self._last.get(name, Cell())

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        place = index.data(NAME)
        style, parts = self._tree.style(), QStyle.SubElement
        blank: Any = QStyleOptionViewItem(option)
        self.initStyleOption(blank, index)
        title = blank.text
        area = style.subElementRect(parts.SE_ItemViewItemText, blank, self._tree)
        if place is not None:
            blank.text = ""
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, blank, painter, self._tree)
        if theme.is_dark():  # Qt outlines a tick box in a shade that is lost on a dark ground
            box = style.subElementRect(parts.SE_ItemViewItemCheckIndicator, blank, self._tree)
            painter.setPen(theme.colour("disabled"))
            painter.drawRect(box.adjusted(0, 0, -1, -1))
        if place is None:
            return
        name = self.names[place]
        strong, faint, bars = map(theme.colour, ("text", "muted", "accent"))
        if blank.state & QStyle.StateFlag.State_Selected:
            strong = faint = bars = blank.palette.color(QPalette.ColorRole.HighlightedText)
        if self.sql_names.get(name, name) != name:
            title += f" (SQL: {printable(self.sql_names[name])})"
        kind, value = self.describe(name)
        metrics = painter.fontMetrics()
        upper = QRect(area.left() + 3, area.top() + 3, area.width() - 9, metrics.height())
        lower = upper.translated(0, metrics.height())
        spare = upper.width() - metrics.horizontalAdvance(title) - 10
        kind_width = min(metrics.horizontalAdvance(kind) + 1, max(spare, upper.width() // 3))
        self._write(painter, upper.adjusted(0, 0, -kind_width - 8, 0), _LEFT, title, strong, True)
        self._write(
            painter, upper.adjusted(upper.width() - kind_width, 0, 0, 0), _RIGHT, kind, faint
        )
        counts = self.distributions.get(name)
        if counts is not None and len(counts):
            _paint_bars(
                painter, lower.adjusted(lower.width() - _BARS_WIDTH, 2, 0, -1), counts, bars
            )
            lower.adjust(0, 0, -_BARS_WIDTH - 6, 0)
        self._write(painter, lower, _LEFT, value, faint)

    def _write(
        self,
        painter: QPainter,
        area: QRect,
        side: Qt.AlignmentFlag,
        text: str,
        colour: QColor,
        is_name: bool = False,
    ) -> None:
        painter.setPen(colour)
        cut = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
        shown = painter.fontMetrics().elidedText(text, cut, area.width())
        painter.drawText(area, side, shown)


def _paint_bars(painter: QPainter, area: QRect, counts: Sequence[float], colour: QColor) -> None:
    highest, pitch = max(counts), min(area.width() / len(counts), 7)
    start = area.right() + 1 - pitch * len(counts)
    for place, count in enumerate(counts):
        if count > 0:
            height = max(round(count / highest * area.height()), 1)
            left, right = round(start + place * pitch), round(start + (place + 1) * pitch)
            width = max(right - left - (pitch >= 3), 1)
            painter.fillRect(left, area.bottom() + 1 - height, width, height, colour)
