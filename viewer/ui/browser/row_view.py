"""Scrolling and selecting, shared by the table and the gallery.

Qt's item views keep memory for each row and count pixels in 32 bits, so they hang long before
100M rows. This one holds a single Python integer for its place, and paints what is in sight.
"""

from typing import Any

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from viewer.core.findings import kind_title
from viewer.core.formatting import printable
from viewer.dataset.record import split_key
from viewer.ui.browser.cells import VERDICT, Cell, cell_loader
from viewer.ui.browser.computed import computed_loader
from viewer.ui.browser.empty_state import why_empty
from viewer.ui.jobs.loader import CachedParts, Failure
from viewer.ui.session.badges import Badge
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import give_viewport, tooltip

_BAR_STEPS = 1 << 30
_CENTRED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
PaintedRow = tuple[int, int, str | None, list[Badge]]


class RowView(QAbstractScrollArea):
    """Rows lie in lines of `per_line`, each `line_height` high. Subclasses paint them."""

    painted = Signal()
    menu_requested = Signal(QPoint, object, object)  # where, and the key and feature there

    def __init__(self, session: Session) -> None:
        super().__init__()
        give_viewport(self)
        self.session, self.problems = session, session.problems
        self.cells, self._computed = cell_loader(self, session), computed_loader(self, session)
        self.line_height, self.per_line = 24, 1
        self.scrolled = 0  # pixels above the viewport
        self._bar_scale, self._moving_bar = 1, False
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().valueChanged.connect(self._follow_bar)
        self._loaders: list[CachedParts[Any, Any]] = []
        self._highlighted: list[range] = []
        self.show_from(self.cells)
        self.show_from(self._computed)
        session.problems.changed.connect(self.repaint_soon)
        session.badges.changed.connect(self.repaint_soon)
        session.focus_changed.connect(self._repaint_selection)
        session.rows_changed.connect(self._restart)
        session.rows_grown.connect(self.relayout)
        session.progressed.connect(self.repaint_soon)
        session.selection_changed.connect(self._follow_selection)
        self._revealed: int | None = None

    def show_from(self, loader: CachedParts[Any, Any]) -> None:
        self._loaders.append(loader)
        loader.arrived.connect(self._repaint_keys)

    def cells_of(self, name: str | None) -> CachedParts[str | None, Cell]:
        return self._computed if name in self.session.columns.computed else self.cells

    def paint_rows(self, painter: QPainter, rows: list[PaintedRow]) -> None:
        """Each row is a position, a key, the severity of its findings, and its badges."""
        raise NotImplementedError

    def row_rect(self, position: int) -> QRect:
        return QRect(0, self.top_of(position), self.viewport().width(), self.line_height)

    def hit(self, point: QPoint) -> tuple[int, str | None]:
        """The position under a point, which may lie past the rows, and the feature there."""
        raise NotImplementedError

    def step_sideways(self, step: int, extend: bool) -> None:
        raise NotImplementedError

    def visible_positions(self) -> range:
        first = self.scrolled // self.line_height
        end = -(-(self.scrolled + self.viewport().height()) // self.line_height)
        return range(first * self.per_line, min(end * self.per_line, len(self.session.rows)))

    def top_of(self, position: int) -> int:
        return position // self.per_line * self.line_height - self.scrolled

    def number_text(self, key: int) -> str:
        """While earlier shards are being counted, only the row within its shard is known."""
        number = self.session.dataset.number_of(key)
        return f"…+{split_key(key)[1]:,}" if number is None else f"{number:,}"

    def fault_of(self, key: int) -> Cell | None:
        """Why a record is damaged or cannot be read; None if it is sound or not yet loaded."""
        verdict = self.cells.get(key, VERDICT)
        if isinstance(verdict, Failure):
            return Cell("Cannot be read", verdict.reason)
        if verdict and verdict.text == kind_title("payload"):
            QTimer.singleShot(0, self.session, self.session.undecodable_seen.emit)  # not mid-paint
        return verdict if verdict and verdict.text else None

    def dim(self, painter: QPainter, area: QRect, badges: list[Badge]) -> None:
        if any(badge.dims for badge in badges):
            veil = theme.colour("base")
            veil.setAlpha(150)
            painter.fillRect(area, veil)

    def repaint_soon(self) -> None:
        self.viewport().update()

    def _repaint_keys(self, keys: set[int] | None) -> None:
        positions = self.visible_positions()
        shown = self.session.rows.keys(positions.start, positions.stop).tolist()
        for position, key in zip(positions, shown, strict=True):
            if keys is None or key in keys:
                self.viewport().update(self.row_rect(position))

    def _repaint_selection(self) -> None:
        """A step changes two rows, and repainting all would double the time that it takes."""
        positions, selected = self.visible_positions(), self.session.selection.ranges
        for one in (*self._highlighted, *selected):
            for position in range(max(one.start, positions.start), min(one.stop, positions.stop)):
                self.viewport().update(self.row_rect(position))
        self._highlighted = selected

    def relayout(self) -> None:
        self.repaint_soon()
        self.scroll_to(self.scrolled)

    def scroll_to(self, pixels: int) -> None:
        height, bar = self.viewport().height(), self.verticalScrollBar()
        reach = max(-(-len(self.session.rows) // self.per_line) * self.line_height - height, 0)
        before, self.scrolled = self.scrolled, min(max(pixels, 0), reach)
        scale = self._bar_scale = reach // _BAR_STEPS + 1
        self._moving_bar = True
        bar.setRange(0, -(-reach // scale))
        bar.setPageStep(max(height // scale, 1))
        bar.setSingleStep(max(min(self.line_height, 60) // scale, 1))
        bar.setValue(-(-self.scrolled // scale))
        self._moving_bar = False
        if abs(before - self.scrolled) >= height:
            self.repaint_soon()
        elif before != self.scrolled:
            self.viewport().scroll(0, before - self.scrolled)

    def reveal(self, position: int) -> None:
        """Scroll just enough for a neighbour, and to the middle for a jump."""
        top, room = self.top_of(position), max(self.viewport().height() - self.line_height, 0)
        if top < -room - self.line_height or top > 2 * room + self.line_height:
            top -= room // 2 // self.line_height * self.line_height
        else:
            top -= min(max(top, 0), room)
        self.scroll_to(self.scrolled + top)

    def _follow_bar(self, value: int) -> None:
        if not self._moving_bar:
            self.scroll_to(value * self._bar_scale)

    def _restart(self) -> None:
        self.scrolled, self._revealed = 0, None
        self.relayout()

    def _follow_selection(self) -> None:
        position = self.session.position
        if position is not None and self.isVisible() and position != self._revealed:
            self.reveal(position)
        self._revealed = position
        self._repaint_selection()

    def showEvent(self, event: QShowEvent) -> None:
        self.relayout()
        if self.session.position is not None:
            self.reveal(self.session.position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        position = self.session.position
        before = event.oldSize().height()
        in_sight = position is not None and 0 <= self.top_of(position) < before
        self.relayout()
        if in_sight and position is not None:
            self.reveal(position)

    def paintEvent(self, event: QPaintEvent) -> None:
        session, positions = self.session, self.visible_positions()
        keys, region = session.rows.keys(positions.start, positions.stop), event.region()
        signs = (self.problems.severities(keys), session.badges.on(keys))
        rows = list(zip(positions, keys.tolist(), *signs, strict=True))
        exposed = [row for row in rows if region.intersects(self.row_rect(row[0]))]
        with QPainter(self.viewport()) as painter:
            if positions:
                self.paint_rows(painter, exposed)
            else:
                painter.setPen(theme.colour("muted"))
                area = self.viewport().rect().adjusted(32, 0, -32, 0)
                painter.drawText(area, _CENTRED, why_empty(session))
        unpainted = {row[1] for row in rows} - {row[1] for row in exposed}
        for loader in self._loaders:
            loader.fetch(unpainted)
        at_end = session.rows is session.scope_rows and positions.stop >= len(session.rows)
        if at_end and session.scan.withheld:
            session.read_on()
        self.painted.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # By pixels: one step of a scaled scroll bar can be many screens.
        turn = event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            bar = self.horizontalScrollBar()
            bar.setValue(bar.value() - (turn.x() or turn.y()) // 2)
        else:
            notch = min(3 * self.line_height, 120)
            self.scroll_to(self.scrolled - (event.pixelDelta().y() or turn.y() * notch // 120))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        session, keys = self.session, Qt.Key
        here = session.position or 0
        page = max(self.viewport().height() // self.line_height, 1) * self.per_line
        extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        targets: dict[int, int] = {
            keys.Key_Up: here - self.per_line if here >= self.per_line else here,
            keys.Key_Down: here + self.per_line,
            keys.Key_PageUp: here - page,
            keys.Key_PageDown: here + page,
            keys.Key_Home: 0,
            keys.Key_End: len(session.rows) - 1,
        }
        if event.key() in targets:
            self._revealed = None
            session.move_to(targets[event.key()], extend)
        elif event.key() in (keys.Key_Left, keys.Key_Right):
            self.step_sideways(1 if event.key() == keys.Key_Right else -1, extend)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, feature = self.hit(event.position().toPoint())
        session, held = self.session, event.modifiers()
        if event.button() in (Qt.MouseButton.BackButton, Qt.MouseButton.ForwardButton):
            event.ignore()  # they are the window's
            return
        if not 0 <= position < len(session.rows):
            return
        if event.button() == Qt.MouseButton.LeftButton or position not in session.selection:
            session.move_to(
                position,
                extend=bool(held & Qt.KeyboardModifier.ShiftModifier),
                toggle=bool(held & Qt.KeyboardModifier.ControlModifier),
            )
            if feature is not None and feature != session.column:
                session.choose_feature(feature)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = self.hit(event.position().toPoint())[0]
        dragging = event.buttons() & Qt.MouseButton.LeftButton and not event.modifiers()
        if dragging and position != self.session.position and position < len(self.session.rows):
            self.session.move_to(position, extend=True)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        position, feature = self.hit(event.pos())
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            position, feature = self.session.position or 0, self.session.column
        if 0 <= position < len(self.session.rows):
            self.menu_requested.emit(event.globalPos(), self.session.rows.key(position), feature)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), tooltip(self.hint_at(event.pos())), self)
            return True
        return super().viewportEvent(event)

    def hint_at(self, point: QPoint) -> str:
        position, feature = self.hit(point)
        if not 0 <= position < len(self.session.rows):
            return ""
        key = self.session.rows.key(position)
        lines = [printable(finding.message) for finding in self.problems.content_findings(key)]
        badges = self.session.badges.on(self.session.rows.keys(position, position + 1))[0]
        lines += [printable(badge.hint) for badge in badges]
        lines += self.session.badges.describe(key)
        for part in dict.fromkeys((VERDICT, feature)):
            if cell := self.cells_of(part).peek(key, part):
                lines.append(cell.reason if isinstance(cell, Failure) else cell.detail or cell.text)
        return "\n".join(filter(None, lines))
