"""What TFDS's dataset_info.json says about splits and shards."""

import json
import re
from dataclasses import dataclass

from viewer.core.errors import DecodeError, ReadError, explain
from viewer.dataset.sidecars import Folders, read_sidecar

INFO_NAME = "dataset_info.json"
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


@dataclass(frozen=True, slots=True)
class SplitInfo:
    name: str
    pattern: re.Pattern[str]  # matches a shard's name; group 1 is its index
    shard_lengths: tuple[int, ...]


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
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, ReadError) as error:
        raise DecodeError(f"{INFO_NAME} cannot be read ({explain(error)})") from error


def _split(info: dict[str, object], split: dict[str, object]) -> SplitInfo:
    template = str(split.get("filepathTemplate") or _DEFAULT_TEMPLATE).rpartition("/")[2]
    parts = {
        "{DATASET}": re.escape(str(info.get("name", ""))),
        "{SPLIT}": re.escape(str(split["name"])),
        "{FILEFORMAT}": r"\w+",
        "{SHARD_X_OF_Y}": r"(\d+)-of-\d+",
        "{SHARD_INDEX}": r"(\d+)",
        "{NUM_SHARDS}": r"\d+",
    }
    pieces = re.split(r"(\{\w+\})", template)
    pattern = "".join(parts.get(piece, re.escape(piece)) for piece in pieces) + r"(?:\.gz)?"
    lengths = split.get("shardLengths", [])
    if not isinstance(lengths, list):
        raise TypeError("shardLengths is no list")
    return SplitInfo(str(split["name"]), re.compile(pattern, re.I), tuple(map(int, lengths)))


def place_of(name: str, splits: list[SplitInfo]) -> tuple[SplitInfo, int] | None:
    """The split of a shard, and the shard's index in it."""
    for split in splits:
        if match := split.pattern.fullmatch(name):
            return split, int(match[1]) if match.groups() else 0
    return None
