"""The record table: a row a record, a column a feature."""

from PySide6.QtCore import QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QHeaderView

from viewer.core.limits import MIB
from viewer.ui.browser.cells import Cell, Wanted, thumbnail_loader
from viewer.ui.browser.row_view import PaintedRow, RowView
from viewer.ui.browser.table_header import TableHeader
from viewer.ui.jobs.loader import Failure
from viewer.ui.jobs.pending import Delay
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme

RECORD_COLUMN = "_record"
_PAD, _ICON, _SPARK = 7, 14, 44
_MOST_BADGES = 3
_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter) | Qt.TextFlag.TextSingleLine
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
_ELIDE = Qt.TextElideMode.ElideRight


class TableView(RowView):
    """The record numbers stay put at the left while the features scroll."""

    header_clicked = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAccessibleName("Record table")
        self._columns = columns = session.columns
        self.line_height = self.fontMetrics().height() + 11
        self.thumbnails = thumbnail_loader(self, session, 8 * MIB)
        self.show_from(self.thumbnails)
        self.header, self.corner = TableHeader(self, True), TableHeader(self, False)
        self.corner.set_names([RECORD_COLUMN], ["#"])
        self.corner.setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        self.corner.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._gutter = 0
        self._followed: str | None = None
        self._needed: dict[int, int] = {}
        self._of_numbers: set[int] = set()
        self._widener = Delay(self, self._widen)
        self.setViewportMargins(0, self.line_height, 0, 0)
        for header in (self.header, self.corner):
            header.clicked_name.connect(self.header_clicked)
        self.header.sectionResized.connect(self.relayout)
        self.header.sectionMoved.connect(self._note_order)
        self.horizontalScrollBar().valueChanged.connect(self._scroll_sideways)
        columns.changed.connect(self._take_columns)
        session.focus_changed.connect(self._follow_feature)
        session.badges.changed.connect(self.relayout)
        session.watch(self._show_order, "order")
        session.watch(self._follow_feature, "column")
        self._take_columns()
        self._show_order()

    def cell_rect(self, position: int, name: str) -> QRect:
        section = self.header.names.index(name)
        left = self._gutter + self.header.sectionViewportPosition(section)
        width = self.header.sectionSize(section)
        return QRect(left, self.top_of(position), width, self.line_height)

    def hit(self, point: QPoint) -> tuple[int, str | None]:
        inside = point.x() - self._gutter
        section = self.header.logicalIndexAt(inside) if inside >= 0 else -1
        name = self.header.names[section] if section >= 0 else None
        return (self.scrolled + point.y()) // self.line_height, name

    def step_sideways(self, step: int, extend: bool) -> None:
        names, feature = self.header.shown_order(), self.session.column
        place = names.index(feature) + step if feature in names else 0
        if 0 <= place < len(names):
            self.session.choose_feature(names[place], self.session.whole)

    def relayout(self) -> None:
        dataset, area = self.session.dataset, self.viewport().geometry()
        widest = f"{'' if dataset.done else '…+'}{max(dataset.rows, 10):,}"
        self._gutter = self.fontMetrics().horizontalAdvance(widest) + _ICON + 3 * _PAD
        self._gutter += min(len(self.session.badges.by_name), _MOST_BADGES) * (_ICON + 2)
        room = max(area.width() - self._gutter, 0)
        self.corner.setGeometry(area.left(), 0, self._gutter, self.line_height)
        self.header.setGeometry(area.left() + self._gutter, 0, room, self.line_height)
        bar = self.horizontalScrollBar()
        bar.setRange(0, max(self.header.length() - room, 0))
        bar.setPageStep(room)
        bar.setSingleStep(40)
        super().relayout()

    def _show_order(self) -> None:
        order = self.session.view.order
        for header in (self.header, self.corner):
            header.show_sorted(order.column if order else None, bool(order and order.descending))

    def _take_columns(self) -> None:
        if self._columns.names == self.header.shown_order():
            return  # the user has just dragged them so
        self._needed, self._of_numbers = {}, set()
        names = self._columns.names
        self.header.set_names(names, list(map(self._columns.title_of, names)))
        self.relayout()

    def _note_order(self) -> None:
        self._columns.reorder(self.header.shown_order())
        self.relayout()

    def _scroll_sideways(self, offset: int) -> None:
        self.header.setOffset(offset)
        self.repaint_soon()

    def _follow_feature(self) -> None:
        name, bar = self.session.column, self.horizontalScrollBar()
        if name != self._followed and name in self.header.names:
            section = self.header.names.index(name)
            left = self.header.sectionPosition(section)
            right = left + self.header.sectionSize(section)
            bar.setValue(min(max(bar.value(), right - self.header.width()), left))
            self._followed = name
            self.repaint_soon()

    def _widen(self) -> None:
        needed, self._needed = self._needed, {}
        for section, width in needed.items():
            self.header.widen(section, width)
            if section in self._of_numbers:
                self.header.align_right(section)

    def paint_rows(self, painter: QPainter, rows: list[PaintedRow]) -> None:
        session, height, width = self.session, self.line_height, self.viewport().width()
        sections = [
            (section, self.header.names[section], extent.left() + self._gutter, extent.width())
            for section, extent in self.header.in_sight()
        ]
        colours = {
            name: theme.colour(name)
            for name in (
                "text",
                "muted",
                "error",
                "selection",
                "stripe",
                "base",
                "line",
                "error_fill",
            )
        }
        for position, key, severity, badges in rows:
            top, fault = self.top_of(position), self.fault_of(key)
            ground = "error_fill" if fault else "stripe" if position % 2 else "base"
            fill = colours["selection" if position in session.selection else ground]
            painter.fillRect(0, top, width, height, fill)
            if fault and not fault.spares:
                # Its values may be wrong, so the reason takes their place; the panes show them.
                painter.setPen(colours["error"])
                area = QRect(self._gutter + _PAD, top, width - self._gutter - 2 * _PAD, height)
                self._write(painter, area, _LEFT, f"{fault.text}: {fault.detail}")
            else:
                painter.setPen(colours["text"])
                for section, name, left, span in sections:
                    self._paint_cell(painter, QRect(left, top, span, height), key, name, section)
                if position == session.position and session.column in self.header.names:
                    painter.setPen(theme.colour("accent"))
                    frame = self.cell_rect(position, session.column or "")
                    painter.drawRect(frame.adjusted(0, 0, -1, -1))
                painter.fillRect(0, top, self._gutter, height, fill)
            painter.setPen(colours["error" if fault else "muted"])
            number = QRect(0, top, self._gutter - _PAD, height)
            painter.drawText(number, _RIGHT, self.number_text(key))
            if mark := "error" if fault else severity:
                theme.icon(mark).paint(painter, _PAD - 2, top + (height - _ICON) // 2, _ICON, _ICON)
            self.dim(painter, QRect(self._gutter, top, width, height), badges)
            for place, badge in enumerate(badges[:_MOST_BADGES], 1):
                left, above = _PAD - 2 + place * (_ICON + 2), top + (height - _ICON) // 2
                theme.icon(badge.icon).paint(painter, left, above, _ICON, _ICON)
            painter.fillRect(self._gutter - 1, top, 1, height, colours["line"])
        if self._needed:
            self._widener.start()

    def _paint_cell(
        self, painter: QPainter, area: QRect, key: int, name: str, section: int
    ) -> None:
        cell = self.cells_of(name).get(key, name)
        if cell is None:
            return
        if isinstance(cell, Failure):
            cell = Cell(cell.reason)
        span = area.width()
        area.adjust(_PAD, 0, -_PAD, 0)
        if cell.picture:
            side = self.line_height - 4
            self._paint_thumbnail(
                painter, QRect(area.left(), area.top() + 2, side, side), key, name
            )
            area.setLeft(area.left() + side + _PAD)
        elif cell.spark and area.width() > 2 * _SPARK:
            self._paint_spark(painter, area, cell.spark)
            area.setLeft(area.left() + _SPARK + _PAD)
        elif cell.spark and self.header.may_widen(section):
            self._needed[section] = max(self._needed.get(section, 0), 2 * (_SPARK + _PAD) + 1)
        computed = self._columns.computed
        kind = self.session.schema.features.get(name) if cell.numeric else None
        side = (
            _RIGHT
            if cell.numeric and (kind.max_count <= 1 if kind else name in computed)
            else _LEFT
        )
        if side == _RIGHT and section not in self._of_numbers:
            self._of_numbers.add(section)
            self._needed.setdefault(section, 0)
        edit_of, pen = self.session.badges.edit_of, painter.pen()
        if new := edit_of and edit_of(key, name):
            painter.setPen(theme.colour("accent"))
        lack = self._write(painter, area, side, f"{cell.text} → {new}" if new else cell.text)
        painter.setPen(pen)
        if lack and self.header.may_widen(section):
            self._needed[section] = max(self._needed.get(section, 0), span + lack + 2)

    def _write(self, painter: QPainter, area: QRect, flags: int, text: str) -> int:
        """Returns the pixels by which the text did not fit."""
        metrics = painter.fontMetrics()
        lack = max(metrics.horizontalAdvance(text) + 1 - area.width(), 0) if text else 0
        painter.drawText(
            area, flags, metrics.elidedText(text, _ELIDE, area.width()) if lack else text
        )
        return lack

    def _paint_thumbnail(self, painter: QPainter, box: QRect, key: int, name: str) -> None:
        ratio = self.devicePixelRatioF()
        image = self.thumbnails.get(key, Wanted(name, round(box.width() * ratio)))
        if isinstance(image, QImage) and not image.isNull():
            target = QRectF(0, 0, image.width() / ratio, image.height() / ratio)
            target.moveCenter(QRectF(box).center())
            painter.drawImage(target.toRect(), image)
        else:
            painter.fillRect(box, theme.colour("line"))

    def _paint_spark(self, painter: QPainter, area: QRect, line: QPolygonF) -> None:
        place = QTransform(_SPARK, 0, 0, area.height() - 12, area.left(), area.top() + 6)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.colour("accent"), 1))
        painter.drawPolyline(place.map(line))
        painter.restore()
