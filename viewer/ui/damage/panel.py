"""The Problems panel: one line when there is nothing to see, a list when there is."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.ui import theme
from viewer.ui.damage.problem_list import ProblemList
from viewer.ui.widgets import ElidedLabel

_USUAL_HEIGHT, _BRIEF_HEIGHT = 265, 110
_UNLIMITED = (1 << 24) - 1
_DETAIL_LINES = 3
_PLAIN_BUTTONS = ("deep", "repair", "previous", "next", "bytes", "report")


def _button(action: QAction, arrow: Qt.ArrowType | None = None) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(action)
    if arrow:
        made.setArrowType(arrow)
        made.setAutoRaise(True)
    return made


def _line(*parts: QWidget | None) -> QHBoxLayout:
    """None is where the room to spare goes."""
    line = QHBoxLayout()
    line.setContentsMargins(2, 2, 4, 2)
    line.setSpacing(4)
    for part in parts:
        if part is None:
            line.addStretch()
        else:
            line.addWidget(part)
    return line


class ProblemsPanel(QWidget):
    """`actions` are those of the menus, by name."""

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.list, self.body = ProblemList(), QWidget(visible=False)
        self.sign, self.title = QLabel(), ElidedLabel()
        self.detail = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.detail.setFrameShape(QFrame.Shape.NoFrame)
        self.detail.setAccessibleName("Explanation")
        self.detail.viewport().setAutoFillBackground(False)
        self.only = QCheckBox("Only rows with problems")
        self.only.clicked.connect(actions["only"].trigger)
        self.buttons = {
            "panel": _button(actions["panel"], Qt.ArrowType.RightArrow),
            **{name: _button(actions[name]) for name in _PLAIN_BUTTONS},
        }
        self.buttons["panel"].setCheckable(False)
        self._has_list, self._usual_height = False, _USUAL_HEIGHT
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self._lay_out()

    def _lay_out(self) -> None:
        made = self.buttons
        self._heading = _line(
            made["panel"], self.sign, self.title, None, made["deep"], made["repair"]
        )
        outer, inner = QVBoxLayout(self), QVBoxLayout(self.body)
        for layout in (outer, inner):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        outer.addLayout(self._heading)
        outer.addWidget(self.body, 1)
        inner.addWidget(self.list, 1)
        inner.addWidget(self.detail)
        inner.addLayout(
            _line(made["previous"], made["next"], self.only, None, made["bytes"], made["report"])
        )

    @property
    def is_open(self) -> bool:
        return not self.body.isHidden()

    def set_open(self, opened: bool) -> None:
        if self.is_open and self._has_list and self.height() > _BRIEF_HEIGHT:
            self._usual_height = self.height()
        self.body.setVisible(opened)
        self.buttons["panel"].setArrowType(
            Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow
        )
        self._fit()

    def show_verdict(self, sign: str, title: str, has_list: bool) -> None:
        self.sign.setPixmap(theme.icon(sign).pixmap(14, 14))
        self.title.setText(title)
        self.list.setVisible(has_list)
        lines = _DETAIL_LINES * self.detail.fontMetrics().lineSpacing()
        margins = round(2 * self.detail.document().documentMargin()) + 2
        self.detail.setMaximumHeight(lines + margins if has_list else _UNLIMITED)
        self.detail.setMinimumHeight(lines + margins)
        if has_list != self._has_list:
            self._has_list = has_list
            self._fit()

    def explain(self, text: str) -> None:
        if text != self.detail.toPlainText():
            self.detail.setPlainText(text)

    def _fit(self) -> None:
        closed = self._heading.sizeHint().height()
        self.setMaximumHeight(_UNLIMITED if self.is_open else closed)
        splitter = self.parentWidget()
        if isinstance(splitter, QSplitter):
            wanted = self._usual_height if self._has_list else _BRIEF_HEIGHT + closed
            sizes, place = splitter.sizes(), splitter.indexOf(self)
            wanted = min(wanted, splitter.height() // 2) if self.is_open else closed
            sizes[0] += sizes[place] - wanted
            sizes[place] = wanted
            splitter.setSizes(sizes)
