"""Finds files that are one record each, of which a folder may hold millions.

They get no `Entry` and no shard of their own: a `Listing` holds many, as one table.
"""

import hashlib
import os
import platform
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from stat import S_ISREG

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.limits import MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat
from viewer.dataset.discovery import file_names
from viewer.dataset.discovery.array_layout import are_samples
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.options import Listing, Options, ShardSpec
from viewer.storage.changes import version_of
from viewer.storage.paths import Entry, LocalStorage, folder_of, is_url, join, name_of

MANY_ARRAY_FILES = 32  # fewer are a shard each
_SHORTEST_RUN = 8  # of one split among them
_SAMPLED = 17
_LARGE_BYTES = 32 * MIB  # such a file is worth a shard, whose arrays are checked in parts
_SPLIT = re.compile(r"(train(ing)?|val(id|idation)?|test(ing)?|dev|eval)([-_]?[0-9]+)?", re.I)

ListedFile = tuple[str, int, str]  # its name, size and version


@dataclass(slots=True)
class Folder:
    """The names of its `media` and its `samples`, and the entries of all the rest."""

    path: str
    media: list[str] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    format: ArrayFormat | None = None  # of the samples
    rest: list[Entry] = field(default_factory=list)
    remote: dict[str, Entry] = field(default_factory=dict)

    def entry(self, name: str) -> Entry:
        return self.remote.get(name) or LocalStorage().listed(join(self.path, name))

    def files(self, names: list[str]) -> list[ListedFile]:
        """In natural order. What is no regular file has no version."""
        start, names = join(self.path, ""), file_names.naturally_sorted(names)
        if self.remote:
            return [(name, self.remote[name].size, self.remote[name].version) for name in names]
        files = []
        for first in range(0, len(names), 256):
            check_cancelled()
            for name in names[first : first + 256]:
                try:
                    if S_ISREG((status := os.stat(start + name)).st_mode):
                        files.append((name, status.st_size, version_of(status)))
                        continue
                except OSError:
                    pass
                files.append((name, 0, ""))
        return files


def read_folder(path: str, folders: Folders, options: Options) -> Folder:
    folder = Folder(path)
    if is_url(path):
        folder.remote = {name_of(one.path): one for one in folders.listing(path)}
        found = [(name, one.is_folder) for name, one in folder.remote.items()]
    else:
        try:
            with os.scandir(path or ".") as listed:
                found = [(one.name, _is_folder(one)) for one in listed]
        except OSError as error:
            raise ReadError(f"{path} cannot be listed: {error.strerror}.") from error
    by_ending = defaultdict(list)
    for name, is_folder in found:
        hidden = is_folder or name[0] == "."
        by_ending["" if hidden else name[name.rfind(".") :].lower()].append(name)
    for ending in file_names.MEDIA:
        folder.media += by_ending.pop(ending, ())
    for plugin in () if options.stack else registry.plugins(registry.ARRAYS, ArrayFormat):
        for ending in plugin.extensions:
            if not folder.format and _hold_samples(folder, by_ending[ending], plugin, options):
                folder.format, folder.samples = plugin, by_ending.pop(ending)
    folder.rest = [folder.entry(name) for names in by_ending.values() for name in names]
    if folder.media or folder.samples:
        others = (name for names in by_ending.values() for name in names)
        folders.know(folder_of(join(path, "")), others)
    return folder


def _is_folder(found: os.DirEntry[str]) -> bool:
    try:
        return found.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _hold_samples(folder: Folder, names: list[str], plugin: ArrayFormat, options: Options) -> bool:
    if not getattr(plugin, "holds_samples", False):
        return False
    if len(names) < MANY_ARRAY_FILES or "-of-" in "/".join(names).lower():
        return False
    some = [folder.entry(name) for name in _spread(sorted(names))]
    if max(entry.size for entry in some) > _LARGE_BYTES:
        return False
    return plugin.single or options.per_file or are_samples(some)


def _spread(names: list[str]) -> list[str]:
    return [names[place * (len(names) - 1) // (_SAMPLED - 1)] for place in range(_SAMPLED)]


def _spec(
    folder: str,
    split: str,
    files: list[ListedFile],
    shown: str,
    plugin: str = "",
    mixed: bool = False,
) -> ShardSpec:
    names, sizes = [file[0] for file in files], [file[1] for file in files]
    versions = [file[2] for file in files]
    machine = "" if is_url(folder) else platform.node()
    listing = Listing(
        "\0".join(names),
        array("q", sizes).tobytes(),
        "\0".join(versions),
        machine,
        shown,
        plugin,
        mixed,
    )
    facts = "\0".join([listing.names, listing.versions, shown]).encode(errors="surrogatepass")
    known = machine or all(versions)
    version = hashlib.sha256(facts + listing.sizes).hexdigest() if known else ""
    entry = Entry(join(folder, ""), True, sum(sizes), version)
    return ShardSpec((entry,), split, whole=bool(plugin), listing=listing)


def files_of(listing: Listing) -> list[ListedFile]:
    names, versions = listing.names.split("\0"), listing.versions.split("\0")
    return list(zip(names, array("q", listing.sizes), versions, strict=True))


def with_files(spec: ShardSpec, files: list[ListedFile]) -> ShardSpec:
    """A listing like another, of other files."""
    like = spec.listing
    assert like
    folder = spec.entries[0].path
    return _spec(folder, spec.split, files, like.shown_as, like.format, like.mixes_splits)


def media_specs(top: str, folders: list[Folder]) -> list[ShardSpec]:
    """One for each folder that is named like a split, and one for all the other files."""
    groups: dict[tuple[str, ...], list[ListedFile]] = defaultdict(list)
    inner: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for folder in folders:
        levels = [one for one in folder.path[len(top) :].replace(os.sep, "/").split("/") if one]
        depth = next((n + 1 for n, one in enumerate(levels) if _SPLIT.fullmatch(one)), 0)
        start, split = "".join(f"{one}/" for one in levels[depth:]), tuple(levels[:depth])
        found = folder.files(folder.media)
        groups[split] += ((start + n, size, v) for n, size, v in found) if start else found
        inner[split].add(start)
    alike = Counter(split[-1] for split in groups if split)
    specs = []
    for split, files in groups.items():
        if len(inner[split]) > 1:  # nearly in order already
            by_name = {file[0]: file for file in files}
            files = [by_name[name] for name in file_names.naturally_sorted(list(by_name))]
        path = "/".join(split)
        name = split[-1] if split and alike[split[-1]] == 1 else path or folder_name(top)
        specs.append(_spec(join(top, path) if path else top, name, files, path and f"{path}/"))
    return specs


def folder_name(path: str) -> str:
    return name_of(path if is_url(path) else os.path.abspath(path)) or "data"


class SampleRuns:
    """The array files of one folder, in runs of one split. `paths` speak for all in naming them."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._files = folder, folder.files(folder.samples)
        names = [file[0] for file in self._files]
        self._patterns = file_names.without_numbers("/".join(names)).split("/")
        # Names such as hashes share nothing. Each is a split, which must not make each a shard.
        self._mixed = _SHORTEST_RUN * len(set(self._patterns)) > len(names)
        if self._mixed:
            self._patterns, groups = [""] * len(names), {"": names[:1]}
        else:
            groups = defaultdict(list)
            for pattern, name in zip(self._patterns, names, strict=True):
                groups[pattern].append(name)
        self._firsts = {pattern: join(folder.path, some[0]) for pattern, some in groups.items()}
        telling = (name for some in groups.values() for name in file_names.telling_names(some))
        self.paths = [join(folder.path, name) for name in telling]
        self.declared = dict.fromkeys(self.paths, folder_name(folder.path)) if self._mixed else {}

    def specs(self, splits: dict[str, str]) -> Iterator[ShardSpec]:
        """A file that cannot be opened is a shard of its own, whose `error` then says why."""
        folder, start = self._folder, join(self._folder.path, "")
        assert folder.format

        def kind(one: tuple[str, ListedFile]) -> tuple[str, bool]:
            pattern, (name, _, version) = one
            return pattern, bool(folder.remote or (version and os.access(start + name, os.R_OK)))

        for (pattern, opens), run in groupby(zip(self._patterns, self._files, strict=True), kind):
            split, files = splits[self._firsts[pattern]], [file for _, file in run]
            if opens and (self._mixed or len(files) >= _SHORTEST_RUN):
                yield _spec(folder.path, split, files, "", folder.format.name, self._mixed)
            else:
                yield from (ShardSpec((folder.entry(one[0]),), split, whole=True) for one in files)
