"""Keeps each shard's index, findings and schema in the user's cache folder.

An entry is an NPZ, whose checksums expose damage. Whatever goes wrong here means a fresh scan.
"""

import hashlib
import json
import os
from array import array
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from viewer.core.atomic import replacing
from viewer.core.folders import cache_folder
from viewer.core.limits import MIB
from viewer.core.storage import is_url, public_path
from viewer.dataset.array_table import ArrayTable
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record_table import RecordTable
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard

VERSION = 1  # raise it whenever a built-in scan would cut batches or word findings otherwise
MAX_BYTES = 512 * MIB
_DISK_BLOCK = 4096


def _folder() -> Path:
    return cache_folder() / "index"


def _path(shard: Shard) -> Path | None:
    """Named for everything that the entry depends on, so that a change simply misses it."""
    table, options = shard.table, shard.options
    entries = list(shard.spec.entries)
    if isinstance(table, RecordTable) and table.sidecar:
        entries.append(table.sidecar)
    if shard.format is None or not all(entry.version for entry in entries):
        return None
    files = [
        (
            public_path(one.path) if is_url(one.path) else os.path.abspath(one.path),
            one.size,
            one.version,
        )
        for one in entries
    ]
    reading = (shard.format.name, table.payload and table.payload.name, options.verify)
    stamp = json.dumps([VERSION, files, reading, shard.declared_rows, shard.spec.whole])
    return _folder() / f"{hashlib.sha256(stamp.encode()).hexdigest()[:40]}.npz"


def save(shard: Shard) -> None:
    table, path = shard.table, _path(shard)
    if path is None or not table.done or shard.error:
        return
    facts: dict[str, object] = {"wordings": table.findings.wordings, "intact": table.intact}
    index: list[object] = []
    if isinstance(table, RecordTable):
        index = [table.positions, table.first_rows]
        facts["schema"] = shard.schema and asdict(shard.schema)
    elif len(table.findings) or not table.rows or shard.size < 16 * MIB:
        return  # of an array file, only the verdict "healthy" on a large one is worth keeping
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=False) as partial, partial.open("wb") as file:
            np.savez(
                file,
                facts=np.frombuffer(json.dumps(facts).encode(), np.uint8),
                index=np.array(index, np.int64),
                findings=table.findings.table(),
            )


def restore(shard: Shard) -> bool:
    """Complete an opened shard from the cache, if it has a sound entry."""
    table, path = shard.table, _path(shard)
    if path is None or not path.exists():
        return False
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            facts, index = json.loads(stored["facts"].tobytes()), stored["index"]
            wordings = [(one[0], one[1], one[2], one[3]) for one in facts["wordings"]]
            findings = FindingLog.restore(stored["findings"], wordings)
        schema = Schema.from_plain(facts["schema"]) if facts.get("schema") else None
        if isinstance(table, RecordTable):
            positions, first_rows = (array("q", line.tobytes()) for line in index)
            table.restore(positions, first_rows, facts["intact"], findings)
            shard.schema = schema
        elif isinstance(table, ArrayTable):
            table.done = True
    except Exception:  # damage surfaces as a dozen kinds of error
        return False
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
