"""What the window shows before anything is open."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QPalette
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from viewer.ui.views.recent import describe_paths
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import button, plain_label, tooltip

_CENTRE = Qt.AlignmentFlag.AlignHCenter
_RECENT_SHOWN = 6


class StartPage(QWidget):
    recent_chosen = Signal(object)

    def __init__(self, actions: Sequence[QAction], recent: list[list[str]]) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        logo, title = QLabel(), plain_label("Recordscope")
        logo.setPixmap(theme.icon("recordscope").pixmap(88, 88))
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2.2)
        title.setFont(font)
        buttons = QHBoxLayout()
        buttons.addStretch()
        for action in actions:
            made = button(action.text().replace("&", ""), action.trigger)
            made.setIcon(action.icon())
            made.setMinimumSize(made.sizeHint() + QSize(20, 10))
            buttons.addWidget(made)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setSpacing(8)
        layout.addStretch(2)
        for widget in (
            logo,
            title,
            plain_label("Drop a file or a folder here: TFRecord, Parquet, NumPy, HDF5 and more."),
            plain_label("It needs no schema, reads past damage, and changes nothing.", muted=True),
        ):
            layout.addWidget(widget, alignment=_CENTRE)
        layout.addSpacing(14)
        layout.addLayout(buttons)
        if recent:
            layout.addSpacing(18)
            layout.addWidget(plain_label("Recent", muted=True), alignment=_CENTRE)
            layout.addWidget(self._recent_list(recent[:_RECENT_SHOWN]), alignment=_CENTRE)
        layout.addStretch(3)

    def _recent_list(self, recent: list[list[str]]) -> QListWidget:
        self.recent = QListWidget()
        self.recent.setFrameShape(QFrame.Shape.NoFrame)
        height = self.fontMetrics().height() + 10
        for paths in recent:
            item = QListWidgetItem(theme.icon("file"), describe_paths(paths), self.recent)
            item.setToolTip(tooltip("\n".join(paths)))
            item.setSizeHint(QSize(0, height))
        self.recent.setFixedSize(520, height * len(recent) + 2)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.recent.clicked, self.recent.activated):
            signal.connect(lambda index: self.recent_chosen.emit(recent[index.row()]))
        return self.recent
