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
        drawn = False
        while not ended.wait(_INTERVAL_SECONDS):
            done = min(fraction(), 1.0)
            bar = ("#" * int(done * _WIDTH)).ljust(_WIDTH, "-")
            print(f"\r{label} [{bar}] {done:4.0%}", end="", file=sys.stderr, flush=True)
            drawn = True
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
