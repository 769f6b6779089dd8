"""Asks for a schema file, and ranks its messages by how well they fit."""

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QWidget,
)

from viewer.content.overrides import SchemaChoice
from viewer.content.proto.choice import schemas_in, with_schema
from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.core.plugins.contracts import SURE
from viewer.dataset.dataset import ShardSet
from viewer.ui.jobs.lane import Lane
from viewer.ui.widgets.dialogs import ask_for_folder, ask_to_open
from viewer.ui.widgets.labels import button, plain_label

if TYPE_CHECKING:
    from viewer.content.proto.files import SchemaFile

_Ranked = tuple["SchemaFile", list[tuple[str, float]]]
_Buttons = QDialogButtonBox.StandardButton


class SchemaDialog(QDialog):
    fitted = Signal(object, object)  # the feature, or "" for the records; and the Options
    removed = Signal(object)

    def __init__(
        self, parent: QWidget, dataset: ShardSet, targets: list[str], target: str, path: str
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Protobuf Schema")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._dataset, self._targets, self._lane = dataset, targets, Lane(self)
        self._given = schemas_in(dataset.options)
        self._asked: tuple[str, SchemaChoice] | None = None
        self._found: _Ranked | None = None
        now = self._given.get(target, SchemaChoice(""))
        self.file = QLineEdit(path or now.path, placeholderText="A .proto file or a descriptor set")
        self.folders = QLineEdit(os.pathsep.join(now.folders))
        self.folders.setPlaceholderText("The folders above the file")
        self.target, self.message = QComboBox(), QComboBox()
        for box in (self.target, self.message):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(44)
        self.target.addItems([printable(one) or "Whole records" for one in targets])
        self.target.setCurrentIndex(targets.index(target))
        self.status = plain_label(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.status.setMinimumHeight(4 * self.fontMetrics().height())
        buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
        self.use = buttons.button(_Buttons.Ok)
        self.use.setText("Use Schema")
        self.remove = buttons.addButton("Use No Schema", QDialogButtonBox.ButtonRole.ResetRole)
        form = QFormLayout(self)
        form.addRow("File", _with_button(self.file, button("Choose…", self._ask_for_file)))
        form.addRow("Imports in", _with_button(self.folders, button("Add…", self._ask_for_folder)))
        form.addRow("&For", self.target)
        form.addRow("&Message", self.message)
        form.addRow(self.status)
        form.addRow(buttons)
        for signal in (self.file.editingFinished, self.folders.editingFinished):
            signal.connect(self._load)
        self.target.currentIndexChanged.connect(self._load)
        self.message.currentIndexChanged.connect(self._show_fit)
        self.remove.clicked.connect(self._remove)
        buttons.accepted.connect(self._accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._lane.cancel)
        self._load()

    @property
    def _feature(self) -> str:
        return self._targets[self.target.currentIndex()]

    def _ask_for_file(self) -> None:
        near = self.file.text() or self._dataset.shards[0].path
        kinds = "Schemas (*.proto *.desc *.protoset *.binpb *.pb)"
        ask_to_open(self, "Choose a schema", near, partial(self._fill, self.file), kinds)

    def _ask_for_folder(self) -> None:
        def add(folder: str) -> None:
            self._fill(self.folders, os.pathsep.join(filter(None, [self.folders.text(), folder])))

        ask_for_folder(self, "Add a folder of imports", os.path.dirname(self.file.text()), add)

    def _fill(self, field: QLineEdit, text: str) -> None:
        field.setText(text)
        self._load()

    def _load(self) -> None:
        folders = filter(None, map(str.strip, self.folders.text().split(os.pathsep)))
        path = os.path.expanduser(self.file.text().strip())
        asked = self._feature, SchemaChoice(path, "", tuple(map(os.path.expanduser, folders)))
        if asked == self._asked and self._found:
            return
        self._asked, self._found = asked, None
        self._lane.cancel()
        self.message.clear()
        self.use.setEnabled(False)
        self.remove.setVisible(self._feature in self._given)
        self.status.setText("Reading the schema…" if path else "Choose the file with the schema.")
        if path:
            work = partial(_ranked, self._dataset, *asked)
            self._lane.submit(work, self._offer, lambda error: self.status.setText(explain(error)))

    def _offer(self, found: _Ranked) -> None:
        self._found, names = found, [name for name, _ in found[1]]
        self.message.addItems([f"{name}  ({share:.0%})" for name, share in found[1]])
        now = self._given.get(self._feature)
        if now and now.message in names:
            self.message.setCurrentIndex(names.index(now.message))

    def _show_fit(self, at: int) -> None:
        if self._found and at >= 0:
            name, share = self._found[1][at]
            fit = f"{name} explains {share:.0%} of the bytes at the start of the data."
            doubt = " It does not fit: try another message, file or feature." * (share < SURE)
            self.status.setText(fit + doubt)
            self.use.setEnabled(share > 0)
            self.use.setDefault(True)

    def _accept(self) -> None:
        if self._found and self._asked:
            (schema, ranked), (feature, choice) = self._found, self._asked
            choice = replace(choice, message=ranked[self.message.currentIndex()][0])
            options = with_schema(self._dataset.options, feature, choice, schema.descriptors)
            self.fitted.emit(feature, options)
            self.accept()

    def _remove(self) -> None:
        self.removed.emit(self._feature)
        self.accept()


def _with_button(field: QLineEdit, beside_it: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    row.addWidget(field, 1)
    row.addWidget(beside_it)
    beside_it.setProperty("autoDefault", False)
    return row


def _ranked(dataset: ShardSet, feature: str, choice: SchemaChoice) -> _Ranked:
    from viewer.content.proto.files import read_schema
    from viewer.content.proto.fitting import first_values, ranked_messages

    schema = read_schema(choice.path, choice.folders)
    return schema, ranked_messages(schema, first_values(dataset.paths, dataset.options, feature))
