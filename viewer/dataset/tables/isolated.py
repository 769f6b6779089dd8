"""Keeps a native library in child processes, so that its crash costs one file and no more."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar
from uuid import uuid4

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, RecordscopeError
from viewer.core.limits import MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import FileFormat, title_of
from viewer.core.plugins.native_arrays import NativeArrays
from viewer.core.source import ByteSource
from viewer.dataset.discovery.identify import Identity
from viewer.storage.backends import open_entry
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.paths import Entry, public_path
from viewer.workers.events import Event, Report, ignore
from viewer.workers.isolation import fetching, in_library, is_isolating

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
_POLL_SECONDS = 0.02
_TOLD_BYTES = 4 * MIB


@dataclass(frozen=True, slots=True)
class _Fetched(Event):
    count: int


class _Fed(ByteSource):
    """What a library reads from. It tells how much that is, a few megabytes at a time."""

    def __init__(self, source: ByteSource, names: tuple[str, str]) -> None:
        self.path, self._source, self._names, self._untold = source.path, source, names, 0
        self.report: Report = ignore

    def readinto(self, offset: int, buffer: memoryview) -> int:
        with fetching(*self._names, len(buffer)):
            count = self._source.readinto(offset, buffer)
            self._untold += count
            if self._untold >= _TOLD_BYTES:
                told, self._untold = self._untold, 0
                self.report(_Fetched(told))
        return count

    def extent(self, end: int) -> int:
        with fetching(*self._names, 0):
            return self._source.extent(end)


@dataclass(frozen=True, slots=True)
class _Remote:
    """How a child opens the file. `token` keeps it from using what it opened for another."""

    token: int
    entry: Entry
    compression: str | None
    plugin: str
    # An unpickled `partial` equals no other, so each call would open the file again.
    opener: Callable[[Any, ByteSource], Any] = field(compare=False)


class _Held:
    """A file in the hands of its library, in whichever process that runs."""

    def __init__(self, remote: _Remote, plugin: FileFormat, source: ByteSource) -> None:
        self._names = title_of(plugin), public_path(remote.entry.path)
        self._remote, self._plugin, self._source = remote, plugin, _Fed(source, self._names)
        self._file: Any = None

    def call(self, function: Callable[..., R], args: Any, named: Any, report: Report) -> R:
        def called() -> R:
            if self._file is None:
                self._file = self._remote.opener(self._plugin, self._source)
            return function(self._file, *args, **named)

        self._source.report = report
        with in_library(*self._names):
            return guarded(self._plugin, called)


@lru_cache(maxsize=8)
def _held(remote: _Remote) -> _Held:
    source = open_entry(remote.entry)
    if remote.compression:
        source = InflatedSource(source, remote.compression)
    return _Held(remote, registry.named(registry.file_formats(), remote.plugin), source)


def _answer(remote: _Remote, function: Callable[..., R], args: Any, named: Any, tell: Report) -> R:
    return _held(remote).call(function, args, named, tell)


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
    opener, the functions called, their arguments and their results must pickle. `fetched`
    is about how many bytes the library has read.
    """

    def __init__(
        self, entry: Entry, identity: Identity, opener: Callable[[Any, ByteSource], T]
    ) -> None:
        assert identity.format
        self._plugin, self.fetched = identity.format, 0
        self._remote = _Remote(uuid4().int, entry, identity.compression, self._plugin.name, opener)
        self._here = _Held(self._remote, self._plugin, identity.source)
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

        return stream(partial(_answer, self._remote, function, args, named), self._count)

    def _count(self, event: Event) -> None:
        if isinstance(event, _Fetched):
            self.fetched += event.count

    def call_here(
        self, function: Callable[Concatenate[T, P], R], *args: P.args, **named: P.kwargs
    ) -> R:
        """In this process: for what cannot pickle, on data that a child has read unharmed."""
        return self._here.call(function, args, named, self._count)


def _load(plugin: NativeArrays[T], source: ByteSource) -> T:
    return plugin.load(source)


def with_isolation(entry: Entry, identity: Identity) -> Identity:
    """Arrays that a native library reads are opened through `Isolated`."""
    if isinstance(plugin := identity.format, NativeArrays):
        library = Isolated(entry, identity, _load)
        identity.opener = partial(plugin.open_through, library)
        identity.fetched = lambda: library.fetched
    return identity
