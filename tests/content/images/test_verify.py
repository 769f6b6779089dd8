import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.support import encoded, flipped, jpeg, picture, png
from viewer.content.images.headers import image_format
from viewer.content.images.verify import Verdict, judge_image

FORMATS = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"]


def judge(data):
    return judge_image(data, image_format(data))


def in_mode(mode, format, **options):
    out = io.BytesIO()
    Image.fromarray(picture()).convert(mode).save(out, format, **options)
    return out.getvalue()


def raw_png(width, height, rows, depth=8, colour=0):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    "data",
    [
        *(encoded(None, name) for name in FORMATS),
        *(in_mode(mode, "JPEG") for mode in ("L", "CMYK")),
        *(in_mode(mode, "PNG") for mode in ("1", "P", "LA", "RGBA", "I;16")),
        in_mode("RGB", "JPEG", progressive=True),
        in_mode("RGB", "JPEG", keep_rgb=True),
        in_mode("RGB", "JPEG", restart_marker_rows=1),
        in_mode("RGB", "GIF", save_all=True, append_images=[Image.new("RGB", (64, 48))]),
        in_mode("RGB", "PNG", save_all=True, append_images=[Image.new("RGB", (64, 48))]),
    ],
    ids=lambda data: f"{image_format(data)}-{len(data)}",
)
def test_healthy_images_raise_no_alarm(data):
    assert judge(data) == Verdict((64, 48))


def test_rare_sampling_factors_are_healthy():
    data = bytearray(encoded(picture(48, 16), "JPEG", subsampling=2))
    frame = data.index(b"\xff\xc0")
    # Six blocks a unit either way, so the coded bits still fit: 2×2+1+1 becomes 4×1+1+1 or 1×4+1+1.
    data[frame + 5 : frame + 9], data[frame + 11] = struct.pack(">HH", 32, 24), 0x14
    assert judge(bytes(data)) == Verdict((24, 32))


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_anywhere_is_an_error(name):
    data = encoded(None, name)
    for end in random.Random(0).sample(range(32, len(data) - 2), 25):
        assert judge(data[:end]).error, end


def test_a_hole_in_a_jpeg_that_pillow_loads():
    data = jpeg(picture(200, 200))
    holed = data[:3000] + data[6000:]
    Image.open(io.BytesIO(holed)).load()
    assert "premature end of data segment" in judge(holed).error


def test_every_flipped_bit_of_a_png_is_found():
    data = png(picture(6, 6))
    assert all(judge(flipped(data, at)).error for at in range(8, len(data)))


def test_a_png_with_too_few_rows():
    assert "ends early" in judge(raw_png(4, 4, [b"abcd"] * 3)).error
    assert judge(raw_png(4, 4, [b"abcd"] * 3 + [bytes(4)])) == Verdict((4, 4))


@pytest.mark.parametrize(
    "data", [jpeg() + b"\0\0", png() + b"x", jpeg()[:20] + b"xyz" + jpeg()[20:]], ids=len
)
def test_stray_bytes_are_a_warning(data):
    verdict = judge(data)
    assert not verdict.error and "stray bytes" in verdict.warning


def test_stray_bytes_do_not_hide_a_cut():
    assert judge(jpeg()[:20] + b"xyz" + jpeg()[20:-300]).error


@pytest.mark.parametrize("name", ["JPEG", "PNG", "BMP"])
def test_blank_is_one_colour_throughout(name):
    pixels = np.full((64, 64, 3), (200, 30, 90), np.uint8)
    assert judge(encoded(pixels, name)).blank
    pixels[5, 5] = 255 - pixels[5, 5]
    assert not judge(encoded(pixels, name)).blank


def test_detail_in_the_low_bytes_is_not_blank():
    assert not judge(raw_png(1, 2, [b"\0\1" * 3, b"\0\2" * 3], depth=16, colour=2)).blank


def test_too_many_pixels_are_refused_undecoded():
    verdict = judge(raw_png(1 << 20, 1 << 20, []))
    assert not verdict.error and "the limit is" in verdict.warning
