"""A record's name that outlives the dataset it was opened in, for what users store about it."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viewer.core.limits import MIB
from viewer.core.values import Array, Steps, Value
from viewer.dataset.columns import flatten
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.storage.paths import is_url

_SLAB_BYTES = 16 * MIB


@dataclass(frozen=True, slots=True)
class LastingName:
    """A key holds its shard's place in a list, which changes when a file is added. This does not.

    `path` is the shard's own, however the dataset was named. The `digest` tells whether the row
    still holds that record, and finds it again after its shard was rewritten or moved.
    """

    path: str
    row: int
    digest: str


def lasting_name(dataset: ShardSet, record: StoredRecord) -> LastingName:
    path = dataset.shards[record.shard].path
    return LastingName(
        path if is_url(path) else os.path.realpath(path), record.row, digest_of(record)
    )


def digest_of(record: StoredRecord) -> str:
    """Of the payload, or else of the features. Users store it, so it must never change."""
    digest = hashlib.blake2b(digest_size=16)
    if record.payload and record.decoder:
        digest.update(record.payload)
        return digest.hexdigest()
    for name, value in sorted(record.readable()[0].items()):
        for part in (name.encode(errors="surrogatepass"), *_outline(value)):
            digest.update(b"%d:%b" % (len(part), part))
        for data in _content(value):
            digest.update(data)
    return digest.hexdigest()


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
        yield items.astype(items.dtype.newbyteorder("<"), copy=False).tobytes()
    else:
        yield from (b"%d:%b" % (len(item), item) for item in items)
