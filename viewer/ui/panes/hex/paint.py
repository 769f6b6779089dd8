"""Where the parts of a line of bytes lie, and how they are drawn."""

from dataclasses import dataclass
from itertools import groupby

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from viewer.core.plugins.contracts import Span
from viewer.ui.widgets import theme

SELECTED_FEATURE = "selected feature"
ROLE_COLOURS = {
    "magic": "#a45ee5",
    "length": "#f0921e",
    "checksum": "#2eb365",
    "payload": "#8a94a6",
    "padding": "#c2a878",
    "key": "#d864c0",
    "value": "#3fb5c9",
    "damage": "#f03a40",
    SELECTED_FEATURE: "#f5d312",
}
_STRONG_ROLES = ("damage", SELECTED_FEATURE)
_PRINTABLE = bytes(code if 32 <= code < 127 else ord(".") for code in range(256))
_MARGIN = 4
_NARROWEST_CELL, _WIDEST_CELL = 2.6, 3.0  # in characters: two digits and a gap


def role_colour(role: str) -> QColor:
    """Translucent, so that text stays legible on it in both themes."""
    colour = QColor(ROLE_COLOURS.get(role, ROLE_COLOURS["payload"]))
    strong, pale = role in _STRONG_ROLES, role in ("payload", "value")
    colour.setAlpha((100 if strong else 45 if pale else 90) * (3 if theme.is_dark() else 4) // 4)
    return colour


@dataclass(frozen=True, slots=True)
class Grid:
    font: QFont
    character: float
    line_height: int
    baseline: float
    digits: int  # of an offset
    columns: int
    pitch: float  # of a byte's digits, in characters

    @classmethod
    def fitting(cls, width: int, end: int) -> "Grid":
        font = theme.fixed_font()
        font.setPointSizeF(max(font.pointSizeF() - 1, 8))
        metrics, digits = QFontMetricsF(font), max(len(str(end)), 4)
        character = metrics.horizontalAdvance("0")
        room = (width - 2 * _MARGIN) / character - digits - 2
        columns = next((n for n in (32, 24, 16, 12, 8) if n * (_NARROWEST_CELL + 1) <= room), 4)
        pitch = min(max(room / columns - 1, _NARROWEST_CELL), _WIDEST_CELL)
        height, baseline = round(metrics.height()) + 3, metrics.ascent() + 1.5
        return cls(font, character, height, baseline, digits, columns, pitch)

    @property
    def _digits_left(self) -> float:
        return _MARGIN + (self.digits + 1) * self.character

    @property
    def _text_left(self) -> float:
        return self._digits_left + (self.columns * self.pitch + 1) * self.character

    def cell(self, line: int, column: int, count: int = 1, text: bool = False) -> QRectF:
        """The digits of some bytes, or with `text` their characters."""
        width = self.character * (1 if text else self.pitch)
        left = (self._text_left if text else self._digits_left) + column * width
        return QRectF(left, line * self.line_height, count * width, self.line_height)

    def column_at(self, x: float) -> int:
        first = self.cell(0, 0, text=x >= self._text_left - self.character / 2)
        return min(max(int((x - first.left()) // first.width()), 0), self.columns - 1)


def paint_lines(
    painter: QPainter,
    grid: Grid,
    offsets: range,
    data: bytes,
    spans: list[Span],
    feature: str | None,
    selected: range,
) -> None:
    """`data` are the bytes at the offsets, or empty while those are being read."""
    roles: list[str | None] = [None] * len(offsets)
    for span in spans:
        start, stop = max(span.start - offsets.start, 0), min(span.end - offsets.start, len(roles))
        chosen = feature is not None and span.feature == feature
        roles[start:stop] = [SELECTED_FEATURE if chosen else span.role] * (stop - start)
    painter.setFont(grid.font)
    muted, ink, mark = theme.colour("muted"), theme.colour("text"), theme.colour("accent")
    inset = (grid.pitch - 2) / 2 * grid.character
    for line, first in enumerate(range(0, len(offsets), grid.columns)):
        stop, y = first + grid.columns, line * grid.line_height + grid.baseline
        column = 0
        for role, run in groupby(roles[first:stop]):
            count = len(list(run))
            for text in (False, True) if role else ():
                painter.fillRect(grid.cell(line, column, count, text), role_colour(role or ""))
            column += count
        low = max(selected.start - offsets[first], 0)
        high = min(selected.stop - offsets[first], column)
        painter.setPen(mark)
        for text in (False, True) if low < high else ():
            painter.drawRect(grid.cell(line, low, high - low, text).adjusted(0, 0, -1, -1))
        painter.setPen(muted)
        painter.drawText(QPointF(_MARGIN, y), str(offsets[first]).rjust(grid.digits))
        painter.setPen(ink)
        for column, byte in enumerate(data[first:stop]):
            painter.drawText(QPointF(grid.cell(line, column).left() + inset, y), f"{byte:02x}")
        characters = data[first:stop].translate(_PRINTABLE).decode()
        painter.drawText(QPointF(grid.cell(line, 0, text=True).left(), y), characters)
