"""Filter, sort and profile, against the floor and against TensorFlow's batched parser."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from unittest.mock import patch

from tests.benchmarks.files import small_records
from tests.benchmarks.harness import (
    Row,
    at_most,
    best_of,
    best_of_each,
    duration,
    faster,
    in_child,
    in_tensorflow,
    read_and_checksum,
    resident,
)

COUNT = "SELECT count(*) FROM records WHERE label = 3"
PEER_RECORDS = 500_000  # TensorFlow's time is linear, so it reads a quarter and is scaled
WINDOW = {"QT_QPA_PLATFORM": "offscreen"}
MEMORY_CAP_MB = 1500


def tensorflow_times(path):
    import tensorflow as tf

    label = {"label": tf.io.FixedLenFeature([], tf.int64)}
    everything = label | {
        "id": tf.io.FixedLenFeature([], tf.int64),
        "score": tf.io.FixedLenFeature([], tf.float32),
        "vector": tf.io.FixedLenFeature([27], tf.float32),
        "name": tf.io.FixedLenFeature([], tf.string),
    }

    def count(spec):
        batches = tf.data.TFRecordDataset(path, buffer_size=1 << 20).take(PEER_RECORDS).batch(4096)
        parsed = batches.map(lambda batch: tf.io.parse_example(batch, spec), tf.data.AUTOTUNE)
        return sum(int((one["label"].numpy() == 3).sum()) for one in parsed.prefetch(2))

    times = best_of_each(lambda: count(label), lambda: count(everything), repeat=2)
    return [seconds * 2_000_000 / PEER_RECORDS for seconds in times]


def command(*arguments):
    from viewer.cli.main import run_command

    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        assert run_command(arguments[0], list(arguments[1:])) == 0


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        yield


def against_floor(path, repeat, *arguments):
    def first_time():
        with empty_cache():
            command(*arguments, path)

    return best_of_each(first_time, lambda: read_and_checksum(path), repeat=repeat)


@empty_cache()
def timed_command(*arguments):
    import viewer.cli.commands.cat
    import viewer.tasks.query.sorted_lines  # noqa: F401 (start-up is not what is measured)

    return best_of(lambda: command(*arguments), repeat=1)


@empty_cache()
def sort_keys(path):
    from viewer.dataset.dataset import ShardSet
    from viewer.tasks.query.search import search

    return best_of(lambda: search(ShardSet([path]), None, "score"), repeat=1)


def open_window(path):
    import gc

    from PySide6.QtWidgets import QApplication

    from tests.support.window import filtering, settle
    from viewer.cli.arguments import parse_window_arguments
    from viewer.ui.app.launch import first_window
    from viewer.ui.session.settings import Settings

    gc.disable()
    sys.application = QApplication([])
    Settings().set("profile_shown", False)  # it would compete for the processor
    window = first_window(parse_window_arguments([path]))
    settle(window)
    return window, filtering(window)


def until_drawn(window, condition=lambda: True):
    """Seconds until the cells in sight are painted, and the longest stall of the UI thread."""
    from PySide6.QtWidgets import QApplication

    from viewer.ui.jobs.pending import pending_jobs

    table, stall = window.browser.table, 0.0
    start = last = time.perf_counter()
    while True:
        QApplication.processEvents()
        if condition() and not pending_jobs(table.cells):
            table.viewport().repaint()
            if not pending_jobs(table.cells):
                return time.perf_counter() - start, stall
        time.sleep(0.001)
        stall, last = max(stall, time.perf_counter() - last), time.perf_counter()


@empty_cache()
def first_matches(path):
    window, tools = open_window(path)
    session, start = window.session, time.perf_counter()
    tools.bar.submit("label = 3")
    first, _ = until_drawn(window, lambda: session.rows is not session.scope_rows)
    _, stall = until_drawn(window, lambda: not session.finder.runner.job)
    whole = time.perf_counter() - start
    window.close()
    return first, whole, stall


def screenfuls(path):
    """The median screenful, at places that no cache has seen, in file order and sorted."""
    window, tools = open_window(path)
    session = window.session

    def median():
        times = []
        for tenth in (7, 2, 9, 4, 6):
            session.move_to(len(session.rows) * tenth // 10)
            times.append(until_drawn(window))
        return sorted(seconds for seconds, _ in times)[2], max(stall for _, stall in times)

    in_order, _ = median()
    tools.sort(False, "name")
    _, sorting = until_drawn(window, lambda: not session.finder.runner.job)
    scattered, stall = median()
    window.close()
    return in_order, scattered, max(sorting, stall)


def run():
    small, large = small_records(), small_records(20_000_000)
    peer = in_tensorflow(tensorflow_times, small) or (None, None)

    (count, floor), peak = in_child(against_floor, small, 9, "sql", COUNT)
    work = "count `label = 3` for the first time, 2M records"
    yield at_most(work, 4, "the floor", count, floor, peak)
    yield faster(work, 15, "`parse_example`", count, peer[0], peak)
    (tenfold, _), peak = in_child(against_floor, large, 2, "sql", COUNT)
    yield at_most("the same count, 20M records", 12, "that of 2M", tenfold, count, peak)

    (stats, _), peak = in_child(against_floor, small, 2, "stats")
    yield faster("`stats`, 2M records", 3, "parsing all features", stats, peer[1], peak)

    (first, whole, stall), peak = in_child(first_matches, large, env=WINDOW)
    yield at_most("first matches drawn, 20M records", 0.1, "the whole pass", first, whole, peak)
    yield Row("longest stall of the window in that pass", "reported", duration(stall))
    seconds, peak = in_child(sort_keys, large)
    yield resident(f"sort 20M records ({duration(seconds)})", MEMORY_CAP_MB, peak)

    for kind, path in (("plain", small), ("gzip", small_records(1_000_000, compressed=True))):
        (in_order, scattered, stall), peak = in_child(screenfuls, path, env=WINDOW)
        measured = (
            f"{scattered / in_order:.1f}× ({duration(scattered)} against {duration(in_order)}); "
            f"longest stall {duration(stall)}"
        )
        reach = "reported against file order"
        yield Row(f"a screenful of sorted rows, {kind}", reach, measured, peak=peak)

    path = small_records(400_000)  # past the cache of batches
    plain, _ = in_child(timed_command, "cat", path)
    ordered, peak = in_child(timed_command, "cat", path, "--order-by", "score")
    yield at_most("`cat --order-by`, 400k records", 3, "plain `cat`", ordered, plain, peak)
