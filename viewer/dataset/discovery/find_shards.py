"""Turns the paths that a user gives into the shards of one dataset."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from viewer.core import registry
from viewer.core.cancel import check_cancelled
from viewer.core.contracts import ArrayFormat
from viewer.core.errors import DecodeError, ReadError, UsageError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_NUMBERED_SHARDS
from viewer.dataset.discovery import file_names, tfds_info
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.discovery.identify import identify
from viewer.dataset.options import Options, ShardSpec
from viewer.storage.paths import (
    Entry,
    NetworkError,
    folder_of,
    is_url,
    join,
    name_of,
    public_path,
    storage_for,
)

_FEW_FILES = 16
_AT_N = re.compile(r"(.+)@([0-9]{1,9})(\..*)?", re.S)
_RANGE = re.compile(r"(.*)\{([0-9]{1,9})\.\.([0-9]{1,9})\}(.*)", re.S)


class Discovery:
    """`specs` are the shards in natural order; `findings` concern the set, each with a path."""

    def __init__(self, paths: Sequence[str], options: Options, folders: Folders) -> None:
        self._folders = folders
        self._visited: set[str] = set()
        self._splits: dict[str, list[tfds_info.SplitInfo]] = {}
        self.findings: list[tuple[str, Finding]] = []
        self.declared_rows: dict[str, int] = {}
        found = {_identity(entry): entry for path in paths for entry in self._resolve(path)}
        entries = sorted(
            _without_sidecars(found), key=lambda entry: file_names.natural_key(entry.path)
        )
        self.specs = self._arrange(entries, options)
        self.findings = list(
            {(path, one.message): (path, one) for path, one in self.findings}.values()
        )

    def _resolve(self, path: str) -> list[Entry]:
        self._visited.clear()
        storage = storage_for(path)
        entry = storage.stat(path)
        if entry and not entry.is_folder:
            return [entry]
        if entry:
            found, absence = self._search(path), "holds no record files"
        elif match := _AT_N.fullmatch(name_of(path)):
            found, absence = self._shard_set(folder_of(path), match), "matches no shards"
        elif match := _RANGE.fullmatch(path):
            found, absence = self._numbered(match), "matches no shards"
        elif re.search(r"[*?\[]", public_path(path)):
            matches = [one for one in map(storage.stat, storage.glob(path)) if one]
            found = self._shards_among(matches)
            found += [shard for one in matches if one.is_folder for shard in self._search(one.path)]
            absence = "matches no record files"
        else:
            found, absence = [], "does not exist"
        if not found:
            raise UsageError(f"{public_path(path)} {absence}.")
        return found

    def _search(self, top: str) -> list[Entry]:
        """The shards of a folder; if it has none, those of the folders below."""
        found, waiting = [], [top]
        while waiting:
            check_cancelled()
            folder = waiting.pop()
            real = folder if is_url(folder) else os.path.realpath(folder)
            if real in self._visited:  # a link that leads back up
                continue
            self._visited.add(real)
            try:
                listing = self._folders.listing(folder)
            except ReadError as error:
                if folder == top or isinstance(error, NetworkError):
                    raise
                self._note_unread(folder, error)
                continue
            if shards := self._shards_among(listing):
                self.findings += file_names.missing_shards([shard.path for shard in shards])
                self._hold_against_info(folder, shards)
                found += shards
            else:
                below = [one.path for one in listing if one.is_folder]
                visible = [path for path in below if not name_of(path).startswith(".")]
                waiting += sorted(visible, reverse=True)
        return found

    def _note_unread(self, path: str, error: ReadError) -> None:
        message = f"{error} Any records in it are left out."
        self.findings.append((path, Finding("unsupported", message)))

    def _shard_set(self, folder: str, match: re.Match[str]) -> list[Entry]:
        start, total, ending = match[1], int(match[2]), match[3] or ""
        shard = re.compile(rf"({re.escape(start)})-[0-9]+-of-0*{total}(?![0-9])(.*)", re.I | re.S)
        listing = self._folders.listing(folder) if self._folders.files(folder) else []
        named = {
            entry: found
            for entry in listing
            if (found := shard.fullmatch(name_of(entry.path)))
            and not (entry.is_folder or file_names.is_unrelated(found[0]))
        }
        named = {entry: found for entry, found in named.items() if found[1] == start} or named
        endings = {entry: found[2].lower() for entry, found in named.items()}
        exact = [entry for entry, rest in endings.items() if rest == ending.lower()]
        shards = exact if ending else exact or list(endings)
        if not listing and is_url(folder):
            spelled = (f"{start}-{number:05}-of-{total:05}{ending}" for number in range(total))
            shards = [one for name in spelled if (one := self._folders.find(folder, name))]
        self.findings += file_names.missing_shards([shard.path for shard in shards])
        return shards

    def _numbered(self, match: re.Match[str]) -> list[Entry]:
        """`train-{000..146}.tar`, as WebDataset names shards. It needs no listing."""
        numbers, storage = range(int(match[2]), int(match[3]) + 1), storage_for(match[0])
        if len(numbers) > MAX_NUMBERED_SHARDS:
            raise UsageError(f"A range may name at most {MAX_NUMBERED_SHARDS:,} shards.")
        shards = []
        for number in numbers:
            check_cancelled()
            path = f"{match[1]}{number:0{len(match[2])}}{match[4]}"
            if (entry := storage.stat(path)) and not entry.is_folder:
                shards.append(entry)
            else:
                message = f"{name_of(path)} is missing from its range. Fetch or write it."
                self.findings.append((path, Finding("shard", message)))
        return shards

    def _shards_among(self, entries: list[Entry]) -> list[Entry]:
        return [
            entry
            for entry in entries
            if not entry.is_folder
            and not file_names.is_unrelated(name := name_of(entry.path))
            and (file_names.is_named_like_shard(name) or self._has_format(entry))
        ]

    def _has_format(self, entry: Entry) -> bool:
        try:
            return _format_name(entry) is not None
        except NetworkError:  # a passing failure must not drop a shard unseen
            raise
        except ReadError as error:
            if entry.version:  # otherwise a pipe, a socket or a link to nothing
                self._note_unread(entry.path, error)
            return False

    def _splits_in(self, folder: str) -> list[tfds_info.SplitInfo]:
        if folder not in self._splits:
            try:
                self._splits[folder] = tfds_info.read_splits(self._folders, folder)
            except DecodeError as error:
                self._splits[folder] = []
                self._note_info(folder, f"{error}, so the shards were not held against it.")
        return self._splits[folder]

    def _hold_against_info(self, folder: str, shards: list[Entry]) -> None:
        splits = self._splits_in(folder_of(shards[0].path))
        for message in tfds_info.disagreements([name_of(one.path) for one in shards], splits):
            self._note_info(folder, message)

    def _note_info(self, folder: str, message: str) -> None:
        self.findings.append((join(folder, tfds_info.INFO_NAME), Finding("index", message)))

    def _arrange(self, entries: list[Entry], options: Options) -> list[ShardSpec]:
        declared = {}
        for entry in entries:
            splits = self._splits_in(folder_of(entry.path))
            if place := tfds_info.place_of(name_of(entry.path), splits):
                split, number = place
                declared[entry.path] = split.name
                if number < len(split.shard_lengths):
                    self.declared_rows[entry.path] = split.shard_lengths[number]
        split_names = file_names.split_names([entry.path for entry in entries], declared)
        singles = set() if options.stack else _single_arrays(entries)
        together = _side_by_side([entry for entry in entries if entry in singles])
        specs = []
        for entry, split_name in zip(entries, split_names, strict=True):
            if together is None or entry not in singles:
                specs.append(ShardSpec((entry,), split_name, whole=entry in singles))
            elif entry == together.entries[0]:
                specs.append(together)
        return specs


def _identity(entry: Entry) -> str:
    return entry.path if is_url(entry.path) else os.path.abspath(entry.path)


def _without_sidecars(found: dict[str, Entry]) -> list[Entry]:
    """A shell's `data/*` names the index files too: they apply to their shards, and are none."""
    stems = {spelling for path in found for spelling in (path, file_names.stem_of(path))}
    endings = (".idx", ".index", ".tfindex", ".lst")
    return [
        entry
        for path, entry in found.items()
        if not (path.lower().endswith(endings) and file_names.strip_ending(path, endings) in stems)
    ]


def _format_name(entry: Entry) -> str | None:
    check_cancelled()
    found = identify(entry, thorough=False).format
    return found.name if found else None


def _single_arrays(entries: list[Entry]) -> set[Entry]:
    """The files that are one array each, if there are several. Many go by name, unopened."""
    if len(entries) < 2:
        return set()
    formats = [one for one in registry.plugins(registry.ARRAYS, ArrayFormat) if one.single]
    if len(entries) <= _FEW_FILES and not is_url(entries[0].path):
        format_names = {one.name for one in formats}
        singles = set()
        for entry in entries:
            with suppress(ReadError):  # it stays a shard of its own, which then says why
                if _format_name(entry) in format_names:
                    singles.add(entry)
    else:
        endings = tuple(end + gz for one in formats for end in one.extensions for gz in ("", ".gz"))
        singles = {entry for entry in entries if name_of(entry.path).lower().endswith(endings)}
    return singles if len(singles) > 1 else set()


def _side_by_side(singles: list[Entry]) -> ShardSpec | None:
    if not 1 < len(singles) <= _FEW_FILES:
        return None
    paths = [public_path(entry.path) for entry in singles]
    if len({file_names.without_numbers(path) for path in paths}) < len(paths):
        return None
    folders = {folder_of(path) for path in paths}
    labels = tuple(
        "/".join(
            (file_names.telling_part(folder_of(path), folders), file_names.stem_of(name_of(path)))
        ).lstrip("/")
        for path in paths
    )
    if len(set(labels)) < len(labels):
        return None
    return ShardSpec(tuple(singles), name_of(folder_of(paths[0])) or "arrays", labels)
