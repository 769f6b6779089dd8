"""Keeps a native library in child processes, so that its crash costs one file and no more."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar
from uuid import uuid4

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, RecordscopeError, WorkerDied
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import FileFormat, title_of
from viewer.core.plugins.native_arrays import NativeArrays
from viewer.core.source import ByteSource
from viewer.dataset.discovery.identify import Identity
from viewer.storage.backends import open_entry
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.paths import Entry, public_path
from viewer.workers.events import Report
from viewer.workers.isolation import is_isolating

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
_POLL_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class _Remote:
    """How a child opens the file. `token` keeps it from using what it opened for another."""

    token: int
    entry: Entry
    compression: str | None
    plugin: str
    opener: Callable[[Any, ByteSource], Any]


@lru_cache(maxsize=8)
def _opened(remote: _Remote) -> tuple[FileFormat, Any]:
    plugin, source = (
        registry.named(registry.file_formats(), remote.plugin),
        open_entry(remote.entry),
    )
    if remote.compression:
        source = InflatedSource(source, remote.compression)
    return plugin, guarded(plugin, lambda: remote.opener(plugin, source))


def _answer(remote: _Remote, function: Callable[..., R], args: Any, named: Any, _: Report) -> R:
    plugin, file = _opened(remote)
    return guarded(plugin, lambda: function(file, *args, **named))


def guarded(plugin: FileFormat, call: Callable[[], R]) -> R:
    """What a plugin raises by mistake becomes a ReadError that names it."""
    try:
        return call()
    except RecordscopeError:
        raise
    except Exception as error:
        raise ReadError(registry.note_failure(plugin, error)) from error


class Isolated(Generic[T]):
    """What `opener(plugin, source)` makes of a file, wherever it is safe to keep.

    That is in child processes if the format `may_crash` and this process is `isolating`. The
    opener, the functions called, their arguments and their results must pickle.
    """

    def __init__(
        self, entry: Entry, identity: Identity, opener: Callable[[Any, ByteSource], T]
    ) -> None:
        assert identity.format
        self._plugin, self._source = identity.format, identity.source
        self._remote = _Remote(uuid4().int, entry, identity.compression, self._plugin.name, opener)
        self._here: T | None = None
        self._turn = threading.Lock()

    def call(self, function: Callable[Concatenate[T, P], R], *args: P.args, **named: P.kwargs) -> R:
        """`function(opened, …)`. Calls take turns, so that many threads need only one child."""
        while not self._turn.acquire(timeout=_POLL_SECONDS):
            check_cancelled()
        try:
            return self.call_aside(function, *args, **named)
        finally:
            self._turn.release()

    def call_aside(
        self, function: Callable[Concatenate[T, P], R], *args: P.args, **named: P.kwargs
    ) -> R:
        """Like `call`, for long work that must not hold up the others."""
        if not (self._plugin.may_crash and is_isolating()):
            return self.call_here(function, *args, **named)
        from viewer.workers.pool import stream

        try:
            return stream(partial(_answer, self._remote, function, args, named))
        except WorkerDied as death:
            raise ReadError(
                f"The library that reads {title_of(self._plugin)} crashed on "
                f"{public_path(self._remote.entry.path)}, which may be damaged. {death}"
            ) from death

    def call_here(
        self, function: Callable[Concatenate[T, P], R], *args: P.args, **named: P.kwargs
    ) -> R:
        """In this process: for what cannot pickle, on data that a child has read unharmed."""

        def called() -> R:
            if self._here is None:
                self._here = self._remote.opener(self._plugin, self._source)
            return function(self._here, *args, **named)

        return guarded(self._plugin, called)


def _load(plugin: NativeArrays[T], source: ByteSource) -> T:
    return plugin.load(source)


def with_isolation(entry: Entry, identity: Identity) -> Identity:
    """Arrays that a native library reads are opened through `Isolated`."""
    if isinstance(plugin := identity.format, NativeArrays):
        library = Isolated(entry, identity, _load)
        identity.opener = partial(plugin.open_through, library)
    return identity
