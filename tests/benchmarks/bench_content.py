"""The preview in the real window: the next record, a slice of a huge array, a huge curve."""

import io
import os
import statistics
import sys
import time

import numpy as np

from tests.benchmarks.bench_window import _start, _timed, photographs
from tests.benchmarks.harness import Row, at_most, duration, floor, generated, in_child, resident
from viewer.content.arrays.points import HEIGHT, Camera, project, read_cloud
from viewer.core.values import MemoryArray
from viewer.ui.jobs.pending import pending_jobs

_SLICE = (1024, 1024)  # 4 MB of float32
_STEPS, _OPENINGS = 150, 15
_CURVE = 50_000_000


def slices(count):
    """Only the first slice is written; the file system keeps the rest as a hole."""

    def write(path):
        array = np.lib.format.open_memmap(path, "w+", np.float32, (count, *_SLICE))
        array[0] = np.random.default_rng(0).random(_SLICE)
        array.flush()

    return generated(f"slices-{count}.npy", write)


def curve():
    def write(path):
        np.save(path, np.random.default_rng(0).standard_normal(_CURVE, np.float32))

    return generated("curve.npy", write)


def _until_drawn(window, wanted):
    """Turn the event loop, without sleeping, until the preview has painted a wanted answer."""
    from PySide6.QtCore import QCoreApplication, QEventLoop

    preview = window.preview
    while not (preview.view and wanted(preview.answer.subject)):
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QCoreApplication.sendPostedEvents()  # layouts first, then the paint that they ask for
    QCoreApplication.sendPostedEvents()


def stepping_times(path):
    """Medians: a key press until drawn, with read-ahead and without; a decode; two repaints."""
    from PIL import Image
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    from tests.support.window import settle, wait_until

    window = _start(path)
    settle(window)
    painted, canvas = [], window.preview.view.canvas
    paint = canvas.paintEvent
    canvas.paintEvent = lambda event: (paint(event), painted.append(canvas.picture))

    def step(key, read_ahead):
        if not read_ahead:
            window.preview.ahead.drop()
        QTest.keyClick(window.browser.view, Qt.Key.Key_Down)
        _until_drawn(window, lambda subject: subject.record.key == key)
        assert painted.pop() is window.preview.view.drawing.raster

    def decode(data):
        Image.open(io.BytesIO(data)).load()

    times = []
    for key in range(1, _STEPS):
        stepped = _timed(lambda key=key: step(key, key % 2))
        settle(window, scan=False)
        wait_until(lambda: not pending_jobs(window.preview.ahead, background=True))
        decoded = _timed(lambda: decode(window.session.record["image"][0]))
        times.append((stepped, decoded, _timed(window.repaint), _timed(window.preview.repaint)))
        painted.clear()
    window.close()
    steps, *others = zip(*times, strict=True)
    return [statistics.median(column) for column in (steps[::2], steps[1::2], *others)]


def opening_times(*paths):
    """For each path, the least time from asking for it until its first value is drawn."""
    from tests.support.window import settle

    window = _start(paths[0])
    settle(window, scan=False)
    least = [float("inf")] * len(paths)
    for _ in range(_OPENINGS):
        for place, path in enumerate(paths):
            before, start = window.session.dataset.shards[0], time.perf_counter()
            window.opener.open_paths([path])
            _until_drawn(window, lambda subject, before=before: subject.shard is not before)
            least[place] = min(least[place], time.perf_counter() - start)
            settle(window, scan=False)
    window.close()
    return least


def open_once(path):
    from tests.support.window import settle

    window = _start(path)
    settle(window, scan=False)
    assert window.preview.view.drawing.size == _SLICE
    window.close()


def turning_points():
    points = np.random.default_rng(0).normal(size=(1_000_000, 3)).astype(np.float32)
    cloud = read_cloud(MemoryArray(points), HEIGHT, 2)
    ours = min(_timed(lambda: project(cloud, Camera(), 2, (600, 600), 1)) for _ in range(5))
    peer = _timed(lambda: np.histogram2d(points[:, 0], points[:, 1], 600))
    return at_most("a million points from a new side", 1, "NumPy's histogram2d", ours, peer)


def run():
    if not (os.environ.get("DISPLAY") or sys.platform in ("darwin", "win32")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    (stepped, cold, decoded, window, preview), peak = in_child(stepping_times, photographs())
    work, of = "next record, a 640×480 JPEG", "Pillow's decode + one repaint"
    yield at_most(work, 2, f"{of} of the window", stepped, decoded + window, peak)
    for what, ours, against, repaint in (
        (work, stepped, "the preview alone", preview),
        (f"{work} that was not read ahead", cold, "the window", window),
    ):
        floor_seconds = decoded + repaint
        measured = (
            f"{ours / floor_seconds:.2f}× ({duration(ours)} against {duration(floor_seconds)})"
        )
        yield Row(what, f"against {of} of {against}", measured)
    (small, large), peak = in_child(opening_times, slices(1), slices(1000))
    yield at_most("first slice of a 4 GB NPY", 1.5, "that of a 4 MB one", large, small, peak)
    yield resident("first slice of a 4 GB NPY", 400, in_child(open_once, slices(1000))[1])
    (drawn,), peak = in_child(opening_times, curve())
    reading = floor(curve())
    measured = f"{drawn / reading:.2f}× ({duration(drawn)} against {duration(reading)})"
    yield Row("a curve of 50M points, with every peak", "against the floor", measured, peak=peak)
    yield turning_points()
