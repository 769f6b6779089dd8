import random
import threading

import pytest

from tests import support
from tests.support.damage import damaged, distinct_payloads
from tests.support.scanning import scan, windows_of
from viewer.core import batch
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.indexer import Indexer
from viewer.dataset.options import Options
from viewer.formats.recordio.container import RecordIO
from viewer.formats.tfrecord.container import TFRecord
from viewer.storage.local import FileSource

FORMATS = pytest.mark.parametrize(
    ("container", "write"),
    [(TFRecord, support.tfrecord), (RecordIO, support.recordio)],
    ids=["tfrecord", "recordio"],
)


@pytest.fixture(autouse=True)
def on_threads(monkeypatch):
    """Even where the kernels were not compiled."""
    for container in (TFRecord, RecordIO):
        monkeypatch.setattr(container, "releases_gil", True)


def outcome(path, threads, verify=True):
    dataset = ShardSet([path], Options(verify))
    Indexer(dataset, threads=threads).wait()
    table = dataset.shards[0].table
    assert table.done and not dataset.errors
    rows = [(one.row, one.intact, one.payload) for _, one in dataset.records()]
    return (
        table.positions,
        table.first_rows,
        (table.intact, table.scanned().waypoints),
        list(dataset.findings()),
        rows,
    )


@FORMATS
def test_many_threads_find_what_one_does(tmp_path, monkeypatch, container, write):
    chance = random.Random(0)
    for round in range(30):
        payloads = distinct_payloads(chance, 40)
        for place in chance.sample(range(40), 8):  # frames inside, on RecordIO's grid or off it
            payloads[place] = bytes(chance.randrange(3)) + write(distinct_payloads(chance, 6))
        data = write(payloads)
        data = write([b"first"]) + (damaged(chance, data, 6) if round % 5 else data)
        (path := tmp_path / str(round)).write_bytes(data)
        verify = bool(round % 4)
        with windows_of(chance.choice([256, 1024, 8192])):
            uncut = scan(container(), data, verify)
            with monkeypatch.context() as patch:
                patch.setattr(batch, "STRIPE_BYTES", chance.choice([300, 701, 2048]))
                rows = scan(container(), data, verify)
                # Without checksums, what damage is called may depend on how much was in sight.
                assert rows == uncut or (container is RecordIO and round % 5)
                assert outcome(path, 3, verify) == outcome(path, 1, verify)


@FORMATS
def test_a_healthy_file_is_scanned_by_the_other_threads(tmp_path, monkeypatch, container, write):
    (path := tmp_path / "a").write_bytes(write([b"%04d" % n * 20 for n in range(400)]))
    monkeypatch.setattr(batch, "STRIPE_BYTES", 4096)
    dataset, real, names = ShardSet([path]), container.skim, []
    dataset.shards[0].open()

    def watched(self, source, position, verify):
        names.append(threading.current_thread().name.partition("_")[0])
        return real(self, source, position, verify)

    monkeypatch.setattr(container, "skim", watched)
    Indexer(dataset, threads=2).wait()
    assert dataset.intact == 400 and names == ["stripe"] * (path.stat().st_size // 4096)


def test_a_sidecar_is_held_against_every_stripe(tmp_path, monkeypatch):
    path = support.write_recordio(tmp_path / "a.rec", [b"x" * 92] * 300, index=True)
    index = tmp_path / "a.idx"
    index.write_text(index.read_text().replace("\t25000\n", "\t25004\n"))
    monkeypatch.setattr(batch, "STRIPE_BYTES", 4096)
    found = outcome(path, 2)
    assert found == outcome(path, 1) and [one.kind for _, _, one in found[3]] == ["index"]


def test_a_read_that_fails_in_a_stripe_stops_the_scan_there(tmp_path, monkeypatch):
    path = support.write_tfrecord(tmp_path / "a.tfrecord", [b"x" * 84] * 300)
    monkeypatch.setattr(batch, "STRIPE_BYTES", 5000)
    dataset, real = ShardSet([path]), FileSource.readinto

    def failing(self, offset, buffer):
        if offset == 20_000:
            raise ReadError("The disk failed.")
        return real(self, offset, buffer)

    monkeypatch.setattr(FileSource, "readinto", failing)
    Indexer(dataset, threads=2).wait()
    assert (dataset.rows, dataset.errors) == (200, ["The disk failed."])
