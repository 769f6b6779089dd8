"""Small widgets that keep text from a file as text."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QFrame,
    QLabel,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QTreeWidget,
    QWidget,
)

_TOOLTIP_CHARACTERS = 2000


def plain_label(text: str = "", wrap: bool = False, muted: bool = False) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if muted:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it HTML and escape it."""
    shown = text if len(text) <= _TOOLTIP_CHARACTERS else f"{text[:_TOOLTIP_CHARACTERS]}…"
    wrapping = "pre-wrap" if max(map(len, shown.splitlines()), default=0) > 70 else "pre"
    return f"<p style='white-space:{wrapping}'>{escape(shown)}</p>" if shown else ""


def menu_text(text: str) -> str:
    """In a menu or on a button, `&` would mark a shortcut and a tab would start one."""
    return text.replace("&", "&&").replace("\t", " ")


def button(text: str, slot: Callable[[], object]) -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.clicked.connect(lambda: slot())
    return made


def tell(parent: QWidget, title: str, text: str) -> QMessageBox:
    """Show a message without blocking."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setWindowTitle(title)
    box.setText(text)
    box.open()
    return box


class ElidedLabel(QLabel):
    """One line of plain text that gives way to its neighbours; its tooltip has all of it."""

    def __init__(self, text: str = "", middle: bool = False) -> None:
        """A name is shortened in the `middle`, so that its end shows."""
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._cut = Qt.TextElideMode.ElideMiddle if middle else Qt.TextElideMode.ElideRight
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), self._cut, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)


def give_viewport(
    area: QAbstractScrollArea, ground: QPalette.ColorRole = QPalette.ColorRole.Base
) -> None:
    """One like Qt's own, but made in Python.

    To tell what a plain widget from Qt is, PySide loads every kind, which slows the launch.
    """
    viewport = QWidget(autoFillBackground=True)
    viewport.setBackgroundRole(ground)
    area.setViewport(viewport)


class SideTree(QTreeWidget):
    """A tree of one column, for the left of the window."""

    def __init__(self, name: str) -> None:
        super().__init__()
        give_viewport(self)
        self.setAccessibleName(name)
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
