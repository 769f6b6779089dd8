"""The same rows as the table, as tiles."""

from PySide6.QtCore import QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPen, QTransform

from viewer.core.limits import MIB
from viewer.ui.browser.cells import Cell, Wanted, thumbnail_loader
from viewer.ui.browser.row_view import PaintedRow, RowView
from viewer.ui.jobs.loader import Failure
from viewer.ui.session.badges import Badge
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme

SMALLEST, LARGEST, USUAL = 48, 400, 120
_GAP, _ICON = 5, 16
_WRAPPED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Gallery(RowView):
    """A tile shows the feature `pictured`, above the record's number and the feature `caption`."""

    activated = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAccessibleName("Gallery")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.pictured: str | None = None
        self.caption: str | None = None
        self.tile_size, self.overlays = USUAL, True
        self._pitch = USUAL
        self.thumbnails = thumbnail_loader(self, session, 96 * MIB)
        self.show_from(self.thumbnails)

    def row_rect(self, position: int) -> QRect:
        left = position % self.per_line * self._pitch
        return QRect(left, self.top_of(position), self._pitch, self.line_height)

    def tile_rect(self, position: int) -> QRect:
        """The square that holds the picture."""
        left = position % self.per_line * self._pitch + (self._pitch - self.tile_size) // 2
        return QRect(left, self.top_of(position) + _GAP, self.tile_size, self.tile_size)

    def hit(self, point: QPoint) -> tuple[int, str | None]:
        column = min(max(point.x(), 0) // self._pitch, self.per_line - 1)
        line = (self.scrolled + point.y()) // self.line_height
        position = line * self.per_line + column
        in_sight = abs(point.y()) < 2 * self.height()
        on_caption = in_sight and point.y() > self.tile_rect(position).bottom()
        return position, self.caption if on_caption and self.caption else self.pictured

    def step_sideways(self, step: int, extend: bool) -> None:
        self.session.move_to((self.session.position or 0) + step, extend)

    def relayout(self) -> None:
        first, within = divmod(self.scrolled, self.line_height)
        first *= self.per_line
        width = self.viewport().width()
        self.per_line = max(width // (self.tile_size + 2 * _GAP), 1)
        self._pitch = max(width // self.per_line, 1)
        self.line_height = self.tile_size + self.fontMetrics().height() + 2 * _GAP + 4
        self.repaint_soon()
        self.scroll_to(first // self.per_line * self.line_height + within % self.line_height)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.activated.emit()

    def paint_rows(self, painter: QPainter, rows: list[PaintedRow]) -> None:
        session = self.session
        size = round(self.tile_size * self.devicePixelRatioF())
        wanted = None if self.pictured is None else Wanted(self.pictured, size, self.overlays)
        for position, key, severity, badges in rows:
            box, fault = self.tile_rect(position), self.fault_of(key)
            if position in session.selection:
                self._paint_selected(painter, box, position == session.position)
            image = self.thumbnails.get(key, wanted) if wanted else QImage()
            if isinstance(image, QImage) and not image.isNull():
                self.paint_picture(painter, box, image)
            else:
                painter.fillRect(box, theme.colour("error_fill" if fault else "window"))
                if image is not None:
                    self._paint_stand_in(painter, box, key, fault, image)
            self.paint_badges(painter, box, badges)
            if mark := "error" if fault else severity:
                painter.setPen(QPen(theme.colour(mark), 2))
                painter.drawRect(box.adjusted(1, 1, -1, -1))
                theme.icon(mark).paint(painter, box.left() + 5, box.top() + 5, _ICON, _ICON)
            self._paint_caption(painter, box, key, bool(fault))

    def paint_badges(self, painter: QPainter, box: QRect, badges: list[Badge]) -> None:
        self.dim(painter, box, badges)
        for place, badge in enumerate(badges[: max(box.width() // (_ICON + 2) - 1, 1)], 1):
            left = box.right() - place * (_ICON + 2) - 2
            theme.icon(badge.icon).paint(painter, left, box.top() + 5, _ICON, _ICON)

    def _paint_selected(self, painter: QPainter, box: QRect, current: bool) -> None:
        card = QRectF(box.left() - 4, box.top() - 4, box.width() + 8, self.line_height - 2)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.colour("accent" if current else "selection"), 1.5))
        painter.setBrush(theme.colour("selection"))
        painter.drawRoundedRect(card, 4, 4)
        painter.restore()

    def paint_picture(self, painter: QPainter, box: QRect, image: QImage) -> None:
        ratio = self.devicePixelRatioF()
        width, height = round(image.width() / ratio), round(image.height() / ratio)
        left, top = (box.width() - width) // 2, (box.height() - height) // 2
        painter.drawImage(QRect(box.left() + left, box.top() + top, width, height), image)

    def _paint_stand_in(
        self, painter: QPainter, box: QRect, key: int, fault: Cell | None, image: QImage | Failure
    ) -> None:
        """A record without a picture shows its fault, its curve or its summary."""
        cell = Cell() if self.pictured is None else self.cells.get(key, self.pictured)
        inner = box.adjusted(6, 6, -6, -6)
        painter.setPen(theme.colour("error" if fault else "text"))
        if fault or isinstance(image, Failure):
            reason = image.reason if isinstance(image, Failure) else ""
            painter.drawText(inner, _WRAPPED, fault.text if fault else reason)
        elif isinstance(cell, Cell) and cell.spark:
            place = QTransform(inner.width(), 0, 0, inner.height(), inner.left(), inner.top())
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("accent"))
            painter.drawPolyline(place.map(cell.spark))
            painter.restore()
        elif cell is not None:
            text = cell.reason if isinstance(cell, Failure) else cell.text or "no value"
            room = inner.width() * (inner.height() // painter.fontMetrics().height()) * 2 // 3
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
            painter.drawText(inner, _WRAPPED, text)

    def _paint_caption(self, painter: QPainter, box: QRect, key: int, damaged: bool) -> None:
        metrics, number = painter.fontMetrics(), self.number_text(key)
        line = QRect(box.left(), box.bottom() + 3, box.width(), metrics.height())
        cell = None if self.caption is None else self.cells_of(self.caption).get(key, self.caption)
        text = cell.text if isinstance(cell, Cell) else ""
        edit_of = self.session.badges.edit_of
        if new := edit_of and self.caption and edit_of(key, self.caption):
            text = f"{text} → {new}"
        room = line.width() - metrics.horizontalAdvance(number) - 8
        # In a small tile the caption matters more than the number.
        if not text or room >= min(metrics.horizontalAdvance(text), 40):
            painter.setPen(theme.colour("error" if damaged else "muted"))
            painter.drawText(line, _LEFT, f"#{number}" if room > 12 else number)
            room -= metrics.horizontalAdvance("#")
        else:
            room = line.width()
        painter.setPen(theme.colour("accent" if new else "text"))
        painter.drawText(line, _RIGHT, metrics.elidedText(text, Qt.TextElideMode.ElideRight, room))
