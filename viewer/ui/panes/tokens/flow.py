"""Tokens as flowing text, each on a tint of its own."""

from bisect import bisect_right

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import QFrame, QTextEdit

from viewer.content.tokens.passage import (
    PADDING,
    PLAIN,
    SEGMENT,
    SKIPPED,
    SPECIAL,
    UNKNOWN,
    TokenRun,
)
from viewer.core.formatting import printable
from viewer.ui.widgets import theme

_HUES = (0.59, 0.11, 0.38, 0.80)
_COLOURS = {  # of the text, and behind it
    SPECIAL: ("base", "accent"),
    UNKNOWN: ("base", "error"),
    PADDING: ("muted", "window"),
    SKIPPED: ("muted", "window"),
    SEGMENT: ("accent", "base"),
}


def _format(kind: int, trained: bool, split: bool, tint: int | None) -> QTextCharFormat:
    made, dark = QTextCharFormat(), theme.is_dark()
    if kind == PLAIN:
        made.setForeground(theme.colour("text" if trained else "muted"))
        if tint is not None and trained:
            made.setBackground(
                QColor.fromHslF(_HUES[tint], *((0.3, 0.21) if dark else (0.8, 0.91)))
            )
        elif tint is not None:
            made.setBackground(
                theme.colour("window" if tint % 2 else "base").darker(100 if dark else 103)
            )
    else:
        ink, ground = _COLOURS[kind]
        made.setForeground(theme.colour(ink))
        made.setBackground(theme.colour("muted" if kind == SPECIAL and not trained else ground))
    made.setFontItalic(not trained)
    if split:
        made.setUnderlineStyle(QTextCharFormat.UnderlineStyle.DotLine)
    return made


class TokenFlow(QTextEdit):
    pointed = Signal(object)  # the TokenRun under the mouse, or None

    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setAccessibleName("Tokens")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setUndoRedoEnabled(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(theme.MARGIN)
        self.viewport().setMouseTracking(True)
        self._stretches: list[TokenRun] = []
        self._starts = [0]  # in the document, with its end

    def show_stretches(
        self, stretches: list[TokenRun], ends: set[int], borders: bool, footer: str
    ) -> None:
        """Unless there are segments, a line ends after each token among `ends`."""
        self.clear()
        self._stretches, self._starts = stretches, []
        ends = set() if any(one.kind == SEGMENT for one in stretches) else ends
        formats: dict[tuple[int, bool, bool, int | None], QTextCharFormat] = {}
        cursor, bare, ended = self.textCursor(), QTextCharFormat(), False
        cursor.beginEditBlock()
        spaced = QTextBlockFormat()
        spaced.setLineHeight(4, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
        cursor.setBlockFormat(spaced)
        for count, one in enumerate(stretches):
            text = "↵\n".join(map(printable, one.text.split("\n")))
            if one.kind == SEGMENT:
                text = "\n\n" * bool(count) + f"{text}\n"
            elif ended and one.kind != PADDING:
                cursor.insertText("\n", bare)
            elif one.kind != PLAIN and not cursor.atBlockStart():
                cursor.insertText(" ", bare)
            if one.kind not in (PLAIN, SEGMENT):
                text = f"\u00a0{text}\u00a0".replace(" ", "\u00a0")
            split = borders and one.kind == PLAIN and len(one.ids) > 1
            look = one.kind, one.trained, split, count % len(_HUES) if borders else None
            if look not in formats:
                formats[look] = _format(*look)
            self._starts.append(cursor.position())
            cursor.insertText(text, formats[look])
            ended = one.kind == SPECIAL and one.ids[0] in ends
        self._starts.append(cursor.position())
        cursor.insertText(footer, bare)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def point_out(self, position: int) -> None:
        """Select the token at a position in its row."""
        for at, one in enumerate(self._stretches):
            if one.start <= position < one.start + len(one.ids):
                cursor = self.textCursor()
                cursor.setPosition(self._starts[at])
                cursor.setPosition(self._starts[at + 1], QTextCursor.MoveMode.KeepAnchor)
                self.setTextCursor(cursor)
                self.pointed.emit(one)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        point = event.position().toPoint()
        cursor = self.cursorForPosition(point)
        border = self.cursorRect(cursor)  # the nearest, on either side of the character
        at = bisect_right(self._starts, cursor.position() - (point.x() < border.x())) - 1
        inside = 0 <= at < len(self._stretches) and border.top() <= point.y() <= border.bottom()
        self.pointed.emit(self._stretches[at] if inside else None)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)
