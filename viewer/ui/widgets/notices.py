"""Bars across the top of the window, for what needs the user's attention but not a dialog."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import button, plain_label

Buttons = Sequence[tuple[str, Callable[[], object]]]
_FILLS = {
    "info": "selection",
    "good": "selection",
    "warning": "warning_fill",
    "error": "error_fill",
}
_SHOWN, _CHARACTERS = 3, 700


class Notice(QWidget):
    def __init__(self, text: str, kind: str) -> None:
        super().__init__()
        self.kind = kind
        sign = QLabel()
        sign.setPixmap(theme.icon(kind).pixmap(16, 16))
        shown = "\n".join(map(printable, text[:_CHARACTERS].splitlines()[:6]))
        self.label = plain_label(shown + "…" * (len(text) > _CHARACTERS), wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setMinimumWidth(1)
        self.line = QHBoxLayout(self)
        self.line.setContentsMargins(10, 4, 4, 5)
        self.line.addWidget(sign)
        self.line.addWidget(self.label, 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(_FILLS[self.kind]))
            painter.fillRect(0, self.height() - 1, self.width(), 1, theme.colour("line"))


class Notices(QWidget):
    """The newest few are in sight; older ones come back as those are closed."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: dict[str, Notice] = {}
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    @property
    def texts(self) -> list[str]:
        return [bar.label.text() for bar in self.bars.values()]

    def add(self, text: str, buttons: Buttons = (), kind: str = "info", topic: str = "") -> None:
        """A notice replaces the last of its topic. Any of its buttons closes it."""
        topic = topic or text
        self.remove(topic)
        bar = self.bars[topic] = Notice(text, kind)
        for title, slot in buttons:
            made = button(title, lambda: self.remove(topic))
            made.clicked.connect(lambda _=False, slot=slot: slot())
            bar.line.addWidget(made)
        close = QToolButton(autoRaise=True)
        close.setIcon(theme.icon("close"))
        close.setToolTip("Close")
        close.clicked.connect(lambda: self.remove(topic))
        bar.line.addWidget(close)
        self._layout.addWidget(bar)
        self._arrange()

    def remove(self, topic: str) -> None:
        if bar := self.bars.pop(topic, None):
            bar.hide()
            bar.deleteLater()
            self._arrange()

    def remove_newest(self) -> None:
        if self.bars:
            self.remove(next(reversed(self.bars)))

    def clear(self) -> None:
        for topic in list(self.bars):
            self.remove(topic)

    def _arrange(self) -> None:
        for age, bar in enumerate(reversed(self.bars.values())):
            bar.setVisible(age < _SHOWN)
