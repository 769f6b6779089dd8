"""The workers of an existing Dask cluster, as an executor that never waits in silence."""

import asyncio
import logging
import os
import pickle
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ClusterError, UnsupportedError, UsageError, explain
from viewer.core.extras import CLUSTER
from viewer.storage.paths import public_path
from viewer.workers.cluster_call import answer_in, request_for
from viewer.workers.events import ClusterNote, Report, ignore

P = ParamSpec("P")
T = TypeVar("T")
_CONNECT_SECONDS = 10
_SILENT_SECONDS = 60  # of a scheduler, before it counts as gone
_WORKER_SECONDS = 30  # for a first worker, or for one in place of the last
_WATCH_SECONDS = 0.5
_CLOSE_SECONDS = 1.5
_POLL_SECONDS = 0.02
_HOST_AND_PORT = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\w:.%]+\]):[0-9]{1,5}")
_OTHER_TRANSPORT = re.compile(r"(?!tcp:|tls:)[a-z][a-z0-9+.-]*://\S+")  # as in wss://host/path


def scheduler_address(text: str, kept: bool = False) -> str:
    """Behind a web proxy it may hold a password, unless it is to be `kept` in the settings."""
    text = text.strip()
    is_other = _OTHER_TRANSPORT.fullmatch(text)
    if re.search("[@?]", text) and (kept or not is_other):
        raise UsageError("A scheduler's address takes no user name, password or query.")
    if not (is_other or _HOST_AND_PORT.fullmatch(text := text.removesuffix("/"))):
        raise UsageError("Give the scheduler's host and port, as in tcp://scheduler:8786.")
    return text


class Cluster(Executor):
    """Making one connects. Dask reruns the calls of a worker that dies.

    A worker must see the local paths `shared`. `report` gets the notes for the user. Whatever is
    wrong with the cluster is raised as a ClusterError. A `patient` one waits for workers as long
    as it takes, since they may stand in a batch system's queue.
    """

    def __init__(
        self,
        address: str,
        shared: Sequence[str] = (),
        report: Report = ignore,
        patient: bool = False,
    ) -> None:
        self.address = scheduler_address(address)
        if not CLUSTER.installed:
            raise UnsupportedError(CLUSTER.needed_for("A scheduler"))
        import distributed

        # Dask logs a traceback for each try at a lost connection; its errors are told in words.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.workers = self.threads = 0
        self._patient = patient
        self._dask: Any = distributed
        self._name = f"The Dask scheduler at {public_path(self.address)}"
        self._shared, self._report, self._said = tuple(shared), report, set[str]()
        self._started: Future[None] = Future()
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve()), name="cluster", daemon=True
        )
        self._thread.start()
        try:
            _awaited(self._started)
            if not self.workers:
                self._say_waiting()
        except BaseException:
            self.shutdown()
            raise

    def say(self, text: str) -> None:
        """Tell the user, once."""
        if text not in self._said:
            self._said.add(text)
            self._report(ClusterNote(text))

    def _say_waiting(self) -> None:
        limit = "" if self._patient else f" {_WORKER_SECONDS:g} s"
        self.say(f"{self._name} has no workers. Waiting{limit} for one.")

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        work: Any = partial(fn, *args, **kwargs)
        request = request_for(work, self._shared)
        # The key shows on Dask's dashboard and in its logs, so nothing of the arguments is in it.
        name = getattr(work.func, "__name__", "work").strip("_")
        key = f"recordscope-{name}-{os.urandom(16).hex()}"
        return asyncio.run_coroutine_threadsafe(self._run(request, key), self._loop)

    def try_out(self) -> None:
        """Wait for one worker to prove that it can take work."""
        _awaited(self.submit(os.getpid))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """The workers stop what they still do for this client."""
        self._closing.set()
        if self._started.done():
            self._thread.join(_CLOSE_SECONDS)

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            self._client = self._dask.Client(
                self.address, timeout=_CONNECT_SECONDS, set_as_default=False, asynchronous=True
            )
            async with asyncio.timeout(2 * _CONNECT_SECONDS):  # it may accept, and never answer
                await self._client
                await self._count_workers()
        except Exception as error:
            silent = isinstance(error, TimeoutError) or str(error).startswith("Timed out")
            why = "it does not answer" if silent else explain(error).rstrip(".")
            if not silent and public_path(self.address) != self.address:
                why = type(error).__name__  # its text may quote the password
            advice = "Check the address, and that it is running."
            failure = ClusterError(f"{self._name} cannot be reached: {why}. {advice}")
            self._started.set_exception(failure)
        else:
            self._lost = asyncio.ensure_future(self._watch())
            self._started.set_result(None)
            while not self._closing.is_set():
                await asyncio.sleep(_POLL_SECONDS)
        with suppress(Exception):
            await asyncio.wait_for(self._client.close(), _CLOSE_SECONDS)

    async def _count_workers(self) -> None:
        threads = await self._client.nthreads()
        self.workers, self.threads = len(threads), sum(threads.values())

    async def _watch(self) -> str:
        """Ends with the reason that no work can be done any more."""
        seen = time.monotonic()
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                await asyncio.wait_for(self._count_workers(), _SILENT_SECONDS)
            except Exception:
                return self._gone
            if self.workers:
                seen = time.monotonic()
            elif time.monotonic() - seen > _WORKER_SECONDS:
                if not self._patient:
                    return f"{self._name} has no workers. Start some, and try again."
                self._say_waiting()

    @property
    def _gone(self) -> str:
        return f"{self._name} went away before the work was done."

    async def _run(self, request: bytes, key: str) -> Any:
        if self._lost.done():
            raise ClusterError(self._lost.result())
        asked = asyncio.ensure_future(self._ask(request, key))
        try:
            await asyncio.wait([asked, self._lost], return_when=asyncio.FIRST_COMPLETED)
            if not asked.done() or asked.cancelled():
                raise ClusterError(self._lost.result() if self._lost.done() else self._gone)
            return answer_in(asked.result())
        finally:
            asked.cancel()

    async def _ask(self, request: bytes, key: str) -> bytes:
        future = None
        try:
            future = self._client.submit(pickle.loads, request, key=key)
            answer = await future.result()
        except self._dask.KilledWorker as error:
            raise ClusterError(
                "One part of the work killed every worker that took it, perhaps for lack of memory."
            ) from error
        except Exception as error:
            if future is None or future.status != "error":
                raise ClusterError(self._gone) from error
            lacking = isinstance(error, ModuleNotFoundError) and error.name == "viewer"
            state = "does not have Recordscope" if lacking else "cannot run this Recordscope"
            raise ClusterError(
                f"A worker of the cluster {state} ({explain(error)}). Install the same version "
                "on every worker, and start them again."
            ) from error
        finally:
            if future is not None:
                future.release()
        if not isinstance(answer, bytes):  # Dask returns the error of a future that it cancelled
            raise ClusterError(self._gone)
        return answer


def _awaited(future: Future[T]) -> T:
    while not wait([future], _POLL_SECONDS).done:
        check_cancelled()
    return future.result()
