"""The tiles of boxes, under the controls that choose their class and order."""

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.ui.browser.gallery import Gallery
from viewer.ui.browser.objects.listing import ORDERS
from viewer.ui.browser.objects.tiles import ObjectTiles
from viewer.ui.widgets.labels import ElidedLabel

_MOST_CLASSES = 2000


class ObjectsPage(QWidget):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__()
        self._session = session = gallery.session
        self.tiles, self.status = ObjectTiles(gallery), ElidedLabel()
        self.status.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self.classes, self.orders = QComboBox(), QComboBox()
        self.classes.setAccessibleName("Class")
        self.classes.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.classes.setMinimumContentsLength(12)
        self.orders.setAccessibleName("Order of the boxes")
        for order, text in ORDERS.items():
            self.orders.addItem(text, order)
        top, layout = QHBoxLayout(), QVBoxLayout(self)
        top.setContentsMargins(6, 0, 6, 3)
        top.setSpacing(6)
        for part in (self.classes, self.orders, self.status):
            top.addWidget(part, int(part is self.status))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self.tiles, 1)
        self.setFocusProxy(self.tiles)
        self.classes.activated.connect(self._choose)
        self.orders.activated.connect(self._choose)
        self.tiles.listing.changed.connect(self._fill)
        session.watch(self._fill, "box_class", "box_order")
        self._fill()

    def _choose(self) -> None:
        only, order = self.classes.currentData(), self.orders.currentData()
        self._session.change(box_class=only, box_order=order)
        self.tiles.setFocus()

    def _fill(self) -> None:
        listing, view = self.tiles.listing, self._session.view
        self.status.setText(listing.status)
        self.orders.setCurrentIndex(max(self.orders.findData(view.box_order), 0))
        if self.classes.view().isVisible():
            return  # the user is choosing
        names = {name for name, _ in listing.counts.most_common(_MOST_CLASSES)}
        self.classes.clear()
        self.classes.addItem("All classes", None)
        for name in sorted(names if view.box_class is None else names | {view.box_class}):
            self.classes.addItem(
                f"{printable(name) or 'No class'} ({listing.counts[name]:,})", name
            )
        self.classes.setCurrentIndex(max(self.classes.findData(view.box_class), 0))
