"""Turns the paths that a user gives into the shards of one dataset."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, ReadError, UsageError
from viewer.core.findings import Finding
from viewer.core.limits import MAX_NUMBERED_SHARDS
from viewer.core.plugins.contracts import FileFormat, title_of
from viewer.dataset.discovery import file_names, patterns, tfds_info
from viewer.dataset.discovery.array_layout import array_layout
from viewer.dataset.discovery.described import headerless, with_companions
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.discovery.identify import identify
from viewer.dataset.discovery.loose import Folder, SampleRuns, media_specs, read_folder
from viewer.dataset.discovery.partitions import partitions_of
from viewer.dataset.options import Options, ShardSpec
from viewer.storage.ahead import at_once
from viewer.storage.backends import real_folder, storage_for
from viewer.storage.paths import (
    AccessError,
    Entry,
    NetworkError,
    folder_of,
    is_url,
    join,
    name_of,
    public_path,
)

_AT_N = re.compile(r"(.+)@([0-9]{1,9})(\..*)?", re.S)
_CACHED = re.compile(r"cache-[0-9a-f]{16}.*")
_UNSEARCHED = "a folder beside shards, which is searched only if it is named too"


class Discovery:
    """`specs` are the shards in natural order; `findings` concern the set, each with a path.

    `skipped` says what each path is that may hold data, but is not read.
    """

    def __init__(self, paths: Sequence[str], options: Options, folders: Folders) -> None:
        self._folders, self._options = folders, options
        self._media: dict[str, list[Folder]] = {}  # by the folder that was searched
        self._unrelated: list[str] = []
        self._samples: dict[str, Folder] = {}
        self._loose: dict[str, ShardSpec] = {}
        self._visited: set[str] = set()
        self._splits: dict[str, list[tfds_info.SplitInfo]] = {}
        self.findings: list[tuple[str, Finding]] = []
        self.declared_rows: dict[str, int] = {}
        self.skipped: dict[str, str] = {}
        self._foreign: list[Entry] = []
        self._giving_way: dict[Entry, FileFormat] = {}
        found = {_identity(entry.path): entry for path in paths for entry in self._resolve(path)}
        for entry in list(found.values())[:1]:
            if is_url(entry.path):
                folders.expect(
                    folder_of(entry.path), file_names.likely_sidecars(name_of(entry.path))
                )
        for folder in self._samples.values() if found else ():  # one may have been named as well
            for name in folder.samples:
                found.pop(_identity(join(folder.path, name)), None)
        entries = sorted(
            _without_sidecars(found), key=lambda entry: file_names.natural_key(entry.path)
        )
        self.specs = self._arrange(self._in_one_format(entries), options)
        if options.raw:
            headerless().check(options.raw)
        self.specs = with_companions(self.specs, folders)
        self._settle_skipped()
        self.findings = list(
            {(path, one.message): (path, one) for path, one in self.findings}.values()
        )

    def _settle_skipped(self) -> None:
        """What one path passed over, another may have named."""
        if self.skipped:
            paths = [entry.path for spec in self.specs for entry in spec.entries]
            paths += [path for path, _ in self.findings]
            names = set(map(os.path.basename, self.skipped))
            read = {_identity(path) for path in paths if os.path.basename(path) in names}
            folders = set(map(_identity, set(map(folder_of, paths))))
            while above := set(map(os.path.dirname, folders)) - folders:
                folders |= above
            read |= folders
            left = (path for path in self.skipped if _identity(path) not in read)
            self.skipped = {
                path: self.skipped[path] for path in sorted(left, key=file_names.natural_key)
            }

    def _resolve(self, path: str) -> list[Entry]:
        self._visited.clear()
        self._foreign.clear()
        self._media.clear()
        self._unrelated.clear()
        self._giving_way.clear()
        parts, passed_over = patterns.joined_paths(path), len(self.skipped)
        if len(parts) > 1 and (is_url(path) or not os.path.lexists(path)):
            return [entry for part in parts for entry in self._resolve(part)]
        try:
            entry, refusal = storage_for(path).stat(path), None
        except AccessError as error:  # it may be a pattern, whose files may be fetched
            entry, refusal = None, error
        if entry and not entry.is_folder:
            return [entry]
        if entry:
            found, absence = self._search(path), "holds no record files"
        elif (listed := patterns.expand_braces(path)) != [path]:
            found, absence = self._listed(listed), "matches no shards"
        elif match := _AT_N.fullmatch(name_of(path)):
            found, absence = self._shard_set(folder_of(path), match), "matches no shards"
        elif _is_glob(path):
            found, absence = self._matching(path), "matches no record files"
        else:
            found, absence = [], "does not exist"
        found = self._with_those_giving_way(found, whole_sets=entry is not None)
        sampled = any(real_folder(folder) in self._visited for folder in self._samples)
        if self._take_media(shards=bool(found) or sampled) or sampled:
            return found
        if not (found or self._foreign):
            if refusal:
                raise refusal
            others = list(self.skipped.items())[passed_over:]
            seen = f" {name_of(others[0][0])} is {others[0][1]}." if others else ""
            raise UsageError(f"{public_path(path)} {absence}.{seen}")
        return found or list(self._foreign)  # each of which then says what it is

    def _with_those_giving_way(self, found: list[Entry], whole_sets: bool) -> list[Entry]:
        """Files of a format that gives way are shards only where nothing else is."""
        firm = [entry for entry in found if entry not in self._giving_way]
        if firm and self._giving_way:
            for entry, plugin in self._giving_way.items():
                what = f"in the {title_of(plugin)} format, and is read only if it is named too"
                self.skipped[entry.path] = what
            return firm
        if whole_sets:
            self.findings += file_names.missing_shards([one.path for one in self._giving_way])
        return list(dict.fromkeys([*found, *self._giving_way]))

    def _take_media(self, shards: bool) -> bool:
        """Loose files are the records where there are no shards, and are passed over elsewhere."""
        for top, folders in self._media.items():
            if shards:
                for folder in folders:
                    start = join(folder.path, "")
                    for name in folder.media:
                        self.skipped[start + name] = file_names.loose_data(name) or ""
            else:
                specs = media_specs(top, folders)
                self._loose |= {_identity(spec.entries[0].path): spec for spec in specs}
        if shards or not self._media:
            return False
        self.skipped |= dict.fromkeys(self._unrelated, "no picture, sound or video")
        return True

    def _search(self, top: str) -> list[Entry]:
        """The shards of a folder; if it has none, those of the folders below."""
        found, waiting = [], [top]
        while waiting:
            check_cancelled()
            folder = waiting.pop()
            real = real_folder(folder)
            if real in self._visited:  # a link that leads back up
                continue
            self._visited.add(real)
            try:
                held = read_folder(folder, self._folders, self._options)
            except ReadError as error:
                if folder == top or isinstance(error, NetworkError):
                    raise
                self._note_unread(folder, error)
                continue
            if held.media:
                self._media.setdefault(top, []).append(held)
            below = [one.path for one in held.rest if one.is_folder]
            visible = [path for path in below if not name_of(path).startswith(".")]
            shards = self._shards_among(held.rest)
            if held.samples and shards:  # they would stand between the samples
                shards += map(held.entry, held.samples)
            elif held.samples:
                self._samples[_identity(folder)] = held
                self.skipped |= dict.fromkeys(visible, _UNSEARCHED)
                continue
            if shards:
                self.skipped |= dict.fromkeys(visible, _UNSEARCHED)
                self.findings += file_names.missing_shards([shard.path for shard in shards])
                self._hold_against_info(folder, shards)
                found += shards
            else:
                self._folders.expect_listings(visible)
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
            numbers = range(total if total <= MAX_NUMBERED_SHARDS else 0)
            spelled = [f"{start}-{number:05}-of-{total:05}{ending}" for number in numbers]
            self._folders.expect(folder, spelled)
            shards = [one for name in spelled if (one := self._folders.find(folder, name))]
        self.findings += file_names.missing_shards([shard.path for shard in shards])
        return shards

    def _listed(self, paths: list[str]) -> list[Entry]:
        """What braces name, as in `train-{000..146}.tar`. It needs no listing."""
        shards = []
        each = at_once if is_url(paths[0]) else map
        for path, entry in zip(
            paths, each(lambda one: storage_for(one).stat(one), paths), strict=True
        ):
            check_cancelled()
            if entry:
                found = self._search(path) if entry.is_folder else [entry]
            else:
                found = self._matching(path) if _is_glob(path) else []
            if not (found or entry):
                message = f"{name_of(path)} is missing from its range. Fetch or write it."
                self.findings.append((path, Finding("shard", message)))
            shards += found
        return shards

    def _matching(self, pattern: str) -> list[Entry]:
        storage = storage_for(pattern)
        matches = [one for one in map(storage.stat, storage.glob(pattern)) if one]
        found = self._shards_among(matches)
        return found + [
            shard for one in matches if one.is_folder for shard in self._search(one.path)
        ]

    def _shards_among(self, entries: list[Entry]) -> list[Entry]:
        shards = []
        for entry in entries:
            if entry.is_folder:
                continue
            if file_names.is_unrelated(name := name_of(entry.path)):
                if what := file_names.loose_data(name):
                    self.skipped[entry.path] = what
                elif not (name.startswith(".") or file_names.is_paperwork(name)):
                    self._unrelated.append(entry.path)
            elif plugin := file_names.format_giving_way(name):
                if _CACHED.fullmatch(name) and self._folders.find(
                    folder_of(entry.path), tfds_info.INFO_NAME
                ):
                    self.skipped[entry.path] = "a cached result of Hugging Face's map or filter"
                else:
                    self._giving_way[entry] = plugin
            elif file_names.is_named_like_shard(name) or self._has_format(entry):
                shards.append(entry)
        return self._in_one_format(shards)

    def _has_format(self, entry: Entry) -> bool:
        check_cancelled()
        try:
            identity = identify(entry, thorough=False)
        except NetworkError:  # a passing failure must not drop a shard unseen
            raise
        except ReadError as error:
            if entry.version:
                self._note_unread(entry.path, error)
            else:
                self.skipped[entry.path] = "a pipe, a device or a link to nothing"
            return False
        if not identity.format and entry.size and not file_names.is_paperwork(name_of(entry.path)):
            self.skipped[entry.path] = identity.what
            if identity.foreign_data:
                self._foreign.append(entry)
        if identity.format and identity.format.gives_way:
            self._giving_way[entry] = identity.format
            return False
        return identity.format is not None

    def _in_one_format(self, entries: list[Entry]) -> list[Entry]:
        """TFDS may keep the same records in several formats, side by side."""
        by_folder = defaultdict(list)
        for entry in entries:
            by_folder[folder_of(entry.path)].append(entry)
        copies = {}
        for folder, held in by_folder.items():
            if splits := self._splits_in(folder):
                named = {name_of(entry.path): entry.path for entry in held}
                for name, kept in tfds_info.alternatives(list(named), splits).items():
                    copies[named[name]] = f"another format of the records in the {kept} shards"
        self.skipped |= copies
        return [entry for entry in entries if entry.path not in copies]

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
        runs = list(map(SampleRuns, self._samples.values()))
        paths = [entry.path for entry in entries] + [path for one in runs for path in one.paths]
        declared |= {path: name for one in runs for path, name in one.declared.items()}
        split_of = dict(zip(paths, file_names.split_names(paths, declared), strict=True))
        singles, together = array_layout(entries, options) if entries else (set(), None)
        if formats := {one.format for one in self._samples.values() if one.format}:
            endings = tuple(ending for one in formats for ending in one.extensions)
            singles |= {entry for entry in entries if entry.path.lower().endswith(endings)}
            together = None
        specs = []
        partitions = partitions_of([file_names.partition_of(entry.path) for entry in entries])
        for entry, keys in zip(entries, partitions, strict=True):
            split_name = split_of[entry.path]
            if together is None or entry not in singles:
                specs.append(
                    ShardSpec((entry,), split_name, whole=entry in singles, partition=keys)
                )
            elif entry == together.entries[0]:
                specs.append(together)
        listed = [*self._loose.values(), *(spec for one in runs for spec in one.specs(split_of))]
        return sorted(specs + listed, key=_place_of) if listed else specs


def _place_of(spec: ShardSpec) -> tuple[list[str | int], str]:
    first = spec.listing.names.partition("\0")[0] if spec.listing else ""
    return file_names.natural_key(spec.entries[0].path + first)


def _identity(path: str) -> str:
    return path if is_url(path) else os.path.normcase(os.path.abspath(path))


def _is_glob(path: str) -> bool:
    return bool(re.search(r"[*?\[]", public_path(path)))


def _without_sidecars(found: dict[str, Entry]) -> list[Entry]:
    """A shell's `data/*` names the index files too: they apply to their shards, and are none."""
    stems = {spelling for path in found for spelling in (path, file_names.stem_of(path))}
    endings = (".idx", ".index", ".tfindex", ".lst")
    return [
        entry
        for path, entry in found.items()
        if not (path.lower().endswith(endings) and file_names.strip_ending(path, endings) in stems)
    ]
