"""Datasets with copies in them."""

import numpy as np
from PIL import Image, ImageFilter

from tests.support.containers import write_tfrecord
from tests.support.images import jpeg
from tests.support.payloads import example


def photo(seed, width=96, height=72):
    """Large shapes with crisp edges and some grain."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(30, 190, (7, 8, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), np.int16)
    grain = random.integers(-12, 13, (height, width, 1))
    return Image.fromarray((smooth // 24 * 24 + grain).clip(0, 255).astype(np.uint8))


def write_pictures(path, pictures, **options):
    return write_tfrecord(path, [example({"image": one}) for one in pictures], **options)


def flawed_set(folder):
    """Train is 0 to 11, and val 12 to 15.

    2 and 9 are equal, 13 is 4 mirrored, 6 is blurred, 7 is dark, 10 is cut, and val lacks class 2.
    """
    pictures = [photo(seed) for seed in range(16)]
    pictures[9] = pictures[2]
    pictures[13] = pictures[4].transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    pictures[6] = pictures[6].filter(ImageFilter.GaussianBlur(3))
    pictures[7] = pictures[7].point(lambda level: level // 6)
    stored = list(map(jpeg, pictures))
    stored[10] = stored[10][:-300]
    labels = [0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 2, 2, 0, 0, 0, 1]
    records = [example({"image": a, "label": b}) for a, b in zip(stored, labels, strict=True)]
    write_tfrecord(folder / "train.tfrecord", records[:12])
    write_tfrecord(folder / "val.tfrecord", records[12:])
    return folder


def split_arrays(path):
    """`x_test[1]` is a brighter `x_train[5]`, and `x_test[2]` is dark."""
    train = np.stack([photo(seed, 64, 64) for seed in range(6)])
    test = np.stack([photo(seed, 64, 64) for seed in (7, 5, 8)])
    test[1], test[2] = np.minimum(test[1], 250) + 5, test[2] // 16
    np.savez(path, x_train=train, y_train=[0, 1, 0, 1, 2, 0], x_test=test, y_test=[0, 1, 1])
    return path
