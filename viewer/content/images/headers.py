"""Encoded images: told by their bytes, and measured without decoding them."""

import io
import struct
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from viewer.content.images import tiff
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_PIXELS

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_READERS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "GIF": "Gif",
    "BMP": "Bmp",
    "WebP": "WebP",
    "TIFF": "Tiff",
}
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)
_ORIENTATION_TAG = 0x0112
_ORIENTATIONS = {
    2: "mirrored",
    3: "turned by 180°",
    4: "flipped",
    5: "mirrored and turned left",
    6: "turned right",
    7: "mirrored and turned right",
    8: "turned left",
}
_PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SEGMENTS = 1000


@dataclass(frozen=True, slots=True)
class ImageHeader:
    format: str
    width: int
    height: int
    channels: int
    frames: int = 1
    measured: bool = False  # a TIFF that is not for Pillow

    @property
    def label(self) -> str:
        frames = f", {self.frames:,} frames" if self.frames > 1 else ""
        return f"{self.format} {self.width}×{self.height}{frames}"


def image_format(data: bytes) -> str | None:
    """JPEG, PNG, GIF, BMP, WebP or TIFF, from the first 18 bytes."""
    if data.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "GIF"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "WebP"
    if data.startswith((b"II*\0", b"MM\0*", b"II+\0\x08\0", b"MM\0+\0\x08")):
        return "TIFF"
    if data.startswith(b"BM") and int.from_bytes(data[14:18], "little") in _BMP_HEADER_SIZES:
        return "BMP"
    return None


@cache
def _reader(name: str) -> Any:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # it guards frames that outgrow their header
    # It warns of each odd tag on the terminal; a fault that matters raises.
    warnings.filterwarnings("ignore", module=r"PIL\.", append=True)
    plugin = _READERS[name]
    return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")


def check_pixels(width: int, height: int, frames: int = 1) -> None:
    if width * height * frames > MAX_PIXELS:
        times = f" in each of {frames:,} frames" if frames > 1 else ""
        raise UnsupportedError(
            f"The image declares {width:,}×{height:,} pixels{times}; "
            f"the limit is {MAX_PIXELS:,} pixels."
        )


def open_image(data: bytes) -> "ImageFile":
    """Pillow's image, not yet decoded. Raises DecodeError; UnsupportedError past the limit."""
    name = image_format(data)
    if name is None:
        raise DecodeError("The bytes are no image of a known format.")
    # These two readers act on the declared size as they open.
    if name == "WebP" and data[12:16] == b"VP8X":
        check_pixels(*(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27)))
    if name == "GIF" and len(data) >= 10:
        check_pixels(*struct.unpack_from("<HH", data, 6))
    try:
        image: ImageFile = _reader(name)(io.BytesIO(data))
    except Exception as error:  # Pillow's readers raise nearly anything on bad bytes
        raise DecodeError(f"The {name} header is damaged or cut ({error}).") from error
    check_pixels(*image.size)
    return image


def read_header(data: bytes) -> ImageHeader:
    """The stored size, without decoding pixels. Raises as `open_image` does."""
    name = image_format(data) or ""
    # Nearly every image is one of these two, and the first rows must not wait for Pillow.
    if header := _jpeg_header(data) if name == "JPEG" else name == "PNG" and _png_header(data):
        check_pixels(header.width, header.height)
        return header
    if name == "TIFF" and tiff.is_measured(data):
        header = ImageHeader(name, *tiff.measure(data), measured=True)
        check_pixels(header.width, header.height, header.frames)
        return header
    image = open_image(data)
    width, height = image.size
    if name == "TIFF" and orientation_of(image) > 4:  # Pillow turns this format by itself
        width, height = height, width
    try:
        frames = int(getattr(image, "n_frames", 1))
    except Exception:
        frames = 1  # cut among its frames; decoding says so
    check_pixels(width, height, frames)
    return ImageHeader(name, width, height, len(image.getbands()), frames)


def _jpeg_header(data: bytes) -> ImageHeader | None:
    at = 2
    for _ in range(_JPEG_SEGMENTS):
        if at + 10 > len(data) or data[at] != 0xFF:
            break
        if data[at + 1] in _JPEG_FRAME_MARKERS:
            height, width, channels = struct.unpack_from(">HHB", data, at + 5)
            return ImageHeader("JPEG", width, height, channels) if width and height else None
        at += 2 + (data[at + 2] << 8 | data[at + 3])
    return None


def _png_header(data: bytes) -> ImageHeader | None:
    pixels_at = data.find(b"IDAT", 0, 1 << 16)
    if pixels_at < 37 or data[12:16] != b"IHDR" or b"acTL" in data[:pixels_at]:  # animated
        return None
    width, height, _, colour = struct.unpack_from(">IIBB", data, 16)
    channels = _PNG_CHANNELS.get(colour)
    return ImageHeader("PNG", width, height, channels) if channels and width and height else None


def rotation_note(data: bytes, header: ImageHeader) -> str | None:
    """A sentence on the EXIF orientation, which is never applied."""
    if header.measured or (header.format == "JPEG" and data.find(b"Exif\0", 0, 1 << 17) < 0):
        return None
    how = _ORIENTATIONS.get(orientation_of(open_image(data)))
    return how and f"Shown as stored. Its EXIF tag has photo viewers show it {how}."


def orientation_of(image: "ImageFile") -> int:
    if image.format != "TIFF" and "exif" not in image.info:  # asking would decode a PNG
        return 1
    try:
        orientation = int(image.getexif().get(_ORIENTATION_TAG, 1))
    except Exception:
        return 1
    return orientation if orientation in _ORIENTATIONS else 1
