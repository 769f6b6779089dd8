"""Files without a header, which the user or a file beside them describes."""

import os
from dataclasses import replace

from viewer.core.errors import ReadError, UsageError
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFile
from viewer.core.plugins.headerless import Headerless, RawLayout
from viewer.core.source import ByteSource
from viewer.dataset.discovery.file_names import without_compression
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.discovery.identify import Identity
from viewer.dataset.discovery.other_formats import known_foreign
from viewer.dataset.options import ShardSpec
from viewer.storage.backends import open_entry
from viewer.storage.paths import Entry, folder_of, is_url, name_of

_HEAD_BYTES = 256


def headerless() -> Headerless:
    for plugin in registry.file_formats():
        if isinstance(plugin, Headerless):
            return plugin
    raise UsageError("No plugin for files without a header is installed.")


def with_companions(specs: list[ShardSpec], folders: Folders) -> list[ShardSpec]:
    """A companion that was named too, as by a shell's `data/*`, is no shard of its own."""
    plugins = [one for one in registry.file_formats() if isinstance(one, Headerless)]
    kinds = [kind for plugin in plugins for kind in plugin.companions]
    taken, found = set(), []
    for spec in specs:
        path = spec.entries[0].path
        name = name_of(path)
        for ending, other, magic in kinds:
            if name.lower().endswith(ending):
                entry = folders.find(folder_of(path), name[: -len(ending)] + other)
                if entry and _starts_with(entry, magic):
                    taken.add(lasting := _lasting(entry.path))
                    spec = replace(spec, companion=replace(entry, path=lasting))
        found.append(spec)
    return [one for one in found if not taken or _lasting(one.entries[0].path) not in taken]


def _lasting(path: str) -> str:
    return path if is_url(path) else os.path.abspath(path)


def _starts_with(entry: Entry, magic: bytes) -> bool:
    try:
        return open_entry(entry).read(0, len(magic)) == magic
    except ReadError:
        if is_url(entry.path):
            raise
        return False


def as_described(
    found: Identity, stored: ByteSource, spec: ShardSpec, layout: RawLayout | None
) -> Identity:
    """A header wins, and so does text that a failed download left in the file's place."""
    companion = spec.companion
    if found.sure:
        return found
    head = stored.read(0, _HEAD_BYTES)
    if head.isascii() and (foreign := known_foreign(head)) and not foreign.is_data:
        return found
    plugin, name = headerless(), name_of(spec.entries[0].path)

    def opener(source: ByteSource) -> ArrayFile:
        if layout:
            return plugin.open_as(source, layout)
        assert companion
        return plugin.open_with(source, open_entry(companion))

    if found.compression and without_compression(name) != name:  # values can imitate a magic
        return Identity(found.source, plugin, found.compression, opener=opener)
    return Identity(stored, plugin, opener=opener)
