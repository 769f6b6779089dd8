"""A progress bar on standard error, if that is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WIDTH = 30
_INTERVAL_SECONDS = 0.2


@contextmanager
def progress_bar(label: str, fraction: Callable[[], float], shown: bool = True) -> Iterator[None]:
    """Poll `fraction` while the block runs. Work that ends at once shows no bar."""
    if not (shown and sys.stderr.isatty()):
        yield
        return
    ended = threading.Event()

    def draw() -> None:
        line = ""
        while not ended.wait(_INTERVAL_SECONDS):
            done = min(fraction(), 1.0)
            bar = ("#" * int(done * _WIDTH)).ljust(_WIDTH, "-")
            line = f"{label} [{bar}] {done:4.0%}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:  # with spaces, since the older console of Windows shows escape codes as text
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
