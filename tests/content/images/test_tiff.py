import io
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from viewer.content.images.decode import decode_frames, decode_image
from viewer.content.images.headers import read_header
from viewer.content.images.verify import Verdict, judge_image
from viewer.core import extras


def values(dtype, *shape):
    return np.random.default_rng(0).integers(-(2**40), 2**40, shape).astype(dtype)


def written(pixels, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, pixels, **{"photometric": "minisblack", **options})
    return out.getvalue()


def with_tag(data, name, value):
    stream = io.BytesIO(data)
    with tifffile.TiffFile(stream) as file:
        file.pages[0].tags[name].overwrite(value)
    return stream.getvalue()


def as_lzw(data):
    """Each deflated strip or tile, coded again by libtiff."""
    page, starts, sizes = tifffile.TiffFile(io.BytesIO(data)).pages[0], [], []
    for start, size in zip(page.dataoffsets, page.databytecounts, strict=True):
        plain, out = zlib.decompress(data[start : start + size]), io.BytesIO()
        Image.frombytes("L", (len(plain), 1), plain).save(out, "TIFF", compression="tiff_lzw")
        tags = Image.open(out).tag_v2
        starts.append(len(data))
        sizes.append(tags[279][0])
        data += out.getvalue()[tags[273][0] :][: sizes[-1]]
    unit = "Tile" if page.is_tiled else "Strip"
    data = with_tag(with_tag(data, f"{unit}Offsets", starts), f"{unit}ByteCounts", sizes)
    return with_tag(data, "Compression", 5)


def assert_reads(data, pixels):
    got = decode_image(data, read_header(data)).pixels
    assert got.dtype == pixels.dtype and np.array_equal(got, pixels)
    assert judge_image(data, "TIFF") == Verdict(pixels.shape[1::-1])


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_values_come_as_stored(dtype, order):
    for compression in (None, "zlib"):
        options = {"byteorder": order, "compression": compression}
        assert_reads(written(pixels := values(dtype, 6, 7), **options), pixels)
        for bands, colours in ((2, "minisblack"), (3, "rgb"), (4, "rgb"), (13, "minisblack")):
            pixels, options["photometric"] = values(dtype, 6, 7, bands), colours
            assert_reads(written(pixels, planarconfig="contig", **options), pixels)
            planes = np.moveaxis(pixels, 2, 0)
            assert_reads(written(planes, planarconfig="separate", **options), pixels)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 8}, {"tile": (16, 16)}])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("predictor", [False, True])
def test_lzw(layout, planes, predictor):
    pixels = values("i2", 20, 18, 5)
    stored = pixels if planes == "contig" else np.moveaxis(pixels, 2, 0)
    options = {"compression": "zlib", "predictor": predictor, "byteorder": ">", **layout}
    assert_reads(as_lzw(written(stored, planarconfig=planes, **options)), pixels)


def test_pages_are_frames_and_an_overview_is_none():
    pixels, out = values("f8", 3, 6, 8), io.BytesIO()
    with tifffile.TiffWriter(out) as writer:
        writer.write(pixels, photometric="minisblack")
        writer.write(pixels[0, ::2, ::2], subfiletype=1)
    frames = decode_frames(out.getvalue(), read_header(out.getvalue()))
    assert np.array_equal([one.pixels for one in frames], pixels)


def test_a_cut_is_damage():
    data = written(values("f8", 6, 7))
    assert all(judge_image(data[:end], "TIFF").error for end in range(8, len(data), 13))


@pytest.fixture
def without_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)


@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_an_unknown_coding_is_no_damage(dtype):
    verdict = judge_image(with_tag(written(values(dtype, 6, 7)), "Compression", 32909), "TIFF")
    assert not verdict.error and "PIXARLOG" in verdict.unread


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_missing_extra_is_named(monkeypatch, dtype):
    data = written(pixels := values(dtype, 6, 7), compression="lerc")
    assert_reads(data, pixels)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    verdict = judge_image(data, "TIFF")
    assert not verdict.error and "LERC" in verdict.unread and "[tiff]" in verdict.unread


@pytest.mark.parametrize("coding", ["lzw", "zlib", *["zstd"] * (sys.platform != "win32")])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 8}, {"tile": (16, 16)}])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "<"), ("f4", ">"), ("f8", "<"), ("u2", "<")])
def test_predictors_need_no_extra(without_extra, monkeypatch, coding, layout, dtype, order):
    pixels = values(dtype, 20, 18, 3)
    options = {"compression": coding, "predictor": True, "byteorder": order, **layout}
    files = [
        written(pixels, planarconfig="contig", photometric="rgb", **options),
        written(np.moveaxis(pixels, 2, 0), planarconfig="separate", **options),
    ]
    monkeypatch.setattr(
        tifffile.TIFF, "DECOMPRESSORS", {8: lambda data, **_: zlib.decompress(data)}
    )
    for data in files:
        assert_reads(data, pixels)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_zstandard_is_read_where_pillow_lacks_it(monkeypatch, dtype):
    pixels = values(dtype, 20, 18, 3)
    data = written(pixels, photometric="rgb", compression="zstd", predictor=True, rowsperstrip=8)
    monkeypatch.setattr("viewer.content.images.tiff._PILLOW_LACKS", (50000,))
    monkeypatch.setattr("PIL.TiffImagePlugin.TiffImageFile.load", pytest.fail)
    assert_reads(data, pixels)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    verdict = judge_image(data, "TIFF")
    assert not verdict.error and "[compression]" in verdict.unread


def test_a_palette_is_refused_rather_than_lost_where_pillow_lacks_zstandard(monkeypatch):
    palette = {"photometric": "palette", "colormap": np.zeros((3, 256), "u2")}
    data = written(np.full((4, 4), 200, "u1"), compression="zstd", **palette)
    monkeypatch.setattr("viewer.content.images.tiff._PILLOW_LACKS", (50000,))
    verdict = judge_image(data, "TIFF")
    assert not verdict.error and "only if grey or RGB" in verdict.unread


def test_the_colours_of_a_jpeg_with_a_fourth_band_need_no_extra(without_extra):
    Image.new("RGBX", (16, 8), (200, 90, 9, 50)).save(
        out := io.BytesIO(), "TIFF", compression="jpeg"
    )
    decoded = decode_image(out.getvalue(), read_header(out.getvalue()))
    assert np.allclose(decoded.pixels, (200, 90, 9), atol=2) and "[tiff]" in decoded.notes[0]


def test_a_huge_one_is_refused_undecoded():
    data = with_tag(written(values("f8", 6, 7)), "ImageWidth", 1 << 30)
    assert "the limit is" in judge_image(data, "TIFF").unread


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_predictor_under_packbits(dtype):
    pixels = values(dtype, 6, 7)
    assert_reads(written(pixels, compression="packbits", predictor=True), pixels)
