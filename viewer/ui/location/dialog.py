"""The Open Location dialog."""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPalette, QShortcut
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.core.errors import ReadError, explain
from viewer.core.formatting import byte_size, counted
from viewer.storage.paths import NetworkError, is_url, is_web, join, public_path
from viewer.storage.questions import ask_again
from viewer.ui.jobs.lane import Lane
from viewer.ui.location.address import (
    WILDCARD,
    FolderContents,
    NoSuchAddress,
    look_at,
    parent_of,
    tidied,
    with_login,
)
from viewer.ui.location.listing import EntryList
from viewer.ui.location.message import AddressMessage
from viewer.ui.location.places import PlaceList
from viewer.ui.session.settings import Settings
from viewer.ui.widgets import theme
from viewer.ui.widgets.keys import key_text, shortcuts
from viewer.ui.widgets.labels import ElidedLabel, button, plain_label

_UNLISTED = (
    "Files may be readable even so. Type the whole address of one, or of a set such as "
    "train@64 or shard-{000..146}.tar, and choose Open."
)


class LocationDialog(QDialog):
    """`_here` may hold a password. It is shown and stored only through `public_path`."""

    chosen = Signal(object)  # the paths to open

    def __init__(self, parent: QWidget, settings: Settings) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open Location")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._lane, self._here, self._absent = Lane(self), "", False
        self._contents: FolderContents | None = None
        self.up = QToolButton()
        self.up.setIcon(theme.icon("up"))
        self.up.setToolTip(f"Up to the folder above ({key_text('Alt+Up')})")
        self.up.setShortcut("Alt+Up")
        self.address = QLineEdit(placeholderText="Address of a folder or a file")
        self.filter = QLineEdit(placeholderText="Filter, or train-*", clearButtonEnabled=True)
        self.go = button("Go", self._go_to_typed)
        self.entries, self.places = EntryList(), PlaceList(settings)
        self.message = AddressMessage(self._stop, self._go_to_typed)
        self.summary, self.open_button = ElidedLabel(), button("Open", self._open)
        self._pages, self._side = QStackedWidget(), QWidget()
        self._lay_out()
        self.up.clicked.connect(self._go_up)
        self.entries.left.connect(self._go_up)
        self.entries.chosen.connect(self._enter)
        self.entries.selectionModel().selectionChanged.connect(self._show_choice)
        self.address.textEdited.connect(self._show_choice)
        self.filter.textChanged.connect(self._show_entries)
        self.places.chosen.connect(lambda place: self._browse(with_login(place, self._here), True))
        QShortcut(shortcuts("Ctrl+L")[0], self).activated.connect(self._edit_address)
        self.finished.connect(self._lane.cancel)
        self.message.welcome()
        self._show_choice()
        self.address.setFocus()

    def _lay_out(self) -> None:
        self.filter.setFixedWidth(170)
        top, middle, bottom = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        for widget in (self.up, self.address, self.go, self.filter):
            top.addWidget(widget)
        side = QVBoxLayout(self._side)
        side.setContentsMargins(0, 4, 0, 0)
        side.addWidget(heading := plain_label("Recent places", muted=True))
        side.addWidget(self.places)
        heading.setIndent(4)
        self._side.setFixedWidth(210)
        self._side.setVisible(bool(self.places.places))
        self._pages.setFrameShape(QFrame.Shape.StyledPanel)
        self._pages.setBackgroundRole(QPalette.ColorRole.Base)
        self._pages.setAutoFillBackground(True)
        self._pages.addWidget(self.message)
        self._pages.addWidget(self.entries)
        middle.addWidget(self._side)
        middle.addWidget(self._pages, 1)
        buttons = QDialogButtonBox()
        buttons.addButton(self.open_button, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(button("Cancel", self.reject), QDialogButtonBox.ButtonRole.RejectRole)
        self.summary.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        bottom.addWidget(self.summary, 1)
        bottom.addWidget(buttons)
        layout = QVBoxLayout(self)
        layout.setSpacing(theme.MARGIN)
        for line in (top, middle, bottom):
            layout.addLayout(line)
        for pair in pairwise((self.address, self.go, self.filter, self.entries, self.places)):
            self.setTabOrder(*pair)
        self.resize(840, 520)

    @property
    def _typed(self) -> str:
        return with_login(tidied(self.address.text()), self._here)

    @property
    def _edited(self) -> bool:
        return self.address.text() != public_path(self._here)

    def _edit_address(self) -> None:
        self.address.setFocus()
        self.address.selectAll()

    def _go_to_typed(self) -> None:
        if address := self._typed:
            self._browse(address, address.endswith("/"), remember=True)

    def _go_up(self) -> None:
        if self._here and (above := parent_of(self._here)):
            self._browse(above, True)

    def _browse(self, address: str, is_folder: bool, remember: bool = False) -> None:
        ask_again()
        self._arrive(address, None)
        self.message.wait(f"Reading {public_path(address)}")
        work = partial(look_at, address, is_folder)
        self._lane.submit(work, partial(self._take, remember), self._fail)

    def _arrive(self, address: str, contents: FolderContents | None) -> None:
        self._here, self._contents, self._absent = address, None, False
        self.address.setText(public_path(address))
        self.filter.setText(contents.wildcard if contents else "")
        self._contents = contents
        self._show_entries()

    def _take(self, remember: bool, contents: FolderContents | None) -> None:
        if contents is None:
            self._finish([self._here])
            return
        typing = self.address.text() if self._edited else None
        self._arrive(contents.path, contents)
        if remember:
            self.places.remember(contents.path)
            self._side.show()
        if typing is not None:
            self.address.setText(typing)
            self._show_choice()
        elif self.entries.count:
            self.entries.setFocus()

    def _fail(self, error: Exception) -> None:
        absent = isinstance(error, NoSuchAddress)
        refused = isinstance(error, ReadError) and not isinstance(error, NetworkError)
        unlisted = is_web(self._here) if absent else is_url(self._here)
        self._absent = absent or not isinstance(error, ReadError)
        self.message.say("warning", explain(error), _UNLISTED * (refused and unlisted), again=True)
        self._show_choice()

    def _stop(self) -> None:
        self._lane.cancel()
        self.message.say("info", "Stopped before the folder was listed.", again=True)
        self.address.setFocus()

    def _show_entries(self) -> None:
        contents = self._contents
        self.entries.fill(contents or FolderContents(""), self.filter.text().strip())
        if contents and not self.entries.count:
            nothing = "No name fits the filter." if contents.entries else "This folder is empty."
            self.message.say("folder", nothing)
        if self.entries.hasFocus() and not self.entries.count:
            self.address.setFocus()
        self._pages.setCurrentWidget(self.entries if self.entries.count else self.message)
        self._show_choice()

    def _choice(self) -> tuple[str, list[str]]:
        """What the Open button says, and what it opens."""
        contents, wanted = self._contents, self.filter.text().strip()
        if self._edited or contents is None:
            usable = self._typed and (self._edited or not self._absent)
            return "Open", [self._typed] if usable else []
        if selected := self.entries.selected():
            text = f"Open {len(selected):,} Selected" if len(selected) > 1 else "Open"
            return text, [entry.path for entry in selected]
        if not wanted:
            return "Open This Folder", [contents.path] if contents.entries else []
        count, pattern = self.entries.count, join(contents.path, wanted)
        # A wildcard is kept as one, so that it takes in later shards too.
        plain = not WILDCARD.search(public_path(contents.path)) and not set(wanted) & set("{@#")
        if count and WILDCARD.search(wanted) and plain and public_path(pattern).endswith(wanted):
            return f"Open {count:,} Matching", [pattern]
        return f"Open {count:,} Matching", [entry.path for entry in self.entries.shown()]

    def _show_choice(self) -> None:
        text, paths = self._choice()
        self.open_button.setText(text)
        self.open_button.setEnabled(bool(paths))
        self.go.setEnabled(bool(self.address.text().strip()))
        self.up.setEnabled(bool(self._here and parent_of(self._here)))
        self.filter.setEnabled(self._contents is not None)
        entries = self.entries.selected()
        ending, entries = " selected" * bool(entries), entries or self.entries.shown()
        sizes = [entry.size for entry in entries if not entry.is_folder]
        counts = {"folder": len(entries) - len(sizes), "file": len(sizes)}
        said = ", ".join(counted(count, noun) for noun, count in counts.items() if count) + ending
        self.summary.setText(f"{said} · {byte_size(sum(sizes))}" if any(sizes) else said)

    def _enter(self) -> None:
        selected = self.entries.selected()
        if len(selected) == 1 and selected[0].is_folder:
            self._browse(selected[0].path, True)
        elif selected:
            self._finish([entry.path for entry in selected])
        else:
            self._open()

    def _open(self) -> None:
        if paths := self._choice()[1]:
            self._finish(paths)

    def _finish(self, paths: list[str]) -> None:
        if self._contents and not self._edited:
            self.places.remember(self._contents.path)
        self.accept()
        self.chosen.emit(paths)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, focus = event.key(), self.focusWidget()
        entering = key in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if key == Qt.Key.Key_Escape and self._lane.busy:
            self._stop()
        elif key == Qt.Key.Key_Down and self.entries.count:
            self.entries.setFocus()
            self.entries.selectRow(0)
        elif entering and focus is self.filter:
            if self.entries.count == 1:
                self.entries.selectRow(0)
            self._enter()
        elif entering and isinstance(focus, QAbstractButton):
            focus.click()
        elif entering:
            self._go_to_typed()
        else:
            super().keyPressEvent(event)
