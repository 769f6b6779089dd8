"""Shows a login's questions. The worker that asks waits for the answer; the window does not."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QWidget

from viewer.core.cancel import check_cancelled
from viewer.storage.questions import Question, drop_asker, use_asker
from viewer.ui.widgets.labels import plain_label

_POLL_SECONDS = 0.05
_WIDTH = 520


class Questions(QObject):
    _asked = Signal(object, object)  # a Question, and what takes the answer
    _withdrawn = Signal(object)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._shown: dict[object, QWidget] = {}
        self._asked.connect(self._show)
        self._withdrawn.connect(self._close)
        use_asker(ask := self._ask)
        self.destroyed.connect(lambda: drop_asker(ask))

    def _ask(self, question: Question) -> str | None:
        answers: SimpleQueue[str | None] = SimpleQueue()
        self._asked.emit(question, take := answers.put)
        try:
            while True:
                check_cancelled()
                with suppress(Empty):
                    return answers.get(timeout=_POLL_SECONDS)
        finally:
            with suppress(RuntimeError):  # the window is gone
                self._withdrawn.emit(take)

    def _show(self, question: Question, take: Callable[[str | None], None]) -> None:
        # Imported here, since PySide builds each class when it is first named.
        from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout

        dialog = self._shown[take] = QDialog(QApplication.activeModalWidget() or self._window)
        dialog.setObjectName("question")
        dialog.setWindowTitle(question.title)
        layout = QVBoxLayout(dialog)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        text = plain_label(question.text, wrap=True)
        text.setFixedWidth(_WIDTH)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout.addWidget(text)
        layout.addSpacing(6)
        field = QLineEdit(dialog)
        field.setVisible(bool(question.prompt))
        buttons = QDialogButtonBox()
        accept = buttons.addButton(question.accept, QDialogButtonBox.ButtonRole.AcceptRole)
        cancel = buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        if question.prompt:
            field.setAccessibleName(question.prompt)
            if question.hidden:
                field.setEchoMode(QLineEdit.EchoMode.Password)
            layout.addWidget(plain_label(question.prompt, wrap=True))
            layout.addWidget(field)
        layout.addWidget(buttons)
        # A stray Enter must not trust a host.
        (accept if question.prompt else cancel).setDefault(True)
        (field if question.prompt else cancel).setFocus()
        buttons.accepted.connect(dialog.accept)
        buttons.rejected.connect(dialog.reject)
        dialog.finished.connect(lambda accepted: take(field.text() if accepted else None))
        dialog.destroyed.connect(lambda: take(None))
        dialog.open()

    def _close(self, take: object) -> None:
        with suppress(RuntimeError):  # it went with the dialog that it stood on
            dialog = self._shown.pop(take)
            dialog.close()
            dialog.deleteLater()
