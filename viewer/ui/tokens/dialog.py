"""Asks for a tokenizer, and for the features that are read with it."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from viewer.core.formatting import printable
from viewer.dataset.options import TokenChoice
from viewer.ui.widgets import theme
from viewer.ui.widgets.dialogs import ask_to_open
from viewer.ui.widgets.labels import button, plain_label

_HELP = (
    "Choose a tokenizer.json, a SentencePiece model or a vocab.txt. Or type the name of a model "
    "on the Hugging Face Hub, and its tokenizer is downloaded."
)
_KINDS = "Tokenizers (*.json *.model *.spm *.txt)"
_Button = QDialogButtonBox.StandardButton


class TokenizerDialog(QDialog):
    """It stays open while a choice is tried, so that a mistake can be mended."""

    chosen = Signal(object)  # a TokenChoice, or None for no tokenizer

    def __init__(
        self, parent: QWidget, source: str, features: Mapping[str, bool], near: str
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tokenizer")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._names = list(features)
        self.source = QLineEdit(
            source, placeholderText="A file, or a name such as openai-community/gpt2"
        )
        self.source.setAccessibleName("Tokenizer")
        browse = button(
            "Browse…", lambda: ask_to_open(self, "Tokenizer", near, self.source.setText, _KINDS)
        )
        self.features = QListWidget()
        self.features.setMaximumHeight(130)
        if theme.is_dark():  # Qt outlines a tick box in a darker shade of this role
            colours = self.features.palette()
            colours.setColor(QPalette.ColorRole.Window, theme.colour("muted"))
            self.features.setPalette(colours)
        for name, ticked in features.items():
            item = QListWidgetItem(printable(name), self.features)
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.message = plain_label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        self.buttons.accepted.connect(self._submit)
        self.buttons.rejected.connect(self.reject)
        self.none = button("Use None", lambda: self.chosen.emit(None))
        self.buttons.addButton(self.none, QDialogButtonBox.ButtonRole.ResetRole)
        self.none.setVisible(bool(source))
        line, layout = QHBoxLayout(), QVBoxLayout(self)
        line.addWidget(self.source, 1)
        line.addWidget(browse)
        layout.addWidget(plain_label(_HELP, wrap=True))
        layout.addLayout(line)
        title = (
            "These features hold token ids:"
            if features
            else "The first records have no list of whole numbers."
        )
        for part in (plain_label(title), self.features, self.message, self.buttons):
            layout.addWidget(part)
        self.features.setVisible(bool(features))
        self.setMinimumWidth(500)

    def _submit(self) -> None:
        ticks = (self.features.item(at).checkState() for at in range(len(self._names)))
        picked = [
            name
            for name, tick in zip(self._names, ticks, strict=True)
            if tick == Qt.CheckState.Checked
        ]
        if self._names and not picked:
            self.tell("Tick the features that hold token ids.")
            return
        self.tell("Loading the tokenizer…", failed=False)
        self.chosen.emit(TokenChoice(self.source.text().strip(), tuple(picked)))

    def tell(self, text: str, failed: bool = True) -> None:
        palette = self.message.palette()
        palette.setColor(
            QPalette.ColorRole.WindowText, theme.colour("error" if failed else "muted")
        )
        self.message.setPalette(palette)
        self.message.setText(printable(text))
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
