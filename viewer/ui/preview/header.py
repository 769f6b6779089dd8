"""The top of the preview: a tab for each pane that bids, and what the value is."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QTabBar, QToolButton, QVBoxLayout, QWidget

from viewer.content.arrays.memory import shape_label
from viewer.content.model import IMAGE
from viewer.core.formatting import printable
from viewer.core.plugins.contracts import title_of
from viewer.ui.panes.base import Picker, configured, strip
from viewer.ui.preview.pane_choice import Answer
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, menu_text

OVERVIEW = "overview"  # in place of a pane's name


class Header(QWidget):
    pane_picked = Signal(str)
    part_picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self._paths: list[str] = []
        self.tabs = QTabBar(documentMode=True, expanding=False, drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.currentChanged.connect(lambda at: self.pane_picked.emit(self.names[at]))
        self.view_as = configured(QToolButton(autoRaise=True), text="View as…")
        self.view_as.setToolTip("Read these bytes as another dtype or shape")
        self.pin = configured(
            QToolButton(autoRaise=True),
            icon=theme.icon("pin"),
            accessibleName="Pin",
            checkable=True,
        )
        self.pin.setToolTip("Pin this feature to the overview")
        self.more = configured(
            QToolButton(autoRaise=True), icon=theme.icon("more"), accessibleName="More"
        )
        self.more.setToolTip("Copy, save, overlays and class names")
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setStyleSheet("QToolButton::menu-indicator { image: none; }")
        self.title, self.label = ElidedLabel(middle=True), ElidedLabel()
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.label.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self.parts = Picker(
            "A field of the message", lambda at: self.part_picked.emit(self._paths[at]), 14
        )
        self.parts.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        top = QHBoxLayout()
        top.setContentsMargins(0, 0, 4, 0)
        top.addWidget(self.tabs, 1, Qt.AlignmentFlag.AlignBottom)
        top.addWidget(self.view_as)
        top.addWidget(self.pin)
        top.addWidget(self.more)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        self._names_row = strip(self.title, self.parts, self.label, None, top=6, bottom=4)
        column.addWidget(self._names_row)

    def show_answer(self, answer: Answer, has_overview: bool, in_overview: bool) -> None:
        subject, focus = answer.subject, answer.subject.focus
        titles = {OVERVIEW: "Overview"} if has_overview else {}
        titles |= {pane.name: menu_text(title_of(pane)) for pane in answer.bids}
        with QSignalBlocker(self.tabs):
            if list(titles) != self.names:
                self.names = list(titles)
                while self.tabs.count():
                    self.tabs.removeTab(0)
                for title in titles.values():
                    self.tabs.addTab(title)
            if in_overview:
                self.tabs.setCurrentIndex(0)
            elif answer.winner:
                self.tabs.setCurrentIndex(self.names.index(answer.winner.name))
        for part in (self._names_row, self.view_as):
            part.setVisible(not in_overview)
        self.pin.setVisible(not in_overview and subject.record is not None)
        self._paths = ["", *focus.parts] if focus.parts else []
        texts = [printable(path) or "All fields" for path in self._paths]
        self.parts.offer(texts, self._paths.index(focus.part) if texts else 0)
        label = focus.content.label
        if subject.focus.content.kind == IMAGE and answer.slicing:
            array = focus.item.array
            label = f"{label}  ·  {shape_label(array.dtype, array.shape)}"
        elif subject.record is None:
            label = f"{label}  ·  whole array"
        elif subject.feature is not None and subject.value is None and not label:
            label = "not in this record" if subject.record.intact else "cannot be read"
        title, label = focus.heading or (subject.feature or "", label)
        for widget, text in ((self.title, printable(title)), (self.label, label)):
            if widget.text() != text:
                widget.setText(text)
        self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            bottom = self.tabs.geometry().bottom()
            painter.fillRect(0, bottom, self.width(), 1, theme.colour("line"))
