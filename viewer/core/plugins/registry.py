"""Finds plugins, the built-in ones included, through their entry points."""

import inspect
import math
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar, cast

from viewer.core.errors import RecordscopeError, UsageError, explain
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import ArrayFormat, Container, FileFormat, Payload, Plugin
from viewer.core.plugins.table_contract import TableFormat

CONTAINERS = "recordscope.containers"
ARRAYS = "recordscope.arrays"
TABLES = "recordscope.tables"
PAYLOADS = "recordscope.payloads"
PANES = "recordscope.panes"
GROUPS = (CONTAINERS, ARRAYS, TABLES, PAYLOADS, PANES)

P = TypeVar("P", bound=Plugin)
_lock = threading.RLock()


@dataclass(slots=True)
class Installed:
    """An entry point, with its plugin or the reason that there is none."""

    entry: EntryPoint
    plugin: Plugin | None = None
    error: str | None = None


_loaded: dict[str, list[Installed]] = {}


@cache
def declared() -> list[EntryPoint]:
    """Every entry point of a plugin, without importing any. The built-in ones win ties."""
    everything = entry_points()
    entries = [entry for group in GROUPS for entry in everything.select(group=group)]
    return sorted(entries, key=lambda entry: not entry.value.startswith("viewer."))


def installed(group: str, contract: type[Plugin]) -> list[Installed]:
    with _lock:
        if group not in _loaded:
            found: list[Installed] = []
            for entry in declared():
                if entry.group == group:
                    found.append(_load(entry, contract, found))
            _loaded[group] = found
        return _loaded[group]


def _load(entry: EntryPoint, contract: type[Plugin], earlier: list[Installed]) -> Installed:
    try:
        plugin = entry.load()()
    except (Exception, SystemExit) as error:
        return Installed(entry, error=f"failed to load: {explain(error)}")
    if not isinstance(plugin, contract):
        return Installed(entry, error=f"failed to load: it is not a {contract.__name__}")
    plugin.name = plugin.name or entry.name
    if any(one.plugin and one.plugin.name == plugin.name for one in earlier):
        return Installed(entry, error=f"failed to load: another one is called {plugin.name!r}")
    return Installed(entry, plugin)


def plugins(group: str, contract: type[P]) -> list[P]:
    found = [one.plugin for one in installed(group, contract) if one.plugin is not None]
    return cast("list[P]", found)


def file_formats() -> list[FileFormat]:
    return [
        *plugins(CONTAINERS, Container),
        *plugins(ARRAYS, ArrayFormat),
        *plugins(TABLES, TableFormat),
    ]


def payloads() -> list[Payload]:
    return plugins(PAYLOADS, Payload)


def named(candidates: Iterable[P], name: str) -> P:
    for plugin in candidates:
        if plugin.name == name:
            return plugin
    raise UsageError(f"No plugin called {name!r} is installed.")


@lru_cache(maxsize=4)  # shards share one, since making it may mean compiling a schema
def _configured(plugin: Payload, settings: tuple[tuple[str, str | bytes], ...]) -> Payload:
    try:
        made = plugin.configured(dict(settings))
        made.name = plugin.name
    except RecordscopeError:
        raise
    except Exception as error:
        raise UsageError(note_failure(plugin, error)) from error
    return made


def configured_payload(name: str, settings: tuple[tuple[str, str | bytes], ...]) -> Payload:
    plugin = named(payloads(), name)
    return _configured(plugin, settings) if settings else plugin


def best(candidates: Iterable[P], score: Callable[[P], float]) -> tuple[P | None, float]:
    """The first plugin with the highest score above 0. One that raises is noted and passed over."""
    listed = tuple(candidates)
    winner, highest = None, (0.0, 1)
    for limit in _limits(tuple(map(type, listed))):
        if limit < highest:
            break
        plugin = listed[-limit[1]]
        try:
            bid = (float(score(plugin)), limit[1])
        except Exception as error:
            note_failure(plugin, error)
        else:
            if bid > highest:
                winner, highest = plugin, bid
    return winner, highest[0]


@lru_cache(maxsize=16)
def _limits(kinds: tuple[type[Plugin], ...]) -> list[tuple[float, int]]:
    """The most that each plugin can score, and its place negated, with the highest first.

    A built-in one scores at most 1, or its `top_score`, and is not asked where it cannot win.
    """
    tops = (getattr(kind, "top_score", 1) if _built_in(kind) else math.inf for kind in kinds)
    return sorted(((top, -place) for place, top in enumerate(tops)), reverse=True)


def _built_in(kind: type[Plugin]) -> bool:
    return kind.__module__.startswith("viewer.")


@cache
def edition(kind: type[Plugin]) -> tuple[int, int] | None:
    """Changes when another package's plugin is edited or installed anew."""
    if _built_in(kind):
        return None
    try:
        status = os.stat(inspect.getfile(kind))
    except (OSError, TypeError):  # it has no file of its own
        return None
    return status.st_size, status.st_mtime_ns


def note_failure(plugin: Plugin, error: Exception) -> str:
    """Remember that a plugin raised, and return the sentence that says so."""
    for one in loaded():
        if type(one.plugin) is type(plugin) and one.plugin and one.plugin.name == plugin.name:
            one.error = f"raised {explain(error)}"
    return f"The plugin {plugin.name} raised {explain(error)}"


def failures() -> list[str]:
    """A sentence for each plugin that failed so far."""
    return [f"The plugin {one.entry.name} {one.error}" for one in loaded() if one.error]


def loaded() -> list[Installed]:
    """The entry points tried so far. It never waits for a load, so the UI thread may ask."""
    return [one for group in list(_loaded.values()) for one in group]


def kernels_compiled() -> bool:
    """The kernels are built together, so the one behind TFRecord speaks for all."""
    return any(
        traits.has(one, traits.TF_RECORD) and one.releases_gil
        for one in plugins(CONTAINERS, Container)
    )
