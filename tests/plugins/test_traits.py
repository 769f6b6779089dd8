"""A stranger's plugin gets what the built-in ones get: special treatment, and settings."""

import pickle

import pytest

import viewer
from tests.support import recordscope, write_tfrecord
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.work_units import work_units
from viewer.tasks.event_series import holds_events

PLUGIN = """
import numpy as np

class Scaled(Payload):
    traits = {traits}

    def __init__(self, factor=1):
        self.factor = factor

    def score(self, samples):
        return 1

    def configured(self, settings):
        return Scaled(int(settings["factor"]))

    def decode(self, payload):
        return {{"n" if payload[0] else "rare": np.array([payload[0] * self.factor])}}
"""


@pytest.fixture
def path(tmp_path):
    return write_tfrecord(tmp_path / "a", [bytes([n]) for n in range(200)])


@pytest.mark.parametrize("has", [False, True])
def test_the_host_goes_by_traits(install, path, has):
    traits = ["irregular", "summaries", "feature-lists", "unheard-of"] * has
    install(PLUGIN.format(traits=traits), payloads="Scaled")
    assert ("sequences" in recordscope("cat", path).rows[0]) == has
    assert bool(recordscope("check", "--deep", "--json", path).json["findings"]) != has
    (shard,) = ShardSet([path]).shards
    assert shard.open() and holds_events(shard) == has


def test_settings_reach_the_plugin_a_worker_and_the_stamp(install, path):
    install(PLUGIN.format(traits=()), payloads="Scaled")
    dataset = viewer.open(path, payload="scaled", payload_settings={"factor": "3"})
    assert dataset[2]["n"].tolist() == [6] and viewer.open(path)[2]["n"].tolist() == [2]
    assert [record.number for record in dataset.where("n = 6")] == [2]
    assert [record.number for record in viewer.open(path).where("n = 6")] == [6]
    shards = ShardSet([path], Options(payload="scaled", payload_settings=(("factor", "3"),)))
    shards.index()
    (unit,) = work_units(shards.shards[0])
    sent = pickle.loads(pickle.dumps(unit))
    assert next(sent.blocks()).record(2)["n"].tolist() == [6]
    plain = ShardSet([path], Options(payload="scaled"))
    plain.index()
    assert plain.shards[0].stamp() != shards.shards[0].stamp()


@pytest.mark.parametrize(
    ("payload", "says"),
    [(None, "name of the payload"), ("example", "takes no settings"), ("scaled", "KeyError")],
)
def test_settings_that_nothing_takes_are_refused(install, path, payload, says):
    install(PLUGIN.format(traits=()), payloads="Scaled")
    with pytest.raises(viewer.UsageError, match=says):
        viewer.open(path, payload=payload, payload_settings={"other": b""})
