"""Lends a check the workers of an existing Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from viewer.core.errors import ReadError, UnsupportedError, explain
from viewer.core.extras import CLUSTER
from viewer.storage.paths import public_path

_CONNECT_SECONDS = 10


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs a traceback for each try at a lost connection; its errors are told in words."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def cluster(address: str, say: Callable[[str], None]) -> Iterator[Executor]:
    """The scheduler at an address, as an executor. It reruns the units of a worker that dies."""
    if not CLUSTER.installed:
        raise UnsupportedError(CLUSTER.needed_for("A scheduler"))
    from distributed import Client, KilledWorker

    name = f"The Dask scheduler at {public_path(address)}"
    try:
        client: Any = Client(  # type: ignore[no-untyped-call]
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise ReadError(f"{name} cannot be reached: {explain(error)}") from error
    with _without_logs(), client:
        if not client.nthreads():
            say(f"{name} has no workers yet. The check starts when one joins.")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise ReadError("One part of the check killed every worker that took it.") from error
        except (CancelledError, ConnectionError) as error:
            raise ReadError(f"{name} went away before the check was done.") from error
        except ImportError as error:
            raise ReadError(f"A worker of the cluster lacks a package: {error}.") from error
