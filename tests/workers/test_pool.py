import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.errors import ReadError, UsageError
from viewer.workers import pool
from viewer.workers.events import Note, ignore
from viewer.workers.pool import ProcessPool, map_in_order, stream
from viewer.workers.process import Child

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


def process_id(report):
    return os.getpid()


def tell_until_cancelled(report):
    report(Note(str(os.getpid())))
    while True:
        check_cancelled()
        time.sleep(0.001)


def tell_and_hang(report):
    report(Note(str(os.getpid())))
    time.sleep(3600)


def fail(error, report):
    raise error


def unpicklable(report):
    return threading.Lock()


def killed_by(number, report):
    os.kill(os.getpid(), number)


def spread(report):
    with ProcessPool(1) as inner:
        return [result for _, result in map_in_order(abs, [-1, -2], inner)]


def test_one_child_serves_through_errors_and_a_cancel():
    child = stream(process_id)
    with pytest.raises(UsageError, match=r"^as it is$"):
        stream(partial(fail, UsageError("as it is")))
    with pytest.raises(ReadError, match="KeyError: 'odd'"):
        stream(partial(fail, KeyError("odd")))
    with pytest.raises(ReadError, match="cannot pickle"):
        stream(unpicklable)
    token, events = CancelToken(), []
    with pytest.raises(Cancelled), token.active():
        stream(tell_until_cancelled, lambda one: (events.append(one), token.cancel()), 60)
    assert events == [Note(str(child))]
    with ProcessPool(1) as executor:
        assert executor.submit(os.getpid).result() == stream(process_id) == child != os.getpid()
    assert stream(spread) == [1, 2]


def test_a_child_is_not_reused_in_another_folder_or_once_dead(tmp_path, monkeypatch):
    first = stream(process_id)
    monkeypatch.chdir(tmp_path)
    second = stream(process_id)
    (child,) = multiprocessing.active_children()
    child.kill()
    child.join()
    assert len({first, second, stream(process_id)}) == 3


def test_an_idle_child_ends(monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0)
    stream(process_id)
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and not thread.interval:
            thread.join()
    assert not multiprocessing.active_children()


def test_results_keep_their_order_and_a_dead_worker_is_named():
    with ProcessPool(2) as executor:
        results = list(map_in_order(abs, range(-9, 0), executor, ahead=2))
        assert results == [(n, -n) for n in range(-9, 0)]
        with pytest.raises(ReadError, match="worker process died with status 3"):
            list(map_in_order(os._exit, [3], executor))
        assert executor.submit(abs, -1).result() == 1


@posix
def test_a_killed_child_is_reported():
    with pytest.raises(ReadError, match="lack of memory"):
        stream(partial(killed_by, signal.SIGKILL))


def test_cancel_ends_busy_workers():
    token = CancelToken()
    threading.Timer(0.2, token.cancel).start()
    with pytest.raises(Cancelled), token.active(), ProcessPool(1) as executor:
        list(map_in_order(time.sleep, [3600], executor))
    assert not multiprocessing.active_children()


@posix
@pytest.mark.parametrize(
    "ending", ["stream(process_id)", "stream(tell_until_cancelled, lambda _: os._exit(0))"]
)
def test_no_child_outlives_its_parent(ending):
    """Children share the parent's output, so that it ends only when they all have."""
    script = f"from tests.workers.test_pool import *; {ending}"
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, timeout=50)
    assert (done.returncode, done.stderr) == (0, b"")


def test_work_that_ignores_a_cancel_is_killed():
    token = CancelToken()
    with pytest.raises(Cancelled), token.active():
        stream(tell_and_hang, lambda _: token.cancel(), patience=0.01)
    assert not multiprocessing.active_children()


@posix
def test_a_child_is_deaf_to_ctrl_c_from_its_first_moment(capfd):
    child, answered = Child(), threading.Event()

    def interrupt():
        while not answered.wait(0.002):
            os.kill(child.process.pid, signal.SIGINT)

    (thread := threading.Thread(target=interrupt)).start()
    try:
        assert child.call(process_id, ignore, 1) == child.process.pid
    finally:
        answered.set()
        thread.join()
        child.close()
    assert capfd.readouterr().err == ""
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, set())


def arrays(report):
    values = np.arange(300_001)
    return [values, values[:9], values[:300_000].reshape(500, -1).T, values[::2], b"after"]


def test_large_arrays_arrive_whole_and_writable():
    *got, last = stream(arrays)
    assert last == b"after"
    for one, wanted in zip(got, arrays(None), strict=False):
        assert one.flags.writeable and np.array_equal(one, wanted)


def test_a_child_interrupted_within_an_array_is_not_read_again(monkeypatch):
    def interrupt(*_):
        monkeypatch.setattr(child._pipe, "recv", pytest.fail)
        raise KeyboardInterrupt

    child = Child()
    monkeypatch.setattr(child._pipe, "recv_bytes_into", interrupt)
    with pytest.raises(KeyboardInterrupt):
        child.call(arrays, ignore, 5)
    assert not child.ready
    child.close()
