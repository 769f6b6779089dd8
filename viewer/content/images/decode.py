"""Decodes an image to the pixels that it stores, as far as it goes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from viewer.content.images.headers import ImageHeader, check_pixels, open_image, orientation_of
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_JPEG_END = b"\xff\xd9"
_CUT = "The image ends early; the part that decodes is shown."


@dataclass(slots=True)
class Decoded:
    """H×W or H×W×C pixels. With a `palette` (256×4) they index it. `fault` says what is amiss."""

    pixels: NumpyArray
    palette: NumpyArray | None = None
    fault: str | None = None
    notes: list[str] = field(default_factory=list)


def decode_image(data: bytes, header: ImageHeader, fit: int | None = None) -> Decoded:
    """The first frame. With `fit`, a JPEG may come smaller, its longer side at least that."""
    if header.format == "JPEG":
        return _decode_jpeg(data, header, fit)
    return _decode_frame(data, open_image(data), header, 0)


def decode_frames(data: bytes, header: ImageHeader) -> list[Decoded]:
    image, frames = open_image(data), list[Decoded]()
    for frame in range(header.frames):
        check_cancelled()
        try:
            frames.append(_decode_frame(data, image, header, frame))
        except DecodeError as error:
            if not frames:
                raise
            last = Decoded(frames[-1].pixels, frames[-1].palette, str(error))
            return frames + [last] * (header.frames - frame)
    return frames


def _decode_jpeg(data: bytes, header: ImageHeader, fit: int | None) -> Decoded:
    import simplejpeg

    fault = None
    if header.channels != 4:
        wide = header.width >= header.height
        least = {"min_width" if wide else "min_height": fit} if fit else {}
        try:
            grey = header.channels == 1
            pixels = simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB", strict=True, **least)
            return Decoded(pixels[..., 0] if grey else pixels)
        except ValueError as error:
            # It also refuses unusual but healthy subsampling, which Pillow reads.
            if "Premature end" in str(error):
                fault = _CUT
            elif "Corrupt" in str(error):
                fault = f"The image is damaged, and may be drawn wrongly ({error})."
    # An end marker makes the decoder give up what it has, a progressive image's too.
    image = open_image(data + _JPEG_END if fault else data)
    if fit:
        image.draft(None, (fit, fit))
    decoded = _decode_frame(data, image, header, 0)
    decoded.fault = fault or decoded.fault
    return decoded


def _load(image: "ImageFile", frame: int) -> str | None:
    """Decode, keeping the rows before a fault, and return the fault."""
    try:
        image.seek(frame)
    except Exception as error:
        raise DecodeError(f"Frame {frame} does not decode ({error}).") from error
    check_pixels(*image.size)
    try:
        image.load()
    except Exception as error:
        if image._im is None or image.format == "WebP":
            raise DecodeError(f"The image does not decode ({error}).") from error
        image.tile = []
        if "truncated" in str(error).lower():
            return _CUT
        return f"The image is damaged; the part that decodes is shown ({error})."
    return None


def _decode_frame(data: bytes, image: "ImageFile", header: ImageHeader, frame: int) -> Decoded:
    layout = _deep_layout(image) if header.frames == 1 else None
    orientation = orientation_of(image) if header.format == "TIFF" else 1
    fault = _load(image, frame)
    try:
        decoded = _stored_pixels(image)
    except (OSError, ValueError) as error:
        raise DecodeError(f"The image does not decode ({error}).") from error
    decoded.fault = fault
    if layout:
        decoded.pixels = _with_low_bytes(data, decoded.pixels, layout)
    decoded.pixels = _turned_back(decoded.pixels, orientation)
    return decoded


def _stored_pixels(image: "ImageFile") -> Decoded:
    if image.mode == "P" and image.format in ("PNG", "TIFF"):
        palette = np.full((256, 4), 255, np.uint8)
        colours = np.array(image.getpalette("RGB") or [], np.uint8).reshape(-1, 3)[:256]
        palette[:, :3] = 0
        palette[: len(colours), :3] = colours
        clear = image.info.get("transparency")
        if isinstance(clear, bytes):
            palette[: len(clear), 3] = list(clear[:256])
        elif isinstance(clear, int) and clear < 256:
            palette[clear, 3] = 0
        return Decoded(np.asarray(image), palette)
    if image.format == "GIF" or image.mode in ("P", "PA", "CMYK", "YCbCr", "LAB", "RGBX"):
        notes = ["Stored as CMYK, and shown as RGB."] if image.mode == "CMYK" else []
        return Decoded(np.asarray(image.convert("RGB")), notes=notes)
    pixels = np.asarray(image)
    if image.mode == "1":
        return Decoded((pixels != 0).astype(np.uint8))
    return Decoded(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))


def _deep_layout(image: "ImageFile") -> str | None:
    """Pillow's name for samples of 16 bits that it cuts to 8, such as `RGB;16B`."""
    arguments = image.tile[0].args if image.tile else None
    layout = arguments[0] if isinstance(arguments, tuple) else arguments
    deep = isinstance(layout, str) and layout.startswith(("RGB;16", "RGBA;16", "LA;16B"))
    return str(layout) if deep and image.format in ("PNG", "TIFF") else None


def _with_low_bytes(data: bytes, high: NumpyArray, layout: str) -> NumpyArray:
    """Decode again as if of the other byte order, which yields the halves that were dropped."""
    grey = layout == "LA;16B"
    other = "RGBA" if grey else layout[:-1] + ("L" if layout.endswith("B") else "B")
    image = open_image(data)
    image.tile = [
        tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)
        for tile in image.tile
    ]
    _load(image, 0)
    low = np.asarray(image)
    return low.view(">u2").astype(np.uint16) if grey else high.astype(np.uint16) << 8 | low


def _turned_back(pixels: NumpyArray, orientation: int) -> NumpyArray:
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels.swapaxes(0, 1) if orientation > 4 else pixels
