import numpy as np
import pytest

from tests.support import example, png, write_tfrecord

COLOURS = [(220, 30, 30), (30, 200, 30), (30, 30, 220)]


def coloured_record(number):
    """Its picture is red, green or blue, as its label says."""
    image = png(np.full((24, 32, 3), COLOURS[number % 3], np.uint8))
    vector = np.sin(np.arange(32) / 3 + number).tolist()
    return example(
        {"image/encoded": image, "label": number % 3, "name": f"item {number}", "vector": vector}
    )


@pytest.fixture
def coloured(tmp_path):
    """`coloured(name, numbers, damaged=…)` writes a file of `coloured_record`s."""

    def write(name="colours.tfrecord", numbers=range(200), **how):
        write_tfrecord(tmp_path / name, [coloured_record(one) for one in numbers], **how)
        return tmp_path / name

    return write


CITIES = ["Oslo", "O'Fallon", "<b>Kyoto</b>"]


@pytest.fixture
def towns(tmp_path):
    """60 records: `label` is the number modulo 4, and every tenth lacks its `score`."""
    records = [
        example(
            {"label": n % 4, "place/city": CITIES[n % 3]} | ({"score": n / 64} if n % 10 else {})
        )
        for n in range(60)
    ]
    (tmp_path / "towns").mkdir()
    write_tfrecord(tmp_path / "towns/train-0.tfrecord", records[:40])
    write_tfrecord(tmp_path / "towns/val-0.tfrecord", records[40:], damaged=[3])
    return tmp_path / "towns"
