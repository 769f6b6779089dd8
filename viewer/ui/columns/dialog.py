"""Asks for a column's SQL, and shows its first values while it is typed."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import plain_label

_ROWS_TRIED, _PAUSE_MS = 4, 250
_SQL = Qt.ItemDataRole.UserRole
_Button = QDialogButtonBox.StandardButton


class ColumnDialog(QDialog):
    """It closes only on SQL that gives values for the records from the current one on."""

    chosen = Signal(str)

    def __init__(self, parent: QWidget, session: Session, text: str | None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Edit Column" if text else "Add Column")
        self._session, self._vocabulary = session, session.finder.vocabulary
        self._lane, self._pause = Lane(self), Delay(self, self._try, _PAUSE_MS)
        self._accepting = False
        self.field = QLineEdit(text or "", placeholderText="score * 100, or label = predicted")
        self.field.setAccessibleName("SQL expression")
        self.answer = plain_label(wrap=True)
        self.answer.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.answer.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.offers = QTreeWidget(columnCount=2)
        self.offers.setRootIsDecorated(False)
        self.offers.setHeaderHidden(True)
        self.offers.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.offers.setColumnWidth(0, 290)
        self.offers.setAccessibleName("Columns to choose from")
        buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label("Type a SQL expression that gives a value for each record."))
        layout.addWidget(self.field)
        layout.addWidget(self.answer)
        layout.addWidget(plain_label("Or start from one of these."))
        layout.addWidget(self.offers, 1)
        layout.addWidget(buttons)
        self.resize(560, 420)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._lane.cancel)
        self.field.textChanged.connect(self._note_text)
        self.offers.currentItemChanged.connect(self._take_offer)
        self.offers.itemDoubleClicked.connect(self._submit)
        self._vocabulary.changed.connect(self._list_offers)
        self._list_offers()
        self._try()

    def _list_offers(self) -> None:
        self.offers.clear()
        for sql, meaning in self._vocabulary.offers().items():
            item = QTreeWidgetItem(self.offers, [printable(sql), meaning])
            item.setData(0, _SQL, sql)
            item.setForeground(1, theme.colour("muted"))

    def _take_offer(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.field.setText(item.data(0, _SQL))

    def _note_text(self) -> None:
        self._accepting = False
        self._lane.cancel()
        self._pause.start()

    def _submit(self) -> None:
        self._accepting = True
        self._try()

    def _try(self) -> None:
        session, known = self._session, self._session.schema
        text, first = self.field.text().strip().rstrip("; "), session.position or 0
        sql = self._vocabulary.as_sql(text)
        keys = session.rows.keys(first, min(first + _ROWS_TRIED, len(session.rows))).tolist()

        def work() -> str:
            from viewer.tasks.query.values import value_text, values_at

            values = values_at(session.dataset, sql, keys, known)
            return ",  ".join(value_text(values.get(key))[:40] or "NULL" for key in keys)

        def show(values: str) -> None:
            self._say(f"From the current record on: {values}" if values else "", "muted")
            if self._accepting:
                self.accept()
                self.chosen.emit(sql)

        if text:
            self._lane.submit(work, show, lambda error: self._say(explain(error), "error"))
        else:
            self._say("", "muted")

    def _say(self, text: str, colour: str) -> None:
        self.answer.setText(text)
        self.answer.setStyleSheet(f"color: {theme.colour(colour).name()}")
