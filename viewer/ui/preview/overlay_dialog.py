"""Picks the features that hold boxes, masks and keypoints, where their names do not tell."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from viewer.content.annotations.boxes import ORDERS
from viewer.content.overrides import Choices, OverlayChoice
from viewer.core.formatting import printable
from viewer.dataset.schema import Schema
from viewer.ui.widgets.labels import plain_label

_LAYOUTS = {"Found by name": 0, "One feature, four numbers a box": 1, "Four features": 4}
_UNITS = {"Tell by their size": None, "Fractions of the image (0 to 1)": True, "Pixels": False}
_MOST_LISTED = 2000


def _features(names: list[str], chosen: str, blank: str) -> QComboBox:
    box = QComboBox(minimumContentsLength=26, maxVisibleItems=20)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.addItem(blank, "")
    for name in dict.fromkeys([*names[:_MOST_LISTED], *filter(None, [chosen])]):
        box.addItem(printable(name), name)
    box.setCurrentIndex(box.findData(chosen))
    return box


def _options(options: dict[str, object], chosen: object) -> QComboBox:
    box = QComboBox()
    box.addItems(list(options))
    values = list(options.values())
    box.setCurrentIndex(values.index(chosen) if chosen in values else 0)
    return box


class OverlayDialog(QDialog):
    """Each change shows in the preview at once; Cancel puts back what there was."""

    def __init__(
        self, parent: QWidget, choices: Choices, schema: Schema, on_change: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose Overlays")
        self._choices, self._on_change = choices, on_change
        now = choices.now.overlay
        names = sorted(schema.features)
        numeric = [name for name in names if set(schema.features[name].types) - {"bytes"}]
        edges, points = (*now.boxes, "", "", "", "")[:4], (*now.keypoints, "", "")[:2]
        self.layouts = _options(dict(_LAYOUTS), len(now.boxes))
        self.order = _options({text: key for key, text in ORDERS.items()}, now.order)
        self.edges = [_features(numeric, one, "Choose…") for one in edges]
        self.units = _options(dict(_UNITS), now.relative)
        self.classes = _features(names, now.label, "None")
        self.masks = _features(names, now.mask, "Found by name")
        self.points = [
            _features(numeric, points[0], "Found by name"),
            _features(numeric, points[1], "None: the first has pairs of x and y"),
        ]
        self._titles = [plain_label() for _ in self.edges]
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.rejected.connect(lambda: self._set(now))
        form = self._form = QFormLayout(self)
        form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        form.addRow("&Boxes", self.layouts)
        form.addRow("&Order", self.order)
        for title, box in zip(self._titles, self.edges, strict=True):
            form.addRow(title, box)
        form.addRow("&Units", self.units)
        form.addRow("C&lasses", self.classes)
        form.addRow("&Mask", self.masks)
        form.addRow("Keypoints &x", self.points[0])
        form.addRow("Keypoints &y", self.points[1])
        form.addRow(buttons)
        for box in self.findChildren(QComboBox):
            box.currentIndexChanged.connect(self._apply)
        self._apply()

    def _apply(self) -> None:
        count, order = _LAYOUTS[self.layouts.currentText()], list(ORDERS)[self.order.currentIndex()]
        titles = ["Feature"] * 4 if count == 1 else ORDERS[order].split(", ")
        for place, box in enumerate(self.edges):
            self._titles[place].setText(titles[place])
            self._form.setRowVisible(box, place < count)
        for box in (self.order, self.units, self.classes):
            self._form.setRowVisible(box, count > 0)
        boxes = tuple(box.currentData() for box in self.edges[:count])
        x, y = (box.currentData() for box in self.points)
        self.points[1].setEnabled(bool(x))
        self._set(
            OverlayChoice(
                boxes if all(boxes) else (),
                order,
                _UNITS[self.units.currentText()],
                self.classes.currentData(),
                self.masks.currentData(),
                tuple(filter(None, (x, x and y))),
            )
        )

    def _set(self, choice: OverlayChoice) -> None:
        if choice != self._choices.now.overlay:
            self._choices.set_overlay(choice)
            self._on_change()
