"""What the confusion matrix and the map share: a row of choices above a chart that filters."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.dataset.row_set import Choice
from viewer.ui.filter.controller import Filtering
from viewer.ui.jobs.runner import Job, Runner
from viewer.ui.session.session import Session
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.labels import button, plain_label


class ChartPanel(QWidget):
    def __init__(self, session: Session, shell: Shell, chart: QWidget) -> None:
        super().__init__()
        self.session, self.shell = session, shell
        self.note = plain_label(wrap=True, muted=True)
        self._choices = QHBoxLayout()
        self._choices.addWidget(button("Close", self.hide))
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(8, 6, 8, 6)
        self.column.addLayout(self._choices)
        self.column.addWidget(chart, 1)
        self.column.addWidget(self.note)
        shell.add_panel(self, "beside")

    def add_choice(self, title: str, then: Callable[[], object]) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(title)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        box.activated.connect(lambda _: then())
        place = self._choices.count() - 1
        self._choices.insertWidget(place, box, 1)
        self._choices.insertWidget(place, plain_label(title, muted=True))
        return box

    def start(
        self, runner: Runner, text: str, task: Callable[..., Any], then: Callable[[Any], object]
    ) -> None:
        """Run a task over the files in scope."""
        task = partial(task, over=Choice(shards=list(self.session.scope)))
        work = self.session.pass_of(lambda: task, skips=self.session.narrowed)
        job = Job(text, work, then, None, lambda error: self.note.setText(explain(error)))
        job.on_cancel = lambda: self.note.setText("Cancelled.")
        runner.start(job)

    def filter_to(self, condition: str, adding: bool) -> None:
        """Asking for the same again takes the filter away."""
        if adding:
            self.shell.controller(Filtering).narrow(condition)
        else:
            undoing = condition == self.session.view.condition
            self.session.change(condition="" if undoing else condition)


def fill(box: QComboBox, choices: Iterable[tuple[str, Any]], wishes: Iterable[Any]) -> None:
    """With texts and their data. The first of the `wishes` that is on offer is chosen."""
    box.clear()
    for text, data in choices:
        box.addItem(printable(text), data)
    box.setCurrentIndex(next((n for n in map(box.findData, wishes) if n >= 0), 0))
