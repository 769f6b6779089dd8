"""TIFF that holds measurements: many bands, planes, floats, signed and wide integers.

Pillow refuses these, or changes their values. It keeps the ordinary pictures.
"""

import io
import logging
import struct
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from typing import Any

import numpy as np

from viewer.core.errors import DecodeError, RecordscopeError, UnsupportedError
from viewer.core.extras import COMPRESSION, TIFF
from viewer.core.limits import MAX_INFLATED_BYTES
from viewer.core.values import NumpyArray

_BITS, _CODING, _COLOURS, _SAMPLES, _PLANES, _FORMAT = 258, 259, 262, 277, 284, 339
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3
_ZSTD = 50000
_LENT_CODINGS = (5, _ZSTD)  # LZW and Zstandard, by Pillow
_PILLOW_LACKS = (_ZSTD,) if sys.platform == "win32" else ()  # and would take for damage
_BYTE_CODINGS = (1, 5, 8, 32773, 32946, 34925, _ZSTD)  # none, LZW, Deflate, PackBits, LZMA, Zstd
_PICTURE_CODINGS = (*_BYTE_CODINGS, 2, 3, 4, 6, 7)  # fax and JPEG
_BANDS_BY_COLOURS = {0: (1,), 1: (1,), 2: (3, 4), 3: (1, 2), 5: (4,), 6: (3,), 8: (3,)}
_ALPHA_TAG, _ALPHA = 338, 2
_ORIENTATION, _PREDICTOR, _FLOAT_PREDICTOR, _PACKBITS = 274, 317, 3, 32773


def is_measured(data: bytes) -> bool:
    """Whether a TIFF is one for this module, by the tags of its first page."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    warnings.filterwarnings("ignore", module=r"PIL\.", append=True)  # of each odd tag
    if data.startswith(b"MM\0+"):  # Pillow takes a big-endian BigTIFF for a small one
        return True
    try:
        tags, stream = ImageFileDirectory_v2(data[: 16 if data[2] == 43 else 8]), io.BytesIO(data)
        stream.seek(tags.next)
        tags.load(stream)
        bits, kind = max(tags.get(_BITS, (1,))), max(tags.get(_FORMAT, (_UNSIGNED,)))
        samples, coding = tags.get(_SAMPLES, 1), tags.get(_CODING, 1)
        grey_alpha = tags.get(_COLOURS) == 1 and tags.get(_ALPHA_TAG) == (_ALPHA,)
        usual = grey_alpha or samples in _BANDS_BY_COLOURS.get(tags.get(_COLOURS, 1), ())
        planes = samples > 1 and tags.get(_PLANES, 1) != 1
        fourth_band = samples == 4 and tags.get(_COLOURS) == 2 and tags.get(_ALPHA_TAG) == (0,)
        unheeded = coding == _PACKBITS and tags.get(_PREDICTOR, 1) != 1  # by libtiff
    except Exception:  # Pillow raises nearly anything on bad bytes, and will say so
        return False
    if coding not in _PICTURE_CODINGS or not usual or fourth_band or unheeded:
        return True
    if coding in _PILLOW_LACKS:
        return True
    if bits <= 8:
        return bool(
            kind != _UNSIGNED or (planes and tags.get(_COLOURS) == 2 and coding in _BYTE_CODINGS)
        )
    if samples == 1 and kind == _UNSIGNED and bits <= 16:
        return False
    # Pillow swaps the bytes of a compressed big-endian one.
    exact = samples == 1 and bits == 32 and kind in (_SIGNED, _FLOAT)
    return not (exact and (data.startswith(b"II") or coding == 1))


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    import tifffile

    logging.getLogger("tifffile").disabled = True  # it tells the terminal of each odd tag
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            yield file
    except RecordscopeError:
        raise
    except (ImportError, NotImplementedError) as error:
        raise _needs_codecs(str(error)) from error
    except Exception as error:  # it raises nearly anything on bad bytes
        if "imagecodecs" in str(error) or "not supported" in str(error):
            raise _needs_codecs(str(error)) from error
        raise DecodeError(f"The TIFF does not decode ({error}).") from error


def _needs_codecs(what: str) -> UnsupportedError:
    advice = "" if TIFF.installed else " " + TIFF.needed_for("Reading rare codings")
    return UnsupportedError(
        f"The TIFF may be healthy, but its coding cannot be read ({what}).{advice}"
    )


def _frames(file: Any) -> list[Any]:
    """Overviews and masks are pages too, but of another shape."""
    first = file.pages[0]
    return [page for page in file.pages if (page.shape, page.dtype) == (first.shape, first.dtype)]


def measure(data: bytes) -> tuple[int, int, int, int]:
    """Width, height, bands and frames. Raises DecodeError or UnsupportedError."""
    with _opened(data) as file:
        frames = _frames(file)
        page = frames[0]
        if page.dtype is None or page.imagedepth > 1:
            raise UnsupportedError("The TIFF is a volume, or its numbers are of no usual type.")
        size = max(prod(page.shape) * len(frames), prod(page.chunks)) * page.dtype.itemsize
        if size > MAX_INFLATED_BYTES:
            raise UnsupportedError(
                f"The TIFF declares {size:,} bytes of pixels; the limit is {MAX_INFLATED_BYTES:,}."
            )
        if not size:
            raise DecodeError("The TIFF has no pixels.")
        return page.imagewidth, page.imagelength, page.samplesperpixel, len(frames)


def frames_of(data: bytes) -> Iterator[NumpyArray]:
    """Each frame as H×W or H×W×bands, in its stored type. Measure it first, for the limits."""
    with _opened(data) as file:
        for page in _frames(file):
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            if max(ends) > len(data):
                raise DecodeError("The TIFF is truncated.")
            yield _pixels(page, data)


def _pixels(page: Any, data: bytes) -> NumpyArray:
    if page.compression in _PILLOW_LACKS and page.photometric not in (1, 2):
        # Only Pillow turns a palette or another colour model into the right colours.
        raise UnsupportedError("On Windows, a TIFF with Zstandard is read only if grey or RGB.")
    whole_bytes = page.bitspersample == 8 * page.dtype.itemsize
    lent = page.compression in _LENT_CODINGS or page.predictor == _FLOAT_PREDICTOR
    if lent and whole_bytes and page.compression in _BYTE_CODINGS and page.predictor <= 3:
        with _opened(_deflated(page, data)) as file:
            return _pixels(file.pages[0], data)
    if page.compression not in _BYTE_CODINGS and not TIFF.installed:
        return _picture(page, data)
    pixels = page.asarray(maxworkers=1)
    if page.axes[0] == "S":
        pixels = np.moveaxis(pixels, 0, -1)
    dtype = np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("=")
    return np.ascontiguousarray(pixels, dtype)


def _picture(page: Any, data: bytes) -> NumpyArray:
    """Pillow has some codings of pictures, but keeps only the colour bands."""
    from PIL.TiffImagePlugin import TiffImageFile

    if page.dtype == np.uint8:
        with suppress(Exception):  # it raises nearly anything, and may lack the coding
            image = TiffImageFile(io.BytesIO(data))
            image.seek(page.index)
            if image.mode in ("L", "RGB", "RGBA") and page.tags.valueof(_ORIENTATION, 1) == 1:
                return np.asarray(image)
    raise _needs_codecs(getattr(page.compression, "name", str(page.compression)))


def _floats(plain: bytes, rows: int, page: Any) -> bytes:
    """Undoes the predictor: a row holds byte differences, of the highest bytes first."""
    bands = page.samplesperpixel if page.planarconfig == 1 else 1
    summed = np.frombuffer(plain, np.uint8).reshape(rows, -1, bands).cumsum(1, np.uint8)
    planes = summed.reshape(rows, page.dtype.itemsize, -1)
    return planes[:, :: 1 if page.parent.byteorder == ">" else -1].swapaxes(1, 2).tobytes()


def _deflated(page: Any, data: bytes) -> bytes:
    """A page as a TIFF that tifffile reads without imagecodecs, which is large.

    LZW is the commonest coding of all, and Pillow has it.
    """
    import tifffile

    if page.predictor not in ((1, 2) if page.dtype.kind in "iu" else (1, _FLOAT_PREDICTOR)):
        raise _needs_codecs("a predictor that is meant for another type of number")
    height = page.tilelength if page.is_tiled else page.rowsperstrip
    row_bytes = prod(page.chunks) // height * page.dtype.itemsize
    strips = -(-page.imagelength // height)

    def segments() -> Iterator[bytes]:
        places = zip(page.dataoffsets, page.databytecounts, strict=True)
        for number, (start, size) in enumerate(places):
            left = height if page.is_tiled else page.imagelength - number % strips * height
            shape = min(height, left), row_bytes
            plain = _expanded(data[start : start + size], page.compression, shape)
            if page.predictor == _FLOAT_PREDICTOR:
                plain = _floats(plain, shape[0], page)
            yield zlib.compress(plain, 0)

    out = io.BytesIO()
    tifffile.imwrite(
        out,
        segments(),
        shape=page.shape,
        dtype=page.dtype,
        byteorder=page.parent.byteorder,
        photometric="minisblack",
        planarconfig=page.planarconfig if page.samplesperpixel > 1 else None,
        tile=(height, page.tilewidth) if page.is_tiled else None,
        rowsperstrip=height,
        compression="zlib",
        predictor=page.predictor == 2 and "horizontal",
        metadata=None,
    )
    return out.getvalue()


def _expanded(segment: bytes, coding: int, shape: tuple[int, int]) -> bytes:
    """A strip or tile's bytes, decoded as the one strip of a grey picture."""
    from PIL.TiffImagePlugin import TiffImageFile

    if not segment:  # a sparse file leaves out empty tiles
        return bytes(prod(shape))
    if coding in _PILLOW_LACKS:
        from viewer.storage.compression.codecs import zstd_module

        if not COMPRESSION.installed:
            raise UnsupportedError(COMPRESSION.needed_for("A TIFF compressed with Zstandard"))
        plain: bytes = zstd_module().ZstdDecompressor().decompress(segment, prod(shape))
        if len(plain) < prod(shape):
            raise DecodeError("A strip or tile of the TIFF ends early.")
        return plain
    height, width = shape
    tags = {256: width, 257: height, _BITS: 8, _CODING: coding, _COLOURS: 1, 273: 8}
    tags |= {278: height, 279: len(segment)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 8 + len(segment))
    file = start + segment + struct.pack("<H", len(tags)) + entries + bytes(4)
    return TiffImageFile(io.BytesIO(file)).tobytes()
