"""The Problems panel: one line when there is nothing to see, a list when there is."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QPalette
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.ui.problems.list import ProblemList
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, plain_label, tooltip

_USUAL_HEIGHT, _BRIEF_HEIGHT = 200, 120
_UNLIMITED = (1 << 24) - 1
_DETAIL_CHARACTERS = 400
_ARROWS = {
    "panel": Qt.ArrowType.RightArrow,
    "previous": Qt.ArrowType.UpArrow,
    "next": Qt.ArrowType.DownArrow,
}


class ProblemsPanel(QWidget):
    """`actions` are those of the menus, by name."""

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.list, self.body = ProblemList(), QWidget(visible=False)
        self.sign, self.title, self.checked = QLabel(), ElidedLabel(), ElidedLabel()
        self.checked.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.detail = plain_label(wrap=True)
        self.detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.detail.setMinimumWidth(1)
        self.only = QCheckBox(actions["only"].iconText())
        self.only.setToolTip(actions["only"].toolTip())
        self.only.clicked.connect(actions["only"].trigger)
        self.buttons = {name: QToolButton() for name in (*_ARROWS, "deep", "repair", "bytes")}
        for name, made in self.buttons.items():
            made.setDefaultAction(actions[name])
            made.setArrowType(_ARROWS.get(name, Qt.ArrowType.NoArrow))
            made.setAutoRaise(name in _ARROWS)
        self.more = QToolButton(autoRaise=True)
        self.more.setIcon(theme.icon("more"))
        self.more.setToolTip("Save the report, and more")
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setStyleSheet("QToolButton::menu-indicator { image: none }")
        menu = QMenu(self.more)
        menu.addActions([actions[name] for name in ("report", "again", "file", "bytes")])
        self.more.setMenu(menu)
        self._has_list, self._usual_height = False, _USUAL_HEIGHT
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.title.setMinimumWidth(self.title.fontMetrics().horizontalAdvance("000 errors"))
        self._lay_out()

    def _lay_out(self) -> None:
        made, self._heading, below = self.buttons, QHBoxLayout(), QHBoxLayout()
        self._heading.setContentsMargins(0, 0, 2, 2)
        self._heading.setSpacing(3)
        leading: list[QWidget] = [made["panel"], self.sign, self.title, made["previous"]]
        for part in (*leading, made["next"], self.only, made["deep"], made["repair"], self.more):
            self._heading.addWidget(part, int(part is self.title))
        below.setContentsMargins(6, 3, 4, 3)
        for part in (self.detail, self.checked, made["bytes"]):
            below.addWidget(part, int(part is not made["bytes"]))
        outer, inner = QVBoxLayout(self), QVBoxLayout(self.body)
        for layout in (outer, inner):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        outer.addLayout(self._heading)
        outer.addWidget(self.body, 1)
        inner.addWidget(self.list, 1)
        inner.addLayout(below)

    @property
    def is_open(self) -> bool:
        return not self.body.isHidden()

    def set_open(self, opened: bool) -> None:
        if self.is_open and self._has_list and self.height() > _BRIEF_HEIGHT:
            self._usual_height = self.height()
        self.body.setVisible(opened)
        arrow = Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow
        self.buttons["panel"].setArrowType(arrow)
        self._fit()

    def show_verdict(self, sign: str, title: str, has_list: bool, has_rows: bool) -> None:
        self.sign.setPixmap(theme.icon(sign).pixmap(14, 14))
        self.title.setText(title)
        self.list.setVisible(has_list)
        for part in (self.only, self.buttons["previous"], self.buttons["next"]):
            part.setVisible(has_rows)
        if has_list != self._has_list:
            self._has_list = has_list
            self._fit()

    def explain(self, problem: str | None, checked: str) -> None:
        """The chosen problem in full, or else what was checked: in full if there is no list."""
        text = problem or ("" if self._has_list else checked)
        self.detail.setText(text[:_DETAIL_CHARACTERS] + "…" * (len(text) > _DETAIL_CHARACTERS))
        self.detail.setToolTip(tooltip(text) * (len(text) > _DETAIL_CHARACTERS))
        self.detail.setVisible(bool(text))
        self.checked.setText(checked)
        self.checked.setVisible(not text)
        self.title.setToolTip(tooltip(f"{self.title.text()}\n{checked}"))

    def _fit(self) -> None:
        closed = self._heading.sizeHint().height()
        self.setMaximumHeight(_UNLIMITED if self.is_open else closed)
        splitter = self.parentWidget()
        if isinstance(splitter, QSplitter):
            wanted = self._usual_height if self._has_list else _BRIEF_HEIGHT
            sizes, place = splitter.sizes(), splitter.indexOf(self)
            wanted = min(wanted, splitter.height() // 2) if self.is_open else closed
            roomiest = max(range(place), key=sizes.__getitem__, default=0)
            sizes[roomiest] += sizes[place] - wanted
            sizes[place] = wanted
            splitter.setSizes(sizes)
