import pytest

from tests.support import example, write_tfrecord
from viewer.ui.app.data_menu import QueryTools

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


@pytest.fixture
def open_tools(open_window):
    def open_one(*arguments):
        window = open_window(*arguments)
        return window, window.findChild(QueryTools)

    return open_one
