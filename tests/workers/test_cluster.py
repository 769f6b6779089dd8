import os
import socket
import threading

import numpy as np
import psutil
import pytest

from tests.support import (
    example,
    flipped,
    jpeg,
    picture,
    recordscope,
    write_recordio,
    write_tfrecord,
)
from viewer.table.spread import errands
from viewer.workers import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A real one on loopback, with two worker processes."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=50,
    ) as local:
        yield local


@pytest.fixture
def data(tmp_path, monkeypatch):
    image = jpeg(picture(320, 240))
    payloads = [example({"image": image, "x": 0.5})] * 40
    payloads[5], payloads[9] = (
        example({"image": image[:999], "x": np.nan}),
        example({"image": image}),
    )
    for number in range(11):
        name = f"data/a-{number}-of-12.tfrecord"
        write_tfrecord(tmp_path / name, payloads, "gzip" if number % 2 else None, [20 + number])
    write_recordio(tmp_path / "data/b.rec", [b"one", b"two"])
    (tmp_path / "data/b.idx").write_text("0\t0\n1\t16\n")
    (tmp_path / "data/c.tfrecord").write_text("<html></html>")
    np.savez(tmp_path / "d.npz", x=np.full(99, np.inf), y=np.arange(99))
    archive = (tmp_path / "d.npz").read_bytes()
    (tmp_path / "data/d.npz").write_bytes(flipped(archive, archive.index(b"y.npy") + 400))
    monkeypatch.setattr(errands, "PIECE_BYTES", 1)
    monkeypatch.chdir(tmp_path)  # the workers stay where they were
    return "data"


def test_the_report_equals_the_local_one(scheduler, data):
    local = recordscope("check", data, "--json")
    remote = recordscope("check", data, "--json", "--scheduler", scheduler.scheduler_address)
    assert len({one["kind"] for one in local.json["findings"]}) == 4
    assert (remote.status, remote.json) == (1, local.json)


def test_a_worker_killed_midway_changes_nothing(scheduler, data):
    finished, killed = [], threading.Event()
    with distributed.Client(scheduler, set_as_default=False) as client:
        processes = client.run(os.getpid)

    class Killer(distributed.SchedulerPlugin):
        def transition(self, key, start, finish, *_, worker=None, **__):
            if finish == "memory" and "inspect" in str(key):
                finished.append(key)
                if len(finished) == 2:
                    psutil.Process(processes[worker]).kill()
                    killed.set()

    scheduler.scheduler.add_plugin(Killer())
    local = recordscope("check", data, "--deep", "--json")
    address = scheduler.scheduler_address
    remote = recordscope("check", data, "--deep", "--json", "--scheduler", address)
    assert killed.is_set() and len(finished) > 12
    assert {"image", "value", "schema"} < {one["kind"] for one in local.json["findings"]}
    assert (remote.status, remote.json) == (1, local.json)


def test_a_scheduler_that_is_not_there_is_named(data, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        result = recordscope("check", data, "--scheduler", address)
    assert result.status == 2 and f"{address} cannot be reached" in result.err
