"""The text pane."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSpinBox

from viewer.content.media.text import Page, page_of
from viewer.ui.panes.base import MARGIN, BuiltInView, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme


class TextView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self._page, self._wrappable = 0, True
        self.text = QPlainTextEdit(readOnly=True, placeholderText="The text is empty.")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.document().setDocumentMargin(MARGIN)
        self.wrap = tool("Wrap", "Wrap long lines", self._rewrap, True)
        self.wrap.setChecked(True)
        self.pages = configured(QSpinBox(prefix="Page ", minimum=1), keyboardTracking=False)
        self.pages.valueChanged.connect(self._turn)
        self.column.addWidget(self.text, 1)
        self.column.addWidget(strip(self.pages, None, self.wrap))
        self._rewrap()

    def prepare(self, subject: Subject) -> Page:
        return page_of(subject.focus, self._page)

    def display(self, page: Page) -> None:
        font = theme.fixed_font() if page.fixed_font else self.font()
        font.setPointSizeF(self.font().pointSizeF())
        self.text.setFont(font)
        self._wrappable = page.wrapped
        self.wrap.setVisible(page.wrapped)
        self._rewrap()
        self.text.setPlainText(page.text)
        self._page = page.number
        with QSignalBlocker(self.pages):
            self.pages.setMaximum(page.count)
            self.pages.setSuffix(f" of {page.count:,}")
            self.pages.setValue(page.number + 1)
        self.pages.setVisible(page.count > 1)

    def _turn(self, page: int) -> None:
        self._page = page - 1
        self.outdated.emit()

    def _rewrap(self) -> None:
        modes, wrapped = QTextOption.WrapMode, self._wrappable and self.wrap.isChecked()
        self.text.setWordWrapMode(modes.WrapAtWordBoundaryOrAnywhere if wrapped else modes.NoWrap)
