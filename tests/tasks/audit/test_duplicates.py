import io
import tarfile

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

import viewer
from tests.support import example, jpeg, png, recordscope, sequence_example, write_tfrecord
from tests.support.copies import flawed_set, photo, write_pictures
from viewer.content.images.sketch import MIRROR_BITS
from viewer.tasks.audit.candidates import close_pairs


def groups(path, *features, near=False):
    return [one["records"] for one in viewer.open(path).duplicates(*features, near=near)["groups"]]


CHANGES = {
    "re-encoded": lambda image: jpeg(image, 30),
    "lossless": png,
    "resized": lambda image: jpeg(image.resize((64, 48))),
    "brightened": lambda image: jpeg(ImageEnhance.Brightness(image).enhance(1.25)),
    "greyed": lambda image: jpeg(image.convert("L")),
    "cropped": lambda image: jpeg(image.crop((3, 2, 93, 70))),
    "mirrored": lambda image: jpeg(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_near_but_not_exact(tmp_path, change):
    originals = [photo(seed) for seed in range(6)]
    path = write_pictures(tmp_path / "a", [*map(jpeg, originals), *map(CHANGES[change], originals)])
    assert groups(path) == []
    assert groups(path, near=True) == [[number, number + 6] for number in range(6)]


def test_the_command_names_splits_and_what_it_could_not_compare(tmp_path):
    done = recordscope("duplicates", flawed_set(tmp_path), "--near", "--json")
    assert done.status == 0
    assert done.json["groups"] == [
        {"records": [2, 9], "splits": ["train"], "exact": True},
        {"records": [4, 13], "splits": ["train", "val"], "exact": False},
    ]
    assert "Compared only exactly: 1 record with several pictures, or none that" in done.err
    assert "near   train and val: 4, 13" in recordscope("duplicates", tmp_path, "--near").out


def test_a_grey_copy_does_not_tie_two_colours_together(tmp_path):
    grey = photo(0).convert("L")
    red, blue = (
        Image.merge("YCbCr", [grey, *(Image.new("L", grey.size, one) for one in chroma)])
        for chroma in ((112, 150), (150, 112))
    )
    pictures = [png(red.convert("RGB")), png(blue.convert("RGB")), png(grey)]
    assert groups(write_pictures(tmp_path / "a", pictures[:2]), near=True) == []
    assert groups(write_pictures(tmp_path / "b", pictures), near=True) in ([[0, 2]], [[1, 2]])


def test_the_same_scene_with_another_thing_in_it_is_no_copy(tmp_path):
    other = photo(0)
    ImageDraw.Draw(other).ellipse((60, 30, 72, 42), "white")
    assert groups(write_pictures(tmp_path / "a", [jpeg(photo(0)), jpeg(other)]), near=True) == []


@pytest.mark.parametrize(("side", "ink"), [(28, 255), (128, 255), (128, 1)])
def test_digits_and_masks_that_are_moved_or_mirrored_are_not_copies(tmp_path, side, ink):
    masks = np.zeros((6, side, side), np.uint8)
    for shift, mask in enumerate(masks[:4]):
        mask[side // 5 : -side // 5, side // 3 + shift : side // 2 + shift] = ink
    masks[4], masks[5] = masks[0, :, ::-1], masks[1]
    np.save(tmp_path / "masks.npy", masks)
    assert groups(tmp_path / "masks.npy", near=True) == [[1, 5]]


def test_blank_pictures_are_compared_only_exactly(tmp_path):
    blanks = [png(np.full((40, 40, 3), level, np.uint8)) for level in (0, 3, 200, 0)]
    found = viewer.open(write_pictures(tmp_path / "a", blanks)).duplicates(near=True)
    assert [one["records"] for one in found["groups"]] == [[0, 3]]
    assert found["notes"] == [
        "Compared only exactly: 4 records with a picture that is almost blank."
    ]


@pytest.mark.parametrize("form", ["bytes", "last", "first"])
def test_raw_pixels_are_pictures(tmp_path, form):
    pixels = np.stack([photo(seed, 32, 32) for seed in range(5)])
    pixels[4] = pixels[1, :, ::-1] + 9
    path = tmp_path / "a.npy"
    if form == "bytes":
        rows = [{"raw": one.tobytes(), "height": 32, "width": 32, "depth": 3} for one in pixels]
        path = write_tfrecord(tmp_path / "a", list(map(example, rows)))
    else:
        np.save(path, pixels if form == "last" else pixels.transpose(0, 3, 1, 2) / np.float32(255))
    assert groups(path, near=True) == [[1, 4]]


def test_whole_records_are_compared_whatever_the_order_of_keys(tmp_path):
    rows = [{"a": 1, "b": b"x"}, {"a": 1, "b": b"y"}, {"b": b"x", "a": 1}, {"a": 1.0, "b": b"x"}]
    path = write_tfrecord(tmp_path / "a", [*map(example, rows), example({"b": b""})] * 1)
    assert groups(path) == [[0, 2]]
    assert groups(path, "a") == [[0, 1, 2]]
    assert groups(path, "b") == [[0, 2, 3]]
    assert groups(path, "b", "a") == [[0, 2]]
    assert "There is no picture" in viewer.open(path).duplicates(near=True)["notes"][0]


def test_steps_that_are_cut_elsewhere_differ(tmp_path):
    steps = [[[1, 2], [3]], [[1], [2, 3]], [[1, 2], [3]]]
    path = write_tfrecord(tmp_path / "a", [sequence_example({}, {"s": one}) for one in steps])
    assert groups(path) == [[0, 2]]


def test_a_samples_key_is_not_part_of_it(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for key, text in enumerate([b"one", b"two", b"one"]):
            member = tarfile.TarInfo(f"{key}.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    assert groups(tmp_path / "a.tar") == [[0, 2]]


def test_features_beside_the_picture_must_be_equal(tmp_path):
    rows = [{"image": jpeg(photo(0), 90 - 10 * n), "label": n % 2} for n in range(3)]
    path = write_tfrecord(tmp_path / "a", list(map(example, rows)))
    assert groups(path, near=True) == [[0, 1, 2]]
    assert groups(path, "image", "label", near=True) == [[0, 2]]


def test_damaged_records_are_left_out_and_told_of(tmp_path):
    path = write_tfrecord(tmp_path / "a", [example({"a": 1})] * 6, damaged=[1])
    done = recordscope("duplicates", path, "--json")
    assert (done.status, done.json["groups"][0]["records"]) == (0, [0, 2, 3, 4, 5])
    assert "Not compared: 1 record with damage" in done.err


def test_other_pictures_than_the_main_one_are_told_of(tmp_path):
    pixels = np.stack([photo(seed, 32, 32) for seed in range(5)])
    np.savez(tmp_path / "a.npz", right=pixels, left=pixels)
    dataset = viewer.open(tmp_path / "a.npz")
    assert dataset.duplicates()["notes"] == ["Not compared: the pictures in right."]
    assert dataset.duplicates("right")["notes"] == []


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("names", [("x_train", "x_test"), ("trainImages", "valImages")])
def test_leaks_between_the_arrays_of_one_archive(tmp_path, names, flat):
    train = np.stack([photo(seed, 32, 32) for seed in (0, 1, 2, 3, 4, 5, 4)])
    test = np.stack([photo(seed, 32, 32) for seed in (5, 1, 9)])
    arrays = [one.reshape(len(one), -1)[:, :7] if flat else one for one in (train, test)]
    np.savez(path := tmp_path / "a.npz", **dict(zip(names, arrays, strict=True)))
    for asked in ((), names):
        found = viewer.open(path).duplicates(*asked)
        assert [(one["records"], one["features"]) for one in found["groups"]] == [
            ([0, 5], [names[1], names[0]]),
            ([1, 1], [*names]),
            ([4, 6], [names[0]] * 2),
        ]
        assert [len(one["splits"]) for one in found["groups"]] == [2, 2, 1]
        assert not any(note.startswith("Not compared") for note in found["notes"])
    assert f"{names[1]}[0], {names[0]}[5]" in recordscope("duplicates", path).out
    assert groups(path, names[0]) == [[4, 6]]


def test_an_unknown_feature_is_refused(tmp_path):
    done = recordscope("duplicates", flawed_set(tmp_path), "--feature", "imag")
    assert done.status == 2
    assert "'imag'" in done.err and "image, label" in done.err


def test_the_index_finds_close_hashes_among_many():
    random = np.random.default_rng(1)
    hashes = random.integers(0, 1 << 64, 20_000, np.uint64)
    flips = np.bitwise_or.reduce(np.uint64(1) << random.integers(0, 64, (8, 200), np.uint64))
    hashes[-200:] = hashes[:200] ^ flips
    hashes[-100:] ^= MIRROR_BITS
    found = set(zip(*(part.tolist() for part in close_pairs(hashes)), strict=True))
    assert {(19_800 + n, n, n >= 100) for n in range(200)} <= found
    assert len(found) < 2000


def test_a_crowd_of_equal_hashes_gives_few_pairs():
    assert len(close_pairs(np.zeros(3000, np.uint64))[0]) <= 6 * 3000
