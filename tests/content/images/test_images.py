import io
import struct
import zlib

import numpy as np
import png as pypng
import pytest
from PIL import Image

from tests.support import encoded, jpeg, picture, png
from viewer.content.images.decode import decode_image
from viewer.content.images.headers import image_format, read_header
from viewer.core.errors import DecodeError, UnsupportedError

PICTURE = picture(48, 32)
FORMATS = {"JPEG": {}, "PNG": {}, "GIF": {}, "BMP": {}, "WebP": {"lossless": True}, "TIFF": {}}


def decoded(data, fit=None):
    return decode_image(data, read_header(data), fit)


def saved(image, format, **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_told_by_its_bytes_and_decodes_as_pillow_does(name, opened):
    data = encoded(PICTURE, name, **FORMATS[name])
    record = opened({"blob": data, "image/format": "something else"})
    assert record.text("blob") == f"{name} 48×32"
    expected = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    assert np.abs(record.array("blob").astype(int) - expected).max() <= (name == "JPEG")


def test_text_that_starts_like_a_bitmap_is_no_image():
    assert image_format(b"BMW sold more cars this year") is None


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("interlace", [False, True])
def test_sixteen_bits_survive(channels, interlace):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 7, channels), np.uint16)
    out, grey, alpha = io.BytesIO(), channels < 3, channels % 2 == 0
    writer = pypng.Writer(7, 9, greyscale=grey, alpha=alpha, bitdepth=16, interlace=interlace)
    writer.write(out, pixels.reshape(9, -1).tolist())
    got = decoded(out.getvalue()).pixels
    assert got.dtype == np.uint16
    assert np.array_equal(got.reshape(pixels.shape), pixels)


def test_a_palette_image_keeps_its_ids_and_its_colours():
    image = Image.fromarray(np.array([[0, 1], [2, 1]], np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 0, 200])
    got = decoded(saved(image, "PNG"))
    assert got.pixels.tolist() == [[0, 1], [2, 1]]
    assert got.palette[2].tolist() == [0, 0, 200, 255]


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WebP", "TIFF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_exif_rotation_is_noted_and_not_applied(name, orientation, opened):
    exif = Image.Exif()
    exif[0x0112] = orientation
    record = opened({"image": encoded(PICTURE, name, exif=exif, **FORMATS[name])})
    assert record.text("image") == f"{name} 48×32"
    assert np.array_equal(
        record.array("image"), decoded(encoded(PICTURE, name, **FORMATS[name])).pixels
    )
    assert "EXIF" in record.focus("image").item.notes[0]


@pytest.mark.parametrize("name", ["JPEG", "PNG", "GIF"])
def test_a_cut_image_gives_its_top_and_the_reason(name):
    data = encoded(picture(200, 200), name)
    cut, whole = decoded(data[: len(data) * 2 // 3]), decoded(data)
    assert "ends early" in cut.fault
    assert whole.fault is None
    assert np.abs(cut.pixels[:40].astype(int) - whole.pixels[:40]).max() <= 1


def test_a_cut_progressive_jpeg_still_shows_all_of_it_roughly():
    pixels = picture(200, 200)
    data = encoded(pixels, "JPEG", progressive=True, quality=95)
    cut = decoded(data[: len(data) // 2])
    assert cut.fault
    assert np.abs(cut.pixels.astype(int) - pixels).mean() < 12


def test_a_jpeg_with_a_hole_is_not_passed_off_as_whole():
    data = jpeg(picture(200, 200))
    assert decoded(data[:3000] + data[6000:]).fault


def test_a_jpeg_is_decoded_smaller_for_a_thumbnail():
    assert 64 <= decoded(jpeg(picture(640, 480)), 64).pixels.shape[1] <= 160


def test_too_many_pixels_are_refused_from_the_header(opened):
    data = bytearray(png(PICTURE))
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnsupportedError, match="100,000×100,000 pixels; the limit is"):
        read_header(bytes(data))
    record = opened({"image": bytes(data)})
    assert "the limit is" in record.content("image").fault
    assert record.interpreter.thumbnail(record.record, "image", 64) is None


@pytest.mark.parametrize("name", ["GIF", "PNG", "TIFF", "WebP"])
def test_the_frames_of_an_animation_are_items(name, opened):
    frames = [Image.new("RGB", (8, 8), (80 * number, 0, 0)) for number in range(3)]
    data = saved(frames[0], name, save_all=True, append_images=frames[1:], **FORMATS[name])
    record = opened({"clip": data})
    assert record.text("clip") == f"{name} 8×8, 3 frames"
    assert [record.array("clip", item=number)[0, 0, 0] for number in range(3)] == [0, 80, 160]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_mutated_images_decode_or_say_why(name):
    random, data = np.random.default_rng(1), encoded(picture(24, 16), name)
    outcomes = set()
    for _ in range(150):
        mutated = np.frombuffer(data, np.uint8).copy()[: random.integers(12, 2 * len(data))]
        mutated[random.integers(0, min(len(mutated), 200), 2)] = random.integers(0, 256, 2)
        try:
            header = read_header(mutated.tobytes())
            if header.width * header.height < 1 << 20:
                outcomes.add(decoded(mutated.tobytes()).pixels.ndim in (2, 3))
        except (DecodeError, UnsupportedError) as error:
            outcomes.add(bool(str(error)))
    assert outcomes == {True}


def test_a_cmyk_jpeg_is_shown_as_pillow_converts_it():
    data = saved(Image.fromarray(PICTURE).convert("CMYK"), "JPEG")
    got, expected = decoded(data), np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    assert np.abs(got.pixels.astype(int) - expected).max() <= 2
    assert "CMYK" in got.notes[0]


def test_a_jpeg_of_rare_sampling_factors_decodes():
    data = bytearray(encoded(np.full((16, 24, 3), 128, np.uint8), "JPEG", subsampling=0))
    frame = data.index(b"\xff\xc0")
    data[frame + 11] = 0x31  # three blocks of luma to one of each chroma
    assert decoded(bytes(data)).pixels.shape == (16, 24, 3)


@pytest.mark.parametrize("name", ["BMP", "TIFF"])
def test_a_cut_image_of_plain_rows_gives_those_that_are_there(name):
    data = encoded(PICTURE, name)
    cut, row = decoded(data[: len(data) * 2 // 3]), -1 if name == "BMP" else 0
    assert "ends early" in cut.fault
    assert np.array_equal(cut.pixels[row], PICTURE[row])


def test_a_png_with_bad_data_gives_the_rows_before_it():
    pixels = picture(200, 200)
    data = png(pixels)
    middle = len(data) // 2
    got = decoded(data[:middle] + b"\xff" * 64 + data[middle + 64 :])
    assert "damaged" in got.fault
    assert np.array_equal(got.pixels[:40], pixels[:40])
