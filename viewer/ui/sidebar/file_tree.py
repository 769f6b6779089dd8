"""The files by split, each with its count and its health. A click narrows the view."""

from itertools import islice
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QHelpEvent, QPainter, QPalette
from PySide6.QtWidgets import (
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QTreeWidgetItem,
)

from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import byte_size, counted, printable
from viewer.dataset.record import key_of
from viewer.dataset.rows import RunRows
from viewer.dataset.shard import Shard
from viewer.storage.paths import name_of
from viewer.ui.browser.health_strip import MARK_PIXELS, marked_bins
from viewer.ui.session.problem_map import ProblemMap
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import SideTree, tooltip

_GROUP = Qt.ItemDataRole.UserRole  # a place in `ShardTree.groups`
_EXPANDED_UP_TO = 40
_ICON = 14
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


def severity_of(shards: list[Shard]) -> str | None:
    logs = [log for shard in shards for log in shard.logs()]
    if any(shard.error for shard in shards) or any(log.errors for log in logs):
        return "error"
    return "warning" if any(map(len, logs)) else None


def _outline(session: Session) -> tuple[int, int]:
    return len(session.dataset.shards), len(session.dataset.set_findings)


class ShardTree(SideTree):
    """It paints straight from the shards, so progress needs only a repaint."""

    menu_requested = Signal(QPoint, object)  # with the shards

    def __init__(self) -> None:
        super().__init__("Files")
        self.setUniformRowHeights(True)
        self.setItemDelegate(_ShardRows(self))
        self.groups: list[list[Shard]] = []
        self.problems: ProblemMap | None = None
        self._session: Session | None = None
        self._listed = (0, 0)
        self._items: list[QTreeWidgetItem] = []
        self.currentItemChanged.connect(self._narrow)
        self.customContextMenuRequested.connect(self._ask_for_menu)

    def attach(self, session: Session) -> None:
        self.problems = session.problems
        for signal in (session.progressed, session.findings_changed, session.problems.changed):
            signal.connect(self.viewport().update)
        session.scope_changed.connect(self._follow)
        session.grown.connect(self._take_growth)
        self._fill(session)

    def _take_growth(self) -> None:
        if self._session and self._listed != _outline(self._session):
            self._fill(self._session)

    def _fill(self, session: Session) -> None:
        self._session, self._listed = None, _outline(session)
        self.clear()
        self.groups, self._items = [], []
        shards = session.dataset.shards
        splits: dict[str, list[Shard]] = {}
        for shard in shards:
            splits.setdefault(shard.spec.split, []).append(shard)
        if len(shards) > 1:
            self._add(self, f"All {counted(sum(one.file_count for one in shards), 'file')}", shards)
        many = len(shards) > _EXPANDED_UP_TO  # then the end of the list is out of sight
        unread = self._add_skipped(session.dataset.skipped) if many else None
        for split, members in splits.items():
            lone = len(members) == 1 and members[0].name.startswith(split)
            parent = self if lone else self._add(self, split, members)
            for shard in members:
                self._add(parent, shard.name, [shard])
        self._add_absences(session.dataset.set_findings)
        if not many:
            self._add_skipped(session.dataset.skipped)
        self.setRootIsDecorated(len(self._items) > self.topLevelItemCount())
        if len(shards) <= _EXPANDED_UP_TO or len(splits) == 1:
            self.expandAll()
        if unread:
            unread.setExpanded(False)
        self._session = session
        self._follow()

    def _add(self, parent: Any, title: str, shards: list[Shard]) -> QTreeWidgetItem:
        item = QTreeWidgetItem(parent, [printable(title)])
        item.setData(0, _GROUP, len(self.groups))
        item.setSizeHint(0, QSize(0, self.fontMetrics().height() + 14))
        self.groups.append(shards)
        self._items.append(item)
        return item

    def _add_absences(self, findings: list[tuple[str, Finding]]) -> None:
        for path, finding in findings[:_EXPANDED_UP_TO]:
            title = f"{kind_title(finding.kind)}: {printable(name_of(path))}"
            item = self._add(self, title, [])
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setIcon(0, theme.icon(finding.severity))
            item.setToolTip(0, tooltip(printable(finding.message)))

    def _add_skipped(self, skipped: dict[str, str]) -> QTreeWidgetItem | None:
        if not skipped:
            return None
        parent = self._add(self, f"Not read: {len(skipped):,}", [])
        parent.setIcon(0, theme.icon("info"))
        hints = [(parent, "These may hold data, but are no part of what is shown and checked.")]
        for path, what in islice(skipped.items(), _EXPANDED_UP_TO):
            hints.append((self._add(parent, name_of(path), []), f"{path} is {what}."))
        if (more := len(skipped) - _EXPANDED_UP_TO) > 0:
            item = self._add(parent, f"and {more:,} more", [])
            hints.append((item, "A report saved as JSON names them all."))
        for item, hint in hints:
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setForeground(0, theme.colour("muted"))
            item.setToolTip(0, tooltip(printable(hint)))
        return parent

    def _numbers(self, item: QTreeWidgetItem | None) -> list[int]:
        return [shard.number for shard in self.groups[item.data(0, _GROUP)]] if item else []

    def _narrow(self, item: QTreeWidgetItem | None) -> None:
        numbers = self._numbers(item)
        if self._session and numbers and numbers != self._session.scope:
            self._session.narrow(numbers)

    def _follow(self) -> None:
        scope = self._session.scope if self._session else []
        if self._numbers(self.currentItem()) != scope:
            for item in self._items:
                if self._numbers(item) == scope:
                    self.setCurrentItem(item)
                    break

    def _ask_for_menu(self, point: QPoint) -> None:
        if (item := self.itemAt(point)) and self._numbers(item):
            shards = self.groups[item.data(0, _GROUP)]
            self.menu_requested.emit(self.viewport().mapToGlobal(point), shards)

    def viewportEvent(self, event: QEvent) -> bool:
        if (
            isinstance(event, QHelpEvent)
            and (item := self.itemAt(event.pos()))
            and self._numbers(item)
        ):
            QToolTip.showText(event.globalPos(), tooltip(_hint(self.groups[item.data(0, _GROUP)])))
            return True
        return super().viewportEvent(event)


def _hint(shards: list[Shard]) -> str:
    rows = sum(shard.rows for shard in shards)
    damaged = rows - sum(shard.table.intact for shard in shards)
    lines = [
        shards[0].path if len(shards) == 1 else counted(len(shards), "file"),
        f"{byte_size(sum(shard.size for shard in shards))}, {counted(rows, 'record')}"
        + (f", {damaged:,} damaged" if damaged else ""),
        *[shard.error for shard in shards if shard.error][:3],
    ]
    return "\n".join(map(printable, lines))


class _ShardRows(QStyledItemDelegate):
    def __init__(self, tree: ShardTree) -> None:
        super().__init__(tree)
        self._tree = tree

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        shards, metrics = self._tree.groups[index.data(_GROUP)], painter.fontMetrics()
        if not shards:
            super().paint(painter, option, index)
            return
        blank: Any = QStyleOptionViewItem(option)
        self._tree.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, blank, painter, self._tree
        )
        strong, faint = theme.colour("text"), theme.colour("muted")
        if blank.state & QStyle.StateFlag.State_Selected:
            strong = faint = blank.palette.color(QPalette.ColorRole.HighlightedText)
        area: QRect = blank.rect.adjusted(4, 2, -6, -8)
        self._paint_health(painter, QRect(area.left(), area.bottom() + 2, area.width(), 4), shards)
        rows = sum(shard.rows for shard in shards)
        count = f"{rows:,}" if all(shard.counted for shard in shards) else f"{rows:,}…"
        painter.setPen(faint)
        painter.drawText(area, _MIDDLE | Qt.AlignmentFlag.AlignRight, count)
        area.adjust(0, 0, -metrics.horizontalAdvance(count) - 8, 0)
        if severity := severity_of(shards):
            theme.icon(severity).paint(painter, area.left(), area.center().y() - 6, _ICON, _ICON)
            area.adjust(_ICON + 4, 0, 0, 0)
        painter.setPen(strong)
        title = metrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, area.width())
        painter.drawText(area, _MIDDLE, title)

    def _paint_health(self, painter: QPainter, area: QRect, shards: list[Shard]) -> None:
        """Green as far as verified, with a mark for each problem in that part."""
        painter.fillRect(area, theme.colour("line"))
        verified = sum(shard.table.progress for shard in shards) / len(shards)
        width = round(area.width() * verified)
        starts = [key_of(shard.number, 0) for shard in shards]
        rows = RunRows(starts, [key_of(shard.number, shard.rows) for shard in shards])
        if not len(rows) or not width or self._tree.problems is None:
            return
        healthy = theme.colour("good")
        healthy.setAlpha(130)
        painter.fillRect(area.left(), area.top(), width, area.height(), healthy)
        marks, bins = self._tree.problems.marks, max(width // MARK_PIXELS, 1)
        for kind, runs in (("warning", marks.warnings), ("error", marks.errors)):
            for place in marked_bins(runs, rows, bins):
                left, right = place * width // bins, (place + 1) * width // bins
                mark = QRect(area.left() + left, area.top(), right - left, area.height())
                painter.fillRect(mark, theme.colour(kind))
