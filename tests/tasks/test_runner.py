import multiprocessing
from functools import partial

import numpy as np
import pytest

from tests.support import example, tensor_proto, write_tfrecord
from tests.support.children import end_idle_children
from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.placement import has_fast_columns
from viewer.dataset.row_set import EVERYTHING
from viewer.tasks.export.run import export
from viewer.tasks.query.errors import QueryError
from viewer.tasks.query.search import search
from viewer.tasks.query.updates import Matches
from viewer.tasks.runner import run_apart
from viewer.tasks.schema_pass import settle_schema
from viewer.workers.events import ignore


@pytest.fixture
def lines(tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [b"one", b"two", b"three"])
    return ShardSet([tmp_path])


def test_reports_and_mistakes_come_back(lines):
    updates = []
    assert run_apart(partial(search, where="payload LIKE 't%'"), lines, updates.append) == []
    assert [one.keys.tolist() for one in updates if isinstance(one, Matches)] == [[1, 2]]
    with pytest.raises(QueryError, match="Did you mean") as raised:
        run_apart(partial(search, where="1 = paylod"), lines, ignore)
    assert raised.value.place == (4, 10)


def test_a_folder_that_changed_is_not_taken_for_the_same(lines, tmp_path):
    write_tfrecord(tmp_path / "0-first.tfrecord", [b"zero"])
    with pytest.raises(ReadError, match="changed"):
        run_apart(partial(search, where="true"), lines, ignore)


def test_a_cancelled_export_cleans_up(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(3_000_000, np.int8))
    task = partial(export, target=str(tmp_path / "a.jsonl"), form="jsonl", choice=EVERYTHING)
    token = CancelToken()
    with pytest.raises(Cancelled), token.active():
        run_apart(task, ShardSet([tmp_path / "a.npy"]), lambda _: token.cancel())
    assert [one.name for one in tmp_path.iterdir()] == ["a.npy"]
    end_idle_children()
    assert not multiprocessing.active_children()


def test_only_a_kernel_or_numbers_count_as_fast(tmp_path):
    write_tfrecord(tmp_path / "t.tfrecord", [tensor_proto([1.5])])
    tensors = ShardSet([tmp_path / "t.tfrecord"])
    assert not has_fast_columns(tensors.shards, settle_schema(tensors))
    write_tfrecord(tmp_path / "b.tfrecord", [example({"n": 1})])
    examples = ShardSet([tmp_path / "b.tfrecord"])
    schema = settle_schema(examples)
    assert has_fast_columns(examples.shards, schema) == examples.shards[0].format.releases_gil
