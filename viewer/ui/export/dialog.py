"""Asks which records to export, in what form and where."""

import glob
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QRadioButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from viewer.core.formatting import counted
from viewer.core.limits import MAX_NUMBERED_SHARDS
from viewer.core.plugins.contracts import ArrayFormat, title_of
from viewer.dataset.discovery.file_names import stem_of, without_compression
from viewer.dataset.roles import is_training
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import ListedRows, Rows
from viewer.storage.compression.codecs import CODECS
from viewer.storage.paths import is_url, public_path
from viewer.table.marks.marked import Marked
from viewer.ui.export.forecast import Forecast
from viewer.ui.session.session import Session
from viewer.ui.widgets.labels import button, menu_text, plain_label

FILE_ORDER, VIEW_ORDER, SHUFFLED = "As in the files", "As in the view", "Shuffled"
_UNCHECKED = "Faulty content, such as a broken image, is left out only if a deep check found it."


@dataclass(frozen=True, slots=True)
class Form:
    title: str
    ending: str
    about: str
    takes_features: bool = True
    sharded: bool = False
    keeps_folders: bool = False

    @property
    def keeps_splits(self) -> bool:
        return self.sharded or self.keeps_folders


_FORMS = [
    Form("JSON Lines", ".jsonl", "One record a line, without loss."),
    Form(
        "CSV", ".csv", "Lists become JSON and bytes base64. Text is kept from running as a formula."
    ),
    Form("Parquet", ".parquet", "A column a feature, with the types that a filter sees."),
    Form("Folder of images", os.sep, "Images as stored, raw pixels as PNG, and a manifest."),
]


def _own_forms(session: Session) -> list[Form]:
    shard = session.shard or next((one for one in session.dataset.shards if one.format), None)
    if shard and shard.spec.listing and not shard.spec.whole:
        about = "The files byte for byte, in their folders. An edited label moves its file."
        return [Form("Folder of files, like the source", os.sep, about, keeps_folders=True)]
    if shard is None or shard.format is None or not shard.format.extensions:
        return []
    title, ending = title_of(shard.format), shard.format.extensions[0]
    if isinstance(shard.format, ArrayFormat) and shard.spec.names:
        title, ending = "NPZ", ".npz"  # several arrays side by side
    if shard.table.columnar:
        about = "The rows with their stored types, and what the file says of its columns."
        chooses = any(one.ending == ending for one in _FORMS)
        shards = Form(f"Shards of {title}", os.sep, about, False, sharded=True)
        return [Form(f"{title}, like the source", ending, about, chooses), shards]
    arrays = isinstance(shard.format, ArrayFormat)
    form = Form(f"{title}, like the source", ending, "The records, byte for byte.", arrays)
    codec = CODECS[shard.compression or "gzip"]
    packed = Form(f"{title}, {codec.title}", ending + codec.endings[0], form.about, arrays)
    about = "A folder to train on: the records byte for byte, with their sidecars."
    shards = Form(f"Shards of {title}", os.sep, about, arrays, sharded=True)
    return [packed, form, shards] if shard.compression else [form, shards]


def _source_name(session: Session) -> str:
    """That of a split only if no record can come from another."""
    dataset = session.dataset
    names = {dataset.shards[number].spec.split for number in session.scope}
    if len(names) > 1:
        names = {path for path in map(public_path, dataset.paths) if not glob.has_magic(path)}
    return (stem_of(Path(names.pop()).name) if len(names) == 1 else "") or "records"


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, folder: str, marked: Marked) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Export")
        own = _own_forms(session)
        taken = {one.ending for one in own if not one.sharded}
        self._session = session
        self._forms = [*own, *(one for one in _FORMS if one.ending not in taken)]
        self.confirmed: str | None = None  # a name that the file dialog has asked about
        self._add_row_choices()
        self.form = QComboBox()
        self.form.addItems([form.title for form in self._forms])
        shards = session.dataset.shards
        if len({shards[number].format for number in session.scope} - {None}) > 1:
            self.form.setCurrentText(_FORMS[0].title)  # one file cannot be like them all
        self.about = plain_label(muted=True)
        self.count = QSpinBox(minimum=1, maximum=MAX_NUMBERED_SHARDS, suffix=" for each split")
        self.count.setAccessibleName("Shards for each split")
        self.count.setValue(max(Counter(one.spec.split for one in shards).values()))
        self.order = QComboBox()
        self.damage, self.splits = plain_label(wrap=True), plain_label(wrap=True)
        self.unchecked = plain_label(_UNCHECKED, wrap=True, muted=True)
        self.faulty = QCheckBox()
        self.faulty.setChecked(True)
        self._marked, self.rejected_ones, self.edits = marked, QCheckBox(), QCheckBox()
        self.rejected_ones.setChecked(True)
        self.edits.setChecked(True)
        self.columns = QCheckBox("Only the &columns shown in the table")
        self.path = QLineEdit(os.path.join(folder, f"{_source_name(session)}-export"))
        self.path.setToolTip("A path, or an s3:// or gs:// URL")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(buttons)
        self.go.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.form.currentIndexChanged.connect(self._follow_form)
        self.path.textEdited.connect(self._follow_path)
        for choice in (self.everything, self.in_view, self.selected):
            choice.toggled.connect(self._follow_rows)
        session.indexed.connect(self._follow_rows)
        self._follow_rows()
        self._propose_shards()

    def _propose_shards(self) -> None:
        """One file of a whole dataset would put its test records among those for training."""
        rows, kinds = self.rows, set(map(is_training, self.forecast.splits))
        whole = rows is None or len(rows) == self._session.dataset.rows
        apart = [form.title for form in self._forms if form.keeps_splits]
        if whole and len(kinds) > 1 and apart and not self.form.currentIndex():
            self.form.setCurrentText(apart[0])
            self._follow_form()

    def follow_marks(self, marked: Marked) -> None:
        """Another window may change them, and an export goes by what is saved."""
        self._marked = marked
        self._follow_rows()

    def _add_row_choices(self) -> None:
        session, rows = self._session, self._session.rows
        counting = not all(shard.counted for shard in session.dataset.shards)
        self.everything = QRadioButton(
            "&All records" + f" ({session.dataset.rows:,})" * (not counting)
        )
        searching = rows.growing and rows is not session.scope_rows
        state = "still searching" if searching else f"{len(rows):,} {rows.description}".strip()
        self.in_view = QRadioButton(f"The rows in &view ({menu_text(state)})")
        some = session.narrowed or rows is not session.scope_rows
        self.in_view.setEnabled(some and not searching and len(rows) > 0)
        self.selected = QRadioButton(
            f"The &selection ({counted(len(session.selection), 'record')})"
        )
        self.selected.setEnabled(len(session.selection) > 0)
        likely = self.in_view if self.in_view.isEnabled() else self.everything
        (self.selected if len(session.selection) > 1 else likely).setChecked(True)

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        choices, place, layout = QVBoxLayout(), QHBoxLayout(), QFormLayout(self)
        for choice in (self.everything, self.in_view, self.selected):
            choices.addWidget(choice)
        left_out, form = QVBoxLayout(), QHBoxLayout()
        for widget in (self.rejected_ones, self.damage, self.faulty, self.unchecked):
            left_out.addWidget(widget)
        form.addWidget(self.form, 1)
        form.addWidget(self.count)
        place.addWidget(self.path, 1)
        place.addWidget(button("&Browse…", self._browse))
        layout.addRow("Records:", choices)
        layout.addRow("Left out:", left_out)
        layout.addRow("Edits:", self.edits)
        self._layout = layout
        layout.addRow("&Order:", self.order)
        layout.addRow(label := QLabel("&Format:"), form)
        label.setBuddy(self.form)
        layout.addRow("", self.about)
        layout.addRow("", self.splits)
        layout.addRow("", self.columns)
        layout.addRow("Write to:", place)
        layout.addRow(buttons)
        self.setMinimumWidth(620)

    @property
    def chosen_form(self) -> Form:
        return self._forms[self.form.currentIndex()]

    @property
    def rows(self) -> Rows | None:
        """None for all that are in the chosen shards."""
        session = self._session
        if self.selected.isChecked():
            return session.selected_rows()
        listed = self.in_view.isChecked() and session.rows is not session.scope_rows
        return session.rows if listed else None

    @property
    def shards(self) -> list[int] | None:
        """None for all."""
        return None if self.everything.isChecked() else list(self._session.scope)

    @property
    def chosen_order(self) -> str:
        return self.order.currentText() if self.order.isEnabled() else FILE_ORDER

    def _follow_rows(self) -> None:
        rows, shards = self.rows, Choice(shards=self.shards).shards_of(self._session.dataset)
        self.forecast = forecast = Forecast(shards, rows, self._marked)
        self.rejected_ones.setText(f"{counted(forecast.rejected, 'rejected record')}")
        self.rejected_ones.setVisible(forecast.rejected > 0)
        self.edits.setText(f"Write the new values of {counted(forecast.edited, 'edited record')}")
        self._layout.setRowVisible(self.edits, forecast.edited > 0)
        self.damage.setText(forecast.damage_text)
        self.faulty.setText(menu_text(forecast.faulty_text))
        self.faulty.setVisible(forecast.faulty > 0)
        self.unchecked.setVisible(not forecast.faulty)
        before = self.order.currentText()
        self.order.clear()
        self.order.addItems([FILE_ORDER, *[VIEW_ORDER] * isinstance(rows, ListedRows), SHUFFLED])
        self.order.setCurrentText(before)
        self._follow_form()

    @property
    def target(self) -> str:
        """A relative name counts from the home folder, since a window has no working one."""
        text, ending = self.path.text().strip(), self.chosen_form.ending
        path = os.path.join(Path.home(), os.path.expanduser(text))
        if is_url(text):
            path, ending = text.replace(os.sep, "/"), ending.replace(os.sep, "/")
        whole = without_compression(path.lower()).endswith(without_compression(ending))
        return (
            path if whole or (ending not in (os.sep, "/") and Path(path).suffix) else path + ending
        )

    def _form_named(self, text: str) -> Form | None:
        names = (text.lower(), without_compression(text.lower()))
        return next(
            (one for name in names for one in self._forms if name.endswith(one.ending)), None
        )

    def _follow_form(self) -> None:
        text, form = self.path.text(), self.chosen_form
        named = self._form_named(text)
        if named is None or named.ending != form.ending:
            stem = (
                without_compression(text)[: -len(without_compression(named.ending))]
                if named
                else text
            )
            self.path.setText(stem + form.ending)
        self.about.setText(form.about)
        self.columns.setEnabled(form.takes_features)
        self.count.setVisible(form.sharded)
        self.order.setEnabled(form.sharded or form.ending != os.sep)
        self.splits.setText(self.forecast.splits_text(form.keeps_splits))
        self.splits.setVisible(bool(self.splits.text()))
        width = max(self.width(), self.minimumWidth())
        self.resize(width, self.heightForWidth(width))

    def _follow_path(self, text: str) -> None:
        self.go.setEnabled(bool(text.strip()))
        # A separator is also typed on the way to a file's name.
        if (named := self._form_named(text)) and named.ending != os.sep:
            self.form.setCurrentIndex(self._forms.index(named))

    def _browse(self) -> None:
        if self.chosen_form.ending == os.sep:
            start = os.path.dirname(self.target.rstrip(os.sep))
            chosen = QFileDialog.getExistingDirectory(self, "Export into", start)
            chosen += os.sep * bool(chosen)
        else:
            chosen = self.confirmed = QFileDialog.getSaveFileName(self, "Export", self.target)[0]
        if chosen:
            self.path.setText(chosen)
            self._follow_path(chosen)
