"""Judges one encoded image, as strictly as its decoders allow."""

import struct
from dataclasses import dataclass

import numpy as np
from zlib_ng import zlib_ng

from viewer.content.images import tiff
from viewer.content.images.decode import decode_image
from viewer.content.images.headers import check_pixels, open_image, read_header
from viewer.content.images.jpeg import decode_jpeg, refusal_of
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MIB
from viewer.core.values import NumpyArray

ENCODE_AGAIN = "Encode it again from its original, or drop the record."
_CUT = f"ends early: it was cut before it was stored. {ENCODE_AGAIN}"
_STRAY = "has stray bytes, which lenient decoders skip. Encode it again to be rid of them."
_PNG_SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type


@dataclass(slots=True)
class Verdict:
    """`error`, `warning` and `unread` complete a sentence that starts "The JPEG in FEATURE"."""

    size: tuple[int, int] | None = None
    error: str | None = None
    warning: str | None = None
    blank: bool = False
    unread: str | None = None


def judge_image(data: bytes, format_name: str) -> Verdict:
    verdict = Verdict()
    try:
        if format_name == "JPEG":
            _judge_jpeg(data, verdict)
        elif format_name == "TIFF" and tiff.is_measured(data):
            return _judge_measured(data)
        else:
            _judge_with_pillow(data, format_name, verdict)
        # Blank at an eighth of its size, or in eight of its bits, is only a suspicion.
        verdict.blank = verdict.blank and _is_blank(data)
    except UnsupportedError as error:
        if format_name == "TIFF":
            return Verdict(unread=f"was not checked. {error}")
        return Verdict(warning=f"was not checked. {error}")
    except Exception as error:  # decoders raise nearly anything on bad bytes
        complaint = str(error.__cause__ or error).rstrip(".")
        cut = "Premature end of JPEG" in complaint or "truncated" in complaint.lower()
        damaged = f"does not decode cleanly ({complaint}): it is damaged. {ENCODE_AGAIN}"
        return Verdict(verdict.size, _CUT if cut else damaged)
    return verdict


def _judge_measured(data: bytes) -> Verdict:
    header = read_header(data)
    verdict = Verdict((header.width, header.height))
    for pixels in tiff.frames_of(data):
        verdict.blank = header.frames == 1 and _is_one_colour(pixels)
    return verdict


def _judge_jpeg(data: bytes, verdict: Verdict) -> None:
    if not (complaint := refusal_of(data)):
        header = read_header(data)
        verdict.size = (header.width, header.height)
        # The smallest grey picture still takes every coded bit, and little else.
        small, complaint = decode_jpeg(data, 4 if header.channels == 4 else 1, (1, 1))
        verdict.blank = int(small.max()) - int(small.min()) <= 1
    if complaint:
        stray = "extraneous bytes" in complaint
        if not stray and "subsampling" not in complaint:
            raise DecodeError(complaint)
        _judge_with_pillow(data, "JPEG", verdict)
        verdict.warning = _STRAY if stray else None
    if not data.endswith(b"\xff\xd9"):
        verdict.warning = _STRAY


def _judge_with_pillow(data: bytes, format_name: str, verdict: Verdict) -> None:
    image = open_image(data)
    width, height = verdict.size = image.size
    packed = _png_data(data, verdict) if format_name == "PNG" else None
    frames = getattr(image, "n_frames", 1)
    check_pixels(width, height, frames)
    for frame in range(frames):
        image.seek(frame)
        check_pixels(*image.size)
        image.load()
    width, height = image.size
    last_row = np.asarray(image.crop((0, height - 1, width, height)))
    verdict.blank = frames == 1 and bool((last_row == last_row[0, 0]).all())
    # Where the data stops short, Pillow leaves the last rows zero and says nothing.
    if packed is not None and not last_row.any():
        row_bytes = 1 + (width * data[24] * _PNG_SAMPLES[data[25]] + 7) // 8
        if not _inflates_to(packed, height * row_bytes):
            raise DecodeError("truncated")
    if verdict.blank and image.mode in ("1", "L", "P", "RGB", "RGBA"):
        verdict.blank = image.getcolors(1) is not None  # far cheaper than decoding again


def _png_data(data: bytes, verdict: Verdict) -> bytes:
    """The compressed pixels. Pillow decodes them without a look at their checksums."""
    view, parts, at, kind = memoryview(data), [], 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, at) if at + 12 <= len(data) else (0, b"")
        end = at + 12 + length
        if end > len(data):
            raise DecodeError("truncated")
        if zlib_ng.crc32(view[at + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
            raise DecodeError(f"its {kind.decode('ascii', 'replace')} chunk fails its checksum")
        if kind == b"IDAT":
            parts.append(view[at + 8 : end - 4])
        at = end
    if at < len(data):
        verdict.warning = _STRAY
    return b"".join(parts)


def _inflates_to(packed: bytes, size: int) -> bool:
    inflater = zlib_ng.decompressobj()
    while size > 0 and (piece := inflater.decompress(packed, 16 * MIB)):
        size, packed = size - len(piece), inflater.unconsumed_tail
    return size <= 0


def _is_blank(data: bytes) -> bool:
    return _is_one_colour(decode_image(data, read_header(data)).pixels)


def _is_one_colour(pixels: NumpyArray) -> bool:
    first_row = pixels[0]
    alike = (first_row == first_row[0]).all() and (pixels == first_row).all()
    return bool(alike) and pixels.shape[:2] != (1, 1)
