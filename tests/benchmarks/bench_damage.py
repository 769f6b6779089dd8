"""A million findings in the window, and the deep check of JPEG records."""

import io
import os
import subprocess
import sys
import time
from itertools import pairwise

from tests.benchmarks.harness import (
    Row,
    best_of_each,
    duration,
    faster,
    generated,
    in_child,
    resident,
)

FINDINGS, IMAGES = 1_000_000, 4000
_LONGEST_PAUSE = 0.25


def _write_damaged(path):
    from tests.support import example, flipped, tfrecord_frame

    frames = [tfrecord_frame(example({"id": n, "name": f"name-{n}"})) for n in range(1000)]
    block = b"".join(flipped(one, -1) if n % 2 else one for n, one in enumerate(frames))
    path.write_bytes(block * (FINDINGS // 500))


def _write_jpegs(path):
    from tests.support import example, jpeg, picture, tfrecord

    payloads = [
        example(
            {"image": jpeg(picture(640, 480, seed)), "height": 480, "width": 640, "label": seed}
        )
        for seed in range(50)
    ]
    path.write_bytes(tfrecord(payloads) * (IMAGES // 50))


def browse_findings(path):
    """The longest that the event loop waits while findings pour in and are browsed."""
    from PySide6.QtCore import QTimer

    from tests.support.window import action, settle, wait_until
    from viewer.cli.arguments import parse_window_arguments
    from viewer.ui.app.application import start_application
    from viewer.ui.app.launch import first_window
    from viewer.ui.problems.panel import ProblemsPanel

    start_application(lambda: None)
    window = first_window(parse_window_arguments(["--demo"]))
    wait_until(lambda: window.findChild(ProblemsPanel))
    settle(window)  # every module is loaded now, so that the pauses are the findings' own
    beats = []
    heart = QTimer(interval=5)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    window.opener.open_paths([path])
    settle(window)
    panel = window.findChild(ProblemsPanel)
    assert panel.list.problems.rowCount() == FINDINGS + 1
    for name in ["Only Rows with Problems", *["Previous Problem"] * 10, "Only Rows with Problems"]:
        action(window, name).trigger()
        settle(window)
    bar = panel.list.verticalScrollBar()
    for step in range(20):
        bar.setValue(bar.maximum() * step // 19)
        settle(window)
    window.close()
    return max(later - earlier for earlier, later in pairwise(beats))


def pillow_loop(path):
    """What a user would write, given a fast reader."""
    from PIL import Image

    import viewer

    for record in viewer.open(path):
        Image.open(io.BytesIO(record["image"][0])).load()


def deep_check(path):
    """The peak of the largest of its processes."""
    import resource

    command = [sys.executable, "-m", "viewer", "check", "--deep", path]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024


def run():
    damaged = generated(f"half-damaged-{FINDINGS}.tfrecord", _write_damaged)
    pause, peak = in_child(browse_findings, damaged, env={"QT_QPA_PLATFORM": "offscreen"})
    reach = f"no pause over {duration(_LONGEST_PAUSE)}"
    work = "a million findings: scan, filter, step and scroll"
    yield Row(work, reach, duration(pause), pause <= _LONGEST_PAUSE, peak)
    yield resident("a million findings in the window", 500, peak)

    jpegs, peaks = generated(f"jpegs-{IMAGES}.tfrecord", _write_jpegs), []
    ours, plain = best_of_each(
        lambda: peaks.append(in_child(deep_check, jpegs)[0]),
        lambda: in_child(pillow_loop, jpegs),
        repeat=3,
    )
    work = f"deep check of {IMAGES:,} JPEG records on 2 cores"
    yield faster(work, 1.5, "a plain Pillow loop", ours, plain, max(peaks))
