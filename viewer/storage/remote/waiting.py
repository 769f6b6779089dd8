"""Waits for the network in a way that Cancel interrupts."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from fsspec.asyn import get_loop

from viewer.core.cancel import check_cancelled

T = TypeVar("T")


def on_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on fsspec's event loop, where its connections live."""
    return _awaited(asyncio.run_coroutine_threadsafe(work, get_loop()))


def on_thread(work: Callable[[], T]) -> T:
    """Run a blocking call. Cancel abandons it, and a daemon thread does not hold up quitting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="remote", daemon=True).start()
    return _awaited(future)


def _awaited(future: Future[T]) -> T:
    try:
        while not wait([future], timeout=0.05).done:
            check_cancelled()
        return future.result()
    finally:
        future.cancel()
