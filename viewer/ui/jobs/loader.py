"""Answers a view from a cache, and has workers fetch what it lacked."""

import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from viewer.core.cancel import check_cancelled
from viewer.core.errors import explain
from viewer.core.lru import LruCache
from viewer.dataset.record import StoredRecord
from viewer.dataset.record_cache import SharedRecords
from viewer.ui.jobs.lane import Lane

P = TypeVar("P", bound=Hashable)
V = TypeVar("V")
_SHOW_EVERY_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str


class CachedParts(QObject, Generic[P, V]):
    """Parts of records. A paint calls `get` for all it shows, and then `fetch`.

    Each `fetch` replaces the one before, so a fast scroll leaves no backlog.
    """

    arrived = Signal(object)  # the keys, or None for all

    def __init__(
        self, parent: QObject, size_of: Callable[[V], int], budget: int, workers: int = 1
    ) -> None:
        super().__init__(parent)
        self._size_of = size_of
        self._cache: LruCache[tuple[int, P], V | Failure] = LruCache(budget)
        self._lanes = [Lane(self) for _ in range(workers)]
        self._missed: dict[int, list[P]] = {}
        self._asked: dict[int, set[P]] = {}

    def get(self, key: int, part: P) -> V | Failure | None:
        value = self._cache.get((key, part))
        if value is None:
            self._missed.setdefault(key, []).append(part)
        return value

    def peek(self, key: int, part: P) -> V | Failure | None:
        return self._cache.get((key, part))

    def fetch(self, unpainted: Iterable[int] = ()) -> None:
        """`unpainted` rows are in sight too, so what they asked for earlier still stands."""
        missed, self._missed = self._missed, {}
        asked = self._asked if any(lane.busy for lane in self._lanes) else {}
        if all(asked.get(key, set()).issuperset(parts) for key, parts in missed.items()):
            return
        missed |= {key: list(asked[key]) for key in unpainted if key in asked}
        self._asked = {key: set(parts) for key, parts in missed.items()}
        # Popped from the end: in file order, so that each batch is read once.
        queue = sorted(missed.items(), key=lambda item: -item[0])
        for lane in self._lanes:
            self._start(lane, queue)

    def clear(self) -> None:
        for lane in self._lanes:
            lane.cancel()
        # A new cache, since a cancelled worker may still add to the old one.
        self._cache = LruCache(self._cache.budget)
        self.arrived.emit(None)

    def _start(self, lane: Lane, queue: list[tuple[int, list[P]]]) -> None:
        raise NotImplementedError


class BatchLoader(CachedParts[P, V]):
    """Caches `compute(keys, part)`, for parts that cost less when many are made at once."""

    def __init__(
        self,
        parent: QObject,
        compute: Callable[[list[int], P], dict[int, V | Failure]],
        size_of: Callable[[V], int],
        budget: int,
    ) -> None:
        super().__init__(parent, size_of, budget)
        self._compute = compute

    def _start(self, lane: Lane, queue: list[tuple[int, list[P]]]) -> None:
        cache = self._cache

        def work() -> None:
            for part in dict.fromkeys(part for _, parts in queue for part in parts):
                keys = [key for key, parts in reversed(queue) if part in parts]
                try:
                    values = self._compute(keys, part)
                except Exception as error:
                    values = dict.fromkeys(keys, Failure(explain(error)))
                for key, value in values.items():
                    size = 500 if isinstance(value, Failure) else self._size_of(value)
                    cache.put((key, part), value, size)
                lane.post(partial(self.arrived.emit, set(keys)))

        lane.submit(work)


class Loader(CachedParts[P, V]):
    """Caches `compute(record, part)`."""

    def __init__(
        self,
        parent: QObject,
        records: SharedRecords,
        compute: Callable[[StoredRecord, P], V],
        size_of: Callable[[V], int],
        budget: int,
        workers: int = 1,
    ) -> None:
        super().__init__(parent, size_of, budget, workers)
        self._records, self._compute = records, compute

    def _start(self, lane: Lane, queue: list[tuple[int, list[P]]]) -> None:
        cache = self._cache

        def work() -> set[int]:
            shown, done = time.monotonic(), set[int]()
            while True:
                check_cancelled()
                try:
                    key, parts = queue.pop()
                except IndexError:
                    return done
                self._load(cache, key, parts)
                done.add(key)
                if time.monotonic() - shown > _SHOW_EVERY_SECONDS:
                    lane.post(partial(self.arrived.emit, set(done)))
                    shown = time.monotonic()

        lane.submit(work, self.arrived.emit)

    def _load(self, cache: LruCache[tuple[int, P], V | Failure], key: int, parts: list[P]) -> None:
        record: StoredRecord | None = None
        for part in parts:
            if cache.get((key, part)) is None:
                try:
                    record = record or self._records.get(key)
                    value = self._compute(record, part)
                except Exception as error:
                    cache.put((key, part), Failure(explain(error)), 500)
                else:
                    cache.put((key, part), value, self._size_of(value))
