import io

import numpy as np
import pytest
from PIL import Image

from tests.support import example, jpeg, picture, png, recordscope, sequence_example, write_tfrecord

PIXELS = picture(24, 16)


@pytest.fixture
def get(tmp_path):
    features = {
        "image": png(PIXELS),
        "frames": [png(PIXELS), png(PIXELS[::-1])],
        "unlike": [png(PIXELS), png(PIXELS[:4])],
        "cut": jpeg(picture(200, 200))[:4000],
        "inner": example({"v": [0.1, 2.5], "n": 1}),
        "ids": [1, -2],
        "words": ["=1+1", "a,b"],
    }
    steps = sequence_example({}, {"ragged": [[1], [2, 3]]})
    write_tfrecord(
        tmp_path / "a.tfrecord", [example(features), steps, example(features)], damaged=[2]
    )

    def run(record, feature, name, *flags, path="a.tfrecord"):
        out = tmp_path / name
        return recordscope("get", tmp_path / path, record, feature, "-o", out, *flags), out

    return run


def test_npy_gets_pixels_and_any_other_name_the_stored_bytes(get):
    result, out = get(0, "image", "x.NPY")
    assert (result.status, result.err) == (0, "")
    assert np.array_equal(np.load(out), PIXELS)
    assert get(0, "image", "x.jpg")[1].read_bytes() == png(PIXELS)
    assert get(0, "ids", "ids")[1].read_bytes() == np.array([1, -2], "<i8").tobytes()


def test_frames_are_stacked_or_taken_one_at_a_time(get):
    assert np.array_equal(np.load(get(0, "frames", "x.npy")[1]), [PIXELS, PIXELS[::-1]])
    assert get(0, "frames", "one", "--item", "1")[1].read_bytes() == png(PIXELS[::-1])
    assert "one after another" in get(0, "frames", "both")[0].err


def test_png_and_csv(get):
    out = get(0, "frames", "x.png", "--as", "png", "--item", "1")[1]
    assert np.array_equal(Image.open(out), PIXELS[::-1])
    assert get(0, "inner/v", "v.csv", "--as", "csv")[1].read_text() == "0.1\n2.5\n"
    assert get(0, "words", "w.csv", "--as", "csv")[1].read_text() == '\'=1+1\n"a,b"\n'
    assert get(1, "ragged", "r.csv", "--as", "csv")[1].read_text() == "1\n2,3\n"
    assert "--as csv" in get(0, "ids", "ids.csv")[0].err


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(PIXELS).astype(">f4"),
        np.array(["é", "ab"]),
        np.array(7),
        np.array(b"csr"),
        np.zeros((0, 3)),
    ],
)
def test_all_takes_an_array_whole(array, get, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", x=array, y=[1, 2])
    result, out = get("all", "x", "x.npy", path="a.npz")
    assert result.status == 0
    assert np.load(out).dtype == array.dtype
    assert np.array_equal(np.load(out), array)


def test_a_cut_array_gives_its_complete_rows_and_status_1(get, tmp_path):
    np.save(tmp_path / "a.npy", PIXELS)
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-100])
    result, out = get("all", "array", "x.npy", path="a.npy")
    assert result.status == 1
    assert np.array_equal(np.load(out), PIXELS[:-2])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((9, "image", "x"), "no record 9"),
        ((0, "imag", "x"), "Did you mean 'image'"),
        (("all", "image", "x"), "NPY or NPZ"),
        ((0, "unlike", "x.npy"), "differ in shape"),
        ((1, "ragged", "x.npy"), "CSV"),
        ((0, "inner", "x.npy"), "Name a field"),
        ((0, "ids", "x", "--as", "png"), "no picture"),
        ((0, "frames", "x", "--item", "2"), "no item 2"),
    ],
)
def test_a_request_that_cannot_be_met_says_why_and_writes_nothing(arguments, words, get, tmp_path):
    result, _ = get(*arguments)
    assert result.status == 2
    assert words in result.err
    assert not list(tmp_path.glob("*x*"))


def test_damage_is_told_and_what_decodes_is_written(get):
    result, out = get(0, "cut", "x.npy")
    assert (result.status, np.load(out).shape) == (1, (200, 200, 3))
    assert "ends early" in result.err
    result, _ = get(2, "ids", "y.npy")
    assert result.status == 1
    assert "checksum" in result.err


def test_nothing_is_replaced_unasked_and_the_source_never(get):
    out = get(0, "image", "x")[1]
    assert get(0, "ids", "x")[0].status == 2
    assert out.read_bytes() == png(PIXELS)
    assert get(0, "ids", "x", "--force")[0].status == 0
    assert "source" in get(0, "ids", "a.tfrecord", "--force")[0].err


@pytest.mark.parametrize(
    ("name", "expected"), [("image/encoded", [[[9, 8, 7], [0, 0, 0]]]), ("image/mask", [[1, 0]])]
)
def test_a_palette_gives_colours_for_a_picture_and_ids_for_a_mask(tmp_path, name, expected):
    image, stored = Image.fromarray(np.array([[1, 0]], np.uint8)), io.BytesIO()
    image.putpalette([0, 0, 0, 9, 8, 7])
    image.save(stored, "PNG")
    write_tfrecord(tmp_path / "a.tfrecord", [example({name: stored.getvalue()})])
    recordscope("get", tmp_path / "a.tfrecord", 0, name, "-o", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == expected


def test_steps_of_strings_keep_their_shape_or_are_refused(get, tmp_path):
    frame = png(PIXELS)
    steps = {"words": [["a", "b"], ["c", "d"]], "views": [[frame] * 3] * 2}
    steps |= {"ragged": [["a"], ["b", "c"]], "gaps": [[frame], [], [frame]]}
    write_tfrecord(
        tmp_path / "a.tfrecord", [sequence_example({"blob": [b"text"] * 500 + [b"caf\xe9"]}, steps)]
    )
    assert np.load(get(0, "words", "w.npy")[1]).tolist() == [["a", "b"], ["c", "d"]]
    assert np.load(get(0, "views", "v.npy")[1]).shape == (2, 3, *PIXELS.shape)
    for name, words in [("ragged", "from 1 to 2"), ("gaps", "from 0 to 1"), ("blob", "stored")]:
        result, out = get(0, name, "x.npy")
        assert result.status == 2 and words in result.err and not out.exists()


def test_the_flat_values_of_a_ragged_feature_are_said_to_be_flat(get, tmp_path):
    ragged = {"t/ragged_flat_values": [5, 6, 7], "t/ragged_row_lengths_0": [1, 2]}
    write_tfrecord(tmp_path / "a.tfrecord", [example(ragged)])
    result, out = get(0, "t/ragged_flat_values", "x.npy")
    assert np.load(out).tolist() == [5, 6, 7] and "t/ragged_row_lengths_0 says" in result.err
