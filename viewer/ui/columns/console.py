"""A panel that runs a SELECT and shows its result as a table."""

from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QFontDatabase, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.core.errors import explain
from viewer.core.formatting import counted, printable
from viewer.tasks.query.select import ResultTable, as_tsv, result_table
from viewer.tasks.query.values import is_number, value_text
from viewer.tasks.runner import run_task
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets import theme
from viewer.ui.widgets.keys import key_text
from viewer.ui.widgets.labels import button, plain_label, tooltip
from viewer.workers.events import Report

_LAST, _FIRST = "last_sql", "SELECT _file, count(*) AS records FROM records GROUP BY ALL"
_HINT = "{} runs the query, over all records whatever the filter."
_WIDEST, _ROWS_MEASURED, _STATUS_CHARACTERS = 320, 30, 400
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag


class ResultModel(QAbstractTableModel):
    result = ResultTable([], [], None, False, [])

    def show_result(self, result: ResultTable) -> None:
        self.beginResetModel()
        self.result = result
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.result.rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.result.names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        titled = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return printable(self.result.names[section][:200]) if titled else None

    def data(self, index: Any, role: int = 0) -> Any:
        value = self.result.rows[index.row()][index.column()]
        if role == _Role.DisplayRole:
            return "NULL" if value is None else value_text(value)
        if role == _Role.ToolTipRole:
            return tooltip(value_text(value, 2000))
        if role == _Role.TextAlignmentRole and is_number(value):
            return _Align.AlignRight | _Align.AlignVCenter
        return theme.colour("muted") if role == _Role.ForegroundRole and value is None else None


class _Editor(QPlainTextEdit):
    submitted = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        held = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if held and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.submitted.emit()
        else:
            super().keyPressEvent(event)


class _ResultGrid(QTableView):
    """Copy and Select All are for its cells, and not for the records."""

    copy_asked = Signal()

    def event(self, event: QEvent) -> bool:
        keys = (QKeySequence.StandardKey.Copy, QKeySequence.StandardKey.SelectAll)
        own = isinstance(event, QKeyEvent) and any(map(event.matches, keys))
        if own and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_asked.emit()
        else:
            super().keyPressEvent(event)


class _ConsolePanel(QWidget):
    def sizeHint(self) -> QSize:
        return QSize(400, 19 * self.fontMetrics().height())


class Console(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.panel, self.model, self.grid = _ConsolePanel(), ResultModel(self), _ResultGrid()
        self.editor = _Editor(shell.settings.get(_LAST, _FIRST), tabChangesFocus=True)
        self.status = plain_label(_HINT.format(key_text("Ctrl+Enter")), wrap=True, muted=True)
        self.go = button("Run", self._run_or_cancel)
        self.copy = button("Copy", partial(self._copy, False))
        self.copy.setToolTip("Copy the whole result, for a spreadsheet")
        self.copy.setEnabled(False)
        self._lay_out()
        self.editor.submitted.connect(self.run)
        self.grid.copy_asked.connect(partial(self._copy, True))
        self.grid.selectionModel().currentRowChanged.connect(self._show_record)
        self.grid.clicked.connect(self._show_record)
        shell.add_panel(self.panel, "bottom")
        self.panel.hide()

    def _lay_out(self) -> None:
        editor, grid = self.editor, self.grid
        editor.setAccessibleName("SQL query")
        editor.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        editor.setFixedHeight(3 * editor.fontMetrics().lineSpacing() + 12)
        grid.setAccessibleName("Result")
        grid.setModel(self.model)
        grid.setWordWrap(False)
        grid.setFrameShape(QFrame.Shape.NoFrame)
        grid.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        grid.verticalHeader().hide()
        grid.verticalHeader().setDefaultSectionSize(grid.fontMetrics().height() + 7)
        grid.horizontalHeader().setMaximumSectionSize(_WIDEST)
        grid.horizontalHeader().setResizeContentsPrecision(_ROWS_MEASURED)
        self.status.setMinimumWidth(1)
        closing = QToolButton(autoRaise=True)
        closing.setIcon(theme.icon("close"))
        closing.setToolTip("Close")
        closing.clicked.connect(self.toggle)
        line, layout = QHBoxLayout(), QVBoxLayout(self.panel)
        for part in (self.status, self.go, self.copy, closing):
            line.addWidget(part, int(part is self.status))
        layout.setContentsMargins(4, 2, 4, 0)
        layout.setSpacing(3)
        layout.addWidget(editor)
        layout.addLayout(line)
        layout.addWidget(grid, 1)

    def toggle(self) -> None:
        shown = self.panel.isHidden()
        self.panel.setVisible(shown)
        self.shell.action("console").setChecked(shown)
        if shown:
            self.editor.setFocus()
            self.editor.selectAll()
        else:
            self.runner.cancel()
            self.shell.focus_rows()

    def run(self) -> None:
        text, dataset = self.editor.toPlainText(), self.session.dataset

        def work(report: Report) -> ResultTable:
            return run_task(partial(result_table, text=text), dataset, report, with_index=True)

        def done(result: ResultTable) -> None:
            self.shell.settings.set(_LAST, text)
            self._show(result)

        job = Job("Running the query", work, done, brief=True)
        job.on_error = lambda error: self._end(explain(error), failed=True)
        job.on_cancel = partial(self._end, "The query was cancelled.")
        self.runner.start(job)
        self.model.show_result(ResultModel.result)  # it would pass for the answer
        self._end("Running…")

    def _run_or_cancel(self) -> None:
        if self.runner.job:
            self.runner.cancel()
        else:
            self.run()

    def _show(self, result: ResultTable) -> None:
        self.model.show_result(result)
        for column in range(min(len(result.names), _ROWS_MEASURED)):
            self.grid.resizeColumnToContents(column)
        rows = counted(len(result.rows), "row")
        words = [
            f"Only the first {rows}; `recordscope sql` gives all." if result.more else f"{rows}."
        ]
        words += ["Click one to go to its record."] * bool(result.keys)
        self._end(" ".join(words + result.notes))

    def _end(self, text: str, failed: bool = False) -> None:
        self.status.setText(text[:_STATUS_CHARACTERS] + "…" * (len(text) > _STATUS_CHARACTERS))
        self.status.setToolTip(tooltip(text))
        self.status.setStyleSheet(f"color: {theme.colour('error').name()}" if failed else "")
        self.go.setText("Cancel" if self.runner.job else "Run")
        self.copy.setEnabled(bool(self.model.result.names))

    def _show_record(self, index: QModelIndex) -> None:
        keys, session = self.model.result.keys, self.session
        if keys and index.isValid() and (key := keys[index.row()]) not in (None, session.key):
            session.seek(session.place_of(key or 0))

    def _copy(self, only_selected: bool) -> None:
        result, chosen = self.model.result, self.grid.selectionModel().selection()
        table = [tuple(result.names), *result.rows]
        if only_selected and not chosen.isEmpty():
            area = chosen.first()
            rows = result.rows[area.top() : area.bottom() + 1]
            table = [row[area.left() : area.right() + 1] for row in rows]
        done = partial(self.shell.copy_text, what="the result")
        self.shell.run(Job("Copying", lambda _: as_tsv(table), done, brief=True))
