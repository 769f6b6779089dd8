"""What TFDS's dataset_info.json says about splits and shards."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from viewer.core.errors import DecodeError, ReadError, explain
from viewer.core.extras import ARRAYRECORD
from viewer.core.formatting import counted
from viewer.dataset.discovery.file_names import N_OF_M
from viewer.dataset.discovery.folder_listing import Folders, read_sidecar
from viewer.storage.compression.codecs import ENDINGS
from viewer.storage.paths import NetworkError

INFO_NAME = "dataset_info.json"
_MALFORMED = (ValueError, TypeError, KeyError, OverflowError, RecursionError, ReadError)
_MAX_PIECES = 15  # each placeholder once; more could make matching a name take for ever
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


@dataclass(frozen=True, slots=True)
class SplitInfo:
    name: str
    pattern: re.Pattern[str]  # matches a shard's name, with the groups `index` and `format`
    shard_lengths: tuple[int, ...]
    file_format: str


def read_splits(folders: Folders, folder: str) -> list[SplitInfo]:
    """The splits that a folder declares. Raises DecodeError if its sidecar does not parse."""
    entry = folders.find(folder, INFO_NAME)
    if entry is None:
        return []
    try:
        info = json.loads(read_sidecar(entry))
        # Hugging Face writes a file of the same name, whose splits are a mapping.
        splits = info.get("splits") if isinstance(info, dict) else None
        return [_split(info, one) for one in splits] if isinstance(splits, list) else []
    except NetworkError:
        raise
    except _MALFORMED as error:
        raise DecodeError(f"{INFO_NAME} cannot be read ({explain(error)})") from error


def _split(info: dict[str, object], split: object) -> SplitInfo:
    if not isinstance(split, dict) or "name" not in split:
        raise TypeError("a split has no name")
    template = str(split.get("filepathTemplate") or _DEFAULT_TEMPLATE).rpartition("/")[2]
    parts = {
        "{DATASET}": re.escape(str(info.get("name", ""))),
        "{SPLIT}": re.escape(str(split["name"])),
        "{FILEFORMAT}": r"(?P<format>\w+)",
        "{SHARD_X_OF_Y}": r"(?P<index>[0-9]{1,18})-of-[0-9]+",
        "{SHARD_INDEX}": r"(?P<index>[0-9]{1,18})",
        "{NUM_SHARDS}": r"[0-9]+",
    }
    pieces = re.split(r"(\{\w+\})", template)
    if len(pieces) > _MAX_PIECES:
        raise ValueError("a filepathTemplate has too many parts")
    pattern = ""
    for piece in pieces:
        part = parts.get(piece, re.escape(piece))
        group = re.match(r"\((\?P<\w+>)", part)
        pattern += part.replace(group[1], "") if group and group[1] in pattern else part
    pattern += f"(?:{'|'.join(map(re.escape, ENDINGS))})?"
    lengths = split.get("shardLengths", [])
    if not isinstance(lengths, list):
        raise TypeError("shardLengths is no list")
    file_format = str(info.get("fileFormat", "tfrecord")).lower()
    compiled = re.compile(pattern, re.I)
    return SplitInfo(str(split["name"]), compiled, tuple(map(int, lengths)), file_format)


def place_of(name: str, splits: list[SplitInfo]) -> tuple[SplitInfo, int] | None:
    """The split of a shard, and the shard's index in it."""
    for split in splits:
        if match := split.pattern.fullmatch(name):
            return split, int(match.groupdict().get("index", 0))
    return None


def alternatives(shard_names: list[str], splits: list[SplitInfo]) -> dict[str, str]:
    """The shards that repeat a split in another format, each with the format that is read."""
    readable = ("tfrecord", "array_record") if ARRAYRECORD.installed else ("tfrecord",)
    copies: dict[str, str] = {}
    for split in splits:
        matches = filter(None, map(split.pattern.fullmatch, shard_names))
        formats = {one.string: one.groupdict().get("format", "").lower() for one in matches}
        ranks = ((one in readable, one == split.file_format, one) for one in formats.values())
        kept = max(ranks, default=(False, False, ""))[2]
        copies |= {name: kept for name, one in formats.items() if one != kept}
    return copies


def disagreements(shard_names: list[str], splits: list[SplitInfo]) -> Iterator[str]:
    """A message for each split that has other shards in a folder than it declares."""
    totals: dict[str, set[int]] = defaultdict(set)
    present: dict[str, set[int]] = defaultdict(set)
    for name in shard_names:
        if place := place_of(name, splits):
            present[place[0].name].add(place[1])
            if numbered := N_OF_M.search(name):  # a gap in such a set is a finding of its own
                totals[place[0].name].add(int(numbered[2]))
    for split in splits if present else ():
        declared = len(split.shard_lengths)
        if declared and split.name not in present:
            yield (
                f"{INFO_NAME} lists the split {split.name!r}, but none of its shards is here: an "
                "unfinished or partial copy. Fetch them if you need that split."
            )
        elif declared and (odd := (totals[split.name] or {len(present[split.name])}) - {declared}):
            yield (
                f"{INFO_NAME} gives the split {split.name!r} {counted(declared, 'shard')}, but "
                f"here it has {min(odd):,}: a partial copy, or files of another build. Fetch or "
                "generate it again."
            )
