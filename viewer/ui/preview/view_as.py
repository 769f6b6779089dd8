"""View as: the dtypes and shapes that fit a value, with a picture of each."""

import re
from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFrame,
    QGridLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QWidget,
)

from viewer.content.detect import raw_shapes
from viewer.content.detect.declared import shape_text
from viewer.content.images.colours import GREY
from viewer.content.images.thumbnails import draw_thumbnail
from viewer.content.overrides import AS_BYTES, AS_PROTOBUF, AS_TEXT, FORMS, Look, View
from viewer.content.summaries import short_text, summarise
from viewer.content.value_view import Focus
from viewer.core.errors import DecodeError, explain
from viewer.core.formatting import counted, printable
from viewer.core.values import Steps
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.base import configured
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.raster import to_image

_SIDE = 260
_FORM_TITLES = {AS_TEXT: "text (UTF-8)", AS_PROTOBUF: "protobuf", AS_BYTES: "plain bytes"}


def parse_shape(text: str) -> raw_shapes.Shape | None:
    """As people write one: `28x28`, `(3, 32, 32)`, `? × 4`."""
    inside = text.strip().strip("()[]")
    sizes = [one.replace("?", "-1") for one in re.split(r"[\s,xX×*]+", inside) if one]
    if not sizes or not all(re.fullmatch(r"[0-9]{1,18}|-1", one) for one in sizes):
        return None
    return tuple(map(int, sizes))


def _counts(focus: Focus) -> tuple[dict[str, int], str]:
    """How many elements one item has under each dtype that fits, and its size in words."""
    value, strings = focus.reading.features[focus.name], focus.content.strings
    if strings:
        size, own = len(strings[0]), {}
    else:
        first = value[0] if isinstance(value, Steps) else value
        assert not isinstance(first, list | Steps)
        size, own = first.size * first.dtype.itemsize, {"": first.size}
        if isinstance(value, Steps) or first.dtype.kind not in "Vu":  # these may be bit patterns
            return own, counted(first.size, "value")
    fitting = {
        name: size // raw_shapes.item_size(name)
        for name in raw_shapes.DTYPES
        if not size % raw_shapes.item_size(name)
    }
    return own | fitting | dict.fromkeys(FORMS if strings else (), 0), counted(size, "byte")


def _trial(focus: Focus, view: View) -> tuple[QImage | None, str]:
    content = focus.reading.content_as(focus.name, view)
    if content.fault:
        raise DecodeError(content.fault)
    if content.fields:
        return None, printable(f"Fields {', '.join(list(content.fields())[:30])}")
    if not content.numeric:
        return None, summarise(content, None).text
    array = content.item().array
    first = array.read(
        tuple(
            range(min(size, 6 if axis == array.ndim - 1 else 1))
            for axis, size in enumerate(array.shape)
        )
    )
    text = f"{content.label}\n{', '.join(short_text(one, 4) for one in first.reshape(-1))}, …"
    pixels = draw_thumbnail(content, Look(), GREY, _SIDE, None)
    return None if pixels is None else to_image(pixels), text


class ViewAsDialog(QDialog):
    def __init__(self, parent: QWidget, focus: Focus, on_change: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("View As")
        self._focus, self._on_change, self._lane = focus, on_change, Lane(self)
        self._counts, size = _counts(focus)
        self._names = list(self._counts)
        self.dtypes, self.shapes = (
            configured(QListWidget(), accessibleName="Type"),
            configured(QListWidget(), accessibleName="Shapes"),
        )
        self.dtypes.addItems([_FORM_TITLES.get(name, name) or "as stored" for name in self._names])
        self.shape = configured(QLineEdit(placeholderText="28×28, or ?×4"), accessibleName="Shape")
        self.picture = configured(
            QLabel(alignment=Qt.AlignmentFlag.AlignCenter), frameShape=QFrame.Shape.StyledPanel
        )
        self.result_text = plain_label(wrap=True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.ok = buttons.button(kinds.Ok)
        self.automatic = buttons.addButton("&Automatic", QDialogButtonBox.ButtonRole.ResetRole)
        self.automatic.clicked.connect(lambda: self._finish(None))
        buttons.accepted.connect(lambda: self._finish(self.view))
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._lane.cancel)
        self._lay_out(
            f"{printable(focus.name)[-50:]} has {size}. The choice holds for every record.", buttons
        )
        self.dtypes.currentRowChanged.connect(self._offer_shapes)
        self.shapes.currentTextChanged.connect(self.shape.setText)
        self.shapes.itemDoubleClicked.connect(self.ok.click)
        self.shape.textChanged.connect(self._try)
        self._start_from_current()

    def _lay_out(self, heading: str, buttons: QDialogButtonBox) -> None:
        self.dtypes.setFixedWidth(120)
        for part in (self.shape, self.shapes):
            part.setFixedWidth(150)
        self.picture.setFixedSize(_SIDE + 8, _SIDE + 8)
        self.result_text.setFixedSize(_SIDE + 8, self.fontMetrics().height() * 4)
        self.result_text.setAlignment(Qt.AlignmentFlag.AlignTop)
        grid = QGridLayout(self)
        grid.addWidget(plain_label(heading, wrap=True), 0, 0, 1, 3)
        for column, title in enumerate(("Type", "Shape", "Preview")):
            grid.addWidget(plain_label(title, muted=True), 1, column)
        grid.addWidget(self.dtypes, 2, 0, 3, 1)
        grid.addWidget(self.shape, 2, 1)
        grid.addWidget(self.shapes, 3, 1, 2, 1)
        grid.addWidget(self.picture, 2, 2, 2, 1)
        grid.addWidget(self.result_text, 4, 2)
        grid.addWidget(buttons, 5, 0, 1, 3)
        grid.setSizeConstraint(QGridLayout.SizeConstraint.SetFixedSize)

    def _start_from_current(self) -> None:
        focus, array = self._focus, self._focus.content.array
        view = focus.reading.chosen.views.get(focus.key)
        self.automatic.setEnabled(view is not None)
        if view is None and array is not None:
            shape = array.shape[1:] if len(focus.content.strings) > 1 else array.shape
            view = View("" if "" in self._counts else array.dtype.name, shape)
        if view is None or view.dtype not in self._counts:
            view = View(self._names[0], ())
        self.dtypes.setCurrentRow(self._names.index(view.dtype))
        if len(view.shape) > 1 and raw_shapes.filled_shape(view.shape, self._counts[view.dtype]):
            found = self.shapes.findItems(shape_text(view.shape), Qt.MatchFlag.MatchExactly)
            self.shapes.setCurrentRow(self.shapes.row(found[0]) if found else -1)
            self.shape.setText(shape_text(view.shape))
        self.shapes.setFocus()

    @property
    def view(self) -> View | None:
        dtype = self._names[self.dtypes.currentRow()]
        shape = (-1,) if dtype in FORMS else parse_shape(self.shape.text())
        # A flat list may be of any length in the next record.
        flat = shape is not None and shape == (self._counts[dtype],)
        return None if shape is None else View(dtype, (-1,) if flat else shape)

    def _offer_shapes(self, at: int) -> None:
        shaped = self._names[at] not in FORMS
        shapes = raw_shapes.fitting_shapes(self._counts[self._names[at]]) if shaped else []
        with QSignalBlocker(self.shape):
            self.shapes.clear()
            self.shapes.addItems([shape_text(shape) for shape in shapes])
            self.shapes.setCurrentRow(0)
        self.shape.setEnabled(shaped)
        self._try()

    def _try(self) -> None:
        view, focus = self.view, self._focus
        if view is None:
            self._lane.cancel()
            self._show((None, "Write a shape as 28×28 or 3, 32, 32. One size may be ?."), False)
        else:
            self._lane.submit(
                lambda: _trial(focus, view),
                self._show,
                lambda error: self._show((None, explain(error)), False),
            )

    def _show(self, trial: tuple[QImage | None, str], fits: bool = True) -> None:
        image, text = trial
        keep = Qt.AspectRatioMode.KeepAspectRatio
        self.picture.setPixmap(
            QPixmap() if image is None else QPixmap.fromImage(image.scaled(_SIDE, _SIDE, keep))
        )
        self.result_text.setText(text)
        self.ok.setEnabled(fits)

    def _finish(self, view: View | None) -> None:
        self._focus.interpreter.choices.set_view(self._focus.key, view)
        self.accept()
        self._on_change()
