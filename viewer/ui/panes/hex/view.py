"""Draws any number of bytes, reading only the pages in view."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame

from viewer.core.errors import explain
from viewer.core.limits import MIB
from viewer.core.plugins.contracts import Span
from viewer.core.source import MemorySource
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.hex.paint import Grid, paint_lines
from viewer.ui.panes.hex.regions import PAGE_BYTES, Stretch
from viewer.ui.widgets import theme

_STEPS = 1 << 30  # a scroll bar counts in 32 bits
_KEPT_PAGES = 64
_COPIED_BYTES = 16 * MIB
_WHEEL_STEP = 40  # eighths of a degree a line


class HexView(QAbstractScrollArea):
    """`top` is the first line in view. `anchor` and `caret` bound the selected bytes."""

    pointed = Signal(object)  # an offset
    said = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Bytes")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setMouseTracking(True)
        self._pages, self._copying = Lane(self), Lane(self)
        self._wanted: list[int] = []
        self._wheel = 0
        self.verticalScrollBar().actionTriggered.connect(self._note_bar)
        self.show_stretch(Stretch(MemorySource(b""), 0, 0, ""))

    def show_stretch(self, stretch: Stretch) -> None:
        self._pages.cancel()
        self.stretch, self.top, self._wanted = stretch, 0, []
        self.anchor: int | None = None
        self.caret = stretch.start if stretch.focus is None else stretch.focus
        self._bounds = np.array([(one.start, one.end) for one in stretch.spans]).reshape(-1, 2)
        self.grid = Grid.fitting(self.viewport().width(), stretch.end)
        self._show_focus()

    def _show_focus(self) -> None:
        """The framing stays in view if the focus is near enough to it."""
        line = (self.caret - self.stretch.start) // self.grid.columns
        self._scroll_to(0 if line < self._lines_in_view * 2 // 3 else line - 1)
        self._untouched_top = self.top

    def spans_within(self, start: int, end: int) -> list[Span]:
        meeting = np.flatnonzero((self._bounds[:, 0] < end) & (self._bounds[:, 1] > start))
        return [self.stretch.spans[number] for number in meeting.tolist()]

    def select(self, start: int, end: int) -> None:
        self.anchor, self.caret = max(end - 1, start), start
        self.reveal(start)
        self.pointed.emit(start)

    def reveal(self, offset: int) -> None:
        line = (offset - self.stretch.start) // self.grid.columns
        if line == self.top + self._lines_in_view:
            self._scroll_to(self.top + 1)
        elif self.top <= line < self.top + self._lines_in_view:
            self._scroll_to(self.top)
        else:
            self._scroll_to(line - (line != self.top - 1))

    def point_of(self, offset: int) -> QPoint:
        """The middle of a byte's digits, in the viewport."""
        line, column = divmod(offset - self.stretch.start, self.grid.columns)
        return self.grid.cell(line - self.top, column).center().toPoint()

    @property
    def _lines_in_view(self) -> int:
        return max(self.viewport().height() // self.grid.line_height, 1)

    @property
    def _last_top(self) -> int:
        lines = -((self.stretch.start - self.stretch.end) // self.grid.columns)
        return max(lines - self._lines_in_view, 0)

    def _scroll_to(self, line: int) -> None:
        last, bar = self._last_top, self.verticalScrollBar()
        self.top, steps = min(max(line, 0), last), min(last, _STEPS)
        bar.setRange(0, steps)
        bar.setPageStep(self._lines_in_view)
        bar.setValue(self.top * steps // max(last, 1))
        self._fetch()
        self.viewport().update()

    def _note_bar(self, action: int) -> None:
        bar, actions = self.verticalScrollBar(), self.verticalScrollBar().SliderAction
        steps = {
            actions.SliderSingleStepAdd: 1,
            actions.SliderSingleStepSub: -1,
            actions.SliderPageStepAdd: self._lines_in_view,
            actions.SliderPageStepSub: -self._lines_in_view,
        }
        if step := steps.get(actions(action)):
            self._scroll_to(self.top + step)
        else:
            self._scroll_to(bar.sliderPosition() * self._last_top // max(bar.maximum(), 1))

    def _in_view(self) -> range:
        """Counted from the start of the stretch."""
        first, size = self.top * self.grid.columns, self.stretch.end - self.stretch.start
        return range(first, min(first + (self._lines_in_view + 1) * self.grid.columns, size))

    def _pages_in_view(self) -> range:
        shown = self._in_view()
        return range(shown.start // PAGE_BYTES, -(-shown.stop // PAGE_BYTES))

    def _fetch(self) -> None:
        stretch = self.stretch
        missing = [number for number in self._pages_in_view() if number not in stretch.pages]
        if missing and missing != self._wanted:
            self._wanted = missing
            self._pages.submit(
                lambda: {number: stretch.read_page(number) for number in missing},
                self._take,
                lambda error: self.said.emit(explain(error)),
            )

    def _take(self, pages: dict[int, bytes]) -> None:
        kept = list(self.stretch.pages.items())[-_KEPT_PAGES:]
        self.stretch.pages, self._wanted = dict(kept) | pages, []
        self._scroll_to(self.top)

    def paintEvent(self, event: QPaintEvent) -> None:
        stretch, shown, pages = self.stretch, self._in_view(), self._pages_in_view()
        data = b""
        if all(number in stretch.pages for number in pages):
            held = b"".join(stretch.pages[number] for number in pages)
            data = held[shown.start % PAGE_BYTES :][: len(shown)]
        offsets = range(stretch.start + shown.start, stretch.start + shown.stop)
        spans = self.spans_within(offsets.start, offsets.stop)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme.colour("base"))
            paint_lines(painter, self.grid, offsets, data, spans, stretch.feature, self._selected)

    @property
    def _selected(self) -> range:
        if self.anchor is None:
            return range(0)
        return range(min(self.anchor, self.caret), max(self.anchor, self.caret) + 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        first = self.top * self.grid.columns
        self.grid = Grid.fitting(self.viewport().width(), self.stretch.end)
        if self.top == self._untouched_top and self.anchor is None:
            self._show_focus()
        else:
            self._scroll_to(first // self.grid.columns)

    def wheelEvent(self, event: QWheelEvent) -> None:
        lines, self._wheel = divmod(self._wheel - event.angleDelta().y(), _WHEEL_STEP)
        self._scroll_to(self.top + lines)

    def _offset_at(self, point: QPointF) -> int:
        line = self.top + int(point.y() // self.grid.line_height)
        return self.stretch.start + line * self.grid.columns + self.grid.column_at(point.x())

    def _move_caret(self, offset: int, extend: bool) -> None:
        if self.stretch.end > self.stretch.start:
            before = self.caret if self.anchor is None else self.anchor
            self.caret = min(max(offset, self.stretch.start), self.stretch.end - 1)
            self.anchor = before if extend else self.caret
            self.reveal(self.caret)
            self.pointed.emit(self.caret)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._move_caret(self._offset_at(event.position()), extend)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        offset = self._offset_at(event.position())
        if event.buttons():
            self._move_caret(offset, extend=True)
        elif offset < self.stretch.end:
            self.pointed.emit(offset)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line, keys = self.grid.columns, Qt.Key
        page, whole = line * self._lines_in_view, self.stretch.end - self.stretch.start
        back = (keys.Key_Left, keys.Key_Up, keys.Key_PageUp, keys.Key_Home)
        forth = (keys.Key_Right, keys.Key_Down, keys.Key_PageDown, keys.Key_End)
        sizes = (-1, -line, -page, -whole, 1, line, page, whole)
        steps: dict[int, int] = dict(zip(back + forth, sizes, strict=True))
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._move_caret(self.stretch.end, extend=False)
            self._move_caret(self.stretch.start, extend=True)
        elif event.key() in steps:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_caret(self.caret + steps[event.key()], extend)
        else:
            super().keyPressEvent(event)

    def _copy(self) -> None:
        chosen = self._selected or range(self.stretch.start, self.stretch.end)
        if len(chosen) > _COPIED_BYTES:
            self.said.emit("That is too much to copy: select at most 16 MiB.")
            return
        read = partial(self.stretch.source.read, chosen.start, len(chosen))
        self._copying.submit(lambda: read().hex(" "), QApplication.clipboard().setText)
