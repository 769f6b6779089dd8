"""The folder of what is saved about shards: a subfolder for each stamp."""

import os
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from viewer.core.app_dirs import cache_folder
from viewer.core.limits import GIB, KIB
from viewer.dataset.index import cache
from viewer.dataset.shard import Shard

VERSION = 1  # raise it whenever the files' layout changes, or a built-in payload's columns do
MAX_BYTES = 4 * GIB
_DISK_BLOCK = 4 * KIB


def _root() -> Path:
    return cache_folder() / "columns"


def folder_for(shard: Shard) -> Path | None:
    """None if the storage cannot tell that the opened shard is still the file that it was."""
    stamp = shard.stamp()
    return _root() / f"{VERSION}-{stamp}" if stamp and shard.unchanged() else None


def note_use(folder: Path) -> None:
    with suppress(OSError):
        os.utime(folder)


@lru_cache(1)
def _written(root: Path) -> list[int]:
    """Bytes since this process last pruned, which it does at its first write."""
    return [MAX_BYTES]


def note_written(size: int) -> None:
    """Listing the store after each of thousands of shards would be quadratic."""
    written = _written(_root())
    written[0] += max(size, _DISK_BLOCK)
    if written[0] > MAX_BYTES // 16:
        written[0] = 0
        prune()
        cache.prune()


def prune() -> None:
    """Drop the least recently used shards. Another process may be doing the same."""
    folders = []
    with suppress(OSError):
        for folder in list(os.scandir(_root())):
            with suppress(OSError):
                sizes = [max(one.stat().st_size, _DISK_BLOCK) for one in os.scandir(folder)]
                folders.append((folder.stat().st_mtime_ns, sum(sizes), folder.path))
    kept = 0
    for _, size, path in sorted(folders, reverse=True):
        kept += size
        if kept > MAX_BYTES:
            shutil.rmtree(path, ignore_errors=True)
