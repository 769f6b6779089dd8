"""One tile a box. Choosing a tile selects its record, so marks and menus work as on rows."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QImage,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from viewer.content.images.crops import crop_of
from viewer.core.formatting import printable
from viewer.core.limits import MIB
from viewer.dataset.record import StoredRecord
from viewer.dataset.rows import ListedRows
from viewer.ui.browser.gallery import Gallery
from viewer.ui.browser.objects.listing import BoxListing
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.loader import Failure, Loader
from viewer.ui.session.selection import ranges_among
from viewer.ui.session.spot import Spot
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import to_image
from viewer.workers.cores import usable_cores

Crop = tuple[str, int, int, int, bool]  # the arguments of `crop_of`
_GAP = 5
_Key, _Align = Qt.Key, Qt.AlignmentFlag
_WRAPPED = _Align.AlignCenter | Qt.TextFlag.TextWordWrap
_NONE = "No boxes were found on this picture. Preview > Choose Overlays says where they are."


class ObjectTiles(QAbstractScrollArea):
    """It takes its picture, tile size and overlays from the `gallery` that it stands in for."""

    menu_requested = Signal(QPoint, object, object)

    def __init__(self, gallery: Gallery) -> None:
        super().__init__()
        self.setAccessibleName("Objects")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._gallery, self._lane = gallery, Lane(self)
        self.session = session = gallery.session
        self.listing = BoxListing(self, session)
        self.current: int | None = None
        self._anchor, self._box = 0, (0, 0, 0)  # the current one's key, frame and place
        self._per_line = self._pitch = self._line = 1

        def cut(record: StoredRecord, crop: Crop) -> QImage:
            return to_image(crop_of(session.interpreter.reading(record), *crop))

        size_of, workers = QImage.sizeInBytes, min(usable_cores(), 4)
        self.crops = Loader(self, session.records, cut, size_of, 64 * MIB, workers)
        self.listing.changed.connect(self._take_boxes)
        self.menu_requested.connect(gallery.menu_requested)
        session.selection_changed.connect(self._follow_record)
        session.choices_changed.connect(self.crops.clear)
        for signal in (self.crops.arrived, session.badges.changed, session.selection_changed):
            signal.connect(self._repaint)

    def follow(self, shown: bool) -> None:
        self.session.stepper = self._move_on if shown else None
        self.listing.follow(self._gallery.pictured, shown)
        self._lay_out()

    def tile_rect(self, place: int) -> QRect:
        size, (line, column) = self._gallery.tile_size, divmod(place, self._per_line)
        top = line * self._line + _GAP - self.verticalScrollBar().value()
        return QRect(column * self._pitch + (self._pitch - size) // 2, top, size, size)

    def choose(self, place: int, extend: bool = False) -> None:
        boxes, session = self.listing.boxes, self.session
        if not len(boxes):
            return
        place = min(max(place, 0), len(boxes) - 1)
        key, frame, number, item, kind, *_ = boxes[place].item()
        if (position := session.rows.position(key)) is None:
            return  # the scan has yet to count it
        self.current, self._box = place, (key, frame, number)
        self._anchor = self._anchor if extend else place
        self._lane.cancel()
        session.move_to(position)
        session.spot = Spot(key, self.listing.classes[kind][1], item)
        if extend:
            self._select(min(self._anchor, place), max(self._anchor, place) + 1)
        self._reveal(place)

    def _follow_record(self) -> None:
        """The user went to a record by other means, such as its number."""
        if self.isVisible() and self.session.key not in (None, self._box[0]):
            boxes = self.listing.boxes
            for place in np.flatnonzero(boxes["key"] == self.session.key)[:1].tolist():
                self.current = self._anchor = place
                self._box = boxes[place].item()[:3]
                self._reveal(place)

    def _reveal(self, place: int) -> None:
        bar, top = self.verticalScrollBar(), place // self._per_line * self._line
        bar.setValue(min(max(bar.value(), top + self._line - self.viewport().height()), top))

    def _select(self, start: int, stop: int) -> None:
        keys, rows, at = self.listing.boxes["key"][start:stop], self.session.rows, self.session.key

        def take(ranges: list[range]) -> None:
            if rows is self.session.rows and at == self.session.key:
                self.session.selection.ranges = ranges
                self.session.selection_changed.emit()

        self._lane.submit(lambda: ranges_among(ListedRows(np.unique(keys)), rows), take)

    def _move_on(self) -> None:
        """To the next tile of a record that is not selected."""
        boxes, session = self.listing.boxes, self.session
        for place in range(max(self.current or 0, self._anchor), len(boxes))[:10_000]:
            position = session.rows.position(int(boxes["key"][place]))
            if position is not None and position not in session.selection:
                self.choose(place)
                return

    def _take_boxes(self, afresh: bool) -> None:
        boxes, (key, frame, number) = self.listing.boxes, self._box
        same = np.flatnonzero((boxes["key"] == key) & (self.current is not None))
        held = (
            int(at) for at in same if (boxes[at]["frame"], boxes[at]["place"]) == (frame, number)
        )
        self.current = None if afresh else next(held, None)
        self._anchor = self.current or 0
        self._lay_out()
        if afresh:
            self.verticalScrollBar().setValue(0)
        # What a key would mark must be a record that has a tile.
        if self.current is None and self.isVisible() and len(boxes):
            own = np.flatnonzero(boxes["key"] == self.session.key)
            self.choose(int(own[0]) if len(own) and not afresh else 0)

    def _lay_out(self) -> None:
        size, area, bar = self._gallery.tile_size, self.viewport().size(), self.verticalScrollBar()
        first = bar.value() // self._line * self._per_line
        before = self._per_line, self._line
        self._per_line = max(area.width() // (size + 2 * _GAP), 1)
        self._pitch = max(area.width() // self._per_line, 1)
        self._line = size + self.fontMetrics().height() + 2 * _GAP + 4
        lines = -(-len(self.listing.boxes) // self._per_line)
        bar.setRange(0, max(lines * self._line - area.height(), 0))
        bar.setPageStep(area.height())
        bar.setSingleStep(40)
        if before != (self._per_line, self._line):
            bar.setValue(first // self._per_line * self._line)
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        listing, scrolled, area = self.listing, self.verticalScrollBar().value(), self.viewport()
        first = scrolled // self._line * self._per_line
        boxes = listing.boxes[first : -(-(scrolled + area.height()) // self._line) * self._per_line]
        badges = self.session.badges.on(np.ascontiguousarray(boxes["key"]))
        with QPainter(area) as painter:
            for place, (box, own) in enumerate(zip(boxes.tolist(), badges, strict=True), first):
                key, frame, number, _, kind, width, height = box
                tile = self.tile_rect(place)
                self._paint_card(painter, tile, key, place)
                self._paint_crop(painter, tile, key, frame, number)
                self._gallery.paint_badges(painter, tile, own)
                self._paint_caption(painter, tile, listing.classes[kind][0], width, height)
            if not (listing.counts or listing.runner.job):
                painter.setPen(theme.colour("muted"))
                painter.drawText(area.rect().adjusted(32, 0, -32, 0), _WRAPPED, _NONE)
        self.crops.fetch()

    def _paint_card(self, painter: QPainter, tile: QRect, key: int, place: int) -> None:
        position = self.session.rows.position(key)
        if position is not None and position in self.session.selection:
            current = place == self.current and key == self.session.key
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour("accent" if current else "selection"), 1.5))
            painter.setBrush(theme.colour("selection"))
            card = QRect(tile.left() - 4, tile.top() - 4, tile.width() + 8, self._line - 2)
            painter.drawRoundedRect(card, 4, 4)
            painter.restore()

    def _paint_crop(self, painter: QPainter, tile: QRect, key: int, frame: int, place: int) -> None:
        size, gallery = round(tile.width() * self.devicePixelRatioF()), self._gallery
        image = self.crops.get(
            key, (self.listing.feature or "", frame, place, size, gallery.overlays)
        )
        if isinstance(image, QImage):
            gallery.paint_picture(painter, tile, image)
            return
        painter.fillRect(tile, theme.colour("window"))
        if isinstance(image, Failure):
            painter.setPen(theme.colour("error"))
            painter.drawText(tile.adjusted(6, 6, -6, -6), _WRAPPED, image.reason)

    def _paint_caption(
        self, painter: QPainter, tile: QRect, name: str, width: float, height: float
    ) -> None:
        metrics, size = painter.fontMetrics(), f"{width:.0f}×{height:.0f}"
        line = QRect(tile.left(), tile.bottom() + 3, tile.width(), metrics.height())
        room = line.width() - metrics.horizontalAdvance(size) - 6
        if room >= min(metrics.horizontalAdvance(name), 40):
            painter.setPen(theme.colour("muted"))
            painter.drawText(line, _Align.AlignRight, size)
        else:
            room = line.width()
        painter.setPen(theme.colour("text"))
        painter.drawText(
            line, metrics.elidedText(printable(name), Qt.TextElideMode.ElideRight, room)
        )

    def _place_at(self, point: QPoint) -> int | None:
        line = (self.verticalScrollBar().value() + point.y()) // self._line
        place = line * self._per_line + min(point.x() // self._pitch, self._per_line - 1)
        return place if 0 <= place < len(self.listing.boxes) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton:
            event.ignore()
        elif place is not None:
            self.choose(place, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._gallery.activated.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        if (place := self.current if by_key else self._place_at(event.pos())) is not None:
            key = int(self.listing.boxes["key"][place])
            if (self.session.rows.position(key) or 0) not in self.session.selection:
                self.choose(place)
            self.menu_requested.emit(event.globalPos(), key, self.listing.feature)

    def event(self, event: QEvent) -> bool:
        """Select All takes the records that have a tile, which may be fewer than the rows."""
        asked = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.SelectAll)
        if asked and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line, count = self._per_line, len(self.listing.boxes)
        page = max(self.viewport().height() // self._line, 1) * line
        steps: dict[int, int] = {_Key.Key_Left: -1, _Key.Key_Up: -line, _Key.Key_PageUp: -page}
        steps |= {_Key.Key_Right: 1, _Key.Key_Down: line, _Key.Key_PageDown: page}
        steps |= {_Key.Key_Home: -count, _Key.Key_End: count}
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self._select(0, count)
        elif event.key() in steps:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.choose((self.current or 0) + steps[event.key()], extend)
        else:
            event.ignore()
