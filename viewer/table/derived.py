"""SQL functions that read an encoded image's header."""

import re

from viewer.content.images.headers import ImageHeader, image_format, read_header
from viewer.core.errors import DecodeError, UnsupportedError

IMAGE_FUNCTIONS = {
    "image_format": ("format", "VARCHAR"),
    "image_width": ("width", "BIGINT"),
    "image_height": ("height", "BIGINT"),
}


def image_functions_in(sql: str) -> list[str]:
    """They run in Python, so a query that calls one is kept away from the window's process."""
    return [name for name in IMAGE_FUNCTIONS if re.search(rf'{name}"?\s*\(', sql, re.IGNORECASE)]


def header_if_image(data: bytes) -> ImageHeader | None:
    try:
        return read_header(data) if image_format(data) else None
    except (DecodeError, UnsupportedError):
        return None
