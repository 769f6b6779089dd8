"""Long work in the status bar, each piece with its progress and Cancel."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QToolButton, QWidget
from shiboken6 import isValid

from viewer.ui.widgets.labels import ElidedLabel

_STEPS = 1000  # a progress bar counts in 32 bits


class Task:
    """A handle on one piece of work. It is harmless to use after its end."""

    def __init__(self, activity: "Activity", text: str, cancel: Callable[[], object]) -> None:
        self._activity, self._cancel = activity, cancel
        self.widget, self.label = QWidget(), ElidedLabel(text)
        self.label.setMaximumWidth(280)
        self.bar = QProgressBar(maximum=0, format="%p%")
        self.bar.setFixedSize(120, self.label.fontMetrics().height() + 2)
        self.button = QToolButton()
        self.button.setText("Cancel")
        self.button.clicked.connect(lambda: self.cancel())
        layout = QHBoxLayout(self.widget)
        layout.setContentsMargins(8, 0, 0, 0)
        for part in (self.label, self.bar, self.button):
            layout.addWidget(part)

    def update(self, fraction: float | None = None, text: str | None = None) -> None:
        if self in self._activity.tasks and isValid(self.widget):
            if fraction is not None:
                # Or the bar would paint at once, and with it all else that awaits a paint.
                self.bar.setUpdatesEnabled(False)
                self.bar.setMaximum(_STEPS)
                self.bar.setValue(round(fraction * _STEPS))
                self.bar.setUpdatesEnabled(True)
            if text is not None:
                self.label.setText(text)

    def cancel(self) -> None:
        if self in self._activity.tasks:
            self.end()
            self._cancel()

    def end(self) -> None:
        if self in self._activity.tasks:
            self._activity.tasks.remove(self)
            if isValid(self.widget):
                self.widget.hide()
                self.widget.deleteLater()


class Activity(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[Task] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def begin(self, text: str, cancel: Callable[[], object]) -> Task:
        task = Task(self, text, cancel)
        self.tasks.append(task)
        self._layout.addWidget(task.widget)
        return task

    def cancel_all(self) -> None:
        for task in list(self.tasks):
            task.cancel()
