"""The text pane."""

from typing import Any

from PySide6.QtCore import QRegularExpression, QSignalBlocker, Qt
from PySide6.QtGui import QTextFormat, QTextOption
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSpinBox, QTextEdit

from viewer.content.media.text import Page, page_of, string_in_view
from viewer.ui.panes.base import BuiltInView, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme
from viewer.ui.widgets.theme import MARGIN


class TextView(BuiltInView):
    stepwise = True

    def __init__(self) -> None:
        super().__init__()
        self._page, self._wrappable = 0, True
        self._string: int | None = None
        self.text = QPlainTextEdit(readOnly=True, placeholderText="The text is empty.")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.document().setDocumentMargin(MARGIN)
        self.wrap = tool("Wrap", "Wrap long lines", self._rewrap, True)
        self.wrap.setChecked(True)
        self.pages = configured(QSpinBox(prefix="Page ", minimum=1), keyboardTracking=False)
        self.pages.valueChanged.connect(self._turn)
        self.column.addWidget(self.text, 1)
        self.add_controls(strip(self.pages, None, self.wrap))
        self._rewrap()

    def make_compact(self) -> None:
        super().make_compact()
        self.text.document().setDocumentMargin(4)
        self.text.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def prepare(self, subject: Subject) -> tuple[Page, int | None, tuple[int, int]]:
        """The page, the string to mark on it, and the size of the longest text of any step."""
        focus = subject.focus
        string = None if focus.compact else string_in_view(focus)
        page = page_of(focus, self._page, None if string == self._string else string)
        if focus.compact and page.count > 1:
            page.text += "\n… Show it alone to read on."
        longest = max(map(len, focus.content.strings), default=0) if focus.steps else len(page.text)
        return page, string, (page.text.count("\n") + 1, longest)

    def display(self, prepared: tuple[Page, int | None, tuple[int, int]]) -> None:
        page, self._string, self.text_size = prepared
        font = theme.fixed_font() if page.fixed_font else self.font()
        font.setPointSizeF(self.font().pointSizeF())
        self.text.setFont(font)
        self._wrappable = page.wrapped
        self.wrap.setVisible(page.wrapped)
        self._rewrap()
        if page.text != self.text.toPlainText():
            self.text.setPlainText(page.text)
        self._mark(None if page.first is None else self._string)
        self._page = page.number
        with QSignalBlocker(self.pages):
            self.pages.setMaximum(page.count)
            self.pages.setSuffix(f" of {page.count:,}")
            self.pages.setValue(page.number + 1)
        self.pages.setVisible(page.count > 1)

    def _mark(self, string: int | None) -> None:
        marks = []
        if string is not None:
            line = self.text.document().find(QRegularExpression(rf"^\[{string}\]  "))
            if not line.isNull():
                line.clearSelection()
                self.text.setTextCursor(line)
                mark: Any = QTextEdit.ExtraSelection()
                mark.cursor = line
                mark.format.setBackground(theme.colour("selection"))
                mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                marks.append(mark)
        self.text.setExtraSelections(marks)

    def _turn(self, page: int) -> None:
        self._page = page - 1
        self.outdated.emit()

    def _rewrap(self) -> None:
        modes, wrapped = QTextOption.WrapMode, self._wrappable and self.wrap.isChecked()
        self.text.setWordWrapMode(modes.WrapAtWordBoundaryOrAnywhere if wrapped else modes.NoWrap)
