"""Groups of duplicates, one a row, with their records side by side."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QMenu

from viewer.core.formatting import counted, printable
from viewer.core.limits import MIB
from viewer.tasks.audit.duplicates import Duplicates
from viewer.ui.browser.cells import Cell, Wanted, cell_loader, thumbnail_loader
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme

_TILE, _PITCH, _GAP, _HEADING, _ICON, _STEPS = 88, 106, 6, 104, 16, 4
_WRAPPED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap


class GroupList(QAbstractScrollArea):
    """Those across splits come first. A `place` is an index into the groups' keys."""

    group_chosen = Signal(int)
    keep_asked = Signal(int, object)  # a group, and the key of the one to keep

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("Groups of duplicates")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._session = session
        self.found: Duplicates | None = None
        self.order: list[int] = []
        self._shown: str | None = None
        self._thumbnails = thumbnail_loader(self, session, 32 * MIB)
        self._cells = cell_loader(self, session)
        loaded = self._thumbnails.arrived, self._cells.arrived
        for signal in (*loaded, session.badges.changed, session.selection_changed):
            signal.connect(self._repaint)

    def _repaint(self, *_: object) -> None:
        self.viewport().update()

    def show_groups(self, found: Duplicates | None) -> None:
        self.found, self.order = found, found.worst_first().tolist() if found else []
        named = (found.subject.picture, *found.subject.features) if found else ()
        self._shown = next(filter(None, named), self._session.telling)
        self._fit_scrolling()
        self._repaint()

    def scroll_past(self, groups: int) -> None:
        self.verticalScrollBar().setValue(_STEPS * groups)

    @property
    def _row_height(self) -> int:
        return _TILE + self.fontMetrics().height() + 2 * _GAP

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scrolling()

    def _fit_scrolling(self) -> None:
        """In parts of a row, since a million rows have more pixels than Qt counts."""
        page = _STEPS * self.viewport().height() // self._row_height
        self.verticalScrollBar().setRange(0, max(_STEPS * len(self.order) - page, 0))
        self.verticalScrollBar().setPageStep(max(page, 1))

    def _rows(self) -> Iterator[tuple[int, QRect]]:
        first, part = divmod(self.verticalScrollBar().value(), _STEPS)
        height, view = self._row_height, self.viewport()
        tops = range(-part * height // _STEPS, view.height(), height)
        for group, top in zip(self.order[first : first + len(tops)], tops, strict=False):
            yield group, QRect(0, top, view.width(), height)

    def _places(self, group: int) -> list[int]:
        """As many as fit, with one of each split ahead of the rest, so that a leak is seen."""
        assert self.found
        start, stop = self.found.groups.bounds[group : group + 2].tolist()
        splits, room = self.found.splits[start:stop], self.viewport().width() - _HEADING
        firsts = (start + np.unique(splits, return_index=True)[1]).tolist()
        most = max(room // _PITCH, 1)
        return sorted(list(dict.fromkeys([*firsts, *range(start, stop)[:most]]))[:most])

    def tiles(self) -> Iterator[tuple[int, int, QRect]]:
        """The group, place and square of each that is in sight."""
        for group, row in self._rows():
            for column, place in enumerate(self._places(group)):
                left = _HEADING + column * _PITCH
                yield group, place, QRect(left, row.top() + _GAP, _TILE, _TILE)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme.colour("base"))
            if found := self.found:
                for group, row in self._rows():
                    self._paint_heading(painter, found, group, row)
                for _, place, box in self.tiles():
                    self._paint_tile(painter, found, place, box)
        self._thumbnails.fetch()
        self._cells.fetch()

    def _paint_heading(self, painter: QPainter, found: Duplicates, group: int, row: QRect) -> None:
        painter.setPen(theme.colour("line"))
        painter.drawLine(row.bottomLeft(), row.bottomRight())
        count, leak = len(found.groups.of(group)), len(found.splits_of(group)) > 1
        hidden = count - len(self._places(group))
        lines = [("Across splits", "error")] * leak
        lines += [("Exact" if found.groups.exact[group] else "Near", "text")]
        lines += [(counted(count, "record"), "accent")]
        lines += [(f"{hidden:,} not shown", "muted")] * bool(hidden)
        for number, (text, colour) in enumerate(lines, 1):
            painter.setPen(theme.colour(colour))
            painter.drawText(8, row.top() + _GAP + number * self.fontMetrics().height(), text)

    def _paint_tile(self, painter: QPainter, found: Duplicates, place: int, box: QRect) -> None:
        key, ratio = int(found.groups.keys[place]), self.devicePixelRatioF()
        shown = self._feature_at(place) or ""
        image = self._thumbnails.get(key, Wanted(shown, round(_TILE * ratio)))
        painter.fillRect(box, theme.colour("window"))
        if isinstance(image, QImage) and not image.isNull():
            area = QRect(QPoint(), image.size() / ratio)
            area.moveCenter(box.center())
            painter.drawImage(area, image)
        elif image is not None and isinstance(cell := self._cells.get(key, shown), Cell):
            painter.setPen(theme.colour("text"))
            painter.drawText(
                box.adjusted(3, 3, -3, -3), _WRAPPED, self._elided(cell.text, 3 * _TILE)
            )
        (badges,) = self._session.badges.on(found.groups.keys[place : place + 1])
        if any(badge.dims for badge in badges):
            veil = theme.colour("base")
            veil.setAlpha(150)
            painter.fillRect(box, veil)
        for number, badge in enumerate(badges[:3], 1):
            left = box.right() - number * (_ICON + 2)
            theme.icon(badge.icon).paint(painter, left, box.top() + 3, _ICON, _ICON)
        if self._is_current(place):
            painter.setPen(QPen(theme.colour("accent"), 2))
            painter.drawRect(box.adjusted(-1, -1, 1, 1))
        caption = f"{found.numbers[place]:,} {printable(found.split_names[found.splits[place]])}"
        painter.setPen(theme.colour("muted"))
        baseline = box.bottom() + 3 + self.fontMetrics().ascent()
        painter.drawText(box.left(), baseline, self._elided(f"#{caption}", _PITCH - 4))

    def _feature_at(self, place: int) -> str | None:
        return (self.found and self.found.feature_at(place)) or self._shown

    def _is_current(self, place: int) -> bool:
        found, session = self.found, self._session
        assert found
        same = found.groups.keys[place] == session.key
        return bool(same and found.feature_at(place) in (None, session.feature))

    def _go_to(self, place: int) -> None:
        assert self.found
        self._session.go_to(int(self.found.groups.keys[place]), self._feature_at(place))

    def _elided(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)

    def _hit(self, point: QPoint) -> tuple[int | None, int | None]:
        """The group and the place there."""
        for group, place, box in self.tiles():
            if box.contains(point):
                return group, place
        return next((group for group, row in self._rows() if row.contains(point)), None), None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        group, place = self._hit(event.position().toPoint())
        if place is not None:
            self._go_to(place)
        elif group is not None and event.button() == Qt.MouseButton.LeftButton:
            self.group_chosen.emit(group)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        group, place = self._hit(event.pos())
        if group is not None:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Show This Group", lambda: self.group_chosen.emit(group))
            if self.found and place is not None:
                key = int(self.found.groups.keys[place])
                menu.addAction("Keep Only This One", lambda: self.keep_asked.emit(group, key))
            menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Up and Down step through the groups, Left and Right within one, and Enter shows it."""
        keys, found = Qt.Key, self.found
        down = {keys.Key_Down: 1, keys.Key_Up: -1}.get(keys(event.key()), 0)
        right = {keys.Key_Right: 1, keys.Key_Left: -1}.get(keys(event.key()), 0)
        enter = event.key() in (keys.Key_Return, keys.Key_Enter)
        if not (found and self.order and (down or right or enter)):
            super().keyPressEvent(event)
            return
        row = column = 0
        own = (found.groups.keys == self._session.key).nonzero()[0].tolist()
        for place in filter(self._is_current, own):
            group = int(found.groups.bounds.searchsorted(place, "right")) - 1
            row = min(max(self.order.index(group) + down, 0), len(self.order) - 1)
            column = 0 if down else place - int(found.groups.bounds[group]) + right
        members, bar = found.groups.of(self.order[row]), self.verticalScrollBar()
        bar.setValue(min(max(bar.value(), _STEPS * (row + 1) - bar.pageStep()), _STEPS * row))
        if enter:
            self.group_chosen.emit(self.order[row])
        else:
            start = int(found.groups.bounds[self.order[row]])
            self._go_to(start + min(max(column, 0), len(members) - 1))
