"""Says, above the pane, what is wrong with the record or the value."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QWidget

from viewer.content.model import NOTHING
from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import printable
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.theme import MARGIN

_TOLD, _CHARACTERS = 3, 420


def _findings(subject: Subject) -> list[Finding]:
    """Those of a record's frame, or of an array shown whole."""
    if subject.record is not None:
        return list(subject.record.findings)
    return [fault for _, fault in subject.shard.table.faults_of(subject.feature)]


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.kind = "error"
        self._icon, self.text = QLabel(), plain_label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setMinimumWidth(60)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(MARGIN, 6, MARGIN, 6)
        layout.addWidget(self._icon, 0, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.text, 1)
        self.hide()

    def show_for(self, subject: Subject, faults: list[str]) -> None:
        findings = _findings(subject)
        damage = [f"{kind_title(one.kind)}. {one.message}" for one in findings]
        lines = [
            printable(one if len(one) <= _CHARACTERS else f"{one[:_CHARACTERS]}…")
            for one in [*damage, *faults][:_TOLD]
        ]
        # The complete rows of an array that was merely cut are sound.
        cut = subject.record is None and all(one.kind == "truncated" for one in findings)
        if damage and subject.focus.content.kind != NOTHING and not cut:
            lines.append("What is shown below may be wrong.")
        self.text.setText("\n".join(lines))
        self.setVisible(bool(lines))
        if lines:
            self.kind = "error" if damage else "warning"
            self._icon.setPixmap(theme.icon(self.kind).pixmap(16, 16))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(f"{self.kind}_fill"))
