"""A real Dask cluster, all on loopback."""

import os
import socket
import time
from contextlib import contextmanager, suppress
from importlib import import_module

import pytest

from tests.support.systems import WINE
from viewer.core.cancel import Cancelled, check_cancelled

distributed = pytest.importorskip("distributed")


def _skip_under_wine():
    if WINE:
        pytest.skip("Dask waits for ever for Wine's clock to be as coarse as that of Windows")


class _Tasks(distributed.SchedulerPlugin):
    def __init__(self):
        self.finished = []

    def transition(self, key, start, finish, *_, **__):
        if finish == "memory":
            self.finished.append(str(key).split("-")[1])


class Cluster:
    """`finished` names the function of each task that a worker completed."""

    def __init__(self, local):
        self._local, self.address, tasks = local, local.scheduler_address, _Tasks()
        local.scheduler.add_plugin(tasks)
        self.finished = tasks.finished

    def start_worker(self):
        self._local.scale(1)

    def kill_once_after(self, function, flag):
        """The first worker to return from "module:function" dies there, and leaves the file."""
        with distributed.Client(self._local, set_as_default=False) as client:
            client.wait_for_workers(len(self._local.workers), timeout=120)
            client.run(_arm, function, str(flag))


def _arm(function, flag):
    module, name = import_module(function.split(":")[0]), function.split(":")[1]
    original = getattr(module, name)

    def fatal(*arguments, **options):
        setattr(module, name, original)
        result = original(*arguments, **options)
        with suppress(FileExistsError), open(flag, "x"):
            os._exit(1)
        return result

    setattr(module, name, fatal)


@contextmanager
def running_cluster(folder, workers=2):
    """Every host is spelled out, since Dask would else look for this machine's public address."""
    import dask

    _skip_under_wine()
    patient = {"distributed.deploy.lost-worker-timeout": "1h"}  # however slow a restart is
    with (
        dask.config.set(patient),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            env={"XDG_CACHE_HOME": str(folder / "cache"), "XDG_DATA_HOME": str(folder / "data")},
            memory_limit=0,
            silence_logs=50,
        ) as local,
    ):
        yield Cluster(local)
        if workers:  # one that is restarting would close badly
            local.wait_for_workers(workers, timeout=120)


@contextmanager
def dead_address():
    """A port that is ours, and where nothing listens."""
    _skip_under_wine()
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def wait_for(path, look=lambda: None):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline, f"{path.name} never came"
        look()
        time.sleep(0.02)


def run_until_cancelled(folder):
    (folder / "begun").touch()
    try:
        wait_for(folder / "never", check_cancelled)
    except Cancelled:
        (folder / "stopped").touch()


def files_of(folder):
    """Hidden ones too, and None for each folder."""
    return {
        one.relative_to(folder).as_posix(): one.read_bytes() if one.is_file() else None
        for one in folder.rglob("*")
    }
