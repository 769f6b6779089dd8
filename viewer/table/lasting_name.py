"""What names a record beyond the dataset it was opened in: its shard's path, and its digest.

A key does not, since it holds the shard's place in a list, which changes when a file is added.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, repeat

import numpy as np

from viewer.core.limits import MIB
from viewer.core.values import Array, Integers, NumpyArray, Steps, Value
from viewer.dataset.columns import flatten, items_of, take_rows
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Pick
from viewer.dataset.shard import Shard
from viewer.dataset.tables.arrays.array_block import ArrayBlock
from viewer.storage.paths import is_url

_SLAB_BYTES = 16 * MIB


def lasting_path(shard: Shard) -> str:
    """The shard's own, however the dataset was named."""
    return shard.path if is_url(shard.path) else os.path.realpath(shard.path)


def short_digests(shard: Shard, pick: Pick) -> NumpyArray:
    """The first 64 bits of `digest_of` for each row, without making records where that can be."""
    block, rows = pick
    contents: Sequence[bytes | None] = [None] * len(rows)
    if isinstance(block, ArrayBlock):
        contents = _array_contents(block, rows) or contents
    elif shard.table.payload:
        contents = block.payloads(rows)
    digests = (
        hashlib.blake2b(content, digest_size=16).digest()[:8]
        if content
        else bytes.fromhex(digest_of(block.record(row))[:16])
        for row, content in zip(rows.tolist(), contents, strict=True)
    )
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def _array_contents(block: ArrayBlock, rows: Integers) -> list[bytes] | None:
    """What `digest_of` would hash, if every row has every array and all can be read at once."""
    end, columns = block.first_row + block.count, block.columns()
    if any(one.lazy or one.objects is not None or one.good_rows < end for one in block.members):
        return None
    parts: list[Iterable[bytes]] = []
    for name, value in sorted(block.record(0).readable()[0].items()):
        if not (found := columns[name]) or len(found[0].rows) < block.count:
            return None
        column = take_rows(found[0], rows)
        parts.append(repeat(b"".join(_heading(name, value)), len(rows)))
        if column.byte_bounds is None:
            data, size = _little(column.values), column.values.itemsize
            parts.append([data[a:b] for a, b in pairwise((column.bounds * size).tolist())])
        else:
            items = list(_content(items_of(column)))
            parts.append([b"".join(items[a:b]) for a, b in pairwise(column.bounds.tolist())])
    return list(map(b"".join, zip(*parts, strict=True))) if len(parts) == 2 * len(columns) else None


def digest_of(record: StoredRecord) -> str:
    """Of the payload, or else of the features. Users store it, so it must never change."""
    digest = hashlib.blake2b(digest_size=16)
    if record.payload and record.decoder:
        digest.update(record.payload)
        return digest.hexdigest()
    features = record.readable()[0]
    for name in record.named_by:
        features.pop(name, None)
    for data in feature_bytes(features):
        digest.update(data)
    return digest.hexdigest()


def feature_bytes(features: Mapping[str, Value]) -> Iterator[bytes]:
    """The same for equal features, in whatever order they are stored."""
    for name, value in sorted(features.items()):
        yield from _heading(name, value)
        yield from _content(value)


def _heading(name: str, value: Value) -> Iterator[bytes]:
    for part in (name.encode(errors="surrogatepass"), *_outline(value)):
        yield b"%d:%b" % (len(part), part)


def _little(items: NumpyArray) -> bytes:
    return items.astype(items.dtype.newbyteorder("<"), copy=False).tobytes()


def _outline(value: Value) -> Iterator[bytes]:
    """What tells two values apart whose bytes are the same."""
    if isinstance(value, list | Steps):
        yield b"%d" % len(value)
    else:
        kind = "bytes" if value.dtype.kind in "SUVO" else value.dtype.name
        yield f"{kind}{list(value.shape)}".encode()


def _content(value: Value) -> Iterator[bytes]:
    if isinstance(value, Steps):
        for step in value:
            yield from (*_outline(step), *_content(step))
    elif isinstance(value, Array) and value.ndim:
        rows = max(_SLAB_BYTES * value.shape[0] // max(value.size * value.dtype.itemsize, 1), 1)
        for start in range(0, value.shape[0], rows):
            yield from _content(value[start : start + rows])
    elif isinstance(items := flatten(value), np.ndarray):
        yield _little(items)
    else:
        yield from (b"%d:%b" % (len(item), item) for item in items)
