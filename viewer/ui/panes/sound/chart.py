"""A waveform above its spectrogram, on one axis of time. It paints itself, to be quick."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from viewer.content.images.colours import colour_table
from viewer.content.media.track import DECIBELS, Track
from viewer.content.media.waveform import MOST_CHANNELS
from viewer.content.summaries import short_text
from viewer.core.values import NumpyArray
from viewer.ui.widgets import theme
from viewer.ui.widgets.raster import to_image
from viewer.ui.widgets.series import curve_colour, ticks

_COLUMNS = 800
_SPECTROGRAM_FROM = 110  # pixels of height
_Align = Qt.AlignmentFlag


@dataclass(slots=True)
class Sonogram:
    """What is drawn of a `part` of a track. Made on a worker."""

    track: Track
    part: range
    envelope: NumpyArray
    decibels: NumpyArray
    image: QImage


def sonogram_of(track: Track, part: range) -> Sonogram:
    decibels = track.spectrogram(part, _COLUMNS)
    loudest = max(float(decibels.max()), -DECIBELS)
    shades = ((decibels[::-1] - loudest) / DECIBELS + 1).clip(0, 1) * 255
    image = to_image(colour_table("Magma")[shades.astype(np.uint8)])
    return Sonogram(track, part, track.envelope(part, 2 * _COLUMNS), decibels, image)


class SoundChart(QWidget):
    """Places are in samples. `playhead` is where playing is, or would start."""

    sought = Signal(object)
    zoomed = Signal(float, object)  # a factor, and the place that stays put
    panned = Signal(float)  # by a share of the width
    pointed = Signal(str)

    def __init__(self) -> None:
        super().__init__(accessibleName="Waveform and spectrogram")
        self.sonogram: Sonogram | None = None
        self.playhead = 0
        self._backdrop: QPixmap | None = None
        self.setMouseTracking(True)
        font = self.font()
        font.setPointSizeF(max(font.pointSizeF() * 0.85, 7))
        self.setFont(font)

    def show_sonogram(self, sonogram: Sonogram) -> None:
        self.sonogram, self._backdrop = sonogram, None
        self.update()

    @property
    def areas(self) -> tuple[QRectF, QRectF]:
        """The waveform's and the spectrogram's, which is empty in a low tile."""
        metrics = self.fontMetrics()
        left = metrics.horizontalAdvance("-0.00000") + 8
        whole = QRectF(self.rect()).adjusted(left, 6, -14, -metrics.height() - 5)
        if whole.height() < _SPECTROGRAM_FROM:
            return whole, QRectF()
        split = round(whole.height() * 0.4)
        return whole.adjusted(0, 0, 0, split - whole.height()), whole.adjusted(0, split + 8, 0, 0)

    def x_of(self, place: float) -> float:
        assert self.sonogram
        area, part = self.areas[0], self.sonogram.part
        return area.left() + (place - part.start) / len(part) * area.width()

    def _place_at(self, x: float) -> int:
        assert self.sonogram
        area, part = self.areas[0], self.sonogram.part
        return part[min(max(int((x - area.left()) / area.width() * len(part)), 0), len(part) - 1)]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        event.ignore()  # the tile becomes the current one

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.sonogram and not self.areas[0].isEmpty():
            if event.buttons() & Qt.MouseButton.LeftButton:
                self.sought.emit(self._place_at(event.position().x()))
            self.pointed.emit(self._describe(self.sonogram, event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit("")

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.sonogram and not self.areas[0].isEmpty():
            turn = event.angleDelta()
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(turn.x()) > abs(
                turn.y()
            ):
                self.panned.emit(-(turn.x() + turn.y()) / 1200)
            else:
                self.zoomed.emit(1.5 ** (turn.y() / 120), self._place_at(event.position().x()))

    def _describe(self, sonogram: Sonogram, point: QPointF) -> str:
        place, rate, area = self._place_at(point.x()), sonogram.track.rate, self.areas[1]
        when = f"{place / rate:,.3f} s" if rate else f"sample {place:,}"
        if not area.contains(point):
            return when
        rows, columns = sonogram.decibels.shape
        row = min(int((area.bottom() - point.y()) / area.height() * rows), rows - 1)
        level = sonogram.decibels[
            row, (place - sonogram.part.start) * columns // len(sonogram.part)
        ]
        cycles = row / (rows - 1) / 2
        pitch = f"{cycles * rate:,.0f} Hz" if rate else f"{cycles:.3f} cycles a sample"
        return f"{when}    {pitch}    {level:.0f} dB"

    def paintEvent(self, event: QPaintEvent) -> None:
        wave, spectrum = self.areas
        if (sonogram := self.sonogram) is None or wave.isEmpty():
            return
        if not self._backdrop or self._backdrop.size() != self.size() * self.devicePixelRatio():
            self._backdrop = self._painted_backdrop(sonogram)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if sonogram.part.start <= self.playhead <= sonogram.part.stop:
                x = round(self.x_of(self.playhead))
                painter.fillRect(QRectF(x, wave.top(), 1, wave.height()), theme.colour("text"))
                painter.fillRect(QRectF(x, spectrum.top(), 1, spectrum.height()), "white")

    def _painted_backdrop(self, sonogram: Sonogram) -> QPixmap:
        (wave, spectrum), track, part = self.areas, sonogram.track, sonogram.part
        backdrop = QPixmap(self.size() * self.devicePixelRatio())
        backdrop.setDevicePixelRatio(self.devicePixelRatio())
        backdrop.fill(theme.colour("base"))
        with QPainter(backdrop) as painter:
            painter.setFont(self.font())
            lanes = min(track.channels, MOST_CHANNELS)
            for channel in range(lanes):
                height = wave.height() / lanes
                lane = QRectF(wave.left(), wave.top() + channel * height, wave.width(), height - 2)
                self._paint_channel(painter, lane, sonogram, channel)
            painter.setPen(theme.colour("muted"))
            if not spectrum.isEmpty():
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(spectrum, sonogram.image)
                highest = (track.rate or 1) / 2
                for pitch in ticks(0, highest, max(spectrum.height() / 30, 2)):
                    text = f"{pitch / 1000:g} kHz" if pitch >= 1000 else f"{pitch:g} Hz"
                    y = spectrum.bottom() - pitch / highest * spectrum.height()
                    self._label(painter, y, text if track.rate else f"{pitch:g}")
            unit, top = track.rate or 1, max(wave.bottom(), spectrum.bottom()) + 4
            for at in ticks(part.start / unit, part.stop / unit, wave.width() / 64, not track.rate):
                room = QRectF(self.x_of(at * unit) - 40, top, 80, self.fontMetrics().height())
                text = f"{at:.10g} s" if track.rate else f"{at:,.0f}"
                if (
                    self.x_of(at * unit) + painter.fontMetrics().horizontalAdvance(text) / 2
                    < self.width()
                ):
                    painter.drawText(room, _Align.AlignHCenter, text)
        return backdrop

    def _label(self, painter: QPainter, y: float, text: str) -> None:
        line = self.fontMetrics().height()
        room = QRectF(0, y - line / 2, self.areas[0].left() - 5, line)
        painter.drawText(room, _Align.AlignRight, text)

    def _paint_channel(self, painter: QPainter, lane: QRectF, sonogram: Sonogram, at: int) -> None:
        peak, middle = sonogram.track.peak or 1, lane.center().y()
        painter.fillRect(QRectF(lane.left(), middle, lane.width(), 1), theme.colour("line"))
        painter.setPen(theme.colour("muted"))
        self._label(painter, middle, "0")
        if lane.height() > 3.5 * self.fontMetrics().height():
            for y, value in ((lane.top() + 4, peak), (lane.bottom() - 6, -peak)):
                self._label(painter, y, short_text(value, 3))
        lows, highs = middle - sonogram.envelope[:, :, at] / peak * lane.height() / 2
        xs = lane.left() + np.arange(len(lows)) * lane.width() / len(lows)
        painter.setPen(QPen(curve_colour(at), 1))
        if len(lows) == len(sonogram.part):  # a column a sample
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawPolyline(list(map(QPointF, xs.tolist(), lows.tolist())))
            return
        # Each column reaches the one before it, so that a steep flank has no gaps.
        lows[1:], highs[1:] = np.maximum(lows[1:], highs[:-1]), np.minimum(highs[1:], lows[:-1])
        ends = zip(xs.tolist(), lows.tolist(), highs.tolist(), strict=True)
        painter.drawLines([QLineF(x, low, x, high) for x, low, high in ends])
