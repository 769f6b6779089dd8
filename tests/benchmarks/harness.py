"""What benchmarks share: rows, timing, child processes, scratch files and the peer."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
NO_TENSORFLOW = "RECORDSCOPE_TF_PYTHON names no Python with TensorFlow"
_BLOCK = 512 * 1024


@dataclass
class Row:
    """A line of the table. `met` is None for a figure without a target; `peak` is in bytes."""

    work: str
    reach: str
    measured: str
    met: bool | None = None
    peak: int | None = None
    skipped: bool = False


def at_most(work, limit, of, seconds, baseline, peak=None):
    """at_most("index 2M records", 2.5, "the floor", ours, floor(path))"""
    ratio = seconds / baseline
    measured = f"{ratio:.2f}× ({duration(seconds)} against {duration(baseline)})"
    return Row(work, f"at most {limit:g}× {of}", measured, ratio <= limit, peak)


def faster(work, factor, than, seconds, peer, peak=None):
    """`peer` is the other's seconds, or None if TensorFlow is absent."""
    reach = f"at least {factor:g}× faster than {than}"
    if peer is None:
        return Row(work, reach, NO_TENSORFLOW, peak=peak, skipped=True)
    measured = f"{peer / seconds:.2f}× ({duration(seconds)} against {duration(peer)})"
    return Row(work, reach, measured, peer / seconds >= factor, peak)


def resident(work, megabytes, peak):
    met = peak < megabytes * 1e6
    return Row(work, f"under {megabytes} MB resident", f"{peak / 1e6:.0f} MB", met, peak)


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def best_of(work, repeat=5):
    """The least of several timings of `work()`, in seconds."""
    return best_of_each(work, repeat=repeat)[0]


def best_of_each(*works, repeat=5):
    """Time several functions in turns, so that a slow spell of the machine meets them all."""
    least = [float("inf")] * len(works)
    for _ in range(repeat):
        for place, work in enumerate(works):
            start = time.perf_counter()
            work()
            least[place] = min(least[place], time.perf_counter() - start)
    return least


def read_and_checksum(*paths):
    from crc32c import crc32c

    buffer, crc = memoryview(bytearray(_BLOCK)), 0
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            while count := file.readinto(buffer):
                crc = crc32c(buffer[:count], crc)
    return crc


def floor(*paths, repeat=5):
    """Seconds to read the files and make one CRC32C pass over them."""
    return best_of(lambda: read_and_checksum(*paths), repeat)


def peak_memory():
    """The most that this process has held resident, in bytes."""
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage starts from the parent's peak
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_child(function, *arguments, env=None, python=sys.executable):
    """Call a module's function in a new process. Returns (its result, peak memory in bytes).

    Arguments and result travel as JSON; a path arrives as a string.
    """
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        call = [function.__module__, function.__name__, arguments, answer]
        done = subprocess.run(
            [python, "-m", "tests.benchmarks.child", json.dumps(call, default=os.fspath)],
            cwd=ROOT,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{function.__name__} ended with {done.returncode}:\n{done.stdout}")
        return tuple(json.loads(answer.read_text()))


def in_tensorflow(function, *arguments):
    """The function's result from the Python that has TensorFlow; None if there is none.

    That Python has NumPy but not the product, so the function's module may import only this
    one and NumPy at its top.
    """
    python = os.environ.get("RECORDSCOPE_TF_PYTHON")
    if not python:
        return None
    return in_child(function, *arguments, env={"TF_CPP_MIN_LOG_LEVEL": "3"}, python=python)[0]


def scratch():
    """The folder where generated files are kept between runs: RECORDSCOPE_BENCH_DIR."""
    default = Path(tempfile.gettempdir(), "recordscope-bench")
    folder = Path(os.environ.get("RECORDSCOPE_BENCH_DIR", default))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def generated(name, write):
    """A file or folder in the scratch folder, made by `write(path)` unless it is there."""
    path = scratch() / name
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=scratch()) as folder:
            write(Path(folder, name))
            Path(folder, name).rename(path)
    return path
