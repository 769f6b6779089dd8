"""An episode in the real window: how fast it plays, and the longest that the window pauses."""

import os
import sys
import time
from itertools import pairwise

from tests.benchmarks.bench_window import _start
from tests.benchmarks.harness import Row, duration, generated, in_child

_STEPS, _SPEED, _SECONDS = 120, 30, 4
_LONGEST_PAUSE = 0.1


def episodes():
    """Two 256×256 cameras, two curves of seven values and an instruction."""

    def write(path):
        import numpy as np

        from tests.support import jpeg, picture, sequence_example, write_tfrecord

        frames = [jpeg(picture(256, 256, seed)) for seed in range(_STEPS)]
        walk = np.random.default_rng(0).normal(size=(2, _STEPS, 7)).cumsum(axis=1).tolist()
        lists = {"front": frames, "wrist": frames[::-1], "action": walk[0], "state": walk[1]}
        lists["instruction"] = ["put the cup in the sink"] * _STEPS
        write_tfrecord(path, [sequence_example({}, lists)] * 4)

    return generated("episodes.tfrecord", write)


def play_and_pauses(path):
    """Steps painted a second at two speeds, and the longest gap between turns of the loop."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    from tests.support.window import settle

    window = _start(path)
    preview, turns, painted = window.preview, [], set()
    pulse = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    pulse.timeout.connect(lambda: turns.append(time.perf_counter()))
    preview.shown.connect(lambda: preview.view and not pulse.isActive() and pulse.start())
    settle(window)
    canvas = preview.view.canvas
    paint, shown = canvas.paintEvent, []
    canvas.paintEvent = lambda event: (paint(event), painted.add(len(shown)))
    preview.shown.connect(lambda: shown.append(None))
    rates = []
    for speed in (_SPEED, 1000):
        loop = QEventLoop()
        preview.player.set_speed(speed)
        painted.clear()
        preview.player.toggle()
        start = time.perf_counter()
        QTimer.singleShot(_SECONDS * 1000, loop.quit)
        loop.exec()
        preview.player.toggle()
        rates.append(len(painted) / (time.perf_counter() - start))
        settle(window)
    window.session.choose_feature("action")  # the Plot pane, which imports pyqtgraph
    settle(window)
    for pane in ("steps", "values", "hex", "overview"):
        preview.show_pane(pane)
        settle(window)
    window.close()
    return *rates, max(after - before for before, after in pairwise(turns))


def run():
    if not (os.environ.get("DISPLAY") or sys.platform in ("darwin", "win32")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    (rate, most, pause), peak = in_child(play_and_pauses, episodes())
    measured = f"{rate:.1f} a second; {most:.0f} with no limit"
    work = "play two 256×256 cameras and two curves"
    yield Row(work, f"{_SPEED} steps a second", measured, round(rate) >= _SPEED, peak)
    work = "longest pause from the first picture on, through play and each pane"
    yield Row(work, "at most 100 ms", duration(pause), pause <= _LONGEST_PAUSE)
