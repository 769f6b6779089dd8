"""Draws the application's icon as Windows (.ico) and macOS (.icns) want it."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QImageReader

DRAWING = Path(__file__).parents[1] / "resources" / "recordscope.svg"
_SIDE = 1024


def write_icon(target: Path) -> str:
    """The name's suffix gives the format. Pillow makes the smaller sizes."""
    reader = QImageReader(str(DRAWING))
    reader.setScaledSize(QSize(_SIDE, _SIDE))
    drawn = reader.read().convertToFormat(QImage.Format.Format_RGBA8888)
    if drawn.isNull():
        raise OSError(f"{DRAWING} cannot be drawn: {reader.errorString()}")
    Image.frombytes("RGBA", (_SIDE, _SIDE), bytes(drawn.constBits())).save(target)
    return str(target)
