"""A pass that makes its columns on a second thread gives what one thread does."""

import threading

import pytest

from tests.support import example, flipped, recordscope, tfrecord, tfrecord_frame
from tests.support.scanning import windows_of
from viewer.core.plugins import registry
from viewer.table import second_core, shard_pass

pytestmark = pytest.mark.skipif(not registry.kernels_compiled(), reason="needs the kernels")
COUNT = 3000


@pytest.fixture
def made_on(monkeypatch):
    """The thread of each block that is handed over. The limits are scaled to blocks of 2 KiB."""
    threads, chunk_of = [], second_core.chunk_of

    def noting(*arguments):
        threads.append(threading.current_thread().name)
        return chunk_of(*arguments)

    monkeypatch.setattr(second_core, "chunk_of", noting)
    monkeypatch.setattr(second_core, "usable_cores", lambda: 2)
    monkeypatch.setattr(second_core, "_MANY_ROWS", 4)
    monkeypatch.setattr(shard_pass, "_SMALL_DATASET_BYTES", 0)
    with windows_of(2048):
        yield threads


def test_damage_a_huge_record_and_a_late_feature(made_on, tmp_path):
    features = [{"label": number % 7, "name": f"n{number}"} for number in range(COUNT)]
    features[1500]["blob"] = bytes(3 << 20)
    features[-1]["latecomer"] = 5
    del features[900]["label"]
    frames = [tfrecord_frame(example(one)) for one in features]
    frames[2000] = flipped(frames[2000], 20, 1)
    (path := tmp_path / "a.tfrecord").write_bytes(b"".join(frames))
    expected = [
        {"_record": number, "label": None if number in (900, 2000) else number % 7}
        for number in range(COUNT)
    ]
    assert recordscope("sql", "SELECT _record, label FROM records", path).rows == expected
    assert len(made_on) > 50 and all(name.startswith("columns") for name in made_on)

    made_on.clear()
    assert recordscope("sql", "SELECT _record, label FROM records", path).rows == expected
    assert not made_on  # the columns were saved
    assert recordscope("sql", "SELECT sum(latecomer) AS n FROM records", path).rows == [{"n": 5}]


def test_a_type_that_changes_late_restarts_the_query(made_on, tmp_path):
    labels = [*range(COUNT), [1, 2]]
    (path := tmp_path / "a.tfrecord").write_bytes(tfrecord([example({"y": y}) for y in labels]))
    found = recordscope("sql", "SELECT sum(len(y)) AS n FROM records", path)
    assert found.rows == [{"n": COUNT + 2}] and made_on
