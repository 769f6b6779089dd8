"""Indexes the shards of a dataset on background threads."""

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import explain
from viewer.core.limits import MIB
from viewer.dataset import cache
from viewer.dataset.dataset import Dataset
from viewer.dataset.record_table import RecordTable
from viewer.dataset.shard import Shard

if TYPE_CHECKING:
    from viewer.dataset.scan_process import ScanProcess

_MAX_THREADS = 8
_IN_THREAD_BYTES = 8 * MIB  # scanning less than this in Python is over before a process starts


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Indexer:
    """Starts at once. Progress is read off the dataset; nothing is signalled.

    With `read_cache` a saved index stands in for a scan; with `write_cache` scans are saved.
    """

    def __init__(
        self,
        dataset: Dataset,
        read_cache: bool = False,
        write_cache: bool = False,
        threads: int | None = None,
    ) -> None:
        self._read_cache, self._write_cache = read_cache, write_cache
        self._token = CancelToken()
        self._lock = threading.Lock()
        unfinished = [shard for shard in dataset.shards if not shard.table.done and not shard.error]
        self._waiting = {shard.number: shard for shard in reversed(unfinished)}  # last goes first
        self._large = dataset.size > _IN_THREAD_BYTES
        count = threads or (_MAX_THREADS if dataset.remote else min(usable_cores(), _MAX_THREADS))
        self._threads = [
            threading.Thread(target=self._work, name="indexer", daemon=True)
            for _ in range(min(count, len(unfinished)))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def running(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def prefer(self, shards: Iterable[int]) -> None:
        """Take these shards next, in this order."""
        with self._lock:
            for number in reversed(list(shards)):
                if number in self._waiting:
                    self._waiting[number] = self._waiting.pop(number)

    def cancel(self) -> None:
        self._token.cancel()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the end, or for about so long. True if it has ended."""
        for thread in self._threads:
            thread.join(seconds)
            if thread.is_alive():
                return False
        return True

    def _next(self) -> Shard | None:
        with self._lock:
            if self._token.cancelled or not self._waiting:
                return None
            return self._waiting.popitem()[1]

    def _work(self) -> None:
        process: ScanProcess | None = None
        with self._token.active():
            while shard := self._next():
                try:
                    table = shard.open()
                    if self._read_cache and cache.restore(shard):
                        continue
                    slow = isinstance(table, RecordTable) and not table.container.releases_gil
                    if isinstance(table, RecordTable) and slow and self._large:
                        next(table.blocks(table.block_count), None)  # rows before the child is up
                        process = process or _start_process()
                        process.index(shard, table)
                    table.index()
                    if self._write_cache:
                        cache.save(shard)
                except Cancelled:
                    break
                except Exception as error:
                    shard.error = explain(error)
                    if process:
                        process.close()
                        process = None
        if process:
            process.close()


def _start_process() -> "ScanProcess":
    from viewer.dataset.scan_process import ScanProcess

    return ScanProcess()
