"""The middle of the window: one session's table and gallery, beside the health strip."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from viewer.ui.browser.gallery import Gallery
from viewer.ui.browser.health_strip import HealthStrip
from viewer.ui.browser.row_view import RowView
from viewer.ui.browser.table import TableView
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings

if TYPE_CHECKING:
    from viewer.ui.browser.gallery_bar import GalleryBar
    from viewer.ui.browser.objects.page import ObjectsPage


class Browser(QWidget):
    def __init__(self, session: Session, settings: Settings) -> None:
        super().__init__()
        self.table = TableView(session)
        self.gallery = Gallery(session)
        self.strip = HealthStrip(session)
        self._session, self._settings = session, settings
        self.gallery_bar: GalleryBar | None = None
        self.objects: ObjectsPage | None = None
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
        self.gallery.activated.connect(lambda: session.change(gallery=False))
        session.watch(self._show_view, "gallery", "objects")
        self._show_view()

    @property
    def view(self) -> RowView:
        return self.gallery if self._stack.currentWidget() is self.gallery else self.table

    def focus(self) -> None:
        (self._stack.currentWidget() or self.table).setFocus()

    def resize_tiles(self, direction: int) -> None:
        self._session.change(gallery=True)
        if bar := self.gallery_bar:
            bar.sizes.setValue(bar.sizes.value() + direction * bar.sizes.pageStep())

    def _show_view(self) -> None:
        shown = self._session.view.gallery
        if shown and self.gallery_bar is None:
            from viewer.ui.browser.gallery_bar import GalleryBar

            self.gallery_bar = GalleryBar(self.gallery, self._settings)
            self.gallery_bar.applied.connect(self._tell_objects)
            self._layout.insertWidget(0, self.gallery_bar)
        if self.gallery_bar:
            self.gallery_bar.setVisible(shown)
        objects = shown and self._session.view.objects
        if objects and self.objects is None:
            from viewer.ui.browser.objects.page import ObjectsPage

            self.objects = ObjectsPage(self.gallery)
            self._stack.addWidget(self.objects)
        tiles = self.objects if objects and self.objects else self.gallery
        self._stack.setCurrentWidget(tiles if shown else self.table)
        self._tell_objects()
        self.focus()

    def _tell_objects(self) -> None:
        if self.objects:
            self.objects.tiles.follow(self._stack.currentWidget() is self.objects)
