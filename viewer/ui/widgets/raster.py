"""Colours as Qt draws them quickest. Made on a worker."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from viewer.content.arrays.slicing import Plane
from viewer.core.values import NumpyArray

_SMALL_SIDE = 720
_SMOOTH_BELOW = 2.5  # from this zoom on, pixels are drawn as squares
_Format = QImage.Format


@dataclass(slots=True)
class Raster:
    """`small` is an averaged copy of a large image, which would shimmer if drawn reduced."""

    image: QImage
    area: QRectF
    smooth: bool = False
    small: QImage | None = None

    def paint(self, painter: QPainter) -> None:
        width = painter.deviceTransform().mapRect(self.area).width()
        image = self.small if self.small and width <= self.small.width() * 1.2 else self.image
        smooth = self.smooth and width < image.width() * _SMOOTH_BELOW
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.drawImage(self.area, image)


def to_image(pixels: NumpyArray) -> QImage:
    """From RGB or RGBA bytes. The conversion copies, so the array need not outlive it."""
    pixels = np.ascontiguousarray(pixels)
    height, width, channels = pixels.shape
    stored, drawn = (
        (_Format.Format_RGB888, _Format.Format_RGB32)
        if channels == 3
        else (_Format.Format_RGBA8888, _Format.Format_ARGB32_Premultiplied)
    )
    return QImage(pixels.data, width, height, width * channels, stored).convertToFormat(drawn)


def area_of(plane: Plane) -> QRectF:
    rows, columns = plane.rows, plane.columns
    return QRectF(columns.start, rows.start, len(columns) * columns.step, len(rows) * rows.step)


def raster_of(pixels: NumpyArray, area: QRectF, smooth: bool = False) -> Raster:
    raster = Raster(to_image(pixels), area, smooth)
    if smooth and max(pixels.shape) > 1.5 * _SMALL_SIDE and min(pixels.shape[:2]) > 64:
        keep, averaged = (
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        raster.small = raster.image.scaled(_SMALL_SIDE, _SMALL_SIDE, keep, averaged)
    return raster
