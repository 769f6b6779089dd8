"""Indexes the shards of a dataset on background threads."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from viewer.core.cancel import Cancelled, CancelToken
from viewer.core.errors import explain
from viewer.core.limits import KIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.placement import needs_process
from viewer.dataset.shard import Shard
from viewer.storage.ahead import reading_to_the_end
from viewer.storage.paths import is_url
from viewer.workers.cores import usable_cores

_MAX_THREADS = 8
_SMALL_BYTES = 512 * KIB
_TURN_SECONDS = 0.004


class Indexer:
    """Starts at once. Progress is read off the dataset; nothing is signalled.

    With `read_cache` a saved index stands in for a scan; with `write_cache` scans are saved.
    """

    def __init__(
        self,
        dataset: ShardSet,
        read_cache: bool = False,
        write_cache: bool = False,
        threads: int | None = None,
    ) -> None:
        self._read_cache, self._write_cache = read_cache, write_cache
        self._cancelled = False
        self._busy: dict[Shard, CancelToken] = {}
        self._lock, self._turn = threading.Lock(), threading.Lock()
        unfinished = [shard for shard in dataset.shards if not shard.table.done and not shard.error]
        self._waiting = {shard.number: shard for shard in reversed(unfinished)}  # last goes first
        self._large = needs_process(dataset.shards)
        self._cores = threads or min(usable_cores(), _MAX_THREADS)
        count = threads or (_MAX_THREADS if dataset.remote else self._cores)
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
        """Take these shards next, in this order. If none is being indexed, another gives way."""
        numbers = list(shards)
        with self._lock:
            waiting = [number for number in numbers if number in self._waiting]
            for number in reversed(waiting):
                self._waiting[number] = self._waiting.pop(number)
            idle = len(self._busy) < len(self._threads)
            if waiting and not idle and not any(one.number in numbers for one in self._busy):
                for token in [token for one, token in self._busy.items() if one.table.resumes][:1]:
                    token.cancel()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for token in self._busy.values():
                token.cancel()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the end, or for about so long. True if it has ended."""
        for thread in self._threads:
            thread.join(seconds)
            if thread.is_alive():
                return False
        return True

    def _next(self, last: Shard | None) -> Shard | None:
        with self._lock:
            if last:
                del self._busy[last]
            shard = None if self._cancelled or not self._waiting else self._waiting.popitem()[1]
            if last and not (self._cancelled or last.table.done or last.error):  # it gave way
                if shard:
                    self._waiting[last.number] = last
                shard = shard or last
            if shard:
                self._busy[shard] = CancelToken()
            return shard

    def _threads_a_shard(self) -> int:
        """Fewer shards than cores share out the cores."""
        with self._lock:
            return max(self._cores // (len(self._busy) + len(self._waiting)), 1)

    @contextmanager
    def _in_turn(self, shard: Shard) -> Iterator[None]:
        """Small shards are mostly Python, at which two threads are slower than one.

        A thread that waits long for its turn goes ahead, since the other then waits for a disk.
        """
        small = shard.size < _SMALL_BYTES and not is_url(shard.path)
        held = small and self._turn.acquire(timeout=_TURN_SECONDS)
        try:
            yield
        finally:
            if held:
                self._turn.release()

    def _work(self) -> None:
        shard = None
        while shard := self._next(shard):
            try:
                with self._busy[shard].active(), self._in_turn(shard):
                    table = shard.open()
                    if self._read_cache and cache.restore(shard):
                        continue
                    if self._large and table.scans_in_python:
                        from viewer.dataset.index.in_worker import index_in_child

                        next(table.blocks(table.block_count), None)  # rows before the child is up
                        index_in_child(shard, table)
                    with reading_to_the_end():
                        table.index_on_threads(self._threads_a_shard())
                    if self._write_cache:
                        cache.save(shard)
            except Cancelled:
                continue
            except Exception as error:
                shard.fail(explain(error))
