"""Decodes an image to the pixels that it stores, as far as it goes."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from viewer.content.images import png, tiff
from viewer.content.images.headers import ImageHeader, check_pixels, open_image, orientation_of
from viewer.content.images.jpeg import decode_jpeg, refusal_of
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.extras import TIFF
from viewer.core.values import NumpyArray

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_CMYK = "Stored as CMYK, and shown as RGB."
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
    if header.measured:
        return _measured(next(tiff.frames_of(data)), header)
    if header.format == "JPEG" and not refusal_of(data):
        return _decode_jpeg(data, header, fit)
    return _decode_frame(data, open_image(data), header, 0)


def decode_frames(data: bytes, header: ImageHeader) -> list[Decoded]:
    if header.measured:
        return [_measured(pixels, header) for pixels in tiff.frames_of(data)]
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


def _measured(pixels: NumpyArray, header: ImageHeader) -> Decoded:
    fewer = np.atleast_3d(pixels).shape[2] < header.channels
    return Decoded(pixels, notes=[TIFF.needed_for("Showing all its bands")] * fewer)


def _decode_jpeg(data: bytes, header: ImageHeader, fit: int | None) -> Decoded:
    least = (fit or 0, 0) if header.width >= header.height else (0, fit or 0)
    pixels, complaint = decode_jpeg(data, header.channels, least)
    decoded = Decoded(pixels, notes=[_CMYK] * (header.channels == 4))
    if complaint and "Premature end" in complaint:
        decoded.fault = _CUT
    elif complaint and "Corrupt" in complaint:
        decoded.fault = f"The image is damaged, and may be drawn wrongly ({complaint})."
    return decoded


def _decode_frame(data: bytes, image: "ImageFile", header: ImageHeader, frame: int) -> Decoded:
    orientation = orientation_of(image) if header.format == "TIFF" else 1
    try:
        image.seek(frame)
    except Exception as error:
        raise DecodeError(f"Frame {frame} does not decode ({error}).") from error
    check_pixels(*image.size)
    try:
        decoded = _stored_pixels(image)
    except Exception as error:  # Pillow's decoders raise nearly anything on bad bytes
        if frame:
            raise DecodeError(f"Frame {frame} does not decode ({error}).") from error
        try:
            decoded = _stored_pixels(_salvaged(data, header))
        except Exception:
            raise DecodeError(f"The image does not decode ({error}).") from error
        damaged = f"The image is damaged; the part that decodes is shown ({error})."
        decoded.fault = _CUT if "truncated" in str(error).lower() else damaged
    if header.format == "PNG" and header.frames == 1:
        decoded.pixels = png.with_all_bits(data, decoded.pixels)
    decoded.pixels = _turned_back(decoded.pixels, orientation)
    return decoded


def _salvaged(data: bytes, header: ImageHeader) -> "Image":
    """The rows before a fault."""
    from PIL.ImageFile import Parser

    if header.format == "PNG":
        data = png.mended(data, header)
    elif header.format == "JPEG":
        data += b"\xff\xd9"  # an end marker makes the decoder give up what it has
    elif header.format == "TIFF":
        data += bytes(header.width * header.height * header.channels * 2)
    else:
        parser = Parser()
        with suppress(OSError):
            parser.feed(data)  # which reads the header alone
            parser.feed(b"")
        if parser.image:
            return parser.image
    image = open_image(data)
    if header.format != "WebP":
        with suppress(OSError):  # a decoder that meets bad data keeps the rows before it
            image.load()
    return image


def _stored_pixels(image: "Image") -> Decoded:
    image.load()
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
        notes = [_CMYK] if image.mode == "CMYK" else []
        return Decoded(np.asarray(image.convert("RGB")), notes=notes)
    pixels = np.asarray(image)
    if image.mode == "1":
        return Decoded((pixels != 0).astype(np.uint8))
    return Decoded(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))


def _turned_back(pixels: NumpyArray, orientation: int) -> NumpyArray:
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels.swapaxes(0, 1) if orientation > 4 else pixels
