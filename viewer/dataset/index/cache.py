"""Keeps each shard's index, findings and schema in the user's cache folder.

An entry is a checksum of the rest, a line of JSON, and the integers of the index and of the
findings. Whatever goes wrong here means a fresh scan.
"""

import json
import os
from array import array
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
from crc32c import crc32c

from viewer.core.app_dirs import cache_folder
from viewer.core.atomic import replacing
from viewer.core.limits import MIB
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import ScanResult

VERSION = 6  # raise it whenever a built-in scan would cut batches or word findings otherwise
MAX_BYTES = 512 * MIB
_DISK_BLOCK = 4096


def _folder() -> Path:
    return cache_folder() / "index"


def _path(shard: Shard) -> Path | None:
    """Named for everything that the entry depends on, so that a change simply misses it."""
    stamp = shard.stamp()
    return _folder() / f"{stamp}-{VERSION}.index" if stamp else None


def save(shard: Shard) -> None:
    table, path = shard.table, _path(shard)
    if path is None or not table.done or shard.error:
        return
    scanned = table.scanned()
    if not scanned.positions and (len(table.findings) or not table.rows or shard.size < 16 * MIB):
        return  # without an index, only the verdict "healthy" on a large file is worth keeping
    facts = {
        "wordings": scanned.wordings,
        "intact": scanned.intact,
        "bounds": len(scanned.positions),
        "waypoints": len(scanned.waypoints),
        "schema": asdict(shard.schema) if scanned.positions and shard.schema else None,
    }
    tables = (scanned.positions, scanned.first_rows, scanned.waypoints, scanned.findings)
    numbers = [one.tobytes() for one in tables]
    body = b"".join([json.dumps(facts).encode(), b"\n", *numbers])
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=False) as partial, partial.open("wb") as file:
            file.writelines([_checksum(body), body])


def forget(shard: Shard) -> None:
    if path := _path(shard):
        with suppress(OSError):
            path.unlink()


def _checksum(body: bytes) -> bytes:
    return b"%08x" % crc32c(body)


def restore(shard: Shard) -> bool:
    """Complete an opened shard from the cache, if it has a sound entry."""
    table, path = shard.table, _path(shard)
    if path is None:
        return False
    try:
        with path.open("rb") as file:
            stored, body = file.read(8), file.read()
    except OSError:
        return False
    if stored != _checksum(body):
        return False
    line, _, rest = body.partition(b"\n")
    facts, numbers = json.loads(line), array("q", rest)
    bounds, wordings = facts["bounds"], list(map(tuple, facts["wordings"]))
    positions, first_rows = numbers[:bounds], numbers[bounds : 2 * bounds]
    indexed = 2 * bounds + facts["waypoints"]
    waypoints = numbers[2 * bounds : indexed]
    cells = np.frombuffer(numbers[indexed:], np.int64).reshape(-1, 4)
    table.restore(ScanResult(cells, wordings, facts["intact"], positions, first_rows, waypoints))
    shard.schema = Schema.from_plain(facts["schema"]) if facts["schema"] else shard.schema
    with suppress(OSError):
        os.utime(path)
    shard.from_cache = True
    return True


def prune(max_bytes: int = MAX_BYTES) -> None:
    """Drop the least recently used entries. Another window may be doing the same."""
    entries = []
    with suppress(OSError):
        for entry in os.scandir(_folder()):
            with suppress(OSError):
                status = entry.stat()
                entries.append((status.st_mtime, max(status.st_size, _DISK_BLOCK), entry.path))
    kept = 0
    for _, size, path in sorted(entries, reverse=True):
        kept += size
        if kept > max_bytes:
            with suppress(OSError):
                os.unlink(path)
