"""Puts the selected records on the clipboard."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.formatting import byte_size, counted
from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.rows import Rows
from viewer.ui.jobs.lane import Lane

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

MAX_RECORDS, MAX_BYTES = 10_000, 16 * MIB
_TOO_MUCH = (
    f"The clipboard takes up to {MAX_RECORDS:,} records and {byte_size(MAX_BYTES)}. "
    "Export, in the File menu, takes any number."
)


def json_lines(dataset: ShardSet, rows: Rows) -> str:
    from viewer.tasks.export.json_lines import RowPrinter

    if len(rows) > MAX_RECORDS:
        raise UsageError(_TOO_MUCH)
    printer, lines, size = RowPrinter(), [], 0
    for key in rows.keys(0, len(rows)).tolist():
        check_cancelled()
        record = dataset.record(key)
        size += record.size
        if size > MAX_BYTES:
            raise UsageError(_TOO_MUCH)
        number = dataset.number_of(key)
        if number is None:
            raise UsageError("These records have no numbers until the earlier files are scanned.")
        lines.append(printer.line(number, record))
    return "".join(lines)


class Copier(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._lane = window, Lane(self)

    @property
    def busy(self) -> bool:
        return self._lane.busy

    def copy_text(self, text: str, what: str) -> None:
        QApplication.clipboard().setText(text)
        self._window.say(f"Copied {what}")

    def copy_records(self) -> None:
        session = self._window.session
        if session and len(session.selection):
            dataset, rows = session.dataset, session.selected_rows()
            what = f"{counted(len(rows), 'record')} as JSON"
            self._lane.submit(
                lambda: json_lines(dataset, rows), lambda text: self.copy_text(text, what)
            )

    def copy_feature_name(self) -> None:
        if self._window.session and (name := self._window.session.feature) is not None:
            self.copy_text(name, "the feature's name")

    def copy_path(self) -> None:
        if self._window.session and (shard := self._window.session.shard):
            self.copy_text(shard.path, "the file's path")
