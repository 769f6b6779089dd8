"""What stands in place of a listing: examples, a wait, or what went wrong."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QProgressBar, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import button, plain_label

_CENTRE = Qt.AlignmentFlag.AlignHCenter
_SELECTABLE = Qt.TextInteractionFlag.TextSelectableByMouse
_CHARACTERS = 700
_EXAMPLES = {
    "SSH server": "sftp://user@host/data",
    "Amazon S3": "s3://bucket/folder",
    "Google Cloud": "gs://bucket/folder",
    "Web server": "https://host/folder",
    "Hugging Face": "hf://datasets/owner/name",
    "Some shards": "/data/train-*  or  /data/train@64",
}


class AddressMessage(QWidget):
    def __init__(self, stop: Callable[[], object], again: Callable[[], object]) -> None:
        super().__init__()
        self._sign, self._examples = QLabel(), QWidget()
        self.text, self.advice = plain_label(wrap=True), plain_label(wrap=True, muted=True)
        self.bar = QProgressBar(maximum=0, textVisible=False)
        self.bar.setFixedSize(220, 8)
        self.stop, self.again = button("Stop", stop), button("Try again", again)
        form = QFormLayout(self._examples)
        form.setHorizontalSpacing(18)
        for kind, address in _EXAMPLES.items():
            example = plain_label(address)
            example.setFont(theme.fixed_font())
            example.setTextInteractionFlags(_SELECTABLE)
            form.addRow(plain_label(kind, muted=True), example)
        buttons, layout = QHBoxLayout(), QVBoxLayout(self)
        for one in (self.stop, self.again):
            buttons.addWidget(one, alignment=_CENTRE)
        for label in (self.text, self.advice):
            label.setAlignment(_CENTRE)
            label.setMinimumWidth(1)
            label.setTextInteractionFlags(_SELECTABLE)
        layout.setContentsMargins(32, 8, 32, 8)
        layout.setSpacing(10)
        layout.addStretch(3)
        layout.addWidget(self._sign, alignment=_CENTRE)
        layout.addWidget(self.text)
        layout.addWidget(self._examples, alignment=_CENTRE)
        layout.addWidget(self.bar, alignment=_CENTRE)
        layout.addWidget(self.advice)
        layout.addLayout(buttons)
        layout.addStretch(4)

    def welcome(self) -> None:
        advice = "Logins come from where ssh and the providers' own tools keep them."
        self.say("link", "Type the address of a folder or a file, and press Enter.", advice)
        self._examples.show()

    def wait(self, text: str) -> None:
        self.say("link", text)
        self.bar.show()
        self.stop.show()

    def say(self, sign: str, text: str, advice: str = "", again: bool = False) -> None:
        self._sign.setPixmap(theme.icon(sign).pixmap(36, 36))
        lines = text[:_CHARACTERS].splitlines()
        self.text.setText("\n".join(map(printable, lines)) + "…" * (len(text) > _CHARACTERS))
        self.advice.setText(advice)
        self.advice.setVisible(bool(advice))
        self.again.setVisible(again)
        for part in (self._examples, self.bar, self.stop):
            part.hide()
