"""Writes to a bucket. An object appears whole or not at all, and is copied within the server."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import fsspec

from viewer.core.errors import RecordscopeError, WriteError
from viewer.storage.remote.fsspec_store import Store
from viewer.storage.remote.storage import reason_of

# Only calls on one file are used, since the others take * and [ in a name for wildcards.


def upload(file: Path, url: str) -> None:
    _ask(url, lambda system, key: system._put_file(str(file), key))


def copy(source: str, url: str) -> None:
    _ask(url, lambda system, key: system._cp_file(fsspec.core.strip_protocol(source), key))


def delete(url: str) -> None:
    _ask(url, lambda system, key: system._rm_file(key))


def _ask(url: str, request: Callable[[Any, str], Coroutine[Any, Any, Any]]) -> None:
    try:
        Store(url).call(request, url)
    except RecordscopeError:
        raise
    except Exception as error:
        bucket = "/".join(url.split("/")[:3])
        raise WriteError(f"{bucket} could not be written to ({reason_of(error, url)}).") from None
