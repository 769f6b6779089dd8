"""The panel below the rows: the audit's summary, and the groups of duplicates."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QPushButton,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.core.formatting import printable
from viewer.tasks.audit.duplicates import Duplicates
from viewer.ui.audit.groups import GroupList
from viewer.ui.audit.summary import SummaryTree
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, tooltip


class AuditPanel(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(documentMode=True)
        self.setAccessibleName("Audit")
        self.summary, self.groups = SummaryTree(), GroupList(session)
        self.status, self.sentence, self.notes = ElidedLabel(), ElidedLabel(), ElidedLabel()
        self.notes.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self.resume, self.near = QPushButton("Resume"), QCheckBox("Near copies")
        self.near.setToolTip("Also pictures that were re-encoded, resized, cropped or mirrored")
        self.keep_one = QPushButton("Keep One of Each")
        self.keep_one.setToolTip("Reject all but one of each group. One outside training is kept.")
        self.reject_leaks = QPushButton("Reject the Copies in Train")
        self.reject_leaks.setToolTip("Reject each training record that has a copy in another split")
        self.addTab(_page([self.status], self.summary), "Audit")
        buttons: list[QWidget] = [self.near, self.keep_one, self.reject_leaks]
        self.addTab(_page([self.sentence], self.groups, [self.notes], buttons), "Duplicates")
        self.closing = QToolButton(autoRaise=True)
        self.closing.setIcon(theme.icon("close"))
        self.closing.setToolTip("Close")
        corner = QWidget()
        row = QHBoxLayout(corner)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.resume)
        row.addWidget(self.closing)
        self.setCornerWidget(corner)
        self.setTabVisible(0, False)

    def sizeHint(self) -> QSize:
        return QSize(300, 21 * self.fontMetrics().height())

    def show_groups(self, found: Duplicates | None, finished: bool) -> None:
        """Nothing is rejected by groups that are still growing."""
        self.groups.show_groups(found)
        ready = finished and found is not None and len(found.groups) > 0
        self.keep_one.setEnabled(ready)
        self.reject_leaks.setEnabled(ready and found is not None and len(found.leaked()) > 0)
        sentence = printable(found.sentence) if found else "Comparing…"
        self.sentence.setText(sentence if finished or not found else f"So far: {sentence}")
        notes = found.notes if found else []
        self.notes.setText(printable(" ".join(notes)))
        self.notes.setToolTip(tooltip("\n".join(notes)))
        self.notes.setVisible(bool(notes))


def _page(top: list[QWidget], middle: QWidget, *below: list[QWidget]) -> QWidget:
    page = QWidget()
    layout = QVBoxLayout(page)
    layout.setContentsMargins(0, 3, 0, 3)
    layout.setSpacing(3)
    for widgets in (top, *below):
        row = QHBoxLayout()
        row.setContentsMargins(8, 0, 8, 0)
        for place, widget in enumerate(widgets):
            row.addWidget(widget, int(not place))
        layout.addLayout(row)
    layout.insertWidget(1, middle, 1)
    return page
