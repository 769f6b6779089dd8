"""The gallery's controls: which feature is pictured, the caption, overlays and the size."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QSlider, QWidget

from viewer.core.formatting import printable
from viewer.ui.browser.gallery import LARGEST, SMALLEST, USUAL, Gallery
from viewer.ui.session.columns import FILE_NAME
from viewer.ui.session.settings import Settings
from viewer.ui.widgets.labels import plain_label

_OF_BOXES = re.compile(r"box|x_?min", re.IGNORECASE)
_MXNET_BOX = 7  # numbers in a label that holds one


class GalleryBar(QWidget):
    applied = Signal()

    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        super().__init__()
        self._gallery, self._session = gallery, gallery.session
        self.pictured, self.caption = QComboBox(), QComboBox()
        self.overlays = QCheckBox("Overlays")
        self.overlays.setChecked(True)
        self.objects = QCheckBox("Objects")
        self.objects.setToolTip("One tile a box")
        self.objects.clicked.connect(lambda on: self._session.change(objects=on))
        self._titles: dict[QComboBox, QWidget] = {}
        self.sizes = QSlider(Qt.Orientation.Horizontal)
        self.sizes.setRange(SMALLEST, LARGEST)
        self.sizes.setPageStep(32)
        self.sizes.setSingleStep(8)
        self.sizes.setToolTip("Tile size")
        self.sizes.setAccessibleName("Tile size")
        self.sizes.setMinimumWidth(60)
        self.sizes.setMaximumWidth(140)
        self.sizes.setValue(settings.get("tile_size", USUAL))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 3, 6, 3)
        for title, box in (("Picture", self.pictured), ("Caption", self.caption)):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.setMinimumContentsLength(3)
            box.setAccessibleName(title)
            box.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
            box.activated.connect(lambda _, box=box: self._choose(box))
            layout.addWidget(self._titles.setdefault(box, plain_label(title, muted=True)))
            layout.addWidget(box, 3)
        layout.addWidget(self.objects)
        layout.addWidget(self.overlays)
        layout.addWidget(self.sizes, 2)
        self.overlays.toggled.connect(self._apply)
        self.sizes.valueChanged.connect(self._apply)
        gallery.session.schema_changed.connect(self._fill)
        gallery.session.columns.changed.connect(self._fill)
        gallery.session.watch(self._fill, "pictured", "caption", "objects")
        self._fill()

    def _choose(self, box: QComboBox) -> None:
        field = "pictured" if box is self.pictured else "caption"
        self._session.change(**{field: box.currentData() or ""})

    def _fill(self) -> None:
        session, names = self._session, self._session.columns.every
        pictured = session.view.pictured
        if pictured not in names:
            pictured = session.telling if session.telling in names else next(iter(names), None)
        caption = session.view.caption
        if caption is None:
            named = FILE_NAME if FILE_NAME in session.columns.computed else None
            caption = session.schema.caption(pictured) or named
        captions = [None, *session.columns.computed, *names]
        offers = ((self.pictured, names, pictured), (self.caption, captions, caption))
        for box, choices, name in offers:
            box.clear()
            for one in choices:
                box.addItem(
                    "None" if one is None else printable(session.columns.title_of(one)), one
                )
            box.setCurrentIndex(max(box.findData(name), 0))
            box.view().setMinimumWidth(240)
        objects = session.view.objects
        self.objects.setChecked(objects)
        label = session.schema.features.get("label")
        packed = label is not None and label.max_count >= _MXNET_BOX
        self.objects.setVisible(objects or packed or any(map(_OF_BOXES.search, names)))
        for part in (self.caption, self._titles[self.caption]):
            part.setVisible(not objects)
        self._apply()

    def _apply(self) -> None:
        gallery, position = self._gallery, self._session.position
        in_sight = position is not None and position in gallery.visible_positions()
        gallery.pictured, gallery.caption = self.pictured.currentData(), self.caption.currentData()
        gallery.overlays, gallery.tile_size = self.overlays.isChecked(), self.sizes.value()
        gallery.relayout()
        self.applied.emit()
        if in_sight and gallery.isVisible():
            gallery.reveal(position or 0)
