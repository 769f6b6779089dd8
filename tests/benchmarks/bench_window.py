"""Launch, repaints, the gallery, and 100M records in the real window."""

import compileall
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.files import small_records, write_repeated
from tests.benchmarks.harness import ROOT, Row, at_most, best_of, generated, in_child, resident

_LAUNCHES = 21
_HUGE = 100_000_000


def photographs():
    """About 1 GB of 640×480 JPEG records."""

    def write(path):
        from tests.support import example, jpeg, picture, tfrecord

        images = (jpeg(picture(640, 480, seed)) for seed in range(200))
        block = tfrecord([example({"image": one, "label": n % 10}) for n, one in enumerate(images)])
        write_repeated(path, block, 10**9 // len(block))

    return generated("photographs.tfrecord", write)


def tiny_records(count):
    """100M of them reach past 4 GiB."""

    def write(path):
        from tests.support import example, tfrecord

        distinct = min(count, 100_000)
        payloads = [example({"identifier": 10**12 + n, "y": n % 10}) for n in range(distinct)]
        write_repeated(path, tfrecord(payloads), count // distinct)

    return generated(f"tiny-{count}.tfrecord", write)


def _launch(*arguments):
    """Seconds from the start of the process to each thing drawn, with nothing cached."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "tests.benchmarks.launch_probe", *arguments]
        start = time.time()
        done = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"XDG_CACHE_HOME": cache}, capture_output=True
        )
    told = {name: float(value) for name, value in map(str.split, done.stdout.decode().splitlines())}
    assert "peak" in told, done.stderr.decode()
    return {name: value - start * (name != "peak") for name, value in told.items()}


def launch_rows():
    compileall.compile_dir(ROOT / "viewer", quiet=1)  # as an installer does
    turns = [list(map(_launch, ("empty", "table", photographs()))) for _ in range(_LAUNCHES)]
    empty, table, ours = zip(*turns, strict=True)

    def times(runs, what, choose=statistics.median):
        """The median: a short launch fits into a quiet moment of the machine more often."""
        return choose(one[what] for one in runs), choose(one["rows"] for one in empty)

    for what, limit in (("rows", 2), ("picture", 3)):
        work, of = f"launch on 1 GB, to the first {what}, scan running", "an empty PySide6 window"
        row = at_most(work, limit, of, *times(ours, what), ours[0]["peak"])
        least, least_empty = times(ours, what, min)
        row.measured += f"; {least / least_empty:.2f}× by the least times"
        yield row
    floor = at_most("", 2, "", *times(table, "rows")).measured
    yield Row("for comparison: NumPy and a bare Qt table, no file", "against the same", floor)


def _start(*arguments):
    from viewer.cli.arguments import parse_window_arguments
    from viewer.ui.app.application import start_application
    from viewer.ui.app.launch import first_window

    start_application(lambda: None)
    return first_window(parse_window_arguments(list(arguments)))


def _timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _draw(window):
    """Turn the event loop without sleeping, until the rows in sight are drawn."""
    from PySide6.QtCore import QCoreApplication, QEventLoop

    from viewer.ui.jobs.pending import pending_jobs

    QCoreApplication.processEvents()
    while pending_jobs(window.opener) or window.session.wanted or pending_jobs(window.browser.view):
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QCoreApplication.processEvents()


def repaints_while_indexing(path):
    from PySide6.QtCore import QCoreApplication

    from tests.support.window import settle

    window = _start(path)
    settle(window)
    busy, idle = [], []
    for _ in range(3):
        window.rescan()
        _draw(window)
        viewport = window.browser.table.viewport()
        while window.session.scan.running:
            busy.append(_timed(viewport.repaint))
            QCoreApplication.processEvents()
            time.sleep(0.01)
        settle(window)
        for _ in range(40):
            idle.append(_timed(viewport.repaint))
            time.sleep(0.01)
    window.close()
    return statistics.mean(busy), statistics.mean(idle)


def gallery_times(path):
    from PIL import Image
    from PySide6.QtCore import QCoreApplication

    from tests.support.window import settle

    window = _start(path, "--gallery")
    settle(window)
    gallery, dataset = window.browser.gallery, window.session.dataset
    shown = [dataset.record(key)["image"][0] for key in gallery.visible_positions()]

    def from_empty_caches():
        dataset.close()
        window.session.records.clear()
        window.session.verdicts_changed.emit()
        _draw(window)

    filled = best_of(from_empty_caches, 15)
    decoded = best_of(lambda: [Image.open(io.BytesIO(one)).load() for one in shown], 15)
    idle, scrolling = [], []
    for times, step in ((idle, 0), (scrolling, 40)):
        for _ in range(150):
            gallery.scroll_to(gallery.scrolled + step)
            times.append(_timed(gallery.viewport().repaint))
            QCoreApplication.processEvents()
            time.sleep(0.016)
    window.close()
    return filled, decoded, statistics.mean(scrolling), statistics.mean(idle)


def on_the_last_record(path):
    from tests.support.window import current_number, settle

    window = _start(path, "--record", str(_HUGE - 1))
    settle(window, scan=False)
    window.session.select_all()
    window.action("gallery").trigger()
    settle(window, scan=False)
    assert current_number(window) == _HUGE - 1
    while window.session.scan.running or window.session.scan.surveying:
        settle(window, scan=False)
    window.close()


def reopening_times(*paths):
    from tests.support.window import settle

    window = _start(paths[-1])
    settle(window)
    least = [float("inf")] * len(paths)

    def open_whole(path):
        window.opener.open_paths([path])
        _draw(window)
        assert window.session.dataset.done

    for _ in range(9):
        for place, path in enumerate(paths):
            least[place] = min(least[place], _timed(lambda path=path: open_whole(path)))
            settle(window)
    window.close()
    return least


def run():
    yield from launch_rows()
    (busy, idle), peak = in_child(repaints_while_indexing, small_records(20_000_000))
    yield at_most("table repaint during indexing", 2, "idle", busy, idle, peak)
    (filled, decoded, scrolling, idle), peak = in_child(gallery_times, photographs())
    yield at_most("a screenful of thumbnails", 1, "full Pillow decodes", filled, decoded, peak)
    yield at_most("repaint while scrolling the gallery", 2, "idle", scrolling, idle, peak)
    huge = tiny_records(_HUGE)
    yield resident(
        "the window on the last of 100M records", 400, in_child(on_the_last_record, huge)[1]
    )
    (cached, tiny), peak = in_child(reopening_times, huge, tiny_records(100))
    yield at_most("reopening 100M records from the cache", 1.5, "a tiny file", cached, tiny, peak)
