"""Says, above the pane, what is wrong with the record or the value."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QWidget

from viewer.core.findings import kind_title
from viewer.core.wording import printable
from viewer.dataset.record import Record
from viewer.dataset.shard import Shard
from viewer.ui import theme
from viewer.ui.panes.parts import MARGIN
from viewer.ui.widgets import plain_label

_TOLD, _CHARACTERS = 3, 420


def damage_of(shard: Shard, record: Record | None, feature: str | None) -> list[str]:
    """The findings of a record's frame, or those of an array shown whole."""
    if record is not None:
        findings = list(record.findings)
    else:
        members = getattr(shard.table, "members", [])
        findings = [one.fault for one in members if one.fault and feature in one.features]
    return [f"{kind_title(one.kind)}. {one.message}" for one in findings]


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

    def show_messages(self, damage: list[str], faults: list[str], decodes: bool) -> None:
        lines = [
            printable(one if len(one) <= _CHARACTERS else f"{one[:_CHARACTERS]}…")
            for one in [*damage, *faults][:_TOLD]
        ]
        if damage and decodes:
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
