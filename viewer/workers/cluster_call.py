"""One call on a cluster's worker: how it travels, and what the worker checks before it runs it.

Dask is given only `pickle.loads` and bytes. So the scheduler needs no Recordscope, and no URL
with a password appears where Dask shows a task's arguments. These pickles are made by the two
ends of one job, as all of Dask's are. No file of a user's is unpickled.
"""

import os
import pickle
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from viewer._version import __version__
from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import ClusterError, RecordscopeError, explain
from viewer.storage.local import close_idle_files

_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class _Request:
    """Loading it runs it."""

    arguments: tuple[str, tuple[str, ...], bytes]

    def __reduce__(self) -> tuple[Any, ...]:
        return serve, self.arguments


def request_for(work: Callable[[], object], shared: tuple[str, ...]) -> bytes:
    return pickle.dumps(_Request((__version__, shared, pickle.dumps(work))))


def answer_in(data: bytes) -> Any:
    """What the work returned. What it raised is raised here."""
    result, error = pickle.loads(data)
    if error:
        raise error
    return result


def this_worker() -> str:
    return f"The worker on {platform.node()}"


def unseen(path: str) -> ClusterError:
    return ClusterError(
        f"{this_worker()} cannot see {path}. Every worker must find the files at the same "
        "absolute paths as this machine. Put them on a shared disk, or open them by a URL."
    )


def serve(version: str, shared: tuple[str, ...], work: bytes) -> bytes:
    """Every release keeps this name and these arguments, so that it can refuse another's work."""
    error: RecordscopeError
    try:
        if version != __version__:
            raise ClusterError(
                f"{this_worker()} has Recordscope {__version__}, but this is {version}. Install "
                "the same version on every worker, and start them again."
            )
        for path in shared:
            if not os.path.exists(path):
                raise unseen(path)
        with _until_unwanted():
            return pickle.dumps((pickle.loads(work)(), None))
    except RecordscopeError as expected:
        error = expected
    except Cancelled:
        error = ClusterError(f"{this_worker()} was told to stop. Try again.")
    except Exception as other:
        error = ClusterError(f"{this_worker()} failed: {explain(other)}")
    finally:
        close_idle_files()  # the worker outlives the job
    return pickle.dumps((None, error))


@contextmanager
def _until_unwanted() -> Iterator[None]:
    """Dask cannot stop a running task. It only marks it, so the task must look."""
    from distributed import get_worker

    worker: Any = get_worker()
    key, token, ended = worker.get_current_task(), CancelToken(), threading.Event()

    def watch() -> None:
        while not ended.wait(_POLL_SECONDS):
            if getattr(worker.state.tasks.get(key), "state", None) == "cancelled":
                token.cancel()

    threading.Thread(target=watch, name="watch", daemon=True).start()
    try:
        with token.active():
            yield
    finally:
        ended.set()
