import threading

import pytest

from tests.support import write_recordio, write_tfrecord
from viewer.core.cancel import check_cancelled
from viewer.dataset import placement
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.indexer import Indexer
from viewer.formats.recordio.container import RecordIO
from viewer.formats.tfrecord.container import TFRecord

PAYLOADS = [b"%05d" % number * 200 for number in range(2500)]


@pytest.fixture
def dataset(tmp_path):
    for number in range(4):
        write_tfrecord(tmp_path / f"{number}.tfrecord", PAYLOADS, damaged=[number * 800])
    return ShardSet([tmp_path])


@pytest.fixture
def stall(dataset, monkeypatch):
    """Holds each scan after its first batch until `go` names its shard, or it is cancelled."""
    for shard in dataset.shards:
        shard.open()
    scan = TFRecord.scan

    class Stall:
        def __init__(self):
            self.reached, self.go, self.order = threading.Semaphore(0), set(), []

    def stalling(self, source, position, verify):
        number = int(source.path[-10])
        stall.order.append(number)
        batches = scan(self, source, position, verify)
        yield next(batches)
        stall.reached.release()
        while number not in stall.go:
            check_cancelled()
            threading.Event().wait(0.001)
        yield from batches

    stall = Stall()
    monkeypatch.setattr(TFRecord, "scan", stalling)
    monkeypatch.setattr(TFRecord, "releases_gil", True)
    return stall


def outcome(dataset):
    return dataset.rows, dataset.intact, list(dataset.findings()), dataset.errors


def serial(dataset):
    twin = ShardSet(dataset.paths)
    twin.index()
    return outcome(twin)


def test_shards_are_scanned_at_once_and_numbers_wait_for_earlier_ones(dataset, stall):
    indexer = Indexer(dataset, threads=2)
    assert stall.reached.acquire(timeout=30) and stall.reached.acquire(timeout=30)
    assert 0 < dataset.shards[1].rows < 2500 and 0 < dataset.progress < 0.5
    assert dataset.first_number(1) is None and dataset.key_at(2500) is None
    stall.go.update(range(4))
    indexer.wait()
    assert outcome(dataset) == serial(dataset) and dataset.first_number(3) == 7500


def test_a_busy_thread_gives_way_to_the_shard_in_view(dataset, stall):
    indexer = Indexer(dataset, threads=1)
    assert stall.reached.acquire(timeout=30)
    indexer.prefer([3])
    assert stall.reached.acquire(timeout=30)
    stall.go.update(range(4))
    indexer.wait()
    assert stall.order == [0, 3, 0, 1, 2] and outcome(dataset) == serial(dataset)


def test_cancelling_ends_the_threads_and_a_later_run_goes_on(dataset, stall):
    indexer = Indexer(dataset, threads=2)
    assert stall.reached.acquire(timeout=30)
    indexer.cancel()
    assert indexer.wait(30) and not indexer.running and not dataset.done and not dataset.errors
    stall.go.update(range(4))
    Indexer(dataset).wait()
    assert outcome(dataset) == serial(dataset)


def test_readers_that_race_the_indexer_count_nothing_twice(dataset):
    indexer = Indexer(dataset)
    assert [record.payload for _, record in dataset.records()] == PAYLOADS * 4
    indexer.wait()
    assert outcome(dataset) == serial(dataset)


def test_a_python_bound_scan_in_a_child_gives_the_same(tmp_path, monkeypatch):
    path = write_recordio(tmp_path / "a.rec", PAYLOADS, index=True)
    path.write_bytes(path.read_bytes()[:-1100])
    monkeypatch.setattr(RecordIO, "releases_gil", False)
    monkeypatch.setattr(placement, "_FEW_BYTES", 0)
    dataset = ShardSet([path])
    Indexer(dataset).wait()
    assert [one.kind for _, _, one in dataset.findings()] == ["truncated", "index"]
    assert outcome(dataset) == serial(dataset)


def test_a_reader_that_ends_a_scan_begun_elsewhere_checks_the_whole_index(tmp_path):
    path = write_recordio(tmp_path / "a.rec", PAYLOADS, index=True)
    here, elsewhere = (ShardSet([path]).shards[0].open() for _ in range(2))
    elsewhere.on_entry = here.adopt
    elsewhere.index()
    list(here.blocks(here.block_count - 1))
    assert here.done and not len(here.findings)


def test_a_small_shard_is_scanned_once(tmp_path, monkeypatch):
    path, starts, scan = write_tfrecord(tmp_path / "a.tfrecord", [b"text"] * 50), [], TFRecord.scan

    def noted(self, source, position, verify):
        starts.append(position)
        return scan(self, source, position, verify)

    monkeypatch.setattr(TFRecord, "scan", noted)
    dataset = ShardSet([path])
    Indexer(dataset).wait()
    assert (dataset.done, dataset.intact, starts.count(0)) == (True, 50, 1)
