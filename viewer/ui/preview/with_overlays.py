"""A picture with its mask, boxes, names and keypoints drawn in, as the image pane draws them."""

from collections.abc import Collection

from PySide6.QtCore import QBuffer, QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from viewer.content.images.render import Display
from viewer.content.saving import picture_of
from viewer.content.value_view import Focus
from viewer.core.errors import UsageError
from viewer.ui.widgets.annotations import Annotations
from viewer.ui.widgets.raster import to_image

_LEAST_SIDE = 400  # a smaller picture is enlarged, or a name would cover it
_USUAL_SIDE = 1000  # on a larger one, lines and names grow with it


def png_with_overlays(
    focus: Focus, display: Display | None, hidden: Collection[str], opacity: float
) -> bytes:
    """`hidden` names the switches of the image pane that are off."""
    picture, overlays = to_image(picture_of(focus, display)), focus.overlays()
    side = max(picture.width(), picture.height())
    zoom, weight = -(-_LEAST_SIDE // side), max(side / _USUAL_SIDE, 1)
    image = picture.scaled(picture.size() * zoom)
    image.convertTo(QImage.Format.Format_ARGB32_Premultiplied)
    with QPainter(image) as painter:
        if overlays.mask and "mask" not in hidden:
            painter.setOpacity(opacity)
            painter.drawImage(image.rect(), to_image(overlays.mask.colours()))
            painter.setOpacity(1)
        boxes = [] if "boxes" in hidden else overlays.boxes
        points = [] if "keypoints" in hidden else overlays.points
        view = QRectF(0, 0, image.width() / weight, image.height() / weight)
        painter.scale(weight, weight)
        placing = QTransform.fromScale(zoom / weight, zoom / weight)
        Annotations(boxes, points, "names" not in hidden).paint(painter, placing, view)
    out = QBuffer()
    if not image.save(out, "PNG"):  # type: ignore[call-overload]
        raise UsageError("The picture is too large to be saved as PNG.")
    return bytes(out.data().data())
