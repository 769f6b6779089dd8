"""The field that takes a condition or words, with completion and a history."""

import re
from collections.abc import Collection
from functools import partial

from PySide6.QtCore import QEvent, QKeyCombination, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCompleter, QLineEdit, QMenu

from viewer.core.formatting import printable
from viewer.table.sql_columns import quoted
from viewer.ui.session.settings import Settings
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import menu_text, tooltip

_HISTORY, _REMEMBERED = "filters", 30
_Key = Qt.Key
_ENTER = (_Key.Key_Return, _Key.Key_Enter)
_EXPORT = QKeyCombination(Qt.KeyboardModifier.ControlModifier, _Key.Key_E)
_TOKEN = re.compile(r"""'[^']*'?|"(?:[^"]|"")*"?|\w[\w/]*""")
_HELP = """Type a SQL condition, or plain words to search the text features, and press Enter.
    label = 3 AND score > 0.5
    "image/height" < 64 OR name LIKE 'cat%'
    list_contains(tags, 'night')
Tab completes a feature's name. Up and Down go through earlier filters."""


class FilterBar(QLineEdit):
    submitted = Signal(str)
    left = Signal()

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            placeholderText="Filter: label = 3 AND score > 0.5, or words to search for"
        )
        self.setAccessibleName("Filter")
        self.setToolTip(tooltip(_HELP))
        self._settings = settings
        self._applied, self._mistaken = "", False
        self._recalled, self._draft = -1, ""
        self._calls: Collection[str] = ()
        self._names = QStringListModel(self)
        self.completion = QCompleter(self._names, self)
        self.completion.setWidget(self)
        self.completion.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.completion.setFilterMode(Qt.MatchFlag.MatchContains)
        self.completion.activated.connect(self._complete)
        self.addAction(theme.icon("filter"), QLineEdit.ActionPosition.LeadingPosition)
        trailing = QLineEdit.ActionPosition.TrailingPosition
        earlier = self.addAction(theme.icon("history"), trailing)
        earlier.setToolTip("Earlier filters")
        earlier.triggered.connect(self.show_history)
        self._clear = self.addAction(theme.icon("close"), trailing)
        self._clear.setToolTip("Clear the filter")
        self._clear.setVisible(False)
        self._clear.triggered.connect(lambda: self.submit(""))
        self.textChanged.connect(lambda text: self._clear.setVisible(bool(text)))
        self.textChanged.connect(lambda: self.show_mistake(False))
        self.textEdited.connect(self._note_edit)

    @property
    def history(self) -> list[str]:
        stored: list[object] = self._settings.get(_HISTORY, [])
        return [one for one in stored if isinstance(one, str)]

    def remember(self, text: str) -> None:
        if text and self.history[:1] != [text]:
            self._settings.set(_HISTORY, list(dict.fromkeys([text, *self.history]))[:_REMEMBERED])

    def offer(self, names: Collection[str], calls: Collection[str] = ()) -> None:
        """Names are put in quotes when they are completed, and `calls` are not."""
        self._calls = calls
        self._names.setStringList([*sorted(names, key=str.casefold), *calls])
        if self.isModified() and self.hasFocus():
            self._note_edit()

    def submit(self, text: str) -> None:
        if text != self.text():
            self.setText(text)
        self._recalled = -1
        self.submitted.emit(text.strip())

    def show_applied(self, text: str) -> None:
        """The field is tinted while it holds what the rows were chosen by, and else faded."""
        self._applied = text
        self.show_mistake(self._mistaken and text != self.text().strip())

    def show_mistake(self, mistaken: bool = True) -> None:
        self._mistaken = mistaken
        self.update()

    def point_at(self, start: int, stop: int) -> None:
        text = self.text()
        skipped = len(text) - len(text.lstrip())
        # Qt counts in UTF-16.
        first, last = (len(text[: skipped + end].encode("utf-16-le")) // 2 for end in (start, stop))
        self.setSelection(first, last - first)

    def show_history(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text in self.history:
            shown = self.fontMetrics().elidedText(printable(text), Qt.TextElideMode.ElideRight, 600)
            menu.addAction(menu_text(shown), partial(self.submit, text))
        menu.addSeparator()
        forget = menu.addAction("Clear List", lambda: self._settings.set(_HISTORY, []))
        forget.setEnabled(bool(self.history))
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _before_cursor(self) -> str:
        return self.text().encode("utf-16-le")[: 2 * self.cursorPosition()].decode("utf-16-le")

    def _partial_name(self) -> str | None:
        """What is typed of a name at the cursor, with its opening quote if it has one."""
        before = self._before_cursor()
        last = next((one[0] for one in _TOKEN.finditer(before) if one.end() == len(before)), "")
        closed = last.startswith('"') and last.count('"') % 2 == 0
        return None if not last or closed or last[0] == "'" or last[0].isdigit() else last

    def _note_edit(self) -> None:
        self._recalled = -1
        typed, popup = self._partial_name(), self.completion.popup()
        assert popup
        self.completion.setCompletionPrefix((typed or "").removeprefix('"').replace('""', '"'))
        if typed and self.completion.completionCount():
            place = self.cursorRect().adjusted(0, 0, 0, 6)
            place.setWidth(min(max(popup.sizeHintForColumn(0) + 30, 180), 500))
            popup.setStyleSheet("QListView { border: 1px solid palette(highlight) }")
            self.completion.complete(place)
        else:
            popup.hide()

    def _complete(self, name: str) -> None:
        if typed := self._partial_name():
            self.cursorBackward(True, len(typed))
            self.insert(f"{name if name in self._calls else quoted(name)} ")

    def _recall(self, step: int) -> None:
        history = self.history
        if self._recalled < 0:
            self._draft = self.text()
        history = [one for one in history if one != self._draft]
        self._recalled = min(max(self._recalled + step, -1), len(history) - 1)
        self.setText(history[self._recalled] if self._recalled >= 0 else self._draft)

    def event(self, event: QEvent) -> bool:
        overriding = event.type() == QEvent.Type.ShortcutOverride
        if overriding and isinstance(event, QKeyEvent) and event.keyCombination() == _EXPORT:
            return False  # X11 would take it for "end of line"
        popup = self.completion.popup() if event.type() == QEvent.Type.KeyPress else None
        if isinstance(event, QKeyEvent) and popup and popup.isVisible():
            chosen = popup.currentIndex()
            if event.key() == _Key.Key_Tab or (event.key() in _ENTER and chosen.isValid()):
                popup.hide()
                self._complete(chosen.data() or self.completion.currentCompletion())
                event.accept()
                return True
            if event.key() in (*_ENTER, _Key.Key_Escape):
                popup.hide()
                if event.key() == _Key.Key_Escape:
                    return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self.submit(self.text())
        elif event.key() == _Key.Key_Escape:
            self.left.emit()
        elif event.key() in (_Key.Key_Up, _Key.Key_Down):
            self._recall(1 if event.key() == _Key.Key_Up else -1)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        inside = self.rect().adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            if self._mistaken:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(theme.colour("error"), 2))
                painter.drawRoundedRect(inside, 2, 2)
            elif self._applied and self.text().strip() == self._applied:
                painter.setOpacity(0.14)
                painter.fillRect(inside, theme.colour("accent"))
            elif self.text() and not self.hasFocus():
                painter.setOpacity(0.55)
                painter.fillRect(inside, theme.colour("base"))
