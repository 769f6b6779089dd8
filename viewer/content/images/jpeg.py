"""Decodes a JPEG, for the window and for the deep check alike."""

import numpy as np
import simplejpeg

from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray


def refusal_of(data: bytes) -> str | None:
    """Why `decode_jpeg` cannot take this header. Pillow then reads it, as any other format.

    Besides damage, the reasons are stray bytes and sampling factors that are rare but valid.
    """
    try:
        simplejpeg.decode_jpeg_header(data)
    except KeyError:
        return "unknown subsampling"
    except ValueError as error:
        return str(error)
    return None


def decode_jpeg(
    data: bytes, channels: int, least: tuple[int, int] = (0, 0)
) -> tuple[NumpyArray, str | None]:
    """Grey pixels for one channel, else RGB; and the decoder's complaint, if it has one.

    It may come reduced, to no less than the width and height in `least`. Raises DecodeError.
    """
    space = {1: "GRAY", 4: "CMYK"}.get(channels, "RGB")
    size, complaint = {"min_width": least[0], "min_height": least[1]}, None
    try:
        pixels = simplejpeg.decode_jpeg(data, space, strict=True, **size)
    except ValueError as error:
        complaint = str(error)
        try:
            pixels = simplejpeg.decode_jpeg(data, space, strict=False, **size)
        except ValueError:
            raise DecodeError(f"The image does not decode ({complaint}).") from error
    if space == "CMYK":  # stored inverted, as Adobe's programs began to
        pixels = ((pixels[..., :3].astype(np.uint16) * pixels[..., 3:] + 127) // 255).astype("u1")
    return pixels[..., 0] if space == "GRAY" else pixels, complaint
