"""Asks for a feature's new value, beside the stored one."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QComboBox, QWidget

from viewer.content.annotations.labels import Labels
from viewer.core.formatting import printable
from viewer.core.values import Steps
from viewer.dataset.record import StoredRecord
from viewer.table.marks.editing import json_of
from viewer.table.marks.mark import json_text
from viewer.ui.marks.dialogs import MarkDialog
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, plain_label

_MOST_ITEMS, _MOST_CHARACTERS = 1000, 30_000  # what one line can take
_MOST_CLASSES = 30_000
_ABOUT = "The files stay as they are. An export writes the new value."


@dataclass(frozen=True, slots=True)
class Editable:
    """A stored value as JSON, which is empty if the record lacks it."""

    text: str = ""

    @property
    def is_line(self) -> bool:
        """One text of one line, which is typed without quotes."""
        value = _single(json.loads(self.text or "null"))
        return isinstance(value, str) and value.isprintable()


def _single(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def editable_features(record: StoredRecord, names: list[str]) -> dict[str, Editable]:
    """Of numbers and texts that are short enough to type. It decodes, so a worker runs it."""
    found, values = dict[str, Editable](), record.readable()[0]
    for name in dict.fromkeys([*names, *values]):
        value = values.get(name)
        if value is None:
            found |= {name: Editable()} if record.payload is not None else {}
        elif isinstance(value, list):
            text = json_of(value) if sum(map(len, value)) < _MOST_CHARACTERS else None
            if text and not any(isinstance(one, dict) for one in json.loads(text)):
                found[name] = Editable(text)
        elif not isinstance(value, Steps) and value.size <= _MOST_ITEMS:
            items = value[()]
            if items.dtype.kind == "f":  # with the fewest digits that give the same number
                items = items.astype(str).astype(float)
            found |= {name: Editable(json_of(items))} if items.dtype.kind in "iufbSU" else {}
    return found


class EditDialog(MarkDialog):
    """It stays open until it is told that the value was saved, so that a refusal can be mended."""

    asked = Signal(str, object)  # a feature, and its JSON or None to drop the edit

    def __init__(
        self,
        parent: QWidget,
        subject: str,
        stored: Mapping[str, Editable],
        edits: Mapping[str, str],
        classes: Mapping[str, Labels],
    ) -> None:
        super().__init__(parent, f"Edit {subject}", "Set", "Restore Stored Value")
        self._stored, self._edits, self._classes = stored, edits, classes
        self._ids: dict[str, int] = {}
        self.feature, self.old, self.new = QComboBox(), ElidedLabel(), QComboBox(editable=True)
        self.new.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.new.setCompleter(None)  # type: ignore[arg-type]  # it would make 1 into 10
        for box in (self.feature, self.new):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        self.feature.addItems(list(stored))
        self.refusal = plain_label(wrap=True)
        colours = self.refusal.palette()
        colours.setColor(QPalette.ColorRole.WindowText, theme.colour("error"))
        self.refusal.setPalette(colours)
        self.form.addRow("&Feature:", self.feature)
        self.form.addRow("Stored:", self.old)
        self.form.addRow("&New:", self.new)
        self.form.addRow("", self.refusal)
        self.form.addRow("", plain_label(_ABOUT, muted=True))
        self.form.addRow(self.buttons)
        self.setMinimumWidth(520)
        self.feature.currentIndexChanged.connect(self._show_feature)
        self._show_feature()

    def refuse(self, reason: str) -> None:
        self.refusal.setText(printable(reason))
        self.form.setRowVisible(self.refusal, bool(reason))
        self.resize(self.width(), max(self.heightForWidth(self.width()), self.sizeHint().height()))
        self.new.setFocus()
        if field := self.new.lineEdit():
            field.selectAll()

    def accept(self) -> None:
        name, typed, removing = self.feature.currentText(), self.new.currentText(), self.removing
        self.removing, stored = False, self._stored[name]
        text = json_text(typed)
        if not stored.is_line:
            with suppress(ValueError, RecursionError):  # then it is text, which may not fit
                text = json_text(json.loads(str(self._ids.get(typed.strip(), typed))))
        self.asked.emit(name, None if removing else text)

    def _show_feature(self) -> None:
        name = self.feature.currentText()
        stored, labels = self._stored[name], self._classes.get(name)
        ids = labels.ids.tolist()[:_MOST_CLASSES] if labels and not stored.is_line else []
        named = {one: labels.name_of(one) or "" for one in ids if labels}
        listed = {f"{one} {text}": one for one, text in named.items()}
        self._ids = {text: one for one, text in named.items() if not text.isdecimal()} | listed

        def shown(text: str) -> str:
            value = _single(json.loads(text))
            if isinstance(value, int | float) and value in named:
                return f"{int(value)} {named[int(value)]}"
            return value if stored.is_line and isinstance(value, str) else json_text(value)

        self.old.setText(shown(stored.text) if stored.text else "nothing in this record")
        self.new.clear()
        self.new.addItems(list(listed))
        start = self._edits.get(name, stored.text)
        self.new.setCurrentText(shown(start) if start else "")
        self.refuse("")
