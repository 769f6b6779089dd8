"""A batch of small, plain samples, found with NumPy and read by column.

It is the batch that `samples` would give. Anything unusual is left to that walk.
"""

from collections.abc import Mapping, Sequence
from operator import ne
from typing import Any

import numpy as np

from viewer import Batch, Column, Value
from viewer.core.limits import KIB, MIB
from viewer.formats.webdataset.library import INTEGER_ENDINGS
from viewer.formats.webdataset.samples import INTEGER, KEY, Fields
from viewer.formats.webdataset.tar import BLOCK, Read

_BATCH_BYTES = 1 * MIB  # where `Batch.gather` ends one; samples are too large for its cap on rows
_AHEAD_BYTES = 64 * KIB
_OCTAL_PLACES = 8 ** np.arange(5, -1, -1)


def _walk(window: bytes) -> list[tuple[int, int, int]]:
    """Each member's start, header and size, by the sizes alone. Nothing is verified yet."""
    found, start, at, last = [], 0, 0, len(window) - BLOCK
    while at <= last:
        digits = window[at + 124 : at + 135]
        if not digits.isdigit() or b"8" in digits or b"9" in digits:
            break
        size = int(digits, 8)
        after = at + BLOCK + size + -size % BLOCK
        if window[at + 156] != 120:  # x, a pax header
            found.append((start, at, size))
            start = after
        elif at != start or b"path=" in (pax := window[at + BLOCK : after]) or b"size=" in pax:
            break
        at = after
    return found


def _are_usual(headers: Any) -> bool:
    """As the pattern in `parse_header` has them, and with a right checksum."""
    digits = headers[:, 148:154].astype(np.int64) - ord("0")
    total = headers.sum(axis=1, dtype=np.uint32) - headers[:, 148:156].sum(axis=1) + 8 * ord(" ")
    return bool(
        ((digits >= 0) & (digits < 8)).all()
        and (digits @ _OCTAL_PLACES == total).all()
        and (headers[:, [154, 155, 345]] == (0, ord(" "), 0)).all()
        and not (headers[:, 135] & ~np.uint8(ord(" "))).any()
    )


def _parted(names: list[bytes]) -> tuple[list[bytes], list[bytes]] | None:
    """Keys and fields, if every name has both."""
    joined = b"//" + b"//".join(names)
    if b"\0" in joined or b"/__" in joined or b"/." in joined.replace(b"//./", b"//"):
        return None
    dots = [name.find(b".", name.rfind(b"/") + 1) for name in names]
    if -1 in dots:
        return None
    keys = [name[:dot] for name, dot in zip(names, dots, strict=True)]
    return keys, [name[dot + 1 :] for name, dot in zip(names, dots, strict=True)]


def regular_batch(read: Read, position: int) -> Batch | None:
    window = read(position, _BATCH_BYTES + _AHEAD_BYTES)
    walked = _walk(window)
    if not walked or walked[-1][0] < _BATCH_BYTES:
        return None
    starts, places, sizes = np.array(walked, np.int64).T
    blocks = np.frombuffer(window, np.uint8, len(window) // BLOCK * BLOCK).reshape(-1, BLOCK)
    headers = blocks[places // BLOCK]
    if (headers[:, 156] != ord("0")).any() or not _are_usual(headers):
        return None
    if not _are_usual(blocks[starts[starts != places] // BLOCK]):
        return None
    parted = _parted(np.ascontiguousarray(headers[:, :100]).view("S100").ravel().tolist())
    if parted is None:
        return None
    keys, endings = parted
    firsts = np.flatnonzero([True, *map(ne, keys[1:], keys)])
    firsts = firsts[: starts[firsts].searchsorted(_BATCH_BYTES) + 1]
    bounds, count = starts[firsts], firsts[-1]
    if bounds[-1] < _BATCH_BYTES:
        return None
    named = {
        one: one.decode(errors="surrogateescape").lower() for one in dict.fromkeys(endings[:count])
    }
    fields = list(dict.fromkeys(named.values()))
    number_of = {one: fields.index(name) for one, name in named.items()}
    numbers = np.fromiter(map(number_of.__getitem__, endings[:count]), np.int64)
    rows = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
    pairs = np.sort(rows * len(fields) + numbers)
    if KEY in fields or (pairs[1:] == pairs[:-1]).any():
        return None
    members = np.column_stack([rows, numbers, places[:count] + BLOCK, sizes[:count]])
    samples = _Samples(window, bounds, [keys[one] for one in firsts[:-1].tolist()], fields, members)
    lengths, end = np.diff(bounds), position + int(bounds[-1])
    return Batch(
        memoryview(window), bounds[:-1], lengths, bounds[:-1] + position, lengths, end, [], samples
    )


class _Samples(Sequence[Mapping[str, Value] | None]):
    """`members` has a line each: its row, its field's number, and its data's start and size."""

    def __init__(
        self, window: bytes, bounds: Any, keys: list[bytes], fields: list[str], members: Any
    ) -> None:
        self._window, self._bounds, self._keys = window, bounds.tolist(), keys
        self._fields, self._members = fields, members
        self._firsts = members[:, 0].searchsorted(np.arange(len(keys) + 1)).tolist()

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, row: Any) -> Any:
        key = self._keys[row].decode(errors="surrogateescape")
        start, end = self._bounds[row : row + 2]
        own = self._members[self._firsts[row] : self._firsts[row + 1]].tolist()
        places = {self._fields[n]: slice(at - start, at - start + size) for _, n, at, size in own}
        return Fields(key, self._window[start:end], places, [])

    def column_names(self) -> list[str] | None:
        """None where a member must be decompressed."""
        packed = any(name.rpartition(".")[2] == "gz" for name in self._fields)
        return None if packed else [KEY, *self._fields]

    def column(self, name: str) -> list[Column]:
        if name == KEY:
            return [_strings(np.arange(len(self)), self._keys)]
        rows, _, starts, sizes = self._members[self._members[:, 1] == self._fields.index(name)].T
        data = memoryview(self._window)
        items = [data[a:b] for a, b in zip(starts.tolist(), (starts + sizes).tolist(), strict=True)]
        if name.rpartition(".")[2] not in INTEGER_ENDINGS:
            return [_strings(rows.copy(), items)]
        found = list(map(INTEGER.fullmatch, items))
        whole = np.array(list(map(bool, found)))
        numbers = np.array([int(bytes(one[1])) for one in found if one], np.int64)
        others = [item for item, one in zip(items, found, strict=True) if not one]
        parts = (
            Column(rows[whole], np.arange(len(numbers) + 1), numbers),
            _strings(rows[~whole], others),
        )
        return sorted((one for one in parts if len(one.rows)), key=lambda one: one.rows[0])


def _strings(rows: Any, items: Sequence[bytes | memoryview]) -> Column:
    ends = np.cumsum([0, *map(len, items)], dtype=np.int64)
    return Column(rows, np.arange(len(rows) + 1), np.frombuffer(b"".join(items), np.uint8), ends)
