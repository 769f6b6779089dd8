"""Lets the table, the tree and the panes read and decode a large record once between them."""

import threading

from viewer.core.limits import KIB, MIB
from viewer.core.lru import LruCache
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord

_WORTH_KEEPING = 64 * KIB
_FEATURE_BYTES = 600  # what a decoded feature costs beside its values


class SharedRecords:
    """For workers. Rows of arrays are not kept, since each would keep its whole block."""

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset = dataset
        self._kept: LruCache[int, StoredRecord] = LruCache(48 * MIB)
        self._reading: dict[int, threading.Lock] = {}

    def get(self, key: int) -> StoredRecord:
        with self._reading.setdefault(key, threading.Lock()):
            try:
                return self._kept.get(key) or self._read(key)
            finally:
                self._reading.pop(key, None)

    def _read(self, key: int) -> StoredRecord:
        record = self._dataset.record(key)
        if record.payload is not None and record.size >= _WORTH_KEEPING:
            self._kept.put(key, record, 2 * record.size + _FEATURE_BYTES * len(record))
        return record

    def clear(self) -> None:
        self._kept.clear()
