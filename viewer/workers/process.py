"""Child processes that leave Ctrl+C, which a terminal sends to them all, to their parent."""

import signal
import sys
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess


class _Child(SpawnProcess):
    def start(self) -> None:
        if sys.platform == "win32":
            return super().start()
        # The child inherits the mask, which covers its imports before `run`.
        resource_tracker.ensure_running()  # else `start` would start it, and lift the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        super().run()


class _Context(SpawnContext):
    Process = _Child


CHILDREN: SpawnContext = _Context()
