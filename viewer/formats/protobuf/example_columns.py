"""A batch of Examples as columns: entries are located once, and a key is read when asked for."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from viewer.core.batch import Batch, StoredOrder
from viewer.core.values import Column, Integers
from viewer.formats.protobuf import example_kernel as kernel

BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3
_FEATURE_LISTS = 2
_QUICK_BYTES = 1 << 18
_SEED = int.from_bytes(os.urandom(4)) | 0x80000001
_FIRST_ENTRIES, _FIRST_KEYS, _FIRST_VALUES = 1 << 16, 1 << 8, 1 << 20


def _located(
    data: memoryview, starts: Integers, lengths: Integers, entry_room: int
) -> tuple[Integers, list[list[int]]] | None:
    """The kernel's table of entries, and the rows of its table of keys."""
    key_room = _FIRST_KEYS
    while True:
        entries = np.empty(entry_room * kernel.ENTRY_WIDTH, np.int64)
        keys = np.empty((key_room, kernel.KEY_WIDTH), np.int64)
        slots = np.zeros(2 * key_room, np.int64)
        tables = (entries.data, keys.ravel().data, slots.data)
        count = kernel.locate(data, starts.data, lengths.data, *tables, _SEED)
        if count == kernel.ENTRIES_FULL:
            entry_room *= 4
        elif count == kernel.KEYS_FULL:
            key_room *= 8
        else:
            return None if count == kernel.UNUSUAL else (entries, keys[:count].tolist())


def example_columns(batch: Batch) -> Mapping[str, Sequence[Column]] | None:
    """None for a batch with oddities that are left to decoding record by record."""
    data = batch.data
    starts, lengths = (np.ascontiguousarray(one, np.int64) for one in (batch.starts, batch.lengths))
    if not (located := _located(data, starts, lengths, _FIRST_ENTRIES)):
        return None
    entries, keys = located
    chains: dict[str, tuple[int, ...]] = {}
    lasts: list[int] = []
    for start, length, section, first, last, rows, size in keys:
        if first < 0:  # only records that do not decode have it
            continue
        try:
            name = str(data[start : start + length], "utf-8")
        except UnicodeDecodeError:
            return None
        if name in chains:  # a feature list may have to give way to a feature of its name
            return None
        chains[name] = (section, first, rows, size)
        lasts.append(last)
    return _ExampleColumns(data, entries, chains, lasts)


def all_regular(samples: Sequence[bytes]) -> bool:
    """A quick proof that samples are Examples: each has values for the same features."""
    sizes = list(map(len, samples))
    if not (kernel.COMPILED and 0 < sum(sizes) <= _QUICK_BYTES):
        return False
    data = memoryview(b"".join(samples))
    starts = np.array([0, *accumulate(sizes[:-1])], np.int64)
    entries, keys = _located(data, starts, np.array(sizes, np.int64), _FIRST_KEYS) or (None, [])
    if entries is None or not keys:
        return False
    for start, length, section, _, _, rows, _ in keys:
        # A byte that is no UTF-8 becomes a surrogate, which is not printable.
        name = str(data[start : start + length], "utf-8", "surrogateescape")
        if section == _FEATURE_LISTS or rows != len(samples) or not name.isprintable():
            return False
    count = max(key[4] for key in keys) + 1
    return bool(kernel.all_decode(data, entries[: count * kernel.ENTRY_WIDTH].data))


class _ExampleColumns(Mapping[str, Sequence[Column]], StoredOrder):
    def __init__(
        self,
        data: memoryview,
        entries: Integers,
        chains: dict[str, tuple[int, ...]],
        lasts: list[int],
    ) -> None:
        self._data, self._entries, self._chains, self._lasts = data, entries, chains, lasts

    def __contains__(self, name: object) -> bool:
        return name in self._chains

    def __iter__(self) -> Iterator[str]:
        return iter(self._chains)

    def __len__(self) -> int:
        return len(self._chains)

    def __getitem__(self, name: str) -> list[Column]:
        _, first, _, _ = self._chains[name]
        start, end = self._entries[kernel.ENTRY_WIDTH * first + 1 :][:2].tolist()
        # The first entry's first tag is nearly always the kind of them all.
        guess = min(max(self._data[start] >> 3, 1), 3) if start < end else BYTES_LIST
        column, kinds = self._extract(name, guess)
        others = (kind for kind in (1, 2, 3) if kind != guess and kinds >> kind & 1)
        columns = [column, *(self._extract(name, kind)[0] for kind in others)]
        return [one for one in columns if len(one.rows)]

    def holders(self) -> dict[str, tuple[Integers, Integers]] | None:
        if not self._chains or any(one[0] == _FEATURE_LISTS for one in self._chains.values()):
            return None
        count = max(self._lasts) + 1
        rows, _, _, links = self._entries.reshape(-1, kernel.ENTRY_WIDTH)[:count].T
        # An entry's key is told by the end of its chain, which doubling strides reach quickly.
        ends = np.where(links < 0, np.arange(count), links)
        for _ in range(max(one[2] for one in self._chains.values()).bit_length()):
            ends = ends[ends]
        order = np.argsort(ends, kind="stable")
        starts = ends[order].searchsorted(self._lasts).tolist()
        chained = zip(self._chains.items(), starts, strict=True)
        entries = {name: order[start : start + chain[2]] for (name, chain), start in chained}
        return {name: (rows[own], own) for name, own in entries.items()}

    def _extract(self, name: str, kind: int) -> tuple[Column, int]:
        section, first, most_rows, most_bytes = self._chains[name]
        rows, bounds = np.empty(most_rows, np.int64), np.empty(most_rows + 1, np.int64)
        bounds[0] = 0
        # A value takes at least a byte, and a string two; most take far more.
        room = {BYTES_LIST: 2 * most_rows, FLOAT_LIST: 0}.get(kind, min(most_bytes, _FIRST_VALUES))
        copied = np.empty(1 + most_bytes * (kind != INT64_LIST), np.uint8)
        while True:
            numbers = np.empty(room + 2, np.uint64)
            held, count, size, kinds = kernel.extract(
                self._data,
                self._entries.data,
                first,
                section == _FEATURE_LISTS,
                kind,
                rows.data,
                bounds[1:].data,
                numbers[1:].data,
                copied.data,
            )
            if kind == FLOAT_LIST or count <= room:
                break
            room = count
        rows, bounds = rows[:held], bounds[: held + 1]
        if kind == FLOAT_LIST:
            return Column(rows, bounds, copied[:size].view("<f4")), kinds
        numbers[0] = 0
        if kind == INT64_LIST:
            return Column(rows, bounds, numbers[1 : count + 1].view(np.int64)), kinds
        return Column(rows, bounds, copied[:size], numbers[: count + 1].view(np.int64)), kinds
