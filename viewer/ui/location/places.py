"""The folders that were browsed last. None is kept with a password or a query."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QToolButton,
    QWidget,
)

from viewer.core.formatting import printable
from viewer.storage.paths import lasting_paths, public_path
from viewer.ui.location.address import parent_of, shown_name
from viewer.ui.session.settings import Settings
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel

_KEY, _KEPT = "places", 12


class PlaceList(QListWidget):
    chosen = Signal(str)

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self.setAccessibleName("Recent places")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.viewport().setAutoFillBackground(False)
        self.clicked.connect(self._choose)
        self.places = self._stored()
        self._fill()

    def _stored(self) -> list[str]:
        self._settings.refresh()
        stored: list[object] = self._settings.get(_KEY, [])
        return [one for one in stored if isinstance(one, str) and one]

    def remember(self, folder: str) -> None:
        (place,) = lasting_paths([folder])
        place = place.rstrip("/") if parent_of(place) else place
        self._settings.set(_KEY, list(dict.fromkeys([place, *self._stored()]))[:_KEPT])
        if place not in self.places:  # the others stay where the pointer left them
            self.places = self._stored()
            self._fill()

    def forget(self, place: str) -> None:
        self.places = [one for one in self._stored() if one != place]
        self._settings.set(_KEY, self.places)
        self._fill()

    def _fill(self) -> None:
        self.clear()
        for place in self.places:
            item, row = QListWidgetItem(self), self._row(place)
            item.setData(Qt.ItemDataRole.AccessibleTextRole, printable(place))
            item.setSizeHint(row.minimumSizeHint())
            self.setItemWidget(item, row)

    def _row(self, place: str) -> QWidget:
        row, forget = QWidget(), QToolButton(autoRaise=True)
        name = ElidedLabel(printable(shown_name(place)), middle=True)
        above = ElidedLabel(printable(public_path(parent_of(place) or place)), middle=True)
        above.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        forget.setIcon(theme.icon("close"))
        forget.setToolTip("Forget this place (Delete)")
        forget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        forget.clicked.connect(lambda: self.forget(place))
        row.setCursor(Qt.CursorShape.PointingHandCursor)
        layout = QGridLayout(row)
        layout.setContentsMargins(4, 5, 0, 5)
        layout.setSpacing(0)
        layout.addWidget(name, 0, 0)
        layout.addWidget(above, 1, 0)
        layout.addWidget(forget, 0, 1, 2, 1)
        layout.setColumnStretch(0, 1)
        return row

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(self.places[index.row()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.currentIndex()
        if current.isValid() and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.forget(self.places[current.row()])
        elif current.isValid() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose(current)
        else:
            super().keyPressEvent(event)
