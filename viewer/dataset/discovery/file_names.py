"""What the names of files say about order, shards and splits."""

import re
from collections import defaultdict
from functools import cache
from itertools import pairwise, takewhile

from viewer.core.findings import Finding
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import Container, FileFormat
from viewer.core.plugins.table_contract import TableFormat
from viewer.dataset.discovery import partitions
from viewer.storage.compression.codecs import ENDINGS
from viewer.storage.paths import folder_of, join, name_of, public_path

_NUMBER = re.compile(r"([0-9]+)")
N_OF_M = re.compile(r"(?<![0-9])([0-9]{1,18})-of-([0-9]{1,18})", re.I)
_NAMELESS = re.compile(r"data(_[0-9]+)?|part-[0-9].*", re.I)
_COMPRESSED = tuple(ENDINGS)
_PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff")
_SOUNDS = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")
_VIDEOS = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi")
MEDIA = {  # the feature that holds a loose file, by its ending
    ending: feature
    for feature, endings in (("image", _PICTURES), ("audio", _SOUNDS), ("video", _VIDEOS))
    for ending in endings
}
_LOOSE_DATA = {
    "a picture": _PICTURES,
    "a sound or a video": _SOUNDS + _VIDEOS,
    "a CSV table": (".csv",),
}
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|authors)\b.*|makefile|property|"
    r"_success|_(started|committed)_.*|thumbs\.db|desktop\.ini|(md5|sha\d+)sums?|lock\.mdb|"
    r".*\.(sh|toml|cfg|ini|rst|proto)",
    re.I,
)
_UNRELATED = (
    *(".idx", ".index", ".tfindex", ".lst", ".spec", ".pbtxt", ".json", ".txt", ".md"),
    *(".crc", ".md5", ".sha1", ".sha256", ".yaml", ".yml", ".xml", ".log", ".py", ".ipynb"),
    *(ending for endings in _LOOSE_DATA.values() for ending in endings),
)


def natural_key(path: str) -> tuple[list[str | int], str]:
    parts = _NUMBER.split(path.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path


def naturally_sorted(paths: list[str]) -> list[str]:
    """In the order of `natural_key`, for relative paths, by keys that are quick to compare."""
    parts = _NUMBER.split("//".join(paths).casefold())
    parts[1::2] = [f"\0{chr(len(bare := one.lstrip('0')) + 1)}{bare}" for one in parts[1::2]]
    keys = "".join(parts).split("//") if paths else []
    if len(set(keys)) < len(keys):  # names that differ only in case or in leading zeros
        keys = [f"{key}\0\0{path}" for key, path in zip(keys, paths, strict=True)]
    return [paths[place] for place in sorted(range(len(keys)), key=keys.__getitem__)]


def telling_names(names: list[str]) -> list[str]:
    """Of names that differ only in their numbers, a few that share no more than all do."""
    numbers = _NUMBER.findall("/".join(names))
    each, places = len(numbers) // len(names), {0}
    for column in (numbers[start::each] for start in range(each)):
        places.add(next((place for place, one in enumerate(column) if one != column[0]), 0))
    return [names[place] for place in sorted(places)]


def without_numbers(name: str) -> str:
    return _NUMBER.sub("0", name.casefold())


@cache
def _extensions() -> tuple[str, ...]:
    return tuple(ending for plugin in registry.file_formats() for ending in plugin.extensions)


@cache
def _giving_way() -> dict[str, FileFormat]:
    formats = registry.file_formats()
    firm = {ending for one in formats if not one.gives_way for ending in one.extensions}
    return {ending: one for one in formats for ending in one.extensions if ending not in firm}


def format_giving_way(name: str) -> FileFormat | None:
    """The format that a name suggests, if it is one that gives way to others."""
    return _giving_way().get("." + without_compression(name).lower().rpartition(".")[2])


def strip_ending(name: str, endings: tuple[str, ...]) -> str:
    lower = name.lower()
    if not lower.endswith(endings):
        return name
    return name[: -max(len(ending) for ending in endings if lower.endswith(ending))]


def without_compression(name: str) -> str:
    return strip_ending(name, _COMPRESSED)


def stem_of(name: str) -> str:
    """A name without its compression ending and its format's extension."""
    return strip_ending(without_compression(name), _extensions())


def is_unrelated(name: str) -> bool:
    """Hidden files, sidecars and loose media, which are not even opened."""
    return name.startswith(".") or name.lower().endswith(_UNRELATED)


def loose_data(name: str) -> str | None:
    """What an unrelated file is, if it may be data all the same."""
    named = (what for what, endings in _LOOSE_DATA.items() if name.lower().endswith(endings))
    return None if name.startswith(".") else next(named, None)


def is_paperwork(name: str) -> bool:
    """Files that come with a dataset, and that nobody expects records from."""
    return bool(_PAPERWORK.fullmatch(name))


def is_named_like_shard(name: str) -> bool:
    bare = re.sub(r"-[0-9]+$", "", without_compression(name).lower())
    return bare.endswith(_extensions()) or "tfevents" in bare or bool(N_OF_M.search(name))


def split_names(paths: list[str], declared: dict[str, str]) -> list[str]:
    """Name the split of each path. `declared` holds those that a sidecar names."""
    stems = [
        stem_of(re.sub(r"[-_.]?" + N_OF_M.pattern, "", name_of(path), flags=re.I)) for path in paths
    ]
    stems = [_table_stem(path, stem) for path, stem in zip(paths, stems, strict=True)]
    keys = [
        (folder_of(public_path(path)), declared.get(path), without_numbers(stem))
        for path, stem in zip(paths, stems, strict=True)
    ]
    groups = defaultdict(list)
    for key, stem in zip(keys, stems, strict=True):
        groups[key].append(stem)
    names = {
        key: key[1] or _shared(group) or name_of(key[0]) or "data" for key, group in groups.items()
    }
    stated = set()  # by a key, whichever folders that spans
    for path, key in zip(paths, keys, strict=True):
        if folders := partition_of(path):
            split = partitions.values_in(folders).get("split")
            names[key] = split or "/".join(folders)
            stated |= {key} if split else set()
    folders_of_name = defaultdict(set)
    for key, name in names.items():
        folders_of_name[name].add(key[0])
    for key, name in names.items():
        if len(folders_of_name[name]) > 1 and key not in stated:
            start = telling_part(key[0], folders_of_name[name])
            repeated = partitions.FOLDER.fullmatch(name) and start.endswith(name)
            names[key] = start if start and repeated else "/".join(filter(None, [start, name]))
    return [names[key] for key in keys]


def _table_stem(path: str, stem: str) -> str:
    """Hugging Face and Spark add hashes to a name, or leave the split to the folder's name."""
    if not format_giving_way(name_of(path)):
        return stem
    if _NAMELESS.fullmatch(stem) or partition_of(path):
        return ""
    return re.sub(r"-[0-9a-f]{16}$", "", stem)


def partition_of(path: str) -> list[str]:
    """The folders such as `year=2024` above a file of columns."""
    plugin = "=" in path and format_giving_way(name_of(path))
    is_table = isinstance(plugin, TableFormat)
    return partitions.partition_folders(public_path(path)) if is_table else []


def _shared(stems: list[str]) -> str:
    columns = zip(*(_NUMBER.split(stem) for stem in stems), strict=False)
    kept = (part[0] for place, part in enumerate(columns) if place % 2 == 0 or len(set(part)) == 1)
    shared = stem_of(re.sub(r"(?:[-_.][0-9]+|[-_. ])$", "", "".join(kept).rstrip("-_. ")))
    return re.sub(r"([-_.])[-_.]+", r"\1", shared).strip("-_. ")


def telling_part(folder: str, folders: set[str]) -> str:
    """What is left of a folder without the start that all the folders have in common."""
    levels = zip(*(re.split(r"[/\\]", one) for one in folders), strict=False)
    common = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return "/".join(re.split(r"[/\\]", folder)[common:])


def missing_shards(paths: list[str]) -> list[tuple[str, Finding]]:
    """A finding for each run of shards that is absent from an -N-of-M set."""
    sets: dict[tuple[str, str, int], dict[int, re.Match[str]]] = defaultdict(dict)
    for path in paths:
        if match := N_OF_M.search(name := name_of(path)):
            key = (folder_of(path), name[: match.start()].casefold(), int(match[2]))
            sets[key][int(match[1])] = match
    found = []
    for (folder, _, total), present in sets.items():
        sample = next(iter(present.values()))
        usual = getattr(format_giving_way(sample.string), "first_shard", 0)
        first = 0 if 0 in present else 1 if total in present else usual  # some count from 1
        marks = [first - 1, *sorted(n for n in present if n < first + total), first + total]
        for before, after in pairwise(marks):
            if after - before > 1:
                low, high = _renumbered(sample, before + 1), _renumbered(sample, after - 1)
                what = (
                    f"{low} is"
                    if low == high
                    else f"{after - before - 1:,} shards, {low} to {high}, are"
                )
                message = (
                    f"{what} missing from a set of {total:,}: an unfinished copy, or a writer "
                    "that failed. Fetch or write what is missing."
                )
                found.append((join(folder, low), Finding("shard", message)))
    return found


def _renumbered(match: re.Match[str], number: int) -> str:
    name = match.string
    return f"{name[: match.start(1)]}{number:0{len(match[1])}}{name[match.end(1) :]}"


def likely_sidecars(name: str) -> list[str]:
    """What opening a shard will look for, as far as its name tells."""
    names = ["dataset_info.json", "features.json"]
    names += ["label.labels.txt", "labels.txt", "label_map.pbtxt"]
    for plugin in registry.file_formats():
        if (
            isinstance(plugin, Container)
            and (stem := strip_ending(name, plugin.extensions)) != name
        ):
            names += [one + ending for one in (name, stem) for ending in plugin.index_extensions]
    return names
