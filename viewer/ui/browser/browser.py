"""The middle of the window: one session's table and gallery, beside the health strip."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from viewer.ui.browser.gallery import Gallery
from viewer.ui.browser.health_strip import HealthStrip
from viewer.ui.browser.row_view import RowView
from viewer.ui.browser.table import TableView
from viewer.ui.session.columns import Arrangement, Columns
from viewer.ui.session.problem_map import ProblemMap
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings

if TYPE_CHECKING:
    from viewer.ui.browser.gallery_bar import GalleryBar


class Browser(QWidget):
    def __init__(self, session: Session, settings: Settings, arrangement: Arrangement) -> None:
        super().__init__()
        self.columns, self.problems = Columns(session, arrangement), ProblemMap(session)
        self.table = TableView(session, self.problems, self.columns)
        self.gallery = Gallery(session, self.problems)
        self.strip = HealthStrip(session, self.problems)
        self._settings = settings
        self.gallery_bar: GalleryBar | None = None
        self.setMinimumHeight(5 * self.table.line_height)  # whatever panels open below
        self._stack = QStackedWidget()
        self._stack.addWidget(self.table)
        self._stack.addWidget(self.gallery)
        line, self._layout = QHBoxLayout(), QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        self._layout.addLayout(line, 1)
        line.addWidget(self._stack, 1)
        line.addWidget(self.strip)

    @property
    def view(self) -> RowView:
        return self.gallery if self._stack.currentWidget() is self.gallery else self.table

    @property
    def busy(self) -> bool:
        return self.view.busy or self.problems.busy or self.strip.busy

    def show_gallery(self, shown: bool) -> None:
        if shown and self.gallery_bar is None:
            from viewer.ui.browser.gallery_bar import GalleryBar

            self.gallery_bar = GalleryBar(self.gallery, self.columns, self._settings)
            self._layout.insertWidget(0, self.gallery_bar)
        if self.gallery_bar:
            self.gallery_bar.setVisible(shown)
        self._stack.setCurrentWidget(self.gallery if shown else self.table)
        self.view.setFocus()
