"""Asks for the type and shape of a file without a header, and shows what they would give."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from viewer.content.arrays.likely_types import likely_types
from viewer.core.errors import UsageError, explain
from viewer.core.formatting import printable
from viewer.core.limits import KIB
from viewer.core.plugins.headerless import RawLayout
from viewer.core.source import ByteSource
from viewer.dataset.discovery.described import headerless
from viewer.dataset.shard import Shard
from viewer.ui.jobs.lane import Lane
from viewer.ui.widgets.labels import plain_label


def _sampled_types(source: ByteSource) -> list[str]:
    return likely_types(source.read(0, 64 * KIB))


def _preview(source: ByteSource, layout: RawLayout) -> tuple[str, str]:
    """What the array is, and its first values."""
    file = headerless().open_as(source, layout)
    remarks = [one.message for one in file.findings]
    for array in file.arrays.values():
        corner: tuple[int | slice, ...] = (*[0] * (array.ndim - 2), slice(8), slice(6))
        first = array[corner] if array.ndim > 1 else array[:60]
        label = f"{layout.dtype}[{'×'.join(map(str, array.shape))}]"
        return " ".join([f"{label}.", *remarks]), np.array2string(first, 76, 4)
    raise UsageError(remarks[0])


class RawDialog(QDialog):
    chosen = Signal(object)

    def __init__(self, parent: QWidget, shard: Shard) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"View {printable(shard.name)} As")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._source, self._lane = shard.identities[0].source, Lane(self)
        self._given = given = shard.options.raw or RawLayout("")
        self.dtype = QComboBox(editable=True)
        self.shape, self.offset = QLineEdit(given.shape), QLineEdit(str(given.offset))
        self.summary = plain_label("Reading…", wrap=True)
        self.values = QPlainTextEdit(readOnly=True)
        self.values.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.ok = buttons.button(kinds.Ok)
        self.ok.setEnabled(False)
        form = QFormLayout(self)
        form.addRow("&Type, likeliest first", self.dtype)
        form.addRow("&Shape, such as ?,64", self.shape)
        form.addRow("&Bytes to skip", self.offset)
        for widget in (self.summary, self.values, buttons):
            form.addRow(widget)
        self.resize(680, 400)
        buttons.accepted.connect(self._choose)
        buttons.rejected.connect(self.reject)
        self._lane.submit(partial(_sampled_types, self._source), self._offer, self._refuse)

    def _offer(self, names: list[str]) -> None:
        self.dtype.addItems(names)
        self.dtype.setCurrentText(self._given.dtype or names[0])
        for signal in (
            self.dtype.currentTextChanged,
            self.shape.textChanged,
            self.offset.textChanged,
        ):
            signal.connect(self._try)
        self._try()

    def _layout(self) -> RawLayout:
        offset = self.offset.text().strip()
        skipped = int(offset[:19]) if offset.isdecimal() else -1 if offset else 0
        return RawLayout(
            self.dtype.currentText().strip(), self.shape.text().strip() or "?", skipped
        )

    def _try(self) -> None:
        self._lane.submit(partial(_preview, self._source, self._layout()), self._show, self._refuse)

    def _show(self, texts: tuple[str, str]) -> None:
        self.summary.setText(texts[0])
        self.values.setPlainText(texts[1])
        self.ok.setEnabled(True)

    def _refuse(self, error: Exception) -> None:
        self.summary.setText(explain(error))
        self.values.clear()
        self.ok.setEnabled(False)

    def _choose(self) -> None:
        self.chosen.emit(self._layout())
        self.accept()
