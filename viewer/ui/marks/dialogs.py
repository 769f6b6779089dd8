"""Asks for a tag, a note, or the tags that the number keys give."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from viewer.ui.widgets.labels import plain_label

TAG_KEYS = 9
_Role = QDialogButtonBox.ButtonRole


class MarkDialog(QDialog):
    """`go` is its default button. `other` takes something away, and sets `removing`."""

    def __init__(self, parent: QWidget, title: str, verb: str, removal: str = "") -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.form, self.removing = QFormLayout(self), False
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        self.go = self.buttons.addButton(verb, _Role.AcceptRole)
        self.other = self.buttons.addButton(removal, _Role.ActionRole)
        self.other.setVisible(bool(removal))
        self.other.clicked.connect(self._remove)
        self.go.setDefault(True)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    def _remove(self) -> None:
        self.removing = True
        self.accept()


class TagDialog(MarkDialog):
    def __init__(self, parent: QWidget, subject: str, known: Sequence[str]) -> None:
        super().__init__(parent, f"Tag {subject}", "Tag", "Take It Away")
        self.field = QComboBox(editable=True)
        self.field.addItems(known)
        self.field.editTextChanged.connect(self._follow)
        self.field.setEditText("")
        self.form.addRow("&Tag:", self.field)
        self.form.addRow(self.buttons)
        self.field.setFocus()
        self._follow()

    @property
    def tag(self) -> str:
        return self.field.currentText().strip()

    def _follow(self) -> None:
        for button in (self.go, self.other):
            button.setEnabled(bool(self.tag))


class NoteDialog(MarkDialog):
    def __init__(self, parent: QWidget, subject: str, note: str) -> None:
        super().__init__(parent, f"Note on {subject}", "Save", "Remove Note")
        self.field = QLineEdit(note)
        self.field.selectAll()
        self.form.addRow("&Note:", self.field)
        self.form.addRow(self.buttons)
        self.field.setFocus()


class TagKeysDialog(MarkDialog):
    def __init__(self, parent: QWidget, tags: Sequence[str]) -> None:
        super().__init__(parent, "Tag Keys", "Save")
        self.fields = [QLineEdit(tag) for tag in tags]
        self.form.addRow(plain_label("Each key gives the selection its tag, or takes it away."))
        for digit, field in enumerate(self.fields, 1):
            self.form.addRow(f"Key &{digit}:", field)
        self.form.addRow(self.buttons)
        self.fields[0].setFocus()
