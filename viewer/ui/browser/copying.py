"""Puts the selected records on the clipboard."""

from functools import partial

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.formatting import byte_size, counted
from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.rows import Rows
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller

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


class Copier(Controller):
    def copy_records(self) -> None:
        if len(self.session.selection):
            dataset, rows = self.session.dataset, self.session.selected_rows()
            done = partial(self.shell.copy_text, what=f"{counted(len(rows), 'record')} as JSON")
            self.runner.start(Job("Copying", lambda _: json_lines(dataset, rows), done, brief=True))

    def copy_feature_name(self) -> None:
        if (name := self.session.feature) is not None:
            self.shell.copy_text(name, "the feature's name")

    def copy_path(self) -> None:
        if shard := self.session.shard:
            self.shell.copy_text(shard.path, "the file's path")
