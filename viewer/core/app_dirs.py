"""The folders that Recordscope may write to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import platformdirs

_cache: ContextVar[Path | None] = ContextVar("cache", default=None)


def cache_folder() -> Path:
    return _cache.get() or platformdirs.user_cache_path("recordscope", appauthor=False)


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """This thread uses another cache folder until the block ends."""
    before = _cache.set(folder)
    try:
        yield
    finally:
        _cache.reset(before)


def config_folder() -> Path:
    return platformdirs.user_config_path("recordscope", appauthor=False)


def data_folder() -> Path:
    """For what users made, and cannot be made again."""
    return platformdirs.user_data_path("recordscope", appauthor=False)
