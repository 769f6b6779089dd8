import pytest

from tests.support import example, write_tfrecord
from viewer.content.interpreter import Interpreter
from viewer.content.value_view import Focus, Position
from viewer.dataset.dataset import ShardSet


class Opened:
    """The first record of a dataset, and what is made of it."""

    def __init__(self, path):
        self.path = path
        self.interpreter = Interpreter(ShardSet([path]))
        self.record = self.interpreter.dataset.record_number(0)
        self.shard = self.interpreter.dataset.shards[0]

    def focus(self, name, **position):
        reading = self.interpreter.reading(self.record)
        return Focus(self.interpreter, reading, name, Position(**position))

    def whole(self, name="array", **position):
        reading = self.interpreter.whole_reading(self.shard)
        return Focus(self.interpreter, reading, name, Position(**position))

    def content(self, name):
        return self.focus(name).content

    def array(self, name, **position):
        return self.focus(name, **position).item.array[()]

    def text(self, name):
        return self.interpreter.summary(self.record, name).text


@pytest.fixture
def opened(tmp_path):
    """`opened(features or a payload or a path, {sidecar name: text or bytes})`"""

    def open_one(features, sidecars=None):
        for name, data in (sidecars or {}).items():
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        if not isinstance(features, dict | bytes):
            return Opened(features)
        payload = example(features) if isinstance(features, dict) else features
        write_tfrecord(tmp_path / "data.tfrecord", [payload])
        return Opened(tmp_path / "data.tfrecord")

    return open_one
